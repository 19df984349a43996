import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from core.workload import DatasetFacts, ModelFacts, Task, TensorFacts
from recordings.contents import DatasetArray, Status
from tests.analysis.sessions import METER, write_session

BOXES = [[10, 10, 20, 20], [50, 50, 40, 40]]
DECODER = """
def decode(output, width, height):
    return [{"category_id": 1, "bbox": box * width, "score": 0.9} for box in output]
def broken(output, width, height):
    return output[7]
"""


def figures(output, name):
    return [session["figures"][name]["value"] for session in json.loads(output)["sessions"]]


@pytest.mark.parametrize(
    ("prices", "costs", "winner"),
    [("lockout-is-dear", [10300, 15050], "a"), ("break-in-is-dear", [30100, 5150], "b")],
)
def test_the_door_lock(microjoule, public_data, prices, costs, winner):
    folder = public_data / "door-lock"
    for name in "ab":
        microjoule("import", folder / f"model-{name}.csv", "-o", f"{name}.h5")
    command = ("report", "a.h5", "b.h5", "--requirements", folder / f"{prices}.toml")
    status, output, _ = microjoule(*command, "--json")
    assert status == 0
    assert figures(output, "accuracy.top1") == [0.96, 0.98]
    of_a = [figures(output, f"accuracy.{name}")[0] for name in ("recall", "precision", "f1")]
    assert of_a == pytest.approx([0.8, 0.5714, 0.6667], abs=5e-5)
    assert figures(output, "cost.total") == costs
    assert json.loads(output)["comparison"]["recommended"] == winner
    _, text, _ = microjoule(*command)
    for phrase in (
        f"Recommended: {winner}",
        "stranger taken for family",
        *map("{:,}".format, costs),
    ):
        assert phrase in text


@pytest.mark.slow
def test_sts_three_rounds_show_the_gain_and_what_was_not_recorded(microjoule, public_data):
    labels = public_data / "datasets/kws01/y_labels.csv"
    for name in ("v1.1", "v1.2", "v1.3"):
        microjoule(
            "import", public_data / "mlperf" / name / "kws", "--labels", labels, "-o", f"{name}.h5"
        )
    _, output, _ = microjoule("report", "v1.1.h5", "v1.2.h5", "v1.3.h5", "--json")
    assert figures(output, "accuracy.top1") == [None, 0.902, 0.902]
    assert figures(output, "latency.p50") == pytest.approx(
        [38.580e-3, 29.056e-3, 28.995e-3], rel=5e-4
    )
    _, text, _ = microjoule(
        "report", "v1.1.h5", "v1.2.h5", "v1.3.h5", "--baseline", "v1.1", "--pdf", "st.pdf"
    )
    assert re.search(r"v1\.2: P50 latency −24\.7 ± 1\.\d %, energy per inference −35", text)
    assert "P99 latency: only batch means were recorded" in text


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ('latency.p99 = "<= 50 ms"', 0),
        ('latency.p99 = "<= 20 ms"', 1),
        ('latency.p99 = "<= 30 ms"', 1),
        ('power.mean = "<= 1 W"', 1),
        ('latency.p98 = "<= 50 ms"', 2),
        ("", 2),
    ],
)
def test_the_exit_status_is_a_gate(microjoule, tmp_path, limit, status):
    write_session(tmp_path / "a.h5", latencies_s=[0.03] * 400)
    (tmp_path / "r.toml").write_text(f"[limits]\n{limit}")
    assert microjoule("report", "a.h5", "--requirements", "r.toml")[0] == status


def test_json_has_the_documented_shape(microjoule, tmp_path):
    write_session(tmp_path / "kws.h5", latencies_s=[0.03] * 99)
    report = json.loads(microjoule("report", "kws.h5", "--json")[1])
    (session,) = report["sessions"]
    head = [session[key] for key in ("name", "origin", "status", "verdict")]
    assert head == ["kws", "measured", "complete", "pass"]
    median = session["figures"]["latency.p50"]
    assert [median[key] for key in ("value", "unit", "uncertainty", "n")] == [
        0.03,
        "s",
        pytest.approx(6e-6),
        99,
    ]
    assert session["figures"]["latency.p99"]["interval"][1] is None
    unknown = {"value": None, "unit": "W", "reason": "no current was recorded"}
    assert session["figures"]["power.mean"] == unknown
    assert (report["comparison"]["pareto"], report["comparison"]["recommended"]) == (["kws"], "kws")


@pytest.fixture
def detector(tmp_path):
    """One box is exact and the other has an IoU of 0.625, which meets three of ten thresholds."""
    found = [BOXES[0], [50, 50, 40, 25]]
    images = [{"id": i, "file_name": f"{i}.jpg", "width": 100, "height": 100} for i in range(2)]
    truths = [{"id": i, "image_id": i, "category_id": 1, "bbox": BOXES[i]} for i in range(2)]
    (tmp_path / "truth.json").write_text(json.dumps({"images": images, "annotations": truths}))
    results = [
        truth | {"bbox": box, "score": 0.9} for truth, box in zip(truths, found, strict=True)
    ]
    (tmp_path / "found.json").write_text(json.dumps(results))
    (tmp_path / "none.json").write_text("[]")
    (tmp_path / "boxes.py").write_text(DECODER)
    write_session(
        tmp_path / "a.h5",
        labels=[-1, -1],
        outputs=np.float32(found) / 100,
        arrays={DatasetArray.NAMES: np.array(["0.png", "1.png"])},
        model=ModelFacts("detector", output=TensorFacts((1, 4), "float32")),
        dataset=DatasetFacts("street", (), Task.DETECTION),
    )


@pytest.mark.usefixtures("detector")
@pytest.mark.parametrize(
    ("arguments", "at_half", "overall"),
    [
        ("a.h5 --decoder boxes.py:decode", 1, 0.3 + 0.7 * 51 / 101),
        ("a.h5 --detections found.json", 1, 0.3 + 0.7 * 51 / 101),
        ("--detections found.json", 1, 0.3 + 0.7 * 51 / 101),
        ("--detections none.json", 0, 0),
    ],
)
def test_boxes_are_scored_as_coco_does(microjoule, arguments, at_half, overall):
    _, output, _ = microjoule("report", *arguments.split(), "--annotations", "truth.json", "--json")
    assert figures(output, "accuracy.map50") == pytest.approx([at_half])
    assert figures(output, "accuracy.map") == pytest.approx([overall])


@pytest.mark.usefixtures("detector")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "at least one session"),
        ("missing.h5", "missing.h5"),
        ("a.h5 --decoder boxes.py:decode", "needs --annotations"),
        ("a.h5 --annotations truth.json --decoder boxes.py:decod", 'Did you mean "decode"'),
        ("a.h5 --annotations truth.json --decoder boxes.py:broken", "0.jpg on line 5: IndexError"),
        ("a.h5 --annotations found.json --detections found.json", "not hold COCO annotations"),
        ("a.h5 --pdf truth.json", "truth.json"),
    ],
)
def test_bad_input_gives_one_message(microjoule, arguments, message):
    status, output, errors = microjoule("report", *arguments.split())
    assert (status, output) == (2, "")
    assert message in errors


@pytest.mark.usefixtures("detector")
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("1.jpg", "other/0.jpg", 'several images named "0"'), ("width", "wide", "no width")],
)
def test_an_image_is_never_guessed(microjoule, tmp_path, old, new, message):
    truth = tmp_path / "truth.json"
    truth.write_text(truth.read_text().replace(old, new))
    command = "report a.h5 --annotations truth.json --decoder boxes.py:decode"
    assert message in microjoule(*command.split())[2]


def night(folder, powers_w):
    """Models on one meter whose gain is good to 15 %."""
    folder.mkdir()
    meter = replace(METER, gain_tolerance=0.15)
    for name, power_w in powers_w.items():
        status = Status.COMPLETE if power_w else Status.FAILED
        write_session(
            folder / f"{name}.h5",
            latencies_s=[0.1] * 8,
            power_w=power_w or 0.02,
            meter=meter,
            status=status,
        )


def test_a_regression_from_last_night_fails_though_the_meter_is_coarse(microjoule, tmp_path):
    night(tmp_path / "monday", {"same": 0.02, "worse": 0.02, "<broken>": 0.02, "gone": 0.02})
    night(tmp_path / "tuesday", {"same": 0.02, "worse": 0.0212, "<broken>": None, "new": 0.02})
    (tmp_path / "r.toml").write_text('limits."energy.per_inference" = "<= baseline + 3 %"')
    command = ["report", "tuesday", "--baseline", "monday", "--requirements", "r.toml"]
    status, output, _ = microjoule(*command, "--json", "--junit", "out.xml")
    report = json.loads(output)
    verdicts = {session["name"]: session["verdict"] for session in report["sessions"]}
    assert verdicts == {"same": "pass", "worse": "fail", "<broken>": "unknown", "new": "unknown"}
    assert (status, report["comparison"]["headline"]) == (1, "4 of 5 sessions did not pass")
    assert "gone (not run)" in report["comparison"]["explanation"]
    failures = {
        (case.get("classname"), case.get("name")): case.find("failure").get("message")
        for case in ElementTree.parse(tmp_path / "out.xml").iterfind(".//testcase[failure]")
    }
    assert set(failures) == {
        ("worse", "energy.per_inference"),
        ("new", "energy.per_inference"),
        ("<broken>", "complete run"),
        ("gone", "complete run"),
    }
    assert re.search(
        r"\(\+6\.0 ± 1\.\d %\) from monday/worse", failures["worse", "energy.per_inference"]
    )
    for baseline in ("monday", "monday/same.h5"):
        assert microjoule("report", "tuesday/same.h5", "--baseline", baseline, *command[4:])[0] == 0


def test_a_model_that_was_not_run_again_fails_the_gate(microjoule, tmp_path):
    night(tmp_path / "monday", {"same": 0.02, "gone": 0.02})
    night(tmp_path / "tuesday", {"same": 0.02})
    (tmp_path / "r.toml").write_text('limits."energy.per_inference" = "<= baseline + 3 %"')
    command = ["report", "tuesday", "--baseline", "monday"]
    status, output, _ = microjoule(*command, "--requirements", "r.toml")
    with_no_limits, warned, _ = microjoule(*command)
    assert (status, with_no_limits) == (1, 0)
    assert "no new run: gone" in warned
    assert "gone (not run)" in output
    assert "--requirements r.toml" in output


def test_an_output_replaces_only_what_it_wrote_and_never_an_input(microjoule, tmp_path):
    write_session(tmp_path / "a.h5", latencies_s=[0.03])
    (tmp_path / "r.toml").write_text(limits := 'limits."latency.max" = "<= 1 s"')
    command = ("report", "a.h5", "--requirements", "r.toml", "--junit")
    assert [microjoule(*command, "out.xml")[0] for _ in range(2)] == [0, 0]
    (tmp_path / "out.xml").write_text("edited")
    assert (microjoule(*command, "out.xml")[0], (tmp_path / "out.xml").read_text()) == (2, "edited")
    assert microjoule(*command, "out.xml", "--overwrite")[0] == 0
    assert microjoule(*command, "r.toml", "--overwrite")[0] == 2
    assert (tmp_path / "r.toml").read_text() == limits
