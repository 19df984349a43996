"""Quality and cost: the confusion matrix, what each outcome costs, and the threshold."""

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QHeaderView

from analysis.formatting import outcome_name
from analysis.results import Quality
from gui.dialogs.requirements import RequirementsFile
from gui.panels.prices import Prices
from gui.panels.threshold import Threshold
from gui.state.workspace import Workspace
from gui.widgets.controls import (
    MARGIN,
    Choice,
    Placeholder,
    button,
    column,
    holding,
    row,
    share_out,
    split,
)
from gui.widgets.grid import Grid
from gui.widgets.panel import Panel
from gui.widgets.text import UNKNOWN, Label, Readout
from gui.widgets.tiles import FigureTiles
from reports.document import Cell, Tone
from reports.tables import figure_cell

_FIGURES = {
    "accuracy.top1": "Accuracy",
    "accuracy.recall": "Recall",
    "accuracy.precision": "Precision",
    "cost.per_decision": "Cost per decision",
}
_ON_THE_DATASET = {
    "accuracy.top1": "accuracy.dataset_top1",
    "accuracy.precision": "accuracy.dataset_precision",
}
_FEW_CLASSES = 4
_SHARES_FOR_FEW, _SHARES_FOR_MANY = (29, 32, 39), (50, 28, 22)  # Matrix, prices and threshold.


class QualityPanel(Panel):
    def __init__(self, workspace: Workspace, file: RequirementsFile) -> None:
        super().__init__("Quality and cost", workspace.evaluation_changed, workspace.shown_changed)
        self._workspace = workspace
        self.figures = FigureTiles(_FIGURES)
        self.matrix = Grid("Confusion matrix", text_columns=0)
        self.matrix.verticalHeader().setMaximumWidth(150)
        self.matrix.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.positive = Choice(characters=5)
        self.positive.setAccessibleName("Positive class")
        self.positive.setToolTip("The class that recall, precision and the threshold are of.")
        self.prices = Prices(workspace)
        self.threshold = Threshold(workspace)
        self._hint = Readout("muted")
        self._positive_title = Label()
        self.confirm_button = button(
            "Confirm",
            lambda: self._set_positive(self.positive.currentIndex()),
            "slim",
            "Limits that depend on it wait for your answer.",
        )
        positive = row(self._positive_title, (self.positive, 1), self.confirm_button)
        buttons = (
            button(
                "More…",
                file.edit,
                tip="Currency, decision rate, drift and the report's title",
            ),
            button("Save…", file.save, tip="Save prices, threshold and limits as a file"),
        )
        matrix = holding(column(positive, self.matrix, self._hint, spacing=3))
        parts = zip((matrix, self.prices, self.threshold), _SHARES_FOR_FEW, strict=True)
        self._splitter = split(*parts, gap_px=2 * MARGIN)
        body = column(row((self.figures, 1), *buttons), (self._splitter, 1), margin=MARGIN)
        self._content = Placeholder(holding(body))
        self.setLayout(column(self._content))
        self.matrix.clicked.connect(self._choose_cell)
        self.positive.activated.connect(self._set_positive)

    def is_blank(self) -> bool | None:
        session = self._workspace.shown_evaluation
        return None if session is None else session.quality is None

    def refresh(self) -> None:
        session = self._workspace.shown_evaluation
        if session is None:
            self._content.explain(self._workspace.why_no_results())
            return
        if session.quality is None:
            self._content.explain("This session has no labelled answers to put in a matrix.")
            return
        self._content.explain(None)
        remarks = {
            name: f"(dataset: {figure_cell(session.figures[other], other).text})"
            for name, other in _ON_THE_DATASET.items()
            if session.figures[other].value is not None
        }
        self.figures.show_figures(session.figures, remarks)
        self._show_matrix(session.quality)
        self.positive.offer(["none", *session.quality.classes])
        classes, positive = session.quality.classes, session.quality.positive
        self.positive.setCurrentIndex(0 if positive is None else 1 + classes.index(positive))
        self._ask_for_positive(session.quality.positive_is_guess)
        self.prices.show_session(session.quality)
        self.threshold.show_session(session)

    def _ask_for_positive(self, is_guess: bool) -> None:
        self._positive_title.say(
            *(("Positive class (a guess)", "warning") if is_guess else ("Positive class", "muted"))
        )
        self.confirm_button.setVisible(is_guess)

    def _show_matrix(self, quality: Quality) -> None:
        confusion, classes = quality.confusion, quality.classes
        totals = None if confusion is None else np.maximum(confusion.sum(axis=1), 1)

        def cell(truth: int, said: int) -> Cell:
            if confusion is None or totals is None:
                return Cell(UNKNOWN, Tone.MUTED)
            count = int(confusion[truth, said])
            tone = Tone.MUTED if count == 0 else Tone.PLAIN if truth == said else Tone.BAD
            outcome = (
                outcome_name(truth, said, quality.decisions.positive) if len(classes) == 2 else ""
            )
            return Cell(f"{outcome}  {count:,}".strip(), tone, shade=count / totals[truth])

        few = len(classes) <= _FEW_CLASSES
        said = [f"said {each}" if few else each for each in classes]
        if self.matrix.model().rowCount() != len(classes):
            share_out(self._splitter, *(_SHARES_FOR_FEW if few else _SHARES_FOR_MANY))
        self.matrix.fill(said, len(classes), cell, [f"was {each}" for each in classes])
        line_px, largest = self.fontMetrics().height(), 0 if confusion is None else confusion.max()
        count_px = self.fontMetrics().horizontalAdvance(f"{largest:,}") + line_px
        self.matrix.horizontalHeader().setMinimumSectionSize(max(3 * line_px, count_px))
        self.matrix.verticalHeader().setDefaultSectionSize(
            line_px + (18 if len(classes) < 4 else 3)
        )
        self._hint.setText(
            "Its answers need a threshold."
            if confusion is None
            else "Click a cell to step through its inputs."
        )

    def _choose_cell(self, index: QModelIndex) -> None:
        self._workspace.cell_chosen.emit(index.row(), index.column())

    def _set_positive(self, index: int) -> None:
        # A threshold is on the positive class's score, so it cannot outlive that choice.
        positive = self.positive.currentText() if index else None
        self._workspace.amend_requirements(positive=positive, threshold=None)
