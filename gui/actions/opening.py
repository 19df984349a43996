"""Takes the files that are opened, dropped or named on the command line."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.requirements import Requirements
from bench.plan import Plan
from bench.settings import BenchSettings
from core.errors import InputError
from core.settings import Settings
from gui.dialogs.firmware import show_memory
from gui.dialogs.importing import ImportDialog
from gui.dialogs.prompts import SESSIONS, choose_files
from gui.shell.docks import Layout
from gui.widgets.fields import PathField

if TYPE_CHECKING:
    from gui.shell.workbench import Workbench


class Files:
    def __init__(self, workbench: "Workbench") -> None:
        self._workbench = workbench
        self._window = workbench.window

    def choose_sessions(self) -> None:
        chooser = choose_files(self._window, "Open sessions", SESSIONS, self.take)
        session, folder = self._workbench.workspace.session, self._workbench.outputs.folder
        if session is not None or folder.is_dir():
            chooser.setDirectory(str(session.path.absolute().parent if session else folder))

    def import_files(self, paths: Sequence[Path] = ()) -> None:
        workbench = self._workbench
        ImportDialog(self._window, workbench.tasks, workbench.outputs, paths, self._open_sessions)

    def take(self, paths: Sequence[Path]) -> None:
        """Do with each file what its kind suggests. Captures that come together are joined."""
        workbench, run = self._workbench, self._workbench.panels.run
        sessions, captures = [], []
        for path in paths:
            match path.suffix.lower():
                case _ if path.is_dir():
                    self._ask_of_folder(path)
                case ".h5" | ".hdf5":
                    sessions.append(path)
                case ".tflite":
                    self._fill(run.model, path)
                case ".npz":
                    self._fill(run.data, path)
                case ".toml":
                    self._load_settings(path)
                case ".elf" | ".axf" | ".map":
                    show_memory(self._window, workbench.tasks, path)
                case _:
                    captures.append(path)
        if sessions:
            self._open_sessions(sessions)
        if captures:
            self.import_files(captures)

    def _open_sessions(self, paths: Sequence[Path]) -> None:
        docks = self._workbench.docks
        opened = self._workbench.workspace.open(paths)
        if len(opened) > 1:
            docks.use(Layout.COMPARE)
        elif opened and docks.current is not Layout.COMPARE and not self._workbench.bench.saving:
            docks.use(Layout.REVIEW)

    def _fill(self, field: PathField, path: Path) -> None:
        field.set(path)
        self._reveal("Run")

    def _reveal(self, title: str) -> None:
        self._workbench.docks.use(Layout.MEASURE)
        self._workbench.docks.reveal(title)

    def _ask_of_folder(self, path: Path) -> None:
        choices: dict[str, Callable[[], object]] = {
            "A dataset to measure with": partial(self._fill, self._workbench.panels.run.data, path),
            "MLPerf results to import": partial(self.import_files, [path]),
            "Neither": lambda: None,
        }
        self._window.notice.say(f"What is in the folder {path.name}?", "info", choices)

    def _load_settings(self, path: Path) -> None:
        """The three kinds of file share no key, so the kind that reads it is the right one."""
        workbench = self._workbench

        def load_bench() -> None:
            workbench.panels.bench.load(path)
            self._reveal("Bench")

        def load_plan() -> None:
            workbench.panels.run.load_plan(path)
            self._reveal("Run")

        loaders: dict[type[Settings], tuple[str, Callable[[], object]]] = {
            Requirements: ("Requirements", partial(workbench.requirements.load, path)),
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
        self._window.notice.say(
            question, "error", {**dict(loaders.values()), "Dismiss": lambda: None}
        )
