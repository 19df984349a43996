"""Figures that are worked out from other figures, with their uncertainty."""

import math
from collections.abc import Callable

from core.figure import Figure


def bounds(figure: Figure) -> tuple[float, float] | None:
    """The 95 % interval, where one is known."""
    if figure.interval or figure.value is None or figure.uncertainty is None:
        return figure.interval
    return figure.value - figure.uncertainty, figure.value + figure.uncertainty


def is_only_a_bound(figure: Figure) -> bool:
    """Whether its interval is open at an end, or reaches down to zero for want of a margin."""
    low, high = bounds(figure) or (math.nan, math.nan)
    return math.isinf(low) or math.isinf(high) or (low == 0 < high and figure.uncertainty is None)


def exact(value: float, unit: str) -> Figure:
    return Figure(value, unit, 0.0)


def derive(formula: Callable[..., float], unit: str, *inputs: Figure) -> Figure:
    """The formula's value, which is unknown if an input is, with their errors in quadrature."""
    for figure in inputs:
        if figure.value is None:
            return Figure.unknown(unit, figure.reason or "it rests on an unknown figure")
    values = [figure.value for figure in inputs]
    value = float(formula(*values))
    count = next((figure.n for figure in inputs if figure.n), None)
    below = above = 0.0
    for position, figure in enumerate(inputs):
        ends = bounds(figure)
        if ends is None:
            return Figure(value, unit, n=count)
        try:
            moved = [formula(*values[:position], end, *values[position + 1 :]) for end in ends]
        except ZeroDivisionError:
            return Figure(value, unit, n=count)
        below = math.hypot(below, value - min(*moved, value))
        above = math.hypot(above, max(*moved, value) - value)
    half_width = (below + above) / 2 if math.isfinite(below + above) else None
    return Figure(value, unit, half_width, count, interval=(value - below, value + above))
