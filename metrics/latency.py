"""Percentiles of timed runs, with intervals that assume nothing about their distribution."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from core.figure import Figure
from metrics.intervals import student_95, with_interval


def runs_needed(fraction: float) -> int:
    """The fewest runs that give this percentile an upper end."""
    if fraction > 0.5:  # From here on, one run in so many is expected to lie above a tail.
        return round(1 / (1 - fraction))
    return math.ceil(math.log(0.025) / math.log(fraction))


def percentile(sorted_s: NDArray[np.float64], fraction: float) -> Figure:
    """Its interval is a pair of order statistics.

    With too few runs for the upper one, the slowest run takes its place. With fewer still, there
    is no upper end.
    """
    count = len(sorted_s)
    value = float(np.quantile(sorted_s, fraction))
    low_rank, high_rank = _binomial_quantiles(count, fraction)
    low = float(sorted_s[low_rank - 1]) if low_rank > 0 else 0.0
    if high_rank < count:
        return with_interval(value, low, sorted_s[high_rank], "s", count)
    if is_judged_by_slowest(count, fraction):
        figure = with_interval(value, low, sorted_s[-1], "s", count)
        return replace(figure, note=f"judged by the slowest of {count} runs")
    figure = with_interval(value, low, math.inf, "s", count)
    return replace(figure, note=too_few_runs(count, fraction))


def median(sorted_s: NDArray[np.float64]) -> Figure:
    """By ranks, which ignore outliers. Too few values for that are taken as normal."""
    by_ranks = percentile(sorted_s, 0.5)
    is_open = by_ranks.uncertainty is None and len(sorted_s) > 1
    return median_of_means(sorted_s) if is_open else by_ranks


def is_judged_by_slowest(count: int, fraction: float) -> bool:
    return runs_needed(fraction) <= count <= _binomial_quantiles(count, fraction)[1]


def too_few_runs(count: int, fraction: float) -> str:
    runs = "1 run is" if count == 1 else f"{count} runs are"
    return f"{runs} too few for P{fraction * 100:.0f}, which needs {runs_needed(fraction)}"


def _binomial_quantiles(count: int, chance: float) -> NDArray[np.intp]:
    """At 2.5 and 97.5 %. scipy would take longer to load than a whole report takes to make."""
    hits = np.arange(count)
    steps = np.log((count - hits) / (hits + 1) * chance / (1 - chance))
    logarithms = np.append(0, steps.cumsum())
    below = np.exp(logarithms - logarithms.max()).cumsum()
    return np.asarray(np.searchsorted(below / below[-1], [0.025, 0.975]), np.intp)


def median_of_means(means_s: NDArray[np.float64]) -> Figure:
    """Batch means are close to normal, so even a few of them give an interval."""
    count = len(means_s)
    value = float(np.median(means_s))
    if count == 1:
        return Figure(value, "s", n=1)
    # The median of normal values scatters sqrt(pi / 2) times as much as their mean.
    reach = student_95(count - 1) * means_s.std(ddof=1) * math.sqrt(math.pi / 2 / count)
    return with_interval(value, value - reach, value + reach, "s", count)


def with_clock_error(figure: Figure, error_s: float) -> Figure:
    """The clock's error is independent of the runs' scatter, so they add in quadrature."""
    if figure.value is None:
        return figure
    low, high = figure.interval or (figure.value, figure.value)
    below, above = math.hypot(figure.value - low, error_s), math.hypot(high - figure.value, error_s)
    return replace(
        figure,
        uncertainty=(below + above) / 2 if math.isfinite(above) else None,
        interval=(max(figure.value - below, 0.0), figure.value + above),
    )


def without_error(figure: Figure, error_s: float) -> Figure:
    """Takes out again what `with_clock_error` added."""
    if figure.value is None or figure.interval is None:
        return figure
    arms = (figure.value - figure.interval[0], figure.interval[1] - figure.value)
    below, above = (math.sqrt(max(arm**2 - error_s**2, 0)) for arm in arms)
    return with_interval(
        figure.value, figure.value - below, figure.value + above, figure.unit, figure.n or 0
    )
