"""The recorder process. Its main thread only listens, so that "off" is always heard at once."""

import os
import sys
import threading
import time
import traceback
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from bench.process.commands import Close, Command
from bench.process.controller import Controller
from bench.process.messages import CommandReply, Pipe, WaveformQuery
from bench.process.publisher import Publisher
from bench.state import LogKind, LogLine
from core.errors import BenchError, CancelledError, MicrojouleError

_POLL_INTERVAL_S = 0.05


class Recorder:
    """Commands are numbered in the order of asking, so a stop also cancels what it overtook."""

    def __init__(self, commands: Pipe, scratch: Path, *, live: bool) -> None:
        self._commands = commands
        self._publisher = Publisher(commands.send, live=live)
        self._controller = Controller(self._publisher, scratch)
        self._queue: SimpleQueue[tuple[int, Command[Any], Path | None]] = SimpleQueue()
        self._numbers_lock = threading.Lock()
        self._latest_number = self._running_number = self._stop_number = 0
        self._worker = threading.Thread(target=self._work, name="work", daemon=True)

    def run(self, terminated: threading.Event) -> None:
        """Return once the client has closed or died, or this process is told to end."""
        self._worker.start()
        while self._worker.is_alive():
            try:
                if terminated.is_set():
                    raise EOFError
                if self._commands.poll(_POLL_INTERVAL_S):
                    self._receive(*self._commands.recv())
                self._obey_other_programs()
            except (EOFError, OSError):
                self._receive(sys.maxsize, Close(), None)
                self._worker.join()
        self._publisher.close()

    def serve_waveform(self, queries: Pipe) -> None:
        with suppress(EOFError, OSError):
            while True:
                query: WaveformQuery = queries.recv()
                station = self._controller.station
                try:
                    if station is None or station.read_waveform is None:
                        raise BenchError("That recording has ended.")
                    queries.send(
                        CommandReply(0, station.read_waveform(query.recording, query.read))
                    )
                except Exception as error:
                    queries.send(CommandReply(0, error=_portable(error)))

    def _receive(self, number: int, command: Command[Any], folder: Path | None) -> None:
        self._latest_number = max(self._latest_number, number)
        if command.interrupts:
            self._stop_before(number)
        if outcome := command.on_arrival(self._controller):
            outcome.add_done_callback(partial(self._reply, number))
        else:
            self._queue.put((number, command, folder))

    def _obey_other_programs(self) -> None:
        """Their `supply off` acts as our own does, so that no queued run switches on again."""
        request, station = self._controller.off_request, self._controller.station
        if request and station and request.take():
            self._stop_before(self._latest_number + 1)
            station.log("Another program has asked to switch the supply off.", LogKind.WARNING)
            if switched := self._controller.switch_off_now():
                switched.add_done_callback(request.confirm)

    def _stop_before(self, number: int) -> None:
        with self._numbers_lock:
            self._stop_number = max(self._stop_number, number)
            self._update_stop()

    def _update_stop(self) -> None:
        if self._running_number < self._stop_number:
            self._controller.stop.request()
        else:
            self._controller.stop.reset()

    def _work(self) -> None:
        while True:
            try:
                number, command, folder = self._queue.get(timeout=_POLL_INTERVAL_S)
            except Empty:
                self._controller.poll()
                continue
            with self._numbers_lock:
                self._running_number = number
                self._update_stop()
            self._run(command, folder).add_done_callback(partial(self._reply, number))
            if isinstance(command, Close):
                return

    def _run(self, command: Command[Any], folder: Path | None) -> Future[Any]:
        outcome: Future[Any] = Future()
        try:
            if command.cancellable:
                self._controller.stop.raise_if_requested()
            if folder and not self._controller.is_saving:
                with suppress(OSError):
                    os.chdir(folder)  # A script may have moved, and its paths are relative to it.
            value = command.run(self._controller)
            if isinstance(value, Future):
                return value
            outcome.set_result(value)
        except Exception as error:
            outcome.set_exception(error)
        return outcome

    def _reply(self, number: int, outcome: Future[Any]) -> None:
        error = outcome.exception()
        if error is None:
            self._publisher.reply(CommandReply(number, outcome.result()))
            return
        kind = LogKind.EVENT if isinstance(error, CancelledError) else LogKind.ERROR
        text = error.message if isinstance(error, MicrojouleError) else str(error)
        self._publisher.on_log(LogLine(time.time(), kind, "bench", text))
        self._publisher.reply(CommandReply(number, error=_portable(error)))


def _portable(error: BaseException) -> Exception:
    """Return the error in a form that the client can unpickle, whatever library raised it."""
    if isinstance(error, MicrojouleError):
        return error
    return RuntimeError("".join(traceback.format_exception(error)))
