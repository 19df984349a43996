"""One figure of a folder's sessions over time, with a line for each model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from analysis.catalogue import FIGURES
from gui.state.folder import ListedSession
from gui.theme import current_theme
from gui.widgets.chart import Chart
from gui.widgets.controls import Choice, column, row
from gui.widgets.text import Readout
from reports.plots.data import (
    Ink,
    PlotAxis,
    PlotData,
    PlotSeries,
    Stroke,
    figure_axis,
    floats,
    interval_ends,
)

KEY_FIGURES = (
    "energy.per_inference",
    "latency.p50",
    "accuracy.top1",
    "battery.life",
    "application.mean_current",
    "regression.rmse",
    "cost.per_decision",
    "memory.flash",
    "waveform.mean_current",
)


class Trend(QWidget):
    clicked = Signal(object)  # The path of a point's session.

    def __init__(self) -> None:
        super().__init__()
        self._sessions: Sequence[ListedSession] = ()
        self._which = ""
        self._name = ""
        self.figure = Choice(characters=22)
        self.figure.setAccessibleName("Figure over time")
        self.chart = Chart("Figure over time")
        self._scope = Readout("muted")
        self.setLayout(column(row(self.figure, (self._scope, 1)), self.chart))
        self.figure.activated.connect(lambda: self.show_sessions(self._sessions, self._which))
        self.chart.clicked.connect(self._choose)

    @property
    def _plotted(self) -> list[ListedSession]:
        known = (each for each in self._sessions if self._name in each.figures)
        return sorted(known, key=lambda each: each.date)

    def show_sessions(self, sessions: Sequence[ListedSession], which: str) -> None:
        self._sessions, self._which = sessions, which
        known = dict.fromkeys(name for each in sessions for name in each.figures)
        names = list(dict.fromkeys([*(name for name in KEY_FIGURES if name in known), *known]))
        self.figure.offer(FIGURES[name].title for name in names)
        self.setVisible(len(sessions) > 1 and bool(names))
        if not names:
            return
        name = self._name = names[self.figure.currentIndex()]
        plotted = self._plotted
        values = replace(figure_axis(name, [each.figures[name] for each in plotted]), title="")
        self.chart.show_plot(
            PlotData(PlotAxis("", is_date=True), values, tuple(_series(plotted, name)))
        )
        simulated = sum(each.is_simulated for each in plotted)
        among = f", of which {simulated} are simulated" * (0 < simulated < len(plotted))
        self._scope.setText(f"over time, of {len(plotted)} {which} sessions{among}")
        self.chart.setProperty("stamp", "SIMULATED" * bool(simulated))

    def _choose(self, x: float, y: float) -> None:
        plotted = self._plotted
        times = floats([each.date.timestamp() for each in plotted])
        values = floats([each.figures[self._name].value for each in plotted])
        if (nearest := self.chart.nearest(times, values, x, y)) is not None:
            self.clicked.emit(plotted[nearest].path)


def _series(sessions: Sequence[ListedSession], name: str) -> Iterator[PlotSeries]:
    """A line through different models would look like a change in one."""
    by_model: dict[str, list[ListedSession]] = {}
    for each in sessions:
        label = f"{each.model or each.path.stem} {each.tags.get('precision', '')}".strip()
        by_model.setdefault(label, []).append(each)
    has_legend = 1 < len(by_model) <= len(current_theme().series)
    for index, (model, runs) in enumerate(by_model.items()):
        figures = [each.figures[name] for each in runs]
        x, y = floats([it.date.timestamp() for it in runs]), floats([it.value for it in figures])
        line = PlotSeries(Stroke.LINE, x, y, index if has_legend else Ink.ACCENT, session=model)
        yield line
        yield replace(
            line, stroke=Stroke.DOTS, name=model * has_legend, y_ends=interval_ends(figures)
        )
