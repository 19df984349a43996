"""Decides which of a waveform table's columns are the current, the voltage and the lines."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from core.equipment import LogicLine
from core.errors import InputError, Setting
from recordings.importers.headers import SIGNAL_UNITS, VOLTAGE_UNITS, Unit, unit_option
from recordings.importers.options import AmbiguousError, ImportOptions
from recordings.importers.signals import choose_lines, choose_signal, listing
from recordings.importers.waveform_tables.columns import TableColumn, with_settings
from recordings.importers.waveform_tables.layout import TableLayout
from recordings.importers.waveform_tables.times import TimeColumns

# The best first. Not any voltage: that of the shunt or of a marker would give a wrong power.
_VOLTAGE_NAMES = (
    r"(bus|board|dut)[ _]?v(olt(age)?)?|v(oltage)?[ _]?(dd|cc|bus)|总线电压",
    r"((arc|main|usb|supply|load|source|output|battery|rail)[ _]?)*v(olt(age)?)?( avg \d)?"
    r"|(电源|供电)?电压|spannung|v_?(bat|in|out|load)|u\d?|.*\.v",
)
_CURRENT_NAME = re.compile("curr|电流", re.I)
_EXTREME_NAME = re.compile(r"(?<![a-z])(min|max|peak|limit|set)(?![a-z])", re.I)
_OTHER_UNIT = re.compile(r".*[(\[]\s*[mµμun]?(J|Ah|Wh|C)\s*[)\]].*")
_LOGIC_NAME = re.compile(r"(D|DIO|GPIO?|GPI\[|digital[ _]?)\d\d?\]?|JS\d{3}-\w+\.\d", re.I)
_EXPORTED_LINE = re.compile(r"line ([^=]+)(?:=(.+))?")  # As our own export heads it.
_NORDIC_LOGIC = "D0-D7"  # Eight digits in one cell, D0 first.


@dataclass(frozen=True)
class LineColumn:
    column: TableColumn
    line: LogicLine
    is_digital: bool  # Otherwise its two levels are found from the samples.
    digit: int | None = None  # Counted from the right, where lines share a column.


@dataclass(frozen=True)
class Channels:
    current: TableColumn  # In amperes, in watts, or in volts across the shunt.
    unit: Unit
    voltage: TableColumn | None
    lines: list[LineColumn]


def choose_channels(
    path: Path,
    layout: TableLayout,
    columns: list[TableColumn],
    time: TimeColumns | None,
    options: ImportOptions,
) -> Channels:
    signals = [with_settings(each, layout) for each in columns if _is_signal(each, layout, time)]
    if not signals:
        raise InputError(f"{path} has no column of current or voltage beside its time.")

    def chosen(option: str, wanted: str | None) -> TableColumn | None:
        if wanted is None:
            return None
        return signals[choose_signal(path, option, wanted, [column.names for column in signals])]

    current = chosen("channel", options.channel)
    voltage = chosen("voltage_channel", options.voltage_channel)
    lines = _lines(path, signals, (current, voltage), options)
    taken = [voltage, *(each.column for each in lines)]
    free = [column for column in signals if column not in taken]
    current = current or _only_current(path, free, options)
    if current not in free or voltage in taken[1:]:
        raise InputError("The current, the voltage and each line need a column of their own.")
    unit = _current_unit(path, current, options)
    if voltage:
        stated = _unit(path, voltage, "voltage_unit", options.voltage_unit, "V", VOLTAGE_UNITS)
        voltage = replace(voltage, unit=stated)
    elif unit.kind != "V" and options.voltage is None:
        voltage = _rail_voltage(free, current)
    return Channels(current, unit, voltage, lines)


def _is_logic(column: TableColumn) -> bool:
    names = (_LOGIC_NAME, _EXPORTED_LINE, _NORDIC_LOGIC)
    if not any(re.fullmatch(name, column.names[-1]) for name in names):
        return False
    return not set("".join(cell.removesuffix(".0") for cell in column.cells)) - set("01X-")


def _is_signal(column: TableColumn, layout: TableLayout, time: TimeColumns | None) -> bool:
    if column.is_clock or (time and column.number in (each.number for each in time.all)):
        return False
    if _is_logic(column):  # These may hold letters.
        return True
    if column.unit:
        return column.kind != "s"
    if column.number not in layout.value_columns or column.is_index:
        return False
    return not time or column.cells != time.main.cells  # Tektronix repeats it for each channel.


def _lines(
    path: Path,
    signals: list[TableColumn],
    taken: tuple[TableColumn | None, ...],
    options: ImportOptions,
) -> list[LineColumn]:
    names = [column.names for column in signals]
    sources: list[tuple[TableColumn, int | None]] = [(column, None) for column in signals]
    exported_states = {}
    for position, column in enumerate(signals):
        if found := _EXPORTED_LINE.fullmatch(column.names[-1]):
            names[position], exported_states[position] = (found[1], *column.names), found[2]
        elif column.name == _NORDIC_LOGIC and ("D0",) not in names:
            names += [(f"D{number}",) for number in range(8)]
            sources += [(column, 7 - number) for number in range(8)]
    logic = [
        position
        for position, (column, digit) in enumerate(sources)
        if _is_logic(column) and column not in taken
        if column.name != _NORDIC_LOGIC or digit is not None
    ]
    return [
        LineColumn(
            sources[position][0],
            replace(line, name=line.name or exported_states.get(position)),
            position in logic,
            sources[position][1],
        )
        for position, line in choose_lines(path, options, names, logic).items()
    ]


def _only_current(path: Path, free: list[TableColumn], options: ImportOptions) -> TableColumn:
    if not free:
        raise InputError(f"{path} has no column left for the current.")
    in_amperes, in_volts, in_watts = ([c for c in free if c.kind == kind] for kind in "AVW")
    named = [column for column in free if _CURRENT_NAME.search(column.name)]
    if options.shunt and in_volts:  # A current probe may stand beside the shunt's channel.
        candidates = [column for column in free if column in in_amperes + in_volts]
    else:
        candidates = in_amperes or named or in_watts or in_volts or free
    candidates = [each for each in candidates if not _EXTREME_NAME.search(each.name)] or candidates
    if len(candidates) > 1:
        names = [column.name for column in candidates]
        raise AmbiguousError(
            f"{path} has several channels: {listing(names)}. Say which one is the current with ",
            Setting("channel"),
            ".",
            choices=names,
        )
    return candidates[0]


def _rail_voltage(free: list[TableColumn], current: TableColumn) -> TableColumn | None:
    """Of the same output, where an instrument numbers them, as in I2 and U2."""
    output = re.findall(r"\d+$", current.name)
    free = [c for c in free if re.findall(r"\d+$", c.name) in (output, []) or not output]
    for names in _VOLTAGE_NAMES:
        found = [c for c in free if c.kind == "V" and re.fullmatch(names, c.name, re.I)]
        if len(found) == 1:
            return found[0]
    return None


def _current_unit(path: Path, current: TableColumn, options: ImportOptions) -> Unit:
    if _OTHER_UNIT.fullmatch(current.name):
        raise InputError(
            f'{path}: "{current.name}" is not a current, a power or a shunt\'s voltage.'
        )
    if current.holds_codes:
        raise InputError(
            f'{path}: "{current.name}" holds whole numbers, which are the converter\'s codes and '
            "not volts. Save the waveform in the scope's detailed format."
        )
    unit = _unit(path, current, "unit", options.unit, "AVW", SIGNAL_UNITS)
    if unit.kind == "V" and options.shunt is None:
        raise AmbiguousError(
            f'{path} holds "{current.name}" in volts. To turn them into current, give the '
            "resistor that they were measured across, as in ",
            Setting("shunt", "2ohm"),
            ".",
        )
    return unit


def _unit(
    path: Path,
    column: TableColumn,
    option: str,
    text: str | None,
    kinds: str,
    examples: tuple[str, ...],
) -> Unit:
    """The file's, or else the one that an option states."""
    stated = unit_option(option, text, kinds, examples) if text else None
    unit = column.unit or stated
    if unit is None:
        raise AmbiguousError(
            f'{path} gives no unit for "{column.name}". State it, as in ',
            Setting(option, examples[1]),
            ".",
            choices=examples,
        )
    if unit.kind not in kinds:
        raise InputError(f'{path}: "{column.name}" is not in a unit such as {examples[0]}.')
    if text and stated != unit:
        raise InputError(
            f'{path} gives "{column.name}" another unit than ', Setting(option, text), "."
        )
    return unit
