"""Quality and cost: the confusion matrix, what each outcome costs, and the threshold."""

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QHeaderView, QSplitter

from analysis.results import Quality
from gui.dialogs.requirements import RequirementsFile
from gui.panels.prices import Prices
from gui.panels.threshold import Threshold
from gui.state.workspace import Workspace
from gui.widgets.controls import MARGIN, Choice, Placeholder, button, column, holding, row
from gui.widgets.grid import Grid
from gui.widgets.panel import Panel
from gui.widgets.text import UNKNOWN, Label, Readout
from gui.widgets.tiles import FigureTiles
from reports.document import Cell, Tone

_FIGURES = {
    "accuracy.top1": "Accuracy",
    "accuracy.recall": "Recall",
    "accuracy.precision": "Precision",
    "cost.per_decision": "Cost per decision",
}
_MOST_STRETCHED_CLASSES = 4


class QualityPanel(Panel):
    def __init__(self, workspace: Workspace, file: RequirementsFile) -> None:
        super().__init__("Quality and cost", workspace.evaluation_changed, workspace.shown_changed)
        self._workspace = workspace
        self.figures = FigureTiles(_FIGURES)
        self.matrix = Grid("Confusion matrix", text_columns=0)
        self.matrix.verticalHeader().setMaximumWidth(150)
        self.positive = Choice(characters=5)
        self.positive.setAccessibleName("Positive class")
        self.positive.setToolTip("The class that recall, precision and the threshold are of.")
        self.prices = Prices(workspace)
        self.threshold = Threshold(workspace)
        self._hint = Readout("muted")
        positive = row(Label("Positive class", "muted"), (self.positive, 1))
        buttons = (
            button("More…", file.edit, tip="Currency, decision rate, battery and drift"),
            button("Load…", file.choose, tip="Load a requirements file"),
            button("Save…", file.save, tip="Save prices, threshold and limits as a file"),
        )
        splitter = self._splitter = QSplitter(childrenCollapsible=False, handleWidth=2 * MARGIN)
        splitter.addWidget(holding(column(self.matrix, self._hint, positive, spacing=3)))
        splitter.addWidget(self.prices)
        splitter.addWidget(self.threshold)
        body = column(row((self.figures, 1), *buttons), (splitter, 1), margin=MARGIN)
        self._content = Placeholder(holding(body))
        self.setLayout(column(self._content))
        self.matrix.clicked.connect(self._choose_cell)
        self.positive.activated.connect(self._set_positive)

    def refresh(self) -> None:
        session = self._workspace.shown_evaluation
        if session is None:
            self._content.explain(self._workspace.why_no_results())
            return
        if session.quality is None:
            self._content.explain("This session has no labelled answers to put in a matrix.")
            return
        self._content.explain(None)
        self.figures.show_figures(session.figures)
        self._show_matrix(session.name, session.quality)
        self.positive.offer(["none", *session.quality.classes])
        classes, positive = session.quality.classes, session.quality.positive
        self.positive.setCurrentIndex(0 if positive is None else 1 + classes.index(positive))
        self.prices.show_session(session.quality)
        self.threshold.show_session(session)

    def _show_matrix(self, name: str, quality: Quality) -> None:
        confusion, classes = quality.confusion, quality.classes
        totals = None if confusion is None else np.maximum(confusion.sum(axis=1), 1)

        def cell(truth: int, said: int) -> Cell:
            if confusion is None or totals is None:
                return Cell(UNKNOWN, Tone.MUTED)
            count = int(confusion[truth, said])
            tone = Tone.MUTED if count == 0 else Tone.PLAIN if truth == said else Tone.BAD
            return Cell(f"{count:,}", tone, shade=count / totals[truth])

        few, mode = len(classes) <= _MOST_STRETCHED_CLASSES, QHeaderView.ResizeMode
        said = [f"said {each}" if few else each for each in classes]
        if self.matrix.model().rowCount() != len(classes):
            self._splitter.setSizes([2800, 3000, 3800] if few else [4600, 3200, 2200])
        self.matrix.fill(said, len(classes), cell, [f"was {each}" for each in classes])
        self.matrix.horizontalHeader().setSectionResizeMode(mode.Stretch if few else mode.Fixed)
        self.matrix.horizontalHeader().setDefaultSectionSize(3 * self.fontMetrics().height())
        line_px = self.fontMetrics().height()
        self.matrix.verticalHeader().setDefaultSectionSize(
            line_px + (18 if len(classes) < 4 else 3)
        )
        self._hint.setText(
            f"{name} needs a threshold to give answers."
            if confusion is None
            else f"Of {name}. Click a cell to step through it."
        )

    def _choose_cell(self, index: QModelIndex) -> None:
        self._workspace.cell_chosen.emit(index.row(), index.column())

    def _set_positive(self, index: int) -> None:
        # A threshold is on the positive class's score, so it cannot outlive that choice.
        positive = self.positive.currentText() if index else None
        self._workspace.amend_requirements(positive=positive, threshold=None)
