"""The client's end of one recorder process: commands out, updates in, and what to do if it dies."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.process.commands import Close, Command
from bench.process.launch import start_recorder
from bench.process.live_waveform import WaveformPipe
from bench.process.messages import StateUpdate
from core.errors import BenchError


class RecorderLink:
    def __init__(
        self,
        on_update: Callable[[StateUpdate], None],
        on_death: Callable[[], BenchError],
        *,
        live: bool,
    ) -> None:
        """`on_death` is called if the recorder ends unasked, and gives the error to raise."""
        self._recorder = start_recorder(live=live)
        self.waveform_pipe = WaveformPipe(self._recorder.waveform_queries)
        self._on_update, self._on_death = on_update, on_death
        self._lock = threading.Lock()
        self._waiting: dict[int, Future[Any]] = {}
        self._closing: int | None = None
        self._ended: BenchError | None = None
        self._listener = threading.Thread(target=self._listen, name="recorder updates", daemon=True)
        self._listener.start()

    @property
    def has_ended(self) -> bool:
        return self._ended is not None

    def send(self, number: int, command: Command[Any], future: Future[Any]) -> None:
        with self._lock:
            if self._ended is None:
                self._waiting[number] = future
                if isinstance(command, Close):
                    self._closing = number
                folder = None
                with suppress(OSError):  # It has been deleted.
                    folder = Path.cwd()
                with suppress(OSError):  # The listener is about to find it dead.
                    self._recorder.commands.send((number, command, folder))
                return
        future.set_exception(self._ended)

    def join(self) -> None:
        self._listener.join()

    def _listen(self) -> None:
        closed = False
        with suppress(EOFError, OSError):
            while True:
                update: StateUpdate = self._recorder.commands.recv()
                self._on_update(update)
                for reply in update.replies:
                    closed = closed or reply.number == self._closing
                    if future := self._waiting.pop(reply.number, None):
                        if reply.error:
                            future.set_exception(reply.error)
                        else:
                            future.set_result(reply.value)
        self._recorder.clean_up()
        error = BenchError("The bench has been closed.") if closed else self._on_death()
        with self._lock:
            self._ended = error
            self._recorder.commands.close()
        for future in self._waiting.values():
            future.set_exception(error)
