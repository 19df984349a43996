"""The manual, which is installed with the program, so that a bench with no network has it."""

from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextDocument
from PySide6.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

from gui.widgets.controls import MARGIN, column, row
from gui.widgets.fields import entry
from gui.widgets.prompts import present

_FOLDER = Path(__file__).parents[2] / "docs"
_PARTS = ("guides", "reference", "development")
_FIRST_PAGE = "window.md"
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


class ManualDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Manual")
        paths = (path for part in _PARTS for path in sorted((_FOLDER / part).glob("*.md")))
        self._texts = {path: path.read_text("utf-8") for path in paths}
        self._paths = list(self._texts)
        self.search = entry("Search", "Search, then Enter")
        self.contents = QListWidget()
        self.contents.addItems([text.split("\n")[0].lstrip("# ") for text in self._texts.values()])
        self.page = _Page(openLinks=False)
        self.page.document().setDocumentMargin(2 * MARGIN)
        self.setLayout(row((column(self.search, self.contents), 1), (self.page, 3), margin=8))
        self.contents.currentRowChanged.connect(self._turn_to)
        self.page.anchorClicked.connect(self._follow)
        self.search.textChanged.connect(self._keep_matches)
        self.search.returnPressed.connect(self._find_next)
        names = [path.name for path in self._paths]
        self.contents.setCurrentRow(names.index(_FIRST_PAGE) if _FIRST_PAGE in names else 0)
        self.resize(1020, 640)
        present(self)

    def _turn_to(self, index: int) -> None:
        if index >= 0:
            self.page.setSource(QUrl.fromLocalFile(self._paths[index]))

    def _follow(self, link: QUrl) -> None:
        target = self.page.source().resolved(link)
        if (path := Path(target.toLocalFile())) in self._texts:
            self.contents.setCurrentRow(self._paths.index(path))
            self.page.find(target.fragment().replace("-", " "))
        else:
            QDesktopServices.openUrl(target)

    def _keep_matches(self, words: str) -> None:
        for index, text in enumerate(self._texts.values()):
            self.contents.setRowHidden(index, words.casefold() not in text.casefold())

    def _find_next(self) -> None:
        """On this page, or else on the next one that has the words."""
        if self.page.find(self.search.text()):
            return
        count, now = self.contents.count(), self.contents.currentRow()
        for index in ((now + step) % count for step in range(1, count + 1)):
            if not self.contents.isRowHidden(index):
                self.contents.setCurrentRow(index)
                self.page.moveCursor(self.page.textCursor().MoveOperation.Start)
                self.page.find(self.search.text())
                return
