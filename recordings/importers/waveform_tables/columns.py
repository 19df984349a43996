"""Gives each column of a waveform table its names and its unit, and reads its values."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.errors import InputError
from core.tables.cells import Row, is_missing, is_number, tidy
from core.tables.table_file import TableFile
from recordings.importers.clock import is_clock
from recordings.importers.headers import Unit, parse_unit, split_header
from recordings.importers.waveform_tables.layout import (
    QUANTITY,
    SIGNAL_UNIT_KEYS,
    TableLayout,
    setting_key,
)

_TIME_UNIT_KEYS = ("horizontalunits", "xunits")
_SOURCE_KEYS = ("source", "tracename")
_INDEX_NAME = re.compile(
    r"samples?|sequence|points?|row|n|序号|.*#|(.*[ _])?(index|idx|id|number|num|no\.?|nr\.?)", re.I
)
_UNIT_COLUMN_NAME = re.compile(r".*units? ?\d*|column \d+|单位", re.I)
_READING_NAME = re.compile(r"^(reading|value|measurement)", re.I)
# Programs that write SI units without saying so: how their files begin, and their columns' units.
_IMPLIED_UNITS = {
    r"^#time,current|JS\d{3}-\w+\.\w$": {  # Joulescope.
        "s": r"time",
        "A": r"current|.*\.i",
        "V": r"voltage|.*\.v",
    },
    r"\bCurr (avg|min|max) \d": {"A": r"Curr \w+ \d", "V": r"Volt \w+ \d"},  # Keysight's N6705.
    r"^Base Time Seconds": {"s": r"Relative Time|Seconds"},  # Keithley.
}


@dataclass(frozen=True)
class TableColumn:
    number: int  # From 0.
    names: tuple[str, ...]  # The first is shown.
    cells: tuple[str, ...]  # The first few hundred that are not missing.
    unit: Unit | None
    unit_column: int | None = None  # Where each row gives its own unit. It may be this column.
    holds_codes: bool = False  # A scope's raw numbers, below a setting that says volts.

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def kind(self) -> str | None:
        return self.unit.kind if self.unit else None

    @property
    def is_index(self) -> bool:
        return _INDEX_NAME.fullmatch(self.name) is not None

    @property
    def is_clock(self) -> bool:
        return bool(self.cells) and is_clock(self.cells[0])


def name_columns(layout: TableLayout) -> list[TableColumn]:
    columns = [_from_headers(number, layout) for number in range(layout.width)]
    columns = [_with_row_units(column, columns) for column in columns]
    lines = "\n".join(",".join(row.cells) for row in layout.above)
    for sign, units in _IMPLIED_UNITS.items():
        if re.search(sign, lines, re.M | re.I):
            columns = [_with_implied_unit(column, units) for column in columns]
    return columns


def _from_headers(number: int, layout: TableLayout) -> TableColumn:
    headers = layout.headers
    names: list[str] = []
    unit = None
    for row in headers:
        cell = "" if is_missing(row.cell(number)) else row.cell(number)
        name, own_unit = split_header(cell)
        is_units_row = row is not headers[-1] or (parse_unit(row.cell(0)) and "B" not in row.cells)
        if cell.upper() in ("A", "D", "H") and not is_units_row:  # A channel's letter.
            name, own_unit = cell, None
        unit = unit or own_unit
        names += [name, cell] if name else []
    names += [row.cell(number) for row in headers if not is_missing(row.cell(number))]
    cells = tuple(cell for row in layout.samples if not is_missing(cell := row.cell(number)))
    return TableColumn(
        number, tuple(dict.fromkeys(names)) or (f"column {number + 1}",), cells, unit
    )


def _with_row_units(column: TableColumn, columns: list[TableColumn]) -> TableColumn:
    """Multimeters write a unit after each reading, in its cell or in the next."""
    first = column.cells[0] if column.cells else ""
    if (found := QUANTITY.match(first)) and (unit := parse_unit(found[2])):
        return replace(column, unit=column.unit or unit, unit_column=column.number)
    # The readings stand to the left of their units, unless a name says otherwise.
    for step in (1, -1) if is_number(first) else ():
        beside, beyond = (_at(columns, column.number + count * step) for count in (1, 2))
        if not (beside and beside.cells and _UNIT_COLUMN_NAME.fullmatch(beside.name)):
            continue
        is_own = _READING_NAME.search(column.name) or (
            step == 1 and not (beyond and _READING_NAME.search(beyond.name))
        )
        if is_own and column.kind != "s" and (unit := parse_unit(beside.cells[0])):
            return replace(column, unit=unit, unit_column=beside.number)
    return column


def _at(columns: list[TableColumn], number: int) -> TableColumn | None:
    return columns[number] if 0 <= number < len(columns) else None


def _with_implied_unit(column: TableColumn, units: dict[str, str]) -> TableColumn:
    implied = (
        Unit(kind, 1) for kind, names in units.items() if re.fullmatch(names, column.name, re.I)
    )
    return replace(column, unit=column.unit or next(implied, None))


def with_settings(column: TableColumn, layout: TableLayout, is_time: bool = False) -> TableColumn:
    """Take what the header lacks from "key, value" cells above or beside the samples."""
    unit_keys = _TIME_UNIT_KEYS if is_time else SIGNAL_UNIT_KEYS
    source, unit = "", None
    for key, value in _settings(column, layout):
        if key in unit_keys:
            unit = parse_unit(value.rpartition(":")[2])  # Siglent writes "CH1:V".
        elif key in _SOURCE_KEYS and not is_time:
            source = value
    names = tuple(dict.fromkeys((source, *column.names))) if source else column.names
    cells = {cell.lstrip("+-") for cell in column.cells}
    is_whole = len(cells) > 1 and "".join(cells).isdecimal()
    holds_codes = is_whole and not column.unit and unit == Unit("V", 1)
    return replace(column, names=names, unit=column.unit or unit, holds_codes=holds_codes)


def _settings(column: TableColumn, layout: TableLayout) -> list[tuple[str, str]]:
    """Those to the left of a column. Above the samples, its own cell counts before the next."""

    def of_row(row: Row, is_above: bool) -> list[tuple[str, str]]:
        own = row.cell(column.number) if is_above else ""
        return [
            (setting_key(cell), own if own and number < column.number else row.cell(number + 1))
            for number, cell in enumerate(row.cells[: column.number + 1])
            if cell[:1].isalpha()
        ]

    rows = [(row, True) for row in layout.above] + [(row, False) for row in layout.samples]
    return [setting for row, is_above in rows for setting in of_row(row, is_above)]


def read_column(file: TableFile, chunk: pd.DataFrame, column: TableColumn) -> NDArray[np.float64]:
    """In the column's unit, with NaN where a value is missing."""
    cells = chunk[column.number]
    if column.unit is None or column.unit_column is None:
        return file.numbers(cells, column.name)
    units = chunk[column.unit_column]
    if column.unit_column == column.number:
        parts = cells.astype(str).str.extract(QUANTITY)
        cells, units = parts[0].fillna(cells), parts[1]
    values = file.numbers(cells, column.name)
    codes, texts = pd.factorize(units)
    found = [parse_unit(tidy(str(text))) for text in texts]
    scales = [unit.scale if unit and unit.kind == column.kind else np.nan for unit in found]
    factors = np.array([*scales, np.nan])[codes] / column.unit.scale
    if (unknown := np.isnan(factors) & np.isfinite(values)).any():
        raise InputError(
            f'{file.path}, line {chunk.index[unknown][0]}: "{column.name}" is not in a unit of '
            f"{column.kind}, as it is in the first row."
        )
    return np.where(np.isnan(factors), values, values * factors)
