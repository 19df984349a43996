"""The distribution of each session's timed runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from analysis.results import SessionEvaluation
from reports.plots.canvas import ACCENT, DOUBTFUL, as_svg, axis, label, logarithmic, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BINS = 40


@as_svg
def draw_latencies(sessions: Sequence[SessionEvaluation]) -> "Axes":
    grid = panels(len(sessions), 1.7, right_in=0.25)
    for axes, session in zip(grid, sessions, strict=True):
        runs_s = session.analysis.latencies_s
        scale, title = axis("Latency", [runs_s[-1]], "s")
        low, high = runs_s[[0, -1]] / scale
        # Runs that differ by a few cycles would give ticks of ten digits.
        slack = max(high * 1e-4 - (high - low), 0) / 2
        counts, edges = np.histogram(runs_s / scale, _BINS, (low - slack, high + slack))
        axes.stairs(
            np.maximum(counts, 0.5), edges, baseline=0.5, fill=True, color=ACCENT, alpha=0.75
        )
        for name, dashes in (("latency.p50", "-"), ("latency.p95", "--"), ("latency.p99", ":")):
            axes.axvline(
                (session.figures[name].value or 0) / scale, color=DOUBTFUL, ls=dashes, lw=0.9
            )
        logarithmic(axes, "y")
        axes.set(title=label(session.name), xlabel=title, ylabel="Runs", ylim=(0.5, None))
        axes.locator_params("x", nbins=3 if len(sessions) > 1 else 8)
    return grid[0]
