"""What the board wrote to its serial port. A click on a line takes the waveform there."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex

from core.samples import TextLine
from core.units import format_quantity
from gui.state.workspace import Workspace
from gui.widgets.controls import MARGIN, column, row
from gui.widgets.fields import entry
from gui.widgets.grid import Grid
from gui.widgets.panel import Panel
from gui.widgets.text import Readout
from reports.document import Cell, Tone, printable

_COLUMNS = ("Time", "Uncertainty", "Text")


class BoardLogPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Board log", workspace.shown_changed)
        self._workspace = workspace
        self._seen = 0  # How many lines the table has been through.
        self._listed: list[int] = []
        self.filter = entry("Filter", "Filter")
        self._count = Readout("muted", right=True)
        self.table = Grid("Board log", text_columns=len(_COLUMNS))
        self.table.select_whole_rows()
        self.table.horizontalHeader().setStretchLastSection(True)
        self.setLayout(column(row((self.filter, 1), (self._count, 2)), self.table, margin=MARGIN))
        self.filter.textChanged.connect(self._start_over)
        self.table.clicked.connect(self._choose)
        self.table.activated.connect(self._choose)
        workspace.shown_changed.connect(self.filter.clear)
        workspace.shown_changed.connect(self._start_over)
        workspace.shown_grew.connect(self._take_news)
        workspace.text_chosen.connect(self._follow)

    @property
    def _texts(self) -> Sequence[TextLine]:
        return self._workspace.shown.text_lines if self._workspace.shown else ()

    def is_blank(self) -> bool:
        return not self._texts

    def refresh(self) -> None:
        texts, wanted, bar = (
            self._texts,
            self.filter.text().casefold(),
            self.table.verticalScrollBar(),
        )
        was_at_the_end = self._workspace.session is None and bar.value() == bar.maximum()
        new = range(self._seen, len(texts))
        self._listed += [index for index in new if wanted in texts[index].text.casefold()]
        self._seen, listed = len(texts), self._listed
        self.table.fill(_COLUMNS, len(listed), lambda at, column: _cells(texts[listed[at]])[column])
        self._count.setText(
            f"{len(listed):,} of {len(texts):,} lines. Click one to see it in the waveform."
        )
        if was_at_the_end:
            self.table.scrollToBottom()

    def _start_over(self) -> None:
        self._seen, self._listed = 0, []
        self.invalidate()

    def _take_news(self) -> None:
        if len(self._texts) != self._seen:
            self.invalidate()

    def _choose(self, index: QModelIndex) -> None:
        self._workspace.choose_text(self._listed[index.row()])

    def _follow(self, index: int) -> None:
        self.catch_up()
        if index not in self._listed:
            self.filter.clear()
            self.catch_up()
        self.table.setCurrentIndex(self.table.model().index(self._listed.index(index), 0))


def _cells(line: TextLine) -> tuple[Cell, ...]:
    uncertainty = f"± {format_quantity(line.uncertainty_s, 's', 2)}" if line.uncertainty_s else ""
    return (
        Cell(f"{line.time_s:.4f} s", Tone.MUTED),
        Cell(uncertainty, Tone.MUTED),
        Cell(printable(line.text)),
    )
