import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from analysis.requirements import Requirements
from tests.analysis.sessions import write_session
from tests.gui.recorded import MISSED_FAULT, TIMED, write_detector
from tests.gui.user import LEFT, cells

pytestmark = pytest.mark.usefixtures("detector")


def test_a_cell_of_the_matrix_leads_to_each_of_its_inferences_even_from_the_comparison(user):
    user.click_tab("Compare")
    user.click_tab("Quality and cost")
    matrix = user.panels.quality.matrix
    assert cells(matrix) == [["TN  5", "FP  1"], ["FN  1", "TP  3"]]
    user.click_cell(matrix, 1, 0)
    user.settle()
    assert user.panels.waveform.exposed
    assert user.is_at(MISSED_FAULT)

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


def test_a_threshold_leaves_those_of_sessions_that_are_not_open(user):
    user.workspace.amend_requirements(positive="fault", threshold={"closed": 0.7})
    user.click_tab("Quality and cost")
    user.type(user.panels.quality.threshold.value, "0.35", enter=True)
    assert user.workspace.requirements.threshold == {"closed": 0.7, "detector": 0.35}


def test_no_count_is_cut_short_after_a_matrix_of_fewer_classes(user, tmp_path):
    user.click_tab("Quality and cost")
    labels, classes = np.arange(24_000) % 20, list("abcdefghijklmnopqrst")
    user.drop(write_session(tmp_path / "many.h5", classes=classes, labels=labels, answers=labels))
    matrix = user.panels.quality.matrix
    assert cells(matrix)[0][0] == "1,200"
    assert matrix.columnWidth(0) >= matrix.sizeHintForColumn(0)
