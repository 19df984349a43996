"""The client's end of one recorder process: commands out, news in, and what to do if it dies."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from bench.process.launch import start_recorder
from bench.process.live_waveform import WaveformLine
from bench.process.messages import Command, News, Verb
from core.errors import BenchError


class RecorderLink:
    def __init__(
        self, on_news: Callable[[News], None], on_death: Callable[[], BenchError], *, live: bool
    ) -> None:
        """`on_death` is called if the recorder ends unasked, and gives the error to raise."""
        self._recorder = start_recorder(live=live)
        self.waveform_line = WaveformLine(self._recorder.waveform_queries)
        self._on_news, self._on_death = on_news, on_death
        self._lock = threading.Lock()
        self._waiting: dict[int, Future[Any]] = {}
        self._closing: int | None = None
        self._ended: BenchError | None = None
        self._listener = threading.Thread(target=self._listen, name="recorder news", daemon=True)
        self._listener.start()

    @property
    def pid(self) -> int | None:
        return self._recorder.process.pid

    @property
    def has_ended(self) -> bool:
        return self._ended is not None

    def send(self, command: Command, future: Future[Any] | None) -> None:
        with self._lock:
            if self._ended is None:
                if future:
                    self._waiting[command.number] = future
                if command.verb is Verb.CLOSE:
                    self._closing = command.number
                with suppress(OSError):  # The listener is about to find it dead.
                    self._recorder.commands.send(command)
                return
        if future:
            future.set_exception(self._ended)

    def join(self) -> None:
        self._listener.join()

    def _listen(self) -> None:
        closed = False
        with suppress(EOFError, OSError):
            while True:
                news: News = self._recorder.commands.recv()
                self._on_news(news)
                for reply in news.replies:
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
