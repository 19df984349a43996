"""Drives a bench, for the command line, the window and scripts alike.

The instruments live in a recorder process. No method of the client waits for it: a command
returns a Future, and everything else is read from what the recorder last sent. Any thread may
call anything. Futures fail with InputError, BenchError or CancelledError (of core.errors).
"""

import atexit
import itertools
import threading
from collections import deque
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from bench.process import commands
from bench.process.link import RecorderLink
from bench.process.live_waveform import LiveWaveform
from bench.process.messages import RecordedItems, StateUpdate
from bench.requests import CheckRequest, MeasureRequest, RecordRequest
from bench.settings import Bench, BenchSettings, CustomVirtual, Virtual
from bench.state import (
    Activity,
    BenchState,
    Connection,
    Finding,
    InstrumentState,
    LogLine,
    Output,
    SupplyState,
)
from bench.station.safety import UnknownOutputError, unknown_output
from core.errors import BenchError, CancelledError, MicrojouleError
from core.progress import OnProgress, ignore_progress
from core.samples import TextLine, Waveform
from instruments.manual_steps import Prompter
from recordings.contents import SupplyReading
from recordings.rows import rows_from

T = TypeVar("T")
_Queued = tuple[int, commands.Command[Any], Future[Any]]

_KEPT_LOG_LINES = 10_000
_WAIT_INTERVAL_S = 0.05


@dataclass(frozen=True)
class Update:
    """The state now, and what came since the last poll.

    Rows, text and readings belong to `state.recording`: drop the old ones when its number changes.
    """

    state: BenchState
    rows: NDArray[np.void]  # Of INFERENCE_DTYPE.
    outputs: list[NDArray[Any] | None]  # Raw, one per row.
    supply_readings: list[SupplyReading]
    log: list[LogLine]
    text_lines: list[TextLine]  # From the board's serial port.


class BenchClient:
    def __init__(self, *, live: bool = False) -> None:
        """With `live`, the meter also runs between measurements, and `poll` must be called."""
        self._live = live
        self._lock = threading.Lock()
        self._state = BenchState()
        self._recorded = RecordedItems()
        self._log: deque[LogLine] = deque(maxlen=_KEPT_LOG_LINES)
        self._numbers = itertools.count(1)
        self._prompter: Prompter | None = None
        self._virtual = ExitStack()
        self._closed = False
        self._link = self._start_recorder()
        # Starting a virtual bench takes a while, and what is asked meanwhile must wait its turn.
        self._queue: SimpleQueue[_Queued | None] = SimpleQueue()
        self._sender = threading.Thread(target=self._send_queued, name="commands", daemon=True)
        self._sender.start()
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self.close()
        except BenchError as failure:
            if error is None:
                raise
            if isinstance(failure, UnknownOutputError):
                raise unknown_output(error) from error

    @property
    def state(self) -> BenchState:
        return self._state

    def poll(self) -> Update:
        with self._lock:
            recorded, self._recorded = self._recorded, RecordedItems()
            state, log = self._state, list(self._log)
            self._log.clear()
        rows = rows_from(row for row, _ in recorded.rows)
        outputs = [output for _, output in recorded.rows]
        return Update(state, rows, outputs, recorded.supply_readings, log, recorded.text_lines)

    def waveform(self) -> Waveform | None:
        """That of a running `state.recording`. Each read waits some milliseconds for it."""
        recording = self._state.recording
        if recording is None or not recording.running or recording.rate_hz is None:
            return None
        return LiveWaveform(self._link.waveform_pipe, recording, lambda: self._state.recording)

    def submit(self, command: commands.Command[T]) -> Future[T]:
        """Run a command after those that were given before it."""
        future = _running_future()
        with self._lock:
            if self._closed:
                future.set_exception(BenchError("The bench has been closed."))
            else:
                self._queue.put((next(self._numbers), command, future))
        return future

    def connect(self, bench: Bench, prompter: Prompter | None = None) -> Future[None]:
        """Leave any earlier bench, and open this one's instruments. Switches nothing on.

        A `prompter` is asked for manual steps in place of `state.prompt`. It must be picklable.
        """
        return self.submit(commands.Connect(bench, prompter))

    def reconnect(self) -> Future[None]:
        """Open the instruments afresh, and switch off. Commands do so by themselves if need be."""
        return self.submit(commands.Reconnect())

    def disconnect(self) -> Future[None]:
        return self.submit(commands.Disconnect())

    def set_supply(self, voltage_v: float, current_limit_a: float) -> Future[None]:
        """An output that is on goes off for a moment, while the supply is programmed."""
        return self.submit(commands.SetSupply(voltage_v, current_limit_a))

    def supply_on(self) -> Future[None]:
        return self.submit(commands.SupplyOn())

    def supply_off(self) -> Future[None]:
        """Acts at once, ahead of everything else, and stops a run."""
        send = self.submit if self._link.has_ended else self._send_now  # It starts a new recorder.
        return send(commands.SupplyOff())

    def check(self, request: CheckRequest) -> Future[tuple[Finding, ...]]:
        return self.submit(commands.Check(request))

    def flash(self, model: Path) -> Future[None]:
        return self.submit(commands.Flash(model))

    def measure(self, request: MeasureRequest) -> Future[list[Path]]:
        """Gives the sessions written: one, or one per point of a sweep."""
        return self.submit(commands.Measure(request))

    def infer(self, count: int) -> Future[None]:
        """Run inferences by hand on a powered board, into the live view or `record`'s session."""
        return self.submit(commands.Infer(count))

    def record(self, request: RecordRequest) -> Future[Path]:
        """Ends after its duration or at `stop`. The supply and `infer` can be used meanwhile."""
        return self.submit(commands.Record(request))

    def all_started(self) -> Future[None]:
        """Ends once every earlier command has ended, or has started its recording."""
        return self.submit(commands.Ping())

    def stop(self) -> None:
        """End what is running. A measurement keeps its data and fails with CancelledError."""
        self._send_now(commands.Stop())

    def answer(self, done: bool) -> None:
        """Reply to `state.prompt`: it has been done, or the work is to be cancelled."""
        with self._lock:
            self._state = state = replace(self._state, prompt=None)
        self._send_now(commands.Answer(state.prompt_number, done))

    def save_traffic(self, path: Path, overwrite: bool = False) -> Future[None]:
        """Write the wire traffic since `connect` as a transcript."""
        return self.submit(commands.SaveTraffic(path, overwrite))

    def wait(
        self,
        future: Future[T],
        on_progress: OnProgress = ignore_progress,
        on_prompt: Callable[[str], bool] = lambda instruction: False,
    ) -> T:
        """Block until a command ends, for scripts and the command line. Ctrl+C stops it."""
        try:
            self._follow(future, on_progress, on_prompt)
        except (KeyboardInterrupt, CancelledError) as interruption:
            self.stop()
            self._follow(future, ignore_progress, on_prompt)
            if future.exception() is None:
                raise CancelledError("Stopped.") from interruption
        return future.result()

    def close(self, *, leave_on: bool = False) -> None:
        """Stop, switch off, keep the data and end the recorder. This alone waits for it.

        Raises BenchError if the output cannot be confirmed off.
        """
        with self._lock:
            closed, self._closed = self._closed, True
        if closed:
            return
        atexit.unregister(self.close)
        ending = None if self._link.has_ended else self._send_now(commands.Close(leave_on))
        self._queue.put(None)
        self._link.join()
        self._sender.join()
        self._virtual.close()
        if ending:
            ending.result()

    def _follow(
        self, future: Future[Any], on_progress: OnProgress, on_prompt: Callable[[str], bool]
    ) -> None:
        while not futures.wait([future], _WAIT_INTERVAL_S).done:
            state = self._state
            if state.prompt is not None:
                self.answer(on_prompt(state.prompt))
            elif state.progress:
                on_progress(state.progress)

    def _start_recorder(self) -> RecorderLink:
        return RecorderLink(self._take_update, self._rescue, live=self._live)

    def _send_now(self, command: commands.Command[T]) -> Future[T]:
        future = _running_future()
        with self._lock:
            number = next(self._numbers)
        self._link.send(number, command, future)
        return future

    def _send_and_wait(self, number: int, command: commands.Command[None]) -> None:
        future = _running_future()
        self._link.send(number, command, future)
        future.result()

    def _send_queued(self) -> None:
        while queued := self._queue.get():
            number, command, future = queued
            try:
                command = self._prepared(number, command)  # This may replace the link.
                self._link.send(number, command, future)
            except Exception as error:
                future.set_exception(error)

    def _prepared(self, number: int, command: commands.Command[Any]) -> commands.Command[Any]:
        """Replace a recorder that has died, and start or end the virtual bench."""
        if self._closed:
            raise CancelledError("Stopped.")
        leaves_bench = isinstance(command, commands.Connect | commands.Disconnect)
        if self._link.has_ended:
            self._link = self._start_recorder()
            if self._state.settings and not leaves_bench:
                self._send_and_wait(number, commands.Connect(self._state.settings, self._prompter))
        if leaves_bench:
            if self._state.settings:
                self._send_and_wait(number, commands.Disconnect())
            self._virtual.close()
        if isinstance(command, commands.Connect):
            if not isinstance(command.bench, BenchSettings):
                command = self._start_virtual(command.bench)
            self._prompter = command.prompter
        return command

    def _start_virtual(self, kind: Virtual | CustomVirtual) -> commands.Connect:
        from bench.virtual import start_virtual

        self._take_update(StateUpdate({"activity": Activity.CONNECTING}))
        try:
            virtual, settings = self._virtual.enter_context(start_virtual(kind))
        except MicrojouleError:
            self._take_update(StateUpdate({"activity": Activity.IDLE}))
            raise
        return commands.Connect(settings, virtual)

    def _take_update(self, update: StateUpdate) -> None:
        with self._lock:
            before, self._state = self._state.recording, update.applied_to(self._state)
            if before and (after := self._state.recording) and after.number != before.number:
                self._recorded = RecordedItems()
            self._recorded.extend(update.recorded)
            self._log += update.log

    def _rescue(self) -> BenchError:
        from bench.process.rescue import rescue_supply

        state, output = self._state, Output.UNKNOWN
        error = BenchError("The recorder process ended unexpectedly.")
        try:
            if state.settings:
                rescue_supply(state.settings, self._prompter)
                output = Output.OFF
        except BenchError:
            error = unknown_output(error)

        if state.recording and state.recording.running and state.recording.path:
            error = error.with_sentence(f"What was recorded is in {state.recording.path}.")

        def lost(instrument: InstrumentState) -> InstrumentState:
            if instrument.connection is Connection.ABSENT:
                return instrument
            return replace(instrument, connection=Connection.FAILED, problem=str(error))

        self._state = BenchState(
            state.settings,
            state.simulated,
            lost(state.supply),
            lost(state.meter),
            lost(state.board),
            SupplyState(output),
            recording=state.recording and replace(state.recording, running=False),
        )
        return error


def _running_future() -> Future[Any]:
    """Return a future that `Future.cancel` cannot end while the recorder still works on it."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future
