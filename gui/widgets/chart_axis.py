"""The axis of a chart: plain, logarithmic, of names, or of dates."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike, NDArray
from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics

from gui.theme import current_theme
from gui.widgets.canvas import QuantityAxis
from gui.widgets.text import as_html
from reports.plots.data import PlotAxis

_LONGEST_NAME_PX = 130
_ROOM = 0.06  # Of the data's span, on each side.


class ChartAxis(QuantityAxis):
    """A "place" is a position on the axis: a value in the shown unit, or its logarithm."""

    def __init__(self, side: str) -> None:
        super().__init__(side)
        self.axis = PlotAxis("")
        self._metrics = QFontMetrics(self.font())

    @cached_property
    def _dates(self) -> Any:
        """It only works out the ticks."""
        dates = pg.DateAxisItem()
        dates.fontMetrics = self._metrics
        return dates

    def describe(self, axis: PlotAxis) -> None:
        self.axis, self.decades = axis, axis.is_log

    def show_title(self, room_px: int) -> None:
        """A long one loses its end, but not its unit."""
        axis, metrics = self.axis, self._metrics
        room_px -= metrics.horizontalAdvance(f" ({axis.unit})")
        title = metrics.elidedText(axis.title, Qt.TextElideMode.ElideRight, room_px)
        label = replace(axis, title=title).label if title else axis.unit
        self.setLabel(as_html(label), color=current_theme().muted)
        self.resizeEvent()  # Only this centres the title again.

    def places(self, values: ArrayLike) -> NDArray[np.float64]:
        """NaN for what a logarithmic axis cannot show."""
        shown = np.asarray(values, np.float64) / self.axis.scale
        return np.log10(np.where(shown > 0, shown, np.nan)) if self.axis.is_log else shown

    def value_at(self, place: float) -> float:
        return float((10**place if self.axis.is_log else place) * self.axis.scale)

    def ends(self, values: Sequence[ArrayLike], roomy: bool) -> tuple[float, float]:
        """The places at the start and the end of the axis, which by default fits the values."""
        if self.axis.span is not None and np.isfinite(span := self.places(self.axis.span)).all():
            return float(span[0]), float(span[1])
        places = np.concatenate([[], *(self.places(each).ravel() for each in values)])
        if not len(places := places[np.isfinite(places)]):
            return 0, 1
        low, high = float(places.min()), float(places.max())
        alone = 1e5 if self.axis.is_date else abs(high) or 1
        room = (2 if roomy else 1) * _ROOM * (high - low or alone)
        return low - room, high + room

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        low, high = sorted((low, high))  # An axis of rows runs downward.
        if not high > low or size <= 0:
            return []
        if self.axis.is_date:
            return list(self._dates.tickValues(low, high, size))
        if self.axis.names:
            step = math.ceil((high - low) * self._metrics.height() / size)
            return [(step, list(range(0, len(self.axis.names), step)))]
        label_px = self._metrics.height() * (1.3 if self.orientation == "left" else 3)
        if self.axis.is_log and size / (high - low) > 3.4 * label_px:
            decades = np.arange(math.floor(low), math.ceil(high))
            places = np.add.outer(decades, np.log10([1, 2, 5])).ravel()
            return [(1, places[(low < places) & (places < high)].tolist())]
        return super().tickValues(low, high, size)

    def tickStrings(self, values: Sequence[Any], scale: float, spacing: float) -> list[str]:
        if self.axis.is_date:
            return list(self._dates.tickStrings(values, scale, spacing))
        if self.axis.names:
            names = (self.axis.names[int(value)] for value in values)
            middle = Qt.TextElideMode.ElideMiddle
            return [self._metrics.elidedText(name, middle, _LONGEST_NAME_PX) for name in names]
        if self.axis.is_log:
            return [f"{10**value:,.{max(-math.floor(value + 1e-9), 0)}f}" for value in values]
        return super().tickStrings(values, scale, spacing)
