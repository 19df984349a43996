"""Entry fields beyond Qt's own."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QLayout, QLineEdit, QMenu, QToolButton, QWidget

from gui.widgets.controls import Choice, action, column, row, tool
from gui.widgets.prompts import ANY_FILE, choose_file, choose_folder, choose_output
from gui.widgets.text import Label, as_html
from recordings.annotations import parse_tag


def entry(name: str, placeholder: str = "") -> QLineEdit:
    field = QLineEdit(placeholderText=placeholder)
    field.setAccessibleName(name)
    field.setAcceptDrops(False)  # Dropped files go to the window.
    field.setMinimumWidth(50)
    return field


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
        self.entry.textChanged.connect(lambda text: self.entry.setToolTip(as_html(text)))
        browse = tool("…", "Browse")
        menu = QMenu(self)
        if output is not None:
            browse.clicked.connect(lambda: choose_output(self, name, self.path or output, self.set))
        elif kinds is None:
            browse.clicked.connect(lambda: choose_folder(self, name, self.set))
        elif not folders:
            browse.clicked.connect(lambda: choose_file(self, name, kinds, self.set))
        else:
            menu.addAction(action(menu, "File…", lambda: choose_file(self, name, kinds, self.set)))
            menu.addAction(action(menu, "Folder…", lambda: choose_folder(self, name, self.set)))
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


class TagsField(QLineEdit):
    def __init__(self) -> None:
        super().__init__(placeholderText="bits=8, depth=3")
        self.setAccessibleName("Tags")

    def tags(self) -> dict[str, str]:
        # A comma that no other tag follows belongs to the value.
        texts = re.split(r"[,，;；](?=[^,，;；]*=)", self.text())
        return dict(parse_tag(text) for text in texts if text.strip())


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
        self._content = QWidget()
        self._content.setLayout(content)
        self.toggle = tool(title, role="fold", latches=True)
        self.toggle.toggled.connect(self._show)
        self.setLayout(column(self.toggle, self._content, spacing=4))
        self._show(False)

    def _show(self, opened: bool) -> None:
        self.toggle.setText(f"{'▾' if opened else '▸'} {self._title}")
        self._content.setVisible(opened)
