"""Keeps the lanes, the minimap and the statistics in step with the recording in view."""

import time
from functools import partial

from PySide6.QtCore import QObject, QPointF, Qt, QTimer

from analysis.energy.ranges import RangeSummary
from core.samples import Channel, Envelope, Waveform
from gui.state.live import LiveRecording
from gui.state.reader import Reader
from gui.state.workspace import Workspace
from gui.waveform.frame import Frame, read_frame, read_summaries, sample_range
from gui.waveform.gestures import Gestures
from gui.waveform.lanes import Lanes
from gui.waveform.marks import Marks
from gui.waveform.minimap import Minimap
from gui.waveform.overlay import Overlay
from gui.waveform.statistics import Statistics
from gui.waveform.strips import StripMaker
from gui.waveform.viewport import Mode, Viewport

_LIVE_SUMMARY_PERIOD_S = 0.4  # Digits that change faster cannot be read.
_MINIMAP_COLUMNS = 600
_FRAME_MS = 15


class WaveformView(QObject):
    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.channels = {Channel.CURRENT}
        self.in_hours = False
        self.exposed = False
        self.viewport = Viewport(self)
        self.marks = Marks(workspace, self)
        self.lanes = Lanes()
        self.strips = StripMaker(workspace)
        self.minimap = Minimap(self.viewport)
        self.statistics = Statistics()
        self.overlay = Overlay(self.lanes, self.marks, workspace)
        self.gestures = Gestures(self.lanes, self.viewport, self.marks, workspace)
        self.lanes.paint_over = self.overlay.paint
        self._frames = Reader(self, self._draw, self._refuse_frame)
        self._summaries = Reader(self, self._show_summaries, lambda error: None)
        self._overviews = Reader(self, self.minimap.draw, lambda error: None)
        self._frame_timer = QTimer(self, singleShot=True, interval=0)
        self._frame_timer.timeout.connect(self._read_frame)
        self._glided_s = 0.0
        self._glide_timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer, interval=_FRAME_MS)
        self._glide_timer.timeout.connect(self._glide)
        self.viewport.changed.connect(self._follow_viewport)
        self.lanes.restyled.connect(self.redraw)
        self.lanes.sigDeviceRangeChanged.connect(self.redraw)
        self.gestures.scale_changed.connect(self.redraw)
        self.gestures.pointer_moved.connect(self._point_at)
        self.marks.changed.connect(self.summarise)
        self.marks.changed.connect(self.repaint)
        workspace.shown_changed.connect(self._start_over)
        workspace.shown_edited.connect(self.reread)
        workspace.shown_grew.connect(self._grow)
        workspace.rows_changed.connect(self._draw_strips)
        workspace.text_chosen.connect(self.repaint)

    @property
    def waveform(self) -> Waveform | None:
        return self._workspace.shown.waveform if self._workspace.shown else None

    @property
    def live(self) -> bool:
        return isinstance(self._workspace.shown, LiveRecording)

    @property
    def redraw_is_due(self) -> bool:
        return self._frame_timer.isActive()

    def redraw(self) -> None:
        if self.exposed:
            self._frame_timer.start()

    def repaint(self) -> None:
        self.lanes.viewport().update()

    def reread(self) -> None:
        self._read_overview()
        self.summarise()
        self.redraw()

    def summarise(self) -> None:
        if (waveform := self.waveform) is not None:
            view_s = self.viewport.start_s, self.viewport.stop_s
            self._summaries.ask(partial(_summarise, waveform, view_s, self.marks.range_s))

    def _start_over(self) -> None:
        for reader in (self._frames, self._summaries, self._overviews):
            reader.forget()
        self.lanes.clear_frame()
        self.strips.start_over()
        self.minimap.draw(None)
        self._show_summaries([None, None])
        self.marks.select(None)
        self._measure_recording()
        if self.live:
            self.viewport.follow()
        else:
            self.viewport.show_all()
        self.reread()

    def _grow(self) -> None:
        end_was_in_view = self.viewport.stop_s > self.viewport.duration_s
        self._measure_recording()
        if not self._glide_timer.isActive():
            self._glided_s = time.monotonic()
            self._glide_timer.start()
        if end_was_in_view:
            self.redraw()
        if self.exposed and self._overviews.has_rested(_LIVE_SUMMARY_PERIOD_S):
            self._read_overview()
        if self.exposed and self._summaries.has_rested(_LIVE_SUMMARY_PERIOD_S):
            self.summarise()

    def _follow_viewport(self) -> None:
        """A live view moves over what was read ahead, so a slow read does not hold it up."""
        view, shown = self.viewport, self.lanes.shown
        if shown and self.exposed and view.mode is Mode.LIVE:
            moved = shown.moved_toward(view.start_s, view.stop_s)
            if moved is not shown and moved.stop_s == view.stop_s:
                self.lanes.move_to(moved)
                if self._frames.busy or moved.read_until_s - view.stop_s > view.ahead_s / 2:
                    return
        self.redraw()

    def _glide(self) -> None:
        before_s, self._glided_s = self._glided_s, time.monotonic()
        if not self.viewport.glide(self._glided_s - before_s):
            self._glide_timer.stop()

    def _measure_recording(self) -> None:
        if (waveform := self.waveform) is not None:
            duration_s = waveform.sample_count / waveform.rate_hz
            self.viewport.set_recording(duration_s, waveform.rate_hz, growing=self.live)

    def _read_overview(self) -> None:
        if (waveform := self.waveform) is not None:
            self._overviews.ask(partial(_overview, waveform))

    def _read_frame(self) -> None:
        if (waveform := self.waveform) is None:
            return
        is_power = self._workspace.level_unit == "W"  # Its voltage is only a stand-in.
        wanted = {Channel.CURRENT} if is_power else self.channels
        channels = [channel for channel in waveform.channels if channel in wanted]
        self.lanes.lanes[Channel.CURRENT].show_as(Channel.POWER if is_power else Channel.CURRENT)
        self.lanes.show_lanes(channels)
        width_px, view = max(int(self.lanes.area.width()), 100), self.viewport
        self._frames.ask(
            partial(
                read_frame, waveform, channels, view.start_s, view.stop_s, view.ahead_s, width_px
            )
        )
        if not self.live or view.mode is Mode.FIXED:
            self.summarise()

    def _draw(self, frame: Frame) -> None:
        shown = self._workspace.shown
        assert shown is not None
        # Between a scope's captures, the supply's own meter is all that there is to see.
        scope = shown.setup.meter is not None and not shown.setup.meter.streaming
        readings = shown.supply_readings if scope and len(shown.supply_readings) else None
        frame = frame.moved_toward(self.viewport.start_s, self.viewport.stop_s)
        self.lanes.show_strips(self.strips.strips(frame))
        self.lanes.draw(frame, readings, steady=self.viewport.mode is Mode.LIVE)

    def _draw_strips(self) -> None:
        if self.lanes.shown is not None:
            self.lanes.show_strips(self.strips.strips(self.lanes.shown))
            self.repaint()

    def _refuse_frame(self, error: Exception) -> None:
        # A live recording that has just ended cannot be read, and its session is on its way.
        if not self.live:
            self._workspace.failed.emit(error)

    def _show_summaries(self, summaries: list[RangeSummary | None]) -> None:
        for name, summary in zip(("View", "Selection"), summaries, strict=True):
            self.statistics.show_range(name, summary, self.in_hours, self._workspace.level_unit)

    def _point_at(self, place: QPointF | None) -> None:
        self.overlay.pointer = place
        self.repaint()


def _overview(waveform: Waveform) -> Envelope | None:
    count = waveform.sample_count
    return waveform.envelope(Channel.CURRENT, 0, count, _MINIMAP_COLUMNS) if count else None


def _summarise(
    waveform: Waveform, *ranges_s: tuple[float, float] | None
) -> list[RangeSummary | None]:
    ranges = [sample_range(waveform, *range_s) if range_s else (0, 0) for range_s in ranges_s]
    summaries = iter(read_summaries(waveform, *(each for each in ranges if each[1] > each[0])))
    return [next(summaries) if stop > start else None for start, stop in ranges]
