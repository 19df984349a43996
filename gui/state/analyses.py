"""The analysis of each open session, which is made in the background and again after an edit."""

from collections.abc import Mapping
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from analysis.session import SessionAnalysis, analyse_session
from core.figure import Figure
from gui.state.tasks import BackgroundTask, Tasks
from recordings.annotations import Annotations
from recordings.session import Session


@dataclass
class _SessionWork:
    annotations: Annotations  # As they were when the latest analysis began.
    box_figures: Mapping[str, Figure] | None = None
    task: BackgroundTask | None = None
    analysis: SessionAnalysis | None = None


class Analyses(QObject):
    changed = Signal()
    cancelled = Signal(object)  # The session, which is of no use without its analysis.

    def __init__(self, tasks: Tasks, parent: QObject) -> None:
        super().__init__(parent)
        self._tasks = tasks
        self._sessions: dict[Session, _SessionWork] = {}

    @property
    def busy(self) -> bool:
        return any(each.task for each in self._sessions.values())

    def of(self, session: Session) -> SessionAnalysis | None:
        return self._sessions[session].analysis if session in self._sessions else None

    def is_behind(self, session: Session) -> bool:
        return session.annotations != self._sessions[session].annotations

    def forget(self, session: Session) -> None:
        del self._sessions[session]

    def analyse(self, session: Session, box_figures: Mapping[str, Figure] | None = None) -> None:
        """A detector's `box_figures` need files that the session does not name. They are kept."""

        def finish(outcome: SessionAnalysis | Exception) -> None:
            if self._sessions.get(session) is not work or work.task is not task:
                return  # It has been closed or edited since.
            work.task = None
            if task.cancelled:
                self.cancelled.emit(session)
            elif isinstance(outcome, Exception):
                work.analysis = None
                self._tasks.show_error(outcome)
            else:
                work.analysis = outcome
            self.changed.emit()

        work = self._sessions.setdefault(session, _SessionWork(session.annotations))
        work.annotations = session.annotations
        boxes = work.box_figures = box_figures or work.box_figures
        task = work.task = self._tasks.start(
            f"Analysing {session.name}", lambda _: analyse_session(session, boxes), finish, finish
        )
