"""Tables with named columns, from CSV or a workbook, as people really save them."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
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
from core.tables.table_file import TableFile, tidy_texts

_MOST_SUMMARY_ROWS = 8
_SAMPLED_CELLS = 100


def read_table(
    file: TableFile, is_key_column: Callable[[str], object], text_columns: Collection[str] = ()
) -> pd.DataFrame:
    """The named columns below any title rows, indexed by line number, without empty rows.

    A column of numbers has NaN where one is missing, and any other is text with "" there.
    `is_key_column` tells names that the header is expected to hold. `text_columns` stay text
    whatever they hold, so that 1.1 and 1.10 differ. The file must be in memory.
    """
    (table,) = read_table_parts(file, is_key_column, text_columns)
    return table


def read_table_parts(
    file: TableFile, is_key_column: Callable[[str], object], text_columns: Collection[str] = ()
) -> Iterator[pd.DataFrame]:
    """As `read_table`, also for a streamed file. A column's type may differ between the parts."""
    header = find_header(file.head, is_key_column)
    below = [row for row in file.head if row.line > header.line and not row.is_comment]
    if not below:
        raise InputError(f"{file.path} has no rows below its header.")
    names = {number: name for number, name in enumerate(header.cells) if name}
    as_text = [number for number, name in names.items() if name in text_columns]
    for raw in file.chunks(below[0].line, width_under(header, below), lacks_exponent, as_text):
        table = _without_other_rows(file, raw, names)[list(names)]
        for number, dtype in zip(names, table.dtypes, strict=True):
            if dtype.kind not in "fiu":
                table[number] = _tidy_column(file, table[number], number in as_text)
        yield _without_empty_rows(table).set_axis(list(names.values()), axis=1)


def _without_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    is_empty = np.ones(len(table), bool)
    for _, column in table.items():  # Each column is looked at only where those before are empty.
        rest = column[is_empty]
        is_empty[is_empty] = (rest.isna() | (rest == "")).to_numpy()
        if not is_empty.any():
            return table
    return table[~is_empty]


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
    last = raw[first].dropna().tail(_MOST_SUMMARY_ROWS)[::-1]
    for line, name in zip(last.index, last, strict=True):
        values = [_text(cell).rstrip("% ") for cell in raw.loc[line].dropna().iloc[1:]]
        is_total = is_summary(_text(name)) and all(map(is_number, filter(None, values)))
        if not is_total or (raw[first] == name).sum() > 1:  # What repeats is a class.
            break
        file.note_summary_row(line, _text(name))
        others.append(line)
    return raw.drop(others)


def _text(cell: object) -> str:
    return tidy(str(cell))


def _tidy_column(file: TableFile, column: "pd.Series[Any]", as_text: bool) -> Any:
    cells = tidy_texts(column).to_numpy()
    joined = "".join(cells)
    for line, cell in zip(column.index, cells, strict=True) if "\n" in joined else ():
        if "\n" in cell and _holds_rows(file, cell):
            raise InputError(
                f"{file.path}, line {line} has a quotation mark that takes in the rows below it. "
                "Remove it."
            )
    if DITTO in joined:  # It stands for the cell above.
        is_ditto = cells == DITTO
        above = np.maximum.accumulate(np.arange(len(cells)) * (~is_ditto & (cells != "")))
        cells = np.where(is_ditto, cells[above], cells)
    if not as_text and all(file.number(cell) is not None for cell in cells[:_SAMPLED_CELLS]):
        with suppress(InputError):  # It has text further down.
            numbers = file.numbers(pd.Series(cells, column.index, object), "")
            if not np.isnan(numbers).all():
                return numbers
    return pd.Series(cells, column.index, object)


def _holds_rows(file: TableFile, cell: str) -> bool:
    """A note may have several lines, but they are not shaped like the table's rows."""
    rows = [line.split(file.separator) for line in cell.split("\n")[1:]]
    width = usual_width(row.width for row in file.head)
    return any(len(row) == width and not row[-1].startswith(" ") for row in rows)
