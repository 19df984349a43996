"""Draws the plots that the reports work out, the same ones that the PDF shows."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import drawSymbol
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QGraphicsView, QWidget

from gui.theme import current_theme, translucent
from gui.widgets.canvas import Canvas, trace_pen
from gui.widgets.chart_axis import ChartAxis
from gui.widgets.chart_text import GAP_PX, KEY_PX, label_places, legend_places, shortened
from gui.widgets.text import as_html
from reports.document import Block, Plot
from reports.plots.data import Ink, PlotAxis, PlotData, PlotSeries, PointShape, Stroke, floats

_CLICK_RADIUS_PX = 12
_AXIS_PX = 60  # About what the other axis takes of the chart.
_SYMBOLS = {
    PointShape.CIRCLE: ("o", 9),
    PointShape.STAR: ("star", 15),
    PointShape.CROSS: ("x", 11),
    PointShape.DIAMOND: ("d", 11),
    PointShape.SPECK: ("o", 4),
}
_NOTHING = PlotData(PlotAxis(""), PlotAxis(""), ())
_NO_POINTS = floats([])


def ink_colour(ink: Ink | int) -> str:
    theme = current_theme()
    if isinstance(ink, Ink):
        return theme.colour_of(ink, theme.series[0])
    return theme.series_colour(ink)


def plots_in(blocks: Iterable[Block]) -> list[PlotData]:
    plots = (each for block in blocks if isinstance(block, Plot) for each in block.panels())
    return [plot for plot in plots if isinstance(plot, PlotData)]


class Chart(Canvas):
    clicked = Signal(float, float)  # In the units of the data.
    session_clicked = Signal(str)

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.data = _NOTHING
        self._x, self._y = ChartAxis("bottom"), ChartAxis("left")
        self._legend: dict[str, PlotSeries] = {}
        self.plot = self.add_plot(0, self._x, self._y)
        self.plot.disableAutoRange()
        self.setAntialiasing(True)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.restyled.connect(lambda: self.show_plot(self.data))

    def show_plot(self, data: PlotData, prominent: Collection[str | None] = ()) -> None:
        """Where there are more sessions than colours, only the `prominent` ones get a colour."""
        self.data = data = _without_repeated_colours(data, prominent)
        self.plot.clear()
        self._x.describe(data.x)
        self._y.describe(data.y)
        self._fit_axes()
        for band in data.bands:
            brush = translucent(ink_colour(band.colour), band.opacity)
            ends = np.nan_to_num(self._x.places([band.start, band.stop]), nan=self._x.range[0])
            self.plot.addItem(
                pg.LinearRegionItem(ends, brush=brush, pen=pg.mkPen(None), movable=False)
            )
        for series in data.series:
            self._draw_series(series)
        for rule in data.rules:
            place = float((self._x if rule.is_vertical else self._y).places(rule.value))
            pen = pg.mkPen(ink_colour(rule.colour), style=Qt.PenStyle.DashLine)
            if np.isfinite(place):
                self.plot.addItem(pg.InfiniteLine(place, 90 * rule.is_vertical, pen))
        keys = (
            *data.series,
            *(_key(Stroke.BOXES, it.colour, it.name, 2 * it.opacity) for it in data.bands),
            *(_key(Stroke.DASHES, it.colour, it.name, 1) for it in data.rules),
        )
        self._legend = {key.name: key for key in keys if key.name}
        self._make_room_for_text()

    def pixel_of(self, x: float, y: float) -> QPointF:
        place = QPointF(float(self._x.places(x)), float(self._y.places(y)))
        return QPointF(self.plot.vb.mapViewToScene(place))

    def nearest(self, xs: Any, ys: Any, x: float, y: float) -> int | None:
        """Which of the points is under a click at (x, y), if any."""
        width, height = self.plot.vb.viewPixelSize()
        across, up = self._x.places(xs) - self._x.places(x), self._y.places(ys) - self._y.places(y)
        distance_px = np.hypot(across / width, up / height)
        return int(np.nanargmin(distance_px)) if np.any(distance_px <= _CLICK_RADIUS_PX) else None

    def _fit_axes(self) -> None:
        series, rules = self.data.series, self.data.rules
        across: list[Any] = [
            it for one in series for it in _extent(one, one.x, one.x_ends, self._x)
        ]
        up: list[Any] = [it for one in series for it in _extent(one, one.y, one.y_ends, self._y)]
        for rule in rules:
            (across if rule.is_vertical else up).append(rule.value)
        roomy = any(one.labels for one in series)
        x_ends, y_ends = self._x.ends(across, roomy), self._y.ends(up, False)
        self.plot.invertY(y_ends[0] > y_ends[1])
        self.plot.setRange(xRange=x_ends, yRange=y_ends, padding=0)

    def _draw_series(self, series: PlotSeries) -> None:
        x, y, colour = self._x.places(series.x), self._y.places(series.y), _colour(series)
        # An end at or below zero reaches the foot of a logarithmic axis.
        across, up = (
            None
            if ends is None
            else np.where(ends <= 0, np.fmax(axis.places(ends), min(axis.range)), axis.places(ends))
            for axis, ends in ((self._x, series.x_ends), (self._y, series.y_ends))
        )
        if series.stroke is Stroke.BOXES and across is not None and up is not None:
            (x0, x1), (y0, y1) = across, up
            self.plot.addItem(
                pg.BarGraphItem(x0=x0, x1=x1, y0=y0, y1=y1, brush=colour, pen=pg.mkPen(None))
            )
        elif series.stroke is Stroke.DOTS:
            faint = translucent(current_theme().faint, 0.7)
            for bar_x, bar_y in ((across, [y, y]), ([x, x], up)):
                if bar_x is not None and bar_y is not None:
                    points = np.ravel(bar_x, "F"), np.ravel(bar_y, "F")
                    self.plot.addItem(pg.PlotCurveItem(*points, pen=faint, connect="pairs"))
            symbol, size = _SYMBOLS[series.shape]
            fill = QColor(current_theme().panel) if series.is_hollow else colour
            dots = pg.ScatterPlotItem(x, y, pen=colour, brush=fill, size=size, symbol=symbol)
            dots.setZValue(1 + (series.shape is PointShape.STAR))
            self.plot.addItem(dots)
        else:
            if series.stroke is Stroke.AREA and up is not None:
                known = np.isfinite(x + up[0] + up[1])
                edges = (pg.PlotCurveItem(x[known], end[known]) for end in up)
                self.plot.addItem(pg.FillBetweenItem(*edges, translucent(colour.name(), 0.2)))
            curve = pg.PlotCurveItem(x, y, pen=_pen(series), connect="finite", antialias=True)
            if series.stroke is not Stroke.DASHES:
                curve.setSegmentedLineMode("on")  # Qt is very slow to join a wide line's parts.
            self.plot.addItem(curve)

    def legend_places(self) -> list[QRectF]:
        return legend_places(self._legend, self.fontMetrics(), self.width(), self.data.title)

    def _make_room_for_text(self) -> None:
        legend_px = max(
            (place.bottom() for place in self.legend_places()),
            default=self.fontMetrics().height() * bool(self.data.title),
        )
        bands_px = self.fontMetrics().height() * any(band.label for band in self.data.bands)
        self.ci.setContentsMargins(0, 4 + legend_px + bands_px, 8, 0)
        self._x.show_title(self.width() - _AXIS_PX)
        self._y.show_title(int(self.height() - legend_px) - _AXIS_PX // 2)
        self.ci.layout.activate()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event is not None:  # pyqtgraph also calls this while the chart is being built.
            self._make_room_for_text()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        painter.save()
        painter.setFont(self.font())
        self._paint_legend(painter)
        self._paint_labels(painter)
        painter.restore()

    def _paint_legend(self, painter: QPainter) -> None:
        theme, metrics, places = current_theme(), self.fontMetrics(), self.legend_places()
        if self.data.title:
            painter.setPen(QColor(theme.text))
            painter.drawText(QPointF(GAP_PX, metrics.ascent()), self.data.title)
        for place, (name, key) in zip(places, self._legend.items(), strict=True):
            painter.setPen(QColor(theme.muted))
            painter.drawText(place.adjusted(KEY_PX, 0, 2, 0), shortened(name, metrics))
            painter.save()
            painter.translate(place.left() + KEY_PX / 2 - 2, place.center().y())
            if key.stroke is Stroke.DOTS:
                drawSymbol(painter, *_SYMBOLS[key.shape], pg.mkPen(None), pg.mkBrush(_colour(key)))
            elif key.stroke is Stroke.BOXES:
                painter.fillRect(QRectF(-6, -5, 12, 10), _colour(key))
            else:
                pen = _pen(key)
                pen.setWidth(2 * pen.width())
                painter.setPen(pen)
                painter.drawLine(QLineF(-7, 0, 7, 0))
            painter.restore()

    def _paint_labels(self, painter: QPainter) -> None:
        theme, metrics = current_theme(), self.fontMetrics()
        area: QRectF = self.plot.vb.sceneBoundingRect()
        painter.setPen(QColor(theme.muted))
        free_x = area.left()
        for band in self.data.bands:
            text = shortened(band.label, metrics)
            width = metrics.horizontalAdvance(text)
            left = self.pixel_of((band.start + band.stop) / 2, 1).x() - width / 2
            if text and free_x <= left <= self.width() - width:
                painter.drawText(QPointF(left, area.top() - metrics.descent()), text)
                free_x = left + width + 3
        labels = [
            (self.pixel_of(x, y), shortened(text, metrics))
            for one in self.data.series
            for x, y, text in zip(one.x, one.y, one.labels, strict=False)
        ]
        places = label_places(labels, metrics, area.adjusted(0, -4, 8, 4))
        for (point, text), place in zip(labels, places, strict=True):
            if place is not None:
                painter.fillRect(place, translucent(theme.panel, 0.85))  # No line strikes it out.
                painter.setPen(QColor(theme.text))
                painter.drawText(
                    place, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text
                )
                if abs(place.center().y() - point.y()) > place.height() / 2:
                    painter.setPen(QColor(theme.faint))
                    near_x = place.left() if place.left() > point.x() else place.right()
                    painter.drawLine(point, QPointF(near_x, place.center().y()))

    def _value_under(self, event: QMouseEvent) -> tuple[float, float] | None:
        if not self.plot.vb.sceneBoundingRect().contains(event.position()):
            return None
        place = self.plot.vb.mapSceneToView(event.position())
        return self._x.value_at(place.x()), self._y.value_at(place.y())

    def _session_under(self, event: QMouseEvent) -> str | None:
        series = [one for one in self.data.series if one.session]
        if not series or (value := self._value_under(event)) is None:
            return None
        xs, ys = np.hstack([[one.x, one.y] for one in series])
        owners = np.repeat(np.arange(len(series)), [len(one.x) for one in series])
        nearest = self.nearest(xs, ys, *value)
        return None if nearest is None else series[owners[nearest]].session

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if any(one.session for one in self.data.series):
            self.setToolTip(as_html(self._session_under(event) or ""))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (value := self._value_under(event)):
            self.clicked.emit(*value)
            if session := self._session_under(event):
                self.session_clicked.emit(session)


class Charts(QWidget):
    """As many charts as there are plots, side by side or one over the other."""

    def __init__(self, title: str, box: QBoxLayout) -> None:
        super().__init__()
        self.charts: list[Chart] = []
        self._title = title
        self._box = box
        self.setLayout(box)

    def show_plots(self, plots: Sequence[PlotData]) -> None:
        while len(self.charts) < len(plots):
            number = f" {len(self.charts) + 1}" if self.charts else ""
            self.charts.append(Chart(self._title + number))
            self._box.addWidget(self.charts[-1], 1)
        for index, chart in enumerate(self.charts):
            chart.setVisible(index < len(plots))
            chart.show_plot(plots[index] if index < len(plots) else _NOTHING)
        self.setVisible(bool(plots))


def _extent(series: PlotSeries, values: Any, ends: Any, axis: ChartAxis) -> list[Any]:
    """On a logarithmic axis, an error bar that nears zero would squeeze all points together."""
    is_cut = axis.decades and series.stroke is Stroke.DOTS
    return [values] if ends is None or is_cut else [values, ends]


def _key(stroke: Stroke, colour: Ink | int, name: str, opacity: float) -> PlotSeries:
    return PlotSeries(stroke, _NO_POINTS, _NO_POINTS, colour, name, opacity=min(opacity, 1))


def _colour(series: PlotSeries) -> QColor:
    return translucent(ink_colour(series.colour), series.opacity)


def _pen(series: PlotSeries) -> QPen:
    pen: QPen = trace_pen(ink_colour(series.colour))
    # A line is drawn in parts, whose overlaps would show if it were translucent.
    ink, paper = (np.array(QColor(it).getRgbF()) for it in (pen.color(), current_theme().panel))
    pen.setColor(QColor.fromRgbF(*(paper + series.opacity * (ink - paper))))
    if series.stroke is Stroke.DASHES:
        pen.setStyle(Qt.PenStyle.DashLine)
    return pen


def _without_repeated_colours(data: PlotData, prominent: Collection[str | None]) -> PlotData:
    lines = [one for one in data.series if one.session and not isinstance(one.colour, Ink)]
    sessions = list(dict.fromkeys(one.session for one in lines))
    if len(sessions) > len(current_theme().series):
        sessions = [name for name in sessions if name in prominent]
    others = "others"

    def recoloured(one: PlotSeries) -> PlotSeries:
        if not one.session or isinstance(one.colour, Ink):
            return one
        if one.session in sessions:
            return replace(one, colour=sessions.index(one.session))
        return replace(one, colour=Ink.MUTED, opacity=0.3, name=others)

    series = sorted(map(recoloured, data.series), key=lambda one: one.name != others)
    return replace(data, series=tuple(series))
