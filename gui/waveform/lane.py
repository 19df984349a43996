"""One trace: a mean line inside its min/max band, and the scale that it is drawn on."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QPointF

from core.samples import Channel, Envelope
from gui.theme import current_theme, translucent
from gui.widgets.canvas import trace_pen

_UNITS = {Channel.CURRENT: "A", Channel.POWER: "W", Channel.VOLTAGE: "V"}
_MOST_DECADES = 7
_HEADROOM = 0.14  # Above the trace, for the lane's name.
_FOOTROOM = 0.06


class Lane:
    def __init__(self, plot: Any, channel: Channel) -> None:
        self.plot = plot
        self.channel = channel
        self.show_as(channel)
        self.logarithmic = False
        self.locked = False
        self._band = pg.BarGraphItem(x0=[], x1=[], y0=[], y1=[], pen=pg.mkPen(None))
        self._mean = pg.PlotCurveItem()
        plot.addItem(self._band)
        plot.addItem(self._mean)
        plot.disableAutoRange()
        self._refit = True
        self.restyle()

    @property
    def colour(self) -> str:
        return current_theme().series_colour(list(_UNITS).index(self.channel))

    @property
    def limits(self) -> tuple[float, float]:
        low, high = self.plot.vb.viewRange()[1]
        return (10.0**low, 10.0**high) if self.logarithmic else (low, high)

    def show_as(self, channel: Channel) -> None:
        """A log of power alone holds watts in the place of the current."""
        self.name = channel.capitalize()
        self.unit = self.plot.getAxis("left").unit = _UNITS[channel]

    def restyle(self) -> None:
        self._band.setOpts(brush=translucent(self.colour, 0.3))
        self._mean.setPen(trace_pen(self.colour))

    def set_logarithmic(self, logarithmic: bool) -> None:
        self.logarithmic = self.plot.getAxis("left").decades = logarithmic
        self.unlock()

    def lock(self, low: float, high: float) -> None:
        self.locked = True
        self.plot.vb.setYRange(*self.placed(np.array([low, high])), padding=0)

    def unlock(self) -> None:
        self.locked = False
        self._refit = True

    def zoom(self, factor: float, about: float) -> None:
        """`about` is a place on the axis, so a logarithm on a logarithmic one."""
        low, high = (about + (end - about) * factor for end in self.plot.vb.viewRange()[1])
        if 1e-12 < high - low < 100:
            self.locked = True
            self.plot.vb.setYRange(low, high, padding=0)

    def placed(self, values: NDArray[np.float64], floor: float = 1e-12) -> NDArray[np.float64]:
        """Where values lie on the axis. On a logarithmic one, those under `floor` lie on it."""
        return np.log10(np.maximum(values, floor)) if self.logarithmic else values

    def y_of(self, value: float) -> float:
        place = float(self.placed(np.array([value]))[0])
        return float(self.plot.vb.mapViewToScene(QPointF(0, place)).y())

    def value_at(self, y: float) -> float:
        place = self.plot.vb.mapSceneToView(QPointF(0, y)).y()
        return float(10**place if self.logarithmic else place)

    def draw(
        self, envelope: Envelope | None, rate_hz: float, steady: bool, also: NDArray[np.float64]
    ) -> None:
        """The scale fits the trace and `also`. If `steady`, it stays for as long as they fit."""
        also = also[also > 0] if self.logarithmic else also[np.isfinite(also)]
        if envelope is None or not (present := np.isfinite(envelope.mean)).any():
            self._band.hide()
            self._mean.clear()
            self._fit(self.placed(also), steady=True)
            return
        edges_s = envelope.edges / rate_hz
        floor = _floor(envelope) if self.logarithmic else 0.0
        low, mean, high = (
            self.placed(values, floor)
            for values in (envelope.minimum, envelope.mean, envelope.maximum)
        )
        self._fit(np.concatenate((low[present], high[present], self.placed(also))), steady)
        bottom, top = self.plot.vb.viewRange()[1]
        # Qt draws very slowly what reaches far outside the view.
        reach = (2 * bottom - top, 2 * top - bottom)
        low, mean, high = (np.clip(values, *reach) for values in (low, mean, high))
        single_samples = envelope.edges[-1] - envelope.edges[0] == len(mean)
        self._band.setVisible(not single_samples)
        if single_samples:
            # A sample is the mean over its period, so it is drawn as a step.
            self._mean.setData(np.repeat(edges_s, 2)[1:-1], np.repeat(mean, 2), connect="finite")
            return
        starts_s, stops_s = edges_s[:-1], edges_s[1:]
        self._band.setOpts(
            x0=starts_s[present], x1=stops_s[present], y0=low[present], y1=high[present]
        )
        self._mean.setData((starts_s + stops_s) / 2, mean, connect="finite")

    def _fit(self, places: NDArray[np.float64], steady: bool) -> None:
        if self.locked or not len(places):
            return
        low, high = places.min(), places.max()
        bottom, top = self.plot.vb.viewRange()[1]
        fits = bottom <= low and high <= top and high - low > 0.6 * (top - bottom)
        if steady and fits and not self._refit:
            return
        self._refit = False
        height = max(high - low, 1 if self.logarithmic else 1e-3 * abs(high)) or 1e-6
        middle = (low + high) / 2
        self.plot.vb.setYRange(
            middle - (0.5 + _FOOTROOM) * height, middle + (0.5 + _HEADROOM) * height, padding=0
        )


def _floor(envelope: Envelope) -> float:
    """The least value on a logarithmic axis: noise about zero has no logarithm."""
    values = np.concatenate((envelope.minimum, envelope.mean, envelope.maximum))
    positive = values[values > 0]
    if not len(positive):
        return 1e-9
    return float(max(positive.min(), positive.max() / 10**_MOST_DECADES))
