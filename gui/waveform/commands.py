"""The waveform's keys, which are also its menu."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from core.errors import InputError
from core.samples import Channel
from core.units import format_quantity
from gui.dialogs.form_dialog import FormDialog
from gui.dialogs.states import StateDialog
from gui.state.workspace import Workspace
from gui.waveform.gestures import PAN_STEP, ZOOM_STEP
from gui.waveform.lane import Lane
from gui.waveform.view import WaveformView
from gui.waveform.viewport import Mode
from gui.widgets.controls import action
from gui.widgets.fields import QuantityField, entry, labelled
from gui.widgets.wording import reporting
from recordings.annotations import Marker


class WaveformCommands:
    def __init__(self, panel: QWidget, view: WaveformView, workspace: Workspace) -> None:
        self._panel = panel
        self._view = view
        self._workspace = workspace
        self.menu = QMenu(panel)
        self._add_navigation()
        self._add_markers()
        self._add_display()
        view.gestures.note_wanted.connect(self._write_note)

    def _add(
        self, menu: QMenu, text: str, run: Callable[[], object], *keys: str, local: bool = False
    ) -> QAction:
        """A `local` key means something else in other panels, so it needs the focus here."""
        command = action(self._panel, text, run, *keys)
        menu.addAction(command)
        if local:
            command.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            self._view.lanes.addAction(command)
        return command

    def _add_switch(self, text: str, on: bool, turn: Callable[[bool], object]) -> QAction:
        switch = self.menu.addAction(text)
        switch.setCheckable(True)
        switch.setChecked(on)
        switch.toggled.connect(turn)
        switch.toggled.connect(self._view.redraw)
        return switch

    def _add_navigation(self) -> None:
        viewport, menu = self._view.viewport, self.menu
        self._add(menu, "Pause the view", self.toggle_pause, "Space", local=True)
        self._add(menu, "Follow live", self.follow, "Shift+Space", local=True)
        self._add(menu, "Show all", viewport.show_all, "Home", "*", local=True)
        moves = menu.addMenu("Zoom and pan")
        self._add(moves, "Zoom in", partial(self._zoom, 1 / ZOOM_STEP), "Up", "+", local=True)
        self._add(moves, "Zoom out", partial(self._zoom, ZOOM_STEP), "Down", "-", local=True)
        for text, key, spans in (("Earlier", "Left", -PAN_STEP), ("Later", "Right", PAN_STEP)):
            self._add(moves, text, partial(viewport.pan, spans), key, f"Shift+{key}", local=True)
        menu.addSeparator()
        self._add(menu, "Next inference", partial(self.step, 1), "N")
        self._add(menu, "Previous inference", partial(self.step, -1), "P")
        self._add(menu, "Slowest inference", self.go_to_slowest, "W")
        menu.addSeparator()

    def _add_markers(self) -> None:
        marks, menu = self._view.marks, self.menu
        self._add(menu, "Add a marker", self._add_single, "S")
        self._add(menu, "Add a pair", self._add_pair, "D")
        self._add(menu, "Write a note on the selection…", self._write_note, "T")
        self._add(menu, "Name the selection as a state…", self._name_state, "M")
        self._add(menu, "Remove the selected marker", marks.remove_selected, "Del", local=True)
        numbers = menu.addMenu("Go to marker")
        for number in range(1, 10):
            self._add(numbers, f"Marker {number}", partial(self._go_to, number), str(number))
        self._add(menu, "Zoom to the selection", self._zoom_to_selection, "Alt+Z")
        self._add(menu, "Drop the selection", lambda: marks.select(None), "Esc")
        menu.addSeparator()

    def _add_display(self) -> None:
        view, lanes = self._view, self._view.lanes.lanes
        for channel in (Channel.POWER, Channel.VOLTAGE):
            show = partial(self._show_lane, channel)
            self._add_switch(f"{channel.capitalize()} lane", channel in view.channels, show)
        unused = partial(setattr, view.strips, "shows_unused_lines")
        self._add_switch("Logic lines that never change", False, unused)
        self._add_switch("Layers as bands", True, partial(setattr, view.overlay, "show_layers"))
        self.logarithmic = self._add_switch("Logarithmic axis", False, self._set_logarithmic)
        scales = self.menu.addMenu("Vertical scale")
        self._add(scales, "Automatic", partial(self._rescale, Lane.unlock))
        self._add(scales, "Locked", partial(self._rescale, lambda lane: lane.lock(*lane.limits)))
        for channel, lane in lanes.items():
            self._add(scales, f"Type the {channel} range…", partial(self._type_range, lane))
        self._add(self.menu, "Copy the statistics", view.statistics.copy, "Ctrl+C", local=True)

    def toggle_pause(self) -> None:
        if self._view.viewport.mode is Mode.FIXED:
            self.follow()
        else:
            self._view.viewport.pause()

    def follow(self) -> None:
        if self._view.live:
            self._view.viewport.follow()

    def step(self, direction: int) -> None:
        """From the chosen inference, or else from where the view is."""
        shown, waveform = self._workspace.shown, self._view.waveform
        if shown is None:
            return
        starts, chosen = shown.inferences["start"], self._workspace.chosen_row
        rows = np.flatnonzero(starts >= 0) if waveform else np.arange(len(starts))
        if chosen is not None:
            rows = rows[direction * rows > direction * chosen]
        elif waveform is not None:
            view = self._view.viewport
            edge = (view.start_s if direction > 0 else view.stop_s) * waveform.rate_hz
            rows = rows[direction * starts[rows] >= direction * edge]
        if len(rows):
            self._workspace.choose_inference(int(rows[0 if direction > 0 else -1]))

    def go_to_slowest(self) -> None:
        rows = self._workspace.rows
        if rows is not None and (slowest := rows.slowest()) is not None:
            self._workspace.choose_inference(slowest)

    def _zoom(self, factor: float) -> None:
        viewport = self._view.viewport
        viewport.zoom(factor, viewport.start_s + viewport.span_s / 2)

    def _pointer_x(self) -> float:
        pointer, area = self._view.overlay.pointer, self._view.lanes.area
        return pointer.x() if pointer is not None and area.contains(pointer) else area.center().x()

    def _add_single(self) -> None:
        if self._view.exposed and self._view.lanes.shown is not None:
            self._view.marks.add(Marker(self._view.gestures.snapped_s(self._pointer_x())))

    def _add_pair(self) -> None:
        """Around the inference under the pointer, or else around the pointer."""
        view, x = self._view, self._pointer_x()
        if not view.exposed or view.lanes.shown is None or self._workspace.shown is None:
            return
        if (row := view.gestures.inference_at(x)) is not None:
            window, rate_hz = self._workspace.shown.inferences[row], view.lanes.shown.rate_hz
            ends_s = [int(window[end]) / rate_hz for end in ("start", "stop")]
        else:
            reach = view.lanes.area.width() / 10
            ends_s = [view.gestures.snapped_s(x + offset) for offset in (-reach, reach)]
        view.marks.add(Marker(ends_s[0], ends_s[1]))

    def _write_note(self) -> None:
        if self._view.marks.selection is None:
            self._add_single()
        marker, shown = self._view.marks.selection, self._workspace.shown
        if marker is None:
            return

        def save() -> None:
            if self._workspace.shown is not shown:
                raise InputError("Another recording is in view now. Go back to the marker's own.")
            self._view.marks.annotate(marker, note.text().strip())

        note = entry("Note")
        note.setText(marker.text)
        FormDialog(self._panel, "Note on the marker", labelled(("Note", note)), "Save", save)

    def _name_state(self) -> None:
        with reporting(self._workspace.failed):
            StateDialog(self._panel, self._workspace, self._view.marks.range_s)

    def _go_to(self, number: int) -> None:
        for marker in self._view.marks.markers[number - 1 : number]:
            self._view.marks.select(marker)
            self._zoom_to_selection()

    def _zoom_to_selection(self) -> None:
        marks = self._view.marks
        if marks.range_s is not None:
            self._view.viewport.frame(*marks.range_s)
        elif marks.selection is not None:
            self._view.viewport.centre(marks.selection.time_s)

    def _show_lane(self, channel: Channel, shown: bool) -> None:
        (self._view.channels.add if shown else self._view.channels.discard)(channel)

    def _set_logarithmic(self, logarithmic: bool) -> None:
        for channel in (Channel.CURRENT, Channel.POWER):
            self._view.lanes.lanes[channel].set_logarithmic(logarithmic)

    def _rescale(self, change: Callable[[Lane], object]) -> None:
        for lane in self._view.lanes.visible_lanes:
            change(lane)
        self._view.redraw()

    def _type_range(self, lane: Lane) -> None:
        def apply() -> None:
            low, high = (field.required_value() for field in (bottom, top))
            if low >= high:
                raise InputError("The top of the range must be above its bottom.")
            if lane.logarithmic and low <= 0:
                raise InputError("A logarithmic axis must begin above zero.")
            lane.lock(low, high)
            self._view.redraw()

        bottom, top = QuantityField("Bottom", lane.unit), QuantityField("Top", lane.unit)
        for field, limit in zip((bottom, top), lane.limits, strict=True):
            field.setText(format_quantity(limit, lane.unit))
        form = labelled(("Top", top), ("Bottom", bottom))
        FormDialog(self._panel, f"Range of the {lane.name.lower()} lane", form, "Set", apply)
