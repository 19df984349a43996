"""Latency, by the board's own clock where it gave one."""

import operator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.formatting import join_notes
from analysis.resources.emulation import emulated_time_tolerance, kind_of_work
from core.figure import Figure
from core.samples import GapCause
from metrics.latency import median, median_of_means, percentile, with_clock_error, without_error
from metrics.propagation import derive
from recordings.contents import Origin, Phase, Setup, WindowMethod
from recordings.session import Session

PERCENTILES = {"latency.p50": 0.5, "latency.p95": 0.95, "latency.p99": 0.99}
_FREE_CLOCK_TOLERANCE = 0.01  # The chip's RC oscillator.
_LOCKED_CLOCK_TOLERANCE = 200e-6  # The nearest multiple of 32,768 Hz is 107 ppm off to begin with.


def hidden_ends(session: Session) -> NDArray[np.bool_]:
    """The rows that are timed by a pulse across lost samples, which may hide the pulse's end."""
    rows, waveform = session.inferences, session.waveform
    by_width: NDArray[np.bool_] = np.isnan(rows["duration_s"]) & (rows["start"] >= 0)
    if waveform is None or not by_width.any():
        return np.zeros(len(rows), bool)
    gaps = [g for g in waveform.gaps(0, waveform.sample_count) if g.cause is not GapCause.CLIPPED]
    begun = np.searchsorted([gap.start for gap in gaps], rows["stop"], side="right")
    over = np.searchsorted([gap.stop for gap in gaps], rows["start"])
    return by_width & (begun > over)


def row_latencies_s(rows: NDArray[Any], setup: Setup) -> NDArray[np.float64]:
    """Of one inference in each row: by the board's clock, else the marker's width, else NaN."""
    durations_s = rows["duration_s"]
    if setup.meter and setup.window_method is not WindowMethod.TIMING:
        has_window = (rows["start"] >= 0) & (rows["stop"] > rows["start"])
        widths_s = (rows["stop"] - rows["start"]) / setup.meter.rate_hz
        durations_s = np.where(np.isnan(durations_s) & has_window, widths_s, durations_s)
    return np.asarray(durations_s / np.maximum(rows["count"], 1), np.float64)


def steady_latencies_s(rows: NDArray[Any], latency_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of the single inferences in the timing phase, in rising order."""
    is_steady = (rows["phase"] == Phase.TIMING) & (rows["count"] == 1) & np.isfinite(latency_s)
    return np.sort(latency_s[is_steady])


def latency_figures(
    rows: NDArray[Any], setup: Setup, latency_s: NDArray[np.float64] | None = None
) -> dict[str, Figure]:
    """Every `latency.*` figure of rows that took these times. The rows may still be growing."""
    latency_s = row_latencies_s(rows, setup) if latency_s is None else latency_s
    timed, cold = (
        np.flatnonzero((rows["phase"] == phase) & np.isfinite(latency_s))
        for phase in (Phase.TIMING, Phase.COLD)
    )
    figures = {"latency.cold": Figure.unknown("s", "no first inference after a reset was timed")}
    if cold.size:
        first = Figure(float(latency_s[cold[0]]), "s", n=1)
        figures["latency.cold"] = _by_its_clock(first, rows[cold[:1]], setup)
    timed_rows = rows[timed]
    for name, figure in _steady_figures(timed_rows, latency_s[timed]).items():
        figures[name] = _by_its_clock(figure, timed_rows, setup)
    if not (tolerance := emulated_time_tolerance(setup)):
        return figures
    note = f"simulated, so an estimate, good to about {tolerance * 100:.0f} %"
    return {
        name: _noted(with_clock_error(figure, (figure.value or 0) * tolerance), note)
        for name, figure in figures.items()
    }


def latency_difference(first: tuple[Figure, Setup], second: tuple[Figure, Setup]) -> Figure:
    """The first less the second.

    An emulator's error depends on the kind of work. Where that is the same, it scales both
    latencies alike, and so only their difference.
    """
    tolerance, kind = emulated_time_tolerance(first[1]), kind_of_work(first[1])
    other_work = emulated_time_tolerance(second[1]), kind_of_work(second[1])
    if not (tolerance and kind) or (tolerance, kind) != other_work:
        return derive(operator.sub, first[0].unit, first[0], second[0])
    own, other = (without_error(one, (one.value or 0) * tolerance) for one, _ in (first, second))
    return derive(
        lambda a, b, scale: (a - b) * scale, own.unit, own, other, Figure(1, "", tolerance)
    )


def _noted(figure: Figure, note: str) -> Figure:
    if figure.value is None:
        return figure
    return replace(figure, note=join_notes(figure.note, note))


def _steady_figures(timed: NDArray[Any], latency_s: NDArray[np.float64]) -> dict[str, Figure]:
    sorted_s = steady_latencies_s(timed, latency_s)
    if sorted_s.size:
        figures = {name: percentile(sorted_s, share) for name, share in PERCENTILES.items()}
        slowest = Figure(float(sorted_s[-1]), "s", n=len(sorted_s))
        return figures | {"latency.p50": median(sorted_s), "latency.max": slowest}
    reason = "only batch means were recorded" if timed.size else "no inference was timed"
    figures = dict.fromkeys([*PERCENTILES, "latency.max"], Figure.unknown("s", reason))
    if timed.size:
        figures["latency.p50"] = replace(
            median_of_means(latency_s), note="the median of batch means"
        )
    return figures


def _by_its_clock(figure: Figure, rows: NDArray[Any], setup: Setup) -> Figure:
    if figure.value is None:
        return figure
    if setup.meter and np.isnan(rows["duration_s"]).any():
        # A resampled log's samples are finer than its rows, which placed the two edges.
        rows_s = 2 * setup.window_uncertainty_s * (setup.origin is Origin.IMPORTED)
        edges_s = (1 / setup.meter.rate_hz + rows_s) / max(int(rows["count"].min()), 1)
        error_s = edges_s + figure.value * setup.meter.timebase_tolerance
        note = "from the marker's width"
    elif setup.board and setup.board.clock_locked:
        return with_clock_error(figure, figure.value * _LOCKED_CLOCK_TOLERANCE)
    else:
        error_s = figure.value * _FREE_CLOCK_TOLERANCE
        note = "with 1 % for a clock that is not known to be locked to a crystal"
    return _noted(with_clock_error(figure, error_s), note)
