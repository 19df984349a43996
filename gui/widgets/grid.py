"""A table that asks for each cell as it is painted, so that its length costs nothing."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from gui.theme import current_theme, translucent
from gui.widgets.text import as_html
from reports.document import Cell, Tone

_Index = QModelIndex | QPersistentModelIndex
_TOP = QModelIndex()
_CELL_PADDING_PX = 10
# Plain numbers, as Qt passes them: a table asks for seven roles of every cell that it paints.
_DISPLAY = Qt.ItemDataRole.DisplayRole.value
_EDIT = Qt.ItemDataRole.EditRole.value
_TIP = Qt.ItemDataRole.ToolTipRole.value
_ALIGNMENT = Qt.ItemDataRole.TextAlignmentRole.value
_INK = Qt.ItemDataRole.ForegroundRole.value
_FILL = Qt.ItemDataRole.BackgroundRole.value
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_READ_ONLY = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable


def tone_colour(tone: Tone) -> str:
    theme = current_theme()
    return theme.colour_of(tone, theme.text)


def shade_colour(cell: Cell) -> QColor:
    return translucent(current_theme().accent, 0.45 * cell.shade)


class _GridModel(QAbstractTableModel):
    edited = Signal(int, int, str)

    def __init__(self, parent: QTableView, text_columns: int, editable: Collection[int]) -> None:
        super().__init__(parent)
        self.header: Sequence[str] = ()
        self.row_names: Sequence[str] = ()
        self.row_count = 0
        self.cell: Callable[[int, int], Cell] = lambda row, column: Cell("")
        self._text_columns = text_columns
        self._editable = editable

    def rowCount(self, parent: _Index = _TOP) -> int:
        return self.row_count

    def columnCount(self, parent: _Index = _TOP) -> int:
        return len(self.header)

    def flags(self, index: _Index) -> Qt.ItemFlag:
        editable = index.column() in self._editable
        return _READ_ONLY | Qt.ItemFlag.ItemIsEditable if editable else _READ_ONLY

    def data(self, index: _Index, role: int = _DISPLAY) -> Any:
        if role == _ALIGNMENT:
            return _LEFT if index.column() < self._text_columns else _RIGHT
        if role not in (_DISPLAY, _EDIT, _TIP, _INK, _FILL):
            return None
        cell = self.cell(index.row(), index.column())
        if role == _INK:
            return None if cell.tone is Tone.PLAIN else QColor(tone_colour(cell.tone))
        if role == _FILL:
            if index.column() in self._editable:
                return translucent(current_theme().accent, 0.1)
            return shade_colour(cell) if cell.shade else None
        if role == _EDIT and cell.tone is Tone.MUTED:
            return ""  # It shows what applies while nothing is entered.
        return as_html(str(cell)) if role == _TIP else str(cell)

    def setData(self, index: _Index, value: Any, role: int = _EDIT) -> bool:
        if value != self.data(index, _EDIT):
            self.edited.emit(index.row(), index.column(), str(value).strip())
        return True

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        names = self.header if across else self.row_names
        if role == _ALIGNMENT:
            return _RIGHT if across and section >= self._text_columns else _LEFT
        if role not in (_DISPLAY, _TIP) or section >= len(names):
            return None
        return names[section] if role == _DISPLAY else as_html(names[section])


class Grid(QTableView):
    """The first `text_columns` align left, and the rest hold numbers."""

    def __init__(self, name: str, text_columns: int = 1, editable: Collection[int] = ()) -> None:
        super().__init__()
        self._model = _GridModel(self, text_columns, editable)
        self.edited = self._model.edited
        self.taking_focus = False
        self._widest: Sequence[str] = ()
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.clicked.connect(self._edit_if_editable)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
        self.horizontalHeader().setResizeContentsPrecision(50)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.verticalHeader().hide()
        self.setMinimumSize(100, 50)

    def fill(
        self,
        header: Sequence[str],
        row_count: int,
        cell: Callable[[int, int], Cell],
        row_names: Sequence[str] = (),
    ) -> None:
        """Show other contents. The place, the selection and an open editor stay if they can."""
        model, cell = self._model, lru_cache(maxsize=1)(cell)  # Qt asks for each role in turn.
        if (header, row_names) != (model.header, model.row_names) or row_count < model.row_count:
            model.beginResetModel()
            model.header, model.row_names = header, row_names
            model.row_count, model.cell = row_count, cell
            model.endResetModel()
        elif row_count > model.row_count:
            model.beginInsertRows(_TOP, model.row_count, row_count - 1)
            model.row_count, model.cell = row_count, cell
            model.endInsertRows()
            self.updateGeometries()  # Or it could not scroll to the new rows yet.
        model.cell = cell
        self.verticalHeader().setVisible(bool(row_names))
        self.viewport().update()

    def select_whole_rows(self, several: bool = False) -> None:
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        if several:
            self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)

    def selected_rows(self) -> list[int]:
        return sorted(index.row() for index in self.selectionModel().selectedRows())

    def stretch(self, column: int) -> None:
        """Give one column the room that the others do not need."""
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)

    def fit_columns(self) -> None:
        """Make each column as wide as its contents, with a gap to the next."""
        header, gap_px = self.horizontalHeader(), self.fontMetrics().height()
        for column in range(self._model.columnCount() - header.stretchLastSection()):
            self.resizeColumnToContents(column)
            self.setColumnWidth(column, self.columnWidth(column) + gap_px)

    def share_width(self, widest: Sequence[str]) -> None:
        """Give each column the room for its widest text, and an equal part of what is left."""
        self._widest = widest
        needs_px = {
            column: self.fontMetrics().horizontalAdvance(text) + _CELL_PADDING_PX
            for column, text in enumerate(widest)
            if not self.isColumnHidden(column)
        }
        spare_px = max(self.viewport().width() - sum(needs_px.values()), 0)
        for column, need_px in needs_px.items():
            self.setColumnWidth(column, need_px + spare_px // len(needs_px))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.share_width(self._widest)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.taking_focus = True
        super().focusInEvent(event)
        self.taking_focus = False

    def keyboardSearch(self, search: str) -> None:
        """Typing must not search a million rows."""

    def _edit_if_editable(self, index: QModelIndex) -> None:
        if index.flags() & Qt.ItemFlag.ItemIsEditable:
            self.edit(index)
