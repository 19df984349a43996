"""Slow work, done on a thread so that the window stays responsive."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from core.errors import CancelledError, MicrojouleError
from core.progress import OnProgress, Progress

Result = TypeVar("Result")


class BackgroundTask:
    def __init__(self, title: str) -> None:
        self.title = title
        self.progress: Progress | None = None
        self.cancelled = False

    def cancel(self) -> None:
        self.cancelled = True

    def report(self, progress: Progress) -> None:
        if self.cancelled:
            raise CancelledError(f"{self.title} was cancelled.")
        self.progress = progress


class Tasks(QObject):
    """Runs work on threads, and its callbacks on the window's own."""

    changed = Signal()
    failed = Signal(Exception)
    _ended = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._threads: dict[BackgroundTask, threading.Thread] = {}
        self._ended.connect(self._finish, Qt.ConnectionType.QueuedConnection)

    @property
    def running(self) -> list[BackgroundTask]:
        return list(self._threads)

    def start(
        self,
        title: str,
        work: Callable[[OnProgress], Result],
        on_done: Callable[[Result], object] = lambda result: None,
        on_error: Callable[[Exception], object] | None = None,
    ) -> BackgroundTask:
        """Run `work`, then `on_done`. Without `on_error`, `failed` tells of an error.

        Exactly one of the two is called, unless the window closes first.
        """
        task = BackgroundTask(title)

        def run() -> None:
            try:
                result = work(task.report)
            except Exception as error:
                self._ended.emit(task, lambda error=error: (on_error or self.show_error)(error))
            else:
                self._ended.emit(task, lambda: on_done(result))

        self._threads[task] = threading.Thread(target=run, name=title)
        self._threads[task].start()
        self.changed.emit()
        return task

    def show_error(self, error: Exception) -> None:
        if not isinstance(error, CancelledError):
            self.failed.emit(error)

    def shut_down(self) -> None:
        """Cancel everything and wait for it, so that no file is left half written."""
        threads, self._threads = self._threads, {}
        for task in threads:
            task.cancel()
        for thread in threads.values():
            thread.join()

    def _finish(self, task: BackgroundTask, callback: Callable[[], Any]) -> None:
        if self._threads.pop(task, None) is None:
            return
        try:
            callback()
        except MicrojouleError as error:
            self.show_error(error)
        finally:
            self.changed.emit()
