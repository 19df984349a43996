"""A folder of sessions: their dates, verdicts and key figures, and one figure over time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QItemSelectionModel, Qt, Signal
from PySide6.QtWidgets import QSplitter

from analysis.catalogue import FIGURES
from core.figure import Figure
from gui.dialogs.form_dialog import FormDialog
from gui.state.folder import ListedSession, SessionFolder
from gui.state.workspace import Workspace
from gui.widgets.chart import Chart
from gui.widgets.controls import MARGIN, Choice, Placeholder, button, column, holding, row
from gui.widgets.fields import PathField, entry, labelled
from gui.widgets.grid import Grid
from gui.widgets.panel import Panel
from gui.widgets.text import UNKNOWN, Label, Readout
from recordings.contents import Origin, Status
from reports.document import Cell, Tone
from reports.plots.drift import trend_plot
from reports.tables import TONES, figure_cell

_KEY_FIGURES = (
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
_MOST_FIGURES = 4
_WIDEST_TEXT_PX = 230


@dataclass(frozen=True)
class _ListColumn:
    title: str
    cell: Callable[[ListedSession], Cell]
    key: Callable[[ListedSession], Any] | None = None  # To sort by, in place of the text.


class SessionsPanel(Panel):
    open_wanted = Signal(list)  # Paths, to open beside the sessions that are open.
    compare_wanted = Signal(list)  # Paths, to open in their place.

    def __init__(self, workspace: Workspace, default_folder: Path) -> None:
        super().__init__("Sessions", workspace.requirements_changed)
        self._default_folder = default_folder
        self._folder = SessionFolder(workspace, self)
        self._listed: list[ListedSession] = []
        self._plotted: list[ListedSession] = []
        self.folder = PathField("Folder", str(default_folder), kinds=None)
        self.filter = entry("Filter", "Filter by name, model or tag")
        self.open_button = button("Open", lambda: self.open_wanted.emit(self._selected_paths()))
        self.compare_button = button(
            "Compare",
            lambda: self.compare_wanted.emit(self._selected_paths()),
            tip="Open the selected sessions, and close all others",
        )
        self.rename_button = button("Rename…", self._rename)
        self.table = Grid("Sessions", text_columns=5)
        self.table.select_whole_rows(several=True)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header = self.table.horizontalHeader()
        header.setSortIndicator(1, Qt.SortOrder.DescendingOrder)
        header.setSortIndicatorShown(True)
        header.setMaximumSectionSize(_WIDEST_TEXT_PX)
        self.figure = Choice(characters=22)
        self.figure.setAccessibleName("Figure over time")
        self.trend = Chart("Figure over time")
        self._scope = Readout("muted")
        self._lay_out()
        self._folder.changed.connect(self.invalidate)
        self.folder.chosen.connect(self.list_folder)
        self.filter.textChanged.connect(self.invalidate)
        self.figure.activated.connect(self._draw_trend)
        header.sortIndicatorChanged.connect(self.invalidate)
        self.table.selectionModel().selectionChanged.connect(self._take_selection)
        self.table.doubleClicked.connect(self.open_button.click)
        self.trend.clicked.connect(self._scroll_to_point)
        for change in (workspace.sessions_changed, workspace.shown_edited):
            change.connect(self.list_folder)

    def _lay_out(self) -> None:
        buttons = (self.open_button, self.compare_button, self.rename_button)
        tools = row(Label("Folder", "muted"), (self.folder, 3), (self.filter, 2), *buttons)
        heading = row(self.figure, (self._scope, 1))
        self._over_time = holding(column(heading, self.trend))
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.table)
        splitter.addWidget(self._over_time)
        splitter.setSizes([6000, 4000])
        self._content = Placeholder(splitter)
        self.setLayout(column(tools, (self._content, 1), margin=MARGIN))

    @property
    def _path(self) -> Path:
        return self.folder.path or self._default_folder

    def set_exposed(self, exposed: bool) -> None:
        super().set_exposed(exposed)
        self.list_folder()

    def list_folder(self) -> None:
        if self.exposed:
            self._folder.list_folder(self._path)

    def refresh(self) -> None:
        self._folder.judge_next()
        selected, header = self._selected_paths(), self.table.horizontalHeader()
        columns, wanted = self._columns(), self.filter.text().casefold().split()
        listed = [
            each
            for each in self._folder.sessions.values()
            if all(
                word in f"{self._name(each)} {each.model} {_tags(each)}".casefold()
                for word in wanted
            )
        ]
        by = columns[min(header.sortIndicatorSection(), len(columns) - 1)]
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        listed.sort(key=by.key or (lambda each: by.cell(each).text.casefold()), reverse=descending)
        titles = [each.title for each in columns]
        self.table.fill(titles, len(listed), lambda at, column: columns[column].cell(listed[at]))
        self.table.fit_columns()
        self._listed = listed
        if self._selected_paths() != selected:
            self._select(selected)
        nothing = "No session matches the filter." if wanted else f"{self._path} holds no session."
        self._content.explain(None if listed else nothing)
        self._take_selection()

    def _name(self, listed: ListedSession) -> str:
        inside = listed.path.parent != self._path
        return f"{listed.path.parent.name}/" * inside + listed.path.stem

    def _columns(self) -> list[_ListColumn]:
        known = _known_figures(list(self._folder.sessions.values()))
        return [
            _ListColumn("Session", lambda each: Cell(self._name(each))),
            _ListColumn(
                "Date", lambda each: Cell(f"{each.date:%Y-%m-%d %H:%M}"), lambda each: each.date
            ),
            _ListColumn("Model", lambda each: Cell(each.model)),
            _ListColumn("Tags", lambda each: Cell(_tags(each), Tone.MUTED)),
            _ListColumn("Verdict", _verdict_cell),
            *(
                _ListColumn(
                    FIGURES[name].title, partial(_figure_cell, name), partial(_sort_key, name)
                )
                for name in [name for name in _KEY_FIGURES if name in known][:_MOST_FIGURES]
            ),
        ]

    def _selected(self) -> list[ListedSession]:
        rows = sorted(index.row() for index in self.table.selectionModel().selectedRows())
        return [self._listed[row] for row in rows if row < len(self._listed)]

    def _selected_paths(self) -> list[Path]:
        """The oldest first, which makes it the baseline."""
        return [each.path for each in sorted(self._selected(), key=lambda each: each.date)]

    def _select(self, paths: Sequence[Path]) -> None:
        flags = QItemSelectionModel.SelectionFlag
        self.table.clearSelection()
        for place, each in enumerate(self._listed):
            if each.path in paths:
                index = self.table.model().index(place, 0)
                self.table.selectionModel().select(index, flags.Select | flags.Rows)

    def _take_selection(self) -> None:
        count = len(self._selected())
        self.open_button.setEnabled(count > 0)
        self.compare_button.setEnabled(count > 1)
        self.rename_button.setEnabled(count == 1)
        self._draw_trend()

    def _draw_trend(self) -> None:
        selected = self._selected()
        sessions = selected if len(selected) > 1 else self._listed
        known = _known_figures(sessions)
        names = list(dict.fromkeys([*(name for name in _KEY_FIGURES if name in known), *known]))
        self.figure.offer(FIGURES[name].title for name in names)
        self._over_time.setVisible(len(sessions) > 1 and bool(names))
        if not names:
            return
        name = names[self.figure.currentIndex()]
        figures = {each.path: figure for each in sessions if (figure := _figure(name, each))}
        self._plotted = sorted(
            (it for it in sessions if it.path in figures), key=lambda it: it.date
        )
        dates = [each.date for each in self._plotted]
        self.trend.show_plot(
            trend_plot(dates, "", [figures[each.path] for each in self._plotted], name)
        )
        which = "selected" if sessions is selected else "listed"
        simulated = sum(map(_is_simulated, self._plotted))
        among = f", {simulated} of them simulated" * bool(simulated)
        self._scope.setText(f"over time, of {len(dates)} {which} sessions{among}")
        self.trend.setProperty("stamp", "SIMULATED" * bool(simulated))

    def _scroll_to_point(self, x: float, y: float) -> None:
        points = self.trend.data.series[-1]
        if (nearest := self.trend.nearest(points.x, points.y, x, y)) is not None:
            self._select([self._plotted[nearest].path])
            self.table.scrollTo(self.table.selectionModel().selectedRows()[0])

    def _rename(self) -> None:
        def rename() -> None:
            self._folder.rename(path, name.text())
            self.list_folder()

        (path,), name = self._selected_paths(), entry("Name")
        name.setText(path.stem)
        name.selectAll()
        FormDialog(self, "Rename the session", labelled(("Name", name)), "Rename", rename)


def _tags(listed: ListedSession) -> str:
    return ", ".join(f"{key}={value}" for key, value in listed.tags.items())


def _is_simulated(listed: ListedSession) -> bool:
    return listed.analysis is not None and listed.analysis.setup.origin is Origin.SIMULATED


def _known_figures(sessions: Sequence[ListedSession]) -> list[str]:
    figures = (it for each in sessions if each.evaluation for it in each.evaluation.figures.items())
    return list(dict.fromkeys(name for name, figure in figures if figure.value is not None))


def _figure(name: str, listed: ListedSession) -> Figure | None:
    figure = listed.evaluation.figures.get(name) if listed.evaluation else None
    return figure if figure and figure.value is not None else None


def _figure_cell(name: str, listed: ListedSession) -> Cell:
    figure = _figure(name, listed)
    return Cell(figure_cell(figure, name).text) if figure else Cell(UNKNOWN, Tone.MUTED)


def _sort_key(name: str, listed: ListedSession) -> float:
    figure = _figure(name, listed)
    return figure.value or 0 if figure else math.inf


def _verdict_cell(listed: ListedSession) -> Cell:
    session = listed.evaluation
    if session is None or listed.problem:
        return Cell(listed.problem or "…", Tone.MUTED)
    simulated = "(simulated)" * _is_simulated(listed)
    if session.analysis.status is not Status.COMPLETE:
        return Cell(f"run {session.analysis.status}", Tone.BAD, simulated)
    if not session.checks:
        return Cell("no limits", Tone.MUTED, simulated)
    return Cell(session.verdict, TONES[session.verdict], simulated)
