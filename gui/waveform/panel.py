"""The Waveform panel: its tools, the lanes, the minimap and the statistics."""

import math
from collections.abc import Callable

from PySide6.QtWidgets import QToolButton

from core.units import format_quantity
from gui.state.workspace import Workspace
from gui.waveform.commands import WaveformCommands
from gui.waveform.lanes import axis_width_px
from gui.waveform.marks import MovableLevel
from gui.waveform.trigger_bar import TriggerBar
from gui.waveform.view import WaveformView
from gui.waveform.viewport import Mode
from gui.widgets.controls import Choice, Placeholder, column, holding, row, tool
from gui.widgets.panel import Panel
from gui.widgets.text import Readout
from recordings.annotations import Marker

_SPANS_S = (0.001, 0.01, 0.1, 1, 3, 10, 60, 600)
_HINT = "Wheel zooms, drag pans, Shift+drag measures, and a click picks an inference."


def _tool(
    text: str, tip: str, on_click: Callable[[], object], latches: bool = False
) -> QToolButton:
    result = tool(text, tip, latches=latches)
    result.clicked.connect(lambda: on_click())
    return result


class WaveformPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Waveform", workspace.shown_changed, workspace.rows_changed)
        self._workspace = workspace
        self._axis_was_chosen = False
        self.view = view = WaveformView(workspace, self)
        self.commands = commands = WaveformCommands(self, view, workspace)
        self.trigger = TriggerBar(workspace, view.viewport)
        self.caption = Readout("muted")
        self.live_button = _tool(
            "Live", "Follow the newest samples (Space pauses)", self._toggle_live, latches=True
        )
        self.span = Choice((format_quantity(span_s, "s") for span_s in _SPANS_S), 7)
        self.span.setAccessibleName("Span")
        self.span.setToolTip("The span of time in view")
        self.trigger_button = _tool(
            "Trigger", "Hold the view on an event", self._toggle_trigger, latches=True
        )
        logarithmic = _tool(
            "Log axis", "A logarithmic axis", commands.logarithmic.trigger, latches=True
        )
        self._steppers = (
            _tool("Previous", "Previous inference (P)", lambda: commands.step(-1)),
            _tool("Next", "Next inference (N)", lambda: commands.step(1)),
            _tool("Slowest", "Slowest inference (W)", commands.go_to_slowest),
        )
        tools = row(
            self.live_button,
            self.span,
            _tool("All", "Show the whole recording (Home)", view.viewport.show_all),
            logarithmic,
            self.trigger_button,
            None,
            *self._steppers,
            spacing=4,
        )
        strip = row(view.minimap)
        strip.setContentsMargins(axis_width_px(view.lanes), 0, 4, 0)
        parts = (tools, self.trigger, strip, (view.lanes, 1), view.statistics, self.caption)
        self._content = Placeholder(holding(column(*parts, margin=8, spacing=3)))
        self.setLayout(column(self._content))
        self.setFocusProxy(view.lanes)
        view.lanes.more_menu = commands.menu
        commands.logarithmic.toggled.connect(logarithmic.setChecked)
        commands.logarithmic.triggered.connect(self._keep_axis)
        self.span.activated.connect(self._set_span)
        self.trigger.changed.connect(self._show_trigger)
        view.viewport.changed.connect(self._show_viewport)
        view.marks.changed.connect(self.invalidate)
        workspace.inference_chosen.connect(self._show_inference)
        workspace.range_chosen.connect(self._show_range)
        workspace.text_chosen.connect(self._show_text)
        workspace.shown_grew.connect(self._explain)

    @property
    def behind(self) -> bool:
        return super().behind or self.view.redraw_is_due

    def set_exposed(self, exposed: bool) -> None:
        self.view.exposed = exposed
        super().set_exposed(exposed)
        if exposed:
            self.view.reread()

    def set_in_hours(self, in_hours: bool) -> None:
        self.view.in_hours = in_hours
        self.view.summarise()

    def is_blank(self) -> bool:
        return self._workspace.session is not None and self.view.waveform is None

    def refresh(self) -> None:
        self._explain()
        if not self._axis_was_chosen and (analysis := self._workspace.shown_analysis):
            cycles = analysis.application.cycles  # Sleep and wake lie decades apart.
            self.commands.logarithmic.setChecked(cycles is not None and cycles.really_sleeps)
        for stepper in self._steppers:
            stepper.setVisible(bool(self._workspace.rows))
        self.live_button.setVisible(self.view.live)
        self._show_viewport()
        rows, chosen = self._workspace.rows, self._workspace.chosen_row
        if rows is None or chosen is None or chosen >= len(rows):
            self.caption.say(_HINT, "muted")
        elif (window := self._window_of(chosen)) is None:
            self.caption.say(f"{rows.describe(chosen)}  ·  not captured by the meter", "")
        elif (selection := self.view.marks.range_s) == (window.time_s, window.stop_s):
            self.caption.say(rows.describe(chosen), "")
        else:
            self.caption.say("" if selection else _HINT, "muted")

    def _keep_axis(self) -> None:
        self._axis_was_chosen = True

    def _explain(self) -> None:
        if self._workspace.shown is None:
            self._content.explain("The current appears here when you switch on, or open a session.")
        elif self.view.waveform is not None:
            self._content.explain(None)
        elif self.view.live:
            self._content.explain("The meter is not running.")
        else:
            self._content.explain("This session has no waveform.")

    def _window_of(self, row: int) -> Marker | None:
        shown, waveform = self._workspace.shown, self.view.waveform
        if shown is None or waveform is None or shown.inferences["start"][row] < 0:
            return None
        start, stop = (int(shown.inferences[end][row]) for end in ("start", "stop"))
        return Marker(start / waveform.rate_hz, stop / waveform.rate_hz)

    def _show_inference(self, row: int, go_there: bool) -> None:
        self.view.marks.select(self._window_of(row))
        if go_there and self.view.marks.range_s is not None:
            self.trigger.disarm()
            self.view.viewport.frame(*self.view.marks.range_s)

    def _show_range(self, start_s: float, stop_s: float) -> None:
        self.view.marks.select(Marker(start_s, stop_s))
        self.trigger.disarm()
        self.view.viewport.frame(start_s, stop_s)

    def _show_text(self, index: int, go_there: bool) -> None:
        """It zooms in until the lines on each side are apart, but never out."""
        if not go_there or self._workspace.shown is None:
            return
        texts, viewport = self._workspace.shown.text_lines, self.view.viewport
        near = texts[max(index - 1, 0) : index + 2]
        time_s = texts[index].time_s
        apart_s = [gap for each in near if (gap := abs(each.time_s - time_s))]
        span_s = min(
            max(20 * min(apart_s, default=math.inf), 20 * texts[index].uncertainty_s),
            viewport.span_s,
        )
        self.trigger.disarm()
        viewport.show(time_s - span_s / 2, span_s)

    def _show_viewport(self) -> None:
        viewport = self.view.viewport
        self.live_button.setChecked(viewport.mode is Mode.LIVE)
        span = format_quantity(viewport.span_s, "s", 3)
        if span != self.span.placeholderText() or self.span.currentIndex() >= 0:
            self.span.setCurrentIndex(-1)
            self.span.setPlaceholderText(span)
            self.span.update()

    def _set_span(self, index: int) -> None:
        viewport = self.view.viewport
        viewport.zoom(_SPANS_S[index] / viewport.span_s, viewport.start_s + viewport.span_s / 2)
        self._show_viewport()

    def _toggle_live(self) -> None:
        self.trigger.disarm()
        if self.live_button.isChecked():
            self.commands.follow()
        else:
            self.view.viewport.pause()

    def _toggle_trigger(self) -> None:
        self.trigger.open(self.trigger_button.isChecked())

    def _show_trigger(self) -> None:
        def move(level_a: float) -> None:
            self.trigger.level.setText(format_quantity(level_a, self.trigger.level.unit))

        level_a = self.trigger.level_a
        self.view.marks.show_levels(
            "trigger", [] if level_a is None else [MovableLevel("trigger", level_a, move)]
        )
