"""Where the window saves things."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from core.files import TEXT, FileKind
from core.output_files import OutputFile
from core.progress import OnProgress
from core.settings import Settings
from gui.state.tasks import Tasks
from gui.state.workspace import Workspace
from gui.widgets.fields import PathField
from gui.widgets.prompts import ask, choose_output
from gui.widgets.wording import reporting
from recordings.session import SESSION_SUFFIXES, session_files
from recordings.writer import SESSION

Write = Callable[[OutputFile, OnProgress], object]


class Outputs(QObject):
    written = Signal(object)  # The path.

    def __init__(self, window: QWidget, workspace: Workspace, tasks: Tasks, folder: Path) -> None:
        super().__init__(window)
        self.folder = folder  # For sessions and files that the user gives no place.
        self.inputs: list[PathField] = []  # No output replaces what these fields name.
        self._window = window
        self._workspace = workspace
        self._tasks = tasks

    def choose(
        self, title: str, name: str, kind: FileKind, on_chosen: Callable[[OutputFile], object]
    ) -> None:
        """Ask for a file to write, beside the session in view."""

        def take(path: Path) -> None:
            sessions = self._workspace.sessions
            sources = (
                path.with_name(Path(name).name) for each in sessions for name in each.setup.sources
            )
            keep = (*(each.path for each in sessions), *filter(Path.exists, sources))
            self.claim(OutputFile(path, kind, keep=keep), on_chosen)

        session = self._workspace.session
        folder = session.path.parent if session else self.folder
        choose_output(self._window, title, folder / name, take)

    def claim(self, output: OutputFile, on_claimed: Callable[[OutputFile], object]) -> None:
        """Refuse a file that may never be replaced, and ask about any other that exists."""
        output = replace(output, keep=(*output.keep, *(field.path for field in self.inputs)))
        replacing = replace(output, overwrite=True)

        def proceed(claimed: OutputFile) -> None:
            with reporting(self._workspace.failed):
                on_claimed(claimed)

        with reporting(self._workspace.failed):
            replacing.check()
            if output.path.exists():
                question = f"{output.path} exists already. Replace it?"
                ask(self._window, question, {"Replace": lambda: proceed(replacing)})
            else:
                proceed(output)

    def save(self, title: str, name: str, kind: FileKind, write: Write) -> None:
        """Ask for a file, and write it in the background."""
        self.choose(title, name, kind, lambda output: self.write(output, write))

    def save_settings(
        self,
        title: str,
        name: str,
        settings: Settings,
        on_saved: Callable[[Path], object] = lambda path: None,
    ) -> None:
        def write(output: OutputFile) -> None:
            settings.save(output.path, output.overwrite)
            on_saved(output.path)
            self.written.emit(output.path)

        self.choose(title, name, TEXT, write)

    def write(self, output: OutputFile, write: Write) -> None:
        self._tasks.start(
            f"Writing {output.path.name}",
            lambda on_progress: write(output, on_progress),
            lambda _: self.written.emit(output.path),
        )

    def session_path(
        self, typed: Path | None, stem: str, planned: Iterable[Path] = (), is_sweep: bool = False
    ) -> Path:
        """Where a new session goes. Unless the user named the file, it gets an unused name."""
        path = self.folder / (typed or "")
        if typed is None or path.is_dir():
            return unused_session_path(path, stem, planned, is_sweep)
        if path.suffix.lower() in SESSION_SUFFIXES:
            return path
        return path.with_name(f"{path.name}.h5")

    def claim_session(self, path: Path, on_claimed: Callable[[bool], object]) -> None:
        """Make way for a new session. `on_claimed` is told whether it may overwrite one."""

        def make_way(output: OutputFile) -> None:
            if session := self._workspace.find(path):
                self._workspace.close(session)
            on_claimed(output.overwrite)

        self.claim(OutputFile(path, SESSION), make_way)


def unused_session_path(folder: Path, stem: str, planned: Iterable[Path], is_sweep: bool) -> Path:
    """The first free one of stem, stem-2... The names of a sweep's sessions begin with it."""

    def is_free(name: str) -> bool:
        return not any(it == name or (is_sweep and it.startswith(f"{name}-")) for it in used)

    used = {each.stem.casefold() for each in (*session_files(folder), *planned)}
    names = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
    return folder / f"{next(name for name in names if is_free(name.casefold()))}.h5"
