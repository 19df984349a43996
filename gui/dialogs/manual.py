"""The manual, which is installed with the program, so that a bench with no network has it."""

import re
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QTextBrowser, QWidget

from gui.widgets.controls import MARGIN, column, row
from gui.widgets.fields import entry
from gui.widgets.prompts import present

_FOLDER = Path(__file__).parents[2] / "docs"
_PARTS = ("guides", "reference", "development")
_FIRST_GUIDE = "first-measurement.md"
_PICTURE_WIDTH_PX = 680


class _Page(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        picture = QImage(self.source().resolved(QUrl(name)).toLocalFile())
        width_px = round(_PICTURE_WIDTH_PX * self.devicePixelRatio())
        if picture.width() > width_px:
            picture = picture.scaledToWidth(width_px, Qt.TransformationMode.SmoothTransformation)
            picture.setDevicePixelRatio(self.devicePixelRatio())
        return picture

    def go_to_heading(self, anchor: str) -> None:
        """Qt makes no anchors of a Markdown file's headings."""
        block = self.document().begin()
        while block.isValid():
            words = re.sub(r"[^\w -]", "", block.text().lower())
            if block.blockFormat().headingLevel() and words.replace(" ", "-") == anchor:
                self.moveCursor(QTextCursor.MoveOperation.End)  # So that the heading is at the top.
                self.setTextCursor(QTextCursor(block))
                return
            block = block.next()


class ManualDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Manual")
        self.search = entry("Search", "Search, then Enter")
        self.contents = QListWidget()
        self._texts: dict[Path, str] = {}
        self._rows: dict[Path, int] = {}
        for part in _PARTS:
            self._list_part(part)
        self.page = _Page(openLinks=False)
        self.page.document().setDocumentMargin(2 * MARGIN)
        self.setLayout(row((column(self.search, self.contents), 1), (self.page, 3), margin=8))
        self.contents.currentRowChanged.connect(self._turn_to)
        self.page.anchorClicked.connect(self._follow)
        self.search.textChanged.connect(self._keep_matches)
        self.search.returnPressed.connect(self._find_next)
        self.contents.setCurrentRow(self._rows[_FOLDER / "reference" / "window.md"])
        self.resize(1020, 640)
        present(self)

    def _list_part(self, part: str) -> None:
        heading, bold = QListWidgetItem(part.capitalize(), self.contents), self.font()
        bold.setBold(True)
        heading.setFont(bold)
        heading.setFlags(Qt.ItemFlag.NoItemFlags)
        paths = (_FOLDER / part).glob("*.md")
        for path in sorted(paths, key=lambda path: (path.name != _FIRST_GUIDE, path)):
            self._texts[path], self._rows[path] = path.read_text("utf-8"), self.contents.count()
            self.contents.addItem("  " + self._texts[path].split("\n")[0].lstrip("# "))

    def _turn_to(self, index: int) -> None:
        for path, place in self._rows.items():
            if place == index:
                self.page.setSource(QUrl.fromLocalFile(path))

    def _follow(self, link: QUrl) -> None:
        target = self.page.source().resolved(link)
        if (path := Path(target.toLocalFile())) in self._rows:
            self.contents.setCurrentRow(self._rows[path])
            self.page.go_to_heading(target.fragment())
        else:
            QDesktopServices.openUrl(target)

    def _keep_matches(self, words: str) -> None:
        for path, text in self._texts.items():
            self.contents.setRowHidden(self._rows[path], words.casefold() not in text.casefold())

    def _find_next(self) -> None:
        """On this page, or else on the next one that has the words."""
        if self.page.find(self.search.text()):
            return
        count, now = self.contents.count(), self.contents.currentRow()
        for index in ((now + step) % count for step in range(1, count + 1)):
            if index in self._rows.values() and not self.contents.isRowHidden(index):
                self.contents.setCurrentRow(index)
                self.page.moveCursor(QTextCursor.MoveOperation.Start)
                self.page.find(self.search.text())
                return
