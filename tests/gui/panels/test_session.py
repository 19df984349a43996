import pytest
from PySide6.QtWidgets import QToolButton

from recordings.annotations import Corrections
from recordings.session import open_session
from tests.gui.recorded import write_detector
from tests.gui.user import cells

pytestmark = pytest.mark.usefixtures("detector")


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


def test_a_note_that_is_being_typed_stays_with_its_session(user, tmp_path):
    user.drop(write_detector(tmp_path / "other.h5"))
    user.click_tab("Session")
    user.type(user.panels.session.note, "Fan on")
    user.press("Ctrl+W")
    user.click_tab("Results")
    with open_session(tmp_path / "other.h5") as closed:
        assert (closed.notes, user.workspace.session.notes) == (("Fan on",), ())
