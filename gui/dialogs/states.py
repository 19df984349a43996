"""Defines a state of the board: by a line, two texts in the log, a level, or the selection."""

from PySide6.QtWidgets import QWidget

from core.errors import InputError
from core.units import format_quantity
from gui.dialogs.form_dialog import FormDialog
from gui.state.workspace import Workspace
from gui.widgets.controls import Choice
from gui.widgets.fields import QuantityField, entry, labelled
from recordings.annotations import LevelState, LineState, RangeState, StateDefinition, TextState

_SOURCES: dict[type[StateDefinition], str] = {
    LineState: "A logic line",
    TextState: "Two texts in the log",
    LevelState: "A level of the waveform",
    RangeState: "The selected range",
}


class StateDialog(FormDialog):
    """It changes `state`, or else adds one. A selection is added to the ranges of its name."""

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        selection_s: tuple[float, float] | None,
        state: StateDefinition | None = None,
    ) -> None:
        session = workspace.session
        if session is None or session.waveform is None:
            raise InputError("States need a saved session that has a waveform.")
        self._workspace = workspace
        self._session = session
        self._old = state
        self._selection_s = selection_s
        inputs = [line.input for line in session.waveform.lines]
        possible = {
            RangeState: selection_s or isinstance(state, RangeState),
            LineState: inputs,
            TextState: session.text_lines,
            LevelState: True,
        }
        self._kinds = [kind for kind, has_what_it_needs in possible.items() if has_what_it_needs]
        self.name = entry("Name", "such as radio")
        self.source = Choice(_SOURCES[kind] for kind in self._kinds)
        self.line, self.polarity = Choice(inputs), Choice(("high", "low"))
        self.start_text = entry("From", "such as TX on")
        self.stop_text = entry("To", "such as TX off")
        unit = workspace.level_unit
        self.above = QuantityField("Above", unit, f"such as 5 m{unit}")
        self.below = QuantityField("Below", unit, "optional")
        self._rows: dict[type[StateDefinition], dict[str, QWidget]] = {
            LineState: {"Line": self.line, "While it is": self.polarity},
            TextState: {"From": self.start_text, "To": self.stop_text},
            LevelState: {"Above": self.above, "Below": self.below},
        }
        particular = (each for rows in self._rows.values() for each in rows.items())
        self._form = labelled(("Name", self.name), ("Defined by", self.source), *particular)
        super().__init__(parent, "State", self._form, "Save", self._save)
        self.source.currentIndexChanged.connect(self._show_rows)
        self._fill(state)
        self._show_rows()

    @property
    def _kind(self) -> type[StateDefinition]:
        return self._kinds[self.source.currentIndex()]

    def _show_rows(self) -> None:
        for kind, rows in self._rows.items():
            for field in rows.values():
                self._form.setRowVisible(field, kind is self._kind)

    def _fill(self, state: StateDefinition | None) -> None:
        if state is None:
            return
        self.name.setText(state.name)
        self.source.setCurrentText(_SOURCES[type(state)])
        match state:
            case LineState():
                self.line.setCurrentText(state.line)
                self.polarity.setCurrentIndex(state.active_low)
            case TextState():
                self.start_text.setText(state.start_text)
                self.stop_text.setText(state.stop_text)
            case LevelState():
                for field, level in ((self.above, state.above_a), (self.below, state.below_a)):
                    field.setText("" if level is None else format_quantity(level, field.unit, 9))

    def _definition(self) -> StateDefinition:
        name = self.name.text().strip()
        if self._kind is LineState:
            return LineState(name, self.line.currentText(), self.polarity.currentText() == "low")
        if self._kind is TextState:
            return TextState(name, self.start_text.text(), self.stop_text.text())
        if self._kind is LevelState:
            return LevelState(name, self.above.required_value(), self.below.value())
        if isinstance(self._old, RangeState):
            return RangeState(name, self._old.ranges_s)
        namesake = self._namesake(name)
        earlier = namesake.ranges_s if isinstance(namesake, RangeState) else ()
        return RangeState(name, tuple(sorted({*earlier, *filter(None, [self._selection_s])})))

    def _namesake(self, name: str) -> StateDefinition | None:
        return next((each for each in self._session.states if each.name == name), None)

    def _save(self) -> None:
        state = self._definition()
        namesake = self._namesake(state.name)
        adds_a_range = isinstance(state, RangeState) and isinstance(namesake, RangeState)
        if self._old is None and namesake and not adds_a_range:
            raise InputError(f'There is already a state "{state.name}". Choose another name.')
        self._session.set_state(state, self._old.name if self._old else None)
        self._workspace.take_edits()
