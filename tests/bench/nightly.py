"""Two nights of unattended runs. On the second, one model is corrupt and one does 6 % more work."""

from xml.etree import ElementTree

from tests.bench.rig import QUICK, microjoule
from tests.models.builder import write_classifier


def run_two_nights(folder, model_count):
    """Return the second night's `measure`, its `report`, and whether each model passed."""
    QUICK.save(plan := folder / "plan.toml")
    limits = folder / "limits.toml"
    limits.write_text('[limits]\n"energy.per_inference" = "<= baseline + 3 %"\n')
    models = [folder / f"model-{number}.tflite" for number in range(model_count)]
    for number, model in enumerate(models):
        write_classifier(model, inputs=256, hidden=(128 + 8 * number,))
    options = ("--bench", "virtual", "--plan", plan, "-o")
    first = microjoule("measure", *models[1:], *options, folder / "last-night")
    assert first.returncode == 0, first.stderr

    models[0].write_bytes(models[0].read_bytes()[:700])
    write_classifier(models[1], inputs=256, hidden=(136 + 8,))
    measured = microjoule("measure", *models, *options, folder / "tonight")
    reported = microjoule(
        *("report", folder / "tonight", "--baseline", folder / "last-night"),
        *("--requirements", limits, "--junit", folder / "results.xml"),
    )
    suites = ElementTree.parse(folder / "results.xml").iter("testsuite")
    passed = {
        suite.get("name"): not (suite.findall(".//failure") or suite.findall(".//error"))
        for suite in suites
    }
    return measured, reported, passed
