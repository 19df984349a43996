"""The drop-down list that chooses the baseline."""

from pathlib import Path

from gui.state.workspace import Workspace
from gui.widgets.controls import Choice
from gui.widgets.prompts import choose_folder

_AUTOMATIC, _FOLDER = "Automatic", "A folder, paired by name…"


class BaselineList(Choice):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(characters=16)
        self.setAccessibleName("Baseline")
        self.setToolTip(
            "Changes and relative limits count from it. "
            "After a run, the automatic one is the last comparable run."
        )
        self._workspace = workspace
        self._paths: list[Path | None] = []
        self.activated.connect(self._choose)
        workspace.evaluation_changed.connect(self._list)

    def _list(self) -> None:
        evaluation, choice = self._workspace.evaluation, self._workspace.baseline
        entries: dict[Path | None, str] = {None: _AUTOMATIC}
        if evaluation is not None:
            entries |= {each.analysis.path: each.name for each in evaluation.sessions}
            if choice.in_folder and choice.chosen:
                entries[choice.chosen] = f"{choice.chosen.name}/"
            if choice.chosen not in entries or choice.chosen is None:
                entries[None] = f"Auto: {evaluation.comparison.baseline or 'none'}"
        self._paths = list(entries)
        self.offer([*entries.values(), _FOLDER])
        self.setCurrentIndex(self._paths.index(choice.chosen) if choice.chosen in entries else 0)

    def _choose(self, index: int) -> None:
        if index < len(self._paths):
            self._workspace.choose_baseline(self._paths[index])
        else:
            self._list()
            choose_folder(self, "The folder of earlier sessions", self._workspace.choose_baseline)
