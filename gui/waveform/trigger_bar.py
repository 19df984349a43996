"""The controls of the trigger, and the search for its events."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from core.errors import InputError
from core.samples import Waveform
from core.units import format_quantity
from gui.state.live import LiveRecording
from gui.state.reader import Reader
from gui.state.workspace import Workspace
from gui.waveform.trigger import Edge, Trigger
from gui.waveform.viewport import Mode, Viewport
from gui.widgets.controls import Choice, button, row
from gui.widgets.fields import QuantityField
from gui.widgets.text import Label, Readout

_LEVEL_A = 0.005
_PRE_TRIGGERS = (0.1, 0.25, 0.5, 0.75)


class TriggerBar(QWidget):
    """Armed on a live recording, it holds the view on each event. On a saved one it steps."""

    changed = Signal()

    def __init__(self, workspace: Workspace, viewport: Viewport) -> None:
        super().__init__()
        self._workspace = workspace
        self._viewport = viewport
        self._reader = Reader(self, self._take_event, lambda error: None)
        self._trigger: Trigger | None = None
        self._searched_to: int | None = None  # None unless armed.
        self._last_event: tuple[float, int] | None = None  # Where the view began, and the sample.
        self.edge = Choice(Edge, characters=14)
        self.level = QuantityField("Trigger level", "A", format_quantity(_LEVEL_A, "A"))
        self.level.setMaximumWidth(70)
        self.pre_trigger = Choice((f"{100 * share:.0f} %" for share in _PRE_TRIGGERS), 4)
        self.repeat = QCheckBox("Repeat")
        self.repeat.setChecked(True)
        self.arm_button = button("Arm", self.arm)
        self.status = Readout("muted")
        before = Label("Pre-trigger", "muted")
        parts = (self.edge, self.level, before, self.pre_trigger, self.repeat, self.arm_button)
        self.setLayout(row(*parts, (self.status, 1)))
        self.edge.currentIndexChanged.connect(self._read_controls)
        self.pre_trigger.currentIndexChanged.connect(self._read_controls)
        self.level.textChanged.connect(self._read_controls)
        workspace.shown_changed.connect(self._restart)
        for change in (workspace.shown_changed, workspace.shown_edited):
            change.connect(self._take_unit)
        workspace.shown_grew.connect(self._search)
        self.hide()
        self._read_controls()

    @property
    def level_a(self) -> float | None:
        if self.isHidden() or self._trigger is None or self._trigger.edge is Edge.MARKER:
            return None
        return self._trigger.level_a

    def _take_unit(self) -> None:
        if (unit := self._workspace.level_unit) != self.level.unit:
            self.level.unit = unit
            self.level.setPlaceholderText(format_quantity(_LEVEL_A, unit))
            self.level.clear()

    def open(self, opened: bool) -> None:
        self.setVisible(opened)
        self.disarm()
        self.changed.emit()

    def arm(self) -> None:
        waveform = self._workspace.shown.waveform if self._workspace.shown else None
        if waveform is None or self._trigger is None:
            return
        view = self._viewport
        if self._live:
            self._searched_to = waveform.sample_count
        elif self._last_event is not None and self._last_event[0] == view.start_s:
            self._searched_to = self._last_event[1] + 1
        else:
            self._searched_to = round(view.start_s * waveform.rate_hz)
        if view.mode is Mode.ALL and not self._live:
            view.show(0, view.span_s / 100)  # Or the view could not move to the event.
        self.status.say("Waiting…", "muted")
        self._search()

    def disarm(self) -> None:
        self._searched_to = None
        self._reader.forget()
        if self._trigger is not None:
            self.status.say("", "muted")

    @property
    def _live(self) -> bool:
        return isinstance(self._workspace.shown, LiveRecording)

    def _restart(self) -> None:
        armed = self._searched_to is not None
        self.disarm()
        self._last_event = None
        self.arm_button.setText("Arm" if self._live else "Find next")
        self.repeat.setVisible(self._live)
        if armed and self._live:
            self._searched_to = 0

    def _read_controls(self) -> None:
        edge = list(Edge)[self.edge.currentIndex()]
        self.level.setEnabled(edge is not Edge.MARKER)
        try:
            level_a = self.level.required_value() if self.level.text() else _LEVEL_A
        except InputError as error:
            self._trigger = None
            self.status.say(str(error), "bad")
        else:
            self._trigger = Trigger(edge, level_a, _PRE_TRIGGERS[self.pre_trigger.currentIndex()])
            self.status.say("", "muted")
        self.arm_button.setEnabled(self._trigger is not None)
        self.changed.emit()

    def _search(self) -> None:
        waveform = self._workspace.shown.waveform if self._workspace.shown else None
        trigger, start = self._trigger, self._searched_to
        if waveform is None or trigger is None or start is None or self._reader.busy:
            return
        # A live event is shown only once all that follows it in the view has been recorded.
        after_s = (1 - trigger.pre_trigger) * self._viewport.span_s if self._live else 0
        stop = waveform.sample_count - round(after_s * waveform.rate_hz)
        self._reader.ask(partial(_find, trigger, waveform, start, stop))

    def _take_event(self, found: tuple[Trigger, float, int | None, int]) -> None:
        trigger, rate_hz, event, stop = found
        if event is None and not self._live:
            self.disarm()
            self.status.say("There is no later event.", "muted")
        elif event is None and trigger.edge is not Edge.MARKER:
            # A marker's rise is reported only when its pulse has ended, so that search stays.
            self._searched_to = max(stop, self._searched_to or 0)
        elif event is not None:
            view = self._viewport
            view.show(event / rate_hz - trigger.pre_trigger * view.span_s, view.span_s)
            self._last_event = view.start_s, event
            self._searched_to = stop if self._live and self.repeat.isChecked() else None
            self.status.say(f"Triggered at {event / rate_hz:.4f} s", "muted")


def _find(
    trigger: Trigger, waveform: Waveform, start: int, stop: int
) -> tuple[Trigger, float, int | None, int]:
    return trigger, waveform.rate_hz, trigger.find(waveform, start, stop), stop
