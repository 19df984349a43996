"""Brings the window back as it was left: the bench, the next run, the requirements, the sessions.

Nothing is connected or switched on until the user asks.
"""

from contextlib import suppress
from pathlib import Path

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
        """What is damaged, or names a file that has gone, is left out."""
        work, panels, workspace = self._preferences.table("work"), self._panels, self._workspace
        with suppress(InputError, AttributeError, LookupError, TypeError, ValueError):
            if work["requirements_file"] and Path(work["requirements_file"]).is_file():
                self._requirements.load(Path(work["requirements_file"]))
            # The file may have been edited since, and then it wins, unless there is unsaved work.
            if work["unsaved"] or self._requirements.path is None:
                workspace.set_requirements(Requirements.from_table(work["requirements"], "Saved"))
            panels.bench.set_kind_table(work["bench"])
            panels.run.set_table(work["run"])
            panels.record.set_table(work["record"])
            panels.sessions.folder.set(work["folder"])
            workspace.open([path for path in map(Path, work["sessions"]) if path.is_file()])
            if work["shown"] and (shown := workspace.find(Path(work["shown"]))):
                workspace.show(shown)
            if work["last_run"]:
                workspace.note_run(Path(work["last_run"]))
            if work["baseline"]:
                workspace.choose_baseline(Path(work["baseline"]))
            if work["layout"]:
                self._docks.use(Layout(work["layout"]))
        self.resumed = True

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
