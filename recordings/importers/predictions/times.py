"""The optional column that says when each prediction was made."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.errors import InputError
from recordings.importers.headers import TIME_UNITS, split_header, unit_option

_UNIX_TIMES_S = (1e9, 4e9)  # The years 2001 to 2096.


def read_times(
    path: Path, column: "pd.Series[Any]", time_unit: str | None
) -> NDArray[np.float64] | None:
    """In seconds, since 1970 for dates. None for numbers that may be anything, or no date."""
    if column.dtype.kind not in "fiu":
        # pandas would give a time of day the date of the import.
        return None if column.str.match(r"\d\d?:\d\d[^/-]*$").any() else _read_dates(path, column)
    times = column.to_numpy(np.float64)
    known = times[np.isfinite(times)]
    unit = split_header(str(column.name))[1]
    if time_unit and not unit:
        unit = unit_option("time_unit", time_unit, "s", TIME_UNITS)
    if unit is None:
        return times if ((known > _UNIX_TIMES_S[0]) & (known < _UNIX_TIMES_S[1])).all() else None
    # Small times in no order are how long each inference took, not when it ran.
    is_clock = (np.diff(known) >= 0).all() or (known * unit.scale > _UNIX_TIMES_S[0]).all()
    return times * unit.scale if is_clock else None


def _read_dates(path: Path, column: "pd.Series[Any]") -> NDArray[np.float64]:
    """A date with no time zone is taken as UTC."""
    text = column.str.replace("[年月]", "-", regex=True).str.replace("日", " ").str.strip()
    given = (text != "").to_numpy()
    readings = [_seconds(text, format="ISO8601")]
    if np.isnan(readings[0][given]).any():
        year_first = text[given].str.match(r"\d{4}\D").all()
        readings += [_seconds(text, dayfirst=first) for first in (False, True)[: 2 - year_first]]
    whole = [times for times in readings if not np.isnan(times[given]).any()]
    if not whole:
        row = max(int(np.argmax(np.isnan(times) & given)) for times in readings)
        raise InputError(
            f'{path}, line {column.index[row]}: "{column.iloc[row][:40]}" is not a time like the '
            "others. Write times like 2025-03-01 14:30:00."
        )
    if len(whole) > 1 and (differs := given & (whole[0] != whole[1])).any():
        row = int(np.argmax(differs))
        raise InputError(
            f'{path}, line {column.index[row]}: in "{column.iloc[row]}" either the day or the '
            "month may come first. Write dates like 2025-03-01."
        )
    return whole[0]


def _seconds(text: "pd.Series[Any]", **how: Any) -> NDArray[np.float64]:
    with warnings.catch_warnings(action="ignore"):  # About the format that pandas inferred.
        dates = pd.to_datetime(text, utc=True, errors="coerce", **how)
    since_1970 = dates - pd.Timestamp(0, tz="UTC").as_unit("s")
    return np.asarray(since_1970.dt.total_seconds(), np.float64)
