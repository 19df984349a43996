"""A page of text and tables in a window of its own."""

from PySide6.QtWidgets import QDialog, QWidget

from gui.widgets.controls import button, column, row
from gui.widgets.document import Document
from gui.widgets.prompts import present
from reports.document import Block

_WIDTH_PX = 620
_TALLEST_PX = 560


def show_report(parent: QWidget, title: str, blocks: list[Block]) -> None:
    dialog, page = QDialog(parent.window()), Document(title)
    dialog.setWindowTitle(title)
    page.show_blocks(blocks)
    dialog.setLayout(column(page, row(None, button("Close", dialog.accept)), margin=8))
    page.document().setTextWidth(_WIDTH_PX)
    dialog.resize(_WIDTH_PX, min(int(page.document().size().height()) + 90, _TALLEST_PX))
    present(dialog)
