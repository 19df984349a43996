"""Intersection over union of class masks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.figure import Figure
from metrics.intervals import bounded_mean


@dataclass(frozen=True)
class Overlap:
    mean: Figure  # Over the classes that are in a mask or an answer.
    by_class: dict[int, Figure]
    pixel_accuracy: Figure
    influence: NDArray[np.float64]  # How far each image moves the mean, for a paired comparison.


def overlap(masks: NDArray[Any], answers: NDArray[Any], class_count: int) -> Overlap | None:
    """Pixels whose mask names no class are left out; None if that is all of them.

    The pixels of one image are not independent, so the intervals count images.
    """
    hits, true, said = np.zeros((3, len(masks), class_count))
    for image, (mask, answer) in enumerate(zip(masks, answers, strict=True)):
        truth, given = mask.ravel().astype(np.intp), answer.ravel().astype(np.intp)
        labelled = (truth >= 0) & (truth < class_count)
        truth, given = truth[labelled], given[labelled]
        hits[image] = np.bincount(truth[truth == given], minlength=class_count)
        true[image] = np.bincount(truth, minlength=class_count)
        said[image] = np.bincount(given[given >= 0], minlength=class_count)[:class_count]
    if not true.any():
        return None
    unions = true + said - hits
    seen = np.flatnonzero(unions.any(axis=0)).tolist()
    return Overlap(
        _mean_ratio(hits[:, seen], unions[:, seen]),
        {index: _mean_ratio(hits[:, [index]], unions[:, [index]]) for index in seen},
        _mean_ratio(hits.sum(axis=1, keepdims=True), true.sum(axis=1, keepdims=True)),
        _influence(hits[:, seen], unions[:, seen]),
    )


def _mean_ratio(parts: NDArray[np.float64], wholes: NDArray[np.float64]) -> Figure:
    """The mean over columns of the ratio of sums over images."""
    mean = float((parts.sum(axis=0) / wholes.sum(axis=0)).mean())
    return bounded_mean(mean, _influence(parts, wholes), len(parts))


def _influence(parts: NDArray[np.float64], wholes: NDArray[np.float64]) -> NDArray[np.float64]:
    ratios = parts.sum(axis=0) / wholes.sum(axis=0)
    return np.asarray(((parts - ratios * wholes) / wholes.sum(axis=0)).mean(axis=1), np.float64)
