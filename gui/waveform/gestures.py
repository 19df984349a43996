"""What the mouse does on the lanes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent

from core.samples import Channel
from gui.state.workspace import Workspace
from gui.waveform.lanes import Lanes
from gui.waveform.marks import Marks, MovableLevel, windows_between
from gui.waveform.strips import nearest_text
from gui.waveform.viewport import Viewport
from recordings.annotations import Marker

ZOOM_STEP = 1.3
PAN_STEP = 0.1
_WHEEL_NOTCH = 120
_SNAP_PX = 10
_GRIP_PX = 5
_SHIFT = Qt.KeyboardModifier.ShiftModifier


class Gestures(QObject):
    pointer_moved = Signal(object)  # A QPointF, or None once it has left.
    scale_changed = Signal()
    note_wanted = Signal()

    def __init__(
        self, lanes: Lanes, viewport: Viewport, marks: Marks, workspace: Workspace
    ) -> None:
        super().__init__(lanes)
        self._lanes = lanes
        self._viewport = viewport
        self._marks = marks
        self._workspace = workspace
        self._pressed = QPointF()
        self._moved = False
        self._drag: Callable[[QPointF], None] | None = None
        self._marking = False
        lanes.viewport().installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QWheelEvent):
            self._turn_wheel(event)
        elif not isinstance(event, QMouseEvent):
            if event.type() == QEvent.Type.Leave:
                self.pointer_moved.emit(None)
            return False
        elif event.type() == QEvent.Type.MouseMove:
            self._move(event.position())
        elif event.button() != Qt.MouseButton.LeftButton or self._lanes.shown is None:
            pass
        elif event.type() == QEvent.Type.MouseButtonPress:
            self._press(event.position(), bool(event.modifiers() & _SHIFT))
        elif event.type() == QEvent.Type.MouseButtonDblClick:
            self._double_click(event.position())
        else:
            self._release(event.position().x())
        return True

    def snapped_s(self, x: float) -> float:
        """The time at a pixel: a nearby edge of an inference or a line, or else a sample's."""
        frame, shown = self._lanes.shown, self._workspace.shown
        assert frame is not None
        sample = self._lanes.time_at(x) * frame.rate_hz
        reach = _SNAP_PX * self._lanes.seconds_per_pixel * frame.rate_hz
        edges = np.concatenate((frame.pulses, *frame.lines.values())).ravel()
        if shown is not None:
            near = shown.inferences[
                windows_between(shown.inferences, sample - reach, sample + reach)
            ]
            edges = np.concatenate((edges, near["start"], near["stop"]))
        distances = np.abs(edges - sample)
        if len(edges) and distances.min() <= reach:
            sample = edges[distances.argmin()]
        return min(max(round(float(sample)) / frame.rate_hz, 0), self._viewport.duration_s)

    def inference_at(self, x: float) -> int | None:
        frame, shown = self._lanes.shown, self._workspace.shown
        if frame is None or shown is None:
            return None
        sample = self._lanes.time_at(x) * frame.rate_hz
        rows = windows_between(shown.inferences, sample, sample)
        return int(rows[0]) if len(rows) else None

    def _turn_wheel(self, event: QWheelEvent) -> None:
        # Some systems turn Shift and the wheel into a sideways turn.
        sideways, upright = event.angleDelta().x(), event.angleDelta().y()
        notches = max(sideways, upright, key=abs) / _WHEEL_NOTCH
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            lane = self._lanes.lane_at(event.position().y())
            lane.zoom(ZOOM_STEP**-notches, lane.plot.vb.mapSceneToView(event.position()).y())
            self.scale_changed.emit()
        elif event.modifiers() & _SHIFT or abs(sideways) > abs(upright):
            self._viewport.pan(-notches * PAN_STEP)
        else:
            area = self._lanes.area
            across = (event.position().x() - area.left()) / area.width()
            about_s = self._viewport.start_s + across * self._viewport.span_s
            self._viewport.zoom(ZOOM_STEP**-notches, about_s)

    def _grip_at(self, x: float) -> tuple[Marker, float | None] | None:
        """The marker with a line at this pixel, and the time of its other line."""
        for marker in filter(None, (self._marks.selection, *self._marks.markers)):
            ends = (marker.time_s, marker.stop_s)
            for held_s, other_s in (ends, ends[::-1]):
                if held_s is not None and abs(self._lanes.x_of(held_s) - x) <= _GRIP_PX:
                    return marker, other_s
        return None

    def _level_at(self, y: float) -> MovableLevel | None:
        lane = self._lanes.lanes[Channel.CURRENT]
        levels = self._marks.shown_levels if self._lanes.lane_at(y) is lane else ()
        return next((it for it in levels if abs(lane.y_of(it.current_a) - y) <= _GRIP_PX), None)

    def _press(self, place: QPointF, shifted: bool) -> None:
        x = place.x()
        self._lanes.setFocus()
        self._pressed, self._moved = place, False
        grip = self._grip_at(x)
        self._marking = shifted or grip is not None
        if shifted:
            self._viewport.pause()
            anchor_s = self.snapped_s(x)
            self._drag = lambda to: self._move_marker(Marker(anchor_s), anchor_s, to.x())
        elif grip is not None:
            self._marks.lift(grip[0])
            self._drag = lambda to: self._move_marker(*grip, to.x())
        elif level := self._level_at(place.y()):
            self._drag = lambda to: self._move_level(level, to.y())
        else:
            start_s, pixel_s = self._viewport.start_s, self._lanes.seconds_per_pixel
            self._drag = lambda to: self._viewport.show(
                start_s + (x - to.x()) * pixel_s, self._viewport.span_s
            )

    def _move_level(self, level: MovableLevel, y: float) -> None:
        current_a = float(f"{self._lanes.lanes[Channel.CURRENT].value_at(y):.3g}")
        if current_a > 0:
            self._marks.dragged_level = replace(level, current_a=current_a)

    def _move_marker(self, marker: Marker, other_s: float | None, x: float) -> None:
        time_s = self.snapped_s(x)
        if other_s is None or other_s == time_s:
            self._marks.select(replace(marker, time_s=time_s, stop_s=None))
        else:
            start_s, stop_s = sorted((time_s, other_s))
            self._marks.select(replace(marker, time_s=start_s, stop_s=stop_s))

    def _move(self, place: QPointF) -> None:
        if self._drag is None:
            shape = Qt.CursorShape
            cursor = shape.SplitVCursor if self._level_at(place.y()) else shape.CrossCursor
            self._lanes.viewport().setCursor(
                shape.SplitHCursor if self._grip_at(place.x()) else cursor
            )
        elif self._moved or (place - self._pressed).manhattanLength() > _GRIP_PX:
            self._moved = True
            self._drag(place)
        self.pointer_moved.emit(place)

    def _release(self, x: float) -> None:
        if self._drag is None:
            return
        self._drag = None
        if self._marking:
            self._marks.drop(keep=self._moved)
        elif level := self._marks.dragged_level:
            self._marks.dragged_level = None
            level.move(level.current_a)
        elif not self._moved:
            self._click(x)

    def _click(self, x: float) -> None:
        if (row := self.inference_at(x)) is not None:
            self._workspace.choose_inference(row, go_there=False)
        if (shown := self._workspace.shown) is not None and shown.text_lines:
            nearest = nearest_text(shown.text_lines, self._lanes.time_at(x))
            self._workspace.choose_text(nearest, go_there=False)

    def _double_click(self, place: QPointF) -> None:
        if place.x() < self._lanes.area.left():
            self._lanes.lane_at(place.y()).unlock()
            self.scale_changed.emit()
        elif self._grip_at(place.x()):
            self.note_wanted.emit()
        elif (row := self.inference_at(place.x())) is not None:
            self._workspace.choose_inference(row)
