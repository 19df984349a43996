"""The limits that a model must meet."""

from analysis.catalogue import FIGURES, FRACTION, Better
from gui.state.workspace import Workspace
from gui.widgets.controls import MARGIN, Choice, Placeholder, button, column, row
from gui.widgets.fields import entry
from gui.widgets.grid import Grid
from gui.widgets.panel import Panel
from reports.document import Cell

_RELATIONS = {"at most": "<=", "at least": ">="}
_EXAMPLES = {
    FRACTION: "95 %",
    "s": "50 ms",
    "B": "1 MiB",
    "W": "100 mW",
    "J": "500 µJ",
    "A": "50 µA",
    "C": "3 mC",
}


class LimitsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Limits", workspace.requirements_changed, workspace.evaluation_changed)
        self._workspace = workspace
        self._names: list[str] = []
        self._offered = list(FIGURES)
        self.table = Grid("Limits", text_columns=2, editable=(1,))
        self.figure = Choice(kind.title for kind in FIGURES.values())
        self.figure.setAccessibleName("Figure")
        self.figure.setCurrentText(FIGURES["latency.p99"].title)
        self.relation = Choice(_RELATIONS)
        self.relation.setAccessibleName("Relation")
        self.bound = entry("Limit")
        self.bound.setToolTip("A value, or one that is relative, as in: baseline + 3 %")
        self.add_button = button("Add", self._add)
        self.remove_button = button("Remove", self._remove, tip="Remove the selected limit")
        self._content = Placeholder(self.table)
        choosing = row((self.figure, 1), self.remove_button)
        adding = row(self.relation, (self.bound, 1), self.add_button)
        self.setLayout(column(choosing, adding, (self._content, 1), margin=MARGIN))
        self.table.edited.connect(lambda line, _, text: self._set(self._names[line], text))
        self.bound.returnPressed.connect(self._add)
        self.figure.currentIndexChanged.connect(self._suggest)
        self._suggest()

    def refresh(self) -> None:
        evaluation = self._workspace.evaluation
        of_states = (
            name for each in (evaluation.sessions if evaluation else ()) for name in each.figures
        )
        self._offered = list(dict.fromkeys([*FIGURES, *of_states]))
        self.figure.offer(FIGURES[name].title for name in self._offered)
        limits = self._workspace.requirements.limits
        names = self._names = list(limits)
        self.table.fill(
            ("Figure", "Limit"),
            len(names),
            lambda line, column: Cell(
                limits[names[line]] if column else FIGURES[names[line]].title
            ),
        )
        self.table.stretch(0)
        self.remove_button.setEnabled(bool(names))
        self._content.explain(None if names else "No limits yet. Pick a figure and type its limit.")

    def _set(self, name: str, text: str) -> bool:
        limits = self._workspace.requirements.limits | {name: text}
        kept = {figure: limit for figure, limit in limits.items() if limit}
        return self._workspace.amend_requirements(limits=kept)

    @property
    def _name(self) -> str:
        return self._offered[self.figure.currentIndex()]

    def _suggest(self) -> None:
        name = self._name
        self.bound.setPlaceholderText(
            "1000 days"
            if name == "battery.life"
            else _EXAMPLES.get(FIGURES[name].measure, "a number")
        )
        more_is_better = FIGURES[name].better is Better.HIGHER
        self.relation.setCurrentText("at least" if more_is_better else "at most")

    def _add(self) -> None:
        text = self.bound.text().strip()
        # A relation that is typed, as in a requirements file, takes the place of the chosen one.
        relation = "" if text[:1] in "<>≤≥" else _RELATIONS[self.relation.currentText()]
        if not text:
            self.bound.setFocus()
        elif self._set(self._name, f"{relation} {text}".strip()):
            self.bound.clear()

    def _remove(self) -> None:
        for index in self.table.selectedIndexes():
            self._set(self._names[index.row()], "")
