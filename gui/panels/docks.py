"""The docks that hold the panels, and their layouts."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QVBoxLayout, QWidget

from gui.state.preferences import Preferences
from gui.theme import current_theme
from gui.widgets.panel import Panel

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_GRIP_PX = 7
_NEED_NO_TITLE = ("Waveform", "Compare", "Sessions")  # It is plain to see, or the layout's own.
_VERSION = 2  # Raise it when panels are added, so that saved layouts without them are reset.


class Layout(StrEnum):
    MEASURE = "Measure"
    REVIEW = "Review"
    COMPARE = "Compare"
    APPLICATION = "Application"
    SESSIONS = "Sessions"


@dataclass(frozen=True)
class _Column:
    """Two stacks of tabbed panels, one over the other."""

    width_px: int | None  # None takes what is left.
    top: tuple[str, ...]
    bottom: tuple[str, ...] = ()
    top_share: float = 0.58


_COLUMNS = {
    Layout.MEASURE: (
        _Column(305, ("Bench", "Run", "Record"), ("Supply",), 0.78),
        _Column(
            None,
            ("Waveform",),
            (
                "Latency",
                "Inferences",
                "What changed",
                "States",
                "Board log",
                "Preview",
                "Queue",
                "Log",
            ),
            0.6,
        ),
        _Column(335, ("Meter",), ("Results", "Session"), 0.3),
    ),
    Layout.REVIEW: (
        _Column(
            None,
            ("Waveform",),
            (
                "Inferences",
                "Latency",
                "Quality and cost",
                "Regression",
                "Energy",
                "What changed",
                "States",
                "Board log",
                "Log",
            ),
            0.56,
        ),
        _Column(340, ("Results", "Session", "Limits")),
    ),
    Layout.COMPARE: (
        _Column(None, ("Compare", "Quality and cost", "Regression", "What changed")),
        _Column(280, ("Limits",), ("Results", "Session"), 0.4),
    ),
    Layout.APPLICATION: (
        _Column(None, ("Waveform",), ("States", "Cycle and life", "Board log"), 0.64),
        _Column(340, ("Battery", "Results", "Limits", "Session")),
    ),
    Layout.SESSIONS: (_Column(None, ("Sessions",)),),
}


class _Grip(QWidget):
    def __init__(self) -> None:
        super().__init__(toolTip="Drag to move this panel")
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        QVBoxLayout(self).setContentsMargins(0, _GRIP_PX, 0, 0)  # A dock asks this for a size.

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = current_theme()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.panel))
            painter.fillRect(self.width() // 2 - 14, 3, 28, 2, QColor(theme.line))


class Docks(QMainWindow):
    """Each layout remembers how the user left it. A panel with nothing to show is left out."""

    layout_changed = Signal()

    def __init__(self, panels: Iterable[Panel], preferences: Preferences, parent: QWidget) -> None:
        super().__init__(parent, dockNestingEnabled=True, animated=False)
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.current: Layout | None = None
        self.docks: dict[str, QDockWidget] = {}
        self._preferences = preferences
        self._unsized = False
        self._panels = {panel.title: panel for panel in panels}
        self._dropped: set[str] = set()  # Hidden for being blank, and not by the user.
        self._asked_for: set[str] = set()  # Shown even while blank.
        self._blanks_timer = QTimer(self, singleShot=True, interval=0)
        self._blanks_timer.timeout.connect(self._drop_blanks)
        self._titles_timer = QTimer(self, singleShot=True, interval=0)
        self._titles_timer.timeout.connect(self._fit_titles)
        for panel in self._panels.values():
            panel.invalidated.connect(self._blanks_timer.start)
            dock = self.docks[panel.title] = QDockWidget(panel.title, self)
            dock.setObjectName(panel.title)
            dock.setWidget(panel)
            dock.visibilityChanged.connect(panel.set_exposed)
            self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, dock)
            dock.hide()
            dock.visibilityChanged.connect(lambda: self._titles_timer.start())
            dock.topLevelChanged.connect(lambda: self._titles_timer.start())

    @property
    def behind(self) -> bool:
        return self._blanks_timer.isActive() or any(panel.behind for panel in self._panels.values())

    def use(self, layout: Layout) -> None:
        if layout is self.current:
            return
        self.remember()
        self.current = layout
        self.layout_changed.emit()  # First: Qt fits a saved layout to the room that there is now.
        self._asked_for.clear()
        if self.restoreState(self._preferences.arrangement(layout), _VERSION):
            self._dropped = set(self._preferences.table(f"dropped/{layout}"))
            self._drop_blanks()
        else:
            self.reset()

    def remember(self) -> None:
        if self.current is not None and not self._unsized:
            self._preferences.keep_arrangement(self.current, self.saveState(_VERSION))
            self._preferences.keep_table(f"dropped/{self.current}", dict.fromkeys(self._dropped))

    def reset(self) -> None:
        if self.current is None:
            return
        columns, docks = _COLUMNS[self.current], self.docks
        for dock in docks.values():
            dock.setFloating(False)
            dock.hide()  # First, or Qt saves its empty place as one that is to be shown.
            self.removeDockWidget(dock)
        for each in columns:
            self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, docks[each.top[0]], _ACROSS)
            docks[each.top[0]].show()
        for each in columns:
            if each.bottom:
                self.splitDockWidget(docks[each.top[0]], docks[each.bottom[0]], _DOWN)
            for first, *others in filter(None, (each.top, each.bottom)):
                docks[first].show()
                for title in others:
                    self.tabifyDockWidget(docks[first], docks[title])
                    docks[title].show()
                docks[first].raise_()
        self._unsized = True
        self._dropped.clear()
        self._asked_for.clear()
        self._share_out()

    def reveal(self, title: str) -> None:
        dock = self.docks[title]
        if self.dockWidgetArea(dock) == Qt.DockWidgetArea.NoDockWidgetArea:
            self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, dock, _ACROSS)
        if self._panels[title].is_blank():
            self._asked_for.add(title)
        self._dropped.discard(title)
        dock.show()
        self._raise(dock)

    def bring_forward(self, title: str) -> None:
        """Raise a panel's tab, unless the panel is blank, closed or not in this layout."""
        self._drop_blanks()
        if not self.docks[title].isHidden():
            self._raise(self.docks[title])

    def _raise(self, dock: QDockWidget) -> None:
        if layout := self.layout():
            layout.activate()  # A dock that has only just been shown has no tab yet.
        dock.raise_()

    def _drop_blanks(self) -> None:
        if self._unsized or self.current is None:
            return
        without_bottom = [it for it in _COLUMNS[self.current] if not self._first_shown(it.bottom)]
        for title, dock in self.docks.items():
            blank = self._panels[title].is_blank()
            if blank and not dock.isHidden() and title not in self._asked_for:
                self._dropped.add(title)
                others = (each for each in self.tabifiedDockWidgets(dock) if not each.isHidden())
                if self._panels[title].exposed and (first := next(others, None)):
                    first.raise_()
                dock.hide()
            elif blank is False:
                self._asked_for.discard(title)
                if title in self._dropped:
                    self._dropped.remove(title)
                    dock.show()
        for each in without_bottom:  # Qt forgets a hidden stack's height and first tab.
            self._set_up_stacks(each)

    def _first_shown(self, titles: Iterable[str]) -> QDockWidget | None:
        return next((self.docks[it] for it in titles if not self.docks[it].isHidden()), None)

    def _set_up_stacks(self, column: _Column) -> None:
        top, bottom = self._first_shown(column.top), self._first_shown(column.bottom)
        if top and bottom:
            self._raise(bottom)
            top_px = round(column.top_share * self.height())
            self.resizeDocks([top, bottom], [top_px, self.height() - top_px], _DOWN)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        QTimer.singleShot(0, self, self._share_out)

    def _fit_titles(self) -> None:
        """A tab already names its panel, so that a slim grip can take the title bar's place."""
        for dock in self.docks.values():
            has_tab = any(other.isVisible() for other in self.tabifiedDockWidgets(dock))
            is_named = not dock.isFloating() and (has_tab or dock.windowTitle() in _NEED_NO_TITLE)
            grip = dock.titleBarWidget()
            if is_named and grip is None:
                dock.setTitleBarWidget(_Grip())
            elif not is_named and grip is not None:
                dock.setTitleBarWidget(None)  # type: ignore[arg-type]
                grip.deleteLater()

    def _share_out(self) -> None:
        """Size a fresh layout, once there is a window to share out."""
        if not (self._unsized and self.isVisible() and self.current):
            return
        self._unsized = False
        columns = _COLUMNS[self.current]
        rest_px = self.width() - sum(each.width_px or 0 for each in columns)
        tops = [self.docks[each.top[0]] for each in columns]
        self.resizeDocks(tops, [each.width_px or rest_px for each in columns], _ACROSS)
        for each in columns:
            self._set_up_stacks(each)
        self._drop_blanks()
