"""Messages in the window. None of them blocks it, or moves its controls."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QFrame, QLayout, QPushButton, QWidget

from gui.widgets.controls import MARGIN, button, column, empty, row
from gui.widgets.text import Label, Readout, set_role

Choices = Mapping[str, Callable[[], object]]

_BRIEF_MS = 30_000
_FLOATING_WIDTH_PX = 700  # It fits between the side panels of a small screen.
_LONGEST_MESSAGE = 700  # The log keeps the whole of it.


class Bar(QFrame):
    """A message, and buttons that each close the bar and do something."""

    def __init__(self, message: Label | None = None) -> None:
        super().__init__()
        self.message = message or Label(wrap=True)
        self.buttons: dict[str, QPushButton] = {}
        self._button_row = row()
        layout = row((self.message, 1), self._button_row)
        layout.setContentsMargins(MARGIN, 3, MARGIN, 3)
        self.setLayout(layout)
        self.hide()

    def dismiss(self) -> None:
        self.hide()

    def say(self, text: str, role: str, choices: Choices) -> None:
        set_role(self, role)
        self.message.setText(
            text if len(text) <= _LONGEST_MESSAGE else text[:_LONGEST_MESSAGE] + "…"
        )
        empty(self._button_row)
        self.buttons = {
            title: button(title, partial(self._choose, then), "slim")
            for title, then in choices.items()
        }
        for choice in self.buttons.values():
            self._button_row.addWidget(choice)
        self.show()

    def _choose(self, then: Callable[[], object]) -> None:
        self.dismiss()
        then()


class StatusLine(Bar):
    """News that goes away by itself. The line stays, so that nothing moves under the pointer."""

    def __init__(self) -> None:
        super().__init__(Readout())
        self.setFixedHeight(self.fontMetrics().height() + 12)
        self._timer = QTimer(self, singleShot=True, interval=_BRIEF_MS)
        self._timer.timeout.connect(self.dismiss)
        self.show()

    def inform(self, text: str, choices: Choices | None = None) -> None:
        self.say(text, "info", choices or {})
        self._timer.start()

    def dismiss(self) -> None:
        self.say("", "", {})


class Floating(QWidget):
    """Holds bars over the foot of its parent, where they cover no control of the bench."""

    def __init__(self, parent: QWidget, *bars: Bar) -> None:
        super().__init__(parent)
        self.setObjectName("floating")
        self._parent = parent
        self._box = column(*bars)
        self.setLayout(self._box)
        self._box.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        for bar in bars:
            bar.setContentsMargins(0, 6, 0, 6)
        for watched in (parent, self):
            watched.installEventFilter(self)
        self._place()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._place()
        return False

    def _place(self) -> None:
        room = self._parent.size()
        width = min(_FLOATING_WIDTH_PX, room.width())
        height = max(self._box.totalHeightForWidth(width), 0)
        self.setGeometry(
            (room.width() - width) // 2, room.height() - height - MARGIN, width, height
        )
        self.raise_()
