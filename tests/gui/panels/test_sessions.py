"""The list of a folder's sessions."""

import os

import h5py
import pytest
from PySide6.QtTest import QTest

from reports.plots.data import Stroke
from tests.analysis.sessions import write_session
from tests.gui.user import CONTROL, LEFT, cells

DAY_S = 86400


@pytest.fixture
def user(start, tmp_path):
    for day, (name, latency_s) in enumerate((("mon/kws", 0.01), ("tue/kws", 0.03), ("vww", 0.02))):
        path = tmp_path / "sessions" / f"{name}.h5"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_session(path, latencies_s=[latency_s] * 20, tags={"day": str(day)})
        os.utime(path, (1.7e9 + day * DAY_S,) * 2)
    with h5py.File(tmp_path / "sessions" / "weights.h5", "w") as keras:
        keras.attrs["model_config"] = "{}"
    user = start()
    user.workspace.amend_requirements(limits={"latency.p50": "<= 25 ms"})
    user.choose_menu("Sessions layout")
    user.settle()
    return user


def test_it_lists_judges_filters_and_plots_over_time(user):
    panel = user.panels.sessions
    assert [[row[0], *row[3:5], row[6]] for row in cells(panel.table)] == [
        ["vww", "day=2", "pass", "20.00 ms"],
        ["tue/kws", "day=1", "fail", "30.00 ms"],
        ["mon/kws", "day=0", "pass", "10.00 ms"],
    ]
    lines = [each for each in panel.trend.chart.data.series if each.stroke is Stroke.LINE]
    assert [(each.session, len(each.x)) for each in lines] == [("kws", 2), ("vww", 1)]

    user.type(panel.filter, "kws")
    user.settle()
    points = panel.trend.chart.data.series[-1]
    assert (points.x[1] - points.x[0], list(points.y)) == (DAY_S, pytest.approx([0.01, 0.03]))
    assert user.workspace.sessions == []


def test_it_opens_renames_and_compares(user, tmp_path):
    panel, folder = user.panels.sessions, tmp_path / "sessions"
    user.click_cell(panel.table, 0, 0)
    user.click(panel.open_button)
    user.click_tab("Sessions")
    user.click(panel.rename_button)
    dialog = user.dialog()
    user.fill(dialog, "Name", "weights", enter=True)
    assert "exists already" in dialog.problem.text()
    user.fill(dialog, "Name", "best", enter=True)
    user.activate(user.window)
    user.settle()
    assert sorted(path.name for path in folder.glob("*.h5")) == ["best.h5", "weights.h5"]
    assert (user.workspace.session.name, cells(panel.table)[0][0]) == ("best", "best")

    user.click_cell(panel.table, 1, 0)
    third = panel.table.visualRect(panel.table.model().index(2, 0)).center()
    QTest.mouseClick(panel.table.viewport(), LEFT, CONTROL, third)
    user.click(panel.compare_button)
    user.settle()
    assert [each.name for each in user.workspace.evaluation.sessions] == ["mon/kws", "tue/kws"]
    assert user.panels.compare.exposed


def test_a_folder_of_earlier_sessions_is_the_baseline(user, tmp_path):
    user.drop(tmp_path / "sessions" / "tue" / "kws.h5")
    user.workspace.amend_requirements(limits={"latency.p50": "<= baseline + 3 %"})
    user.click_tab("Compare")
    user.pick(user.panels.compare.baseline, "A folder, paired by name…")
    user.choose_files(tmp_path / "sessions" / "mon")
    assert user.workspace.shown_evaluation.verdict == "fail"
    assert "+20.00" in user.panels.results.document.toPlainText()


def test_relative_limits_count_from_the_night_before_and_a_damaged_session_is_listed(
    user, tmp_path
):
    whole = (tmp_path / "sessions" / "vww.h5").read_bytes()
    (tmp_path / "sessions" / "tue" / "cut.hdf5").write_bytes(whole[:3000])
    user.workspace.amend_requirements(limits={"latency.p50": "<= baseline + 3 %"})
    user.panels.sessions.list_folder()
    user.settle()
    cut, *others = ([row[0], *row[4:6]] for row in cells(user.panels.sessions.table))
    assert (cut[0], "damaged" in cut[1]) == ("tue/cut", True)
    assert others == [
        ["vww", "unknown", ""],
        ["tue/kws", "fail", "mon/kws"],
        ["mon/kws", "unknown", ""],
    ]

    user.click_cell(user.panels.sessions.table, 2, 0)
    user.click(user.panels.sessions.open_button)
    user.settle()
    assert user.workspace.shown_evaluation.verdict == "fail"


def test_a_model_with_no_new_run_fails_and_a_new_name_leaves_the_folder(user, tmp_path):
    folder, workspace = tmp_path / "sessions", user.workspace
    for path in (folder / "mon" / "lost.h5", tmp_path / "kws-2.h5"):
        write_session(path, latencies_s=[0.03] * 20)
    workspace.amend_requirements(limits={"latency.p50": "<= 1 s"})
    user.drop(folder / "tue" / "kws.h5")
    workspace.choose_baseline(folder / "mon")
    user.settle()
    assert (workspace.shown_evaluation.verdict, workspace.evaluation.passed) == ("pass", False)
    assert "lost" in workspace.evaluation.comparison.explanation

    user.drop(tmp_path / "kws-2.h5")
    workspace.note_run(tmp_path / "kws-2.h5")
    user.settle()
    assert workspace.shown_baseline.name == "kws"
