"""The progress of slow work."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from gui.state.tasks import Tasks
from gui.widgets.controls import button, row, show_progress
from gui.widgets.text import Readout

_PERIOD_MS = 150


class TaskProgress(QWidget):
    """Shows the newest task, unless it ends too soon for anyone to need that."""

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self._tasks = tasks
        self._title = Readout(right=True)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedWidth(110)
        self.cancel_button = button("Cancel", self._cancel, "slim")
        self.setLayout(row((self._title, 1), self._bar, self.cancel_button, margin=3))
        self._timer = QTimer(self, interval=_PERIOD_MS)
        self._timer.timeout.connect(self._refresh)
        tasks.changed.connect(lambda: self._timer.isActive() or self._timer.start())
        self._refresh()

    def _cancel(self) -> None:
        for task in self._tasks.running[-1:]:
            task.cancel()

    def _refresh(self) -> None:
        running = self._tasks.running
        self.setVisible(bool(running))
        if not running:
            self._timer.stop()
            return
        task = running[-1]
        step = "cancelling…" if task.cancelled else task.progress.step if task.progress else ""
        self._title.setText(f"{task.title}: {step}" if step else task.title)
        show_progress(self._bar, task.progress)
