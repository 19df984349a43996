"""The classes that a table of predictions speaks of, however each is spelt."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.errors import InputError, Setting
from core.tables.cells import is_missing_class, is_number, tidy
from recordings.importers.options import AmbiguousError
from recordings.importers.signals import listing

MAX_CLASSES = 5_000


def class_name(cell: object) -> str:
    """One name for the number 1 and the texts "1" and "1.0". But "1.1" and "1.10" are two."""
    text = tidy(str(cell))
    if not (is_number(text) and text[-1].isdecimal()):
        return text.capitalize() if text.lower() in ("true", "false") else text
    value = float(text := text.replace(",", "."))
    is_exact = value.is_integer() and abs(value) < 1e15
    return f"{value:.15g}" if is_exact or "e" in text.lower() else text


def class_key(name: str) -> str:
    """Letter case and a full stop make no new class, except that "a" and "A" are two letters."""
    return name if len(name) == 1 else name.casefold().rstrip(".。") or name


class ClassColumn:
    def __init__(self, path: Path, column: "pd.Series[Any]") -> None:
        self._codes, cells = pd.factorize(column)
        self._names = [class_name(cell) for cell in cells]
        missing = np.array([*map(is_missing_class, self._names), True])[self._codes]
        if missing.any():
            line = column.index[missing][0]
            raise InputError(f'{path}, line {line}: "{column.name}" is missing.')
        if len(cells) > MAX_CLASSES:
            raise InputError(
                f'{path}: "{column.name}" holds {len(cells):,} different values, over the limit of '
                f"{MAX_CLASSES:,} classes. If they are scores, name the column with ",
                Setting("score_column"),
                ". If they are real values, give ",
                Setting("task", "regression"),
                ".",
            )
        self._lines = column.index
        self.name = str(column.name)
        self.spellings: Counter[str] = Counter()
        for name, count in zip(self._names, np.bincount(self._codes).tolist(), strict=True):
            self.spellings[name] += count
        self.keys = {class_key(name) for name in self._names}

    def first_outside(self, classes: list[str]) -> tuple[int, str] | None:
        """The line and the text of the first cell that is none of these classes."""
        keys = {class_key(name) for name in classes}
        for code, name in enumerate(self._names):
            if class_key(name) not in keys:
                return self._lines[self._codes == code][0], name
        return None

    def indices(self, classes: list[str]) -> NDArray[np.int32]:
        positions = {class_key(name): index for index, name in enumerate(classes)}
        return np.array([positions[class_key(name)] for name in self._names], np.int32)[self._codes]


def find_classes(columns: list[ClassColumn]) -> tuple[list[str], list[str]]:
    """The classes in their natural order, each in its commonest spelling, and any warning."""
    names: dict[str, str] = {}
    merged = []
    for spelling, _ in sum((column.spellings for column in columns), Counter()).most_common():
        if (name := names.setdefault(class_key(spelling), spelling)) != spelling:
            merged.append(f'"{spelling}" as "{name}"')
    warnings = [f"Classes that differ only in spelling were joined: {', '.join(merged[:5])}."]
    return in_order(list(names.values())), warnings if merged else []


def check_overlap(
    path: Path, labels: ClassColumn | None, predictions: ClassColumn | None
) -> list[str]:
    """Refuse predictions that are not written as the labels are. Return any warning."""
    if not predictions:
        return []
    known = labels.keys if labels else set()
    strangers = sorted(predictions.keys - known)
    mismatch = f"{path}: the predictions ({listing(strangers[:4])}) are not " + (
        f"among the labels ({listing(sorted(known)[:4])}). " if labels else "classes. "
    )
    has_fraction = any("." in key or "e-" in key for key in strangers)
    # Classes such as 1.1 and 1.2 are few, so a model seldom gives more unknown ones than known.
    may_be_classes = any("." in key for key in known) and len(strangers) <= len(known)
    if has_fraction and all(map(is_number, strangers)) and not may_be_classes:
        raise AmbiguousError(
            f"{mismatch}If they are scores, give ",
            Setting("score_column", predictions.name),
            ". If they are real values, give ",
            Setting("task", "regression"),
            ".",
            choices=[predictions.name],
        )
    if not known & predictions.keys and len(known) > 1:
        raise InputError(
            f"{mismatch}Write classes the same way in both columns. If they are real values, give ",
            Setting("task", "regression"),
            ".",
        )
    return [f"Predicted, but never a label: {listing(strangers)}."] if strangers and labels else []


def in_order(classes: list[str]) -> list[str]:
    if all(is_number(name) and name[-1].isdecimal() for name in classes):
        return sorted(classes, key=float)
    return sorted(classes, key=class_key)
