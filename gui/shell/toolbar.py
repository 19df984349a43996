"""The strip that every layout has: the layouts, the session in view, and the supply's OFF."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QTabBar, QToolBar, QWidget

from bench.state import Connection
from gui.dialogs.keys import OFF_KEY
from gui.panels.docks import Docks, Layout
from gui.panels.supply import output_in_words
from gui.state.bench_link import BenchLink
from gui.state.workspace import Shown, Workspace
from gui.widgets.controls import Choice, button
from gui.widgets.text import Label


class Toolbar(QToolBar):
    def __init__(self, workspace: Workspace, bench: BenchLink, docks: Docks) -> None:
        super().__init__(movable=False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)  # It cannot be hidden.
        self._workspace = workspace
        self._bench = bench
        self._docks = docks
        self._listed: list[Shown] = []
        self.layouts = QTabBar(expanding=False, usesScrollButtons=False)
        for layout in Layout:
            self.layouts.addTab(layout)
        self.sessions = Choice(characters=24)
        self.sessions.setAccessibleName("Session in view")
        self.sessions.setPlaceholderText("No session")
        self.supply = Label()
        self.off_button = button(f"Supply off ({OFF_KEY})", bench.switch_off, "danger")
        self.addWidget(self.layouts)
        self.addSeparator()
        self.addWidget(self.sessions)
        space = QWidget()
        space.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.end_of_commands = self.addWidget(space)
        self._supply_parts = [self.addWidget(self.supply), self.addWidget(self.off_button)]
        self.layouts.currentChanged.connect(lambda index: docks.use(list(Layout)[index]))
        self.sessions.activated.connect(lambda index: workspace.show(self._listed[index]))
        docks.layout_changed.connect(self._show_layout)
        workspace.sessions_changed.connect(self._list_sessions)
        workspace.shown_changed.connect(self._list_sessions)
        bench.state_changed.connect(self._show_supply)
        self._show_supply()

    def _show_layout(self) -> None:
        self.layouts.setCurrentIndex(list(Layout).index(self._docks.current or Layout.MEASURE))

    def _list_sessions(self) -> None:
        sessions, live = self._workspace.sessions, self._workspace.live
        stems = [each.name for each in sessions]
        names = [str(each.path) if stems.count(each.name) > 1 else each.name for each in sessions]
        self._listed = [*sessions, *filter(None, [live])]
        self.sessions.offer([*names, f"Live: {live.name}"] if live else names)
        shown = self._workspace.shown
        self.sessions.setCurrentIndex(self._listed.index(shown) if shown in self._listed else -1)

    def _show_supply(self) -> None:
        state = self._bench.state
        for part in self._supply_parts:
            part.setVisible(state.supply.connection is not Connection.ABSENT)
        self.supply.say(*output_in_words(state.rail))
