"""Reads recordings, a file each, and cuts them into windows."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError, Setting
from core.progress import OnProgress, Progress
from core.workload import Task
from models.datasets.edge_impulse import read_sample
from models.datasets.options import DatasetOptions
from models.datasets.stored import (
    InputFile,
    LabelSpan,
    Medium,
    StoredDataset,
    check_size,
    file_labels,
)

if TYPE_CHECKING:
    from models.datasets.tables import InputTable

AUDIO_SUFFIXES = {".aif", ".aiff", ".flac", ".mp3", ".ogg", ".wav"}
TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}
SAMPLE_SUFFIXES = {".cbor", ".json"}  # Edge Impulse's own format.
MAX_WINDOWS = 2_000_000

_TIME_COLUMN = re.compile(
    r"(?:time ?stamp|time|t|elapsed)(?:[ _]*[(\[_ ] *(\w+)[)\]]?)?|(s(?:ec(?:ond)?s?)?|ms|millis)"
)
_SECONDS_PER = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "millis": 1e-3, "us": 1e-6, "μs": 1e-6}
_MOST_WARNINGS = 5
_RATE_TOLERANCE = 0.05  # A logger's clock wanders by less, and two settings differ by more.


@dataclass(frozen=True)
class _RecordedSamples:
    samples: NDArray[Any]  # A row for each instant.
    rate_hz: float | None
    channels: tuple[str, ...]
    row_labels: NDArray[Any] | None = None
    warnings: tuple[str, ...] = ()
    step: float = 1.0  # 16-bit audio stays in integers, which take half the memory.


@dataclass(frozen=True)
class _SampleWindow:
    recording: _RecordedSamples
    start: int
    stop: int


class _WindowValues:
    """Windows that overlap share their memory."""

    def __init__(self, windows: list[_SampleWindow]) -> None:
        self._windows = windows

    def __len__(self) -> int:
        return len(self._windows)

    def __getitem__(self, index: int) -> NDArray[np.float32]:
        window = self._windows[index]
        samples = window.recording.samples[window.start : window.stop]
        return np.asarray(samples * np.float32(window.recording.step), np.float32)


def read_recordings(
    files: Sequence[InputFile], options: DatasetOptions, on_progress: OnProgress
) -> StoredDataset:
    windows: list[_SampleWindow] = []
    warnings: list[str] = []
    names, labels, groups = [], [], []
    first, size_bytes, short_spans, group = None, 0, 0, 0
    for done, file in enumerate(files):
        on_progress(Progress("Reading the recordings", done, len(files)))
        recording = _read(file.path)
        first = first or recording
        warnings += recording.warnings
        recording = _like(first, recording, files[0].path, file.path, options)
        check_size(size_bytes := size_bytes + recording.samples.nbytes, file.path.parent)
        for span in _spans(file, recording, options):
            length = options.window or span.stop - span.start
            starts = range(span.start, span.stop - length + 1, options.hop or length)
            _check_window_count(len(windows) + len(starts))
            windows += [_SampleWindow(recording, start, start + length) for start in starts]
            is_whole = length == len(recording.samples)
            names += [file.name if is_whole else f"{file.name} at {start}" for start in starts]
            labels += _window_labels(span, recording, [start + length - 1 for start in starts])
            groups += [group] * len(starts)
            group, short_spans = group + bool(starts), short_spans + (not starts)
    if not windows:
        raise InputError(
            f"No label in {files[0].path} lasts for a window of {options.window}. If the labels "
            "are measured values, say ",
            Setting("task", Task.REGRESSION),
            ".",
        )
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [f"There are {len(warnings):,} such warnings in all."]
    return StoredDataset(
        (_WindowValues(windows),),
        file_labels(labels, names),
        names=tuple(names),
        medium=Medium.RECORDING,
        files=[file.path for file in files],
        recordings=np.array(groups, np.int32) if group < len(windows) else None,
        rates_hz=[window.recording.rate_hz for window in windows],
        notes=_notes(len(files), windows[0].recording, options, short_spans),
        warnings=tuple(warnings),
    )


def _check_window_count(count: int) -> None:
    if count > MAX_WINDOWS:
        raise InputError(
            f"The recordings give more than the limit of {MAX_WINDOWS:,} windows. Use a larger ",
            Setting("hop"),
            ".",
        )


def _notes(
    count: int, first: _RecordedSamples, options: DatasetOptions, short: int
) -> tuple[str, ...]:
    rate = f" at {first.rate_hz:.6g} Hz" if first.rate_hz else ""
    notes = [f"{count:,} recording{'s' * (count > 1)} of {_listed(first.channels)}{rate}"]
    if options.window:
        notes.append(
            f"windows of {options.window:,} samples every {options.hop or options.window:,}"
        )
    if short:
        notes.append(f"{short:,} labelled part{'s' * (short > 1)} shorter than a window left out")
    return tuple(notes)


def _listed(channels: tuple[str, ...]) -> str:
    if channels == _numbered(len(channels)):
        return f"{len(channels)} channel{'s' * (len(channels) > 1)}"
    return ", ".join(channels[:12]) + (f" and {len(channels) - 12} more" if channels[12:] else "")


def _like(
    first: _RecordedSamples,
    other: _RecordedSamples,
    first_path: Path,
    path: Path,
    options: DatasetOptions,
) -> _RecordedSamples:
    """Return the other recording with its channels in the order of the first."""
    if sorted(other.channels) != sorted(first.channels):
        raise InputError(
            f"{path} holds {_listed(other.channels)}, but {first_path} holds "
            f"{_listed(first.channels)}."
        )
    is_told_rate = options.preprocess is not None and options.window is None
    ratio = other.rate_hz / first.rate_hz if other.rate_hz and first.rate_hz else 1
    if abs(ratio - 1) > _RATE_TOLERANCE and not is_told_rate:
        raise InputError(
            f"{path} is sampled at {other.rate_hz:.6g} Hz, but {first_path} at "
            f"{first.rate_hz:.6g} Hz. Resample them to the rate of your product."
        )
    if other.channels == first.channels:
        return other
    order = [other.channels.index(name) for name in first.channels]
    return replace(other, samples=other.samples[:, order])


def _spans(
    file: InputFile, recording: _RecordedSamples, options: DatasetOptions
) -> Iterator[LabelSpan]:
    """No window crosses from one label to another."""
    count, rows = len(recording.samples), recording.row_labels
    if count < (options.window or 1):
        needed = f", and a window is {options.window:,}" if options.window else ""
        raise InputError(f"{file.path} has {count:,} samples{needed}. Remove it.")
    if file.spans:
        yield from (
            LabelSpan(max(s.start, 0), min(s.stop, count), s.label)
            for s in file.spans
            if s.start < count
        )
    elif rows is None or options.task is Task.REGRESSION:
        yield LabelSpan(0, count, file.label)
    else:
        rows = np.strings.lower(rows) if rows.dtype.kind == "U" else rows
        edges = [0, *(np.flatnonzero(rows[1:] != rows[:-1]) + 1).tolist(), count]
        yield from (LabelSpan(start, stop, file.label) for start, stop in itertools.pairwise(edges))


def _window_labels(span: LabelSpan, recording: _RecordedSamples, last_rows: list[int]) -> list[Any]:
    if recording.row_labels is None:
        return [span.label] * len(last_rows)
    return list(recording.row_labels[last_rows].tolist())


def _read(path: Path) -> _RecordedSamples:
    if path.suffix.lower() in AUDIO_SUFFIXES:
        return _read_audio(path)
    if path.suffix.lower() in SAMPLE_SUFFIXES:
        return _RecordedSamples(*read_sample(path))
    return _read_table(path)


def _read_audio(path: Path) -> _RecordedSamples:
    import soundfile

    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            dtype, step = ("int16", 2**-15) if file.subtype == "PCM_16" else ("float32", 1)
            check_size(file.frames * file.channels * np.dtype(dtype).itemsize, path)
            samples = file.read(dtype=dtype, always_2d=True)
            return _RecordedSamples(
                samples, float(file.samplerate), _numbered(file.channels), step=step
            )
    except (OSError, soundfile.SoundFileError) as error:
        cause = getattr(error, "error_string", None) or getattr(error, "strerror", error)
        raise InputError(f"{path} is not a sound file that can be read: {cause}") from error


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(f"channel {number}" for number in range(1, count + 1))


def _read_table(path: Path) -> _RecordedSamples:
    from models.datasets.tables import InputTable  # Tables load pandas.

    table = InputTable(path)
    labels, rate_hz = table.pop_labels(), _pop_time(table)
    table.drop_text_columns()
    if not table.columns:
        raise InputError(f"{path} has no column of samples.")
    channels = table.columns if table.has_header else _numbered(len(table.columns))
    return _RecordedSamples(
        table.pop_rest().astype(np.float32), rate_hz, tuple(channels), labels, table.warnings
    )


def _timestamp_unit(times: NDArray[Any]) -> str:
    """Edge Impulse's "timestamp" counts milliseconds, but other programs' counts seconds."""
    if 1e9 < times[0] < 1e10:  # A Unix time.
        return "s"
    # Steps under 1 may be either, and a wrong rate would give wrong features.
    return "ms" if times[-1] - times[0] >= len(times) - 1 and times[0] < 1e13 else ""


def _pop_time(table: "InputTable") -> float | None:
    """Take out the columns of time, and return the rate if one of them gives it."""
    rate_hz = None
    for name in list(table.columns):
        found = _TIME_COLUMN.fullmatch(name.casefold())
        if not found or (times := table.column(name).to_numpy()).dtype.kind not in "fiu":
            continue
        unit = found[1] or found[2] or (_timestamp_unit(times) if name == "timestamp" else "")
        # "T", "T (C)" and "t_motor" may be temperatures, and "time_of_flight" is a distance.
        has_other_unit = found[1] and unit not in _SECONDS_PER and "stamp" not in name.lower()
        is_doubtful = len(name) == 1 or has_other_unit
        if is_doubtful and not (np.diff(times) > 0).all():
            continue
        table.pop(name)
        if unit in _SECONDS_PER and times[-1] > times[0]:
            rate_hz = float((len(times) - 1) / (times[-1] - times[0]) / _SECONDS_PER[unit])
    return rate_hz
