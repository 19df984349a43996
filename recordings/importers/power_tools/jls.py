"""Joulescope's .jls files, through pyjls."""

import logging
import multiprocessing
import shutil
import struct
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyjls import DataType, Reader, SignalType, time64

from core.equipment import Identity, MeterFacts
from core.errors import InputError, Setting
from core.processes import start_child
from core.samples import SampleBlock
from recordings.contents import Origin, Setup
from recordings.importers.imported_file import BLOCK_SAMPLES, ImportContext, ImportedFile
from recordings.importers.options import AmbiguousError
from recordings.importers.power import from_power
from recordings.importers.signals import choose_lines, choose_signal, listing

_HEADER = struct.Struct("<16xQ")  # The file's length, which is written when it is closed.

# Its faults also arrive as exceptions, so its own lines about them need not reach the terminal.
logging.getLogger("pyjls").addHandler(logging.NullHandler())


def read_jls(path: Path, context: ImportContext) -> ImportedFile:
    options = context.options
    try:
        reader = context.cleanup.enter_context(Reader(str(_safe_to_open(path, context))))
        signals = [
            signal
            for signal in reader.signals.values()
            if signal.signal_type == SignalType.FSR and signal.length and signal.sample_rate
        ]
    except (RuntimeError, ValueError, struct.error) as error:
        raise InputError(f"{path} is damaged or was not copied whole ({error}).") from error

    names = [[signal.name] for signal in signals]

    def chosen(option: str, wanted: str | None) -> Any:
        if wanted is None:
            return None
        return signals[choose_signal(path, option, wanted, names)]

    current = chosen("channel", options.channel) or _only_current(path, signals)
    voltage = chosen("voltage_channel", options.voltage_channel)
    own = [n for n, signal in enumerate(signals) if signal.source_id == current.source_id]
    if voltage is None and options.voltage is None:
        voltage = next((signals[n] for n in own if signals[n].units == "V"), None)
    lines = choose_lines(path, options, names, [n for n in own if _is_logic(signals[n])])
    inputs = [signals[position] for position in lines]
    _check_signals(path, current, voltage, inputs)
    source = reader.sources.get(current.source_id)
    maker = (source.vendor, source.model, source.serial_number) if source else ("", "", "")
    meter = MeterFacts(
        Identity(*(name or "" for name in maker)),
        float(current.sample_rate),
        measures_voltage=voltage is not None,
        lines=tuple(lines.values()),
    )
    roles = {"Power" if current.units == "W" else "Current": current, "Voltage": voltage}
    part = ImportedFile(
        "Joulescope recording",
        Setup(Origin.IMPORTED, started=_started(reader, current), meter=meter, rail=context.rail()),
        used_options=("channel", "voltage_channel", "marker", "line", "voltage"),
        blocks=_blocks(path, reader, current, voltage, inputs),
        sample_count=current.length,
        roles={role: signal.name for role, signal in roles.items() if signal},
    )
    return from_power(part) if current.units == "W" else part


def _is_logic(signal: Any) -> bool:
    return bool(signal.data_type == DataType.U1)


def _started(reader: Any, signal: Any) -> datetime | None:
    try:
        timestamp = reader.sample_id_to_timestamp(signal.signal_id, 0)
        return (
            datetime.fromtimestamp(time64.as_timestamp(timestamp), UTC) if timestamp > 0 else None
        )
    except (RuntimeError, ValueError, OverflowError):  # The file has no times of day.
        return None


def _safe_to_open(path: Path, context: ImportContext) -> Path:
    """pyjls repairs an unfinished file in place, and may crash on it: so, a copy in a child."""
    with path.open("rb") as file:
        (length,) = _HEADER.unpack(file.read(_HEADER.size))
    if length == path.stat().st_size:
        return path
    if length:
        raise ValueError(f"it should have {length:,} bytes")
    folder = context.cleanup.enter_context(tempfile.TemporaryDirectory(dir=context.scratch_folder))
    copy = Path(shutil.copyfile(path, Path(folder, "repaired.jls")))
    child = multiprocessing.get_context("spawn").Process(target=_repair, args=(copy,))
    start_child(child)
    child.join()
    if child.exitcode:
        raise ValueError("it was never closed, and cannot be repaired")
    return copy


def _repair(path: Path) -> None:
    try:
        Reader(str(path)).close()
    except RuntimeError:
        sys.exit(1)


def _only_current(path: Path, signals: list[Any]) -> Any:
    in_amperes, in_watts = ([n for n, each in enumerate(signals) if each.units == u] for u in "AW")
    if not (positions := in_amperes or in_watts):
        raise InputError(f"{path} holds no signal in amperes or watts.")
    if len(positions) > 1:
        raise AmbiguousError(
            f"{path} holds several currents among {listing([each.name for each in signals])}. "
            "Say which one with ",
            Setting("channel"),
            " and its position, from 1.",
            choices=[str(position + 1) for position in positions],
        )
    return signals[positions[0]]


def _check_signals(path: Path, current: Any, voltage: Any, inputs: list[Any]) -> None:
    for signal, units in ((current, ("A", "W")), (voltage, ("V",))):
        if signal and (
            signal.units not in units or signal.data_type not in (DataType.F32, DataType.F64)
        ):
            raise InputError(f'{path}: "{signal.name}" does not hold values in {units[0]}.')
    for signal in inputs:
        if not _is_logic(signal):
            raise InputError(f'{path}: "{signal.name}" is not a logic input.')
    for signal in (voltage, *inputs):
        if signal and signal.source_id != current.source_id:
            raise InputError(
                f'{path}: "{signal.name}" is from another instrument than the current.'
            )


def _blocks(
    path: Path, reader: Any, current: Any, voltage: Any, inputs: list[Any]
) -> Iterator[SampleBlock]:
    try:
        for start in range(0, current.length, BLOCK_SAMPLES):
            count = min(BLOCK_SAMPLES, current.length - start)
            first_id = start + current.sample_id_offset
            lines = np.zeros(count, np.min_scalar_type(2 ** len(inputs) - 1))
            for bit, signal in enumerate(inputs):
                is_high = _at(reader, signal, first_id, count, current.sample_rate) > 0
                lines |= is_high.astype(lines.dtype) << bit
            yield SampleBlock(
                start,
                reader.fsr(current.signal_id, start, count).astype(np.float32),
                _at(reader, voltage, first_id, count, current.sample_rate) if voltage else None,
                lines=lines if inputs else None,
            )
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{path} is damaged or was not copied whole ({error}).") from error


def _at(reader: Any, signal: Any, first_id: int, count: int, rate_hz: int) -> NDArray[np.float32]:
    """A signal at the current's sample ids: each has its own start, and may have its own rate."""
    first = first_id - signal.sample_id_offset
    if signal.sample_rate == rate_hz and 0 <= first <= signal.length - count:  # The usual case.
        return _values(reader, signal, first, count)
    ids = np.arange(first_id, first_id + count)
    rows = (ids * (signal.sample_rate / rate_hz)).astype(np.int64) - signal.sample_id_offset
    inside = (rows >= 0) & (rows < signal.length)
    values = np.full(count, np.nan, np.float32)
    if len(rows := rows[inside]):
        first = int(rows[0])
        values[inside] = _values(reader, signal, first, int(rows[-1]) + 1 - first)[rows - first]
    return values


def _values(reader: Any, signal: Any, first: int, count: int) -> NDArray[np.float32]:
    before = first % 8 if _is_logic(signal) else 0  # Logic levels come packed in bytes.
    found = reader.fsr(signal.signal_id, first - before, count + before)
    if _is_logic(signal):
        found = np.unpackbits(found, bitorder="little")[before : before + count]
    return np.asarray(found, np.float32)
