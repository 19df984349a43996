"""Tables of predictions: labels with predictions or scores, as classes or as real values."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.errors import InputError, Message, Setting
from core.tables.named_columns import find_header, read_table
from core.tables.table_file import TableFile
from core.workload import DatasetFacts, Task
from recordings.contents import DatasetArray, Origin, Phase, Setup
from recordings.importers.imported_file import ImportContext, ImportedFile, ImportedRows
from recordings.importers.options import AmbiguousError, ImportOptions
from recordings.importers.predictions.classes import ClassColumn, check_overlap, find_classes
from recordings.importers.predictions.columns import (
    PredictionColumns,
    find_columns,
    header_names,
    is_key_column,
)
from recordings.importers.predictions.scores import finite_numbers, read_scores
from recordings.importers.predictions.times import read_times
from recordings.importers.signals import listing
from recordings.rows import new_rows

_NAME = "imported predictions"
_OPTIONS = ("label_column", "prediction_column", "score_column", "time_column", "time_unit", "task")


def read_predictions(file: TableFile, context: ImportContext) -> ImportedFile:
    """The file must be in memory."""
    path, options = file.path, context.options
    columns = find_columns(path, header_names(file, options), options)
    is_regression = _is_regression(file, columns, options)
    as_text = [name for name in (columns.label, columns.prediction) if name and not is_regression]
    table = read_table(file, lambda name: is_key_column(name, options), as_text)
    first_rows = [list(table.columns), *table.head(20).astype(str).to_numpy().tolist()]
    table = table.loc[:, ~table.columns.duplicated()]
    is_export = {"phase", "origin"} <= {*table.columns}
    if is_export:  # Our own, in which warm-ups are rows too.
        table = table[table["phase"] == Phase.ACCURACY.name.lower()]
    else:
        _refuse_tallies(path, table)
    if table.empty:
        raise InputError(f"{path} holds no prediction.")
    filled = [name for name, cells in table.items() if any(map(_is_filled, cells))]
    columns = replace(columns, score=columns.score if columns.score in filled else None)

    rows = new_rows(len(table), Phase.ACCURACY, input_index=np.arange(len(table)))
    read = _read_values if is_regression else _read_classes
    part, used = read(file, table, columns, rows, options)
    warnings, roles = list(part.setup.warnings), dict(part.roles)
    if columns.label is None:
        missing = f'Accuracy is unknown, since {path.name} has no column "label". Name one with '
        warnings.append(Message(missing, Setting("label_column"), "."))
    if times := [name for name in columns.times if name in filled]:
        times_s = read_times(path, table[times], options.time_unit)
        if times_s is None:
            cause = "it holds neither dates nor rising times with a unit, which "
            warnings.append(
                Message(f'"{times[0]}" was left out: {cause}', Setting("time_unit"), " can give.")
            )
        else:
            rows["unix_time_s"], roles["Time"] = times_s, " + ".join(times)
    if (left_out := [str(n) for n in filled if n not in (*used, *times)]) and not is_export:
        warnings.append(f"These columns of {path.name} were left out: {listing(left_out)}.")
    setup = replace(part.setup, warnings=tuple(warnings))
    return replace(part, setup=setup, roles=roles, first_rows=first_rows)


def _is_filled(cell: Any) -> bool:
    return bool(cell != "" and pd.notna(cell))


def _refuse_tallies(path: Path, table: pd.DataFrame) -> None:
    for name, column in table.items():
        if str(name).casefold() in ("count", "数量") and not (column == 1).all():
            raise InputError(
                f'{path} has a column "{name}", but each row is taken as one inference. '
                "List every inference or, if that column counts something else, rename it."
            )


def _is_regression(file: TableFile, columns: PredictionColumns, options: ImportOptions) -> bool:
    """Unless the user says so: if the first predictions are fractions that no label equals."""
    if options.task or not (columns.label and columns.prediction):
        return options.task == "regression"
    header = find_header(file.head, lambda name: is_key_column(name, options))

    def numbers(name: str) -> set[float]:
        cells = (row.cell(header.cells.index(name)) for row in file.head if row.line > header.line)
        return {
            value
            for cell in cells
            if (value := file.number(cell)) is not None and not np.isnan(value)
        }

    true, predicted = numbers(columns.label), numbers(columns.prediction)
    # With labels of two values, a fraction is more likely a score.
    return len(true) > 2 and any(value % 1 > 0 for value in predicted - true)


def _read_values(
    file: TableFile,
    table: pd.DataFrame,
    columns: PredictionColumns,
    rows: NDArray[Any],
    options: ImportOptions,
) -> tuple[ImportedFile, list[str]]:
    if columns.prediction is None:
        raise _no_answers(file.path, table, columns)
    outputs = finite_numbers(file, table[columns.prediction])[:, None]
    arrays, roles = {}, {"Predicted value": columns.prediction}
    if columns.label:
        arrays[DatasetArray.TARGETS] = finite_numbers(file, table[columns.label])[:, None]
        roles["True value"] = columns.label
    dataset = DatasetFacts(_NAME, (), Task.REGRESSION, size=len(table))
    part = ImportedFile(
        "Predictions of a regression",
        Setup(Origin.IMPORTED, dataset=dataset),
        _OPTIONS,
        rows=[ImportedRows(rows, outputs)],
        arrays=arrays,
        roles=roles,
    )
    return part, list(roles.values())


def _read_classes(
    file: TableFile,
    table: pd.DataFrame,
    columns: PredictionColumns,
    rows: NDArray[Any],
    options: ImportOptions,
) -> tuple[ImportedFile, list[str]]:
    """Fills in the rows. Also returns the columns that it used."""
    labels, predictions = (
        ClassColumn(file.path, table[name]) if name else None
        for name in (columns.label, columns.prediction)
    )
    named = [column for column in (labels, predictions) if column]
    classes, warnings = find_classes(named)
    scores = read_scores(file, table, columns, classes, labels, predictions, options)
    if predictions is None and scores.outputs is None:
        raise _no_answers(file.path, table, columns)
    if len(scores.columns) < 2:
        warnings += check_overlap(file.path, labels, predictions)
    for field, column in (("label", labels), ("prediction", predictions)):
        rows[field] = column.indices(scores.classes) if column else -1
    setup = Setup(
        Origin.IMPORTED,
        dataset=DatasetFacts(_NAME, tuple(scores.classes), size=len(table)),
        score_class=scores.score_class,
        score_threshold=scores.threshold,
        warnings=(*warnings, *scores.warnings),
    )
    has_lone_score = scores.outputs is not None and len(scores.columns) == 1
    roles = {
        "Label": columns.label,
        "Prediction": columns.prediction,
        "Score": ", ".join(scores.columns[:12]) if scores.outputs is not None else None,
    }
    part = ImportedFile(
        "Predictions",
        setup,
        (*_OPTIONS, "positive", "threshold") if has_lone_score else _OPTIONS,
        rows=[ImportedRows(rows, scores.outputs)],
        roles={role: name for role, name in roles.items() if name},
    )
    return part, [*filter(None, (columns.label, columns.prediction)), *scores.columns]


def _no_answers(path: Path, table: pd.DataFrame, columns: PredictionColumns) -> AmbiguousError:
    others = [name for name in table.columns if name != columns.label]
    return AmbiguousError(
        f"{path} has no column that is clearly the predictions or the scores, among "
        f"{listing(others)}. Name it with ",
        Setting("prediction_column"),
        " or ",
        Setting("score_column"),
        ".",
        choices=others,
    )
