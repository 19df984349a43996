"""What lies over the lanes: gaps, layers, markers, names and the value under the pointer."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from analysis.energy.results import LayerEnergy
from core.samples import Channel, GapCause, TextLine
from core.units import format_quantity
from gui.state.workspace import Workspace
from gui.theme import current_theme, translucent
from gui.waveform.lanes import Lanes
from gui.waveform.marks import Marks, windows_between
from gui.waveform.strips import Stretches
from gui.widgets.text import reading
from recordings.annotations import Marker

_NARROWEST_BANDED_WINDOW_PX = 160
_LONGEST_FLAG_PX = 280
_AT_BOTTOM = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
_UNCLIPPED = Qt.TextFlag.TextDontClip


class Overlay:
    def __init__(self, lanes: Lanes, marks: Marks, workspace: Workspace) -> None:
        self._lanes = lanes
        self._marks = marks
        self._workspace = workspace
        self.pointer: QPointF | None = None
        self.show_layers = True

    def paint(self, painter: QPainter) -> None:
        painter.setFont(self._lanes.font())
        self._paint_gaps(painter)
        if self.show_layers:
            self._paint_layers(painter)
        self._paint_lane_names(painter)
        self._paint_strips(painter)
        self._paint_levels(painter)
        self._paint_chosen_text(painter)
        markers = self._marks.markers
        for number, marker in enumerate(markers, 1):
            self._paint_marker(painter, marker, str(number))
        if self._marks.selection is not None and self._marks.selection not in markers:
            self._paint_marker(painter, self._marks.selection, "")
        if self.pointer is not None and self._lanes.area.contains(self.pointer):
            self._paint_pointer(painter, self.pointer)

    def _band(self, start_s: float, stop_s: float) -> QRectF:
        """A stretch of time across all lanes, cut to just beyond the view."""
        area = self._lanes.area
        left, right = (
            min(max(self._lanes.x_of(time_s), area.left() - 2), area.right() + 2)
            for time_s in (start_s, stop_s)
        )
        return QRectF(left, area.top(), max(right - left, 1), area.height())

    def _paint_gaps(self, painter: QPainter) -> None:
        theme, frame = current_theme(), self._lanes.shown
        assert frame is not None
        for cause in sorted({gap.cause for gap in frame.gaps}):
            ranges = [(gap.start, gap.stop) for gap in frame.gaps if gap.cause is cause]
            expected = cause is GapCause.DEAD_TIME
            colour = theme.muted if expected else theme.bad
            painter.setPen(QColor(colour))
            for start_s, stop_s in self._lanes.drawable_s(np.array(ranges, np.int64)):
                band = self._band(start_s, stop_s)
                # A short loss must still catch the eye.
                opacity = 0.1 if expected else 0.8 if band.width() < 3 else 0.18
                painter.fillRect(band, translucent(colour, opacity))
                if band.width() > painter.fontMetrics().horizontalAdvance(cause) + 8:
                    painter.drawText(band.adjusted(0, 0, 0, -4), _AT_BOTTOM, cause)

    def _paint_layers(self, painter: QPainter) -> None:
        frame, shown = self._lanes.shown, self._workspace.shown
        analysis = self._workspace.shown_analysis
        if frame is None or shown is None or analysis is None or not analysis.energy.layers:
            return
        layers = analysis.energy.layers
        length_s = layers[-1].start_s + layers[-1].duration_s
        if length_s / self._lanes.seconds_per_pixel < _NARROWEST_BANDED_WINDOW_PX:
            return
        rows = shown.inferences
        seen = rows[
            windows_between(rows, frame.start_s * frame.rate_hz, frame.stop_s * frame.rate_hz)
        ]
        for window in seen[seen["count"] == 1]:
            # The layers' times are an average, which says nothing of an unusual inference.
            window_s = (window["stop"] - window["start"]) / frame.rate_hz
            if math.isclose(window_s, length_s, rel_tol=0.03):
                self._paint_bands(painter, layers, window["start"] / frame.rate_hz)

    def _paint_bands(self, painter: QPainter, layers: Sequence[LayerEnergy], at_s: float) -> None:
        theme, metrics = current_theme(), painter.fontMetrics()
        bottom = self._lanes.lanes[Channel.CURRENT].plot.vb.sceneBoundingRect().bottom()
        painter.setPen(QColor(theme.muted))
        for index, layer in enumerate(layers):
            band = self._band(at_s + layer.start_s, at_s + layer.start_s + layer.duration_s)
            painter.fillRect(band, translucent(theme.muted, 0.04 if index % 2 else 0.14))
            if band.width() > 3 * metrics.height():
                band.setBottom(bottom - 2)
                name = metrics.elidedText(
                    layer.name, Qt.TextElideMode.ElideRight, int(band.width())
                )
                painter.drawText(band, _AT_BOTTOM, name)

    def _paint_lane_names(self, painter: QPainter) -> None:
        theme = current_theme()
        for lane in self._lanes.visible_lanes:
            frame = lane.plot.vb.sceneBoundingRect()
            name = lane.name + (" (scale locked)" if lane.locked else "")
            if lane.channel is Channel.CURRENT and self._lanes.shows_supply:
                name += "    ··•·· the supply's own reading"
            self._flag(painter, frame.topLeft() + QPointF(2, 1), name, lane.colour, theme.panel)
            painter.setPen(QColor(theme.line))
            painter.drawLine(QLineF(frame.bottomLeft(), frame.bottomRight()))

    def _paint_levels(self, painter: QPainter) -> None:
        theme, lane = current_theme(), self._lanes.lanes[Channel.CURRENT]
        area = lane.plot.vb.sceneBoundingRect()
        for level in self._marks.shown_levels:
            if area.top() < (y := lane.y_of(level.current_a)) < area.bottom():
                painter.setPen(QPen(QColor(theme.warning), 0, Qt.PenStyle.DashLine))
                painter.drawLine(QLineF(area.left(), y, area.right(), y))
                text = f"↕ {level.name} {format_quantity(level.current_a, lane.unit, 3)}"
                corner = QPointF(area.right(), max(y - painter.fontMetrics().height(), area.top()))
                self._flag(painter, corner, text, theme.warning, theme.panel)

    def _paint_strips(self, painter: QPainter) -> None:
        for index, strip in enumerate(self._lanes.strips):
            area = self._lanes.strip_area(index)
            for stretches in strip.stretches:
                self._paint_stretches(painter, area, stretches)
            self._paint_texts(painter, area, strip.texts)

    def _paint_stretches(self, painter: QPainter, area: QRectF, stretches: Stretches) -> None:
        ends = self._lanes.x_of(self._lanes.drawable_s(stretches.ranges)).tolist()
        boxes = [QRectF(x0, area.top() + 1, max(x1 - x0, 1), area.height() - 2) for x0, x1 in ends]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(translucent(stretches.colour, stretches.opacity))
        painter.drawRects(boxes)
        painter.setPen(QColor(current_theme().text))
        needed = painter.fontMetrics().horizontalAdvance(stretches.label) + 4
        for box in boxes if stretches.label else ():
            if box.width() > needed:
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter | _UNCLIPPED, stretches.label)

    def _paint_texts(self, painter: QPainter, area: QRectF, texts: Sequence[TextLine]) -> None:
        """A tick for each line, and as much of its text as fits before the next."""
        metrics, xs = painter.fontMetrics(), [self._lanes.x_of(text.time_s) for text in texts]
        painter.setPen(QColor(current_theme().muted))
        for text, x, next_x in zip(texts, xs, [*xs[1:], area.right()], strict=False):
            painter.drawLine(QLineF(x, area.top() + 1, x, area.bottom() - 1))
            if (room := int(next_x - x) - 5) > 2 * metrics.height():
                shown = metrics.elidedText(text.text, Qt.TextElideMode.ElideRight, room)
                painter.drawText(
                    QRectF(x + 3, area.top(), room + 2, area.height()), _UNCLIPPED, shown
                )

    def _paint_chosen_text(self, painter: QPainter) -> None:
        shown, index, theme = self._workspace.shown, self._workspace.chosen_text, current_theme()
        if shown is None or index is None:
            return
        text, area = shown.text_lines[index], self._lanes.area
        if not area.left() <= (x := self._lanes.x_of(text.time_s)) <= area.right():
            return
        band = self._band(text.time_s - text.uncertainty_s, text.time_s + text.uncertainty_s)
        painter.fillRect(band, translucent(theme.good, 0.15))
        painter.setPen(QColor(theme.good))
        painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
        words = painter.fontMetrics().elidedText(
            text.text, Qt.TextElideMode.ElideRight, _LONGEST_FLAG_PX
        )
        if text.uncertainty_s:
            words += f"  ·  ± {format_quantity(text.uncertainty_s, 's', 2)}"
        corner = QPointF(x, area.top() + painter.fontMetrics().height() + 2)
        self._flag(painter, corner, words, theme.panel, theme.good)

    def _paint_marker(self, painter: QPainter, marker: Marker, number: str) -> None:
        theme, area = current_theme(), self._lanes.area
        selected = marker == self._marks.selection
        stop_s = marker.time_s if marker.stop_s is None else marker.stop_s
        band = self._band(marker.time_s, stop_s)
        if band.right() < area.left() or band.left() > area.right():
            return
        painter.setPen(QColor(theme.text if selected else theme.muted))
        painter.drawLine(QLineF(band.topLeft(), band.bottomLeft()))
        length = ""
        if marker.stop_s is not None:
            painter.fillRect(band, translucent(theme.accent, 0.08 if selected else 0.04))
            painter.drawLine(QLineF(band.topRight(), band.bottomRight()))
            length = format_quantity(stop_s - marker.time_s, "s", 5)
        text = "  ·  ".join(filter(None, (number, length, " ".join(marker.text.split()))))
        text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, _LONGEST_FLAG_PX)
        ink, fill = (theme.panel, theme.text) if selected else (theme.text, theme.line)
        self._flag(painter, QPointF(max(band.left(), area.left()), area.top()), text, ink, fill)

    def _paint_pointer(self, painter: QPainter, pointer: QPointF) -> None:
        theme, area, frame = current_theme(), self._lanes.area, self._lanes.shown
        assert frame is not None
        painter.setPen(QPen(QColor(theme.muted), 0, Qt.PenStyle.DotLine))
        painter.drawLine(QLineF(pointer.x(), area.top(), pointer.x(), area.bottom()))
        time_s = self._lanes.time_at(pointer.x())
        decimals = max(0, math.ceil(-math.log10(self._lanes.seconds_per_pixel)))
        parts = [f"{time_s:.{decimals}f} s"]
        lane = self._lanes.lane_at(pointer.y())
        if (envelope := frame.envelopes.get(lane.channel)) is not None:
            column = int(np.searchsorted(envelope.edges, time_s * frame.rate_hz, "right")) - 1
            if 0 <= column < len(envelope.mean):
                low, high = envelope.minimum[column], envelope.maximum[column]
                parts.append(reading(envelope.mean[column], lane.unit))
                if low < high:
                    parts.append(f"({reading(low, lane.unit)} to {reading(high, lane.unit)})")
        self._flag(painter, pointer + QPointF(12, 10), "   ".join(parts), theme.text, theme.field)

    def _flag(self, painter: QPainter, corner: QPointF, text: str, ink: str, fill: str) -> None:
        metrics, area = painter.fontMetrics(), self._lanes.area
        box = QRectF(corner.x(), corner.y(), metrics.horizontalAdvance(text) + 10, metrics.height())
        box.moveRight(min(box.right(), area.right()))
        box.moveBottom(min(box.bottom(), area.bottom()))
        painter.fillRect(box, translucent(fill, 0.95))
        painter.setPen(QColor(ink))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
