from PySide6.QtCore import QUrl


def test_the_manual_opens_follows_its_links_and_is_searched(user):
    user.press("F1")
    manual = user.dialog()
    assert manual.page.toPlainText().startswith("The window")
    manual.page.anchorClicked.emit(QUrl("wiring.md#calibration"))
    assert manual.page.source().fileName() == "wiring.md"
    assert manual.page.textCursor().block().text() == "Calibration"
    user.fill(manual, "Search", "import-linter", enter=True)
    assert manual.page.textCursor().selectedText() == "import-linter"
