"""Latency: each inference in a strip, the timed ones in a histogram, and the percentiles."""

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray

from gui.state.rows import Rows
from gui.state.workspace import Workspace
from gui.theme import current_theme, translucent
from gui.widgets.controls import MARGIN, Placeholder, column, holding, row
from gui.widgets.panel import Panel
from gui.widgets.plot import Chart
from gui.widgets.tiles import FigureTiles
from recordings.contents import Phase

_FIGURES = {"latency.p50": "P50", "latency.p95": "P95", "latency.p99": "P99"}
_FIGURES |= {"latency.cold": "Cold start"}
_MOST_DOTS = 1200
_BINS = 31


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
        self.strip.restyled.connect(self.invalidate)

    def refresh(self) -> None:
        rows = self._workspace.rows
        if rows is None or not np.isfinite(rows.table.latency_s).any():
            self._content.explain("Latencies appear here as inferences are timed.")
            return
        self._content.explain(None)
        self.figures.show_figures(rows.latency)
        self._draw_strip(rows)
        self._draw_histogram(rows)

    def _draw_strip(self, rows: Rows) -> None:
        theme, latency_s, phases = current_theme(), rows.table.latency_s, rows.recorded["phase"]
        timed = np.isfinite(latency_s)
        self.strip.begin("Inference", "count", "", "s")
        groups = (
            (~np.isin(phases, (Phase.TIMING, Phase.COLD)), "other", theme.muted, 3, "o"),
            (phases == Phase.TIMING, "timed", theme.series[0], 4, "o"),
            (phases == Phase.COLD, "cold", theme.series[1], 8, "d"),
        )
        dotted = [_extremes(np.flatnonzero(timed & group[0]), latency_s) for group in groups]
        for numbers, (_, name, colour, size, symbol) in zip(dotted, groups, strict=True):
            if len(numbers):
                self.strip.dots(numbers, latency_s[numbers], colour, size, symbol, name)
        self._dotted = np.concatenate(dotted)
        low, high = _spread(latency_s[self._dotted])
        self.strip.plot.setYRange(low, high + 0.4 * (high - low))  # With room for the legend.
        chosen = self._workspace.chosen_row
        if chosen is not None and chosen < len(rows) and timed[chosen]:
            self.strip.ring(chosen, latency_s[chosen])

    def _draw_histogram(self, rows: Rows) -> None:
        theme, latency_s = current_theme(), rows.table.latency_s[rows.timed()]
        self.histogram.begin("Latency of the timed ones", "s", "", "count")
        counts, edges = np.histogram(latency_s, _BINS, _spread(latency_s))
        filled, colour = counts > 0, theme.series[0]
        self.histogram.plot.addItem(
            pg.BarGraphItem(
                x0=edges[:-1][filled],
                x1=edges[1:][filled],
                height=counts[filled],
                pen=colour,
                brush=translucent(colour, 0.5),
            )
        )
        # The percentiles' names stand above the bars.
        self.histogram.plot.setRange(xRange=edges[[0, -1]], yRange=(0, 1.7 * counts.max()))
        for name, along in (("latency.p50", 0.93), ("latency.p95", 0.79), ("latency.p99", 0.65)):
            if (value := rows.latency[name].value) is not None:
                self.histogram.rule(value, 90, theme.text, _FIGURES[name], along)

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


def _spread(latency_s: NDArray[np.float64]) -> tuple[float, float]:
    """An axis for these latencies, which on a quiet board may all be the same."""
    low, high = float(latency_s.min()), float(latency_s.max())
    margin = max(0.04 * (high - low), 2e-5 * high, 1e-9)
    return low - margin, high + margin


def _extremes(numbers: NDArray[np.intp], latency_s: NDArray[np.float64]) -> NDArray[np.intp]:
    """Few enough rows to draw: the fastest and slowest of each stretch, so no outlier is lost."""
    if len(numbers) <= _MOST_DOTS:
        return numbers
    stretches = _MOST_DOTS // 2
    padded = np.pad(numbers, (0, -len(numbers) % stretches), "edge").reshape(stretches, -1)
    values, each = latency_s[padded], np.arange(stretches)
    return np.union1d(padded[each, values.argmin(axis=1)], padded[each, values.argmax(axis=1)])
