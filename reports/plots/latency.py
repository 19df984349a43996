"""The distribution of timed runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analysis.results import SessionEvaluation
from core.figure import Figure
from reports.plots.data import (
    Ink,
    PlotAxis,
    PlotData,
    PlotRule,
    boxes,
    quantity_axis,
    spans_decades,
)

# Of the latency. A narrower axis would make a few cycles look like scatter.
NARROWEST_SPREAD = 0.01
_BINS = 40
_FLOOR = 0.5  # Where a bar begins on the logarithmic axis of counts.
_MARKS = (
    ("latency.p50", "P50", Ink.GOOD),
    ("latency.p95", "P95", Ink.DOUBTFUL),
    ("latency.p99", "P99", Ink.BAD),
)


def latency_axis(latencies_s: NDArray[np.float64], title: str = "Latency") -> PlotAxis:
    low, high = float(latencies_s.min()), float(latencies_s.max())
    axis = quantity_axis(title, "s", [high])
    if spans_decades([low, high]):
        return replace(axis, is_log=True, span=(low / 1.2, high * 1.2))
    room = max(NARROWEST_SPREAD * high - (high - low), 0.08 * (high - low), 1e-9) / 2
    return replace(axis, span=(low - room, high + room))


def latency_plot(
    latencies_s: NDArray[np.float64], figures: Mapping[str, Figure], axis: PlotAxis | None = None
) -> PlotData:
    """Counts are on a logarithmic scale, so that a single slow run shows."""
    axis = axis or latency_axis(latencies_s)
    assert axis.span is not None
    edges = (np.geomspace if axis.is_log else np.linspace)(*axis.span, _BINS + 1)
    counts = np.histogram(latencies_s, edges)[0]
    filled = np.flatnonzero(counts)
    bars = boxes(
        [edges[filled], edges[filled + 1]],
        [np.full(len(filled), _FLOOR), counts[filled]],
        Ink.ACCENT,
    )
    return PlotData(
        axis,
        PlotAxis("Runs", is_log=True, span=(_FLOOR, 2.0 * len(latencies_s))),
        (replace(bars, opacity=0.75),),
        tuple(
            PlotRule(True, value, word, colour)
            for name, word, colour in _MARKS
            if (value := figures[name].value) is not None
        ),
    )


def latency_plots(sessions: Sequence[SessionEvaluation]) -> list[PlotData]:
    """Side by side, on the same scales."""
    runs_s = [one.analysis.inferences.steady_latencies_s for one in sessions]
    axis = latency_axis(np.concatenate(runs_s))
    plots = [latency_plot(s, one.figures, axis) for s, one in zip(runs_s, sessions, strict=True)]
    counts = plots[int(np.argmax([len(each) for each in runs_s]))].y
    return [
        replace(plot, y=counts, title=one.name if len(sessions) > 1 else "")
        for plot, one in zip(plots, sessions, strict=True)
    ]
