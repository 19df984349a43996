"""One input of a model, as a picture or as signals."""

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray

from gui.widgets.chart import Chart
from reports.plots.data import PlotAxis, PlotData, PlotSeries, Stroke, floats

_MOST_SIGNALS = 6  # More columns than this are a picture, such as a spectrogram.


class InputChart(Chart):
    def __init__(self, title: str) -> None:
        super().__init__(title)
        self._values: NDArray[np.float64] | None = None
        self.restyled.connect(lambda: self._values is None or self.show_input(self._values))

    def show_input(self, values: NDArray[np.float64]) -> None:
        self._values = values = np.atleast_1d(values.squeeze())
        is_picture = values.ndim > 1 and min(values.shape[:2]) > _MOST_SIGNALS
        self.plot.showAxes((not is_picture, False, False, not is_picture))
        self.plot.setAspectLocked(is_picture and values.ndim == 3)
        (self._draw_picture if is_picture else self._draw_signals)(values)

    def _draw_signals(self, values: NDArray[np.float64]) -> None:
        signals = values.reshape(len(values), -1)
        signals = signals.T if signals.shape[1] <= _MOST_SIGNALS else signals
        stroke = Stroke.LINE if signals.shape[1] > 1 else Stroke.DOTS
        lines = (
            PlotSeries(stroke, floats(np.arange(len(signal))), signal, index)
            for index, signal in enumerate(signals[:_MOST_SIGNALS])
        )
        self.show_plot(PlotData(PlotAxis(""), PlotAxis(""), tuple(lines)))

    def _draw_picture(self, values: NDArray[np.float64]) -> None:
        height, width = values.shape[:2]
        self.show_plot(PlotData(PlotAxis("", span=(0, width)), PlotAxis("", span=(height, 0)), ()))
        layers = values.reshape(height, width, -1)
        in_colour = layers.shape[2] == 3
        picture = pg.ImageItem(layers if in_colour else layers.mean(axis=2), axisOrder="row-major")
        if not in_colour:
            picture.setColorMap(pg.colormap.get("viridis"))
        self.plot.addItem(picture)
