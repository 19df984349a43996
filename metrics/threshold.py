"""The cheapest threshold on a score, and what it costs on inputs that did not choose it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

FOLDS = 5


@dataclass(frozen=True)
class ThresholdSearch:
    thresholds: NDArray[np.float64]  # Rising: the lowest score, the midpoints, one above all.
    mean_costs: NDArray[np.float64]
    cheapest: float
    held_out_above: NDArray[np.bool_]  # Each input's side of the threshold that other folds chose.


def assign_folds(labels: NDArray[Any], groups: NDArray[Any] | None = None) -> NDArray[np.intp]:
    """Seeded folds with the classes spread evenly. The inputs of one group share a fold."""
    if groups is not None:
        _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
        return assign_folds(labels[firsts])[group_of]
    shuffled = np.random.default_rng(0).permutation(len(labels))
    folds = np.empty(len(labels), np.intp)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % FOLDS
    return folds


def search_threshold(
    scores: NDArray[np.float64],
    cost_above: NDArray[np.float64],
    cost_below: NDArray[np.float64],
    folds: NDArray[np.intp],
) -> ThresholdSearch:
    """Each input costs `cost_above` if its score reaches the threshold, else `cost_below`."""
    distinct, level = np.unique(scores, return_inverse=True)
    gaps = np.diff(distinct)
    beyond = distinct[-1] + (gaps[-1] / 2 if gaps.size else 1)
    # Between two neighbouring floats the midpoint may round down on to the lower one.
    upper = np.append(distinct[:-1] + gaps / 2, beyond)
    thresholds = np.append(distinct[0], np.maximum(upper, np.nextafter(distinct, np.inf)))
    savings = np.bincount(
        folds * len(thresholds) + level + 1, cost_above - cost_below, FOLDS * len(thresholds)
    )
    by_fold = -savings.reshape(FOLDS, -1).cumsum(axis=1)
    overall = by_fold.sum(axis=0)
    chosen = np.array([_cheapest(overall - left_out) for left_out in by_fold])
    best = _cheapest(overall)
    return ThresholdSearch(
        thresholds,
        (overall + cost_above.sum()) / len(scores),
        _shortest_decimal(float(thresholds[best]), distinct),
        level >= chosen[folds],
    )


def _cheapest(costs: NDArray[np.float64]) -> int:
    """Of equally cheap thresholds, the middle one has the most room on both sides."""
    ties = np.flatnonzero(costs <= costs.min() + 1e-12 * np.abs(costs).max())
    return int(ties[len(ties) // 2])


def _shortest_decimal(threshold: float, scores: NDArray[np.float64]) -> float:
    """A threshold that is easy to type, and that parts the sorted scores in the same place."""
    place = np.searchsorted(scores, threshold)
    room = np.abs(scores - threshold).min() / 2
    for digits in range(1, 17):
        short = float(f"{threshold:.{digits}g}")
        if abs(short - threshold) <= room and np.searchsorted(scores, short) == place:
            return short
    return threshold
