"""Buttons, choices and boxes, each in one line."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLayout,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSplitter,
    QStackedWidget,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from core.progress import Progress
from gui.widgets.text import Label, as_html

MARGIN = 10
_PROGRESS_STEPS = 1000  # A bar counts in 32 bits, and samples do not fit.
# A part of a box: a widget, a box, either with its stretch, or None for empty space.
Part = QWidget | QLayout | tuple[QWidget | QLayout, int] | None


def button(text: str, on_click: Callable[[], object], role: str = "", tip: str = "") -> QPushButton:
    result = QPushButton(text)
    result.setProperty("role", role)
    result.setToolTip(as_html(tip))
    result.setAutoDefault(False)
    result.clicked.connect(lambda: on_click())
    return result


def tool(text: str, tip: str = "", role: str = "", latches: bool = False) -> QToolButton:
    """A small button. One that `latches` stays down until it is clicked again."""
    result = QToolButton()
    result.setText(text)
    result.setToolTip(as_html(tip))
    result.setProperty("role", role)
    result.setCheckable(latches)
    return result


def action(parent: QWidget, text: str, on_trigger: Callable[[], object], *keys: str) -> QAction:
    result = QAction(text, parent)
    result.setShortcuts([QKeySequence(key) for key in keys])
    result.triggered.connect(lambda: on_trigger())
    return result


class Choice(QComboBox):
    """A drop-down list that a long entry cannot widen, and that scrolling past cannot change."""

    def __init__(self, entries: Iterable[str] = (), characters: int = 6) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(characters)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.addItems(list(entries))

    def offer(self, entries: Iterable[str]) -> None:
        """Replace the entries without a signal, and keep the choice if it is still there."""
        wanted = list(entries)
        if wanted == [self.itemText(index) for index in range(self.count())]:
            return
        chosen = self.currentText()
        self.blockSignals(True)
        self.clear()
        self.addItems(wanted)
        self.setCurrentText(chosen)
        self.blockSignals(False)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 3 * MARGIN)
        super().showPopup()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Qt would cut a long entry off, and its end often tells it from the others."""
        if self.isEditable() or self.currentIndex() < 0:
            super().paintEvent(event)
            return
        option, box = QStyleOptionComboBox(), QStyle.ComplexControl.CC_ComboBox
        self.initStyleOption(option)
        room = self.style().subControlRect(
            box, option, QStyle.SubControl.SC_ComboBoxEditField, self
        )
        option.currentText = self.fontMetrics().elidedText(
            self.currentText(), Qt.TextElideMode.ElideMiddle, room.width()
        )
        with (painter := QStylePainter(self)):
            painter.drawComplexControl(box, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def row(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _fill(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _fill(QVBoxLayout(), parts, margin, spacing)


def _fill(box: QBoxLayout, parts: Iterable[Part], margin: int, spacing: int) -> QBoxLayout:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for part in parts:
        item, stretch = part if isinstance(part, tuple) else (part, 0)
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item, stretch)
        else:
            box.addWidget(item, stretch)
    return box


def empty(box: QBoxLayout) -> None:
    while (item := box.takeAt(0)) and (widget := item.widget()):
        widget.hide()
        widget.deleteLater()


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setWidget(holding(layout))
    return area


def split(*parts: tuple[QWidget, int], gap_px: int = 4, down: bool = False) -> QSplitter:
    """Widgets with their shares of the room, in percent, which the user can drag."""
    splitter = QSplitter(Qt.Orientation.Vertical if down else Qt.Orientation.Horizontal)
    splitter.setChildrenCollapsible(False)
    splitter.setHandleWidth(gap_px)
    for widget, _ in parts:
        splitter.addWidget(widget)
    share_out(splitter, *(percent for _, percent in parts))
    return splitter


def share_out(splitter: QSplitter, *percents: int) -> None:
    splitter.setSizes([100 * each for each in percents])  # Small ones would count as pixels.


def over_footer(fields: QLayout, *footer: Part) -> QBoxLayout:
    """Fields that scroll, over controls that always stay in view."""
    fixed = column(*footer, spacing=3)
    fixed.setContentsMargins(MARGIN, 4, MARGIN, MARGIN)
    return column(scrolling(fields), fixed, spacing=0)


def show_progress(bar: QProgressBar, progress: Progress | None) -> None:
    if progress is None or progress.total <= 0:
        bar.setRange(0, 0)
    else:
        bar.setRange(0, _PROGRESS_STEPS)
        bar.setValue(int(_PROGRESS_STEPS * progress.done / progress.total))


class Placeholder(QStackedWidget):
    """Shows its content, or else a sentence that says why there is none."""

    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self._reason = Label(role="empty", wrap=True)
        self._reason.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._reason.setMargin(2 * MARGIN)
        self.addWidget(content)
        self.addWidget(self._reason)

    def explain(self, reason: str | None) -> None:
        """None brings the content back."""
        self._reason.setText(reason or "")
        self.setCurrentIndex(0 if reason is None else 1)
