"""Dates and times of day, as loggers and people write them. A time with no zone is UTC."""

import re
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

DAY_S = 86400
DATE_ORDERS = ("ymd", "dmy", "mdy")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|(?:[a-z]{{3,9}},? +)?(?:\d\d?[- ]{_MONTH}[- ]|{_MONTH} +\d\d?,? )(?:\d{{4}}|\d\d)"
)
_CLOCK = re.compile(
    rf"^\[?(?:(?P<date>{_DATE})(?:[ T_,]+|$|(?<=日)))?"
    r"(?:(?P<hours>\d{1,3}):(?P<minutes>\d\d?)(?::(?P<seconds>\d\d?))?"
    r"(?:[.,](?P<fraction>\d+)|:(?P<milliseconds>\d{1,3}))? *(?P<half>[ap])?(?:\.?m\.?)? *"
    r"(?:Z|UTC|GMT)? *(?:(?P<zone_hours>[+-]\d\d):?(?P<zone_minutes>\d\d)?)?)?\]?$",
    re.I,
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d")
_PLAIN = re.compile(r"([\d/.-]+ )?\d\d:\d\d:\d\d(\.\d+)?")
_EPOCH = date(1970, 1, 1)


def is_clock(cell: str) -> bool:
    """Whether a cell holds a date, a time of day, or both."""
    found = _CLOCK.match(cell)
    return bool(found and (found["date"] or found["hours"]))


def has_date(cell: str) -> bool:
    return bool((found := _CLOCK.match(cell)) and found["date"])


def has_time_of_day(cell: str) -> bool:
    return bool((found := _CLOCK.match(cell)) and found["hours"])


def unix_time_unit_s(times: NDArray[np.float64]) -> float | None:
    """The unit in which all these numbers are Unix times of the years 2001 to 2096, if any."""
    for unit_s in (1.0, 1e-3, 1e-6, 1e-9):
        if len(times) and ((times * unit_s > 1e9) & (times * unit_s < 4e9)).all():
            return unit_s
    return None


def split_clock(text: "pd.Series[Any]") -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Each cell's date as text ("" for none), and the seconds from the start of that date.

    The seconds are NaN for a cell that cannot be read. A lone "10:05" is one of those, since it
    may count hours or minutes. "10:05.3" is minutes and seconds, as a spreadsheet shows a time.
    """
    # pandas reads the two most usual forms ten times as fast as a pattern does.
    cells = text.tolist()
    if cells and _ISO.match(cells[0]) and (seconds := _iso_seconds(cells)) is not None:
        return np.full(len(cells), _EPOCH.isoformat(), object), seconds
    if cells and _PLAIN.fullmatch(cells[0]):
        times = [f"1970-01-01 {cell[cell.rfind(' ') + 1 :]}" for cell in cells]
        if (seconds := _iso_seconds(times)) is not None:
            return np.array([cell.rpartition(" ")[0] for cell in cells], object), seconds
    codes, different = pd.factorize(text)
    parts = [_split(cell) for cell in different]
    dates = np.array([day for day, _ in parts], object)
    return dates[codes], np.array([seconds for _, seconds in parts], np.float64)[codes]


def _iso_seconds(cells: list[str]) -> NDArray[np.float64] | None:
    """Since 1970. None unless every cell is in the form of ISO 8601."""
    instants = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce", cache=False)
    since_epoch = instants - pd.Timestamp(0, tz="UTC").as_unit("s")
    return None if instants.hasnans else np.asarray(since_epoch.total_seconds(), np.float64)


def _split(cell: str) -> tuple[str, float]:
    found = _CLOCK.match(cell)
    if not found or not found["hours"]:
        return (found["date"], 0.0) if found and found["date"] else ("", np.nan)
    hours, minutes, seconds = (int(found[part] or 0) for part in ("hours", "minutes", "seconds"))
    if found["seconds"] is None and found["fraction"]:
        hours, minutes, seconds = 0, hours, minutes
    elif found["seconds"] is None and not (found["date"] or found["half"]):
        return "", np.nan
    if found["half"]:
        hours = hours % 12 + 12 * (found["half"].lower() == "p")
    if zone := found["zone_hours"]:
        hours -= int(zone)
        minutes -= int(zone[0] + (found["zone_minutes"] or "0"))
    fraction_s = float(f"0.{found['fraction'] or 0}") + int(found["milliseconds"] or 0) / 1e3
    return found["date"] or "", 3600 * hours + 60 * minutes + seconds + fraction_s


def day_number(text: str, order: str) -> int | None:
    """Days since 1970, or None if the date cannot be read in this order of its parts."""
    numbers = re.findall(r"\d+", text)
    try:
        if len(numbers) == 2:  # The month has a name.
            return (pd.to_datetime(text, dayfirst=True).date() - _EPOCH).days
        parts = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
        year = int(parts["y"]) + 2000 * (len(parts["y"]) <= 2)
        return (date(year, int(parts["m"]), int(parts["d"])) - _EPOCH).days
    except (ValueError, IndexError):
        return None
