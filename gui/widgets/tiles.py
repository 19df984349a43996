"""A few figures side by side, each under its title."""

from collections.abc import Mapping

from PySide6.QtWidgets import QWidget

from core.figure import Figure
from gui.widgets.controls import MARGIN, column, row
from gui.widgets.text import UNKNOWN, Label, Readout, as_html
from gui.widgets.wording import with_field_names
from reports.tables import figure_cell


class FigureTiles(QWidget):
    """`titles` is by the figures' names. Where room is short, a margin gives way to its value."""

    def __init__(self, titles: Mapping[str, str]) -> None:
        super().__init__()
        self.values = {name: Label(role="heading") for name in titles}
        self.margins = {name: Readout("muted") for name in titles}
        self._titles = titles
        self.headings = {name: Readout("muted") for name in titles}
        self._row = tiles = row(spacing=2 * MARGIN)
        for name in titles:
            self.values[name].setMinimumWidth(1)  # Or a long currency would widen the window.
            line = row(self.values[name], (self.margins[name], 1))
            tiles.addLayout(column(self.headings[name], line, spacing=0), 1)
        self.setLayout(tiles)

    def show_figures(self, figures: Mapping[str, Figure], remarks: Mapping[str, str] = {}) -> None:
        """A remark follows its figure's title."""
        for place, (name, value) in enumerate(self.values.items()):
            figure, margin = figures[name], self.margins[name]
            self.headings[name].setText(f"{self._titles[name]} {remarks.get(name, '')}".strip())
            cell = figure_cell(figure, name)
            value.setText(UNKNOWN if figure.value is None else cell.text)
            margin.setText(cell.margin)
            self._row.setStretch(place, max(len(self.headings[name].text()), len(str(cell)) + 4))
            for part in (value, margin):
                part.setToolTip(
                    as_html(with_field_names(figure.reason or figure.note or str(cell)))
                )
