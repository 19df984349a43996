"""Entry fields beyond Qt's own."""

import ast
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QLayout,
    QLineEdit,
    QMenu,
    QToolButton,
    QWidget,
    QWidgetAction,
)

from core.errors import InputError
from core.units import parse_quantity
from gui.widgets.controls import Choice, action, column, holding, row, tool
from gui.widgets.prompts import ANY_FILE, MODELS, choose_file, choose_folder, choose_output
from gui.widgets.text import Label, as_html, set_role
from recordings.annotations import parse_tag

# A bare number is never meant with a prefix of these. "100" as a current or a time might be.
OBVIOUS_UNITS = ("V", "Ω", "°C")


class _TextField(QLineEdit):
    def __init__(self, name: str, placeholder: str) -> None:
        super().__init__(placeholderText=placeholder)
        self.setAccessibleName(name)
        self.setAcceptDrops(False)  # Dropped files go to the window.
        self.setMinimumWidth(50)
        self.textChanged.connect(self._unmark)

    def _unmark(self) -> None:
        if self.property("role"):
            mark(self, "")


def entry(name: str, placeholder: str = "") -> QLineEdit:
    return _TextField(name, placeholder)


def mark(field: QWidget, problem: str) -> None:
    """Outline a field whose value is wrong, and say why in its tooltip. "" clears the mark."""
    if field.property("tip") is None:
        field.setProperty("tip", field.toolTip())
    field.setToolTip(as_html(problem) or field.property("tip"))
    set_role(field, "invalid" if problem else "")


def split_items(text: str) -> list[str]:
    return [item.strip() for item in re.split("[,，;；]", text) if item.strip()]


def split_pairs(text: str) -> list[str]:
    """Items such as "bits=8". A comma that no other item follows belongs to the value."""
    return [item.strip() for item in re.split(r"[,，;；](?=[^,，;；]*=)", text) if item.strip()]


class QuantityField(_TextField):
    def __init__(self, name: str, unit: str, placeholder: str = "") -> None:
        super().__init__(name, placeholder)
        self.unit = unit
        self.parse: Callable[[str], float | None] = lambda text: parse_quantity(text, self.unit)
        self.editingFinished.connect(self._check)

    def value(self) -> float | None:
        """None if the field is empty. A wrong value is marked, and raises InputError."""
        text = self.text().strip()
        if self.unit in OBVIOUS_UNITS and text[-1:].isdigit():
            text = f"{text} {self.unit}"
        try:
            return self.parse(text) if text else None
        except InputError as error:
            mark(self, str(error))
            raise InputError(f"{self.accessibleName()}: ", error.message) from error

    def required_value(self) -> float:
        if (value := self.value()) is None:
            mark(self, "This needs a value.")
            raise InputError(f"{self.accessibleName()} needs a value.")
        return value

    def _check(self) -> None:
        with suppress(InputError):
            self.value()


class Ticks(Choice):
    """A drop-down list of which any entries can be ticked. It keeps the order of the ticks."""

    changed = Signal()

    def __init__(self, name: str, entries: Iterable[str], placeholder: str) -> None:
        super().__init__([placeholder])
        self.setAccessibleName(name)
        self.boxes = {text: QCheckBox(text) for text in entries}
        self.ticked: list[str] = []
        self._placeholder = placeholder
        self._menu = QMenu(self)
        holder = QWidgetAction(self._menu)  # Its own entries would close it after each tick.
        holder.setDefaultWidget(holding(column(*self.boxes.values(), margin=6)))
        self._menu.addAction(holder)
        for text, box in self.boxes.items():
            box.clicked.connect(partial(self._toggle, text))

    def set(self, ticked: Iterable[str]) -> None:
        self.ticked = [text for text in ticked if text in self.boxes]
        for text, box in self.boxes.items():
            box.setChecked(text in self.ticked)
        self.setItemText(0, ", ".join(self.ticked) or self._placeholder)

    def showPopup(self) -> None:
        self._menu.setMinimumWidth(self.width())
        self._menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _toggle(self, text: str, *_: object) -> None:
        others = [each for each in self.ticked if each != text]
        self.set([*others, text] if self.boxes[text].isChecked() else others)
        self.changed.emit()


def labelled(*rows: tuple[str, QWidget | QLayout]) -> QFormLayout:
    form = QFormLayout()
    form.setContentsMargins(0, 0, 0, 0)
    form.setSpacing(5)
    form.setLabelAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for title, field in rows:
        add_labelled(form, title, field)
    return form


def add_labelled(form: QFormLayout, title: str, field: QWidget | QLayout) -> None:
    label = Label(title, "muted")
    if isinstance(field, QWidget):
        label.setToolTip(field.toolTip())
    form.addRow(label, field)


class PathField(QWidget):
    """A path that is typed or browsed for. With `output`, it names a file to be written."""

    chosen = Signal()

    def __init__(
        self,
        name: str,
        placeholder: str = "",
        kinds: str | None = ANY_FILE,
        folders: bool = False,
        output: Path | None = None,
    ) -> None:
        super().__init__()
        self.entry = entry(name, placeholder)
        self.entry.textChanged.connect(self._show_whole_path)
        self.entry.editingFinished.connect(self.chosen)
        if output is None:
            self.entry.editingFinished.connect(self._check)
        browse = tool("…", "Browse")
        menu = QMenu(self)
        if output is not None:
            browse.clicked.connect(
                lambda: choose_output(self, name, self.path or output, self.choose)
            )
        elif kinds is None:
            browse.clicked.connect(lambda: choose_folder(self, name, self.choose))
        elif not folders:
            browse.clicked.connect(lambda: choose_file(self, name, kinds, self.choose))
        else:
            menu.addAction(
                action(menu, "File…", lambda: choose_file(self, name, kinds, self.choose))
            )
            menu.addAction(action(menu, "Folder…", lambda: choose_folder(self, name, self.choose)))
            browse.setMenu(menu)
            browse.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setLayout(row(self.entry, browse, spacing=3))

    @property
    def path(self) -> Path | None:
        # Windows puts quotes around a copied path.
        text = self.entry.text().strip().strip('"')
        return Path(os.path.expanduser(text)) if text else None  # noqa: PTH111 (it never raises)

    def set(self, path: Path | str | None) -> None:
        self.entry.setText(str(path or ""))

    def choose(self, path: Path) -> None:
        """As if the user had browsed for it."""
        self.set(path)
        self.chosen.emit()

    def _show_whole_path(self, text: str) -> None:
        self.entry.setProperty("tip", as_html(text))
        mark(self.entry, "")

    def _check(self) -> None:
        if self.path is not None and not os.path.lexists(self.path):
            mark(self.entry, f"There is no {self.path}.")


def model_field(path: Path | None = None) -> PathField:
    field = PathField("Model", ".tflite, Keras, ONNX or C", MODELS)
    field.set(path)
    return field


class FunctionField(PathField):
    """A function of the user's, as FILE.py:FUNCTION. Browsing fills in a file's only function."""

    def __init__(self, name: str) -> None:
        super().__init__(name, "file.py:function", "Python (*.py)")

    def choose(self, path: Path) -> None:
        names = []
        with suppress(OSError, SyntaxError, ValueError):  # Loading it will say what is wrong.
            functions = (
                it for it in ast.parse(path.read_bytes()).body if isinstance(it, ast.FunctionDef)
            )
            names = [each.name for each in functions if not each.name.startswith("_")]
        self.set(f"{path}:{names[0] if len(names) == 1 else ''}")
        self.entry.setFocus()
        self.entry.editingFinished.emit()

    def _check(self) -> None:
        """It is no plain path."""


class TagsField(_TextField):
    def __init__(self) -> None:
        super().__init__("Tags", "bits=8, depth=3")

    def tags(self) -> dict[str, str]:
        try:
            return dict(map(parse_tag, split_pairs(self.text())))
        except InputError as error:
            mark(self, str(error))
            raise


class AddressField(Choice):
    """Typed, or picked from a list that describes each address."""

    def __init__(self, name: str, list_addresses: Callable[[], Iterable[tuple[str, str]]]) -> None:
        super().__init__()
        self._list_addresses = list_addresses
        self.entry = entry(name, "none")
        self.setLineEdit(self.entry)
        self.setInsertPolicy(self.InsertPolicy.NoInsert)
        self.setCompleter(None)  # type: ignore[arg-type]  # It would add the description.
        self.activated.connect(lambda index: self.setEditText(self.itemData(index)))

    def showPopup(self) -> None:
        """The list is made as it opens, so that it has what was plugged in a moment ago."""
        typed = self.currentText()
        self.clear()
        for address, description in self._list_addresses():
            self.addItem(f"{address}    {description}".strip(), address)
        self.setCurrentIndex(-1)
        self.setEditText(typed)
        super().showPopup()


class Fold(QWidget):
    """A heading that opens to show what is seldom needed."""

    def __init__(self, title: str, content: QLayout) -> None:
        super().__init__()
        self._title = title
        self._set_count = 0
        self._content = holding(content)
        self.toggle = tool(title, role="fold", latches=True)
        self.toggle.toggled.connect(self._show)
        self.setLayout(column(self.toggle, self._content, spacing=4))
        self._show(False)

    def note_set(self, count: int) -> None:
        """Say how many of its fields are set, since they apply while they are hidden too."""
        self._set_count = count
        self._show(self.toggle.isChecked())

    def _show(self, opened: bool) -> None:
        note = f" ({self._set_count} set)" if self._set_count else ""
        self.toggle.setText(f"{'▾' if opened else '▸'} {self._title}{note}")
        self._content.setVisible(opened)
