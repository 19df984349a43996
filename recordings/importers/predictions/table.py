"""Tables of predictions: a label with a prediction, a score, or a score for each class."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.errors import InputError
from core.tables.named_columns import find_header, read_table
from core.tables.table_file import TableFile
from core.workload import DatasetFacts
from recordings.contents import Origin, Phase, Setup
from recordings.importers.headers import split_header
from recordings.importers.imported_file import ImportContext, ImportedFile, Rows, listing
from recordings.importers.options import ImportOptions
from recordings.importers.predictions.classes import (
    ClassColumn,
    class_key,
    class_name,
    find_classes,
)
from recordings.importers.predictions.scores import (
    class_of_high_scores,
    default_threshold,
    two_classes,
)
from recordings.importers.predictions.times import read_times
from recordings.rows import new_rows

_ROLES = {
    "label": r"(true |actual )?labels?|actual|(ground )?truth|y true|true class|(真实)?标签|真实值",
    "prediction": r"predictions?|predicted( label| class)?|(y )?pred|预测(值|结果|标签)?",
    "score": r"(y )?(scores?|prob(a|ability)?)|分数|得分",
    "time": r"(unix )?time( ?stamp)?|date( ?time)?|时间戳?|日期",
}
_CLASS_SCORE = re.compile(r"(?:score|分数|得分)[_ ](.+)", re.I)


def _role(name: str) -> str | None:
    if _CLASS_SCORE.fullmatch(name):
        return "class score"
    words = re.sub(r"[_\s-]+", " ", split_header(name)[0]).casefold()
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, words)), None)


def holds_predictions(file: TableFile) -> bool:
    """A label alone does not count: Tektronix has a row of that name above its samples."""
    return bool({*map(_role, find_header(file.head, _role).cells)} - {None, "time", "label"})


@dataclass
class _Scores:
    classes: list[str]
    outputs: NDArray[np.float64] | None = None
    score_class: str | None = None
    threshold: float | None = None
    warnings: list[str] = field(default_factory=list)


def read_predictions(file: TableFile, context: ImportContext) -> ImportedFile:
    path = file.path
    file = file if file.is_in_memory else TableFile.whole(path)
    table = read_table(file, _role)
    if {"phase", "origin"} <= {*table.columns}:  # Our own export, in which warm-ups are rows too.
        table = table[table["phase"] == Phase.ACCURACY.name.lower()]
    else:
        _refuse_tallies(path, table)
    if table.empty:
        raise InputError(f"{path} holds no prediction.")
    columns = _columns_by_role(path, table)
    labels, predictions = (
        ClassColumn(path, columns[role]) if role in columns else None
        for role in ("label", "prediction")
    )
    named = [column for column in (labels, predictions) if column]
    class_scores = [name for name in table.columns if _role(name) == "class score"]
    if class_scores:
        scores = _class_scores(file, table, class_scores, named)
    else:
        classes, warnings = find_classes(named)
        scores = _Scores(classes, warnings=warnings + _check_overlap(path, labels, predictions))
        if "score" in columns:
            values = _numbers(file, columns["score"])
            _take_lone_score(path, scores, values, predictions, context.options)
    rows = new_rows(len(table), Phase.ACCURACY, input_index=np.arange(len(table)))
    for name, column in (("label", labels), ("prediction", predictions)):
        rows[name] = column.indices(scores.classes) if column else -1
    if labels is None:
        scores.warnings.append(f'Accuracy is unknown, since {path.name} has no column "label".')
    if "time" in columns:
        times_s = read_times(path, columns["time"], context.options.time_unit)
        rows["unix_time_s"] = np.nan if times_s is None else times_s
        if times_s is None:
            scores.warnings.append(
                f'"{columns["time"].name}" was left out: it holds neither dates nor rising times '
                "with a unit, which --time-unit can give."
            )
    setup = Setup(
        Origin.IMPORTED,
        dataset=DatasetFacts("imported predictions", tuple(scores.classes), size=len(table)),
        score_class=scores.score_class,
        score_threshold=scores.threshold,
        warnings=tuple(scores.warnings),
    )
    has_lone_score = scores.outputs is not None and not class_scores
    used = ("time_unit", "positive", "threshold") if has_lone_score else ("time_unit",)
    return ImportedFile(setup, used, rows=[Rows(rows, scores.outputs)])


def _refuse_tallies(path: Path, table: pd.DataFrame) -> None:
    for name, column in table.items():
        if str(name).casefold() in ("count", "数量") and not (column == 1).all():
            raise InputError(
                f'{path} has a column "{name}", but each row is taken as one inference. '
                "List every inference or, if that column counts something else, rename it."
            )


def _columns_by_role(path: Path, table: pd.DataFrame) -> dict[str, "pd.Series[Any]"]:
    columns: dict[str, pd.Series[Any]] = {}
    for position, name in enumerate(table.columns):
        column, role = table.iloc[:, position], _role(name)
        if role in ("time", "score") and (column.isna() | (column == "")).all():
            continue
        if role == "time" and role in columns:
            # A date and a time of day stand side by side; of numbers, the first counts.
            if column.dtype.kind == columns[role].dtype.kind == "O":
                columns[role] = (columns[role] + " " + column).rename(name)
        elif role in columns and role != "class score":
            raise InputError(
                f'{path} has two columns for the {role}: "{columns[role].name}" and "{name}". '
                "Remove or rename one."
            )
        elif role:
            columns[role] = column
    if not columns.keys() - {"label", "time"}:
        raise InputError(f"{path} has neither predictions nor scores in its rows.")
    return columns


def _numbers(file: TableFile, column: "pd.Series[Any]") -> NDArray[np.float64]:
    values = file.numbers(column, str(column.name))
    if not (finite := np.isfinite(values)).all():
        line = column.index[~finite][0]
        raise InputError(f'{file.path}, line {line}: "{column.name}" is missing or infinite.')
    return values


def _class_scores(
    file: TableFile, table: pd.DataFrame, names: list[str], named: list[ClassColumn]
) -> _Scores:
    spellings = {class_key(name): name for name in find_classes(named)[0]}
    headed = [class_name(_CLASS_SCORE.sub(r"\1", name)) for name in names]
    classes = [spellings.get(class_key(name), name) for name in headed]
    if len({*map(class_key, classes)}) < len(classes):
        raise InputError(f"{file.path} has two score columns for one class: {listing(names)}.")
    outputs = np.column_stack([_numbers(file, table[name]) for name in names])
    for column in named:
        if outside := column.first_outside(classes):
            raise InputError(
                f'{file.path}, line {outside[0]}: the class "{outside[1]}" has no column '
                f'"score_{outside[1]}". The score columns are for {listing(classes)}.'
            )
    return _Scores(classes, outputs)


def _check_overlap(
    path: Path, labels: ClassColumn | None, predictions: ClassColumn | None
) -> list[str]:
    if not labels or not predictions:
        return []
    strangers = sorted(predictions.keys - labels.keys)
    is_score = all(re.fullmatch(r"-?\d+\.\d+(e-\d+)?", key) for key in strangers) and strangers
    if is_score or (not labels.keys & predictions.keys and len(labels.keys) > 1):
        raise InputError(
            f"{path}: the predictions ({listing(strangers[:4])}) are not among the labels "
            f"({listing(sorted(labels.keys)[:4])}). Write classes the same way in both columns, "
            'and name a column of scores "score".'
        )
    return [f"Predicted, but never a label: {listing(strangers)}."] if strangers else []


def _take_lone_score(
    path: Path,
    scores: _Scores,
    values: NDArray[np.float64],
    predictions: ClassColumn | None,
    options: ImportOptions,
) -> None:
    if len(scores.classes) > 2:
        if predictions is None:
            raise InputError(
                f"{path} has one score but {len(scores.classes)} classes "
                f'({listing(scores.classes)}). Add a column "prediction", or a column '
                '"score_<class>" for each class.'
            )
        scores.warnings.append("The score was left out: one score cannot rank over two classes.")
        return
    scores.classes, scores.score_class = two_classes(path, scores.classes, options.positive)
    scores.threshold, assumption = default_threshold(values)
    if predictions:
        predicted = predictions.indices(scores.classes)
        high = class_of_high_scores(values, predicted)
        # With one class predicted throughout, high scores fit only if it is the positive one.
        is_high = scores.threshold is not None and values.max() >= scores.threshold
        contradicts = is_high and scores.classes[predicted[0]] != scores.score_class
        if high is not None and options.positive is None:
            scores.score_class = scores.classes[high]
        elif options.positive is None and (len(predictions.keys) > 1 or contradicts):
            scores.score_class = scores.threshold = None
            scores.warnings.append(
                "The score was left out: no threshold on it gives the predictions, so it may be "
                "a confidence. If it is one class's score, name that class with --positive."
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
    if options.threshold is not None:
        scores.threshold = options.threshold
    elif assumption:
        scores.warnings.append(f"{assumption} --threshold sets one.")
