"""Tables of numbers with an optional label: a row for each input, or for each instant of one."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.errors import InputError, Setting
from core.tables.cells import Row, is_missing_class, is_number
from core.tables.named_columns import read_table_parts
from core.tables.table_file import TableFile
from core.workload import ModelFacts
from models.datasets.stored import InputFile, StoredDataset, blocks, check_size

_LABEL_COLUMNS = {"label", "labels", "class", "target", "activity", "标签", "类别"}
_TARGET_COLUMN = re.compile(r"(target|label)[_ ]?\w+", re.IGNORECASE)  # One of several real values.
_LARGEST_WHOLE_BYTES = 2**24  # Reading a file whole takes four times its size.
_FILE_COLUMNS = {"file", "filename", "file_name", "fname", "path", "image"}


def _is_label(column: str) -> bool:
    return column.casefold() in _LABEL_COLUMNS


class InputTable:
    """Columns are taken out one by one, and what is left are the inputs' values."""

    def __init__(self, path: Path) -> None:
        self._path = path
        is_large = path.is_file() and path.stat().st_size > _LARGEST_WHOLE_BYTES
        self._file = file = TableFile.streamed(path) if is_large else TableFile.whole(path)
        check_size(file.size_bytes, path)
        header = _header(file.head)
        self.has_header = header is not None
        parts: Iterator[pd.DataFrame]
        if header is None:
            first = next(filter(_holds_numbers, file.head))
            chunks = file.chunks(first.line, len(first.cells))
            parts = (
                chunk.dropna(how="all").rename(columns=lambda n: str(n + 1)) for chunk in chunks
            )
        else:
            names = set(header.cells)
            parts = read_table_parts(file, names.__contains__, [*filter(_is_label, names)])
        self._parts: list[pd.DataFrame] = []
        value_count = 0
        for part in parts:
            self._parts.append(part)
            check_size(8 * (value_count := value_count + part.size), path)
        if not value_count:
            raise InputError(f"{path} has no rows.")
        self.columns: list[str] = list(self._parts[0].columns)
        if twice := [name for name, count in Counter(self.columns).items() if count > 1]:
            raise InputError(f'{path} has two columns "{twice[0]}".')

    @property
    def warnings(self) -> tuple[str, ...]:
        encoding = self._file.legacy_encoding
        taken = f"{self._path.name} is not Unicode, and was read as {encoding}."
        return (*self._file.warnings, *[taken] * bool(encoding))

    def column(self, name: str) -> "pd.Series[Any]":
        return pd.concat([part[[name]] for part in self._parts])[name]

    def pop(self, name: str) -> "pd.Series[Any]":
        self.columns.remove(name)
        return self.column(name)

    def pop_labels(self) -> NDArray[Any] | None:
        names = [name for name in self.columns if _is_label(name)]
        if len(names) > 1:
            raise InputError(f'{self._path} needs one column "label", and has {len(names)}.')
        if not names:
            return None
        column = self.pop(names[0])
        codes, found = column.factorize()
        texts = [str(text) for text in found]
        if (missing := np.array([*map(is_missing_class, texts)])[codes]).any():
            line = column.index[missing][0]
            raise InputError(f"{self._path}, line {line}: the label is missing.")
        numbers = [self._file.number(text) if is_number(text) else None for text in texts]
        # 1 and 1.0 are one class, but 1.1 and 1.10 are two.
        fractions = [number for number in numbers if number is not None and number % 1]
        are_names = None in numbers or len(set(fractions)) < len(fractions)
        return np.take(np.array(texts if are_names else numbers), codes)

    def drop_text_columns(self) -> None:
        """Leave out names and remarks. One number in a column makes its text an error instead."""
        types = self._parts[0].dtypes
        for name in [name for name in self.columns if types[name].kind == "O"]:
            if not any(is_number(str(cell)) for cell in self.column(name).unique()):
                self._file.warnings.append(f'{self._path.name}: the column "{name}" was left out.')
                self.columns.remove(name)

    def pop_numbers(self, names: Sequence[str]) -> NDArray[np.float64]:
        self.columns = [name for name in self.columns if name not in names]
        return np.concatenate([self._numbers(part, names) for part in self._parts])

    def pop_rest(self) -> NDArray[np.float64]:
        """Each part is freed as it is copied, so that the table is never held twice."""
        values = np.empty((sum(map(len, self._parts)), len(self.columns)))
        stop = len(values)
        while self._parts:
            numbers = self._numbers(self._parts.pop(), self.columns)
            values[stop - len(numbers) : stop] = numbers
            stop -= len(numbers)
        return values

    def _numbers(self, part: pd.DataFrame, names: Sequence[str]) -> NDArray[np.float64]:
        values = np.column_stack([self._file.numbers(part[name], name) for name in names])
        if not (finite := np.isfinite(values)).all():
            row, column = np.argwhere(~finite)[0]
            where = f"{self._path}, line {part.index[row]}"
            raise InputError(f'{where}: "{names[column]}" is missing or infinite.')
        return values


def _holds_numbers(row: Row) -> bool:
    return not row.is_comment and any(map(is_number, row.cells[1:] or row.cells))


def _header(head: list[Row]) -> Row | None:
    """The row that names the label, or else the last row of text above the numbers."""
    if header := next((row for row in head if any(map(_is_label, row.cells))), None):
        return header
    names = [cell for cell in head[0].cells if cell]
    if len(names) > 2 and names == [*map(str, range(len(names)))]:
        return head[0]  # pandas numbers the columns where they have no names.
    for above, row in itertools.pairwise([None, *head]):
        if row and _holds_numbers(row):
            return above if above and len(above.cells) >= len(row.cells) else None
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
    if len(table.columns) != sum(sizes) and not (is_raw and table.columns):
        problem = 'and no column "label"' if labels is None else "besides the label"
        shapes = " and ".join(str(tensor.shape) for tensor in model.inputs)
        raise InputError(
            f"{path} has {len(table.columns)} columns {problem}, but the model takes {sum(sizes)} "
            f"values, of shape {shapes}. Remove any column of names or times. If each row is an "
            "instant of one recording, cut it with ",
            Setting("window"),
            ".",
        )
    values: NDArray[Any] = table.pop_rest()
    # Text has no types, so 3 and 3.0 are alike: whole numbers may be quantised values.
    if all((np.abs(block) < 2**31).all() and not (block % 1).any() for _, block in blocks(values)):
        values = values.astype(np.int32)
    parts = [values] if is_raw else np.split(values, np.cumsum(sizes)[:-1], axis=1)
    return StoredDataset(tuple(parts), labels, warnings=table.warnings)
