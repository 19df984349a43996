"""The markers of the recording in view, and the selection."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Signal

from gui.state.workspace import Workspace
from gui.widgets.wording import reporting
from recordings.annotations import Marker


@dataclass(frozen=True)
class MovableLevel:
    """A level of current that is drawn across its lane, and that the user can drag."""

    name: str
    current_a: float
    move: Callable[[float], object]


class Marks(QObject):
    """The selection is a marker, a pair, or a range that is not kept, such as an inference's."""

    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.selection: Marker | None = None
        self.levels: dict[str, list[MovableLevel]] = {}  # By who has put them there.
        self.dragged_level: MovableLevel | None = None
        self._lifted: Marker | None = None  # The saved marker that a drag is moving.

    @property
    def markers(self) -> list[Marker]:
        """In the order of time, which gives them their numbers."""
        saved = self._workspace.shown.markers if self._workspace.shown else ()
        moved = (self.selection if each == self._lifted else each for each in saved)
        return sorted(filter(None, moved), key=lambda marker: marker.time_s)

    @property
    def range_s(self) -> tuple[float, float] | None:
        if self.selection is None or self.selection.stop_s is None:
            return None
        return self.selection.time_s, self.selection.stop_s

    @property
    def shown_levels(self) -> list[MovableLevel]:
        dragged = self.dragged_level
        levels = (level for owned in self.levels.values() for level in owned)
        return [dragged if dragged and dragged.name == it.name else it for it in levels]

    def show_levels(self, owner: str, levels: list[MovableLevel]) -> None:
        self.levels[owner] = levels
        self.changed.emit()

    def select(self, marker: Marker | None) -> None:
        self.selection = marker
        self.changed.emit()

    def lift(self, marker: Marker) -> None:
        """Begin to move a marker: `select` moves it, and `drop` saves it."""
        self._lifted = marker if marker in self.markers else None
        self.select(marker)

    def drop(self, keep: bool) -> None:
        lifted, self._lifted = self._lifted, None
        if keep:
            self._save(lifted, self.selection)

    def add(self, marker: Marker) -> None:
        self._save(None, marker)

    def annotate(self, marker: Marker, text: str) -> None:
        self._save(marker if marker in self.markers else None, replace(marker, text=text))

    def remove_selected(self) -> None:
        self._save(self.selection if self.selection in self.markers else None, None)

    def _save(self, old: Marker | None, new: Marker | None) -> None:
        shown = self._workspace.shown
        with reporting(self._workspace.failed):  # A read-only session can still be measured.
            if shown is None or old == new:
                pass
            elif new is None or new in shown.markers:
                if old is not None:
                    shown.remove_marker(old)
            elif old is None:
                shown.add_marker(new)
            else:
                shown.replace_marker(old, new)
        self.select(new)


def windows_between(rows: NDArray[np.void], start: float, stop: float) -> NDArray[np.intp]:
    """The numbers of the rows whose windows touch a range of samples."""
    return np.flatnonzero((rows["start"] >= 0) & (rows["start"] <= stop) & (rows["stop"] > start))
