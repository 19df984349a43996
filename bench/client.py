"""The one way in to a bench, for the command line and the window alike.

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

from bench.process.link import RecorderLink
from bench.process.live_waveform import LiveWaveform
from bench.process.messages import Command, News, Verb
from bench.requests import CheckRequest, MeasureRequest, RecordRequest
from bench.settings import Bench, Virtual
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
from core.errors import BenchError, CancelledError
from core.progress import OnProgress, ignore_progress
from core.samples import Waveform
from instruments.manual_steps import Prompter
from recordings.contents import Inference, SupplyReading
from recordings.rows import rows_from

T = TypeVar("T")

_KEPT_LOG_LINES = 10_000
_WAIT_INTERVAL_S = 0.05


@dataclass(frozen=True)
class Update:
    """The state now, and what came since the last poll.

    Rows and readings belong to `state.recording`: drop the old ones when its number changes.
    """

    state: BenchState
    rows: NDArray[np.void]  # Of INFERENCE_DTYPE.
    outputs: list[NDArray[Any] | None]  # Raw, one per row.
    supply_readings: list[SupplyReading]
    log: list[LogLine]


class BenchClient:
    def __init__(self, *, live: bool = False) -> None:
        """With `live`, the meter also runs between measurements, and `poll` must be called."""
        self._live = live
        self._lock = threading.Lock()
        self._state = BenchState()
        self._rows: list[tuple[Inference, NDArray[Any] | None]] = []
        self._supply_readings: list[SupplyReading] = []
        self._log: deque[LogLine] = deque(maxlen=_KEPT_LOG_LINES)
        self._numbers = itertools.count(1)
        self._operator: Prompter | None = None
        self._virtual = ExitStack()
        self._closed = False
        self._link = self._start_recorder()
        # Starting a virtual bench takes a while, and what is asked meanwhile must wait its turn.
        self._errands: SimpleQueue[tuple[Command, Future[Any]] | None] = SimpleQueue()
        self._courier = threading.Thread(target=self._run_errands, name="errands", daemon=True)
        self._courier.start()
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
            rows, self._rows = self._rows, []
            readings, self._supply_readings = self._supply_readings, []
            state, log = self._state, list(self._log)
            self._log.clear()
        outputs = [output for _, output in rows]
        return Update(state, rows_from(row for row, _ in rows), outputs, readings, log)

    def waveform(self) -> Waveform | None:
        """That of a running `state.recording`. Each read waits some milliseconds for it."""
        recording = self._state.recording
        if recording is None or not recording.running or recording.rate_hz is None:
            return None
        return LiveWaveform(self._link.waveform_line, recording, lambda: self._state.recording)

    def connect(self, bench: Bench, operator: Prompter | None = None) -> Future[None]:
        """Leave any earlier bench, and open this one's instruments. Switches nothing on.

        `operator` does what needs hands in place of `state.prompt`. It must be picklable.
        """
        return self._queue(Verb.CONNECT, bench, operator)

    def reconnect(self) -> Future[None]:
        """Open the instruments afresh, and switch off. Commands do so by themselves if need be."""
        return self._queue(Verb.RECONNECT)

    def disconnect(self) -> Future[None]:
        return self._queue(Verb.DISCONNECT)

    def set_supply(self, voltage_v: float, current_limit_a: float) -> Future[None]:
        """An output that is on goes off for a moment, while the supply is programmed."""
        return self._queue(Verb.SET_SUPPLY, voltage_v, current_limit_a)

    def supply_on(self) -> Future[None]:
        return self._queue(Verb.SUPPLY_ON)

    def supply_off(self) -> Future[None]:
        """Acts at once, ahead of everything else, and stops a run."""
        send = self._queue if self._link.has_ended else self._send_now  # It starts a new recorder.
        return send(Verb.SUPPLY_OFF)

    def check(self, request: CheckRequest) -> Future[tuple[Finding, ...]]:
        return self._queue(Verb.CHECK, request)

    def flash(self, model: Path) -> Future[None]:
        return self._queue(Verb.FLASH, model)

    def measure(self, request: MeasureRequest) -> Future[list[Path]]:
        """The sessions written: one, or one per point of a sweep."""
        return self._queue(Verb.MEASURE, request)

    def infer(self, count: int) -> Future[None]:
        """Run inferences by hand on a powered board, into the live view or `record`'s session."""
        return self._queue(Verb.INFER, count)

    def record(self, request: RecordRequest) -> Future[Path]:
        """Ends after its duration or at `stop`. The supply and `infer` can be used meanwhile."""
        return self._queue(Verb.RECORD, request)

    def stop(self) -> None:
        """End what is running. A measurement keeps its data and fails with CancelledError."""
        self._send_now(Verb.STOP)

    def answer(self, done: bool) -> None:
        """Reply to `state.prompt`: it has been done, or the work is to be cancelled."""
        with self._lock:
            self._state = state = replace(self._state, prompt=None)
        self._link.send(Command(0, Verb.ANSWER, (state.prompt_number, done)), None)

    def save_traffic(self, path: Path) -> Future[None]:
        """Write the wire traffic since `connect` as a transcript."""
        return self._queue(Verb.SAVE_TRAFFIC, path)

    def wait(
        self,
        future: Future[T],
        on_progress: OnProgress = ignore_progress,
        on_prompt: Callable[[str], bool] = lambda instruction: False,
    ) -> T:
        """Block until a command ends, for scripts and the command line. Ctrl+C stops it."""
        try:
            self._attend(future, on_progress, on_prompt)
        except (KeyboardInterrupt, CancelledError) as interruption:
            self.stop()
            self._attend(future, ignore_progress, on_prompt)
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
        ending = None if self._link.has_ended else self._send_now(Verb.CLOSE, leave_on)
        self._errands.put(None)
        self._link.join()
        self._courier.join()
        self._virtual.close()
        if ending:
            ending.result()

    def _attend(
        self, future: Future[Any], on_progress: OnProgress, on_prompt: Callable[[str], bool]
    ) -> None:
        while not futures.wait([future], _WAIT_INTERVAL_S).done:
            state = self._state
            if state.prompt is not None:
                self.answer(on_prompt(state.prompt))
            elif state.progress:
                on_progress(state.progress)

    def _start_recorder(self) -> RecorderLink:
        return RecorderLink(self._take_news, self._rescue, live=self._live)

    def _queue(self, verb: Verb, *arguments: object) -> Future[Any]:
        future = _running_future()
        with self._lock:
            if self._closed:
                future.set_exception(BenchError("The bench has been closed."))
            else:
                self._errands.put((Command(next(self._numbers), verb, arguments), future))
        return future

    def _send_now(self, verb: Verb, *arguments: object) -> Future[Any]:
        future = _running_future()
        with self._lock:
            command = Command(next(self._numbers), verb, arguments)
        self._link.send(command, future)
        return future

    def _run_errands(self) -> None:
        while errand := self._errands.get():
            command, future = errand
            try:
                command = self._prepared(command)  # This may replace the link.
                self._link.send(command, future)
            except Exception as error:
                future.set_exception(error)

    def _prepared(self, command: Command) -> Command:
        if self._closed:
            raise CancelledError("Stopped.")
        if self._link.has_ended:
            self._link = self._start_recorder()
            if command.verb not in (Verb.CONNECT, Verb.DISCONNECT) and self._state.settings:
                bench_as_it_was = (self._state.settings, self._operator)
                self._await(Command(command.number, Verb.CONNECT, bench_as_it_was))
        if command.verb not in (Verb.CONNECT, Verb.DISCONNECT):
            return command
        if self._state.settings:
            self._await(Command(command.number, Verb.DISCONNECT))
        self._virtual.close()
        if command.verb is Verb.DISCONNECT:
            return command
        bench, self._operator = command.arguments
        if isinstance(bench, Virtual):
            from bench.virtual import describe_virtual, start_virtual

            self._change_state(activity=Activity.CONNECTING)
            try:
                self._operator = virtual = self._virtual.enter_context(start_virtual(bench))
            except BenchError:
                self._change_state(activity=Activity.IDLE)
                raise
            bench = describe_virtual(virtual)
        return replace(command, arguments=(bench, self._operator))

    def _await(self, command: Command) -> None:
        future = _running_future()
        self._link.send(command, future)
        future.result()

    def _change_state(self, **fields: Any) -> None:
        self._take_news(News(fields))

    def _take_news(self, news: News) -> None:
        with self._lock:
            if "recording" in news.changes:
                self._rows, self._supply_readings = [], []
            self._state = news.applied_to(self._state)
            self._rows += news.rows
            self._supply_readings += news.supply_readings
            self._log += news.log

    def _rescue(self) -> BenchError:
        from bench.process.rescue import rescue_supply

        state, output = self._state, Output.UNKNOWN
        error = BenchError("The recorder process ended unexpectedly.")
        try:
            if state.settings:
                rescue_supply(state.settings, self._operator)
                output = Output.OFF
        except BenchError:
            error = unknown_output(error)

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
    """One that `Future.cancel` cannot end behind the recorder's back."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future
