"""Joulescope's .jls files, through pyjls."""

import logging
import multiprocessing
import shutil
import struct
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyjls import DataType, Reader, SignalType

from core.equipment import Identity, MeterFacts
from core.errors import InputError
from core.samples import SampleBlock
from recordings.contents import Origin, Setup
from recordings.importers.imported_file import (
    BLOCK_SAMPLES,
    ImportContext,
    ImportedFile,
    choose_signal,
    listing,
)
from recordings.importers.options import AmbiguousError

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

    def chosen(option: str, wanted: str | None) -> Any:
        if wanted is None:
            return None
        return signals[choose_signal(path, option, wanted, [[each.name] for each in signals])]

    current = chosen("channel", options.channel) or _only_current(path, signals)
    voltage = chosen("voltage_channel", options.voltage_channel)
    marker = chosen("marker", options.marker)
    if voltage is None and options.voltage is None:
        beside = (each for each in signals if each.source_id == current.source_id)
        voltage = next((each for each in beside if each.units == "V"), None)
    _check_signals(path, current, voltage, marker)
    source = reader.sources.get(current.source_id)
    names = (source.vendor, source.model, source.serial_number) if source else ("", "", "")
    meter = MeterFacts(
        Identity(*(name or "" for name in names)),
        float(current.sample_rate),
        has_marker=marker is not None,
        measures_voltage=voltage is not None,
    )
    return ImportedFile(
        Setup(Origin.IMPORTED, meter=meter, rail=context.rail()),
        used_options=("channel", "voltage_channel", "marker", "voltage"),
        blocks=_blocks(path, reader, current, voltage, marker),
        sample_count=current.length,
        pulses_are_inferences=meter.has_marker,
    )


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
    child.start()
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
    positions = [position for position, signal in enumerate(signals) if signal.units == "A"]
    if not positions:
        raise InputError(f"{path} holds no signal in amperes.")
    if len(positions) > 1:
        raise AmbiguousError(
            f"{path} holds several currents among {listing([each.name for each in signals])}. "
            "Say which one with --channel and its position, from 1.",
            "channel",
            [str(position + 1) for position in positions],
        )
    return signals[positions[0]]


def _check_signals(path: Path, current: Any, voltage: Any, marker: Any) -> None:
    for signal, unit in ((current, "A"), (voltage, "V")):
        if signal and (
            signal.units != unit or signal.data_type not in (DataType.F32, DataType.F64)
        ):
            raise InputError(f'{path}: "{signal.name}" does not hold values in {unit}.')
    if marker and marker.data_type != DataType.U1:
        raise InputError(f'{path}: "{marker.name}" is not a logic input, as a marker is.')
    for signal in (voltage, marker):
        if signal and signal.source_id != current.source_id:
            raise InputError(
                f'{path}: "{signal.name}" is from another instrument than the current.'
            )


def _blocks(
    path: Path, reader: Any, current: Any, voltage: Any, marker: Any
) -> Iterator[SampleBlock]:
    try:
        for start in range(0, current.length, BLOCK_SAMPLES):
            count = min(BLOCK_SAMPLES, current.length - start)
            rows = np.arange(start, start + count) + current.sample_id_offset
            yield SampleBlock(
                start,
                reader.fsr(current.signal_id, start, count).astype(np.float32),
                _at(reader, voltage, rows, current.sample_rate) if voltage else None,
                _at(reader, marker, rows, current.sample_rate) > 0 if marker else None,
            )
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{path} is damaged or was not copied whole ({error}).") from error


def _at(reader: Any, signal: Any, ids: NDArray[np.int64], rate_hz: int) -> NDArray[np.float32]:
    """A signal at the current's sample ids: each has its own start, and may have its own rate."""
    rows = (ids * (signal.sample_rate / rate_hz)).astype(np.int64) - signal.sample_id_offset
    inside = (rows >= 0) & (rows < signal.length)
    values = np.full(len(rows), np.nan, np.float32)
    if inside.any():
        rows = rows[inside]
        first = int(rows[0]) // 8 * 8  # Logic levels come packed in bytes.
        found = reader.fsr(signal.signal_id, first, int(rows[-1]) + 1 - first)
        if signal.data_type == DataType.U1:
            found = np.unpackbits(found, bitorder="little")
        values[inside] = found[rows - first]
    return values
