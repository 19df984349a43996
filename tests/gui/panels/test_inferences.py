import numpy as np
import pytest

from tests.gui.recorded import MISSED_FAULT, SLOWEST, TIMED, write_detector
from tests.gui.user import cells

pytestmark = pytest.mark.usefixtures("detector")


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
    assert user.is_at(MISSED_FAULT)
    (signal,) = panel.input.chart.plot.listDataItems()
    assert np.array_equal(signal.getData()[1], 6 * np.arange(16))


def test_a_filter_does_not_outlive_its_session(user, tmp_path):
    user.click(user.panels.inferences.mistakes)
    user.pick(user.panels.inferences.label, "fault")
    user.drop(write_detector(tmp_path / "next.h5"))
    assert len(cells(user.panels.inferences.table)) == 30


def test_an_inference_that_was_chosen_behind_another_tab_is_in_view(user, tmp_path):
    user.click_tab("Latency")
    user.drop(write_detector(tmp_path / "next.h5"))
    user.workspace.choose_inference(MISSED_FAULT)
    user.click_tab("Inferences")
    table = user.panels.inferences.table
    assert table.currentIndex().row() == MISSED_FAULT
    assert table.viewport().rect().contains(table.visualRect(table.currentIndex()))
