"""Tables with named columns, from CSV or a workbook, as people really save them."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from core.errors import InputError
from core.tables.cells import (
    DITTO,
    Row,
    is_number,
    is_summary,
    lacks_exponent,
    tidy,
    usual_width,
    width_under,
)
from core.tables.table_file import TableFile

_MOST_SUMMARY_ROWS = 8


def read_table(
    file: TableFile, is_key_column: Callable[[str], object], text_columns: Collection[str] = ()
) -> pd.DataFrame:
    """The named columns below any title rows, indexed by line number, without empty rows.

    A column of numbers has NaN where one is missing, and any other is text with "" there.
    `is_key_column` tells names that the header is expected to hold. `text_columns` stay text
    whatever they hold, so that 1.1 and 1.10 differ. The file must be in memory.
    """
    header = find_header(file.head, is_key_column)
    below = [row for row in file.head if row.line > header.line and not row.is_comment]
    if not below:
        raise InputError(f"{file.path} has no rows below its header.")
    names = {number: name for number, name in enumerate(header.cells) if name}
    as_text = [number for number, name in names.items() if name in text_columns]
    (raw,) = file.chunks(below[0].line, width_under(header, below), lacks_exponent, as_text)
    raw = _without_other_rows(file, raw, names)
    columns = {number: _tidy_column(file, raw[number], number in as_text) for number in names}
    table = pd.DataFrame(columns, index=raw.index)
    table = table[~(table.isna() | (table == "")).all(axis=1)]
    table.columns = pd.Index(list(names.values()))
    return table


def find_header(head: list[Row], is_key_column: Callable[[str], object]) -> Row:
    """The first row with the most key names in it."""
    return max(head, key=lambda row: len({*filter(is_key_column, _texts(row))}))


def _texts(row: Row) -> list[str]:
    return [cell for cell in row.cells if cell and not is_number(cell)]


def _without_other_rows(file: TableFile, raw: pd.DataFrame, names: dict[int, str]) -> pd.DataFrame:
    """Leave out totals at the end, and the header where files were joined end to end."""
    first = next(iter(names))
    if raw[first].dtype.kind != "O":
        return raw
    suspects = raw.loc[raw[first] == names[first], list(names)]
    others = [
        line for line, *cells in suspects.itertuples() if [*map(_text, cells)] == [*names.values()]
    ]
    for line, name in raw[first].dropna().tail(_MOST_SUMMARY_ROWS)[::-1].items():
        values = [_text(cell).rstrip("% ") for cell in raw.loc[line].dropna().iloc[1:]]
        is_class = (raw[first] == name).sum() > 1
        if not is_summary(_text(name)) or is_class or not all(map(is_number, filter(None, values))):
            break
        file.note_summary_row(int(str(line)), _text(name))
        others.append(line)
    return raw.drop(others)


def _text(cell: object) -> str:
    return tidy(str(cell))


def _tidy_column(file: TableFile, column: "pd.Series[Any]", as_text: bool) -> Any:
    if column.dtype.kind in "fiu":
        return column
    codes, found = pd.factorize(column)
    cells = [_text(cell) for cell in found]
    for code, cell in enumerate(cells):
        if "\n" in cell and _holds_rows(file, cell):
            raise InputError(
                f"{file.path}, line {column.index[codes == code][0]} has a quotation mark that "
                "takes in the rows below it. Remove it."
            )
    if DITTO in cells:  # It stands for the cell above.
        is_own = np.array([*(cell != DITTO for cell in cells), True])[codes]
        codes = codes[np.maximum.accumulate(np.arange(len(codes)) * is_own)]
    if not as_text and any(map(is_number, cells)):
        numbers = [np.nan if cell == DITTO else file.number(cell) for cell in cells]
        if None not in numbers:
            return np.array([*numbers, np.nan])[codes]
    return np.array([*cells, ""], object)[codes]


def _holds_rows(file: TableFile, cell: str) -> bool:
    """A note may have several lines, but they are not shaped like the table's rows."""
    rows = [line.split(file.separator) for line in cell.split("\n")[1:]]
    width = usual_width(row.width for row in file.head)
    return any(len(row) == width and not row[-1].startswith(" ") for row in rows)
