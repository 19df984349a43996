"""The observer and the prompter of the recorder process, which pass everything to its client."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from numpy.typing import NDArray

from bench.events import Observer, StopToken
from bench.process.messages import CommandReply, RecordedItems, StateUpdate
from bench.state import (
    Activity,
    Finding,
    InstrumentState,
    LogKind,
    LogLine,
    RecordingState,
    SupplyState,
)
from core.errors import CancelledError, Role
from core.progress import Progress
from core.samples import TextLine
from instruments.links.traffic import Direction, Exchange
from instruments.manual_steps import ManualStep
from recordings.contents import Inference, SupplyReading

_LIVE_INTERVAL_S = 0.01  # Shorter than a frame of the window.
_INTERVAL_S = 0.05


class Publisher(Observer):
    """No caller waits for the client: a thread of its own does the sending."""

    def __init__(self, send: Callable[[StateUpdate], None], *, live: bool) -> None:
        """Only a `live` client is sent rows, text, supply readings and traffic."""
        self.live = live
        self._send = send
        self._changed = threading.Condition()
        self._update = StateUpdate()
        self._unsent = self._closed = False
        self._recording_number: int | None = None
        self._progress: Progress | None = None
        self._step_began_s = 0.0
        self._sender = threading.Thread(target=self._send_updates, name="updates", daemon=True)
        self._sender.start()

    def publish(self, **fields: Any) -> None:
        """Change fields of the client's BenchState."""
        with self._editing() as update:
            update.changes |= fields

    def publish_activity(self, activity: Activity) -> None:
        self._progress = None
        self.publish(activity=activity, progress=None, seconds_left=None)

    def reply(self, reply: CommandReply) -> None:
        with self._editing() as update:
            update.replies.append(reply)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._sender.join(timeout=5)

    def on_log(self, line: LogLine) -> None:
        with self._editing() as update:
            update.log.append(line)

    def on_traffic(self, role: Role, exchange: Exchange) -> None:
        from_meter = role == "meter" and exchange.direction is Direction.RECEIVED
        if self.live and (not from_meter or exchange.is_text):  # Samples would flood the log.
            self.on_log(LogLine(time.time(), LogKind.TRAFFIC, role, str(exchange)))

    def on_progress(self, progress: Progress) -> None:
        now_s, seconds_left = time.monotonic(), None
        if progress.begins_after(self._progress):
            self._step_began_s = now_s
        if progress.done and progress.total:
            seconds_left = (now_s - self._step_began_s) * (progress.total / progress.done - 1)
        self._progress = progress
        self.publish(progress=progress, seconds_left=seconds_left)

    def on_findings(self, findings: tuple[Finding, ...]) -> None:
        self.publish(findings=findings)

    def on_instrument(self, role: Role, state: InstrumentState) -> None:
        self.publish(**{role: state})

    def on_simulated(self) -> None:
        self.publish(simulated=True)

    def on_supply(self, state: SupplyState) -> None:
        self.publish(rail=state)

    def on_size_estimate(self, size_bytes: int | None) -> None:
        self.publish(estimated_bytes=size_bytes)

    def on_recording(self, recording: RecordingState) -> None:
        with self._editing() as update:
            if recording.number != self._recording_number:
                self._recording_number, update.recorded = recording.number, RecordedItems()
            update.changes["recording"], update.sample_count = recording, None

    def on_samples(self, sample_count: int) -> None:
        with self._editing() as update:
            update.sample_count = sample_count

    def on_row(self, row: Inference, output: NDArray[Any] | None) -> None:
        if self.live:
            with self._editing() as update:
                update.recorded.rows.append((row, output))

    def on_text(self, line: TextLine) -> None:
        if self.live:
            with self._editing() as update:
                update.recorded.text_lines.append(line)

    def on_supply_reading(self, reading: SupplyReading) -> None:
        if self.live:
            with self._editing() as update:
                update.recorded.supply_readings.append(reading)

    @contextmanager
    def _editing(self) -> Iterator[StateUpdate]:
        with self._changed:
            self._unsent = True
            yield self._update

    def _send_updates(self) -> None:
        interval_s, closed = _LIVE_INTERVAL_S if self.live else _INTERVAL_S, False
        while not closed:
            with self._changed:
                self._changed.wait_for(lambda: self._update.replies or self._closed, interval_s)
                update, unsent, closed = self._update, self._unsent, self._closed
                self._update, self._unsent = StateUpdate(), False
            if unsent:
                with suppress(OSError):  # The main thread notices that the client has gone.
                    self._send(update)


class ClientPrompter:
    """Asks the client's user for a manual step, and waits for the answer."""

    def __init__(self, publisher: Publisher, stop: StopToken) -> None:
        self._publisher, self._stop = publisher, stop
        self._changed = threading.Condition()
        self._number = 0
        self._answer: bool | None = None
        self._client_gone = False

    def ask(self, step: ManualStep, instruction: str) -> None:
        # A stop is often the reason for these two steps, so it must not dismiss them.
        tidies_up = step in (ManualStep.SWITCH_SUPPLY_OFF, ManualStep.RESTORE_PROBE_TIPS)
        with self._changed:
            self._answer = None
            self._number += 1
            self._publisher.publish(prompt=instruction, prompt_number=self._number)
            while self._answer is None and not self._client_gone:
                if self._stop.requested and not tidies_up:
                    break
                self._changed.wait(_INTERVAL_S)
            self._publisher.publish(prompt=None)
            if not self._answer:
                raise CancelledError(f"Stopped, as this was not confirmed: {instruction}")

    def answer(self, prompt_number: int, done: bool) -> None:
        with self._changed:
            if prompt_number == self._number:
                self._answer = done
                self._changed.notify_all()

    def stop_asking(self) -> None:
        """Nobody is left to answer."""
        self._client_gone = True
