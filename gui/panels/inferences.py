"""The table of inferences. Choosing a row takes the waveform there."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtWidgets import QCheckBox

from gui.panels.input_view import InputView
from gui.state.reader import Reader
from gui.state.rows import LATENCY_DIGITS, Rows, phase_in_words
from gui.state.workspace import Workspace
from gui.widgets.controls import MARGIN, Choice, Placeholder, column, holding, row, split
from gui.widgets.grid import Grid
from gui.widgets.panel import Panel
from gui.widgets.text import UNKNOWN, Readout, reading
from recordings.contents import Phase
from reports.document import Cell, Tone

COLUMNS = ("Inference", "Phase", "Label", "Prediction", "Score", "Latency", "Energy")
_WIDEST = (
    "Inference",
    "burst × 100",
    "Prediction",
    "Prediction",
    "0.000e-00",
    "000.000 ms",
    "000.0 mJ",
)
_PHASES = [phase for phase in Phase if Phase.COLD <= phase <= Phase.MANUAL]
# The rows, those that are shown in their order, and whether each column has any value.
_Arranged = tuple[Rows, NDArray[np.intp], list[bool]]


@dataclass(frozen=True)
class _Arrangement:
    """-1 lets any phase or class through."""

    phase: int
    label: int
    prediction: int
    mistakes_only: bool
    sort_column: int
    descending: bool

    def order(self, rows: Rows) -> NDArray[np.intp]:
        table, phases = rows.table, rows.recorded["phase"]
        kept = np.ones(len(rows), bool)
        for wanted, values in (
            (self.phase, phases),
            (self.label, rows.labels),
            (self.prediction, table.prediction),
        ):
            if wanted >= 0:
                kept &= values == wanted
        if self.mistakes_only:
            kept &= _wrong(rows.labels, table.prediction)
        numbers = np.flatnonzero(kept)
        if self.sort_column == 0:
            return numbers[::-1] if self.descending else numbers
        keys = self._keys(rows)[numbers].astype(np.float64)
        # Negating, unlike reversing, leaves what is unknown at the end.
        return numbers[np.argsort(-keys if self.descending else keys, kind="stable")]

    def _keys(self, rows: Rows) -> NDArray[Any]:
        table = rows.table
        if COLUMNS[self.sort_column] in ("Label", "Prediction"):
            indices = rows.labels if COLUMNS[self.sort_column] == "Label" else table.prediction
            names = [rows.class_name(index) for index in range(indices.max(initial=0) + 1)]
            return np.asarray(np.append(np.argsort(np.argsort(names)), np.nan)[indices])
        values = {"Phase": rows.recorded["phase"], "Score": table.score}
        values |= {"Latency": table.latency_s, "Energy": table.energy_j}
        return values[COLUMNS[self.sort_column]]


def _wrong(label: Any, prediction: Any) -> Any:
    return (label >= 0) & (prediction >= 0) & (label != prediction)


class InferencesPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Inferences", workspace.rows_changed)
        self._workspace = workspace
        self._reader = Reader(self, self._show, workspace.failed.emit)
        self._order: NDArray[np.intp] = np.empty(0, np.intp)
        self._following = False  # While the table's current row is being set from elsewhere.
        self._must_scroll = False  # Until the table has shown the chosen row once.
        self.phase = Choice(["Any phase", *map(phase_in_words, _PHASES)], 8)
        self.label, self.prediction = Choice(["Any label"], 8), Choice(["Any prediction"], 11)
        self.mistakes = QCheckBox("Mistakes")
        self.count = Readout("muted", right=True)
        self.table = Grid("Inferences", text_columns=4)
        self.table.select_whole_rows()
        header = self.table.horizontalHeader()
        header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        self.input = InputView(workspace)
        filters = row(self.phase, self.label, self.prediction, self.mistakes, (self.count, 1))
        splitter = split((self.table, 79), (self.input, 21), gap_px=MARGIN)
        self._content = Placeholder(holding(column(filters, (splitter, 1), margin=MARGIN)))
        self.setLayout(column(self._content))
        for choice in (self.phase, self.label, self.prediction):
            choice.currentIndexChanged.connect(self.invalidate)
        self.mistakes.toggled.connect(self.invalidate)
        header.sortIndicatorChanged.connect(self._sort)
        self.table.selectionModel().currentRowChanged.connect(self._choose)
        self.table.clicked.connect(self._choose)
        workspace.inference_chosen.connect(self._follow)
        workspace.cell_chosen.connect(self._show_cell)
        workspace.shown_changed.connect(self._start_over)

    def is_blank(self) -> bool | None:
        session, rows = self._workspace.session, self._workspace.rows
        if session is None or not len(session.inferences):
            return session is not None
        return None if rows is None else not (rows.table.classes or len(rows.timed()))

    def refresh(self) -> None:
        rows = self._workspace.rows
        if rows is None or not len(rows):
            saved = rows is not None and self._workspace.session is not None
            self._content.explain(
                "This session holds no inference." if saved else "Each inference gets a row here."
            )
            return
        self._offer_classes(rows)
        self._reader.ask(partial(_arrange, self._arrangement(), rows))

    def _offer_classes(self, rows: Rows) -> None:
        self.label.offer(["Any label", *rows.table.classes])
        self.prediction.offer(["Any prediction", *rows.table.classes])

    def _arrangement(self) -> _Arrangement:
        header = self.table.horizontalHeader()
        return _Arrangement(
            [-1, *_PHASES][self.phase.currentIndex()],
            self.label.currentIndex() - 1,
            self.prediction.currentIndex() - 1,
            self.mistakes.isChecked(),
            header.sortIndicatorSection(),
            header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder,
        )

    def _sort(self) -> None:
        self._must_scroll = False
        self.table.scrollToTop()
        self.invalidate()

    def _start_over(self) -> None:
        self._reader.forget()
        for choice in (self.phase, self.label, self.prediction):
            choice.setCurrentIndex(0)
        self.mistakes.setChecked(False)
        self._order = np.empty(0, np.intp)
        self.table.fill(COLUMNS, 0, lambda place, column: Cell(""))

    def _show(self, arranged: _Arranged) -> None:
        rows, order, known = arranged
        self._order = order
        self._content.explain(None)
        self.count.setText(f"{len(order):,} of {len(rows):,}")
        self.table.fill(COLUMNS, len(order), lambda at, column: _cell(rows, order[at], column))
        for place, is_known in enumerate(known):
            self.table.setColumnHidden(place, not is_known)
        self.table.share_width(_WIDEST)
        for control in (self.label, self.prediction, self.mistakes):
            control.setVisible(bool(rows.table.classes))
        self._select_chosen()

    def _choose(self, index: QModelIndex) -> None:
        # Taking the focus makes the first row current, and that is no choice.
        if index.isValid() and not self._following and not self.table.taking_focus:
            self._workspace.choose_inference(int(self._order[index.row()]))

    def _follow(self) -> None:
        self._must_scroll = True
        self._select_chosen()

    def _select_chosen(self) -> None:
        places = np.flatnonzero(self._order == self._workspace.chosen_row)
        self._following = True
        self.table.setAutoScroll(self._must_scroll)
        if len(places):
            self.table.setCurrentIndex(self.table.model().index(int(places[0]), 0))
            self._must_scroll = self._must_scroll and (self._stale or self._reader.busy)
        else:
            self.table.clearSelection()
        self.table.setAutoScroll(True)
        self._following = False

    def _show_cell(self, truth: int, said: int) -> None:
        """Keep the rows behind a cell of the confusion matrix. Each click goes to the next."""
        if (rows := self._workspace.rows) is None:
            return
        self._offer_classes(rows)
        self.phase.setCurrentIndex(1 + _PHASES.index(Phase.ACCURACY))
        self.label.setCurrentIndex(1 + truth)
        self.prediction.setCurrentIndex(1 + said)
        self.mistakes.setChecked(False)
        numbers = self._arrangement().order(rows)
        if len(numbers):
            chosen = np.flatnonzero(numbers == self._workspace.chosen_row)
            place = (chosen[0] + 1) % len(numbers) if len(chosen) else 0
            self._workspace.choose_inference(int(numbers[place]))


def _arrange(arrangement: _Arrangement, rows: Rows) -> _Arranged:
    table = rows.table
    classes = (bool((indices >= 0).any()) for indices in (rows.labels, table.prediction))
    numbers = (not np.isnan(it).all() for it in (table.score, table.latency_s, table.energy_j))
    return rows, arrangement.order(rows), [True, True, *classes, *numbers]


def _cell(rows: Rows, number: int, column: int) -> Cell:
    table = rows.table
    match COLUMNS[column]:
        case "Inference":
            return Cell(str(number), Tone.MUTED)
        case "Phase":
            count, phase = rows.recorded["count"][number], rows.recorded["phase"][number]
            return Cell(phase_in_words(phase) + (f" × {count}" if count > 1 else ""))
        case "Label":
            return Cell(rows.class_name(rows.labels[number]))
        case "Prediction":
            name = rows.class_name(table.prediction[number])
            wrong = _wrong(rows.labels[number], table.prediction[number])
            return Cell(f"✗ {name}", Tone.BAD) if wrong else Cell(name)
        case "Score":
            score = table.score[number]
            return Cell(UNKNOWN if np.isnan(score) else f"{score:#.4g}")
        case "Latency":
            return Cell(reading(table.latency_s[number], "s", LATENCY_DIGITS))
    return Cell(reading(table.energy_j[number], "J"))
