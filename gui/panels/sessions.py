"""A folder of sessions: their dates, verdicts and key figures."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QItemSelectionModel, Qt, Signal

from analysis.catalogue import FIGURES
from gui.dialogs.form_dialog import FormDialog
from gui.panels.trend import KEY_FIGURES, Trend
from gui.state.folder import ListedSession, SessionFolder
from gui.state.workspace import Workspace
from gui.widgets.controls import MARGIN, Placeholder, button, column, row, split
from gui.widgets.fields import PathField, entry, labelled
from gui.widgets.grid import Grid
from gui.widgets.panel import Panel
from gui.widgets.text import UNKNOWN, Label
from recordings.contents import Status
from reports.document import Cell, Tone
from reports.tables import TONES, figure_cell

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
        self.folder = PathField("Folder", str(default_folder), kinds=None)
        self.filter = entry("Filter", "Filter by name, model or tag")
        self.open_button = button("Open", lambda: self.open_wanted.emit(self._selected_paths()))
        self.compare_button = button(
            "Compare",
            lambda: self.compare_wanted.emit(self._selected_paths()),
            tip="Open the selected sessions, and close all others",
        )
        self.rename_button = button("Rename…", self._rename)
        self.table = Grid("Sessions", text_columns=6)
        self.table.select_whole_rows(several=True)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header = self.table.horizontalHeader()
        header.setSortIndicator(1, Qt.SortOrder.DescendingOrder)
        header.setSortIndicatorShown(True)
        header.setMaximumSectionSize(_WIDEST_TEXT_PX)
        self.trend = Trend()
        self._lay_out()
        self._folder.changed.connect(self.invalidate)
        self.folder.chosen.connect(self.list_folder)
        self.filter.textChanged.connect(self.invalidate)
        header.sortIndicatorChanged.connect(self.invalidate)
        self.table.selectionModel().selectionChanged.connect(self._take_selection)
        self.table.doubleClicked.connect(self.open_button.click)
        self.trend.clicked.connect(self._go_to)
        for change in (workspace.sessions_changed, workspace.shown_edited):
            change.connect(self.list_folder)

    def _lay_out(self) -> None:
        buttons = (self.open_button, self.compare_button, self.rename_button)
        tools = row(Label("Folder", "muted"), (self.folder, 3), (self.filter, 2), *buttons)
        self._content = Placeholder(split((self.table, 55), (self.trend, 45), down=True))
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

    def baseline_folder(self, paths: Sequence[Path]) -> Path | None:
        """The one folder that the list has counted these sessions' relative limits from."""
        baselines = {each.baseline for each in self._listed if each.path in paths}
        folders = {each.parent for each in baselines if each}
        return folders.pop() if len(folders) == 1 and baselines.isdisjoint(paths) else None

    def refresh(self) -> None:
        self._folder.judge_next()
        selected, header = self._selected_paths(), self.table.horizontalHeader()
        columns, wanted = self._columns(), self.filter.text().casefold().split()
        listed = [
            each
            for each in self._folder.sessions.values()
            if all(word in self._words(each) for word in wanted)
        ]
        by = columns[min(header.sortIndicatorSection(), len(columns) - 1)]
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        listed.sort(key=by.key or (lambda each: by.cell(each).text.casefold()), reverse=descending)
        titles = [each.title for each in columns]
        self.table.fill(titles, len(listed), lambda at, column: columns[column].cell(listed[at]))
        self._hide_idle_columns(titles)
        self.table.fit_columns()
        self._listed = listed
        if self._selected_paths() != selected:
            self._select(selected)
        nothing = "No session matches the filter." if wanted else f"{self._path} holds no session."
        self._content.explain(None if listed else nothing)
        self._take_selection()

    def _name(self, path: Path) -> str:
        return f"{path.parent.name}/" * (path.parent != self._path) + path.stem

    def _words(self, listed: ListedSession) -> str:
        return f"{self._name(listed.path)} {listed.model} {_tags(listed)}".casefold()

    def _columns(self) -> list[_ListColumn]:
        known = {name for each in self._folder.sessions.values() for name in each.figures}
        return [
            _ListColumn("Session", lambda each: Cell(self._name(each.path))),
            _ListColumn(
                "Date", lambda each: Cell(f"{each.date:%Y-%m-%d %H:%M}"), lambda each: each.date
            ),
            _ListColumn("Model", lambda each: Cell(each.model)),
            _ListColumn("Tags", lambda each: Cell(_tags(each), Tone.MUTED)),
            _ListColumn("Verdict", _verdict_cell),
            _ListColumn(
                "Baseline",
                lambda it: Cell(self._name(it.baseline) if it.baseline else "", Tone.MUTED),
            ),
            *(
                _ListColumn(
                    FIGURES[name].title, partial(_figure_cell, name), partial(_sort_key, name)
                )
                for name in [name for name in KEY_FIGURES if name in known][:_MOST_FIGURES]
            ),
        ]

    def _hide_idle_columns(self, titles: list[str]) -> None:
        """Those that are empty, or that only repeat the sessions' names."""
        sessions = self._folder.sessions.values()
        for title, is_needed in (
            ("Model", any(each.model not in ("", each.path.stem) for each in sessions)),
            ("Tags", any(each.tags for each in sessions)),
            ("Baseline", any(each.baseline for each in sessions)),
        ):
            self.table.setColumnHidden(titles.index(title), not is_needed)

    def _selected(self) -> list[ListedSession]:
        return [self._listed[at] for at in self.table.selected_rows() if at < len(self._listed)]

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
        selected = self._selected()
        self.open_button.setEnabled(len(selected) > 0)
        self.compare_button.setEnabled(len(selected) > 1)
        self.rename_button.setEnabled(len(selected) == 1)
        if len(selected) > 1:
            self.trend.show_sessions(selected, "selected")
        else:
            self.trend.show_sessions(self._listed, "listed")

    def _go_to(self, path: Path) -> None:
        self._select([path])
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


def _figure_cell(name: str, listed: ListedSession) -> Cell:
    figure = listed.figures.get(name)
    return Cell(figure_cell(figure, name).text) if figure else Cell(UNKNOWN, Tone.MUTED)


def _sort_key(name: str, listed: ListedSession) -> float:
    figure = listed.figures.get(name)
    return figure.value or 0 if figure else math.inf


def _verdict_cell(listed: ListedSession) -> Cell:
    session = listed.evaluation
    if session is None or listed.problem:
        return Cell(listed.problem, Tone.BAD) if listed.problem else Cell("…", Tone.MUTED)
    simulated = "(simulated)" * listed.is_simulated
    if session.analysis.status is not Status.COMPLETE:
        return Cell(f"run {session.analysis.status}", Tone.BAD, simulated)
    if not session.checks:
        return Cell("no limits", Tone.MUTED, simulated)
    return Cell(session.verdict, TONES[session.verdict], simulated)
