"""Finds the samples in a waveform table, and what each of its columns is, whoever made it."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from core.errors import InputError
from core.tables.cells import Row, is_missing, is_number
from core.tables.table_file import TableFile
from recordings.importers.headers import Unit, parse_unit, split_header

MAX_COLUMNS = 1000

_TIME_NAME = re.compile(
    r"(elapsed |relative )?time( ?stamp)?s?|t|x|x-axis|时间戳?|zeit|temps", re.I
)
_INDEX_NAME = re.compile(r"index|samples?|sequence|n|no\.?|nr\.?|序号", re.I)
_LOGIC_NAME = re.compile(r"D[0-7](-D7)?")
_UNIT_KEYS = {"time": ("horizontalunits", "xunits"), "signal": ("verticalunits", "yunits", "vunit")}
_SOURCE_KEYS = ("source", "tracename")
_JOULESCOPE_UNITS = {"time": "s", "current": "A", "voltage": "V", "i": "A", "v": "V"}


@dataclass(frozen=True)
class Column:
    number: int  # From 0.
    names: tuple[str, ...]  # The first is shown.
    unit: Unit | None
    holds_codes: bool = False  # A scope's raw numbers, below metadata that says volts.

    @property
    def name(self) -> str:
        return self.names[0]


@dataclass(frozen=True)
class Layout:
    first_line: int
    width: int
    time: Column | None
    signals: list[Column]
    interval_s: float | None  # Where the header gives it in place of times.


def find_layout(file: TableFile) -> Layout:
    numeric = _numeric_columns(file)
    keyed_count = _count_keyed_rows(file.head, numeric)
    start = keyed_count or _first_sample(file.head, numeric)
    above, data = file.head[keyed_count:start], file.head[start:]
    headers = [row for row in above[-2:] if _is_header(row, numeric)][::-1]
    usual_width = Counter(len(row.cells) for row in data).most_common(1)[0][0]
    width = max(usual_width, numeric[-1] + 1, *(len(row.cells) for row in headers))
    if width > MAX_COLUMNS:
        raise InputError(f"{file.path} has more than the limit of {MAX_COLUMNS:,} columns.")
    columns = _with_joulescope_units(
        [_describe(number, headers) for number in range(width)], headers
    )
    interval_s = _stated_interval(headers)
    time = _find_time(file, columns, numeric, data, has_interval=interval_s is not None)
    signals = [
        _with_metadata(column, "signal", file.head, start)
        for column in columns
        if _is_signal(column, time, numeric, data)
    ]
    if time and interval_s is None:
        time = _with_metadata(time, "time", file.head, start)
    return Layout(data[0].line, width, time, signals, interval_s)


def _numeric_columns(file: TableFile) -> list[int]:
    patterns = [
        [number for number, cell in enumerate(row.cells[: MAX_COLUMNS + 1]) if is_number(cell)]
        for row in file.head
    ]
    several = [pattern for pattern in patterns if len(pattern) > 1]
    some = [pattern for pattern in patterns if pattern]
    if not some:
        raise InputError(
            f"{file.path} holds no rows of numbers, as a waveform does, and no column "
            '"prediction" or "score", as predictions do.'
        )
    last = (several if 10 * len(several) > len(some) or patterns[-1] in several else some)[-100:]
    return list(Counter(map(tuple, last)).most_common(1)[0][0])


def _count_keyed_rows(head: list[Row], numeric: list[int]) -> int:
    """Yokogawa gives each setting a row: its key, then a number or a text above each channel."""
    keyed = list(takewhile(lambda row: row.cell(0), head))
    if numeric[0] != 1 or any(row.cell(0) for row in head[len(keyed) :]):
        return 0
    has_unit_key = any(_key(row.cell(0)) in _UNIT_KEYS["signal"] for row in keyed)
    return len(keyed) if has_unit_key and len(keyed) < len(head) else 0


def _first_sample(head: list[Row], numeric: list[int]) -> int:
    start = next(
        index
        for index, row in enumerate(head)
        if any(is_number(row.cell(number)) for number in numeric)
        and all(is_number(row.cell(number)) or is_missing(row.cell(number)) for number in numeric)
    )
    # A faulty cell in the first row of samples does not make that row a header.
    while start and _is_faulty_sample(head[start - 1], numeric):
        start -= 1
    return start


def _is_faulty_sample(row: Row, numeric: list[int]) -> bool:
    has_digit = re.search(r"\d", row.cell(numeric[0]))
    return bool(has_digit) and any(is_number(row.cell(number)) for number in numeric)


def _is_header(row: Row, numeric: list[int]) -> bool:
    is_metadata = _key(row.cell(0)).endswith("units") or row.cell(0).endswith(":")
    filled = sum(bool(row.cell(number)) for number in numeric)
    return not is_metadata and (filled > 1 or bool(row.cell(numeric[-1])))


def _key(cell: str) -> str:
    return re.sub(r"\W|_", "", cell.lower())


def _describe(number: int, headers: list[Row]) -> Column:
    """`headers` begin with the row nearest to the samples."""
    names: list[str] = []
    unit = None
    for row in headers:
        cell = row.cell(number)
        name, own_unit = split_header(cell)
        is_units_row = row is not headers[-1] or (parse_unit(row.cell(0)) and "B" not in row.cells)
        if cell.upper() in ("A", "D", "H") and not is_units_row:  # A channel's letter.
            name, own_unit = cell, None
        unit = unit or own_unit
        names += [name, cell] if name else []
    names += [row.cell(number) for row in headers if row.cell(number)]
    return Column(number, tuple(dict.fromkeys(names)) or (f"column {number + 1}",), unit)


def _with_joulescope_units(columns: list[Column], headers: list[Row]) -> list[Column]:
    """Joulescope's software writes SI units without saying so, under headers of its own."""
    cells = headers[0].cells if headers else [""]
    if cells[:2] != ["#time", "current"] and not re.fullmatch(r"JS\d{3}-\w+\.\w", cells[-1]):
        return columns
    units = (_JOULESCOPE_UNITS.get(column.name.rpartition(".")[2], "") for column in columns)
    return [
        replace(column, unit=column.unit or parse_unit(unit))
        for column, unit in zip(columns, units, strict=True)
    ]


def _stated_interval(headers: list[Row]) -> float | None:
    """Rigol gives the interval at the end of its header, and an index or nothing for the time."""
    stated = []
    for row in headers:
        for number, cell in enumerate(row.cells):
            if cell.lower() == "increment":
                stated.append(headers[0].cell(number))
            elif found := re.fullmatch(r"tInc\s*=\s*(.+?)s?", cell, re.I):
                stated.append(found[1])
    interval_s = float(stated[0].replace(",", ".")) if stated and _is_plain(stated[0]) else 0
    return interval_s if interval_s > 0 else None


def _is_plain(cell: str) -> bool:
    return is_number(cell) and cell[-1].isdecimal()


def _find_time(
    file: TableFile, columns: list[Column], numeric: list[int], data: list[Row], has_interval: bool
) -> Column | None:
    named = [
        column
        for column in columns
        if any(is_number(row.cell(column.number)) for row in data)
        and (
            column.unit.kind == "s" if column.unit else any(map(_TIME_NAME.fullmatch, column.names))
        )
    ]
    if named:  # A date may stand beside the elapsed time, and a latency beside that.
        return max(named, key=lambda column: (_rises(file, column, data), bool(column.unit)))
    first = columns[numeric[0]]
    is_other = first.unit or has_interval or _INDEX_NAME.fullmatch(first.name)
    return first if len(numeric) > 1 and not is_other and _rises(file, first, data) else None


def _rises(file: TableFile, column: Column, data: list[Row]) -> bool:
    cells = (row.cell(column.number) for row in data)
    values = [file.number(cell) or 0 for cell in cells if is_number(cell)]
    return bool(values) and all(earlier <= later for earlier, later in pairwise(values))


def _is_signal(column: Column, time: Column | None, numeric: list[int], data: list[Row]) -> bool:
    if column is time:
        return False
    if column.unit:
        return column.unit.kind != "s"
    if _LOGIC_NAME.fullmatch(column.name):  # These may hold letters.
        return True
    if column.number not in numeric or _INDEX_NAME.fullmatch(column.name):
        return False
    # Tektronix repeats the time beside each channel.
    return not time or any(row.cell(column.number) != row.cell(time.number) for row in data)


def _with_metadata(column: Column, role: str, head: list[Row], start: int) -> Column:
    """Take what the header lacks from "key, value" cells above or beside the samples."""
    source, unit = "", None
    for index, row in enumerate(head):
        for number, cell in enumerate(row.cells[: column.number + 1]):
            is_own = index < start and column.number > number and row.cell(column.number)
            value = row.cell(column.number if is_own else number + 1)
            if _key(cell) in _UNIT_KEYS[role]:
                unit = parse_unit(value.rpartition(":")[2])  # Siglent writes "CH1:V".
            elif _key(cell) in _SOURCE_KEYS and role == "signal":
                source = value
    names = tuple(dict.fromkeys((source, *column.names))) if source else column.names
    cells = {row.cell(column.number).lstrip("+-") for row in head[start:]}
    is_whole = len(cells) > 1 and "".join(cells).isdecimal()
    holds_codes = is_whole and not column.unit and unit == Unit("V", 1)
    return replace(column, names=names, unit=column.unit or unit, holds_codes=holds_codes)
