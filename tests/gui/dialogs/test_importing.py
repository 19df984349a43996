from PySide6.QtWidgets import QMessageBox

from gui.dialogs.importing import ImportDialog
from tests.gui.recorded import write_detector
from tests.gui.user import cells


def test_an_ambiguous_import_is_settled_in_the_dialog_and_joined(user, tmp_path):
    lines = ["Time (s),CH1 (V),CH2 (V)", *(f"{n / 1000},0.5,0.02" for n in range(1000))]
    (tmp_path / "scope.csv").write_text("\n".join(lines))
    (tmp_path / "answers.csv").write_text("label,prediction\na,a\na,b\nb,b\n")
    user.drop(tmp_path / "scope.csv", tmp_path / "answers.csv")
    dialog = user.dialog(ImportDialog)
    user.activate(dialog)
    user.fill(dialog, "Voltage", "3 V")
    user.wait_until(dialog.answers.isVisible)

    user.pick(dialog.answers, dialog.answers.itemText(1))
    user.settle()
    assert "“Shunt”" in dialog.problem.text()
    user.fill(dialog, "Shunt", "2")
    user.press("Tab")
    user.settle()
    assert "1 kS/s" in dialog.preview.toPlainText()
    assert "CH2" in dialog.preview.toPlainText()
    assert not (tmp_path / "sessions").exists()
    user.click(dialog.accept_button)
    user.settle()

    assert user.workspace.session.path == tmp_path / "sessions" / "scope.h5"
    assert user.statistic("View", "Mean") == "10.00 mA"
    assert [row[2:4] for row in cells(user.panels.inferences.table)] == [
        ["a", "a"],
        ["a", "✗ b"],
        ["b", "b"],
    ]


def test_a_session_is_replaced_only_when_the_user_says_so(user, tmp_path):
    path = write_detector(tmp_path / "kept.h5")
    (tmp_path / "answers.csv").write_text("label,prediction\na,a\na,b\nb,b\n")
    user.drop(path, tmp_path / "answers.csv")
    dialog = user.dialog(ImportDialog)
    user.type(dialog.out.entry, path)
    user.click(dialog.accept_button)
    user.click_text(user.dialog(QMessageBox), "Cancel")
    assert len(user.workspace.session.inferences) == 30

    user.click(dialog.accept_button)
    user.click_text(user.dialog(QMessageBox), "Replace")
    user.settle()
    assert [len(session.inferences) for session in user.workspace.sessions] == [3]
