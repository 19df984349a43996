"""Decides which of a waveform table's signals are the current, the voltage and the marker."""

import re
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError
from recordings.importers.headers import SIGNAL_UNITS, Unit, unit_option
from recordings.importers.imported_file import choose_signal, listing
from recordings.importers.options import AmbiguousError, ImportOptions
from recordings.importers.waveform_tables.columns import Column

# Not any voltage: that of the shunt or of a marker would give a wrong power.
_VOLTAGE_NAME = re.compile(
    r"((arc|main|bus|supply|load|board|dut|source|output|battery|rail)[ _]?)*voltage"
    r"|(电源|供电|总线)?电压|spannung|v_?(dd|cc|bus|bat)|u|.*\.v",
    re.I,
)
_OTHER_UNIT = re.compile(r".*[(\[]\s*[mµμun]?(W|J|Ah|Wh)\s*[)\]].*")
_NORDIC_LOGIC = "D0-D7"  # Eight digits in one cell, D0 first.


@dataclass(frozen=True)
class Channels:
    current: Column
    unit: Unit  # Of the current's column: amperes, or volts across the shunt.
    voltage: Column | None
    marker: Column | None
    marker_digit: int | None  # Counted from the right, where the marker shares its column.


def choose_channels(path: Path, signals: list[Column], options: ImportOptions) -> Channels:
    if not signals:
        raise InputError(f"{path} has no column of current or voltage beside its time.")

    def chosen(option: str, wanted: str | None) -> Column | None:
        if wanted is None:
            return None
        return signals[choose_signal(path, option, wanted, [column.names for column in signals])]

    marker_name, marker_digit = _nordic_digit(signals, options.marker)
    marker = chosen("marker", marker_name)
    voltage = chosen("voltage_channel", options.voltage_channel)
    free = [column for column in signals if column not in (marker, voltage)]
    current = chosen("channel", options.channel) or _only_current(path, free, options)
    if current not in free or (marker and marker is voltage):
        raise InputError("The current, the voltage and the marker each need a column of their own.")
    unit = _unit_of(path, current, options)
    if voltage and (voltage.unit is None or voltage.unit.kind != "V"):
        raise InputError(f'{path}: the header of "{voltage.name}" does not give a unit of volts.')
    if voltage and options.voltage:
        raise InputError("Give either --voltage or --voltage-channel, not both.")
    if voltage is None and unit.kind == "A" and options.voltage is None:
        voltages = [c for c in free if _kind(c) == "V" and _VOLTAGE_NAME.fullmatch(c.name)]
        voltage = voltages[0] if len(voltages) == 1 else None
    return Channels(current, unit, voltage, marker, marker_digit)


def _kind(column: Column) -> str | None:
    return column.unit.kind if column.unit else None


def _nordic_digit(signals: list[Column], wanted: str | None) -> tuple[str | None, int | None]:
    names = [column.name.upper() for column in signals]
    line = (wanted or "").strip().upper()
    if re.fullmatch("D[0-7]", line) and line not in names and _NORDIC_LOGIC in names:
        return _NORDIC_LOGIC, 7 - int(line[1])
    return wanted, None


def _only_current(path: Path, free: list[Column], options: ImportOptions) -> Column:
    if not free:
        raise InputError(f"{path} has no column left for the current.")
    in_amperes = [column for column in free if _kind(column) == "A"]
    named = [column for column in free if re.search("current|电流", column.name, re.I)]
    candidates = in_amperes or named or [column for column in free if _kind(column)] or free
    if options.shunt and in_amperes:  # A current probe may stand beside the shunt's channel.
        candidates = [column for column in free if _kind(column)]
    if len(candidates) > 1:
        names = [column.name for column in candidates]
        raise AmbiguousError(
            f"{path} has several channels: {listing(names)}. "
            "Say which one is the current with --channel.",
            "channel",
            names,
        )
    return candidates[0]


def _unit_of(path: Path, current: Column, options: ImportOptions) -> Unit:
    if _OTHER_UNIT.fullmatch(current.name):
        raise InputError(f'{path}: "{current.name}" is neither a current nor a shunt\'s voltage.')
    if current.holds_codes:
        raise InputError(
            f'{path}: "{current.name}" holds whole numbers, which are the converter\'s codes and '
            "not volts. Save the waveform in the scope's detailed format."
        )
    stated = unit_option("unit", options.unit, "AV", SIGNAL_UNITS) if options.unit else None
    unit = current.unit or stated
    if unit is None:
        raise AmbiguousError(
            f'{path} gives no unit for "{current.name}". State it, as in --unit mA or --unit V.',
            "unit",
            SIGNAL_UNITS,
        )
    if stated and stated != unit:
        raise InputError(f'{path} gives "{current.name}" another unit than --unit {options.unit}.')
    if unit.kind == "V" and options.shunt is None:
        raise AmbiguousError(
            f'{path} holds "{current.name}" in volts. To turn them into current, give the '
            "resistor that they were measured across, as in --shunt 2ohm.",
            "shunt",
        )
    return unit
