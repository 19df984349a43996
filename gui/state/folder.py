"""The sessions in a folder, each judged by itself. They are read in the background."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from analysis.evaluate import evaluate
from analysis.requirements import Requirements
from analysis.results import SessionEvaluation
from analysis.session import SessionAnalysis, analyse_session
from core.errors import InputError
from core.files import OutputFile, locked
from gui.state.baseline import SESSION_SUFFIX
from gui.state.reader import Reader
from gui.state.workspace import Workspace
from gui.widgets.wording import explain
from recordings.session import open_session
from recordings.writer import SESSION

_BATCH_S = 0.5  # To show a batch costs more than to judge one session, and more in a long list.


@dataclass(frozen=True)
class ListedSession:
    path: Path
    version: tuple[int, int]  # The file's time and size, which an edit changes.
    date: datetime
    model: str
    tags: Mapping[str, str]
    analysis: SessionAnalysis | None = None
    judged_by: Requirements | None = None
    evaluation: SessionEvaluation | None = None
    problem: str = ""  # Why it has no verdict.


class SessionFolder(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.sessions: dict[Path, ListedSession] = {}  # The newest first.
        self._workspace = workspace
        self._lister = Reader(self, self._take_list, workspace.failed.emit)
        self._judge = Reader(self, self._take_judged, workspace.failed.emit)

    def list_folder(self, folder: Path) -> None:
        self._lister.ask(partial(_list_folder, folder, dict(self.sessions)))

    def judge_next(self) -> None:
        """`changed` follows, unless every session has been judged by the present requirements."""
        requirements = self._workspace.requirements
        behind = [each for each in self.sessions.values() if each.judged_by != requirements]
        if behind and not self._judge.busy:
            self._judge.ask(partial(_judge_batch, behind, requirements))

    def rename(self, path: Path, name: str) -> Path:
        """A session that is open stays open, under its new name."""
        name = name.strip().removesuffix(SESSION_SUFFIX)
        if not name or Path(name).name != name:
            raise InputError("Give a name, with no folder in it.")
        target = OutputFile(path.with_name(name + SESSION_SUFFIX), SESSION)
        if target.path == path:
            return path
        if target.path.exists():
            raise InputError(f"{target.path} exists already. Choose another name.")
        if session := self._workspace.find(path):
            self._workspace.close(session)  # Windows cannot rename a file that is open.
        try:
            with locked(path), target.claimed():
                target.replace_with(path)
        finally:
            if session:
                self._workspace.open([path if path.exists() else target.path])
        return target.path

    def _take_list(self, sessions: list[ListedSession]) -> None:
        known = self.sessions
        self.sessions = {
            each.path: known[each.path] if _is_same(known.get(each.path), each) else each
            for each in sessions
        }
        self.changed.emit()

    def _take_judged(self, batch: list[ListedSession]) -> None:
        for listed in batch:
            if _is_same(self.sessions.get(listed.path), listed):
                self.sessions[listed.path] = listed
        self.changed.emit()


def _is_same(old: ListedSession | None, new: ListedSession) -> bool:
    return old is not None and old.version == new.version


def _list_folder(folder: Path, known: Mapping[Path, ListedSession]) -> list[ListedSession]:
    """With the folders directly inside it, as there may be one for each night."""
    sessions = []
    for path in (*folder.glob(f"*{SESSION_SUFFIX}"), *folder.glob(f"*/*{SESSION_SUFFIX}")):
        if path.name.startswith("."):
            continue
        with suppress(InputError, OSError):  # Other programs use the suffix too, as Keras does.
            status = path.stat()
            version = status.st_mtime_ns, status.st_size
            if path in known and known[path].version == version:
                sessions.append(known[path])
                continue
            with open_session(path) as session:
                date = session.setup.started or datetime.fromtimestamp(status.st_mtime, UTC)
                model = session.setup.model.name if session.setup.model else ""
                sessions.append(
                    ListedSession(path, version, date.astimezone(), model, session.tags)
                )
    return sorted(sessions, key=lambda each: each.date, reverse=True)


def _judge_batch(
    behind: Sequence[ListedSession], requirements: Requirements
) -> list[ListedSession]:
    batch, due_s = [], time.monotonic() + _BATCH_S
    for listed in behind:
        batch.append(_judged(listed, requirements))
        if time.monotonic() > due_s:
            break
    return batch


def _judged(listed: ListedSession, requirements: Requirements) -> ListedSession:
    """A session that the requirements do not fit still has its figures."""
    analysis, evaluation, problem = listed.analysis, None, ""
    for tried in (requirements, Requirements()):
        try:
            if analysis is None:
                with open_session(listed.path) as session:
                    analysis = analyse_session(session)
            (evaluation,) = evaluate([analysis], tried).sessions
            break
        except Exception as error:
            problem = explain(error)
    return replace(
        listed, analysis=analysis, judged_by=requirements, evaluation=evaluation, problem=problem
    )
