"""The long-run mean current of a duty cycle, from a few of its cycles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from metrics.energy import standard_error
from metrics.estimate import COVERAGE_FACTOR

_HEAVY_FACTOR = 1.25  # A wake of this much more charge than the usual one holds an event.
_KIND_FACTOR = 1.5  # Events of one kind are closer in charge than this.
_TIMER_JITTER = 0.05  # The periods of one timer differ by less than this share.


@dataclass(frozen=True)
class LongRunMean:
    recorded_a: float  # Over the whole cycles.
    expected_a: float  # What an endless recording would give, as far as this one tells.
    below_a: float  # The margins of that, at 95 %.
    above_a: float
    fewest_events: int | None  # How often the rarest irregular event was seen.
    has_own_timers: bool = False  # Some wakes come evenly, and others come between them.


def long_run_mean(
    charges_c: NDArray[np.float64],
    durations_s: NDArray[np.float64],
    recorded_c: NDArray[np.float64],
) -> LongRunMean:
    """There is a charge above sleep for each wake, and a duration for all but the last.

    Where several timers wake the board, the time from the first wake to the last is not a whole
    number of any timer's periods. So each timer's wakes are averaged over their own cycles.
    A timer's wakes are known by their like charges. Where other rates or another model have made
    those of two timers alike, the charges as they were recorded still tell them apart.
    """
    starts_s, others_c = np.r_[0, durations_s.cumsum()], charges_c.copy()
    timed_a = margin_a = 0.0
    for sizes_c in () if _is_one_timer(starts_s, starts_s[-1]) else (charges_c, recorded_c):
        for wakes in _grouped_by_size(np.flatnonzero((others_c > 0) & (sizes_c > 0)), sizes_c):
            if _is_one_timer(starts_s[wakes], starts_s[-1]):
                mean_a, each_a, _ = _even_events(starts_s[wakes], charges_c[wakes], 1)
                timed_a, margin_a = timed_a + mean_a, math.hypot(margin_a, each_a)
                others_c[wakes] = 0
    others = _mean_of_cycles(others_c, durations_s)
    return replace(
        others,
        recorded_a=others.recorded_a + timed_a,
        expected_a=others.expected_a + timed_a,
        below_a=math.hypot(others.below_a, margin_a),
        above_a=math.hypot(others.above_a, margin_a),
        has_own_timers=timed_a > 0,
    )


def long_run_rate(counts: NDArray[np.float64], durations_s: NDArray[np.float64]) -> float:
    """How often something occurs, from its count in each wake, by the rule of `long_run_mean`."""
    starts_s, wakes = np.r_[0, durations_s.cumsum()], np.flatnonzero(counts)
    if not _is_one_timer(starts_s, starts_s[-1]) and _is_one_timer(starts_s[wakes], starts_s[-1]):
        return float(counts[wakes].mean() / np.diff(starts_s[wakes]).mean())
    return float(counts[:-1].sum() / starts_s[-1])


def _is_one_timer(times_s: NDArray[np.float64], end_s: float) -> bool:
    """Whether these times come evenly, all the way from zero to `end_s`."""
    steps_s = np.diff(times_s)
    if len(steps_s) < 2:
        return False
    jitter_s = _TIMER_JITTER * steps_s.mean()
    none_is_missing = max(times_s[0], end_s - times_s[-1]) <= steps_s.max()
    return bool(np.ptp(steps_s) < jitter_s and none_is_missing)


def _mean_of_cycles(
    charges_c: NDArray[np.float64], durations_s: NDArray[np.float64]
) -> LongRunMean:
    """A heavy wake, such as one that transmits, may be seen only twice.

    Its rate is then known as badly as that of any two random events, unless it comes evenly.
    """
    count, total_s = len(durations_s), float(durations_s.sum())
    recorded_a = float(charges_c[:count].sum()) / total_s
    if count < 2:
        return LongRunMean(recorded_a, recorded_a, abs(recorded_a), math.inf, None)
    usual_c = float(np.quantile(charges_c, 0.25, method="lower"))
    smooth_c = charges_c[:count].copy()  # With each kind of event spread over all the cycles.
    below_c = above_c = 0.0
    fewest = None
    for wakes in _kinds_of_event(charges_c, usual_c):
        seen = wakes[wakes < count]
        sizes_c = charges_c[wakes] - usual_c
        smooth_c[seen] -= sizes_c[: len(seen)]
        if _come_evenly(wakes, len(charges_c)):
            total_c, down_c, up_c = _even_events(wakes, sizes_c, count)
        else:
            total_c, down_c, up_c = _random_events(sizes_c, len(seen), count)
            fewest = min(len(wakes), fewest or len(wakes))
        smooth_c += total_c / count
        below_c, above_c = math.hypot(below_c, down_c), math.hypot(above_c, up_c)
    centre_a = float(smooth_c.sum()) / total_s
    scatter_c = COVERAGE_FACTOR * count * (standard_error(smooth_c - centre_a * durations_s) or 0)
    below_a, above_a = (math.hypot(each_c, scatter_c) / total_s for each_c in (below_c, above_c))
    return LongRunMean(recorded_a, centre_a, below_a, above_a, fewest)


def _kinds_of_event(charges_c: NDArray[np.float64], usual_c: float) -> Iterator[NDArray[np.intp]]:
    """The numbers of the heavy wakes, grouped by their charge."""
    # Where the usual wake has next to no charge, the mean keeps its noise from counting as events.
    margin_c = (_HEAVY_FACTOR - 1) * max(usual_c, abs(charges_c.mean()) / 10)
    heavy = np.flatnonzero(charges_c > usual_c + margin_c)
    return _grouped_by_size(heavy, charges_c - usual_c)


def _grouped_by_size(
    wakes: NDArray[np.intp], sizes_c: NDArray[np.float64]
) -> Iterator[NDArray[np.intp]]:
    """`sizes_c` has an entry for every wake, and those of `wakes` are above zero."""
    if len(wakes):
        wakes = wakes[np.argsort(sizes_c[wakes])]
        breaks = np.flatnonzero(sizes_c[wakes[1:]] > _KIND_FACTOR * sizes_c[wakes[:-1]]) + 1
        yield from map(np.sort, np.split(wakes, breaks))


def _come_evenly(wakes: NDArray[np.intp], wake_count: int) -> bool:
    if len(wakes) < 3:
        return False
    steps = np.diff(wakes)
    # A timer that is no multiple of the wakes' period moves an event by one wake.
    allowed = max(1, _TIMER_JITTER * steps.mean()) if len(wakes) > 3 and steps.min() > 3 else 0
    none_is_missing = max(wakes[0] + 1, wake_count - wakes[-1]) <= steps.max()
    return bool(np.ptp(steps) <= allowed and none_is_missing)


def _even_events(
    positions: NDArray[np.intp] | NDArray[np.float64], sizes_c: NDArray[np.float64], length: float
) -> tuple[float, float, float]:
    """Their expected charge and its two margins. Positions and length are cycles or seconds."""
    steps = np.diff(positions)
    total_c = float(length * sizes_c.mean() / steps.mean())
    of_size = COVERAGE_FACTOR * (standard_error(sizes_c) or 0) / sizes_c.mean()
    margin_c = total_c * math.hypot(of_size, np.ptp(steps) / steps.sum())
    return total_c, margin_c, margin_c


def _random_events(
    sizes_c: NDArray[np.float64], seen: int, count: int
) -> tuple[float, float, float]:
    """As `_even_events`. Jeffreys' interval of the count is widened for the sizes' scatter."""
    from scipy.special import betaincinv

    size_c = float(sizes_c.mean())
    low, high = count * betaincinv(seen + 0.5, count - seen + 0.5, [0.025, 0.975])
    of_size = COVERAGE_FACTOR * math.sqrt(seen) * float(sizes_c.std(ddof=int(seen > 1))) / size_c
    down, up = math.hypot(max(seen - low, 0), of_size), math.hypot(max(high - seen, 0), of_size)
    return float(sizes_c[:seen].sum()), min(down, seen) * size_c, up * size_c
