"""Drives the window with clicks and keys, as a user would."""

from pypdf import PdfReader
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMenu,
    QTabBar,
)

from tests.gui.recorded import start_s

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier
CONTROL = Qt.KeyboardModifier.ControlModifier
PATIENCE_MS = 120_000


class User:
    def __init__(self, qtbot, workbench):
        self.qtbot = qtbot
        self.workbench = workbench
        self.window = workbench.window
        self.panels = workbench.panels
        self.workspace = workbench.workspace
        self.view = workbench.panels.waveform.view

    def wait_until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def settle(self):
        """Wait until the window has caught up with everything asked of it."""
        for _ in range(2):
            QApplication.processEvents()
            # A live view is never at rest.
            self.wait_until(
                lambda: (
                    self.workbench.settled or (self.view.live and not self.workbench.tasks.running)
                )
            )

    def activate(self, window):
        window.activateWindow()
        self.wait_until(window.isActiveWindow)

    @property
    def error(self):
        notice = self.window.notice
        return notice.message.text() if notice.isVisible() else None

    def click(self, button):
        self.wait_until(lambda: button.isVisible() and button.isEnabled() and button.height() > 8)
        QTest.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))

    def click_text(self, parent, text):
        buttons = parent.findChildren(QAbstractButton)
        (button,) = (each for each in buttons if each.text().endswith(text) and each.isVisible())
        self.click(button)

    def click_tab(self, title):
        for bar in self.window.findChildren(QTabBar):
            for index in range(bar.count()):
                if bar.tabText(index) == title and bar.isVisible():
                    QTest.mouseClick(bar, LEFT, pos=bar.tabRect(index).center())
                    self.settle()
                    return
        raise AssertionError(f"No tab {title} is in view")

    def click_cell(self, table, row, column):
        index = table.model().index(row, column)
        table.scrollTo(index)
        QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(index).center())

    def click_heading(self, table, column):
        header = table.horizontalHeader()
        x = header.sectionViewportPosition(column) + header.sectionSize(column) // 2
        QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(x, header.height() // 2))
        self.settle()

    def edit_cell(self, table, row, column, text):
        self.click_cell(table, row, column)
        self.type(table.indexWidget(table.model().index(row, column)), text, enter=True)
        self.settle()

    def type(self, field, text, enter=False):
        self.wait_until(field.isEnabled)
        field.setFocus()
        field.clear()
        if str(text).isascii():
            QTest.keyClicks(field, str(text))
        else:
            field.insert(str(text))  # As an input method does.
        if enter:
            QTest.keyClick(field, Qt.Key.Key_Return)

    def fill(self, parent, name, text, enter=False):
        (field,) = (
            each
            for each in parent.findChildren(QLineEdit)
            if each.accessibleName() == name and each.isVisible()
        )
        self.type(field, text, enter)

    def pick(self, choice, text):
        choice.showPopup()
        entries = choice.view()
        index = entries.model().index(choice.findText(text), 0)
        assert index.isValid(), f"{text} is not offered"
        entries.setCurrentIndex(index)
        QTest.keyClick(entries, Qt.Key.Key_Return)
        self.activate(choice.window())

    def press(self, keys):
        QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(keys))

    def choose_menu(self, text):
        menus = self.window.findChildren(QMenu)
        (entry,) = {each for menu in menus for each in menu.actions() if each.text() == text}
        entry.trigger()

    def dialog(self, kind=QDialog):
        def shown():
            return [each for each in self.window.findChildren(kind) if each.isVisible()]

        self.wait_until(shown)
        return shown()[-1]

    def choose_files(self, *paths):
        chooser = self.dialog(QFileDialog)
        chooser.setDirectory(str(paths[0].parent))
        names = " ".join(f'"{path.name}"' for path in paths) if len(paths) > 1 else paths[0].name
        chooser.findChild(QLineEdit, "fileNameEdit").setText(names)
        chooser.accept()
        self.activate(self.window)
        self.settle()

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        how = (Qt.DropAction.CopyAction, data, LEFT, PLAIN)
        QApplication.sendEvent(self.window, QDragEnterEvent(QPointF(50, 50), *how))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(50, 50), *how))
        self.settle()

    def place_of(self, time_s, off_px=0):
        lanes = self.view.lanes
        return QPoint(round(lanes.x_of(time_s)) + off_px, round(lanes.area.top()) + 30)

    def point_at(self, place):
        """QTest would move the screen's own pointer, which stays there for the next test."""
        at, none = QPointF(place), Qt.MouseButton.NoButton
        event = QMouseEvent(QEvent.Type.MouseMove, at, at, none, none, PLAIN)
        QApplication.sendEvent(self.view.lanes.viewport(), event)

    def drag(self, start, stop, keys=PLAIN, widget=None):
        widget = widget or self.view.lanes.viewport()
        QTest.mousePress(widget, LEFT, keys, start)
        QTest.mouseMove(widget, (start + stop) / 2)
        QTest.mouseMove(widget, stop)
        QTest.mouseRelease(widget, LEFT, keys, stop)
        self.settle()

    def turn_wheel(self, place, notches, keys=PLAIN):
        turn, phase = QPoint(0, 120 * notches), Qt.ScrollPhase.NoScrollPhase
        at, none = QPointF(place), Qt.MouseButton.NoButton
        event = QWheelEvent(at, at, QPoint(), turn, none, keys, phase, False)
        QApplication.sendEvent(self.view.lanes.viewport(), event)
        self.settle()

    def is_at(self, row):
        """Whether the waveform is zoomed in on this inference of the detector's session."""
        viewport = self.view.viewport
        return viewport.start_s < start_s(row) < viewport.stop_s and viewport.span_s < 0.05

    def statistic(self, row, column):
        return self.view.statistics.cells[row, column].text()


def cells(table):
    model = table.model()
    return [
        [model.index(row, column).data() for column in range(model.columnCount())]
        for row in range(model.rowCount())
    ]


def tables(document):
    """The rows of every table in a document, as they are laid out."""

    def text(cell):
        cursor = cell.firstCursorPosition()
        cursor.setPosition(cell.lastPosition(), cursor.MoveMode.KeepAnchor)
        return cursor.selectedText().replace("\xa0", " ").replace("\u2028", "\n")

    return [
        [
            text(cell)
            for column in range(table.columns())
            if (cell := table.cellAt(row, column)).column() == column
        ]
        for table in document.document().rootFrame().childFrames()
        for row in range(table.rows())
    ]


def pdf_text(path):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())
