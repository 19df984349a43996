"""What all docked panels have in common."""

from PySide6.QtCore import QTimer, Signal, SignalInstance
from PySide6.QtWidgets import QWidget


class Panel(QWidget):
    """Draws itself again after any of `changes`: once for several, and only while it is seen."""

    invalidated = Signal()

    def __init__(self, title: str, *changes: SignalInstance) -> None:
        super().__init__()
        self.title = title
        self.exposed = False
        self._stale = True
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self.catch_up)
        self.setAutoFillBackground(True)
        for change in changes:
            change.connect(self.invalidate)

    @property
    def behind(self) -> bool:
        return self.exposed and self._stale

    def is_blank(self) -> bool | None:
        """Whether it has nothing to show, and can give up its room. None if not known yet."""
        return False

    def refresh(self) -> None:
        raise NotImplementedError

    def invalidate(self) -> None:
        self._stale = True
        self.invalidated.emit()
        if self.exposed:
            self._timer.start()

    def set_exposed(self, exposed: bool) -> None:
        self.exposed = exposed
        if exposed:
            self.catch_up()

    def catch_up(self) -> None:
        if self._stale:
            self._stale = False
            self.refresh()
