"""Loads, saves and clears the requirements, and edits those that have no panel."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from analysis.requirements import Requirements
from core.errors import InputError
from gui.dialogs.form_dialog import FormDialog
from gui.dialogs.outputs import Outputs
from gui.state.workspace import Workspace
from gui.widgets.form import SettingsForm
from gui.widgets.prompts import SETTINGS, choose_file

_IN_PANELS = ("positive", "threshold", "cost", "prevalence", "limits")


class RequirementsFile:
    def __init__(self, window: QWidget, workspace: Workspace, outputs: Outputs) -> None:
        self._window = window
        self._workspace = workspace
        self._outputs = outputs
        self._on_file = Requirements()

    @property
    def unsaved(self) -> bool:
        """Whether anything was typed in that no file holds. A moved threshold does not count."""
        now = self._workspace.requirements
        return any(
            getattr(now, name) and getattr(now, name) != getattr(self._on_file, name)
            for name in ("cost", "prevalence", "limits")
        )

    def choose(self) -> None:
        choose_file(self._window, "Load requirements", SETTINGS, self.load)

    def load(self, path: Path) -> None:
        try:
            self._on_file = Requirements.load(path)
            self._workspace.set_requirements(self._on_file)
        except InputError as error:
            self._workspace.failed.emit(error)

    def save(self) -> None:
        def write(path: Path, _: object) -> None:
            requirements = self._workspace.requirements
            requirements.save(path)
            self._on_file = requirements

        self._outputs.save("Save the requirements", "requirements.toml", write)

    def clear(self) -> None:
        self._workspace.set_requirements(Requirements())

    def edit(self) -> None:
        def apply() -> None:
            table = self._workspace.requirements.to_table()
            kept = {name: value for name, value in table.items() if name in _IN_PANELS}
            requirements = Requirements.from_table(kept | form.table(), "Requirements")
            self._workspace.set_requirements(requirements)

        form = SettingsForm(Requirements, without=_IN_PANELS)
        form.set_table(self._workspace.requirements.to_table())
        FormDialog(self._window, "More requirements", form, "Apply", apply)
