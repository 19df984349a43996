"""Measuring again and again, on the virtual bench."""

import numpy as np
import pytest

from bench.demo import SAMPLE_FOLDER
from recordings.session import open_session
from tests.gui.user import cells, pdf_text, tables
from tests.models.builder import ModelBuilder

QUICK = {
    "repeats": 12,
    "warmups": 1,
    "bursts": 2,
    "inputs": 10,
    "reference_loads": False,
    "sleep": "0 s",
}


def write_convolutions(path, filters):
    """Three layers. The second has as many filters as are asked for."""
    model, random = ModelBuilder(), np.random.default_rng(0)
    source = model.tensor((1, 16, 16, 8), "int8", 1 / 64)
    for before, after in ((8, 8), (8, filters), (filters, 8)):
        kernel = model.constant(random.integers(-127, 128, (after, 3, 3, before), np.int8), 1 / 512)
        bias = model.constant(np.zeros(after, np.int32), 1 / 64 / 512)
        output = model.tensor((1, 16, 16, after), "int8", 1 / 64)
        source = model.operator(
            "CONV_2D", (source, kernel, bias), output, "Conv2D", strideW=1, strideH=1
        )
    model.write(path)


def set_up(user, model):
    user.click(user.window.welcome.virtual_button)
    user.wait_until(lambda: user.error or user.workbench.bench.ready)
    user.panels.run.plan.set_table(QUICK)
    user.panels.run.model.set(model)
    user.wait_until(lambda: not user.workbench.bench.busy)


def press_start(user, sessions):
    """The key, and nothing else."""
    user.press("F5")
    runs = user.workbench.runs
    user.wait_until(lambda: user.error or runs.active)
    user.wait_until(lambda: not runs.active and not user.workbench.bench.busy)
    user.settle()
    assert len(user.workspace.sessions) == sessions, user.error


@pytest.mark.slow
def test_one_key_shows_what_a_change_did_and_one_key_repeats_it_after_a_restart(start, tmp_path):
    user, model = start(), tmp_path / "net.tflite"
    write_convolutions(model, filters=16)
    set_up(user, model)
    user.panels.run.data.set(None)
    press_start(user, 1)
    assert not user.panels.changes.isVisible()

    write_convolutions(model, filters=8)
    press_start(user, 2)
    assert user.panels.changes.exposed
    assert user.panels.changes.charts.charts[0].isVisible()
    _, second, _ = (row for row in tables(user.panels.changes.document) if "conv" in row[0].lower())
    before, after = (
        each.analysis.energy.layers[1].energy.value for each in user.workspace.evaluation.sessions
    )
    assert after == pytest.approx(before / 2, rel=0.2)
    change, margin = (float(part.strip(" ±").replace("−", "-")) for part in second[-1].split("\n"))
    assert change < -3 * margin
    results = tables(user.panels.results.document)
    (change,) = results[1 + [row[0] for row in results].index("Energy per inference")]
    assert (change[0], change.count("±")) == ("−", 2)
    user.window.close()

    user = start()
    press_start(user, 3)
    assert (user.workspace.session.name, user.workspace.shown_baseline.name) == ("net-3", "net-2")
    assert user.workspace.session.setup.plan["repeats"] == QUICK["repeats"]


@pytest.mark.slow
def test_the_queue_goes_on_after_a_corrupt_model_but_not_after_the_off_key(user, tmp_path):
    (tmp_path / "broken.tflite").write_bytes(b"not a model")
    set_up(user, None)
    user.drop(
        tmp_path / "broken.tflite", SAMPLE_FOLDER / "small.tflite", SAMPLE_FOLDER / "medium.tflite"
    )
    queue, runs = user.panels.queue, user.workbench.runs
    user.press("F5")
    user.wait_until(lambda: user.workspace.recording)
    user.panels.run.catch_up()
    assert user.panels.run.status.step.text().startswith("Run 2 of 3")
    user.press("F12")
    user.wait_until(lambda: not runs.active)
    user.settle()
    assert [job.state for job in runs.jobs] == ["failed", "stopped", "waiting"]

    user.wait_until(lambda: not user.workbench.bench.busy)
    user.press("F5")
    user.wait_until(lambda: not runs.unfinished)
    user.settle()
    assert "1 of 3 runs failed: broken" in user.error
    assert [row[3] for row in cells(queue.table)] == ["failed", "stopped", "done"]
    assert "broken.tflite is not a" in queue.problem.text()
    with open_session(tmp_path / "sessions" / "medium.h5") as session:
        assert session.status == "complete"


@pytest.mark.slow
def test_one_start_measures_the_variants_and_writes_their_pdf(user, tmp_path):
    set_up(user, SAMPLE_FOLDER / "small-float.tflite")
    user.panels.run.variants.set(["int8", "int16"])
    press_start(user, 3)
    assert user.error is None
    assert user.workspace.shown_baseline.name == "small-float-float32"
    text = pdf_text(tmp_path / "sessions" / "small-float.pdf")
    assert all(precision in text for precision in ("float32", "int8", "int16"))


@pytest.mark.slow
def test_any_firmware_is_recorded_with_live_lanes_and_its_log(user):
    user.choose_menu("Try the example application")
    record = user.panels.record
    user.wait_until(lambda: user.error or user.workbench.bench.ready)
    user.click(record.record_button)

    def has_lanes():
        names = {strip.name for strip in user.view.lanes.strips}
        return user.workspace.recording and {"D1 sensor", "Log"} <= names

    # The first wake falls in the time of switching on, which belongs to no state.
    user.wait_until(lambda: user.error or (has_lanes() and len(user.workspace.live.inferences) > 1))
    assert user.panels.record.status.estimates.text().endswith("iB")
    user.click(record.stop_button)
    user.wait_until(lambda: user.error or user.workspace.shown_evaluation)
    user.click(user.window.status.buttons["Application"])
    user.settle()
    assert {"sensor", "inference"} <= {row[0] for row in cells(user.panels.states.table)}
    assert user.workbench.bench.state.rail.output == "off"
