"""A dialog whose work is slow and may be refused."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QLayout, QWidget

from core.progress import OnProgress
from gui.dialogs.form_dialog import FormDialog
from gui.dialogs.task_progress import TaskProgress
from gui.state.tasks import BackgroundTask, Tasks
from models.formats.keras_environment import KerasMissingError

Work = Callable[[OnProgress], Any]


class WorkDialog(FormDialog):
    """Stays open until the work has succeeded, so that a refusal costs no typing."""

    def __init__(
        self, parent: QWidget, tasks: Tasks, title: str, content: QLayout, verb: str, about: str
    ) -> None:
        super().__init__(parent, title, content, verb, self.begin, about)
        self._tasks = tasks
        self._task: BackgroundTask | None = None
        self._progress = TaskProgress(tasks, lambda: self._task)
        self.under_problem(self._progress)
        self.rejected.connect(self._cancel)

    def begin(self) -> None:
        """Read the fields and call `run`, or raise InputError."""
        raise NotImplementedError

    def finish(self) -> None:
        """The work has only begun."""

    def run(self, work: Work, on_done: Callable[[Any], object]) -> None:
        def succeed(result: Any) -> None:
            if self.is_open:
                self.accept()
                on_done(result)

        def fail(error: Exception) -> None:
            if self.is_open:
                self.accept_button.setEnabled(True)
                self.refuse(error)

        if not self.is_open:
            return
        self.problem.hide()
        self.accept_button.setEnabled(False)
        self._task = self._tasks.start(self.windowTitle(), work, succeed, fail)

    def refuse(self, error: Exception) -> None:
        super().refuse(error)
        if isinstance(error, KerasMissingError):
            self._tasks.failed.emit(error)  # The window's message has the button that installs it.

    def _cancel(self) -> None:
        if self._task is not None:
            self._task.cancel()
