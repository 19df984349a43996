"""Finds out when each row of a waveform table was measured."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.errors import InputError, Setting
from core.tables.cells import is_number
from core.tables.table_file import TableFile, tidy_texts
from core.units import unit_scale
from recordings.importers import clock
from recordings.importers.headers import TIME_UNITS, parse_unit, split_header, unit_option
from recordings.importers.options import AmbiguousError, ImportOptions
from recordings.importers.signals import choose_signal
from recordings.importers.waveform_tables.columns import TableColumn, read_column, with_settings
from recordings.importers.waveform_tables.layout import TableLayout, setting_key

_TIME_NAME = re.compile(
    r"((elapsed|relative|rel|unix|epoch|run|up)[ _]?)?time([ _]?stamp)?s?|elapsed|epoch|ts?"
    r"|x|x-axis|时间戳?|zeit|temps",
    re.I,
)
_FRACTION_NAME = re.compile(r"^(frac(tion(al)?)?|sub.?sec(ond)?s?)$", re.I)
_INTERVAL_KEY = re.compile(
    r"(sampl(e|ing)|time|logging|log|x)?(interval|period)|[xt]inc(rement)?|dt|delta[xt]"
    r"|hresolution|采样间隔"
)
_RATE_KEY = re.compile(r"sampl(e|ing)(rate|freq(uency)?)|采样率")
_LONGEST_UNIX_STEPS = {1.0: 1, 1e-3: 60_000}  # By the unit in seconds.
_STATED = re.compile(r"([+-]?[\d.,]+(?:e[+-]?\d+)?) *(\S*)", re.I)


@dataclass(frozen=True)
class TimeColumns:
    main: TableColumn  # Numbers, times of day, or dates with times.
    date: TableColumn | None = None
    fraction: TableColumn | None = None  # What is added to whole seconds.

    @property
    def all(self) -> list[TableColumn]:
        return [column for column in (self.date, self.main, self.fraction) if column]


def find_time_columns(
    file: TableFile, layout: TableLayout, columns: list[TableColumn], options: ImportOptions
) -> TimeColumns | None:
    if options.time_column:
        names = [column.names for column in columns]
        main = columns[choose_signal(file.path, "time_column", options.time_column, names)]
    elif found := _main_column(file, layout, columns):
        main = found
    else:
        return None
    if not main.is_clock and _header_interval_s(layout) is None:
        main = with_settings(main, layout, is_time=True)
    needs_date = main.is_clock and not clock.has_date(main.cells[0])
    dates = (c for c in columns if c.is_clock and not clock.has_time_of_day(c.cells[0]))
    fractions = (c for c in columns if c.number != main.number and _is_fraction(file, c, main))
    return TimeColumns(main, next(dates, None) if needs_date else None, next(fractions, None))


def _main_column(
    file: TableFile, layout: TableLayout, columns: list[TableColumn]
) -> TableColumn | None:
    clocks = [c for c in columns if c.is_clock and clock.has_time_of_day(c.cells[0])]
    named = [
        column
        for column in columns
        if column.cells
        and not column.is_clock
        and not _FRACTION_NAME.search(column.name)
        and (column.kind == "s" if column.unit else any(map(_TIME_NAME.fullmatch, column.names)))
        and (column.unit or is_number(column.cells[0]))
    ]
    # A date may stand beside the elapsed time, and a latency beside that.
    best = max(named, key=lambda c: (_runs_one_way(file, c), bool(c.unit)), default=None)
    if best and (not clocks or (best.unit and _runs_one_way(file, best))):
        return best
    if clocks:
        return clocks[0]
    first = columns[layout.value_columns[0]]
    is_other = first.unit or first.is_index or first.is_clock or _header_interval_s(layout)
    steps = _steps(file, first)
    counts_rows = (steps == 1).all() and _setting_interval_s(layout, None)
    is_alone = len(layout.value_columns) == 1
    return None if is_other or counts_rows or is_alone or (steps < 0).any() else first


def _values(file: TableFile, column: TableColumn) -> NDArray[np.float64]:
    return np.array([file.number(cell) or 0 for cell in column.cells if is_number(cell)], float)


def _steps(file: TableFile, column: TableColumn) -> NDArray[np.float64]:
    with np.errstate(invalid="ignore"):
        return np.diff(_values(file, column))


def _runs_one_way(file: TableFile, column: TableColumn) -> bool:
    steps = _steps(file, column)
    return bool((steps > 0).any() != (steps < 0).any())


def _is_fraction(file: TableFile, column: TableColumn, whole: TableColumn) -> bool:
    if _FRACTION_NAME.search(column.name):
        return True
    if column.number != whole.number + 1:
        return False
    # A column of milliseconds after a clock's whole seconds starts again each second.
    is_whole_clock = whole.is_clock and not re.search(r":\d\d[.,]\d", whole.cells[0])
    is_unit_alone = column.unit and column.kind == "s" and not split_header(column.name)[0]
    if not (is_whole_clock and is_unit_alone and column.unit):
        return False
    return bool((_values(file, column) * column.unit.scale < 1).all())


def _header_interval_s(layout: TableLayout) -> float | None:
    """Rigol gives the interval at the end of its header, and an index or nothing for the time."""
    for row in layout.headers:
        for number, cell in enumerate(row.cells):
            if cell.lower() == "increment":
                return _stated_interval_s("interval", layout.headers[0].cell(number), "s")
            if cell.lower().startswith("tinc"):
                return _stated_interval_s("interval", cell.partition("=")[2].strip(), "s")
    return None


def _setting_interval_s(layout: TableLayout, time_unit: str | None) -> float | None:
    """From a line above the samples, such as "Sample interval: 2 ms" or "Sample rate,1000"."""
    for row in layout.above:
        texts = [" ".join(row.cells)] if row.is_comment else []
        texts += [f"{cell}:{row.cell(number + 1)}" for number, cell in enumerate(row.cells)]
        for text in texts:
            key, value = [*re.split(r"\s*[:=]+\s*", text), ""][:2]
            if interval_s := _stated_interval_s(key, value, time_unit):
                return interval_s
    return None


def _stated_interval_s(key: str, value: str, default_unit: str | None) -> float | None:
    name, _, unit_in_key = re.sub(r"[)\]]", "", key).replace("[", "(").partition("(")
    found = _STATED.fullmatch(value)
    if not found or not is_number(found[1]) or re.fullmatch(r"[1-9]\d{0,2},\d{3}", found[1]):
        return None
    number, written_unit = float(found[1].replace(",", ".")), found[2] or unit_in_key
    if not 0 < number < np.inf:
        return None
    if _RATE_KEY.fullmatch(setting_key(name)):
        scale = unit_scale(re.sub(r"(?i)(Sa?/s|sps)$", "Hz", written_unit) or "Hz", "Hz")
        return scale and 1 / (number * scale)
    # Instruments state a bare interval in seconds. A bare whole number may be milliseconds.
    unit = parse_unit(written_unit or default_unit or ("s" if number < 1 else ""))
    is_interval = _INTERVAL_KEY.fullmatch(setting_key(name))
    return number * unit.scale if is_interval and unit and unit.kind == "s" else None


class TimeReader:
    """Reads the rows' times in units of `unit_s`. Where `columns` is None, a row is one unit."""

    def __init__(
        self,
        file: TableFile,
        layout: TableLayout,
        found: TimeColumns | None,
        options: ImportOptions,
    ) -> None:
        self._file = file
        self.columns = None if options.rate else found
        self.unit_s = 1 / options.rate if options.rate else self._find_unit_s(layout, options)
        self._orders = list(clock.DATE_ORDERS)  # Those that the dates so far allow.
        self._first_date = self._last_date = ""
        self._days = 0  # From the first date to the last.
        self._last_s: list[float] = []

    def _find_unit_s(self, layout: TableLayout, options: ImportOptions) -> float:
        path, main = self._file.path, self.columns.main if self.columns else None
        if main and main.is_clock:
            return 1.0
        if not (main and main.unit) and (interval_s := _header_interval_s(layout)):
            return interval_s
        if main is None:
            if interval_s := _setting_interval_s(layout, options.time_unit):
                return interval_s
            raise AmbiguousError(
                f"{path} has no column of time, and states no sample interval. Give its sample "
                "rate, as in ",
                Setting("rate", "100kHz"),
                ".",
            )
        stated = options.time_unit and unit_option("time_unit", options.time_unit, "s", TIME_UNITS)
        if stated and main.unit and stated != main.unit:
            raise InputError(
                f'{path} gives "{main.name}" another unit than ',
                Setting("time_unit", options.time_unit or ""),
                ".",
            )
        if unit := main.unit or stated:
            return unit.scale
        # A counter that runs from power-on can be as large, but then its steps are far larger.
        unit_s = clock.unix_time_unit_s(_values(self._file, main))
        shortest_step = np.abs(_steps(self._file, main)).min(initial=np.inf)
        if unit_s and shortest_step <= _LONGEST_UNIX_STEPS.get(unit_s, -1):
            return unit_s
        raise AmbiguousError(
            f'{path} gives no unit for the time in "{main.name}". State it, as in ',
            Setting("time_unit", "ms"),
            ".",
            choices=TIME_UNITS,
        )

    def read(self, chunk: pd.DataFrame, columns: TimeColumns) -> NDArray[np.float64]:
        if columns.main.is_clock:
            times = self._read_clock(chunk, columns)
        else:
            times = read_column(self._file, chunk, columns.main)
        if fraction := columns.fraction:
            scale = fraction.unit.scale if fraction.unit else 1
            times = times + read_column(self._file, chunk, fraction) * scale / self.unit_s
        return times

    def started(self, first_time: float) -> datetime | None:
        """None unless the times say which day it was, and can be read in one way only."""
        first_days = {clock.day_number(self._first_date, order) for order in self._orders}
        first_s = first_time * self.unit_s
        if len(first_days) == 1 and (day := first_days.pop()) is not None:
            first_s += day * clock.DAY_S
        elif self._first_date:
            self._file.warnings.append(
                f'The start of the recording is unknown: "{self._first_date}" may be read in '
                "several ways. The times between its rows are not affected."
            )
        is_date = clock.unix_time_unit_s(np.array([first_s])) == 1
        return datetime.fromtimestamp(first_s, UTC) if is_date else None

    def _read_clock(self, chunk: pd.DataFrame, columns: TimeColumns) -> NDArray[np.float64]:
        text = tidy_texts(chunk[columns.main.number])
        if columns.date:
            text = tidy_texts(chunk[columns.date.number]) + " " + text
        dates, seconds = clock.split_clock(text)
        if (unread := np.isnan(seconds)).any():
            raise self._unreadable(int(text.index[unread][0]), text[unread].iloc[0])
        if dates[0]:
            changes = np.flatnonzero(np.r_[True, dates[1:] != dates[:-1]])
            days = [self._days_until(dates[row], text.index[row]) for row in changes.tolist()]
            row_days = np.repeat(days, np.diff([*changes, len(dates)]))
            return np.asarray(seconds + row_days * clock.DAY_S)
        # With no date the clock starts again at midnight, and with no hours, every hour.
        period_s = clock.DAY_S if text.iloc[0].count(":") > 1 or " " in text.iloc[0] else 3600
        joined = np.unwrap(np.r_[self._last_s, seconds], period=period_s)
        self._last_s = [joined[-1]]
        return np.asarray(joined[-len(seconds) :])

    def _days_until(self, date: str, line: int) -> int:
        """A log moves to the nearest date, which tells 01/06 to 02/06 from January to February."""
        self._first_date = self._first_date or date
        steps = {}
        for order in self._orders:
            before, now = (
                clock.day_number(each, order) for each in (self._last_date or date, date)
            )
            if before is not None and now is not None:
                steps[order] = now - before
        if not steps:
            raise self._unreadable(line, date)
        nearest = min(steps.values(), key=abs)
        self._orders = [order for order, step in steps.items() if step == nearest]
        self._last_date, self._days = date, self._days + nearest
        return self._days

    def _unreadable(self, line: int, text: str) -> InputError:
        return AmbiguousError(
            f'{self._file.path}, line {line}: "{text[:40]}" is not a time like '
            "2025-03-01 14:30:00. Correct it or, for evenly spaced rows, give the rate with ",
            Setting("rate"),
            ".",
        )
