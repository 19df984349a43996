"""The progress of slow work."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from gui.state.tasks import BackgroundTask, Tasks
from gui.widgets.controls import button, row, show_progress
from gui.widgets.text import Readout

_PERIOD_MS = 150


class TaskProgress(QWidget):
    """Shows a task, unless it ends too soon for anyone to need that. `pick` chooses which."""

    def __init__(self, tasks: Tasks, pick: Callable[[], BackgroundTask | None]) -> None:
        super().__init__()
        self._tasks = tasks
        self._pick = pick
        self._title = Readout(right=True)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedWidth(110)
        self.cancel_button = button("Cancel", self._cancel, "slim")
        self.setLayout(row((self._title, 1), self._bar, self.cancel_button, margin=3))
        self._timer = QTimer(self, interval=_PERIOD_MS)
        self._timer.timeout.connect(self._refresh)
        tasks.changed.connect(self._wake)
        self._refresh()

    def _wake(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _cancel(self) -> None:
        if task := self._pick():
            task.cancel()

    def _refresh(self) -> None:
        task = self._pick()
        self.setVisible(task in self._tasks.running)
        if task is None or self.isHidden():
            self._timer.stop()
            return
        step = "cancelling…" if task.cancelled else task.progress.step if task.progress else ""
        self._title.setText(f"{task.title}: {step}" if step else task.title)
        show_progress(self._bar, task.progress)
