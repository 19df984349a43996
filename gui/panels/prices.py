"""The cost matrix in words, and how common each class is in the field."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QTabWidget

from analysis.formatting import error_in_words, format_percent, outcome_name
from analysis.quality.decisions import find_class
from analysis.results import Quality
from gui.state.workspace import Workspace
from gui.widgets.grid import Grid
from gui.widgets.text import UNKNOWN
from reports.document import Cell, Tone


class Prices(QTabWidget):
    """Prices are listed with the errors first. A muted value is one that nobody entered."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._classes: tuple[str, ...] = ()
        self.costs = Grid("Prices", editable=(2,))
        self.prevalence = Grid("Prevalence", editable=(2,))
        self.addTab(self.costs, "Prices")
        self.addTab(self.prevalence, "Prevalence")
        self.costs.edited.connect(self._set_price)
        self.prevalence.edited.connect(self._set_prevalence)

    def show_session(self, quality: Quality) -> None:
        classes = self._classes = quality.classes
        requirements = self._workspace.requirements
        tested = sum(each.count for each in quality.per_class)

        def price_cell(line: int, column: int) -> Cell:
            truth, said = self._outcome(line)
            if column == 0:
                outcome = outcome_name(truth, said, quality.decisions.positive)
                return Cell(
                    error_in_words(classes[truth], classes[said]), margin=outcome and f"({outcome})"
                )
            if column == 1:
                counts = quality.confusion
                return Cell(UNKNOWN if counts is None else f"{counts[truth, said]:,}")
            price = self._entry(self._entry(requirements.cost, truth) or {}, said)
            if price is not None:
                return Cell(f"{price:.15g}")
            default = 0 if truth == said else requirements.default_error_cost
            return Cell("no price" if default is None else f"{default:.15g}", Tone.MUTED)

        def prevalence_cell(index: int, column: int) -> Cell:
            if column == 0:
                return Cell(classes[index])
            if column == 1:
                return Cell(format_percent(quality.per_class[index].count / tested))
            share = self._entry(requirements.prevalence, index)
            unstated = "the rest" if requirements.prevalence else "as tested"
            return Cell(unstated, Tone.MUTED) if share is None else Cell(f"{100 * share:.12g} %")

        price = f"Price, {requirements.currency}" if requirements.currency else "     Price"
        self.costs.fill(("Outcome", "Count", price), len(classes) ** 2, price_cell)
        self.prevalence.fill(("Class", "Tested", "In the field"), len(classes), prevalence_cell)
        for grid in (self.costs, self.prevalence):
            grid.stretch(0)

    def _outcome(self, line: int) -> tuple[int, int]:
        """What it was and what was said, on a line of the prices."""
        others = len(self._classes) - 1
        errors = len(self._classes) * others
        if line >= errors:
            return line - errors, line - errors
        truth, place = divmod(line, others)
        return truth, place + (place >= truth)

    def _entry(self, table: Mapping[str, Any], index: int) -> Any:
        """A file may spell a class in another way than the dataset does."""
        found = (value for name, value in table.items() if find_class(name, self._classes) == index)
        return next(found, None)

    def _with(self, table: Mapping[str, Any], index: int, value: Any) -> dict[str, Any]:
        kept = {key: old for key, old in table.items() if find_class(key, self._classes) != index}
        return kept | {self._classes[index]: value} if value else kept

    def _set_price(self, line: int, column: int, text: str) -> None:
        truth, said = self._outcome(line)
        cost = self._workspace.requirements.cost
        prices = self._with(self._entry(cost, truth) or {}, said, text)
        self._workspace.amend_requirements(cost=self._with(cost, truth, prices))

    def _set_prevalence(self, index: int, column: int, text: str) -> None:
        shares = self._with(self._workspace.requirements.prevalence, index, text)
        self._workspace.amend_requirements(prevalence=shares)
