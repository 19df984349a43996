"""Recording a session so that a crash, a kill or a full disk loses under a second of it."""

import io
import math
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from types import TracebackType
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.equipment import MeterFacts
from core.errors import BenchError, CancelledError, InputError, MicrojouleError
from core.files import FileKind
from core.output_files import OutputFile, unused_path
from core.samples import GapCause, SampleBlock, TextLine
from core.units import format_quantity
from recordings.annotations import Annotations, Marker, StateDefinition
from recordings.contents import (
    INFERENCE_DTYPE,
    DatasetArray,
    Inference,
    Setup,
    Span,
    Status,
    SupplyReading,
)
from recordings.rows import rows_from
from recordings.session import Session
from recordings.storage.container import OpenDisk, WritableFile, is_session
from recordings.storage.layout import LAYER_CYCLES, MAX_SAMPLE_COUNT, outputs_name
from recordings.storage.session_tables import SessionTables, write_status
from recordings.storage.waveform import Result, SessionWaveform, View

SESSION = FileKind("a session", is_session, can_be_made_again=False)
COMMIT_INTERVAL_S = 0.4
RESERVE_BYTES = 32 * 2**20  # Left free, so that the session can end cleanly and the PC go on.


def estimate_size_bytes(meter: MeterFacts | None, duration_s: float) -> int:
    """The size of a session with this much sampled time. A scope's dead time takes none."""
    bytes_per_sample = 8.7 if meter and meter.measures_voltage else 4.35  # With the summaries.
    return 2**20 + math.ceil(bytes_per_sample * duration_s * (meter.rate_hz if meter else 0))


class SessionWriter:
    """Safe to share between threads. It commits by itself, also when nothing more arrives.

    Once the disk is nearly full or has failed, the session is closed as failed, and every
    further addition raises BenchError.

    A session that is overwritten stays until the new one is complete. Until then, and for good
    if the new one breaks off, `path` is a name beside it.
    """

    def __init__(
        self,
        path: Path,
        setup: Setup,
        overwrite: bool = False,
        expected_bytes: int = 0,
        open_disk: OpenDisk = io.FileIO,
        packs: bool = True,
    ) -> None:
        self.path = path
        self._output = OutputFile(path, SESSION, overwrite)
        self._packs = packs
        self._open_disk = open_disk
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._failure: str | None = None
        self._stored: Session | None = None
        self._committed_bytes = 0
        self._due_s = 0.0
        self._output.check()
        with ExitStack() as claim:
            try:
                if path.exists() and path.stat().st_size:
                    claim.enter_context(self._output.claimed())
                    self.path = unused_path(path.with_stem(f"{path.stem}-unfinished"))
                path.parent.mkdir(parents=True, exist_ok=True)
                self._check_room(expected_bytes)
                self._file = WritableFile(self.path, "x", open_disk)
            except OSError as error:
                raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
            self._claim = claim.pop_all()
        try:
            self._change(self._begin, setup)
        except BaseException:
            self.path.unlink()
            raise
        threading.Thread(target=self._commit_on_time, name="session commits", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None:
            self.close()
            return
        with suppress(BenchError):  # The first error is the one to tell.
            self.close(*_outcome(error))

    @property
    def setup(self) -> Setup:
        return self._tables.setup

    @property
    def sample_count(self) -> int:
        return self._tables.waveform.length if self._tables.waveform else 0

    @property
    def waveform(self) -> SessionWaveform | None:
        """Everything added so far. It goes on working after the session is closed."""
        return SessionWaveform(self._use_view) if self._tables.waveform else None

    def update_setup(self, setup: Setup) -> None:
        with self._lock:
            if self.sample_count and _sampling(setup) != _sampling(self.setup):
                raise ValueError("The first sample fixes the rate, channels, lines and gains.")
            self._change(self._tables.set_setup, setup)

    def add_samples(self, block: SampleBlock) -> None:
        with self._lock:
            waveform, meter = self._tables.waveform, self._tables.setup.meter
            if waveform is None or meter is None:
                raise ValueError("Samples need a set-up that names the meter.")
            if not waveform.length <= block.start <= MAX_SAMPLE_COUNT:
                raise ValueError(f"A block starts at {block.start}, after {waveform.length}.")
            if meter.measures_voltage and block.voltage_v is None:
                raise ValueError("The meter measures voltage, but a block has none.")
            if len(block.current_a):
                self._change(waveform.add, block)

    def skip_to(self, index: int, cause: GapCause | None = None) -> None:
        """Lengthen the time axis with a gap, by default of the kind that the meter leaves."""
        with self._lock:
            if self._tables.waveform:
                self._change(self._tables.waveform.skip_to, int(index), cause)

    def add_inference(
        self,
        row: Inference,
        output: ArrayLike | None = None,
        layer_cycles: Sequence[int] | NDArray[np.integer] | None = None,
        other_outputs: Sequence[ArrayLike] = (),
    ) -> int:
        """Returns the row's number."""
        return self.add_inferences(
            rows_from([row]),
            None if output is None else np.atleast_1d(output)[None],
            None if layer_cycles is None else np.asarray(layer_cycles)[None],
            [np.atleast_1d(other)[None] for other in other_outputs],
        )

    def add_inferences(
        self,
        rows: NDArray[np.void],
        outputs: ArrayLike | None = None,
        layer_cycles: ArrayLike | None = None,
        other_outputs: Sequence[ArrayLike] = (),
    ) -> int:
        """Add rows made by recordings.rows, and return the first one's number."""
        with self._lock:
            first = self._tables.rows.length
            tensors = [
                self._beside(rows, outputs_name(position), values, None)
                for position, values in enumerate((outputs, *other_outputs))
            ]
            checked = (
                np.array(rows, INFERENCE_DTYPE),
                [values for values in tensors if values is not None],
                self._beside(rows, LAYER_CYCLES, layer_cycles, np.int64),
            )
            self._change(self._tables.add_rows, *checked)
            return first

    def add_span(self, span: Span) -> None:
        """The mean over the last ZERO span is subtracted from the whole waveform."""
        self._change(self._tables.add_span, span)

    def add_supply_reading(self, reading: SupplyReading) -> None:
        self._change(self._tables.add_supply_reading, reading)

    def add_text(self, line: TextLine) -> None:
        self._change(self._tables.add_text, line)

    def set_array(self, which: DatasetArray, array: ArrayLike) -> None:
        self._change(self._tables.set_array, which, np.asarray(array))

    def log(self, text: str, kind: str = "info") -> None:
        self._change(self._tables.log, kind, text)

    def set_tag(self, key: str, value: str | None) -> None:
        self._annotate(lambda saved: saved.with_tag(key, value))

    def add_note(self, text: str) -> None:
        self._annotate(lambda saved: saved.with_note(text))

    def add_marker(self, marker: Marker) -> None:
        self._annotate(lambda saved: saved.with_marker(marker))

    def set_state(self, state: StateDefinition) -> None:
        """The set-up's named lines are states already."""
        self._annotate(lambda saved: saved.with_state(state))

    def commit(self) -> None:
        """Make everything added so far safe now, rather than within the interval."""
        self._change(self._commit_if_room)

    def close(self, status: Status = Status.COMPLETE, reason: str = "") -> None:
        with self._lock:
            if self._failure and status is Status.COMPLETE:
                raise BenchError(self._failure)
            if not self._closed.is_set():
                try:
                    self._finish(status, reason)
                except BaseException as error:
                    self._abandon(error)
                with self._claim:
                    self._put_away(status)

    def _beside(
        self, rows: NDArray[np.void], name: str, values: ArrayLike | None, dtype: Any
    ) -> NDArray[Any] | None:
        if values is None or not np.size(values):
            return None
        array = np.array(values, dtype)
        if len(array) != len(rows) or not self._tables.fits_beside_rows(name, array):
            raise ValueError(f"{name} of {array.dtype} {array.shape} do not match the rows.")
        return array

    def _annotate(self, change: Callable[[Annotations], Annotations]) -> None:
        with self._lock:
            annotations = change(self._tables.annotations)
            self._change(self._tables.set_annotations, annotations)

    def _use_view(self, use: Callable[[View], Result]) -> Result:
        with self._lock:
            if self._closed.is_set():
                self._stored = self._stored or Session(self.path)
                return self._stored.use_view(use)
            try:
                view = self._tables.view()
            except BaseException as error:
                self._abandon(error)
            return use(view)

    def _change(self, apply: Callable[..., object], *arguments: object) -> None:
        with self._lock:
            if self._closed.is_set():
                raise BenchError(self._failure or f"The recording of {self.path} has ended.")
            try:
                apply(*arguments)
                # Checked here too, since a busy caller can keep the lock from the timer.
                if time.monotonic() >= self._due_s:
                    self._commit_if_room()
            except BaseException as error:
                self._abandon(error)

    def _begin(self, setup: Setup) -> None:
        self._tables = SessionTables(self._file.hdf5, setup)

    def _commit_on_time(self) -> None:
        while not self._closed.wait(max(self._due_s - time.monotonic(), 0.001)):
            with suppress(MicrojouleError):  # The next caller is told.
                self._change(lambda: None)

    def _commit_if_room(self) -> None:
        self._due_s = time.monotonic() + COMMIT_INTERVAL_S
        self._tables.settle()
        self._file.commit()
        growth_bytes = self._file.size_bytes - self._committed_bytes
        self._committed_bytes = self._file.size_bytes
        if shutil.disk_usage(self.path.parent).free < RESERVE_BYTES + growth_bytes:
            raise BenchError(
                f"The disk is nearly full, so the recording stopped. {self.path} keeps "
                "everything up to here. Free some space, or record to another disk."
            )

    def _finish(self, status: Status, reason: str) -> None:
        self._tables.finish(status, reason)
        self._file.commit()
        self._closed.set()

    def _put_away(self, status: Status) -> None:
        """The session is whole on the disk by now, so nothing here can mark it as failed."""
        if self._packs and status is Status.COMPLETE:
            self._file.pack_on_closing()
        with suppress(OSError):
            self._file.close()
        if self.path != self._output.path and status is Status.COMPLETE:
            try:
                self._output.replace_with(self.path)
            except InputError as error:
                raise InputError(error.problem, f" The new session is {self.path}.") from error
            self.path = self._output.path

    def _abandon(self, error: BaseException) -> NoReturn:
        """A change that stopped halfway is never committed: the last commit stands."""
        if isinstance(error, OSError):
            error = BenchError(
                f"Cannot write {self.path}: {error.strerror or error}. "
                "It keeps what was recorded until a moment before."
            )
        status, self._failure = _outcome(error)
        self._closed.set()
        with suppress(OSError), self._claim:
            self._file.close()
        # If even this cannot be written, the session says that it was interrupted.
        with (
            suppress(OSError, InputError),
            closing(WritableFile(self.path, "r+", self._open_disk)) as file,
        ):
            write_status(file.hdf5, status, self._failure)
            file.commit()
        raise error

    def _check_room(self, expected_bytes: int) -> None:
        free_bytes = shutil.disk_usage(self.path.parent).free
        if free_bytes < (needed_bytes := expected_bytes + RESERVE_BYTES):
            raise BenchError(
                f"A session in {self.path.parent.absolute()} needs about "
                f"{format_quantity(needed_bytes, 'B', 3)}, but its disk has "
                f"{format_quantity(free_bytes, 'B', 3)} free. "
                "Free some space, record less, or record to another disk."
            )


def _sampling(setup: Setup) -> object:
    meter = setup.meter
    return meter and (meter.rate_hz, meter.measures_voltage, len(meter.lines), meter.calibrations)


def _outcome(error: BaseException) -> tuple[Status, str]:
    if isinstance(error, KeyboardInterrupt | SystemExit | CancelledError):
        return Status.INTERRUPTED, str(error) or "The recording was stopped."
    return Status.FAILED, str(error) or type(error).__name__
