"""The session in view: where it came from, and its tags, notes and corrections."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QBoxLayout

from core.units import format_quantity
from gui.state.workspace import Workspace
from gui.widgets.controls import (
    MARGIN,
    Placeholder,
    button,
    column,
    empty,
    holding,
    row,
    scrolling,
    tool,
)
from gui.widgets.fields import QuantityField, entry, labelled
from gui.widgets.panel import Panel
from gui.widgets.text import Label
from gui.widgets.wording import reporting
from recordings.annotations import Annotations, parse_tag
from recordings.corrections import with_corrections
from recordings.importers.options import Tolerances
from recordings.session import Session

# By the fields of Corrections: the title, the unit, and where the recorded value is.
_CORRECTIONS = {
    "shunt_ohm": ("Shunt", "Ω", "meter", "shunt_ohm"),
    "gain": ("Gain", "", "meter", "amplifier_gain"),
    "voltage_v": ("Voltage", "V", "rail", "voltage_v"),
    "gain_tolerance": ("Gain tolerance", "%", "meter", "gain_tolerance"),
    "offset_tolerance_a": ("Offset tolerance", "A", "meter", "offset_tolerance_a"),
    "shunt_tolerance": ("Shunt tolerance", "%", "meter", "shunt_tolerance"),
    "voltage_tolerance_v": ("Voltage tolerance", "V", "rail", "tolerance_v"),
}


class SessionPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Session", workspace.shown_changed, workspace.shown_edited)
        self._workspace = workspace
        self.about = Label(role="muted", wrap=True)
        self.tag, self.note = entry("New tag", "bits=8, then Enter"), entry("New note", "A note")
        self._tags, self._notes = column(spacing=2), column(spacing=2)
        self.corrections = {
            title: QuantityField(title, unit.strip("%"))
            for title, unit, *_ in _CORRECTIONS.values()
        }
        self.corrections["Offset tolerance"].parse = self._offset_a
        self._shown: Session | None = None
        self.correct_button = button("Apply corrections", self._correct)
        explanation = "The true value of what was entered wrongly. The samples stay as recorded."
        body = column(
            self.about,
            Label("Tags", "heading"),
            self._tags,
            self.tag,
            Label("Notes", "heading"),
            self._notes,
            self.note,
            Label("Corrections", "heading"),
            Label(explanation, "muted", wrap=True),
            labelled(*self.corrections.items()),
            self.correct_button,
            None,
            margin=MARGIN,
        )
        self._content = Placeholder(scrolling(body))
        self.setLayout(column(self._content))
        self.tag.returnPressed.connect(self._add_tag)
        for change in (self.note.editingFinished, workspace.shown_changed):
            change.connect(self._add_note)  # Also without Enter, or it would be lost.
        for field in self.corrections.values():
            field.returnPressed.connect(self._correct)

    def refresh(self) -> None:
        session = self._workspace.session
        self._content.explain(
            None if session else "Tags, notes and corrections need a saved session."
        )
        if session is None:
            return
        self.about.setText("\n".join(_facts(session)))
        for box in (self._tags, self._notes):
            empty(box)
        for key, value in session.tags.items():
            self._list(
                self._tags, f"{key} = {value}", partial(Session.set_tag, key=key, value=None)
            )
        for note in session.notes:
            self._list(self._notes, note, partial(Session.remove_note, text=note))
        for name, (title, unit, part, fact) in _CORRECTIONS.items():
            field, facts = self.corrections[title], getattr(session.recorded_setup, part)
            was = getattr(facts, fact) if facts else None
            field.setPlaceholderText(_as_text(was, unit, 4) or "not recorded")
            if session is not self._shown or not field.isModified():
                field.setText(_as_text(getattr(session.corrections, name), unit, 12))
        self._shown = session

    def _list(self, box: QBoxLayout, text: str, remove: Callable[[Session], object]) -> None:
        cross = tool("✕", "Remove", "fold")
        cross.clicked.connect(lambda: self._workspace.edit(remove))
        box.addWidget(holding(row((Label(text, wrap=True), 1), cross)))

    def _add_tag(self) -> None:
        if self._workspace.edit(lambda session: session.set_tag(*parse_tag(self.tag.text()))):
            self.tag.clear()

    def _add_note(self) -> None:
        """To the session that it was typed for, which may just have left the view."""
        if self._shown is not None and self.note.text().strip():
            with reporting(self._workspace.failed):
                self._shown.add_note(self.note.text())
                self.note.clear()
                self._workspace.take_edits()

    def _offset_a(self, text: str) -> float | None:
        """A scope's data sheet gives it in volts."""
        meter = self._shown.setup.meter if self._shown else None
        if meter is not None:
            shunt_ohm = self.corrections["Shunt"].value() or meter.shunt_ohm
            gain = self.corrections["Gain"].value() or meter.amplifier_gain
            meter = replace(meter, shunt_ohm=shunt_ohm, amplifier_gain=abs(gain))
        return Tolerances(offset_tolerance=text).as_corrections(meter).offset_tolerance_a

    def _correct(self) -> None:
        """Save only the fields that were typed in: another program may have set the rest."""
        fields = {name: self.corrections[title] for name, (title, *_) in _CORRECTIONS.items()}

        def change(session: Session, saved: Annotations) -> Annotations:
            typed = {name: field.value() for name, field in fields.items() if field.isModified()}
            corrections = replace(saved.corrections, **typed)
            return with_corrections(session.recorded_setup, saved, corrections)

        if self._workspace.edit(lambda session: session.edit(partial(change, session))):
            for field in fields.values():
                field.setModified(False)


def _as_text(value: float | None, unit: str, digits: int) -> str:
    if value is None:
        return ""
    return format_quantity(100 * value if unit == "%" else value, unit, digits)


def _facts(session: Session) -> list[str]:
    setup = session.setup
    facts = {
        "File": session.path.name,
        "Origin": f"{setup.origin_in_words}, {session.status}. {session.reason}".strip(),
        "Started": setup.started and f"{setup.started.astimezone():%Y-%m-%d %H:%M}",
        "Model": setup.model and setup.model.name,
        "Dataset": setup.dataset and setup.dataset.name,
        "Meter": setup.meter and str(setup.meter.identity),
    }
    return [f"{title}: {fact}" for title, fact in facts.items() if fact]
