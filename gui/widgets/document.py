"""Lays out the blocks of a report, the same ones that the terminal and the PDF show."""

import re
from collections.abc import Iterable, Sequence

from PySide6.QtCore import QEvent
from PySide6.QtGui import QColor, QTextOption
from PySide6.QtWidgets import QTextBrowser

from gui.theme import current_theme
from gui.widgets.controls import MARGIN
from gui.widgets.grid import shade_colour, tone_colour
from gui.widgets.text import as_html
from gui.widgets.wording import with_field_names
from reports.document import Banner, Block, Cell, Paragraph, Points, Section, Table, Tone

_TABLE = "border-collapse: collapse; margin-top: 4px;"
_GAP = "padding-left: 6px;"  # Between columns.
_BOLD = "font-weight: 600;"
_WIDEST_ROW = 72  # In characters. In a wider table, margins stand under their numbers.
_NUMBER_STARTS = "0123456789+−≤≥<>"


class Document(QTextBrowser):
    """In a `narrow` one, margins always stand under their numbers."""

    def __init__(self, name: str, narrow: bool = False) -> None:
        super().__init__()
        self._narrow = narrow
        self.setAccessibleName(name)
        self.setOpenLinks(False)
        self.setWordWrapMode(QTextOption.WrapMode.WordWrap)
        self.setAcceptDrops(False)
        self.setFrameShape(QTextBrowser.Shape.NoFrame)
        self.document().setDocumentMargin(MARGIN)
        self.setMinimumSize(100, 40)
        self._parts: Sequence[Block | Section] = ()
        self._theme = current_theme()

    def show_blocks(self, parts: Iterable[Block | Section]) -> None:
        self._parts, self._theme = list(parts), current_theme()
        scrolled = self.verticalScrollBar().value()
        self.setHtml("".join(_html(part, self._narrow) for part in self._parts))
        self.verticalScrollBar().setValue(scrolled)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self._theme is not current_theme():
            self.show_blocks(self._parts)


def _paragraph(text: str, tone: Tone = Tone.PLAIN, style: str = "", above_px: int = 4) -> str:
    if not text:
        return ""
    style = f"margin: {above_px}px 0 2px 0; {_ink(tone)} {style}"
    return f'<p style="{style}">{as_html(_worded(text))}</p>'


def _worded(text: str) -> str:
    """No line ends between a number and its unit, or the layer that it counts."""
    return re.sub(r"\b(\d+) ", "\\1\N{NO-BREAK SPACE}", with_field_names(text))


def _ink(tone: Tone) -> str:
    return f"color: {tone_colour(tone)};" + (_BOLD if tone is Tone.STRONG else "")


def _html(part: Block | Section, narrow: bool) -> str:
    match part:
        case Section(title, blocks):
            heading = _paragraph(title, style=f"font-size: 12pt; {_BOLD}", above_px=18)
            return heading + "".join(_html(block, narrow) for block in blocks)
        case Banner(headline, text, tone):
            return _paragraph(headline, tone, f"font-size: 12pt; {_BOLD}") + _paragraph(text)
        case Paragraph(text, tone):
            return _paragraph(text, tone)
        case Points(title, items):
            lines = (
                f'<p style="margin: 3px 0;"><b>{as_html(name and f"{name}:")}</b> '
                f"{as_html(text if part.are_commands else _worded(text))}</p>"
                for name, text in items
            )
            return _paragraph(title, Tone.STRONG, above_px=12) + "".join(lines)
        case Table():
            return _table(part, narrow)
    return ""  # The window draws its own plots.


def _table(table: Table, narrow: bool) -> str:
    rows = list(table.rows)
    stack = narrow or any(sum(len(str(cell)) for cell in row) > _WIDEST_ROW for row in rows)
    if any(table.header):
        rows.insert(0, tuple(Cell(name, Tone.MUTED) for name in table.header))
    body = "".join(
        _row(table, row, stack, is_continued=len(following) == 1 < len(table.header))
        for row, following in zip(rows, [*rows[1:], ()], strict=False)
    )
    return (
        _paragraph(table.title, Tone.STRONG, above_px=12)
        + f'<table width="99%" cellpadding="3" style="{_TABLE}">{body}</table>'
        + _paragraph(table.caption, Tone.MUTED)
    )


def _row(table: Table, row: Sequence[Cell], stack: bool, is_continued: bool) -> str:
    """A row with one cell, in a wider table, adds a line to the row above it."""
    rule = "" if is_continued else f"border-bottom: 1px solid {current_theme().line};"
    if len(row) == 1 < len(table.header):
        return (
            f"<tr>{_cell(row[0], False, False, f'{rule} padding-top: 0;', len(table.header))}</tr>"
        )
    cells = (
        _cell(cell, table.holds_text(at), stack and not is_continued, rule + _GAP * (at > 0))
        for at, cell in enumerate(row)
    )
    return f"<tr>{''.join(cells)}</tr>"


def _cell(cell: Cell, is_text: bool, stack: bool, style: str, columns: int = 1) -> str:
    style += _ink(cell.tone)
    if cell.shade:
        style += f"background-color: {shade_colour(cell).name(QColor.NameFormat.HexArgb)};"
    # With "nowrap", Qt would count two lines as one long one.
    space = "\N{NO-BREAK SPACE}" if not is_text and cell.text[:1] in _NUMBER_STARTS else " "
    text = as_html(_worded(cell.text).replace(" ", space))
    # Under its number, a margin's two ends may go on two lines. Beside it, they stay together.
    margin = cell.margin if stack and "±" not in cell.margin else cell.margin.replace(" ", space)
    if margin := as_html(margin):
        text += f'{"<br>" if stack else " "}<span style="{_ink(Tone.MUTED)}">{margin}</span>'
    align = "left" if is_text else "right"
    return f'<td colspan="{columns}" align="{align}" style="{style}">{text}</td>'
