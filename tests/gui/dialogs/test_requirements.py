from PySide6.QtWidgets import QMessageBox

from analysis.requirements import Requirements


def test_a_dialog_that_unfolds_keeps_its_buttons_on_the_screen(user):
    user.choose_menu("More requirements…")
    dialog = user.dialog()
    screen, height = dialog.screen().availableGeometry(), dialog.height()
    dialog.move(0, screen.bottom() - height - 20)
    for fold in ("Drift", "Report"):
        user.click_text(dialog, fold)
    user.wait_until(lambda: dialog.height() > height + 100)
    assert dialog.height() < 700
    assert dialog.frameGeometry().bottom() <= screen.bottom()


def test_loading_requirements_asks_before_it_drops_unsaved_ones(user, tmp_path):
    (tmp_path / "other.toml").write_text('currency = "EUR"')
    user.workspace.amend_requirements(decisions_per_day="24")
    user.drop(tmp_path / "other.toml")
    user.click_text(user.dialog(QMessageBox), "Cancel")
    assert user.workspace.requirements.decisions_per_day == 24

    user.drop(tmp_path / "other.toml")
    user.click_text(user.dialog(QMessageBox), "Save first…")
    user.choose_files(tmp_path / "mine.toml")
    assert Requirements.load(tmp_path / "mine.toml").decisions_per_day == 24
    assert user.workspace.requirements == Requirements(currency="EUR")
