"""Latency: each inference in a strip, the timed ones in a histogram, and the percentiles."""

import numpy as np
from numpy.typing import NDArray

from gui.state.rows import Rows
from gui.state.workspace import Workspace
from gui.widgets.chart import Chart
from gui.widgets.controls import MARGIN, Placeholder, column, holding, row
from gui.widgets.panel import Panel
from gui.widgets.tiles import FigureTiles
from recordings.contents import Phase
from reports.plots.data import Ink, PlotAxis, PlotData, PlotSeries, PointShape, Stroke, floats
from reports.plots.latency import latency_axis, latency_plot

_FIGURES = {"latency.p50": "P50", "latency.p95": "P95", "latency.p99": "P99"}
_FIGURES |= {"latency.cold": "Cold start"}
_MOST_DOTS = 1200


class LatencyPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Latency", workspace.rows_changed, workspace.inference_chosen)
        self._workspace = workspace
        self._dotted: NDArray[np.intp] = np.empty(0, np.intp)
        self.figures = FigureTiles(_FIGURES)
        self.strip = Chart("Latency of each inference")
        self.strip.setToolTip("Click a dot to see that inference in the waveform.")
        self.histogram = Chart("Latency histogram")
        charts = row((self.strip, 3), (self.histogram, 2))
        self._content = Placeholder(holding(column(self.figures, charts, margin=MARGIN, spacing=4)))
        self.setLayout(column(self._content))
        self.strip.clicked.connect(self._choose_dot)
        self.histogram.clicked.connect(self._choose_bar)

    def is_blank(self) -> bool | None:
        rows = self._workspace.rows
        if self._workspace.session is None:
            return False
        return None if rows is None else not np.isfinite(rows.table.latency_s).any()

    def refresh(self) -> None:
        rows = self._workspace.rows
        if rows is None or not np.isfinite(rows.table.latency_s).any():
            self._content.explain("Latencies appear here as inferences are timed.")
            return
        self._content.explain(None)
        self.figures.show_figures(rows.table.latency_figures)
        self._draw_strip(rows)
        steady_s = rows.table.steady_latencies_s
        self.histogram.setVisible(len(steady_s) > 0)
        if len(steady_s):
            self.histogram.show_plot(latency_plot(steady_s, rows.table.latency_figures))

    def _draw_strip(self, rows: Rows) -> None:
        latency_s, phases = rows.table.latency_s, rows.recorded["phase"]
        known, series, dotted = np.isfinite(latency_s), [], []
        for members, name, colour, shape in (
            (~np.isin(phases, (Phase.TIMING, Phase.COLD)), "other", Ink.MUTED, PointShape.SPECK),
            (phases == Phase.TIMING, "timed", Ink.ACCENT, PointShape.SPECK),
            (phases == Phase.COLD, "cold", Ink.DOUBTFUL, PointShape.DIAMOND),
        ):
            dotted.append(numbers := _extremes(np.flatnonzero(known & members), latency_s))
            if len(numbers):
                x, y = floats(numbers), latency_s[numbers]
                series.append(PlotSeries(Stroke.DOTS, x, y, colour, name, shape=shape))
        self._dotted = np.concatenate(dotted)
        chosen = self._workspace.chosen_row
        if chosen is not None and chosen < len(rows) and known[chosen]:
            x, y = floats([chosen]), latency_s[[chosen]]
            series.append(PlotSeries(Stroke.DOTS, x, y, Ink.BAD, "chosen"))
        axes = PlotAxis("Inference"), latency_axis(latency_s[self._dotted], "")
        self.strip.show_plot(PlotData(*axes, tuple(series)))

    def _choose_dot(self, x: float, y: float) -> None:
        if (rows := self._workspace.rows) is None:
            return
        dotted = self._dotted[self._dotted < len(rows)]
        nearest = self.strip.nearest(dotted, rows.table.latency_s[dotted], x, y)
        if nearest is not None:
            self._workspace.choose_inference(int(dotted[nearest]))

    def _choose_bar(self, x: float, y: float) -> None:
        if (rows := self._workspace.rows) is not None and len(numbers := rows.timed()):
            nearest = np.abs(rows.table.latency_s[numbers] - x).argmin()
            self._workspace.choose_inference(int(numbers[nearest]))


def _extremes(numbers: NDArray[np.intp], latency_s: NDArray[np.float64]) -> NDArray[np.intp]:
    """Few enough rows to draw: the fastest and slowest of each stretch, so no outlier is lost."""
    if len(numbers) <= _MOST_DOTS:
        return numbers
    stretches = _MOST_DOTS // 2
    padded = np.pad(numbers, (0, -len(numbers) % stretches), "edge").reshape(stretches, -1)
    values, each = latency_s[padded], np.arange(stretches)
    return np.union1d(padded[each, values.argmin(axis=1)], padded[each, values.argmax(axis=1)])
