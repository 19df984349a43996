"""The optional columns that say when each prediction was made."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.errors import InputError
from recordings.importers import clock
from recordings.importers.headers import TIME_UNITS, split_header, unit_option


def read_times(
    path: Path, columns: pd.DataFrame, time_unit: str | None
) -> NDArray[np.float64] | None:
    """In seconds, since 1970 for dates. None for numbers that may be anything, or no date."""
    column = columns.iloc[:, 0]
    if column.dtype.kind not in "fiu":
        texts = [each for _, each in columns.items() if each.dtype.kind not in "fiu"]
        dated = [each for each in texts if clock.has_date(each.max())]
        undated = [
            each for each in texts if clock.is_clock(each.max()) and not clock.has_date(each.max())
        ]
        if dated and undated and not clock.has_time_of_day(dated[0].max()):
            return _read_dates(path, (dated[0] + " " + undated[0]).str.strip())
        return None if undated and not dated else _read_dates(path, (dated or texts)[0])
    times = column.to_numpy(np.float64)
    known = times[np.isfinite(times)]
    unit = split_header(str(column.name))[1]
    if time_unit and not unit:
        unit = unit_option("time_unit", time_unit, "s", TIME_UNITS)
    unix_unit_s = clock.unix_time_unit_s(known)
    if unit is None:
        return times * unix_unit_s if unix_unit_s else None
    # Small times in no order are how long each inference took, not when it ran.
    is_clock = (np.diff(known) >= 0).all() or unix_unit_s == unit.scale
    return times * unit.scale if is_clock else None


def _read_dates(path: Path, text: "pd.Series[Any]") -> NDArray[np.float64]:
    given = (text != "").to_numpy()
    dates, seconds = clock.split_clock(text)
    codes, different = pd.factorize(dates)
    days = [[clock.day_number(date, order) for date in different] for order in clock.DATE_ORDERS]
    readings = np.array(days, np.float64)[:, codes] * clock.DAY_S + seconds
    whole = [times for times in readings if not np.isnan(times[given]).any()]
    if not whole:
        row = max(int(np.argmax(np.isnan(times) & given)) for times in readings)
        raise InputError(
            f'{path}, line {text.index[row]}: "{text.iloc[row][:40]}" is not a time like the '
            "others. Write times like 2025-03-01 14:30:00."
        )
    if (differs := given & (np.ptp(whole, axis=0) > 0)).any():
        row = int(np.argmax(differs))
        raise InputError(
            f'{path}, line {text.index[row]}: in "{text.iloc[row]}" the order of the day, the '
            "month and the year is not clear. Write dates like 2025-03-01."
        )
    return np.asarray(whole[0])
