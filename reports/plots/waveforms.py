"""The current through an inference, or through the whole recording."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from analysis.energy.results import AveragedInference, LayerEnergy
from analysis.results import SessionEvaluation
from core.samples import Envelope
from reports.plots.canvas import ACCENT, MUTED, as_svg, axis, label, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@as_svg
def draw_waveforms(sessions: Sequence[SessionEvaluation]) -> "Axes":
    grid = panels(len(sessions), 1.9 if len(sessions) == 1 else 1.7)
    for axes, session in zip(grid, sessions, strict=True):
        average, overview = session.analysis.energy.average, session.analysis.overview
        meter = session.analysis.setup.meter
        if average:
            scale = _draw_average(axes, average)
            axes.axvspan(0, average.duration_s / scale, color=ACCENT, alpha=0.07, lw=0)
        elif overview and meter:
            _draw_overview(axes, overview, meter.rate_hz)
        axes.set_title(label(session.name))
        axes.locator_params(nbins=4 if len(sessions) > 1 else 8)
    return grid[0]


@as_svg
def draw_layers(average: AveragedInference, layers: Sequence[LayerEnergy]) -> "Axes":
    (axes,) = panels(1, 1.9)
    scale = _draw_average(axes, average)
    for number, layer in enumerate(layers, 1):
        start, stop = layer.start_s / scale, (layer.start_s + layer.duration_s) / scale
        axes.axvspan(start, stop, color=ACCENT, alpha=0.14 if number % 2 else 0.05, lw=0)
        if layer.duration_s > np.ptp(average.time_s) / 50:
            place = axes.get_xaxis_transform()
            axes.text(
                (start + stop) / 2, 1.03, str(number), transform=place, ha="center", color=MUTED
            )
    axes.grid(False, axis="x")
    axes.locator_params("y", nbins=4)
    return axes


def _draw_average(axes: "Axes", average: AveragedInference) -> float:
    time_scale, time_title = axis("Time", [average.duration_s], "s")
    scale, title = axis("Current", [float(np.nanmax(average.current_a))], "A")
    axes.plot(average.time_s / time_scale, average.current_a / scale, color=ACCENT, lw=0.9)
    axes.set(xlabel=f"{time_title}, mean of {average.windows:,} runs", ylabel=title)
    _include_zero(axes)
    return time_scale


def _draw_overview(axes: "Axes", overview: Envelope, rate_hz: float) -> None:
    time_scale, time_title = axis("Time", [overview.edges[-1] / rate_hz], "s")
    scale, title = axis("Current", [float(np.nan_to_num(overview.mean).max())], "A")
    times = overview.edges[:-1] / rate_hz / time_scale
    low, high = overview.minimum / scale, overview.maximum / scale
    axes.fill_between(times, low, high, color=ACCENT, alpha=0.25, lw=0)
    axes.plot(times, overview.mean / scale, color=ACCENT, lw=0.7)
    axes.set(xlabel=f"{time_title}, whole recording", ylabel=title)
    _include_zero(axes)


def _include_zero(axes: "Axes") -> None:
    axes.margins(x=0)
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, 0), max(high, 0) * 1.05)
