"""Tables of time and current, or of volts across a shunt: from any scope, tool or script."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.equipment import Identity, MeterFacts
from core.errors import InputError
from core.samples import SampleBlock
from core.tables.table_file import TableFile
from recordings.contents import Origin, Setup
from recordings.importers.headers import TIME_UNITS, unit_option
from recordings.importers.imported_file import ImportContext, ImportedFile
from recordings.importers.options import AmbiguousError, ImportOptions
from recordings.importers.spool import Spool
from recordings.importers.waveform_tables.channels import Channels, choose_channels
from recordings.importers.waveform_tables.columns import Column, Layout, find_layout
from recordings.importers.waveform_tables.logic import SchmittTrigger, find_levels
from recordings.importers.waveform_tables.time_axis import TimeAxis, UnevenError, fit_time_axis

_OVER_RANGE = 1e30  # Scopes write infinity, or SCPI's 9.9e37.
_INRUSH_SHARE = 0.01  # Of the samples. At power-on a shunt does take the whole supply.
_RATES_HZ = (1e-6, 1e13)


@dataclass(frozen=True)
class _Spools:
    time: Spool
    current: Spool
    voltage: Spool
    marker: Spool


def read_waveform_table(file: TableFile, context: ImportContext) -> ImportedFile:
    options = context.options
    layout = find_layout(file)
    channels = choose_channels(file.path, layout.signals, options)
    time, unit_s = _time_column(file, layout, options)
    across_shunt = channels.unit.kind == "V"
    shunt_ohm = options.shunt if across_shunt else None
    gain = options.gain or 1.0
    scale = channels.unit.scale / gain / (shunt_ohm or 1)
    spools = _spool(file, layout, time, channels, scale, context)
    if shunt_ohm and options.voltage:
        _check_drop(file, channels.current, spools.current, options.voltage / shunt_ohm)
    axis = _fit_axis(file, time, spools.time) if time else TimeAxis(1.0)
    meter = MeterFacts(
        Identity("", "an oscilloscope" if across_shunt else "a current meter"),
        _checked_rate(file, options.rate or axis.rate_hz(unit_s)),
        streaming=not across_shunt,
        has_marker=channels.marker is not None,
        measures_voltage=channels.voltage is not None,
        burden_ohm=shunt_ohm or 0.0,
        shunt_ohm=shunt_ohm,
        amplifier_gain=abs(gain),
    )
    used = ["channel", "marker", "voltage_channel", "voltage", "gain", "unit", "time_unit", "rate"]
    cut = f'{file.path.name} seems cut off: its last line, "{file.cut_line}", was left out.'
    return ImportedFile(
        Setup(
            Origin.IMPORTED, meter=meter, rail=context.rail(), warnings=(cut,) * bool(file.cut_line)
        ),
        used_options=[*used, "shunt"] if across_shunt else used,
        blocks=_blocks(spools, axis, _trigger(file, channels.marker, spools.marker)),
        sample_count=spools.current.length,
        pulses_are_inferences=meter.has_marker,
    )


def _time_column(
    file: TableFile, layout: Layout, options: ImportOptions
) -> tuple[Column | None, float]:
    """The column to take times from, if any, and how many seconds its unit or one row is."""
    time = layout.time
    if options.rate:
        return None, 1 / options.rate
    if layout.interval_s and not (time and time.unit):
        return time, layout.interval_s
    if time is None:
        raise AmbiguousError(
            f"{file.path} has no column of time in seconds or their fractions. "
            "Give its sample rate, as in --rate 100kHz.",
            "rate",
        )
    stated = options.time_unit and unit_option("time_unit", options.time_unit, "s", TIME_UNITS)
    if not (unit := time.unit or stated):
        raise AmbiguousError(
            f'{file.path} gives no unit for the time in "{time.name}". State it, as in '
            "--time-unit ms, or give the sample rate with --rate.",
            "time_unit",
            TIME_UNITS,
        )
    if stated and stated != unit:
        raise InputError(
            f'{file.path} gives "{time.name}" another unit than --time-unit {options.time_unit}.'
        )
    return time, unit.scale


def _spool(
    file: TableFile,
    layout: Layout,
    time: Column | None,
    channels: Channels,
    scale: float,
    context: ImportContext,
) -> _Spools:
    spools = _Spools(
        Spool(context, "f8"), Spool(context, "f4"), Spool(context, "f4"), Spool(context, "f4")
    )
    last_time = -np.inf
    has_value = False
    for chunk in file.chunks(layout.first_line, layout.width, may_be_cut=True):
        context.report(file.path, file.position_bytes, file.size_bytes)
        chunk = _without_empty_rows(chunk, time, channels.current)
        if time and len(chunk):
            times = file.numbers(chunk[time.number], time.name)
            _check_times(file, chunk, times, last_time)
            spools.time.append(times)
            last_time = times[-1]
        current = file.numbers(chunk[channels.current.number], channels.current.name)
        has_value = has_value or bool(np.isfinite(current).any())
        spools.current.append(current * scale)
        if (voltage := channels.voltage) and voltage.unit:
            volts = file.numbers(chunk[voltage.number], voltage.name) * voltage.unit.scale
            spools.voltage.append(volts)
        if marker := channels.marker:
            levels = _levels(file, chunk[marker.number], marker, channels.marker_digit)
            spools.marker.append(levels * marker.unit.scale if marker.unit else levels)
    if spools.current.length < 2 or not has_value:
        raise InputError(f'{file.path} holds under two samples of "{channels.current.name}".')
    return spools


def _levels(
    file: TableFile, cells: "pd.Series[Any]", marker: Column, digit: int | None
) -> NDArray[np.float64]:
    """Nordic writes X where a line changed within a sample, and - where it is unknown."""
    if cells.dtype.kind != "O":
        levels = file.numbers(cells, marker.name)
        return levels if digit is None else levels // 10**digit % 10
    if digit is not None:
        cells = cells.astype(str).str.strip().str[-1 - digit]
    return file.numbers(cells.replace("X", "-"), marker.name)


def _check_drop(file: TableFile, column: Column, current: Spool, short_circuit_a: float) -> None:
    blocks = (block for _, block in current.blocks())
    count = sum(np.count_nonzero((a >= short_circuit_a) & (a < _OVER_RANGE)) for a in blocks)
    if count > _INRUSH_SHARE * current.length:
        raise InputError(
            f'{file.path}: "{column.name}" reaches the whole of --voltage, so it is not the drop '
            "across a shunt. Check --channel and, with an amplifier, --gain."
        )


def _without_empty_rows(chunk: pd.DataFrame, time: Column | None, current: Column) -> pd.DataFrame:
    """A row with a time and no value stays: it is a lost sample."""
    key = time or current
    if chunk[key.number].dtype.kind in "fi" and not chunk[key.number].hasnans:
        return chunk
    empty = np.ones(len(chunk), bool)
    for column in {key.number, current.number} if time else chunk.columns:
        empty &= (chunk[column].isna() | (chunk[column].astype(str).str.strip() == "")).to_numpy()
    return chunk[~empty]


def _check_times(file: TableFile, chunk: pd.DataFrame, times: np.ndarray, last_time: float) -> None:
    in_order = np.abs(times) < _OVER_RANGE
    in_order[0] &= times[0] >= last_time
    in_order[1:] &= times[1:] >= times[:-1]
    if not in_order.all():
        row = int(np.argmin(in_order))
        cause = "goes back" if abs(times[row]) < _OVER_RANGE else "is missing"
        raise AmbiguousError(
            f"{file.path}, line {chunk.index[row]}: the time {cause}. Mend the table or, if its "
            "rows are evenly spaced, give their rate with --rate.",
            "rate",
        )


def _fit_axis(file: TableFile, time: Column, times: Spool) -> TimeAxis:
    try:
        return fit_time_axis(times)
    except UnevenError as error:
        raise AmbiguousError(
            f'{file.path}: no steady sample rate fits the times in "{time.name}", worst near '
            f"{error.near_time:.6g}. If the rows are evenly spaced, give their rate with --rate.",
            "rate",
        ) from error


def _checked_rate(file: TableFile, rate_hz: float) -> float:
    if not _RATES_HZ[0] <= rate_hz <= _RATES_HZ[1]:
        raise InputError(f"{file.path} would have {rate_hz:.3g} samples a second. Check its times.")
    return rate_hz


def _trigger(file: TableFile, column: Column | None, marker: Spool) -> SchmittTrigger | None:
    if column is None:
        return None
    if (levels := find_levels(marker)) is None:
        raise AmbiguousError(
            f'{file.path}: "{column.name}" does not switch between two clear levels, as a marker '
            "does. Choose another column with --marker, or leave that option out.",
            "marker",
        )
    return SchmittTrigger(*levels)


def _blocks(
    spools: _Spools, axis: TimeAxis, trigger: SchmittTrigger | None
) -> Iterator[SampleBlock]:
    for start, current_a in spools.current.blocks():
        stop = start + len(current_a)
        voltage_v = spools.voltage.read(start, stop) if spools.voltage.length else None
        marker = trigger.read(spools.marker.read(start, stop)) if trigger else None
        clipped = np.abs(current_a) > _OVER_RANGE
        if voltage_v is not None:
            clipped |= np.abs(voltage_v) > _OVER_RANGE
        for index, rows in axis.stretches(start, stop):
            yield SampleBlock(
                index,
                current_a[rows],
                None if voltage_v is None else voltage_v[rows],
                None if marker is None else marker[rows],
                clipped[rows],
            )
