"""What the window remembers from one start to the next."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QSettings, QStandardPaths

from gui.theme import Appearance

_RECENT_FILES = 12


class Preferences:
    """A value that is missing or damaged gives the default."""

    def __init__(self, store: QSettings, folder: Path) -> None:
        self._store = store
        self.folder = folder  # For the sessions that the user gives no place.

    @classmethod
    def of_user(cls) -> "Preferences":
        store = QSettings(
            QSettings.Format.IniFormat, QSettings.Scope.UserScope, "Microjoule", "window"
        )
        documents = QStandardPaths.writableLocation(
            QStandardPaths.StandardLocation.DocumentsLocation
        )
        return cls(store, Path(documents, "Microjoule"))

    @property
    def appearance(self) -> Appearance:
        return Appearance.__members__.get(str(self._store.value("theme")), Appearance.SYSTEM)

    @appearance.setter
    def appearance(self, appearance: Appearance) -> None:
        self._store.setValue("theme", appearance.name)

    @property
    def in_hours(self) -> bool:
        return bool(self._store.value("in_hours", False, bool))

    @in_hours.setter
    def in_hours(self, in_hours: bool) -> None:
        self._store.setValue("in_hours", in_hours)

    def table(self, name: str) -> dict[str, Any]:
        """Fields as they were typed, or other plain values."""
        try:
            return dict(json.loads(str(self._store.value(name))))
        except (ValueError, TypeError):
            return {}

    def keep_table(self, name: str, table: Mapping[str, Any]) -> None:
        self._store.setValue(name, json.dumps(table))
        self._store.sync()

    @property
    def recent_files(self) -> list[Path]:
        """The newest first."""
        return [Path(name) for name in self.table("recent")]

    def note_recent(self, paths: Iterable[Path]) -> None:
        newest_first = [*(path.absolute() for path in paths)][::-1] + self.recent_files
        names = list(dict.fromkeys(map(str, newest_first)))[:_RECENT_FILES]
        self.keep_table("recent", dict.fromkeys(names))

    def arrangement(self, name: str) -> QByteArray:
        """Where a window or its docks were, in Qt's own coding."""
        saved = self._store.value(f"arrangement/{name}")
        return saved if isinstance(saved, QByteArray) else QByteArray()

    def keep_arrangement(self, name: str, arrangement: QByteArray) -> None:
        self._store.setValue(f"arrangement/{name}", arrangement)
        self._store.sync()
