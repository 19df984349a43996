"""The session in view: where it came from, and its tags, notes and corrections."""

from collections.abc import Callable
from dataclasses import astuple
from functools import partial

from PySide6.QtWidgets import QBoxLayout

from core.units import format_quantity, parse_quantity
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
from gui.widgets.fields import entry, labelled
from gui.widgets.panel import Panel
from gui.widgets.text import Label
from recordings.annotations import Corrections, parse_tag
from recordings.session import Session

_CORRECTIONS = {"Shunt": "Ω", "Gain": "", "Voltage": "V"}


class SessionPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Session", workspace.shown_changed, workspace.shown_edited)
        self._workspace = workspace
        self.about = Label(role="muted", wrap=True)
        self.tag, self.note = entry("New tag", "bits=8, then Enter"), entry("New note", "A note")
        self._tags, self._notes = column(spacing=2), column(spacing=2)
        self.corrections = {title: entry(title) for title in _CORRECTIONS}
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
        self.note.returnPressed.connect(self._add_note)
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
        meter, rail = session.recorded_setup.meter, session.recorded_setup.rail
        recorded = (
            meter.shunt_ohm if meter else None,
            meter.amplifier_gain if meter else None,
            rail.voltage_v if rail else None,
        )
        for (title, unit), was, now in zip(
            _CORRECTIONS.items(), recorded, astuple(session.corrections), strict=True
        ):
            field = self.corrections[title]
            field.setPlaceholderText("not recorded" if was is None else format_quantity(was, unit))
            field.setText("" if now is None else format_quantity(now, unit, 12))

    def _list(self, box: QBoxLayout, text: str, remove: Callable[[Session], object]) -> None:
        cross = tool("✕", "Remove", "fold")
        cross.clicked.connect(lambda: self._workspace.edit(remove))
        box.addWidget(holding(row((Label(text, wrap=True), 1), cross)))

    def _add_tag(self) -> None:
        if self._workspace.edit(lambda session: session.set_tag(*parse_tag(self.tag.text()))):
            self.tag.clear()

    def _add_note(self) -> None:
        if self._workspace.edit(lambda session: session.add_note(self.note.text())):
            self.note.clear()

    def _correct(self) -> None:
        self._workspace.edit(lambda session: session.correct(self._typed_corrections()))

    def _typed_corrections(self) -> Corrections:
        texts = ((self.corrections[title].text(), unit) for title, unit in _CORRECTIONS.items())
        return Corrections(
            *(parse_quantity(text, unit) if text.strip() else None for text, unit in texts)
        )


def _facts(session: Session) -> list[str]:
    setup = session.setup
    facts = {
        "File": session.path.name,
        "Origin": f"{setup.origin}, {session.status}. {session.reason}".strip(),
        "Started": setup.started and f"{setup.started.astimezone():%Y-%m-%d %H:%M}",
        "Model": setup.model and setup.model.name,
        "Dataset": setup.dataset and setup.dataset.name,
        "Meter": setup.meter and str(setup.meter.identity),
    }
    return [f"{title}: {fact}" for title, fact in facts.items() if fact]
