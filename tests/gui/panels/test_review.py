"""The panels that show and change an evaluation."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QToolButton

from analysis.requirements import Requirements
from recordings.annotations import Corrections
from recordings.session import open_session
from tests.analysis.sessions import METER, write_session
from tests.gui.recorded import MISSED_FAULT, SLOWEST, SLOWEST_S, TIMED, start_s, write_detector
from tests.gui.user import LEFT, cells


@pytest.fixture
def user(start, tmp_path):
    user = start()
    user.drop(write_detector(tmp_path / "detector.h5", meter=replace(METER, shunt_ohm=1.0)))
    return user


def is_at(user, row):
    viewport = user.view.viewport
    return viewport.start_s < start_s(row) < viewport.stop_s and viewport.span_s < 0.05


def test_the_table_sorts_and_filters_and_a_row_leads_to_its_waveform_and_input(user):
    panel, table = user.panels.inferences, user.panels.inferences.table
    user.click_heading(table, 5)
    user.click_heading(table, 5)
    assert cells(table)[0][0] == str(SLOWEST)

    user.click(panel.mistakes)
    user.settle()
    assert [row[:5] for row in cells(table)] == [
        [str(TIMED + 5), "accuracy", "normal", "✗ fault", "0.6016"],
        [str(MISSED_FAULT), "accuracy", "fault", "✗ normal", "0.3984"],
    ]
    user.click_cell(table, 1, 2)
    user.settle()
    assert is_at(user, MISSED_FAULT)
    (signal,) = panel.input.chart.plot.listDataItems()
    assert np.array_equal(signal.getData()[1], 6 * np.arange(16))


def test_a_latency_outlier_leads_to_its_waveform(user):
    user.click_tab("Latency")
    strip = user.panels.latency.strip
    QTest.mouseClick(strip.viewport(), LEFT, pos=strip.pixel_of(SLOWEST, SLOWEST_S).toPoint())
    assert is_at(user, SLOWEST)


def test_a_cell_of_the_matrix_leads_to_each_of_its_inferences_even_from_the_comparison(user):
    user.click_tab("Compare")
    user.click_tab("Quality and cost")
    matrix = user.panels.quality.matrix
    assert cells(matrix) == [["TN  5", "FP  1"], ["FN  1", "TP  3"]]
    user.click_cell(matrix, 1, 0)
    user.settle()
    assert user.panels.waveform.exposed
    assert is_at(user, MISSED_FAULT)

    visited = []
    for _ in range(4):
        user.click_cell(matrix, 1, 1)
        visited.append(user.workspace.chosen_row - TIMED)
    assert visited == [7, 8, 9, 7]


def test_the_threshold_moves_matrix_and_cost_while_it_is_dragged_and_is_saved(user, tmp_path):
    user.click_tab("Quality and cost")
    quality, slider = user.panels.quality, user.panels.quality.threshold.slider
    user.pick(quality.positive, "fault")
    user.edit_cell(quality.prices.costs, 0, 2, "10")
    user.edit_cell(quality.prices.costs, 1, 2, "100")
    assert quality.figures.values["cost.per_decision"].text() == "11"  # (10 + 100) / 10

    middle = slider.rect().center()
    QTest.mousePress(slider, LEFT, pos=middle)
    QTest.mouseMove(slider, QPoint(round(slider.width() * 0.32), middle.y()))  # About 0.35.
    user.settle()
    assert cells(quality.matrix) == [["TN  5", "FP  1"], ["FN  0", "TP  4"]]
    assert quality.figures.values["cost.per_decision"].text() == "1"
    QTest.mouseRelease(slider, LEFT)

    user.click_tab("Prevalence")
    user.edit_cell(quality.prices.prevalence, 1, 2, "2 %")
    user.click_text(quality, "Save…")
    user.choose_files(tmp_path / "wanted.toml")
    saved = Requirements.load(tmp_path / "wanted.toml")
    assert saved.cost == {"normal": {"fault": 10}, "fault": {"normal": 100}}
    assert (saved.positive, saved.prevalence) == ("fault", {"fault": 0.02})
    assert 0.3 < saved.threshold < 0.39
    assert user.window.close()


def test_limits_give_verdicts_and_a_wrong_one_changes_nothing(user):
    limits, results = user.panels.limits, user.panels.results.document
    user.click_tab("Limits")
    user.pick(limits.figure, "P50 latency")
    user.type(limits.bound, "<= 10 mW", enter=True)
    assert "is not a unit of s" in user.error
    assert (limits.bound.text(), user.workspace.requirements.limits) == ("<= 10 mW", {})

    user.type(limits.bound, "10 ms", enter=True)
    assert user.error is None
    user.click_tab("Results")
    assert "Fails a limit" in results.toPlainText()
    user.click_tab("Limits")
    user.edit_cell(limits.table, 0, 1, "<= 25 ms")
    user.click_tab("Results")
    assert "Meets every limit" in results.toPlainText()
    user.click_tab("Limits")
    user.pick(limits.figure, "Accuracy")
    user.type(limits.bound, "90 %", enter=True)
    assert user.workspace.requirements.limits["accuracy.top1"] == ">= 90 %"


def test_a_corrected_shunt_changes_every_panel_and_is_saved_with_tags_and_notes(user, tmp_path):
    panel = user.panels.session
    user.click_tab("Session")
    user.type(panel.tag, "bits=8", enter=True)
    user.type(panel.note, "Fan on", enter=True)
    user.type(panel.corrections["Shunt"], "2 ohm", enter=True)
    user.click_tab("Results")

    assert user.statistic("View", "Max") == "5.000 mA"
    assert cells(user.panels.inferences.table)[0][-1] == "199.5 µJ"  # 5 mV more are lost.
    assert "Shunt corrected" in user.panels.results.document.toPlainText()
    assert user.workspace.shown_evaluation.figures["energy.per_inference"].value == pytest.approx(
        199.5e-6
    )
    with open_session(tmp_path / "detector.h5") as saved:
        assert (saved.tags, saved.notes) == ({"bits": "8"}, ("Fan on",))
        assert saved.corrections.shunt_ohm == 2

    user.click_tab("Session")
    for _ in range(2):
        user.click(next(each for each in panel.findChildren(QToolButton) if each.isVisible()))
        user.settle()
    assert (user.workspace.session.tags, user.workspace.session.notes) == ({}, ())


def test_energy_by_layer_is_a_table_and_bands_beside_its_budget(user):
    user.click_tab("Energy")
    layers = user.panels.energy.documents["By layer"].toPlainText()
    assert layers.index("wide") < layers.index("75.0 ±") < layers.index("narrow")
    assert "Gain" in user.panels.energy.documents["Uncertainty"].toPlainText()

    user.press("N")
    user.settle()
    picture = user.view.lanes.picture()
    first, also_first, second = (
        picture.pixelColor(user.place_of(start_s(0) + at_s).x(), 4)
        for at_s in (0.008, 0.0145, 0.0155)
    )
    assert first == also_first != second


def test_requirements_of_other_classes_say_what_to_do(user, tmp_path):
    (tmp_path / "door.toml").write_text('positive = "family"')
    user.drop(tmp_path / "door.toml")
    assert user.workspace.evaluation is None
    assert "Clear requirements" in user.workspace.why_no_results()
    user.press("Ctrl+E")
    assert '"family" in the requirements is not a class' in user.error

    user.choose_menu("Clear requirements")
    user.settle()
    assert "Accuracy" in user.panels.results.document.toPlainText()


def test_applying_corrections_keeps_those_that_another_program_made(user, tmp_path):
    panel = user.panels.session
    user.click_tab("Session")
    with open_session(tmp_path / "detector.h5") as elsewhere:
        elsewhere.correct(Corrections(voltage_v=1.8))
    user.type(panel.corrections["Shunt"], "2")
    user.type(panel.corrections["Offset tolerance"], "1 mV")
    user.click(panel.correct_button)
    user.settle()
    saved = user.workspace.session.corrections
    assert (saved.shunt_ohm, saved.voltage_v) == (2, 1.8)
    assert saved.offset_tolerance_a == pytest.approx(0.0005)
    assert panel.corrections["Voltage"].text() == "1.8 V"


def test_a_filter_does_not_outlive_its_session(user, tmp_path):
    user.click(user.panels.inferences.mistakes)
    user.pick(user.panels.inferences.label, "fault")
    user.drop(write_detector(tmp_path / "next.h5"))
    assert len(cells(user.panels.inferences.table)) == 30


def test_a_guessed_positive_class_is_asked_for_and_the_field_stands_beside_the_dataset(
    user, tmp_path
):
    user.choose_menu("Close all")
    user.drop(write_detector(tmp_path / "pets.h5", classes=("cat", "dog")))
    user.workspace.amend_requirements(limits={"accuracy.recall": ">= 10 %"})
    user.click_tab("Quality and cost")
    quality = user.panels.quality
    assert user.workspace.shown_evaluation.verdict == "unknown"
    user.click(quality.confirm_button)
    user.settle()
    assert (user.workspace.shown_evaluation.verdict, quality.confirm_button.isVisible()) == (
        "pass",
        False,
    )

    user.workspace.amend_requirements(prevalence={"dog": "10 %"})
    user.settle()
    # 3 of 4 dogs are found and 1 of 6 cats is taken for one: 0.075 / (0.075 + 0.15).
    assert quality.figures.values["accuracy.precision"].text().startswith("33")
    assert "75" in quality.figures.headings["accuracy.precision"].text()


def test_a_threshold_is_set_for_the_session_in_view_alone(user, tmp_path):
    user.drop(write_detector(tmp_path / "other.h5"))
    user.workspace.amend_requirements(positive="fault")
    user.click_tab("Quality and cost")
    user.type(user.panels.quality.threshold.value, "0.35", enter=True)
    user.settle()
    assert [each.quality.threshold for each in user.workspace.evaluation.sessions] == [0.5, 0.35]
    user.click(user.panels.quality.threshold.automatic_button)
    assert user.workspace.requirements.threshold is None


def test_panels_with_nothing_to_show_give_up_their_room_and_come_back(user, tmp_path):
    def shown():
        return {title for title, dock in user.workbench.docks.docks.items() if not dock.isHidden()}

    of_a_capture = {"Waveform", "Latency", "Energy"}
    assert of_a_capture <= shown()
    user.drop(write_session(tmp_path / "answers.h5", labels=[0, 1], answers=[0, 0]))
    assert not of_a_capture & shown()
    user.click_tab("Compare")
    user.click_tab("Review")
    user.pick(user.workbench.toolbar.sessions, "detector")
    user.settle()
    assert of_a_capture <= shown()


def test_a_few_cycles_of_scatter_are_not_magnified(user, tmp_path):
    latencies_s = 0.02 + np.arange(50) * 1e-8
    user.drop(write_session(tmp_path / "steady.h5", latencies_s=latencies_s))
    user.click_tab("Latency")
    strip = user.panels.latency.strip
    low, high = (strip.pixel_of(0, latencies_s[at]).y() for at in (0, -1))
    assert abs(high - low) < strip.height() / 100


def test_a_threshold_leaves_those_of_sessions_that_are_not_open(user):
    user.workspace.amend_requirements(positive="fault", threshold={"closed": 0.7})
    user.click_tab("Quality and cost")
    user.type(user.panels.quality.threshold.value, "0.35", enter=True)
    assert user.workspace.requirements.threshold == {"closed": 0.7, "detector": 0.35}
