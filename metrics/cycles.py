"""The long-run mean current of a duty cycle, from a few of its cycles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metrics.energy import standard_error
from metrics.estimate import COVERAGE_FACTOR

_HEAVY_FACTOR = 1.25  # A wake of this much more charge than the usual one holds an event.
_KIND_FACTOR = 1.5  # Events of one kind are closer in charge than this.


@dataclass(frozen=True)
class LongRunMean:
    recorded_a: float  # Over the whole cycles.
    expected_a: float  # What an endless recording would give, as far as this one tells.
    below_a: float  # The margins of that, at 95 %.
    above_a: float
    fewest_events: int | None  # How often the rarest irregular event was seen.


def long_run_mean(charges_c: NDArray[np.float64], durations_s: NDArray[np.float64]) -> LongRunMean:
    """There is a charge above sleep for each wake, and a duration for all but the last.

    A heavy wake, such as one that transmits, may be seen only twice. Its rate is then known as
    badly as that of any two random events, unless such wakes come evenly.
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
    if not len(heavy):
        return
    heavy = heavy[np.argsort(charges_c[heavy])]
    sizes_c = charges_c[heavy] - usual_c
    breaks = np.flatnonzero(sizes_c[1:] > _KIND_FACTOR * sizes_c[:-1]) + 1
    yield from map(np.sort, np.split(heavy, breaks))


def _come_evenly(wakes: NDArray[np.intp], wake_count: int) -> bool:
    if len(wakes) < 3:
        return False
    steps = np.diff(wakes)
    # A timer that is no multiple of the wakes' period moves an event by one wake.
    allowed = max(1, 0.05 * steps.mean()) if len(wakes) > 3 and steps.min() > 3 else 0
    none_is_missing = max(wakes[0] + 1, wake_count - wakes[-1]) <= steps.max()
    return bool(np.ptp(steps) <= allowed and none_is_missing)


def _even_events(
    wakes: NDArray[np.intp], sizes_c: NDArray[np.float64], count: int
) -> tuple[float, float, float]:
    """Their expected charge in `count` cycles, and the two margins on it."""
    steps = np.diff(wakes)
    total_c = float(count * sizes_c.mean() / steps.mean())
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
