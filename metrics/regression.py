"""How far real-valued answers lie from their targets."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.figure import Figure
from metrics.intervals import standard_error_of, student_95, with_interval


@dataclass(frozen=True)
class FitScore:
    figure: Figure
    influence: NDArray[np.float64]  # How far each input moves it, for a paired comparison.


def fit_scores(
    targets: NDArray[np.float64], answers: NDArray[np.float64], groups: NDArray[Any] | None = None
) -> tuple[FitScore, FitScore, FitScore]:
    """Mean absolute error, RMS error and R², over all values. Rows are inputs.

    Inputs of one group are not independent. The intervals are made on the logarithm of the error
    (the delta method), which follows its skew.
    """
    errors, count = answers - targets, len(targets)
    absolute, squared = np.abs(errors).mean(axis=1), np.square(errors).mean(axis=1)
    spread = np.square(targets - targets.mean(axis=0)).mean(axis=1)
    mae, mse = float(absolute.mean()), float(squared.mean())

    def relative(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray((values - values.mean()) / (values.mean() or 1) / count, np.float64)

    def positive(value: float, on_logarithm: NDArray[np.float64]) -> FitScore:
        error, freedom = standard_error_of(on_logarithm, groups)
        if freedom < 1:
            figure = Figure(
                value, "", n=count, interval=(0, math.inf), note="one input has no margin"
            )
        else:
            factor = math.exp(min(student_95(freedom) * error, 50))
            figure = with_interval(value, value / factor, value * factor, "", count)
        return FitScore(figure, value * on_logarithm)

    r2 = FitScore(Figure.unknown("", "all targets are the same"), np.zeros(count))
    if spread.any():
        rest = positive(mse / float(spread.mean()), relative(squared) - relative(spread))
        low, high = rest.figure.interval or (0, 0)
        r2 = FitScore(
            with_interval(1 - (rest.figure.value or 0), 1 - high, 1 - low, "", count),
            -rest.influence,
        )
    return positive(mae, relative(absolute)), positive(math.sqrt(mse), relative(squared) / 2), r2
