"""What a lone score column means: which of two classes it speaks for, and from which value on."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from core.errors import suggest
from recordings.importers.imported_file import listing
from recordings.importers.options import AmbiguousError
from recordings.importers.predictions.classes import class_key, class_name, in_order

# Negative, then positive: labels that say by themselves which class a score is for.
_PAIRS = (
    ("0", "1"),
    ("-1", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("negative", "positive"),
    ("否", "是"),
)


def two_classes(
    path: Path, classes: list[str], positive: str | None
) -> tuple[list[str], str | None]:
    """Both classes, even where the table shows only one, and the positive one if it is known."""
    by_key = {class_key(name): name for name in classes}
    wanted = None if positive is None else class_key(class_name(positive))
    for pair in _PAIRS if classes else _PAIRS[-2:-1]:
        if {*by_key, wanted or pair[1]} <= {*pair}:
            return [by_key.get(key, key) for key in pair], by_key.get(key := wanted or pair[1], key)
    if positive is not None and wanted not in by_key:
        if len(classes) == 2:
            raise AmbiguousError(
                f'--positive "{positive}" is not one of the classes in {path}, which are '
                f"{listing(classes)}. {suggest(positive, classes)}",
                "positive",
                classes,
            )
        classes = [*classes, class_name(positive)]
        by_key[class_key(classes[-1])] = classes[-1]
    if len(classes) == 1:
        classes = [*classes, f"not {classes[0]}"]
    return in_order(classes), by_key.get(wanted or "")


def class_of_high_scores(scores: NDArray[np.float64], predictions: NDArray[np.int32]) -> int | None:
    """The class that was predicted for all the highest scores, if the predictions split so."""
    for index in (1, 0):
        own, other = scores[predictions == index], scores[predictions != index]
        if len(own) and len(other) and own.min() >= other.max() and own.max() > other.min():
            return index
    return None


def default_threshold(scores: NDArray[np.float64]) -> tuple[float | None, str]:
    """The middle of the range that the scores evidently have, and a sentence that says so."""
    low, high = scores.min(), scores.max()
    if 0 <= low <= high <= 1:
        return 0.5, "The scores lie from 0 to 1, so 0.5 is taken as their threshold."
    if -128 <= low < 0 and high <= 127 and (scores == np.rint(scores)).all():
        return 0.0, "The scores are raw int8 values, so 0 is taken as their threshold."
    return None, "The scores have no evident threshold."
