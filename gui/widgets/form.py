"""Forms made from the settings' own definitions, so that every setting of a file has a field."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from PySide6.QtCore import Signal, SignalInstance
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from core.settings import Settings
from gui.widgets.controls import Choice, column
from gui.widgets.fields import (
    OBVIOUS_UNITS,
    AddressField,
    Fold,
    FunctionField,
    PathField,
    Ticks,
    add_labelled,
    entry,
    labelled,
    mark,
    split_items,
    split_pairs,
)
from gui.widgets.text import as_html
from models.datasets.options import DatasetOptions

_LONGEST_HINT = 25


@dataclass(frozen=True)
class _Editor:
    """Values are as in a settings file. None leaves a setting out."""

    widget: QWidget
    read: Callable[[], Any]
    write: Callable[[Any], object]
    edited: SignalInstance


class SettingsForm(QWidget):
    """An empty field shows its default. Given `first`, the other fields are folded away.

    By a setting's name, `fields` and `choices` give what its type does not tell.
    """

    edited = Signal()

    def __init__(
        self,
        model: type[Settings],
        first: Collection[str] = (),
        without: Collection[str] = (),
        fields: Mapping[str, AddressField | FunctionField] | None = None,
        choices: Mapping[str, Collection[Any]] | None = None,
    ) -> None:
        super().__init__()
        self._model = model
        self._defaults = model.model_construct().model_dump(mode="json", warnings=False)
        self._editors: dict[str, _Editor] = {}
        self._folds: dict[str, Fold] = {}
        shown, folded = labelled(), labelled()
        self._shown = shown
        more = Fold("More", folded)
        for name, field in model.model_fields.items():
            if name in without:
                continue
            title = field.title or name.replace("_", " ").capitalize()
            given = (fields or {}).get(name)
            editor = self._editors[name] = (
                _text_editor(given, given.entry)
                if given is not None
                else _editor(name, title, field, self._defaults.get(name), choices or {})
            )
            editor.widget.setToolTip(as_html(field.description or ""))
            editor.edited.connect(lambda *_, name=name: self._take_edit(name))
            form = shown if name in first or not first else folded
            if form is folded:
                self._folds[name] = more
            if isinstance(editor.widget, SettingsForm):
                form.addRow(Fold(title, column(editor.widget)))
            else:
                add_labelled(form, title, editor.widget)
        self.setLayout(column(shown, more, spacing=2))
        more.setVisible(bool(self._folds))

    def add_rows(self, *rows: tuple[str, QWidget]) -> None:
        """Fields that are no settings, but line up with them."""
        for title, field in rows:
            add_labelled(self._shown, title, field)

    def table(self) -> dict[str, Any]:
        values = {name: self._read(name) for name in self._editors}
        return {name: value for name, value in values.items() if value not in (None, {})}

    def count_set(self) -> int:
        """Unlike `table`, it checks nothing, so it does not disturb a user who is typing."""
        return sum(
            each.widget.count_set()
            if isinstance(each.widget, SettingsForm)
            else each.read() is not None
            for each in self._editors.values()
        )

    def set_table(self, table: Mapping[str, Any] | None) -> None:
        for name in self._editors:
            value = (table or {}).get(name)
            self.set_value(name, None if value == self._defaults.get(name) else value)

    def set_value(self, name: str, value: Any) -> None:
        self._editors[name].write(value)
        self._read(name)

    def suggest(self, **hints: str) -> None:
        """Say what belongs in empty fields that have no default to show."""
        for name, hint in hints.items():
            widget = self._editors[name].widget
            if isinstance(widget, Choice):
                widget.setItemText(0, hint)
            else:
                (widget.findChild(QLineEdit) or widget).setProperty("placeholderText", hint)

    def unfold(self, name: str) -> None:
        if name in self._folds:
            self._folds[name].toggle.setChecked(True)

    def _take_edit(self, name: str) -> None:
        self._read(name)
        self.edited.emit()

    def _read(self, name: str) -> Any:
        """The value of a field, which is marked if it is wrong. An obvious unit is filled in."""
        editor = self._editors[name]
        value = editor.read()
        if isinstance(editor.widget, SettingsForm):
            return value
        problem = "" if value is None else self._problem(name, value)
        for completed in (_with_unit(value, unit) for unit in OBVIOUS_UNITS if problem):
            if not self._problem(name, completed):
                editor.write(completed)
                value, problem = completed, ""
                break
        mark(editor.widget, problem)
        return value

    def _problem(self, name: str, value: Any) -> str:
        try:
            self._model.model_validate({name: value})
        except ValidationError as error:
            for each in error.errors():
                if each["loc"][:1] == (name,):
                    return str(each.get("ctx", {}).get("error", each["msg"]))
        return ""


def dataset_form(without: Collection[str] = ()) -> SettingsForm:
    form = SettingsForm(
        DatasetOptions, without=without, fields={"preprocess": FunctionField("Preprocess")}
    )
    form.suggest(resize="none")
    return form


def _with_unit(value: Any, unit: str) -> Any:
    if isinstance(value, list):
        return [_with_unit(item, unit) for item in value]
    return f"{value} {unit}" if isinstance(value, str) and value[-1:].isdigit() else value


def _alternatives(annotation: Any) -> Iterator[Any]:
    """The types that a field may hold, apart from None."""
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from _alternatives(get_args(annotation)[0])
    elif origin in (Union, UnionType):
        for each in get_args(annotation):
            yield from _alternatives(each)
    elif annotation is not NoneType:
        yield annotation


def _closed_list(kinds: list[Any]) -> list[Any]:
    """All the values that these types allow, or none if there are too many to list."""
    values: list[Any] = []
    for kind in kinds:
        if kind is bool:
            values += [True, False]
        elif get_origin(kind) is Literal:
            values += get_args(kind)
        elif isinstance(kind, type) and issubclass(kind, Enum):
            values += [each.value for each in kind]
        else:
            return []
    return values


def _editor(
    name: str, title: str, field: FieldInfo, default: Any, choices: Mapping[str, Collection[Any]]
) -> _Editor:
    kinds = list(_alternatives(field.annotation))
    kind: Any = kinds[0] if len(kinds) == 1 else str
    if isinstance(kind, type) and issubclass(kind, Settings):
        form = SettingsForm(kind, choices=choices)
        return _Editor(form, form.table, form.set_table, form.edited)
    if kind is bool and default is not None:
        return _switch_editor(title, default)
    if get_origin(kind) is tuple:
        items = choices.get(name) or _closed_list(list(_alternatives(get_args(kind)[0])))
        return _ticks_editor(title, items, default) if items else _list_editor(title)
    if values := choices.get(name) or _closed_list(kinds):
        return _choice_editor(title, values, default)
    if kind is Path:
        path = PathField(title, _hint(field), folders=True)
        return _Editor(path, lambda: path.path and str(path.path), path.set, path.chosen)
    if get_origin(kind) is dict:
        return _pairs_editor(title)
    line = entry(title, _as_text(default) or _hint(field))
    return _text_editor(line, line)


def _hint(field: FieldInfo) -> str:
    """A long description is left to the tooltip."""
    if field.description and len(field.description) <= _LONGEST_HINT:
        return field.description
    return "required" if field.is_required() else "optional"


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        return ", ".join(map(_as_text, value))
    if isinstance(value, dict):
        return ", ".join(f"{key}={_as_text(item)}" for key, item in value.items())
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def _text_editor(
    widget: QWidget, line: QLineEdit, parse: Callable[[str], Any] = str.strip
) -> _Editor:
    return _Editor(
        widget,
        lambda: parse(line.text()) or None,
        lambda value: line.setText(_as_text(value)),
        line.editingFinished,
    )


def _list_editor(title: str) -> _Editor:
    line = entry(title, "separated by commas")
    return _text_editor(line, line, split_items)


def _pairs_editor(title: str) -> _Editor:
    def parse(text: str) -> dict[str, str] | str:
        pairs = [item.partition("=") for item in split_pairs(text)]
        if not all(equals for _, equals, _ in pairs):
            return text  # The settings refuse it.
        return {key.strip(): value.strip() for key, _, value in pairs}

    line = entry(title, "name=value, name=value")
    return _text_editor(line, line, parse)


def _switch_editor(title: str, default: bool) -> _Editor:
    box = QCheckBox()
    box.setChecked(default)
    box.setAccessibleName(title)
    return _Editor(
        box,
        lambda: None if box.isChecked() == default else box.isChecked(),
        lambda value: box.setChecked(default if value is None else bool(value)),
        box.clicked,
    )


def _choice_editor(title: str, values: Collection[Any], default: Any) -> _Editor:
    options = [None, *(value for value in values if value != default)]
    choice = Choice([_as_text(default) or "automatic", *map(_as_text, options[1:])])
    choice.setAccessibleName(title)

    def write(value: Any) -> None:
        if value not in options and value != default:  # A file may spell it in another way.
            options.append(value)
            choice.addItem(_as_text(value))
        choice.setCurrentIndex(options.index(value) if value in options else 0)

    return _Editor(choice, lambda: options[choice.currentIndex()], write, choice.activated)


def _ticks_editor(title: str, values: Collection[Any], default: Any) -> _Editor:
    by_text = {_as_text(value): value for value in values}
    ticks = Ticks(title, by_text, _as_text(default) or "none")
    return _Editor(
        ticks,
        lambda: [by_text[text] for text in ticks.ticked] or None,
        lambda value: ticks.set(map(_as_text, value or ())),
        ticks.changed,
    )
