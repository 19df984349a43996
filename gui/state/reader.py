"""Reads for a view that only ever wants the newest answer."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

_REST_FACTOR = 5
_LONGEST_REST_S = 1.0  # Or an old reading would pass for a live one.


class Reader(QObject):
    """Runs one read at a time on a thread. Of the reads that wait, only the last is run.

    A read of a live waveform crosses to the recorder, and one of a file can wait behind an
    import. Neither may hold up the window.
    """

    _ended = Signal(object, int)

    def __init__(
        self,
        parent: QObject,
        on_answer: Callable[[Any], object],
        on_problem: Callable[[Exception], object],
    ) -> None:
        super().__init__(parent)
        self.busy = False
        self._on_answer = on_answer
        self._on_problem = on_problem
        self._thread: ThreadPoolExecutor | None = ThreadPoolExecutor(1)
        self._waiting: Callable[[], object] | None = None
        self._era = 0
        self._began_s = self._ended_s = 0.0
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def ask(self, read: Callable[[], object]) -> None:
        if self.busy:
            self._waiting = read
        elif self._thread is not None:
            self.busy, era, self._began_s = True, self._era, time.monotonic()
            self._thread.submit(read).add_done_callback(lambda done: self._ended.emit(done, era))

    def has_rested(self, period_s: float) -> bool:
        """Whether a periodic read is due. A slow one rests longer, and leaves time for frames."""
        rest_s = max(period_s, min(_REST_FACTOR * (self._ended_s - self._began_s), _LONGEST_REST_S))
        return not self.busy and time.monotonic() - self._ended_s >= rest_s

    def forget(self) -> None:
        """Drop every answer still to come, because what they were read from is gone."""
        self._era += 1
        self._waiting = None

    def shut_down(self) -> None:
        self.forget()
        thread, self._thread = self._thread, None
        if thread is not None:
            thread.shutdown()

    def _deliver(self, future: Future[Any], era: int) -> None:
        waiting, self._waiting, self.busy = self._waiting, None, False
        self._ended_s = time.monotonic()
        if waiting is not None:
            self.ask(waiting)
        if era != self._era:
            return
        error = future.exception()
        if isinstance(error, Exception):
            self._on_problem(error)
        else:
            self._on_answer(future.result())
