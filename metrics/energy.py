"""Energy from power samples. Each sample is the mean over its period, so a sum is the integral."""

import math

import numpy as np
from numpy.typing import NDArray

from metrics.intervals import student_95
from metrics.latency import median


def standard_error(values: NDArray[np.float64]) -> float | None:
    """Widened for few values, so that twice it is the 95 % half-width. None for one value."""
    if len(values) < 2:
        return None
    widening = student_95(len(values) - 1) / 2
    return float(values.std(ddof=1)) / math.sqrt(len(values)) * widening


def median_error(values: NDArray[np.float64]) -> float:
    """Half of the median's 95 % half-width."""
    return (median(np.sort(values)).uncertainty or 0) / 2


def lag_samples(
    power_w: NDArray[np.float64], fall: int, idle_w: float, lookback: int
) -> float | None:
    """The decoupling's time constant, from the charge that arrives after the load falls to idle.

    A first-order lag leaves exactly step × τ behind. None if there is no step to tell it from.
    """
    step_w = float(power_w[max(fall - lookback, 0) : fall].mean()) - idle_w
    if step_w <= 0.05 * abs(idle_w) or fall >= len(power_w):
        return None
    return max(float((power_w[fall:] - idle_w).sum()) / step_w, 0.0)


def segment_sums(
    power_w: NDArray[np.float64], boundaries: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The integral between adjacent boundaries, which may lie inside samples, in W × samples."""
    running = np.concatenate([[0.0], np.cumsum(power_w)])
    return np.diff(np.asarray(np.interp(boundaries, np.arange(len(running)), running), np.float64))


def group_short(lengths: NDArray[np.float64], shortest: float) -> list[range]:
    """Join neighbours until each group is at least `shortest` long, leaving long ones alone."""
    groups = [range(index, index + 1) for index in range(len(lengths))]
    totals = [float(length) for length in lengths]
    while len(groups) > 1 and min(totals) < shortest:
        index = totals.index(min(totals))
        before = totals[index - 1] if index else math.inf
        after = totals[index + 1] if index + 1 < len(totals) else math.inf
        first = index - 1 if before <= after else index
        groups[first : first + 2] = [range(groups[first].start, groups[first + 1].stop)]
        totals[first : first + 2] = [totals[first] + totals[first + 1]]
    return groups
