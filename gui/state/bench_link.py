"""The window's end of the recorder process: polls it, and turns its news into signals."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from bench.client import BenchClient, Update
from bench.state import Activity, BenchState, Connection
from core.errors import BenchError, CancelledError, Message
from gui.state.live import LiveRecording

Result = TypeVar("Result")

_POLL_MS = 10  # Well under the recorder's own period, or frames would be lost between the two.


class BenchLink(QObject):
    state_changed = Signal()
    recording_started = Signal()
    recording_grew = Signal()
    logged = Signal(list)  # Of LogLine.
    commanded = Signal()
    failed = Signal(Exception)
    informed = Signal(str)
    _ended = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.state = BenchState()
        self.live: LiveRecording | None = None
        self.stops = 0  # Work that was planned before the latest stop must not begin.
        self._client: BenchClient | None = None
        self._awaited = 0  # Commands that have not ended.
        self._timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._ended.connect(self._finish, Qt.ConnectionType.QueuedConnection)

    @property
    def client(self) -> BenchClient:
        """Started on first use: reviewing sessions needs no recorder and no VISA library."""
        if self._client is None:
            self._client = BenchClient(live=True)
            self._timer.start()
        return self._client

    @property
    def saving(self) -> bool:
        """Whether a session is being written."""
        recording = self.state.recording
        writing = recording is not None and recording.running and recording.path is not None
        return writing or self.state.activity is Activity.MEASURING

    @property
    def busy(self) -> bool:
        """Also in the moment before the recorder has taken up a command."""
        return bool(self._awaited) or self.state.activity is not Activity.IDLE

    @property
    def ready(self) -> bool:
        """Whether a bench is connected and free."""
        return self.state.settings is not None and self.state.activity is Activity.IDLE

    @property
    def connected(self) -> bool:
        return self.state.settings is not None and not self.needs_reconnecting

    @property
    def needs_reconnecting(self) -> bool:
        return bool(_problems(self.state))

    def watch(
        self,
        future: Future[Result],
        on_done: Callable[[Result], object] = lambda result: None,
        on_error: Callable[[Exception], object] = lambda error: None,
    ) -> None:
        """When a command ends, call one of the two. `failed` also tells of an error."""
        self.commanded.emit()
        self._await(future, on_done, on_error)

    def _await(
        self,
        future: Future[Result],
        on_done: Callable[[Result], object],
        on_error: Callable[[Exception], object],
    ) -> None:
        def finish() -> None:
            try:
                result = future.result()
            except Exception as error:
                if not isinstance(error, CancelledError):
                    self.failed.emit(error)
                on_error(error)
            else:
                on_done(result)

        self._awaited += 1
        self.state_changed.emit()  # It is busy now.
        future.add_done_callback(lambda _: self._ended.emit(finish))

    def stop(self) -> None:
        self.stops += 1
        self.client.stop()

    def switch_off(self) -> None:
        """Not `commanded`: the error that made someone reach for OFF must stay to be read."""
        self.stops += 1
        if self._client is not None:
            self._await(self._client.supply_off(), lambda _: None, lambda _: None)

    def shut_down(self) -> None:
        """Stop any run, switch off and keep the data. Raises BenchError if it may still be on."""
        self._timer.stop()
        client, self._client = self._client, None
        if client is None:
            return
        try:
            client.close()
        finally:
            self.state = BenchState()
            self.state_changed.emit()

    def _finish(self, callback: Callable[[], Any]) -> None:
        if self._client is not None:
            self._poll()
        self._awaited -= 1
        if self._client is not None:
            self.state_changed.emit()
            callback()

    def _take_recording(self, update: Update) -> None:
        recording, before = update.state.recording, self.live
        if recording is None:
            self.live = None
        else:
            if self.live is None or self.live.state.number != recording.number:
                self.live = LiveRecording(recording)
            grew = recording != self.live.state or len(update.rows) or update.supply_readings
            self.live.state = recording
            self.live.waveform = self.live.waveform or self.client.waveform()
            self.live.text_lines += update.text_lines
            self.live.extend(update.rows, update.supply_readings)
            if grew:
                self.recording_grew.emit()
        if self.live is not before:
            self.recording_started.emit()

    def _poll(self) -> None:
        update = self.client.poll()
        previous, self.state = self.state, update.state
        if previous is update.state and not (
            update.log or len(update.rows) or update.supply_readings or update.text_lines
        ):
            return
        self._take_recording(update)
        if update.log:
            self.logged.emit(update.log)
        if _without_samples(previous) != _without_samples(update.state):
            self.state_changed.emit()
        # While a command runs, its own error tells more.
        if not self._awaited and (problems := _problems(update.state) - _problems(previous)):
            self.failed.emit(BenchError(*(Message(each, " ") for each in sorted(problems))))


def _problems(state: BenchState) -> set[str]:
    instruments = (state.supply, state.meter, state.board)
    return {each.problem or "" for each in instruments if each.connection is Connection.FAILED}


def _without_samples(state: BenchState) -> BenchState:
    """What changes with every frame concerns the waveform alone."""
    return replace(state, recording=state.recording and replace(state.recording, sample_count=0))
