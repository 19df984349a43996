"""Where the window saves things."""

import itertools
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from core.errors import InputError
from core.progress import OnProgress
from gui.state.tasks import Tasks
from gui.state.workspace import Workspace
from gui.widgets.prompts import choose_output, confirm

_SESSION_SUFFIX = ".h5"
_INPUT_SUFFIXES = (_SESSION_SUFFIX, ".tflite", ".npz", ".npy", ".elf", ".map", ".jls")


class Outputs(QObject):
    written = Signal(object)  # The path.

    def __init__(self, window: QWidget, workspace: Workspace, tasks: Tasks, folder: Path) -> None:
        super().__init__(window)
        self.folder = folder  # For sessions and files that the user gives no place.
        self._window = window
        self._workspace = workspace
        self._tasks = tasks

    def choose(self, title: str, name: str, on_chosen: Callable[[Path], object]) -> None:
        """Ask for a file to write, beside the session in view. It must be no input or session."""

        def check(path: Path) -> None:
            sessions = self._workspace.sessions
            sources = {source for each in sessions for source in each.setup.sources}
            precious = path.suffix.lower() in _INPUT_SUFFIXES or path.name in sources
            try:
                if self._workspace.find(path) or (precious and path.exists()):
                    raise InputError(f"{path} is a session or an input. Choose another name.")
                on_chosen(path)
            except InputError as error:
                self._workspace.failed.emit(error)

        session = self._workspace.session
        folder = session.path.parent if session else self.folder
        choose_output(self._window, title, folder / name, check)

    def save(self, title: str, name: str, write: Callable[[Path, OnProgress], object]) -> None:
        """Ask for a file, and write it in the background."""
        self.choose(title, name, lambda path: self.write(path, write))

    def write(self, path: Path, write: Callable[[Path, OnProgress], object]) -> None:
        self._tasks.start(
            f"Writing {path.name}",
            lambda on_progress: write(path, on_progress),
            lambda _: self.written.emit(path),
        )

    def session_path(self, typed: Path | None, stem: str) -> Path:
        """Where a new session goes. Unless the user named the file, it gets an unused name."""
        path = self.folder / (typed or "")
        if typed is None or path.is_dir():
            stems = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
            # The sessions of a sweep have names that begin with the stem.
            used = [each.stem.casefold() for each in path.glob(f"*{_SESSION_SUFFIX}")]
            unused = (
                each for each in stems if not any(name.startswith(each.casefold()) for name in used)
            )
            return path / f"{next(unused)}{_SESSION_SUFFIX}"
        if path.suffix.lower() == _SESSION_SUFFIX:
            return path
        return path.with_name(path.name + _SESSION_SUFFIX)

    def claim_session(self, path: Path, on_claimed: Callable[[bool], object]) -> None:
        """Make way for a new session. `on_claimed` is told whether it may overwrite one."""

        def overwrite() -> None:
            if session := self._workspace.find(path):
                self._workspace.close(session)
            on_claimed(True)

        if path.exists():
            confirm(self._window, f"{path} exists already. Replace it?", "Replace", overwrite)
        else:
            on_claimed(False)
