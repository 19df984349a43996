"""The sessions in a folder and their verdicts. They are read in the background."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from analysis.evaluate import evaluate
from analysis.requirements import Requirements
from analysis.results import SessionEvaluation
from analysis.session import SessionAnalysis, analyse_session
from core.errors import InputError
from core.figure import Figure
from core.files import HDF5_SIGNATURE, first_bytes
from core.output_files import OutputFile, locked
from gui.state.reader import Reader
from gui.state.workspace import Workspace
from gui.widgets.wording import explain
from models.formats.loading import is_model_file
from recordings.contents import Origin
from recordings.session import open_session, session_files
from recordings.writer import SESSION

_BATCH_S = 0.5  # To show a batch costs more than to judge one session, and more in a long list.


@dataclass(frozen=True)
class SessionFile:
    path: Path
    version: tuple[int, int]  # The file's time and size, which an edit changes.


@dataclass(frozen=True)
class ListedSession:
    file: SessionFile
    date: datetime
    model: str = ""
    tags: Mapping[str, str] = field(default_factory=dict)
    previous: SessionFile | None = None  # The last one before it that has its name.
    judged_by: Requirements | None = None
    evaluation: SessionEvaluation | None = None
    baseline: Path | None = None  # What its relative limits were counted from.
    problem: str = ""  # Why it has no verdict.

    @property
    def path(self) -> Path:
        return self.file.path

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """Those that are known."""
        figures = self.evaluation.figures if self.evaluation else {}
        return {name: figure for name, figure in figures.items() if figure.value is not None}

    @property
    def is_simulated(self) -> bool:
        return bool(self.evaluation and self.evaluation.analysis.setup.origin is Origin.SIMULATED)


_Analyses = dict[SessionFile, SessionAnalysis]


class SessionFolder(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.sessions: dict[Path, ListedSession] = {}  # The newest first.
        self._analyses: _Analyses = {}  # Only the judge's thread uses it.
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
            self._judge.ask(partial(_judge_batch, behind, requirements, self._analyses))

    def rename(self, path: Path, name: str) -> Path:
        """A session that is open stays open, under its new name."""
        name = name.strip().removesuffix(path.suffix)
        if not name or Path(name).name != name:
            raise InputError("Give a name, with no folder in it.")
        target = OutputFile(path.with_stem(name), SESSION)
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


def is_keras_file(path: Path) -> bool:
    """Of a file with a session's suffix. One that is no HDF5 at all is a damaged session."""
    try:
        return first_bytes(path, len(HDF5_SIGNATURE)) == HDF5_SIGNATURE and is_model_file(path)
    except InputError:
        return False


def _is_same(old: ListedSession | None, new: ListedSession) -> bool:
    return old is not None and (old.file, old.previous) == (new.file, new.previous)


def _list_folder(folder: Path, known: Mapping[Path, ListedSession]) -> list[ListedSession]:
    """With the folders directly inside it, as there may be one for each night."""
    paths = (path for each in (folder, *folder.glob("[!.]*/")) for path in session_files(each))
    found = filter(None, (_listed(path, known.get(path)) for path in paths))
    sessions: list[ListedSession] = []
    latest: dict[str, SessionFile] = {}
    for each in sorted(found, key=lambda each: each.date):
        previous = latest.get(each.path.stem)
        sessions.append(
            each if each.previous == previous else replace(each, previous=previous, judged_by=None)
        )
        latest[each.path.stem] = each.file
    return sessions[::-1]


def _listed(path: Path, known: ListedSession | None) -> ListedSession | None:
    try:
        status = path.stat()
    except OSError:
        return None
    file = SessionFile(path, (status.st_mtime_ns, status.st_size))
    if known is not None and known.file == file:
        return known
    saved = datetime.fromtimestamp(status.st_mtime).astimezone()
    try:
        with open_session(path) as session:
            setup = session.setup
            date = (setup.started or saved).astimezone()
            return ListedSession(file, date, setup.model.name if setup.model else "", session.tags)
    except InputError:
        # A session that cannot be read must not go unnoticed. Keras uses the suffix too.
        return None if is_keras_file(path) else ListedSession(file, saved)


def _judge_batch(
    behind: Sequence[ListedSession], requirements: Requirements, analyses: _Analyses
) -> list[ListedSession]:
    batch, due_s = [], time.monotonic() + _BATCH_S
    for listed in behind:
        batch.append(_judged(listed, requirements, analyses))
        if time.monotonic() > due_s:
            break
    return batch


def _judged(listed: ListedSession, requirements: Requirements, known: _Analyses) -> ListedSession:
    """A session that the requirements do not fit still has its figures."""

    def analysis_of(file: SessionFile) -> SessionAnalysis:
        if file not in known:
            with open_session(file.path) as session:
                known[file] = analyse_session(session)
        return known[file]

    is_relative = any(limit.is_relative for limit in requirements.parsed_limits())
    listed = replace(listed, judged_by=requirements, evaluation=None, baseline=None, problem="")
    for tried, before in ((requirements, is_relative and listed.previous), (Requirements(), None)):
        try:
            analysis, earlier = analysis_of(listed.file), analysis_of(before) if before else ()
            (evaluation,) = evaluate([analysis], tried, earlier=earlier).sessions
        except Exception as error:
            listed = replace(listed, problem=explain(error))
        else:
            return replace(listed, evaluation=evaluation, baseline=before.path if before else None)
    return listed
