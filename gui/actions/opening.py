"""Takes the files that are opened, dropped or named on the command line."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from analysis.requirements import Requirements
from bench.plan import Plan
from bench.settings import BenchSettings
from core.errors import InputError
from core.settings import Settings
from gui.dialogs.firmware import show_memory
from gui.dialogs.importing import ImportDialog
from gui.dialogs.outputs import Outputs
from gui.dialogs.requirements import RequirementsFile
from gui.panels.docks import Docks, Layout
from gui.panels.panel_set import PanelSet
from gui.state.folder import is_keras_file
from gui.state.tasks import Tasks
from gui.state.workspace import Workspace
from gui.widgets.fields import PathField
from gui.widgets.notices import Bar
from gui.widgets.prompts import SESSIONS, choose_files
from models.formats.loading import MODEL_SUFFIXES
from recordings.session import SESSION_SUFFIXES, Session


def layout_for(session: Session | None) -> Layout:
    """A recording with no inference, or with states, is of an application."""
    if session is None or session.waveform is None or session.setup.model:
        return Layout.REVIEW
    has_states = session.states or any(
        it.name and not it.is_marker for it in session.waveform.lines
    )
    return Layout.APPLICATION if has_states or not len(session.inferences) else Layout.REVIEW


class FileOpener(QObject):
    taken = Signal(list)  # Their paths.

    def __init__(
        self,
        workspace: Workspace,
        tasks: Tasks,
        outputs: Outputs,
        requirements: RequirementsFile,
        panels: PanelSet,
        docks: Docks,
        notice: Bar,
    ) -> None:
        super().__init__(docks)
        self._workspace = workspace
        self._tasks = tasks
        self._outputs = outputs
        self._requirements = requirements
        self._panels = panels
        self._docks = docks
        self._notice = notice
        panels.sessions.open_wanted.connect(self._open_listed)
        panels.sessions.compare_wanted.connect(self._compare)

    def choose_sessions(self) -> None:
        chooser = choose_files(self._docks, "Open sessions", SESSIONS, self.take)
        session, folder = self._workspace.session, self._outputs.folder
        if session is not None or folder.is_dir():
            chooser.setDirectory(str(session.path.absolute().parent if session else folder))

    def import_files(self, paths: Sequence[Path] = ()) -> None:
        ImportDialog(self._docks, self._tasks, self._outputs, paths, self._open_sessions)

    def take(self, paths: Sequence[Path]) -> None:
        """Do with each file what its kind suggests. Captures that come together are joined."""
        run = self._panels.run
        sessions, models, captures = [], [], []
        for path in paths:
            match path.suffix.lower():
                case _ if path.is_dir():
                    self._ask_of_folder(path)
                case suffix if suffix in SESSION_SUFFIXES and not is_keras_file(path):
                    sessions.append(path)
                case suffix if suffix in MODEL_SUFFIXES:
                    models.append(path)
                case ".npz":
                    self._fill(run.data, path)
                case ".toml":
                    self._load_settings(path)
                case ".elf" | ".axf" | ".map":
                    show_memory(self._docks, self._tasks, path)
                case _:
                    captures.append(path)
        self.taken.emit([path for path in paths if path.is_file() and path not in captures])
        if models:
            self._fill(run.model, models[0])
        if len(models) > 1:
            run.enqueue(models)
            self._docks.bring_forward(self._panels.queue.title)
        if sessions:
            self._open_sessions(sessions)
        if captures:
            self.import_files(captures)

    def _open_listed(self, paths: Sequence[Path]) -> None:
        self._open_sessions(paths)
        if folder := self._panels.sessions.baseline_folder(paths):
            self._workspace.choose_baseline(folder)  # Or their verdicts would not be the list's.
        self.taken.emit(paths)

    def _compare(self, paths: Sequence[Path]) -> None:
        self._workspace.close_all()
        self._open_listed(paths)

    def _open_sessions(self, paths: Sequence[Path]) -> None:
        docks = self._docks
        opened = self._workspace.open(paths)
        if len(opened) > 1:
            docks.use(Layout.COMPARE)
        elif opened and docks.current is not Layout.COMPARE and not self._workspace.recording:
            docks.use(layout_for(opened[0]))
            self._workspace.when_evaluated(partial(self._turn_to_cycle, opened[0]))

    def _turn_to_cycle(self, session: Session) -> None:
        """Only its analysis tells a duty cycle from a plain capture of inferences."""
        analysis = self._workspace.shown_analysis if self._workspace.session is session else None
        is_product = analysis and analysis.application.shows_a_product and not session.setup.model
        if is_product and self._docks.current is Layout.REVIEW:
            self._docks.use(Layout.APPLICATION)

    def _fill(self, field: PathField, path: Path) -> None:
        field.set(path)
        self._reveal("Run")

    def _reveal(self, title: str) -> None:
        self._docks.use(Layout.MEASURE)
        self._docks.reveal(title)

    def _ask_of_folder(self, path: Path) -> None:
        choices: dict[str, Callable[[], object]] = {
            "A dataset to measure with": partial(self._fill, self._panels.run.data, path),
            "Sessions to list": partial(self._list_folder, path),
            "MLPerf results to import": partial(self.import_files, [path]),
            "None of these": lambda: None,
        }
        self._notice.say(f"What is in the folder {path.name}?", "info", choices)

    def _list_folder(self, path: Path) -> None:
        self._panels.sessions.folder.choose(path)
        self._docks.use(Layout.SESSIONS)

    def _load_settings(self, path: Path) -> None:
        """The three kinds of file share no key, so the kind that reads it is the right one."""

        def load_bench() -> None:
            self._panels.bench.load(path)
            self._reveal("Bench")

        def load_plan() -> None:
            self._panels.run.load_plan(path)
            self._reveal("Run")

        loaders: dict[type[Settings], tuple[str, Callable[[], object]]] = {
            Requirements: ("Requirements", partial(self._requirements.load, path)),
            BenchSettings: ("A bench", load_bench),
            Plan: ("A plan", load_plan),
        }
        for kind, (_, load) in loaders.items():
            with suppress(InputError):
                if kind.load(path).model_fields_set:
                    load()
                    return
        question = (
            f"{path.name} is empty or has a mistake. To see where, say what it is meant to be."
        )
        self._notice.say(question, "error", {**dict(loaders.values()), "Dismiss": lambda: None})
