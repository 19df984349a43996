"""Whole jobs, with real clicks and keys."""

from PySide6.QtWidgets import QFileDialog

from recordings.contents import Origin, Phase, Status
from recordings.session import open_session
from tests.analysis.sessions import from_matrix, write_session
from tests.gui.recorded import SLOWEST, SLOWEST_S, start_s, write_detector
from tests.gui.user import cells, pdf_text


def test_measure_on_the_virtual_bench_and_save(user, tmp_path):
    run, out = user.panels.run, tmp_path / "我的 run.h5"
    user.click(user.window.welcome.virtual_button)
    user.settle()
    user.click_text(run, "Plan and sweeps")
    for name, text in (("Timed inferences", 6), ("Warm-ups", 1), ("Inputs for accuracy", 10)):
        user.fill(run, name, text)
    user.type(run.out.entry, out)
    in_view, sessions = [], user.workbench.toolbar.sessions
    user.workspace.shown_changed.connect(lambda: in_view.append(sessions.currentText()))
    run.plan.set_value("sleep", "0 s")
    user.click(run.start_button)

    user.wait_until(lambda: user.error or "Live: 我的 run" in in_view)
    user.wait_until(lambda: user.error or user.view.lanes.shown)
    assert user.window.banner.isVisible()
    user.press("S")
    user.wait_until(lambda: user.error or user.workspace.shown_evaluation)
    user.settle()

    assert user.error is None
    assert "Output off" in user.panels.supply.status.text()
    assert "Energy per inference" in user.panels.results.document.toPlainText()
    assert user.panels.latency.figures.values["latency.p50"].text().endswith(" ms")
    user.window.close()
    with open_session(out) as session:
        phases = list(session.inferences["phase"])
        assert (session.status, session.setup.origin) == (Status.COMPLETE, Origin.SIMULATED)
        assert (phases.count(Phase.TIMING), phases.count(Phase.ACCURACY)) == (6, 10)
        assert len(session.markers) == 1


def test_reopen_jump_to_the_slowest_inference_and_read_its_energy(user, tmp_path):
    path = write_detector(tmp_path / "detector.h5")
    for _ in range(2):
        user.click(user.window.welcome.open_button)
    assert sum(each.isVisible() for each in user.window.findChildren(QFileDialog)) == 1
    user.choose_files(path)

    user.press("W")
    user.settle()

    assert user.view.viewport.start_s < start_s(SLOWEST)
    assert start_s(SLOWEST) + SLOWEST_S < user.view.viewport.stop_s < start_s(SLOWEST + 1)
    assert user.statistic("Selection", "Duration") == "30.000 ms"
    assert user.statistic("Selection", "Energy") == "600.0 µJ"  # 10 mA at 2 V for 30 ms.
    table = user.panels.inferences.table
    assert cells(table)[table.currentIndex().row()][-2:] == ["30.0000 ms", "600.0 µJ"]
    assert not user.window.banner.isVisible()


def test_compare_three_sessions_change_a_price_and_export_the_pdf(user, tmp_path):
    matrices = {
        "lenient": [[920, 30], [10, 40]],
        "strict": [[945, 5], [15, 35]],
        "poor": [[900, 50], [25, 25]],
    }
    paths = []
    for name, matrix in matrices.items():
        labels, answers = from_matrix(matrix)
        path, classes = tmp_path / f"{name}.h5", ("stranger", "family")
        paths.append(write_session(path, classes=classes, labels=labels, answers=answers))
    user.press("Ctrl+O")
    user.choose_files(*paths)
    user.click_tab("Quality and cost")
    prices, verdict = user.panels.quality.prices.costs, user.panels.compare.document
    break_in, lockout = (row[0] for row in cells(prices)[:2])
    assert (break_in, lockout) == (
        "stranger taken for family (FP)",
        "family taken for stranger (FN)",
    )

    user.edit_cell(prices, 0, 2, "10")
    user.edit_cell(prices, 1, 2, "1000")
    user.panels.compare.catch_up()
    assert "Recommended: lenient" in verdict.toPlainText()  # 10,300 against 15,050.
    user.edit_cell(prices, 0, 2, "5000")
    user.panels.compare.catch_up()
    assert "Recommended: strict" in verdict.toPlainText()  # 40,000 against 160,000.

    user.click_text(user.workbench.toolbar, "Export PDF")
    user.choose_files(tmp_path / "review.pdf")
    assert "Recommended: strict" in pdf_text(tmp_path / "review.pdf")
