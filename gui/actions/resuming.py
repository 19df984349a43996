"""Brings the window back as it was left: the bench, the next run, the requirements, the sessions.

Nothing is connected or switched on until the user asks.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from analysis.requirements import Requirements
from core.errors import InputError
from gui.dialogs.requirements import RequirementsFile
from gui.panels.docks import Docks, Layout
from gui.panels.panel_set import PanelSet
from gui.state.preferences import Preferences
from gui.state.workspace import Workspace


class SavedWork:
    def __init__(
        self,
        preferences: Preferences,
        workspace: Workspace,
        requirements: RequirementsFile,
        panels: PanelSet,
        docks: Docks,
    ) -> None:
        # A window that was started on other files, or on the demo, leaves the saved work alone.
        self.resumed = False
        self._preferences = preferences
        self._workspace = workspace
        self._requirements = requirements
        self._panels = panels
        self._docks = docks
        bench = preferences.table("bench")
        panels.bench.set_table({name: it for name, it in bench.items() if isinstance(it, dict)})

    def resume(self) -> None:
        """A part that is damaged, or names a file that has gone, is left out. The rest stays."""
        panels, workspace = self._panels, self._workspace
        steps: tuple[Callable[[dict[str, Any]], object], ...] = (
            self._resume_requirements,
            lambda work: panels.bench.set_kind_table(work["bench"]),
            lambda work: panels.run.set_table(work["run"]),
            lambda work: panels.record.set_table(work["record"]),
            lambda work: panels.sessions.folder.set(work["folder"]),
            self._resume_sessions,
            lambda work: workspace.note_run(_path(work["last_run"])),
            lambda work: workspace.choose_baseline(_path(work["baseline"])),
            lambda work: self._docks.use(Layout(work["layout"])),
        )
        work = self._preferences.table("work")
        for step in steps:
            with suppress(InputError, AttributeError, LookupError, TypeError, ValueError):
                step(work)
        self.resumed = True

    def _resume_requirements(self, work: dict[str, Any]) -> None:
        if (path := Path(work["requirements_file"])).is_file():
            self._requirements.load(path)
        # The file may have been edited since, and then it wins, unless there is unsaved work.
        if work["unsaved"] or self._requirements.path is None:
            self._workspace.set_requirements(Requirements.from_table(work["requirements"], "Saved"))

    def _resume_sessions(self, work: dict[str, Any]) -> None:
        self._workspace.open([path for path in map(Path, work["sessions"]) if path.is_file()])
        if shown := self._workspace.find(Path(work["shown"])):
            self._workspace.show(shown)

    def keep(self) -> None:
        workspace, panels, file = self._workspace, self._panels, self._requirements
        self._preferences.keep_table("bench", panels.bench.table())
        if not self.resumed:
            return
        work = {
            "bench": panels.bench.kind_table(),
            "run": panels.run.table(),
            "record": panels.record.table(),
            "folder": _text(panels.sessions.folder.path),
            "sessions": [_text(session.path) for session in workspace.sessions],
            "shown": _text(workspace.session.path if workspace.session else None),
            "last_run": _text(workspace.baseline.last_run),
            "baseline": _text(workspace.baseline.chosen),
            "layout": self._docks.current,
            "requirements_file": _text(file.path),
            "requirements": workspace.requirements.to_table(),
            "unsaved": file.unsaved,
        }
        self._preferences.keep_table("work", work)


def _text(path: Path | None) -> str:
    return str(path.absolute()) if path else ""


def _path(text: str) -> Path | None:
    return Path(text) if text else None
