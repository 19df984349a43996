"""The window's frame. It loads nothing heavy, so that it can appear before its panels do."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QMargins, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QPaintEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QStackedWidget

from gui.shell.welcome import Welcome
from gui.state.preferences import Preferences
from gui.theme import ICONS, Appearance, choose_theme, style_sheet
from gui.widgets.controls import column, holding, row
from gui.widgets.notices import Bar, Floating, StatusLine
from gui.widgets.text import Label

_FIRST_SIZE = QSize(1500, 900)
_FRAME = QMargins(8, 40, 8, 8)  # The system adds it later, so its size is not known yet.
_MENUS = ("File", "Bench", "Waveform", "View", "Tools", "Help")


class Window(QMainWindow):
    painted = Signal()
    files_dropped = Signal(list)
    activated = Signal()
    closed = Signal()

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.preferences = preferences
        self.may_close: Callable[[], bool] = lambda: True
        self._apply_theme()
        self.setWindowTitle("Microjoule")
        self.setWindowIcon(QIcon(str(ICONS / "microjoule.svg")))
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.menus = {title: self.menuBar().addMenu(f"&{title}") for title in _MENUS}
        self.banner, self.prompt, self.notice = Bar(Label()), Bar(), Bar()
        self.status = StatusLine()
        self.footer = row(self.banner, (self.status, 2), spacing=0)
        self.welcome = Welcome()
        self.pages = QStackedWidget()
        self.pages.addWidget(self.welcome)
        stage = holding(column(self.pages))
        Floating(stage, self.prompt, self.notice)
        surround = holding(column((stage, 1), self.footer, spacing=0))
        surround.setObjectName("surround")
        self.setCentralWidget(surround)
        if not self.restoreGeometry(preferences.arrangement("window")):
            self._fit_the_screen()
        QApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)

    def _fit_the_screen(self) -> None:
        screen = self.screen().availableGeometry()
        room = screen.size().shrunkBy(_FRAME)
        self.resize(_FIRST_SIZE.boundedTo(room))
        self.move(
            screen.topLeft()
            + QPoint(room.width() - self.width(), room.height() - self.height()) / 2
        )
        if self.size() != _FIRST_SIZE:
            self.setWindowState(Qt.WindowState.WindowMaximized)

    def set_appearance(self, appearance: Appearance) -> None:
        self.preferences.appearance = appearance
        self._apply_theme()

    def _apply_theme(self) -> None:
        choose_theme(self.preferences.appearance)
        self.setStyleSheet(style_sheet())

    def paintEvent(self, event: QPaintEvent) -> None:
        self.painted.emit()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.activated.emit()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.may_close())
        if event.isAccepted():
            self.preferences.keep_arrangement("window", self.saveGeometry())
            self.closed.emit()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self.files_dropped.emit([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])
