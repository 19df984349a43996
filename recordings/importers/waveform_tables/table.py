"""Tables of time and current, power or volts across a shunt: from any instrument or script."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from core.equipment import Identity, MeterFacts
from core.errors import InputError, Message, Setting
from core.meter_accuracy import ranges_of, scope_accuracy
from core.tables.table_file import TableFile
from core.units import format_quantity
from recordings.contents import Origin, Setup
from recordings.importers.imported_file import BLOCK_SAMPLES, ImportContext, ImportedFile
from recordings.importers.options import AmbiguousError
from recordings.importers.power import from_power
from recordings.importers.waveform_tables.channels import Channels, choose_channels
from recordings.importers.waveform_tables.clipping import OVER_RANGE, clipping_level
from recordings.importers.waveform_tables.columns import name_columns
from recordings.importers.waveform_tables.layout import find_layout
from recordings.importers.waveform_tables.readings import Readings, read_rows
from recordings.importers.waveform_tables.resampling import MAX_UNEVEN_ROWS, ResampledAxis
from recordings.importers.waveform_tables.time_axis import (
    SteadyAxis,
    UnevenError,
    fit_time_axis,
    rate_hz,
)
from recordings.importers.waveform_tables.times import TimeColumns, TimeReader, find_time_columns

_OPTIONS = (
    *("channel", "marker", "line", "voltage_channel", "voltage", "gain"),
    *("unit", "voltage_unit", "time_column", "time_unit", "rate"),
)
_INRUSH_SHARE = 0.01  # Of the samples. At power-on a shunt does take the whole supply.
_SETTINGS_ROWS = 40
_NORDIC_HEADER = ["Timestamp(ms)", "Current(uA)"]  # Exactly as its Power Profiler exports it.
_LEAST_RAIL_V = 0.8
_USUAL_SHUNT_TOLERANCE = 0.01  # As in a bench file.
_RATES_HZ = (1e-6, 1e13)


def read_waveform_table(file: TableFile, context: ImportContext) -> ImportedFile:
    options = context.options
    layout = find_layout(file)
    columns = name_columns(layout)
    time = find_time_columns(file, layout, columns, options)
    channels = choose_channels(file.path, layout, columns, time, options)
    time_reader = TimeReader(file, layout, time, options)

    shunt_ohm = options.shunt if channels.unit.kind == "V" else None
    gain = options.gain or 1.0
    scale = channels.unit.scale / gain / (shunt_ohm or 1)
    key = time.main if time else next((c for c in columns if c.is_index and c.cells), None)
    readings = read_rows(file, layout, key, time_reader, channels, scale, context)
    if shunt_ohm and options.voltage:
        _check_drop(file, channels, readings, options.voltage / shunt_ohm)
    if shunt_ohm and (level_a := clipping_level(readings.signal)) is not None:
        file.warnings.append(
            f'"{channels.current.name}" is cut off flat at {format_quantity(level_a, "A", 3)}, so '
            "those samples count as clipped. Capture it again with more volts per division."
        )
        readings = replace(readings, clipping_level=level_a)
    if channels.voltage and not options.voltage_channel and not _is_rail(readings, channels):
        file.warnings.append(
            Message(
                f'"{channels.voltage.name}" was left out: it looks like the drop across a shunt, '
                "not the board's voltage. If it is that voltage, name it with ",
                Setting("voltage_channel"),
                ".",
            )
        )
        readings, channels = replace(readings, voltage_v=None), replace(channels, voltage=None)

    axis = _time_axis(file, readings)
    identity = _instrument(file, channels.unit.kind)
    scope = scope_accuracy(identity.model)
    meter = MeterFacts(
        identity,
        _checked_rate(file, options.rate or rate_hz(axis.step * time_reader.unit_s)),
        streaming=not shunt_ohm,
        measures_voltage=channels.voltage is not None,
        # The larger figure, since the file may not say how far the input was amplified.
        gain_tolerance=max(scope.gain_tolerance, scope.fine_gain_tolerance) if scope else None,
        burden_ohm=shunt_ohm or 0.0,
        shunt_ohm=shunt_ohm,
        shunt_tolerance=_USUAL_SHUNT_TOLERANCE if shunt_ohm else 0.0,
        amplifier_gain=abs(gain),
        lines=tuple(each.line for each in channels.lines),
    )
    setup = Setup(
        Origin.IMPORTED,
        started=time_reader.started(readings.times.read(0, 1)[0]) if readings.times else None,
        meter=meter,
        rail=context.rail(),
    )
    if isinstance(axis, ResampledAxis):
        setup = _noting_resampling(file, setup, axis, time_reader.unit_s)
    part = ImportedFile(
        "Waveform table",
        setup,
        used_options=(*_OPTIONS, "shunt") if shunt_ohm else _OPTIONS,
        blocks=axis.blocks(readings.block),
        sample_count=axis.sample_count,
        roles=dict(_roles(time_reader.columns, channels)),
        first_rows=[row.cells for row in (*layout.headers[::-1], *layout.samples)],
    )
    return from_power(part) if channels.unit.kind == "W" else part


def _instrument(file: TableFile, signal_unit: str) -> Identity:
    """The model that the table names, where its accuracy is known."""
    if any(row.cells[:2] == _NORDIC_HEADER for row in file.head[:1]):
        return Identity("Nordic", "PPK2")
    is_known = scope_accuracy if signal_unit == "V" else ranges_of
    cells = (cell for row in file.head[:_SETTINGS_ROWS] for cell in row.cells if len(cell) < 60)
    unnamed = {"V": "an oscilloscope", "A": "a current meter", "W": "a power meter"}[signal_unit]
    model = next(filter(is_known, cells), unnamed)
    return Identity("", re.sub(r"^.*[:=] *|\.\w$", "", model))


def _roles(time: TimeColumns | None, channels: Channels) -> Iterator[tuple[str, str]]:
    if time:
        yield "Time", " + ".join(column.name for column in time.all)
    role = {"A": "Current", "V": "Shunt's voltage", "W": "Power"}[channels.unit.kind]
    unit = format_quantity(channels.unit.scale, channels.unit.kind).removeprefix("1 ")
    yield role, f"{channels.current.name}, in {unit}"
    if channels.voltage:
        yield "Voltage", channels.voltage.name


def _check_drop(
    file: TableFile, channels: Channels, readings: Readings, short_circuit_a: float
) -> None:
    blocks = (block for _, block in readings.signal.blocks())
    count = sum(np.count_nonzero((a >= short_circuit_a) & (a < OVER_RANGE)) for a in blocks)
    if count > _INRUSH_SHARE * readings.signal.length:
        raise InputError(
            f'{file.path}: "{channels.current.name}" reaches the whole of the supply\'s voltage, '
            "so it is not the drop across a shunt. Check ",
            Setting("channel"),
            " and, with an amplifier, ",
            Setting("gain"),
            ".",
        )


def _is_rail(readings: Readings, channels: Channels) -> bool:
    """A shunt's drop is too small to run a board, or rises in step with the current."""
    if readings.voltage_v is None:
        return False
    blocks = (volts[np.abs(volts) < OVER_RANGE] for _, volts in readings.voltage_v.blocks())
    if not any((volts >= _LEAST_RAIL_V).any() for volts in blocks):
        return False
    volts, signal = (each.read(0, BLOCK_SAMPLES) for each in (readings.voltage_v, readings.signal))
    known = (np.abs(volts) < OVER_RANGE) & (np.abs(signal) < OVER_RANGE)
    # A board that is switched off has neither, so only the rows with a current count.
    known &= signal > 0.02 * signal[known].max(initial=0)
    if channels.unit.kind != "A" or known.sum() < 10:
        return True
    (low_a, high_a), (low_ohm, high_ohm) = (
        np.percentile(values, (5, 95)) for values in (signal[known], volts[known] / signal[known])
    )
    return not (high_a > 1.5 * low_a and high_ohm < 1.1 * low_ohm)


def _time_axis(file: TableFile, readings: Readings) -> SteadyAxis | ResampledAxis:
    if readings.times is None:
        return SteadyAxis(1.0, readings.signal.length)
    try:
        return fit_time_axis(readings.times)
    except UnevenError:
        if readings.times.length > MAX_UNEVEN_ROWS:
            raise InputError(
                f"{file.path} is unevenly timed, and has more than the limit of "
                f"{MAX_UNEVEN_ROWS:,} rows for such a table. Split it."
            ) from None
    times = readings.times.read(0, readings.times.length)
    if times[0] == times[-1]:
        raise AmbiguousError(
            f"{file.path} gives every row the same time. Give the sample rate with ",
            Setting("rate"),
            ".",
        )
    return ResampledAxis(times)


def _noting_resampling(file: TableFile, setup: Setup, axis: ResampledAxis, unit_s: float) -> Setup:
    shortest, longest = (
        format_quantity(step * unit_s, "s", 3) for step in (axis.shortest_step, axis.longest_step)
    )
    warning = (
        f"The rows of {file.path.name} are {shortest} to {longest} apart. They were resampled "
        "evenly, with their charge unchanged. What happened between two rows is not known."
    )
    return replace(setup, warnings=(warning,), window_uncertainty_s=axis.long_step * unit_s / 2)


def _checked_rate(file: TableFile, rate_hz: float) -> float:
    if not _RATES_HZ[0] <= rate_hz <= _RATES_HZ[1]:
        raise InputError(f"{file.path} would have {rate_hz:.3g} samples a second. Check its times.")
    return rate_hz
