"""The stacked lanes on their one time axis."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QGraphicsView

from core.samples import Channel
from gui.theme import current_theme
from gui.waveform.frame import LANE_CHANNELS, Frame, merged
from gui.waveform.lane import Lane
from gui.waveform.strips import Strip
from gui.widgets.canvas import Canvas, QuantityAxis

_WIDEST_TICK = "−000.00 mW"
_AT_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def axis_width_px(canvas: Canvas) -> int:
    """The same for every lane and the minimap, so that their time axes line up."""
    return int(canvas.fontMetrics().horizontalAdvance(_WIDEST_TICK))


class Lanes(Canvas):
    """Draws frames, and converts between pixels and time. `paint_over` adds what lies on top."""

    def __init__(self) -> None:
        super().__init__("Waveform")
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumHeight(130)
        self.shown: Frame | None = None
        self.paint_over: Callable[[QPainter], None] = lambda painter: None
        self.lanes = {
            channel: Lane(self._add_lane(row), channel) for row, channel in enumerate(LANE_CHANNELS)
        }
        self.strips: list[Strip] = []
        self._strip_plot = self._add_lane(len(self.lanes))
        self._strip_plot.getAxis("left").setTicks([[]])
        self._strip_plot.getAxis("bottom").setHeight(self._axis_px)
        self._strip_plot.setFixedHeight(self._axis_px + 1)
        self._strip_plot.showAxis("bottom")
        self._supply = pg.PlotDataItem(symbol="o", symbolSize=4, symbolPen=None)
        self.lanes[Channel.CURRENT].plot.addItem(self._supply)
        self.ci.layout.setRowStretchFactor(len(self.lanes), 0)
        self.restyled.connect(self._restyle)
        self._restyle()

    def _add_lane(self, row: int) -> Any:
        plot = self.add_plot(row, QuantityAxis("bottom", "s"), QuantityAxis("left"))
        plot.disableAutoRange()
        plot.getAxis("left").setWidth(axis_width_px(self))
        plot.getAxis("bottom").setGrid(False)
        plot.hideAxis("bottom")
        for side in ("top", "right"):
            plot.getAxis(side).unlinkFromView()  # Hidden or not, it would work on every frame.
        return plot

    def _restyle(self) -> None:
        theme = current_theme()
        for lane in self.lanes.values():
            lane.restyle()
        self._supply.setPen(pg.mkPen(theme.text, style=Qt.PenStyle.DotLine))
        self._supply.setSymbolBrush(theme.text)

    @property
    def _axis_px(self) -> int:
        return int(self.fontMetrics().height()) + 6

    @property
    def visible_lanes(self) -> list[Lane]:
        return [lane for lane in self.lanes.values() if lane.plot.isVisible()]

    @property
    def shows_supply(self) -> bool:
        return bool(self._supply.isVisible())

    def show_lanes(self, channels: list[Channel]) -> None:
        if set(channels) == {lane.channel for lane in self.visible_lanes}:
            return
        for row, (channel, lane) in enumerate(self.lanes.items()):
            shown = channel in channels
            lane.plot.setVisible(shown)
            lane.plot.setMaximumHeight(1e6 if shown else 0)
            self.ci.layout.setRowStretchFactor(row, shown * (3 if row == 0 else 1))

    def show_strips(self, strips: list[Strip]) -> None:
        if len(strips) != len(self.strips):
            self._strip_plot.setFixedHeight(
                self._axis_px + 1 + len(strips) * self.fontMetrics().height()
            )
            self.ci.layout.activate()
        self.strips = strips

    def strip_area(self, index: int) -> QRectF:
        area: QRectF = self._strip_plot.vb.sceneBoundingRect()
        height = self.fontMetrics().height()
        return QRectF(area.left(), area.top() + index * height + 1, area.width(), height - 1)

    def clear_frame(self) -> None:
        self.shown = None
        self._supply.hide()
        for lane in self.lanes.values():
            lane.draw(None, 1, steady=True, also=np.empty(0))

    def draw(self, frame: Frame, supply_readings: NDArray[np.void] | None, steady: bool) -> None:
        readings = self._draw_supply(frame, supply_readings)
        for lane in self.visible_lanes:
            also = readings if lane.channel is Channel.CURRENT else np.empty(0)
            lane.draw(frame.envelopes.get(lane.channel), frame.rate_hz, steady, also)
        self.move_to(frame)

    def move_to(self, frame: Frame) -> None:
        """Show another stretch of the traces that were last drawn."""
        self.shown = frame
        for lane in self.visible_lanes:
            lane.plot.vb.setXRange(frame.start_s, frame.stop_s, padding=0)
        self._strip_plot.vb.setXRange(frame.start_s, frame.stop_s, padding=0)
        self.scene().prepareForPaint()  # Left to the painting, this would ask for a second one.
        self.viewport().update()

    def _draw_supply(self, frame: Frame, readings: NDArray[np.void] | None) -> NDArray[np.float64]:
        self._supply.setVisible(readings is not None)
        if readings is None:
            return np.empty(0)
        first, last = np.searchsorted(readings["time_s"], (frame.start_s, frame.read_until_s))
        step = max((last - first) // max(self.width(), 1), 1)
        near = readings[max(first - 1, 0) : last + 1 : step]
        lane = self.lanes[Channel.CURRENT]
        self._supply.setData(near["time_s"], lane.placed(near["current_a"].astype(float)))
        return readings["current_a"][first:last].astype(float)

    def drawable_s(self, ranges: NDArray[np.int64]) -> NDArray[np.float64]:
        """Ranges of samples as times, cut to the view and no finer than its pixels."""
        assert self.shown is not None
        frame, pixel_s = self.shown, self.seconds_per_pixel
        first = ranges[:, 1].searchsorted(frame.start_s * frame.rate_hz)
        last = ranges[:, 0].searchsorted(frame.stop_s * frame.rate_hz)
        times_s = merged(ranges[first:last], pixel_s * frame.rate_hz) / frame.rate_hz
        return times_s.clip(frame.start_s - pixel_s, frame.stop_s + pixel_s)

    @property
    def area(self) -> QRectF:
        """All the lanes, without their axes. Scene coordinates are the widget's own."""
        top: QRectF = self.lanes[Channel.CURRENT].plot.vb.sceneBoundingRect()
        return top.united(self._strip_plot.vb.sceneBoundingRect())

    @property
    def seconds_per_pixel(self) -> float:
        span_s = self.shown.stop_s - self.shown.start_s if self.shown else 1
        return span_s / max(self.area.width(), 1)

    def x_of(self, time_s: Any) -> Any:
        """Of one time, or of an array of them."""
        start_s = self.shown.start_s if self.shown else 0
        return self.area.left() + (time_s - start_s) / self.seconds_per_pixel

    def time_at(self, x: float) -> float:
        start_s = self.shown.start_s if self.shown else 0
        return start_s + (x - self.area.left()) * self.seconds_per_pixel

    def lane_at(self, y: float) -> Lane:
        above = [lane for lane in self.visible_lanes if lane.plot.sceneBoundingRect().top() <= y]
        return above[-1] if above else self.lanes[Channel.CURRENT]

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if self.shown is not None:
            painter.save()
            self._paint_strip_names(painter)
            painter.setClipRect(self.area)
            self.paint_over(painter)
            painter.restore()

    def _paint_strip_names(self, painter: QPainter) -> None:
        painter.setFont(self.font())
        painter.setPen(QColor(current_theme().muted))
        for index, strip in enumerate(self.strips):
            box = self.strip_area(index)
            box = QRectF(0, box.top(), box.left() - 5, box.height())
            name = self.fontMetrics().elidedText(
                strip.name, Qt.TextElideMode.ElideRight, int(box.width())
            )
            painter.drawText(box, _AT_RIGHT | Qt.TextFlag.TextDontClip, name)
