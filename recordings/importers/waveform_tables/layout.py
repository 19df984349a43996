"""Finds the samples in a waveform table, and the header above them, whoever made it."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

from core.errors import InputError
from core.tables.cells import Row, is_missing, is_number, usual_width, width_under
from core.tables.table_file import TableFile
from recordings.importers.clock import is_clock
from recordings.importers.headers import parse_unit, split_header

MAX_COLUMNS = 1000
SIGNAL_UNIT_KEYS = ("verticalunits", "yunits", "vunit")
QUANTITY = re.compile(r"^\s*([+-]?[\d.,]+(?:[eE][+-]?\d+)?)\s*([^\W\d]+)\s*$")

_NAME = re.compile(r"^(t|i|time.*|current.*|power.*|ch\d)$", re.I)


@dataclass(frozen=True)
class TableLayout:
    above: list[Row]  # Titles, settings and headers.
    headers: list[Row]  # At most two, the nearest to the samples first.
    samples: list[Row]  # The first few hundred.
    value_columns: list[int]  # Those that usually hold a number or a time.
    width: int


def find_layout(file: TableFile) -> TableLayout:
    head = file.head
    values = _value_columns(file)
    keyed_count = _count_keyed_rows(head, values)
    start = keyed_count or _first_sample(head, values)
    samples = [row for row in head[start:] if not row.is_comment]
    headers = _headers(head[keyed_count:start], values)
    if headers:
        width = max(width_under(header, samples) for header in headers)
    else:
        width = max(usual_width(len(row.cells) for row in samples), values[-1] + 1)
    if width > MAX_COLUMNS:
        raise InputError(f"{file.path} has more than the limit of {MAX_COLUMNS:,} columns.")
    return TableLayout(
        head[:start], headers, samples, [each for each in values if each < width], width
    )


def setting_key(cell: str) -> str:
    """The name of a setting, without its spaces, marks and capitals."""
    return re.sub(r"\W|_", "", cell.lower())


def _is_value(cell: str) -> bool:
    if is_number(cell) or is_clock(cell):
        return True
    return bool((found := QUANTITY.match(cell)) and parse_unit(found[2]))


def _value_columns(file: TableFile) -> list[int]:
    patterns = [
        [number for number, cell in enumerate(row.cells[: MAX_COLUMNS + 1]) if _is_value(cell)]
        for row in file.head[-150:]
        if not row.is_comment
    ]
    several = [pattern for pattern in patterns if len(pattern) > 1]
    some = [pattern for pattern in patterns if pattern]
    if not some:
        raise InputError(
            f"{file.path} holds no rows of numbers, as a waveform does, and no column "
            '"prediction" or "score", as predictions do.'
        )
    last = (several if 10 * len(several) > len(some) or patterns[-1] in several else some)[-100:]
    return list(Counter(map(tuple, reversed(last))).most_common(1)[0][0])


def _count_keyed_rows(head: list[Row], values: list[int]) -> int:
    """Yokogawa gives each setting a row: its key, then a number or a text above each channel."""
    keyed = list(takewhile(lambda row: row.cell(0), head))
    if values[0] != 1 or any(row.cell(0) for row in head[len(keyed) :]):
        return 0
    has_unit_key = any(setting_key(row.cell(0)) in SIGNAL_UNIT_KEYS for row in keyed)
    return len(keyed) if has_unit_key and len(keyed) < len(head) else 0


def _first_sample(head: list[Row], values: list[int]) -> int:
    start = next(
        index
        for index, row in enumerate(head)
        if not row.is_comment and all(_is_value(row.cell(number)) for number in values)
    )
    # A missing or faulty cell in the first rows of samples does not make them a header.
    while start and _is_faulty_sample(head[start - 1], values):
        start -= 1
    return start


def _is_faulty_sample(row: Row, values: list[int]) -> bool:
    cells = [row.cell(number) for number in values]
    if row.is_comment or not any(map(_is_value, cells)):
        return False
    return bool(re.search(r"\d", cells[0])) or all(_is_value(c) or is_missing(c) for c in cells)


def _headers(above: list[Row], values: list[int]) -> list[Row]:
    """A comment is a header only if it has a cell for each column, and there is no other."""
    plain = [row for row in above[-2:] if not row.is_comment and _is_header(row, values)]
    comments = [row for row in above if row.is_comment and _is_comment_header(row, values)]
    if not plain and above and (unit := split_header(above[-1].cell(0))[1]) and unit.kind != "s":
        plain = above[-1:] if len(above[-1].cells) == 1 else []  # Decimal commas split its column.
    return plain[::-1] or comments[:-3:-1]


def _is_header(row: Row, values: list[int]) -> bool:
    is_setting = setting_key(row.cell(0)).endswith("units") or row.cell(0).endswith(":")
    filled = sum(bool(row.cell(number)) for number in values)
    return not is_setting and (filled > 1 or bool(row.cell(values[-1])))


def _is_comment_header(row: Row, values: list[int]) -> bool:
    is_prose = not any(split_header(cell)[1] or _NAME.search(cell) for cell in row.cells)
    return _is_header(row, values) and len(row.cells) == values[-1] + 1 and not is_prose
