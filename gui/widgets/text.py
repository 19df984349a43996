"""Text on screen. Qt takes anything that looks like HTML for markup; these never let it."""

import html
import math

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from core.units import display_unit

UNKNOWN = "–"


def as_html(text: str) -> str:
    """Markup that shows `text` as it is, for tooltips and plot labels, which have no plain mode."""
    return "<span>" + html.escape(text).replace("\n", "<br>") + "</span>" if text else ""


def reading(value: float | None, unit: str, digits: int = 4) -> str:
    """A live value with a steady number of digits, so that it does not jump as it changes."""
    if value is None or math.isnan(value):
        return UNKNOWN
    scale, shown_unit = display_unit(float(f"{value:.{digits}g}"), unit)
    scaled = value / scale
    whole_digits = len(str(int(float(f"{abs(scaled):.{digits}g}"))))
    return f"{scaled:.{max(digits - whole_digits, 0)}f} {shown_unit}".strip().replace("-", "−")


def accumulated(value: float | None, unit: str, in_hours: bool) -> str:
    """Coulombs or joules, or the same in ampere-hours or watt-hours."""
    if value is None or not in_hours:
        return reading(value, unit)
    return reading(value / 3600, {"C": "Ah", "J": "Wh"}[unit])


def set_role(widget: QWidget, role: str) -> None:
    """Give a widget one of the looks that style.qss defines."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def stamp_of(widget: QWidget | None) -> str:
    """What a copy or a picture must say, since it leaves the window's banner behind."""
    while widget is not None and not widget.property("stamp"):
        widget = widget.parentWidget()
    return str(widget.property("stamp")) if widget else ""


class Label(QLabel):
    def __init__(self, text: str = "", role: str = "", wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setProperty("role", role)
        self.setWordWrap(wrap)
        if wrap:
            self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self.setMinimumWidth(40)  # Or one long path would widen the whole panel.

    def say(self, text: str, role: str) -> None:
        self.setText(text)
        set_role(self, role)


class Readout(Label):
    """One line that takes the room it is given, so that a new value never moves the layout."""

    def __init__(self, role: str = "", right: bool = False) -> None:
        super().__init__("", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        side = Qt.AlignmentFlag.AlignRight if right else Qt.AlignmentFlag.AlignLeft
        self.setAlignment(side | Qt.AlignmentFlag.AlignVCenter)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)
