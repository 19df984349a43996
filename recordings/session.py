"""A stored session: what it holds, and what users may add to it."""

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.errors import InputError
from core.samples import TextLine
from recordings.annotations import Annotations, Corrections, LineState, Marker, StateDefinition
from recordings.contents import INFERENCE_DTYPE, DatasetArray, Event, Phase, Setup, Span, Status
from recordings.corrections import (
    check_corrections,
    corrected_setup,
    current_factor,
    describe_corrections,
    with_corrections,
)
from recordings.storage.container import ReadableFile, Reading, WritableFile
from recordings.storage.layout import (
    ANNOTATIONS,
    DATASET,
    HAS_OUTPUT,
    INFERENCES,
    LAYER_CYCLES,
    LOG,
    MAX_SAMPLE_COUNT,
    OUTPUTS,
    SETUP,
    SPAN_DTYPE,
    SPANS,
    SUPPLY,
    SUPPLY_DTYPE,
    TEXT,
    TEXT_TIME_DTYPE,
    TEXT_TIMES,
    WAVEFORM,
    check_size,
    open_dataset,
    outputs_name,
    read_document,
    read_number,
    read_text,
    read_whole,
    write_document,
)
from recordings.storage.levels import StoredChannels
from recordings.storage.session_tables import write_array
from recordings.storage.waveform import Result, SessionWaveform, View

SESSION_SUFFIXES = (".h5", ".hdf5")


def session_files(folder: Path) -> list[Path]:
    """In order of name, without hidden files."""
    paths = (path for path in folder.glob("[!.]*") if path.suffix.lower() in SESSION_SUFFIXES)
    return sorted(paths, key=lambda path: (path.stem, path.suffix))


def are_whole_folders(paths: Iterable[Path]) -> bool:
    """Whether no other session lies beside these. A model that is not among them was not run."""
    own = {path.parent.resolve() / path.name for path in paths}
    return all(own.issuperset(session_files(folder)) for folder in {path.parent for path in own})


def open_session(path: str | os.PathLike[str]) -> "Session":
    """Open a session of any size at once. Its parts are read when they are first used."""
    return Session(Path(path))


class Session:
    """`setup` and `waveform` have the corrections applied. Edits are saved as they are made."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.stem
        self._edit_path = path.absolute()
        self._file = ReadableFile(path)
        with ExitStack() as cleanup, Reading(path):
            cleanup.callback(self.close)
            hdf5 = self._hdf5 = self._file.hdf5
            self.status = Status(read_text(hdf5, "status"))
            self.reason = "" if self.status is Status.COMPLETE else read_text(hdf5, "reason")
            self.recorded_setup = read_document(hdf5, SETUP, Setup)
            self._levels: StoredChannels | None = None
            self._recorded_zero_a: float | None = None
            self._take_waveform()
            self._take(read_document(hdf5, ANNOTATIONS, Annotations))
            cleanup.pop_all()

    def _take_waveform(self) -> None:
        meter = self.recorded_setup.meter
        if meter is None:
            return
        self._levels = StoredChannels(self._hdf5, meter, growing=False)
        if self._levels.length > MAX_SAMPLE_COUNT or not 0 < meter.rate_hz < math.inf:
            raise ValueError(f"it declares {self._levels.length:,} samples at {meter.rate_hz} Hz")
        if not math.isnan(zero_a := read_number(self._hdf5, "zero_a", WAVEFORM)):
            self._levels.zero_a = self._recorded_zero_a = zero_a

    def _take(self, annotations: Annotations) -> None:
        self._annotations = annotations
        self.setup = corrected_setup(self.recorded_setup, annotations.corrections)
        factor = current_factor(self.recorded_setup, annotations.corrections)
        # The reading that is subtracted from the current, if the meter was zeroed.
        self.zero_a = self._recorded_zero_a and self._recorded_zero_a * factor
        if self._levels:
            self._view = View(self._levels, self.setup, factor)

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _reading(self) -> Reading:
        if not self._file.close.alive:
            raise InputError(f"The session {self.name} has been closed.")
        return Reading(self.path)

    def use_view(self, use: Callable[[View], Result]) -> Result:
        with self._reading():
            return use(self._view)

    def _read(self, name: str, dtype: np.dtype[Any] | None = None) -> NDArray[Any]:
        with self._reading():
            array = read_whole(self._hdf5, name)
            if dtype is not None and array.dtype != dtype:
                raise ValueError(f"{name} has other columns")
        array.flags.writeable = False  # Every caller gets the same array.
        return array

    def _holds(self, name: str) -> bool:
        with self._reading():
            return name in self._hdf5

    @property
    def waveform(self) -> SessionWaveform | None:
        return SessionWaveform(self.use_view) if self._levels and self._levels.length else None

    @cached_property
    def inferences(self) -> NDArray[np.void]:
        return self._read(INFERENCES, INFERENCE_DTYPE)

    @cached_property
    def outputs(self) -> NDArray[Any] | None:
        """The raw output of each row, where `has_output` says that it has one."""
        return self._read(OUTPUTS) if self._holds(OUTPUTS) else None

    @cached_property
    def other_outputs(self) -> tuple[NDArray[Any], ...]:
        """As `outputs`, for each of the model's further output tensors."""
        return tuple(map(self._read, takewhile(self._holds, map(outputs_name, count(1)))))

    @cached_property
    def has_output(self) -> NDArray[np.bool_]:
        return self._read(HAS_OUTPUT).astype(bool)

    @cached_property
    def layer_cycles(self) -> NDArray[np.int64] | None:
        """[rows, layers], with -1 where a row has none."""
        return self._read(LAYER_CYCLES) if self._holds(LAYER_CYCLES) else None

    @cached_property
    def spans(self) -> tuple[Span, ...]:
        rows = self._read(SPANS, SPAN_DTYPE).tolist()
        with self._reading():
            return tuple(Span(Phase(phase), start, stop) for phase, start, stop in rows)

    @cached_property
    def supply_readings(self) -> NDArray[np.void]:
        """With the fields time_s, voltage_v and current_a."""
        return self._read(SUPPLY, SUPPLY_DTYPE)

    @cached_property
    def events(self) -> tuple[Event, ...]:
        lines = self._read(LOG).tobytes().splitlines()
        with self._reading():
            return tuple(Event(**json.loads(line)) for line in lines)

    @cached_property
    def text_lines(self) -> tuple[TextLine, ...]:
        """What the board wrote to its serial port."""
        if not self._holds(TEXT):
            return ()
        times = self._read(TEXT_TIMES, TEXT_TIME_DTYPE).tolist()
        texts = self._read(TEXT).tobytes().decode(errors="replace").split("\n")[:-1]
        with self._reading():
            return tuple(
                TextLine(time_s, text, uncertainty_s)
                for (time_s, uncertainty_s), text in zip(times, texts, strict=True)
            )

    def array(self, which: DatasetArray) -> NDArray[Any] | None:
        name = f"{DATASET}/{which}"
        return _decoded(self._read(name)) if self._holds(name) else None

    def array_item(self, which: DatasetArray, index: int) -> NDArray[Any] | None:
        """One input's entry, without reading the rest."""
        name = f"{DATASET}/{which}"
        with self._reading():
            dataset = h5py.Dataset(open_dataset(self._hdf5, name)) if name in self._hdf5 else None
            if dataset is None or not 0 <= index < len(dataset):
                return None
            check_size(dataset.id, dataset.nbytes)
            return _decoded(np.asarray(dataset[index]))

    @property
    def tags(self) -> dict[str, str]:
        return dict(self._annotations.tags)

    @property
    def notes(self) -> tuple[str, ...]:
        return self._annotations.notes

    @property
    def markers(self) -> tuple[Marker, ...]:
        return self._annotations.markers

    @property
    def states(self) -> tuple[StateDefinition, ...]:
        return self._annotations.states

    @property
    def wake_level_a(self) -> float | None:
        """The level that the user has set, if any."""
        return self._annotations.wake_level_a

    @property
    def corrections(self) -> Corrections:
        return self._annotations.corrections

    @property
    def correction_notes(self) -> tuple[str, ...]:
        """A sentence for each correction, for a report."""
        return describe_corrections(self.recorded_setup, self.corrections)

    @property
    def annotations(self) -> Annotations:
        return self._annotations

    def reload(self) -> None:
        """Take up what another program has changed in the annotations."""
        with closing(ReadableFile(self._edit_path)) as file, Reading(self.path):
            self._check_not_replaced()
            self._take(read_document(file.hdf5, ANNOTATIONS, Annotations))

    def _check_not_replaced(self) -> None:
        if not self._file.is_still(self._edit_path):
            raise InputError(f"{self.path} was replaced after it was opened. Open it again.")

    @contextmanager
    def _changing(self) -> Iterator[h5py.File]:
        """The change is saved whole or not at all."""
        try:
            self._check_not_replaced()
            with closing(WritableFile(self._edit_path, "r+")) as file:
                yield file.hdf5
                file.commit()
        except OSError as error:
            raise InputError(f"Cannot change {self.path}: {error.strerror or error}.") from error

    def edit(self, change: Callable[[Annotations], Annotations]) -> None:
        """Save a change on top of what others have saved meanwhile."""
        with self._changing() as hdf5:
            with Reading(self.path):
                saved = read_document(hdf5, ANNOTATIONS, Annotations)
            changed = change(saved)
            check_corrections(self.recorded_setup, changed.corrections)
            write_document(hdf5, ANNOTATIONS, changed)
        self._take(changed)

    def add_array(self, which: DatasetArray, array: ArrayLike) -> None:
        """Add an array that the session lacks. It is seen once the session is opened again."""
        with self._changing() as hdf5:
            if f"{DATASET}/{which}" in hdf5:
                raise InputError(f"{self.path} already holds {which.replace('_', ' ')}.")
            write_array(hdf5, which, np.asarray(array))

    def set_tag(self, key: str, value: str | None) -> None:
        """None removes the tag."""
        self.edit(lambda saved: saved.with_tag(key, value))

    def add_note(self, text: str) -> None:
        self.edit(lambda saved: saved.with_note(text))

    def remove_note(self, text: str) -> None:
        self.edit(lambda saved: saved.without_note(text))

    def add_marker(self, marker: Marker) -> None:
        self.edit(lambda saved: saved.with_marker(marker))

    def remove_marker(self, marker: Marker) -> None:
        self.edit(lambda saved: saved.without_marker(marker))

    def replace_marker(self, old: Marker, new: Marker) -> None:
        self.edit(lambda saved: saved.without_marker(old).with_marker(new))

    def set_state(self, state: StateDefinition, old_name: str | None = None) -> None:
        """Add a state, or replace the one of that name. `old_name` renames one."""
        meter = self.setup.meter
        if meter is None:
            raise InputError("This session has no waveform, so it cannot have states.")
        inputs = [line.input for line in meter.lines]
        if isinstance(state, LineState) and state.line not in inputs:
            raise InputError(
                f'This session has no line "{state.line}". It has {", ".join(inputs) or "none"}.'
            )
        self.edit(lambda saved: saved.with_state(state, old_name))

    def remove_state(self, name: str) -> None:
        self.edit(lambda saved: saved.without_state(name))

    def set_wake_level(self, level_a: float | None) -> None:
        """None has the level found automatically again."""
        self.edit(lambda saved: saved.with_wake_level(level_a))

    def correct(self, corrections: Corrections) -> None:
        """Replace all corrections. `Corrections()` brings back the recorded values."""
        self.edit(lambda saved: with_corrections(self.recorded_setup, saved, corrections))


def _decoded(array: NDArray[Any]) -> NDArray[Any]:
    return np.strings.decode(array, "utf-8", "replace") if array.dtype.kind == "S" else array
