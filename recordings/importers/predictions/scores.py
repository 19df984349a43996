"""The scores in a table of predictions: one for each class, or a lone one for two classes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.errors import InputError, Message, Setting, suggest
from core.tables.table_file import TableFile
from recordings.importers.options import AmbiguousError, ImportOptions
from recordings.importers.predictions.classes import ClassColumn, class_key, class_name, in_order
from recordings.importers.predictions.columns import PredictionColumns
from recordings.importers.signals import listing

# Negative, then positive: labels that say by themselves which class a score is for.
_PAIRS = (
    ("0", "1"),
    ("-1", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("negative", "positive"),
    ("否", "是"),
)


@dataclass
class TableScores:
    classes: list[str]
    columns: list[str] = field(default_factory=list)  # Those that were read.
    outputs: NDArray[np.float64] | None = None
    score_class: str | None = None
    threshold: float | None = None
    warnings: list[str] = field(default_factory=list)


def finite_numbers(file: TableFile, column: "pd.Series[Any]") -> NDArray[np.float64]:
    values = file.numbers(column, str(column.name))
    if not (finite := np.isfinite(values)).all():
        line = column.index[~finite][0]
        raise InputError(f'{file.path}, line {line}: "{column.name}" is missing or infinite.')
    return values


def read_scores(
    file: TableFile,
    table: pd.DataFrame,
    columns: PredictionColumns,
    classes: list[str],
    labels: ClassColumn | None,
    predictions: ClassColumn | None,
    options: ImportOptions,
) -> TableScores:
    named = [column for column in (labels, predictions) if column]
    spellings = {class_key(name): name for name in classes}
    by_class = {name: name for name in table.columns if class_key(class_name(name)) in spellings}
    by_class = {name: name for name in by_class if table[name].dtype.kind in "fiu"}
    groups = [
        g for g in (*columns.score_groups, by_class) if len(g) > 1 and not options.score_column
    ]
    for group in groups:
        headed = [spellings.get(class_key(name := class_name(of)), name) for of in group.values()]
        outside = next(filter(None, (column.first_outside(headed) for column in named)), None)
        if outside is None:
            if len({*map(class_key, headed)}) < len(headed):
                raise InputError(f"{file.path} has two scores for one class: {listing([*group])}.")
            values = [finite_numbers(file, table[name]) for name in group]
            return TableScores(headed, list(group), np.column_stack(values))
        if predictions is None and columns.score is None:
            raise InputError(
                f'{file.path}, line {outside[0]}: the class "{outside[1]}" has no column '
                f'"score_{outside[1]}". The score columns are for {listing(headed)}.'
            )
    scores = TableScores(classes)
    others = {name: of for group in columns.score_groups for name, of in group.items()}
    others = {name: of for name, of in others.items() if table[name].dtype.kind in "fiu"}
    if lone := columns.score or (next(iter(others)) if len(others) == 1 else None):
        positive = options.positive or spellings.get(class_key(class_name(others.get(lone, ""))))
        scores.columns = [lone]
        _take_lone_score(
            file.path, scores, finite_numbers(file, table[lone]), predictions, positive
        )
        if scores.outputs is not None and options.threshold is not None:
            scores.threshold, scores.warnings = options.threshold, []
    return scores


def _take_lone_score(
    path: Path,
    scores: TableScores,
    values: NDArray[np.float64],
    predictions: ClassColumn | None,
    positive: str | None,
) -> None:
    if len(scores.classes) > 2:
        if predictions is None:
            raise InputError(
                f"{path} has one score but {len(scores.classes)} classes "
                f'({listing(scores.classes)}). Add a column "prediction", or a column '
                '"score_<class>" for each class.'
            )
        scores.warnings.append(
            f'"{scores.columns[0]}" was left out: one score ranks two classes only.'
        )
        return
    scores.classes, scores.score_class = _two_classes(path, scores.classes, positive)
    scores.threshold, assumption = _default_threshold(values)
    if predictions:
        predicted = predictions.indices(scores.classes)
        high = _class_of_high_scores(values, predicted)
        # With one class predicted throughout, high scores fit only if it is the positive one.
        is_high = scores.threshold is not None and values.max() >= scores.threshold
        contradicts = is_high and scores.classes[predicted[0]] != scores.score_class
        if high is not None and positive is None:
            scores.score_class = scores.classes[high]
        elif positive is None and (len(predictions.keys) > 1 or contradicts):
            scores.score_class = scores.threshold = None
            scores.warnings.append(
                Message(
                    f'"{scores.columns[0]}" was left out: no threshold on it gives the '
                    "predictions, so it may be a confidence. If it is one class's score, name that "
                    "class with ",
                    Setting("positive"),
                    ".",
                )
            )
            return
        if high is not None and scores.score_class == scores.classes[high]:
            agrees = scores.threshold is not None and np.array_equal(
                values >= scores.threshold, predicted == high
            )
            scores.threshold = (
                scores.threshold if agrees else float(values[predicted == high].min())
            )
            assumption = ""
    scores.outputs = values[:, None]
    if assumption:
        scores.warnings.append(Message(f"{assumption} ", Setting("threshold"), " sets one."))


def _two_classes(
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
                Setting("positive"),
                f' "{positive}" is not one of the classes in {path}, which are '
                f"{listing(classes)}. {suggest(positive, classes)}",
                choices=classes,
            )
        classes = [*classes, class_name(positive)]
        by_key[class_key(classes[-1])] = classes[-1]
    if len(classes) == 1:
        classes = [*classes, f"not {classes[0]}"]
    return in_order(classes), by_key.get(wanted or "")


def _class_of_high_scores(
    scores: NDArray[np.float64], predictions: NDArray[np.int32]
) -> int | None:
    """The class that was predicted for all the highest scores, if the predictions split so."""
    for index in (1, 0):
        own, other = scores[predictions == index], scores[predictions != index]
        if len(own) and len(other) and own.min() >= other.max() and own.max() > other.min():
            return index
    return None


def _default_threshold(scores: NDArray[np.float64]) -> tuple[float | None, str]:
    """The middle of the range that the scores evidently have, and a sentence that says so."""
    low, high = scores.min(), scores.max()
    if 0 <= low <= high <= 1:
        return 0.5, "The scores lie from 0 to 1, so 0.5 is taken as their threshold."
    if -128 <= low < 0 and high <= 127 and (scores == np.rint(scores)).all():
        return 0.0, "The scores are raw int8 values, so 0 is taken as their threshold."
    return None, "The scores have no evident threshold."
