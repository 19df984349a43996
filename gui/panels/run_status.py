"""What the bench is doing, and how far it has come."""

from collections.abc import Iterator
from datetime import timedelta

from PySide6.QtWidgets import QProgressBar, QWidget

from bench.state import Activity, BenchState
from core.units import format_quantity
from gui.state.bench_link import BenchLink
from gui.widgets.controls import column, show_progress
from gui.widgets.text import Readout


class RunStatus(QWidget):
    def __init__(self, bench: BenchLink) -> None:
        super().__init__()
        self._bench = bench
        self.step, self.estimates = Readout(), Readout("muted")
        self._bar = QProgressBar(textVisible=False)
        self.setLayout(column(self.step, self._bar, self.estimates, spacing=3))
        bench.recording_grew.connect(self._show_estimates)

    def show_state(self, busy: bool, when_idle: str, heading: str = "") -> None:
        state = self._bench.state
        self._bar.setVisible(busy)
        self.estimates.setVisible(busy)
        show_progress(self._bar, state.progress)
        if state.progress is not None:
            step = state.progress.step
        elif state.activity is not Activity.IDLE:
            step = state.activity.capitalize()
        else:
            step = ("Recording" if self._bench.saving else "Starting") if busy else when_idle
        self.step.say(f"{heading}: {step}" if heading else step, "" if busy else "muted")
        self._show_estimates()

    def _show_estimates(self) -> None:
        if self.estimates.isVisible():
            self.estimates.setText("  ·  ".join(_estimates(self._bench.state)))


def _estimates(state: BenchState) -> Iterator[str]:
    recording = state.recording
    if state.progress is not None and state.progress.total > 1:
        yield f"{state.progress.done:,} of {state.progress.total:,}"
    if state.seconds_left is not None:
        yield f"{_clock(state.seconds_left)} left"
    if recording is not None and recording.running and (size_bytes := recording.size_bytes):
        if recording.rate_hz and state.activity is Activity.IDLE:
            yield _clock(recording.sample_count / recording.rate_hz)
        expected = state.estimated_bytes and f" of {format_quantity(state.estimated_bytes, 'B', 2)}"
        yield format_quantity(size_bytes, "B", 2) + (expected or "")


def _clock(duration_s: float) -> str:
    return str(timedelta(seconds=round(duration_s))).removeprefix("0:")
