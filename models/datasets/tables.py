"""Datasets kept as a table: a row per input, with its label in a column."""

import math
from pathlib import Path

import numpy as np

from core.errors import InputError
from core.tables.cells import is_missing_class
from core.tables.named_columns import read_table
from core.tables.table_file import TableFile
from core.workload import TensorFacts
from models.datasets.stored import StoredDataset

_LABEL_COLUMNS = {"label", "class", "target", "标签", "类别"}


def _is_label(column: str) -> bool:
    return column.casefold() in _LABEL_COLUMNS


def read_table_dataset(path: Path, model_input: TensorFacts) -> StoredDataset:
    file = TableFile.whole(path)
    table = read_table(file, _is_label)
    # A column with no name is the row number that pandas writes.
    table = table.drop(columns="", errors="ignore")
    label_columns = [name for name in table.columns if _is_label(name)]
    if len(label_columns) != 1:
        raise InputError(f'{path} needs one column "label", and has {len(label_columns)}.')
    labels = table.pop(label_columns[0])
    if (unlabelled := labels.map(str).map(is_missing_class)).any():
        raise InputError(f"{path}, line {labels.index[unlabelled][0]}: the label is missing.")
    if table.shape[1] != (wanted := math.prod(model_input.shape)):
        raise InputError(
            f"{path} has {table.shape[1]} columns besides the label, but the model takes "
            f"{wanted} values, of shape {model_input.shape}. Remove any column of names or times."
        )
    values = np.column_stack([file.numbers(column, str(name)) for name, column in table.items()])
    if not (finite := np.isfinite(values)).all():
        row, column = np.argwhere(~finite)[0]
        raise InputError(
            f'{path}, line {table.index[row]}: "{table.columns[column]}" is missing or infinite.'
        )
    # Text has no types, so 3 and 3.0 are alike: whole numbers may be quantised values.
    is_whole = (values == np.rint(values)).all() and np.abs(values).max() < 2**31
    return StoredDataset(
        values.astype(np.int32) if is_whole else values,
        labels.to_numpy(None if labels.dtype.kind in "fiu" else str),
    )
