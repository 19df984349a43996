"""The window comes back as it was left."""

import json

from PySide6.QtWidgets import QToolButton

from bench.demo import SAMPLE_FOLDER
from tests.gui.recorded import write_detector

MODEL, DATA = SAMPLE_FOLDER / "small.tflite", SAMPLE_FOLDER / "vibration.npz"


def names(user):
    return [session.name for session in user.workspace.sessions]


def test_the_run_the_requirements_and_the_sessions_come_back(start, tmp_path):
    user = start()
    paths = [write_detector(tmp_path / f"{name}.h5") for name in ("first", "second", "gone")]
    user.drop(MODEL, DATA, *paths)
    user.pick(user.workbench.toolbar.sessions, "first")
    user.panels.run.plan.set_table({"repeats": 7})
    user.workspace.amend_requirements(limits={"latency.p50": "<= 5 ms"})
    assert user.window.close()
    paths[2].unlink()

    user = start()
    user.settle()
    run = user.panels.run
    assert (run.model.path, run.data.path, run.plan.table()) == (MODEL, DATA, {"repeats": "7"})
    assert (names(user), user.workspace.session.name) == (["first", "second"], "first")
    assert (user.workspace.shown_evaluation.verdict, user.error) == ("fail", None)
    assert user.panels.compare.exposed
    run.catch_up()
    assert "▸ Plan and sweeps (1 set)" in [each.text() for each in run.findChildren(QToolButton)]
    assert user.workbench.bench.state.settings is None


def test_a_requirements_file_that_was_edited_overnight_is_read_again(start, tmp_path):
    path, user = tmp_path / "wanted.toml", start()
    path.write_text('currency = "EUR"')
    user.drop(path)
    user.window.close()
    path.write_text('currency = "CHF"')
    assert start().workspace.requirements.currency == "CHF"


def test_a_window_on_other_files_leaves_the_saved_work_alone(start, tmp_path):
    user = start()
    user.drop(write_detector(tmp_path / "mine.h5"))
    user.workspace.amend_requirements(currency="EUR")
    user.window.close()

    user = start(write_detector(tmp_path / "mailed.h5"))
    assert (names(user), user.workspace.requirements.currency) == (["mailed"], "")
    user.workspace.amend_requirements(currency="CHF")
    assert not user.window.close()
    user.click_text(user.dialog(), "Close anyway")

    user = start()
    assert (names(user), user.workspace.requirements.currency) == (["mine"], "EUR")
    (recent,) = (
        it.menu() for it in user.window.menus["File"].actions() if it.text() == "Recent files"
    )
    recent.aboutToShow.emit()
    recent.actions()[0].trigger()
    assert names(user) == ["mine", "mailed"]


def test_a_damaged_setting_costs_no_other(start, tmp_path):
    work = {"bench": 3, "sessions": [str(write_detector(tmp_path / "kept.h5"))]}
    (tmp_path / "window.ini").write_text(
        f"[General]\nwork={json.dumps(json.dumps(work))}\nbench=[1]\nrecent=7\n"
    )
    user = start()
    assert (names(user), user.error) == (["kept"], None)
