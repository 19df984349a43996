"""Whether the model's outputs fit the classes far better in another order."""

import math

import numpy as np
from numpy.typing import NDArray

from analysis.formatting import format_percent, join_words
from analysis.quality.predictions import Predictions
from core.errors import Message, Setting
from recordings.contents import Origin, Setup

_LEAST_GAIN = 0.05  # Of all inputs.
_MOST_LOST_PER_WON = 1 / 3
_DEVIATIONS = 3
_MOST_LISTED = 40


def why_order_is_wrong(predictions: Predictions, setup: Setup) -> Message | None:
    """A reason not to trust the accuracy, if there is one. All inputs must have labels."""
    is_assumed = setup.dataset is not None and setup.dataset.class_order_assumed
    answers, labels, size = predictions.answers, predictions.labels, len(predictions.classes)
    is_by_name = predictions.stated is not None or (
        setup.origin is Origin.IMPORTED and not is_assumed
    )
    if answers is None or is_by_name or np.mean(answers != labels) < _LEAST_GAIN:
        return None
    # Each half is scored in the order that fits the other, since some order always fits by chance.
    half, refitted = np.argsort(np.argsort(labels, kind="stable")) % 2 == 0, answers.copy()
    for part in (half, ~half):
        refitted[part] = _best_order(labels[~part], answers[~part], size)[answers[part]]
    right, better = answers == labels, refitted == labels
    won, lost = int((better & ~right).sum()), int((right & ~better).sum())
    least = max(_DEVIATIONS * math.sqrt(won + lost), _LEAST_GAIN * len(labels))
    # A model that gives one answer to everything gains too, but for one class only.
    improved = np.bincount(labels[better & ~right], minlength=size) > predictions.counts / 2
    if won - lost < least or lost > _MOST_LOST_PER_WON * won or improved.sum() < 2:
        return None
    order = _best_order(labels, answers, size)
    names = [predictions.classes[index] for index in order]
    return Message(
        f"the classes seem to be in the wrong order: {format_percent(float(right.mean()))} of the "
        f"answers are right with the outputs taken as {join_words(predictions.classes)}, and "
        f"{format_percent(float(np.mean(order[answers] == labels)))} in another order. "
        "Check the model's order of outputs, and state it, as in ",
        Setting("classes", ",".join(names) if size <= _MOST_LISTED else "FILE"),
    )


def _best_order(labels: NDArray[np.intp], answers: NDArray[np.intp], size: int) -> NDArray[np.intp]:
    """The class of each output. The largest cells of the confusion matrix choose first."""
    cells, counts = np.unique(labels * size + answers, return_counts=True)
    order, is_free = np.full(size, -1, np.intp), np.ones(size, bool)
    for cell in cells[np.argsort(-counts, kind="stable")].tolist():
        label, answer = divmod(cell, size)
        if order[answer] < 0 and is_free[label]:
            order[answer], is_free[label] = label, False
    order[order < 0] = np.flatnonzero(is_free)
    return order
