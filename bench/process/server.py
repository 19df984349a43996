"""The recorder process. Its main thread only listens, so that "off" is always heard at once."""

import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from bench.process.commands import Desk
from bench.process.launch import Pipe
from bench.process.messages import Command, Reply, Verb
from bench.reporter import Reporter
from bench.state import Activity, LogKind
from bench.station.safety import UnknownOutputError
from core.errors import BenchError, CancelledError, InputError

_TEND_INTERVAL_S = 0.05
_GRACE_S = 0.5  # For a stopped run to end by itself, before its supply is cut.
_CANCELLABLE = (Verb.SUPPLY_ON, Verb.CHECK, Verb.FLASH, Verb.MEASURE, Verb.INFER, Verb.RECORD)
_RUNS = (Activity.MEASURING, Activity.CHECKING)


class Recorder:
    def __init__(self, commands: Pipe, scratch: Path, *, live: bool) -> None:
        self._commands = commands
        self._reporter = Reporter(commands.send, live=live)
        self._desk = Desk(self._reporter, scratch)
        self._queue: SimpleQueue[Command] = SimpleQueue()
        self._worker = threading.Thread(target=self._work, name="work", daemon=True)

    def run(self, terminated: threading.Event) -> None:
        """Return once the client has closed or died, or this process is told to end."""
        self._worker.start()
        while self._worker.is_alive():
            try:
                if terminated.is_set():
                    raise EOFError
                if self._commands.poll(_TEND_INTERVAL_S):
                    self._hear(self._commands.recv())
            except (EOFError, OSError):
                self._hear(Command(sys.maxsize, Verb.CLOSE, (False,)))
                self._worker.join()
        self._reporter.close()

    def serve_waveform(self, queries: Pipe) -> None:
        with suppress(EOFError, OSError):
            while True:
                query, station = queries.recv(), self._desk.station
                try:
                    if station is None or station.read_waveform is None:
                        raise BenchError("That recording has ended.")
                    queries.send(Reply(0, station.read_waveform(query)))
                except Exception as error:
                    queries.send(Reply(0, error=_portable(error, str(error))))

    def _hear(self, command: Command) -> None:
        reporter = self._reporter
        if command.verb is Verb.ANSWER:
            reporter.answer(*command.arguments)
            return
        if command.verb in (Verb.SUPPLY_OFF, Verb.STOP, Verb.CLOSE):
            reporter.stop_before(command.number)
        if command.verb is Verb.CLOSE:
            reporter.stop_asking()
        if command.verb in (Verb.STOP, Verb.CLOSE):
            timer = threading.Timer(_GRACE_S, self._cut_a_stopped_run)
            timer.daemon = True
            timer.start()
        station = self._desk.station
        if command.verb is Verb.SUPPLY_OFF and station and (power := station.power):
            switched = power.order_off()
            if not power.closed:  # Else it is being opened afresh, and the order waits for that.
                switched.add_done_callback(partial(self._reply, command.number))
                return
        self._queue.put(command)

    def _cut_a_stopped_run(self) -> None:
        station, reporter = self._desk.station, self._reporter
        if station and station.power and reporter.stopped and reporter.state.activity in _RUNS:
            station.power.order_off()

    def _work(self) -> None:
        desk = self._desk
        actions: dict[Verb, Callable[..., Any]] = {
            Verb.CONNECT: desk.connect,
            Verb.RECONNECT: desk.reconnect,
            Verb.DISCONNECT: desk.disconnect,
            Verb.SET_SUPPLY: desk.set_supply,
            Verb.SUPPLY_ON: desk.supply_on,
            Verb.CHECK: desk.check,
            Verb.FLASH: desk.flash,
            Verb.MEASURE: desk.measure,
            Verb.INFER: desk.infer,
            Verb.RECORD: desk.record,
            Verb.SAVE_TRAFFIC: desk.save_traffic,
            Verb.SUPPLY_OFF: desk.supply_off,
            Verb.STOP: desk.stop_recording,
            Verb.CLOSE: desk.disconnect,
        }
        while True:
            try:
                command = self._queue.get(timeout=_TEND_INTERVAL_S)
            except Empty:
                desk.tend()
                continue
            self._carry_out(command, actions[command.verb])
            if command.verb is Verb.CLOSE:
                return

    def _carry_out(self, command: Command, action: Callable[..., Any]) -> None:
        outcome: Future[Any] = Future()
        self._reporter.begin_job(command.number)
        try:
            if command.verb in _CANCELLABLE:
                self._reporter.raise_if_stopped()
            value = action(*command.arguments)
            if isinstance(value, Future):  # A recording, which goes on beside later commands.
                outcome = value
            else:
                outcome.set_result(value)
        except Exception as error:
            outcome.set_exception(error)
        outcome.add_done_callback(partial(self._reply, command.number))

    def _reply(self, number: int, outcome: Future[Any]) -> None:
        error = outcome.exception()
        if error is None:
            self._reporter.reply(Reply(number, outcome.result()))
            return
        kind = LogKind.EVENT if isinstance(error, CancelledError) else LogKind.ERROR
        message = self._reporter.naming_instrument(str(error))
        self._reporter.log(message, kind)
        self._reporter.reply(Reply(number, error=_portable(error, message)))


def _portable(error: BaseException, message: str) -> Exception:
    """The same error in a form that the client can unpickle, whatever library raised it."""
    for kind in (UnknownOutputError, InputError, BenchError, CancelledError):
        if isinstance(error, kind):
            return kind(message)
    return RuntimeError("".join(traceback.format_exception(error)))
