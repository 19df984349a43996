"""Tables with named columns, from CSV or a workbook, as people really save them."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from core.errors import InputError
from core.tables.cells import Row, is_number, tidy
from core.tables.table_file import TableFile


def read_table(file: TableFile, is_key_column: Callable[[str], object]) -> pd.DataFrame:
    """The table below any title rows, indexed by line number, without its empty rows.

    A column of numbers has NaN where one is missing, and any other is text with "" there.
    `is_key_column` tells names that the header is expected to hold. The file must be in memory.
    """
    header = find_header(file.head, is_key_column)
    below = [row for row in file.head if row.line > header.line]
    if not below:
        raise InputError(f"{file.path} has no rows below its header.")
    width = max(len(header.cells), _usual_width(below))
    (raw,) = file.chunks(below[0].line, width)
    columns = {
        number: _tidy_column(file, raw[number], header.cell(number)) for number in range(width)
    }
    table = pd.DataFrame(columns, index=raw.index)
    empty = table.isna() | (table == "")
    kept = [number for number in range(width) if header.cell(number) or not empty[number].all()]
    repeats_header = raw[kept[0]] == header.cell(kept[0])  # As when files are joined end to end.
    table = table.loc[~(empty.all(axis=1) | repeats_header), kept]
    table.columns = pd.Index([header.cell(number) for number in kept])
    return table


def find_header(head: list[Row], is_key_column: Callable[[str], object]) -> Row:
    """The first row with the most key names in it."""
    return max(head, key=lambda row: len({*filter(is_key_column, _texts(row))}))


def _texts(row: Row) -> list[str]:
    return [cell for cell in row.cells if cell and not is_number(cell)]


def _usual_width(rows: list[Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _tidy_column(file: TableFile, column: "pd.Series[Any]", name: str) -> Any:
    if column.dtype.kind in "fiu":
        return column
    codes, found = pd.factorize(column)
    cells = [tidy(str(cell)) for cell in found]
    # The name turns up again where files were joined end to end.
    numbers = [np.nan if cell == name else file.number(cell) for cell in cells]
    if None not in numbers and any(map(is_number, cells)):
        return np.array([*numbers, np.nan])[codes]
    return np.array([*cells, ""], object)[codes]
