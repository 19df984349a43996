"""Loads, saves and clears the requirements, and edits those that have no panel."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from analysis.requirements import Requirements
from gui.dialogs.form_dialog import FormDialog
from gui.dialogs.outputs import Outputs
from gui.state.workspace import Workspace
from gui.widgets.form import SettingsForm
from gui.widgets.prompts import SETTINGS, ask, choose_file
from gui.widgets.wording import reporting

_IN_PANELS = (
    *("positive", "threshold", "cost", "prevalence", "limits", "priorities"),
    *("battery", "sleep_current", "other_energy", "application", "rates"),
)


class RequirementsFile:
    def __init__(self, window: QWidget, workspace: Workspace, outputs: Outputs) -> None:
        self.path: Path | None = None
        self._window = window
        self._workspace = workspace
        self._outputs = outputs
        self._on_file = Requirements()

    @property
    def unsaved(self) -> bool:
        """Whether anything was entered that no file holds."""
        return self._workspace.requirements not in (self._on_file, Requirements())

    @property
    def matching_path(self) -> Path | None:
        """Their file, while it holds just what is in force."""
        return self.path if self._workspace.requirements == self._on_file else None

    def choose(self) -> None:
        choose_file(self._window, "Load requirements", SETTINGS, self.load)

    def load(self, path: Path) -> None:
        with reporting(self._workspace.failed):
            self._replace(Requirements.load(path), path)

    def save(self, on_saved: Callable[[], object] = lambda: None) -> None:
        def saved(path: Path) -> None:
            self.path, self._on_file = path, requirements
            on_saved()

        requirements = self._workspace.requirements
        name = str(self.path.absolute()) if self.path else "requirements.toml"
        self._outputs.save_settings("Save the requirements", name, requirements, saved)

    def clear(self) -> None:
        self._replace(Requirements(), None)

    def edit(self) -> None:
        def apply() -> None:
            table = self._workspace.requirements.to_table()
            kept = {name: value for name, value in table.items() if name in _IN_PANELS}
            requirements = Requirements.from_table(kept | form.table(), "Requirements")
            self._workspace.set_requirements(requirements)

        form = SettingsForm(Requirements, without=_IN_PANELS)
        about = "The battery and the product's cycle are set in the Application layout."
        form.set_table(self._workspace.requirements.to_table())
        FormDialog(self._window, "More requirements", form, "Apply", apply, about)

    def _replace(self, requirements: Requirements, path: Path | None) -> None:
        def take() -> None:
            self.path, self._on_file = path, requirements
            self._workspace.set_requirements(requirements)

        if self.unsaved and requirements != self._workspace.requirements:
            question = "The requirements have changes that are in no file. Drop them?"
            ask(self._window, question, {"Save first…": lambda: self.save(take), "Drop them": take})
        else:
            take()
