"""Tables of numbers with an optional label: a row for each input, or for each instant of one."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError, Setting
from core.tables.cells import Row, is_missing_class, is_number
from core.tables.named_columns import find_header, read_table
from core.tables.table_file import TableFile
from core.workload import ModelFacts
from models.datasets.stored import InputFile, StoredDataset

_LABEL_COLUMNS = {"label", "labels", "class", "target", "activity", "标签", "类别"}
_TARGET_COLUMN = re.compile(r"(target|label)[_ ]?\w+", re.IGNORECASE)  # One of several real values.
_FILE_COLUMNS = {"file", "filename", "file_name", "fname", "path", "image"}


def _is_label(column: str) -> bool:
    return column.casefold() in _LABEL_COLUMNS


class InputTable:
    """Columns are taken out one by one, and what is left are the inputs' values."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = file = TableFile.whole(path)
        header = _header(file.head)
        self.has_header = header is not None
        if header is None:
            first = next(row for row in file.head if not row.is_comment)
            (table,) = file.chunks(first.line, len(first.cells))
            self._table = table.dropna(how="all").rename(columns=lambda number: str(number + 1))
        else:
            names = set(header.cells)
            self._table = read_table(file, names.__contains__, [*filter(_is_label, names)])
        if self._table.empty:
            raise InputError(f"{path} has no rows.")
        if (twice := self._table.columns.duplicated()).any():
            raise InputError(f'{path} has two columns "{self._table.columns[twice][0]}".')

    @property
    def columns(self) -> list[str]:
        return list(self._table.columns)

    @property
    def warnings(self) -> tuple[str, ...]:
        encoding = self._file.legacy_encoding
        taken = (
            [f"{self._path.name} is not Unicode, and was read as {encoding}."] if encoding else []
        )
        return (*self._file.warnings, *taken)

    def column(self, name: str) -> NDArray[Any]:
        return self._table[name].to_numpy()

    def pop(self, name: str) -> NDArray[Any]:
        return self._table.pop(name).to_numpy()

    def pop_labels(self) -> NDArray[Any] | None:
        names = [name for name in self.columns if _is_label(name)]
        if len(names) > 1:
            raise InputError(f'{self._path} needs one column "label", and has {len(names)}.')
        if not names:
            return None
        codes, found = self._table.pop(names[0]).factorize()
        texts = [str(text) for text in found]
        if (missing := np.array([*map(is_missing_class, texts)])[codes]).any():
            line = self._table.index[missing][0]
            raise InputError(f"{self._path}, line {line}: the label is missing.")
        numbers = [self._file.number(text) if is_number(text) else None for text in texts]
        # 1 and 1.0 are one class, but 1.1 and 1.10 are two.
        fractions = [number for number in numbers if number is not None and number % 1]
        are_names = None in numbers or len(set(fractions)) < len(fractions)
        return np.take(np.array(texts if are_names else numbers), codes)

    def drop_text_columns(self) -> None:
        """Leave out names and remarks. One number in a column makes its text an error instead."""
        for name in [name for name, dtype in self._table.dtypes.items() if dtype.kind == "O"]:
            if not any(is_number(str(cell)) for cell in self._table[name].unique()):
                self._file.warnings.append(f'{self._path.name}: the column "{name}" was left out.')
                del self._table[name]

    def pop_numbers(self, names: Sequence[str]) -> NDArray[np.float64]:
        values = np.empty((len(self._table), len(names)))
        for number, name in enumerate(names):
            values[:, number] = self._file.numbers(self._table[name], name)
        if not (finite := np.isfinite(values)).all():
            row, column = np.argwhere(~finite)[0]
            where = f"{self._path}, line {self._table.index[row]}"
            raise InputError(f'{where}: "{names[column]}" is missing or infinite.')
        self._table = self._table.drop(columns=list(names))
        return values

    def values(self) -> NDArray[np.float64]:
        return self.pop_numbers(self.columns)


def _header(head: list[Row]) -> Row | None:
    """The row that names the label, or else the last row of text above the numbers."""
    if any(map(_is_label, (header := find_header(head, _is_label)).cells)):
        return header
    above = None
    for row in head:
        # pandas numbers the columns where they have no names.
        counts_up = [*filter(None, row.cells)] == [*map(str, range(sum(map(bool, row.cells))))]
        if any(map(is_number, row.cells[1:] or row.cells)) and not row.is_comment:
            is_header = counts_up and row is head[0] and len(row.cells) > 2
            if is_header or above is None or len(above.cells) >= len(row.cells) - 1:
                return row if is_header else above
            return None
        above = row
    return head[0]


def listed_files(table: InputTable, path: Path) -> list[InputFile]:
    """The inputs of a table that has a column of file names, or else nothing."""
    column = next((name for name in table.columns if name.casefold() in _FILE_COLUMNS), None)
    if column is None or not any(map(_is_label, table.columns)) or len(table.columns) > 2:
        return []
    labels, names = table.pop_labels(), [str(name).replace("\\", "/") for name in table.pop(column)]
    assert labels is not None
    return [
        InputFile(path.parent, name, label)
        for name, label in zip(names, labels.tolist(), strict=True)
    ]


def table_dataset(table: InputTable, path: Path, model: ModelFacts, is_raw: bool) -> StoredDataset:
    """With `is_raw`, the user's own code makes the model's input from a row of any length."""
    sizes = [math.prod(tensor.shape) for tensor in model.inputs]
    labels = table.pop_labels()
    if labels is not None and len(table.columns) > sum(sizes):
        table.drop_text_columns()
    if labels is None and len(table.columns) > sum(sizes):
        targets = [name for name in table.columns if _TARGET_COLUMN.fullmatch(name)]
        # Beside x and z, "y" is an axis of a sensor.
        if not targets and "z" not in map(str.casefold, table.columns):
            targets = [name for name in table.columns if name.casefold() == "y"]
        labels = table.pop_numbers(targets) if targets else None
    if len(table.columns) != sum(sizes) and not is_raw:
        problem = 'and no column "label"' if labels is None else "besides the label"
        shapes = " and ".join(str(tensor.shape) for tensor in model.inputs)
        raise InputError(
            f"{path} has {len(table.columns)} columns {problem}, but the model takes {sum(sizes)} "
            f"values, of shape {shapes}. Remove any column of names or times. If each row is an "
            "instant of one recording, cut it with ",
            Setting("window"),
            ".",
        )
    values: NDArray[Any] = table.values()
    # Text has no types, so 3 and 3.0 are alike: whole numbers may be quantised values.
    if (values == np.rint(values)).all() and np.abs(values).max() < 2**31:
        values = values.astype(np.int32)
    parts = [values] if is_raw else np.split(values, np.cumsum(sizes)[:-1], axis=1)
    return StoredDataset(tuple(parts), labels, warnings=table.warnings)
