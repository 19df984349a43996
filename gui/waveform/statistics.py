"""Exact statistics of the view and of the selection, side by side."""

from PySide6.QtWidgets import QApplication, QGridLayout, QWidget

from analysis.energy.ranges import RangeSummary
from gui.widgets.text import UNKNOWN, Label, Readout, accumulated, as_html, reading, stamp_of

_COLUMNS = ("Duration", "Mean", "Deviation", "RMS", "Min", "Max", "Charge", "Energy")
_ROWS = ("View", "Selection")


class Statistics(QWidget):
    def __init__(self) -> None:
        super().__init__()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(4)
        grid.setVerticalSpacing(1)
        self.names = {name: Label(name, "muted") for name in _ROWS}
        self.cells: dict[tuple[str, str], Readout] = {}
        for column, title in enumerate(_COLUMNS, 1):
            heading = Readout("muted", right=True)
            heading.setText(title)
            grid.addWidget(heading, 0, column)
            grid.setColumnStretch(column, 1)
        for row, name in enumerate(_ROWS, 1):
            grid.addWidget(self.names[name], row, 0)
            for column, title in enumerate(_COLUMNS, 1):
                self.cells[name, title] = Readout(right=True)
                grid.addWidget(self.cells[name, title], row, column)

    def show_range(
        self, name: str, summary: RangeSummary | None, in_hours: bool, unit: str
    ) -> None:
        texts = _texts(summary, in_hours, unit) if summary else [UNKNOWN] * len(_COLUMNS)
        missing = summary.current.missing if summary else 0
        coverage = f"{100 * summary.coverage:.4g} %" if summary else ""
        tip = (
            f"{missing:,} samples are missing. The figures are of the {coverage} that has samples."
        )
        self.names[name].say(
            *((f"{name}, {coverage} sampled", "warning") if missing else (name, "muted"))
        )
        for title, text in zip(_COLUMNS, texts, strict=True):
            self.cells[name, title].setText(text)
            self.cells[name, title].setToolTip(as_html(tip) if missing else "")

    def copy(self) -> None:
        """As rows that paste into a spreadsheet."""
        rows = [
            (self.names[name].text(), *(self.cells[name, title].text() for title in _COLUMNS))
            for name in _ROWS
        ]
        QApplication.clipboard().setText(
            "\n".join(map("\t".join, [(stamp_of(self), *_COLUMNS), *rows]))
        )


def _texts(summary: RangeSummary, in_hours: bool, unit: str) -> list[str]:
    current = summary.current
    levels_a = (
        current.mean,
        current.deviation,
        summary.rms_current_a,
        current.minimum,
        current.maximum,
    )
    totals = [accumulated(summary.charge_c if unit == "A" else None, "C", in_hours)]
    totals.append(accumulated(summary.energy_j, "J", in_hours))
    return [
        reading(summary.duration_s, "s", 5),
        *(reading(level_a, unit) for level_a in levels_a),
        *totals,
    ]
