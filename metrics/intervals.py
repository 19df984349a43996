"""95 % intervals that several metrics share."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.figure import Figure

Z_95 = 1.959963984540054
DRAWS = 4000  # Of each seeded simulation: its own error is then about 2 % of a half-width.
_STUDENT_95 = (12.706205, 4.302653, 3.182446, 2.776445, 2.570582)


def with_interval(value: float, low: float, high: float, unit: str, n: int) -> Figure:
    low, high = min(low, value), max(high, value)
    half_width = float(high - low) / 2 if math.isfinite(high - low) else None
    return Figure(float(value), unit, half_width, n, interval=(float(low), float(high)))


def widened(figure: Figure, other: Figure) -> Figure:
    """With an interval that also holds the other's."""
    if not (figure.interval and other.interval) or figure.interval == other.interval:
        return figure
    low, *_, high = sorted([*figure.interval, *other.interval])
    return replace(figure, uncertainty=(high - low) / 2, interval=(low, high))


def wilson_bounds(share: float, count: float) -> tuple[float, float]:
    """Wilson's score interval, which stays inside 0 to 1 and is never of zero width."""
    pull = Z_95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(centre - reach, 0.0), min(centre + reach, 1.0)


def proportion(hits: int, count: int, independence: float = 1.0) -> Figure:
    """`independence` is the number of independent inputs that one input is worth."""
    return with_interval(
        hits / count, *wilson_bounds(hits / count, count * independence), "", count
    )


def student_95(freedom: int) -> float:
    """What takes the place of Z_95 when a deviation is estimated from few values.

    By the series of Abramowitz and Stegun, 26.7.5, which is good to 0.01 % from five degrees of
    freedom on. scipy would take longer to load than a report takes to make.
    """
    if freedom <= len(_STUDENT_95):
        return _STUDENT_95[max(freedom, 1) - 1]
    z = Z_95
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def standard_error_of(
    influence: NDArray[np.float64], groups: NDArray[Any] | None
) -> tuple[float, int]:
    """Of a statistic, given how far each input moves it, and its degrees of freedom.

    The inputs of one group move it together.
    """
    if groups is not None:
        influence = np.bincount(np.unique(groups, return_inverse=True)[1], influence).astype(float)
    freedom = len(influence) - 1
    return math.sqrt(np.einsum("i,i", influence, influence) * (1 + 1 / max(freedom, 1))), freedom


def paired_margin(
    first: NDArray[np.float64], second: NDArray[np.float64], groups: NDArray[Any] | None
) -> float:
    """The 95 % half-width of the difference of two scores, from each input's influence on them."""
    error, freedom = standard_error_of(first - second, groups)
    return student_95(freedom) * error if freedom else math.inf


def bounded_mean(
    value: float,
    influence: NDArray[np.float64],
    fallback_count: float,
    groups: NDArray[Any] | None = None,
) -> Figure:
    """A statistic between 0 and 1, given how much each input moves it (the delta method).

    The interval is made on the logit scale. A perfect score shows no spread at all, so it gets
    that of `fallback_count` trials without a failure.
    """
    deviation, freedom = standard_error_of(influence, groups)
    if groups is not None and freedom:
        deviation *= student_95(freedom) / Z_95
    if deviation < 1e-12 or not 0 < value < 1:
        return with_interval(value, *wilson_bounds(value, fallback_count), "", len(influence))
    odds = value / (1 - value)
    factor = math.exp(min(Z_95 * deviation / (value * (1 - value)), 50))
    low, high = odds / factor, odds * factor
    return with_interval(value, low / (1 + low), high / (1 + high), "", len(influence))


def share_lost(
    before: NDArray[np.bool_], after: NDArray[np.bool_], independence: float = 1.0
) -> Figure:
    """The drop in the share of right answers to the same inputs, with Bonett and Price's interval.

    It adds an input lost and an input won, so that seeing few changes does not prove there are few.
    """
    count, lost, won = len(before), int((before & ~after).sum()), int((after & ~before).sum())
    size = count * independence + 2
    centre, changed = (lost - won) * independence / size, ((lost + won) * independence + 2) / size
    reach = Z_95 * math.sqrt((changed - centre**2) / size)
    low, high = max(centre - reach, -1), min(centre + reach, 1)
    return with_interval((lost - won) / count, low, high, "", count)
