"""Which stretch of time is in view."""

import math
from enum import Enum, auto

from PySide6.QtCore import QObject, Signal

_FEWEST_SAMPLES = 8
_GLIDE_S = 0.15  # How far a live view lags, so that it moves evenly between blocks of samples.
_LONGEST_GLIDE_S = 0.6
_MOST_SPANS_AHEAD = 0.5
_MARGIN = 0.25  # Of a range that is zoomed to, on each side of it.


class Mode(Enum):
    FIXED = auto()
    LIVE = auto()  # Keeps its span, and ends at the newest sample.
    ALL = auto()


class Viewport(QObject):
    """Times are in seconds, so that the span outlasts a change of meter."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.mode = Mode.ALL
        self.start_s = 0.0
        self.span_s = 1.0
        self.duration_s = 0.0
        self._live_span_s = 1.0
        self._live_stop_s = 0.0
        self._rate_hz = math.inf
        self._growing = False

    @property
    def stop_s(self) -> float:
        return self.start_s + self.span_s

    @property
    def ahead_s(self) -> float:
        """How much of what a live view is about to show is worth reading now."""
        recorded_s = max(self.duration_s - self.stop_s, 0) if self.mode is Mode.LIVE else 0
        return min(recorded_s, _MOST_SPANS_AHEAD * self.span_s)

    def set_recording(self, duration_s: float, rate_hz: float, growing: bool) -> None:
        self.duration_s, self._rate_hz, self._growing = duration_s, rate_hz, growing
        if not 0 <= duration_s - self._live_stop_s < _LONGEST_GLIDE_S:
            self._live_stop_s = duration_s
        self._settle(self.mode, self.start_s, self.span_s)

    def glide(self, elapsed_s: float) -> bool:
        """Move a live view toward the newest sample, and tell whether it has further to go."""
        behind_s = (self.duration_s - self._live_stop_s) * math.exp(-elapsed_s / _GLIDE_S)
        is_behind = self.mode is Mode.LIVE and behind_s > self.span_s / 2000
        self._live_stop_s = self.duration_s - behind_s * is_behind
        self._settle(self.mode, self.start_s, self.span_s)
        return is_behind

    def show_all(self) -> None:
        self._settle(Mode.ALL, 0, self.duration_s)

    def follow(self) -> None:
        self._settle(Mode.LIVE, self.start_s, self.span_s)

    def pause(self) -> None:
        self._settle(Mode.FIXED, self.start_s, self.span_s)

    def show(self, start_s: float, span_s: float) -> None:
        self._settle(Mode.FIXED, start_s, span_s)

    def frame(self, start_s: float, stop_s: float) -> None:
        """Zoom to a range, with some room around it."""
        length_s = stop_s - start_s
        self.show(start_s - _MARGIN * length_s, (1 + 2 * _MARGIN) * length_s)

    def centre(self, time_s: float) -> None:
        self.show(time_s - self.span_s / 2, self.span_s)

    def pan(self, spans: float) -> None:
        self.show(self.start_s + spans * self.span_s, self.span_s)

    def zoom(self, factor: float, about_s: float) -> None:
        """Scale the span, holding `about_s` still. A live view holds its newest sample still."""
        span_s = self._possible_span_s(self.span_s * factor)
        if self.mode is Mode.LIVE:
            self._live_span_s = span_s
            self.follow()
        else:
            self.show(about_s - (about_s - self.start_s) * span_s / self.span_s, span_s)

    def _possible_span_s(self, span_s: float) -> float:
        longest_s = max(self.duration_s, 3600) if self._growing else self.duration_s
        return max(min(span_s, longest_s), _FEWEST_SAMPLES / self._rate_hz)

    def _settle(self, mode: Mode, start_s: float, span_s: float) -> None:
        spans_s = {Mode.ALL: self.duration_s, Mode.LIVE: self._live_span_s}
        span_s = self._possible_span_s(spans_s.get(mode, span_s)) or self.span_s
        last_start_s = max(self.duration_s - span_s, 0)
        start_s = self._live_stop_s - span_s if mode is Mode.LIVE else start_s
        start_s = min(max(start_s, 0), last_start_s)
        if (mode, start_s, span_s) != (self.mode, self.start_s, self.span_s):
            self.mode, self.start_s, self.span_s = mode, start_s, span_s
            self.changed.emit()
