"""The table of the board's states. A click on one steps through its occurrences."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from analysis.application.results import ApplicationAnalysis
from core.units import format_quantity
from gui.dialogs.states import StateDialog
from gui.state.workspace import Workspace
from gui.waveform.marks import Marks, MovableLevel
from gui.widgets.controls import MARGIN, Placeholder, button, column, row
from gui.widgets.fields import QuantityField
from gui.widgets.grid import Grid
from gui.widgets.panel import Panel
from gui.widgets.text import Label, Readout, as_html
from gui.widgets.wording import reporting
from recordings.annotations import LevelState, StateDefinition
from recordings.session import Session
from reports.sections.application import state_table


class StatesPanel(Panel):
    def __init__(self, workspace: Workspace, marks: Marks) -> None:
        super().__init__("States", workspace.evaluation_changed, workspace.shown_changed)
        self._workspace = workspace
        self._marks = marks
        self._place: tuple[str, int] | None = None  # The state and the occurrence in view.
        self.table = Grid("States", text_columns=2)
        self.table.select_whole_rows()
        self.wake_level = QuantityField("Awake above", "A")
        self.wake_level.setToolTip(
            "Drag its line in the waveform, or type it. Empty, it is found automatically."
        )
        self.wake_level.setMaximumWidth(90)
        self.caption = Readout("muted")
        self.new_button = button(
            "New…", self.add_state, "slim", "From a line, the log, a level, or the selected range"
        )
        self.change_button = button("Change…", lambda: self._open_dialog(self._definition), "slim")
        self.remove_button = button("Remove", self._remove, "slim")
        self._steppers = [
            button(text, partial(self._step, by), "slim")
            for text, by in (("Previous", -1), ("Next", 1))
        ]
        editing = (self.new_button, self.change_button, self.remove_button)
        tools = row(
            *editing,
            Label("Awake above", "muted"),
            self.wake_level,
            (self.caption, 1),
            *self._steppers,
        )
        self._content = Placeholder(self.table)
        self.setLayout(column(tools, (self._content, 1), margin=MARGIN // 2, spacing=3))
        self.table.clicked.connect(lambda: self._step(1))
        self.table.selectionModel().selectionChanged.connect(self._enable)
        self.wake_level.editingFinished.connect(self._type_wake_level)
        workspace.shown_changed.connect(self._start_over)

    @property
    def _application(self) -> ApplicationAnalysis | None:
        session = self._workspace.shown_evaluation
        return session.analysis.application if session else None

    @property
    def _row(self) -> int | None:
        """Of the selected state. The last row of the table is their sum."""
        count = len(self._application.states) if self._application else 0
        return next((line for line in self.table.selected_rows() if line < count), None)

    @property
    def _definition(self) -> StateDefinition | None:
        session, application, index = self._workspace.session, self._application, self._row
        if session is None or application is None or index is None:
            return None
        return next(
            (it for it in session.states if it.name == application.states[index].name), None
        )

    def is_blank(self) -> bool | None:
        session, application = self._workspace.session, self._application
        if session is None or session.waveform is None:
            return True
        if session.setup.model is None:
            return False
        return None if application is None else not application.states

    def set_exposed(self, exposed: bool) -> None:
        super().set_exposed(exposed)
        self._show_levels()

    def refresh(self) -> None:
        session, evaluated = self._workspace.session, self._workspace.shown_evaluation
        self._show_levels()
        self._enable()
        if session is None or evaluated is None:
            self._content.explain(self._workspace.why_no_results())
            return
        application = evaluated.analysis.application
        unit = self.wake_level.unit = self._workspace.level_unit
        for show, level_a in (
            (self.wake_level.setText, session.wake_level_a),
            (self.wake_level.setPlaceholderText, application.wake_level_a),
        ):
            show(format_quantity(level_a, unit, 3) if level_a else "")
        self._content.explain(
            None
            if application.states
            else "No wakes were found. Type the level of a wake, or add a state."
        )
        if application.states:
            table = state_table(evaluated)
            header = [title.replace("\n", ", ") for title in table.header]
            self.table.fill(header, len(table.rows), lambda at, column: table.rows[at][column])
            columns = zip(header, *table.rows, strict=True)
            self.table.share_width([max(map(str, texts), key=len) for texts in columns])
            self.table.setToolTip(as_html(table.caption))
            if self._place is None:
                self.caption.setText("Click a state to step through it.")

    def add_state(self) -> None:
        self._open_dialog(None)

    def _open_dialog(self, state: StateDefinition | None) -> None:
        with reporting(self._workspace.failed):
            StateDialog(self, self._workspace, self._marks.range_s, state)

    def _remove(self) -> None:
        if (state := self._definition) is not None:
            self._workspace.edit(lambda session: session.remove_state(state.name))

    def _start_over(self) -> None:
        self._place = None
        self.table.clearSelection()

    def _enable(self) -> None:
        for control in (self.change_button, self.remove_button):
            control.setEnabled(self._definition is not None)
        for control in self._steppers:
            control.setEnabled(self._row is not None)

    def _step(self, direction: int) -> None:
        session, application, index = self._workspace.session, self._application, self._row
        if session is None or session.waveform is None or application is None or index is None:
            return
        state = application.states[index]
        if not (count := len(state.occurrences)):
            return
        name, last = self._place or ("", 0)
        number = (last + direction) % count if name == state.name else 0
        self._place = state.name, number
        self.caption.setText(f"{state.name}: {number + 1:,} of {count:,}")
        self._workspace.range_chosen.emit(
            *(state.occurrences[number] / session.waveform.rate_hz).tolist()
        )

    def _type_wake_level(self) -> None:
        if self.wake_level.isModified():
            self.wake_level.setModified(False)
            self._workspace.edit(lambda session: session.set_wake_level(self.wake_level.value()))

    def _show_levels(self) -> None:
        session, application, levels = self._workspace.session, self._application, []

        def movable(
            name: str, level_a: float, save: Callable[[Session, float], object]
        ) -> MovableLevel:
            return MovableLevel(
                name, level_a, lambda to_a: self._workspace.edit(lambda it: save(it, to_a))
            )

        if self.exposed and session is not None and application is not None:
            if wake_a := session.wake_level_a or application.wake_level_a:
                levels.append(movable("awake above", wake_a, Session.set_wake_level))
            levels += [
                movable(f"{state.name} above", state.above_a, partial(_move_level, state))
                for state in session.states
                if isinstance(state, LevelState)
            ]
        self._marks.show_levels(self.title, levels)


def _move_level(state: LevelState, session: Session, level_a: float) -> None:
    session.set_state(replace(state, above_a=level_a))
