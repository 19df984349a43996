"""A drawing surface in the theme's colours, and axes with SI units."""

import math
from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QColor, QContextMenuEvent, QImage, QPainter
from PySide6.QtWidgets import QApplication, QMenu

from core.units import display_unit, format_quantity
from gui.theme import current_theme, translucent
from gui.widgets.controls import action
from gui.widgets.text import stamp_of

_LINE_PX = 14
_DIGIT_PX = 9


def trace_pen(colour: str) -> Any:
    """As wide on a dense screen as on any other."""
    return pg.mkPen(colour, width=round(QApplication.primaryScreen().devicePixelRatio()))


class QuantityAxis(pg.AxisItem):  # type: ignore[misc]
    """An axis with few ticks, each with its unit. With `decades`, positions are logarithms."""

    def __init__(self, side: str, unit: str = "") -> None:
        super().__init__(side, maxTickLength=0)
        self.unit = unit
        self.decades = False
        self.enableAutoSIPrefix(False)
        self.setStyle(tickTextOffset=5, tickAlpha=255, hideOverlappingLabels=False)

    def restyle(self) -> None:
        theme = current_theme()
        self.setPen(theme.line)
        self.setTickPen(translucent(theme.line, 0.55))
        self.setTextPen(theme.muted)

    def updateAutoSIPrefix(self) -> None:
        """Each tick has its own prefix. pyqtgraph would lay out the title anew on every frame."""

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        upright = self.orientation == "left"
        if not high > low or size <= 0:
            return []
        digits = math.log10(max(abs(low), abs(high)) / (high - low) + 1) + 3 + len(self.unit)
        label_px = _LINE_PX if upright else _DIGIT_PX * digits
        rough = (high - low) * min(max(1.8 * label_px, size / 12), max(size / 4, label_px)) / size
        decade = 10.0 ** math.floor(math.log10(rough))
        step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= rough)
        if self.decades:
            step = max(step, 1)
        # A label at the very end of an axis would be cut, or run into the next plot's.
        inset = (high - low) * 0.4 * label_px / size
        first = math.ceil((low + inset if upright and low else low) / step)
        return [(step, [n * step for n in range(first, math.floor((high - inset) / step) + 1)])]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        if self.decades:
            return [format_quantity(10.0**value, self.unit) for value in values]
        largest = max(map(abs, values), default=0)
        size, unit = display_unit(largest, self.unit)
        decimals = max(0, -math.floor(math.log10(spacing / size) + 1e-9))
        texts = (f"{value / size:,.{decimals}f} {unit}" for value in values)
        return [text.strip().replace("-", "−") for text in texts]


class Canvas(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    """A drawing surface that follows the theme. The File menu offers a picture of each one."""

    restyled = Signal()

    def __init__(self, title: str) -> None:
        super().__init__()
        self.setAccessibleName(title)
        self.setAcceptDrops(False)  # Dropped files go to the window.
        self.ci.setContentsMargins(0, 2, 4, 0)
        self.ci.setSpacing(0)
        self.setMinimumSize(120, 70)
        self.more_menu: QMenu | None = None  # What a right click offers besides a picture.
        self._axes: list[QuantityAxis] = []
        self._theme = current_theme()
        self.setBackground(self._theme.panel)

    def add_plot(self, row: int, bottom: QuantityAxis, left: QuantityAxis) -> Any:
        axes = {"bottom": bottom, "left": left}
        plot = self.addPlot(row, 0, axisItems=axes, enableMenu=False)
        plot.hideButtons()
        plot.setMouseEnabled(False, False)
        for axis in axes.values():
            axis.setGrid(255)
            axis.setZValue(-1000)  # The grid lies behind the data.
            axis.restyle()
            self._axes.append(axis)
        return plot

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self._theme is not current_theme():
            self._theme = current_theme()
            self.setBackground(self._theme.panel)
            for axis in self._axes:
                axis.restyle()
            self.restyled.emit()

    def picture(self) -> QImage:
        picture = self.grab().toImage()
        with QPainter(picture) as painter:
            painter.setPen(QColor(self._theme.warning))
            corner = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignRight
            painter.drawText(self.rect().adjusted(0, 2, -8, 0), corner, stamp_of(self))
        return picture  # type: ignore[no-any-return]

    def copy_picture(self) -> None:
        QApplication.clipboard().setImage(self.picture())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.addAction(action(menu, "Copy the picture", self.copy_picture))
        if self.more_menu is not None:
            menu.addSeparator()
            menu.addActions(self.more_menu.actions())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(event.globalPos())
