"""How well scores rank a class's members above the rest, whatever the threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.figure import Figure
from metrics.intervals import bounded_mean

# Close-set at both ends, where the curves of a good detector bend.
_GRID = (1 - np.cos(np.linspace(0, np.pi, 241))) / 2


@dataclass(frozen=True)
class Curves:
    grid: NDArray[np.float64]  # The false positive rate for ROC, and recall for precision.
    true_positive_rate: NDArray[np.float64]
    precision: NDArray[np.float64]


@dataclass(frozen=True)
class Ranking:
    auc: Figure
    pr_auc: Figure  # Average precision.
    curves: Curves
    auc_influence: NDArray[np.float64] | None = None  # Of each input. Only the mean keeps it.


def rank_classes(
    labels: NDArray[Any], scores: Sequence[NDArray[Any]], groups: NDArray[Any] | None = None
) -> tuple[dict[int, Ranking], Ranking | None]:
    """Each class against the rest by its own scores, and the mean over those that have a rest.

    Inputs of one group are not independent.
    """
    counts = np.bincount(labels, minlength=len(scores))
    rankings = {}
    independence = 1.0 if groups is None else len(np.unique(groups)) / len(groups)
    influences = np.zeros((2, len(labels)))
    for index in np.flatnonzero((counts > 0) & (counts < len(labels))).tolist():
        areas, influence, curves = _rank(scores[index], labels == index)
        fewer = min(counts[index], len(labels) - counts[index]) * independence
        rankings[index] = _ranking(areas, influence, fewer, curves, groups)
        influences += influence
    if not rankings:
        return {}, None
    each = rankings.values()
    mean_curves = Curves(
        _GRID,
        np.mean([one.curves.true_positive_rate for one in each], axis=0),
        np.mean([one.curves.precision for one in each], axis=0),
    )
    areas = np.mean([(one.auc.value or 0, one.pr_auc.value or 0) for one in each], axis=0)
    fewer = (len(labels) - counts.max()) * independence
    influences /= len(each)
    mean = _ranking(areas, influences, fewer, mean_curves, groups)
    return rankings, replace(mean, auc_influence=influences[0])


def _ranking(
    areas: NDArray[np.float64],
    influence: NDArray[np.float64],
    fewer: float,
    curves: Curves,
    groups: NDArray[Any] | None,
) -> Ranking:
    auc, pr_auc = (bounded_mean(float(areas[i]), influence[i], fewer, groups) for i in range(2))
    return Ranking(auc, pr_auc, curves)


def _levels(scores: NDArray[Any], member: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Each score's place in rising order. Neighbours share one if no member's score parts them."""
    if scores.dtype == np.int8:  # The usual output, which needs no sorting.
        level = scores.astype(np.intp) - scores.min()
    else:
        level = np.unique(scores, return_inverse=True)[1]
    has_member = np.zeros(level.max() + 1, bool)
    has_member[level[member]] = True
    merged = np.concatenate([[0], np.cumsum(has_member[1:] | has_member[:-1])])
    return np.asarray(merged[level], np.intp)


def _rank(
    scores: NDArray[Any], member: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.float64], Curves]:
    """The areas under both curves, each input's influence on them, and the curves."""
    level = _levels(scores, member)
    size = int(level.max()) + 1
    cell = level + size * member
    counts = np.bincount(cell, minlength=2 * size)
    others, members = counts.reshape(2, size)
    false_alarms, hits = others[::-1].cumsum(), members[::-1].cumsum()
    false_rate, recall = (np.append(0, found / found[-1]) for found in (false_alarms, hits))
    precision = hits / (hits + false_alarms)
    auc, pr_auc = np.trapezoid(recall, false_rate), np.diff(recall) @ precision
    by_cell = [_auc_influence(others, members, auc), _pr_influence(others, members, pr_auc)]
    influence = np.take(by_cell, cell, axis=1)
    step = np.searchsorted(recall[1:], _GRID.clip(1e-12, recall[-1]))
    curves = Curves(_GRID, np.interp(_GRID, false_rate, recall), precision[step])
    return np.array([auc, pr_auc]).clip(0, 1), influence, curves


def _auc_influence(others: NDArray[Any], members: NDArray[Any], auc: Any) -> NDArray[np.float64]:
    """DeLong's placement values, for the others at each level and then for the members."""
    members_above = 1 - (members.cumsum() - members / 2) / members.sum()
    others_below = (others.cumsum() - others / 2) / others.sum()
    return np.concatenate(
        [(members_above - auc) / others.sum(), (others_below - auc) / members.sum()]
    )


def _pr_influence(others: NDArray[Any], members: NDArray[Any], area: Any) -> NDArray[np.float64]:
    """An input moves the precision at its own level and at every level below it."""
    hits = members[::-1].cumsum()[::-1]
    said = hits + others[::-1].cumsum()[::-1]
    precision = hits / said
    of_others = -np.cumsum(members * precision / said)
    of_members = precision - area + np.cumsum(members * (1 - precision) / said)
    return np.asarray(np.concatenate([of_others, of_members]) / members.sum(), np.float64)
