"""The recorder's side of the conversation with its client: news out, stops and answers in."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Literal

from numpy.typing import NDArray

from bench.process.messages import News, Reply
from bench.state import (
    BenchState,
    Connection,
    Finding,
    InstrumentState,
    LogKind,
    LogLine,
    Outcome,
    RecordingState,
)
from core.errors import CancelledError
from core.progress import Progress
from instruments.boards.board import SilentBoardError
from instruments.links.link import LinkError
from instruments.manual_steps import ManualStep
from recordings.contents import Inference, SupplyReading

Role = Literal["supply", "meter", "board"]

_NEWS_INTERVAL_S = 0.025


class Reporter:
    """Any thread may call it, and none waits for the client: a thread of its own does the sending.

    It is also the Prompter of a real bench.
    """

    def __init__(self, send: Callable[[News], None], *, live: bool) -> None:
        self.live = live
        self.on_event: Callable[[LogLine], None] | None = None
        self._send = send
        self._changed = threading.Condition()
        self.state = BenchState()
        self._news = News()
        self._unsent = self._closed = self._client_gone = False
        self._job_number = self._stop_number = 0
        self._answer: bool | None = None
        self._step_began_s = 0.0
        self._blamed: Exception | None = None
        self._role_by_problem: dict[str, Role] = {}
        self._sender = threading.Thread(target=self._send_news, name="news", daemon=True)
        self._sender.start()

    def update(self, **fields: Any) -> None:
        with self._editing() as news:
            self.state = replace(self.state, **fields)
            news.changes |= fields

    def update_instrument(self, role: Role, **fields: Any) -> None:
        with self._changed:
            instrument: InstrumentState = getattr(self.state, role)
            self.update(**{role: replace(instrument, **fields)})

    def begin_recording(self, recording: RecordingState) -> None:
        with self._editing() as news:
            news.recording_changes.clear()
            news.rows.clear()
            news.supply_readings.clear()
            self.update(recording=recording)

    def update_recording(self, **fields: Any) -> None:
        with self._editing() as news:
            self.state = News(recording_changes=fields).applied_to(self.state)
            news.recording_changes |= fields

    def add_row(self, row: Inference, output: NDArray[Any] | None) -> None:
        if self.live:
            with self._editing() as news:
                news.rows.append((row, output))

    def add_supply_reading(self, reading: SupplyReading) -> None:
        if self.live:
            with self._editing() as news:
                news.supply_readings.append(reading)

    def log(self, text: str, kind: LogKind = LogKind.EVENT, source: str = "bench") -> None:
        line = LogLine(time.time(), kind, source, text)
        with self._editing() as news:
            news.log.append(line)
        if kind is not LogKind.TRAFFIC and (on_event := self.on_event):
            on_event(line)

    def find(self, finding: Finding) -> None:
        self.update(findings=(*self.state.findings, finding))
        is_fine = finding.outcome in (Outcome.PASSED, Outcome.SKIPPED)
        self.log(str(finding), LogKind.EVENT if is_fine else LogKind.WARNING)

    def reply(self, reply: Reply) -> None:
        with self._editing() as news:
            news.replies.append(reply)
            self._changed.notify_all()

    def fail_instrument(self, role: Role, error: Exception) -> None:
        self._role_by_problem[str(error)] = role
        self.update_instrument(role, connection=Connection.FAILED, problem=str(error))

    def naming_instrument(self, message: str) -> str:
        """A link's error gives only an address, so put in front of it what stands there."""
        # Not only the latest problem: a failed attempt to switch off follows the first.
        for problem, role in self._role_by_problem.copy().items():
            if problem and message.startswith(problem):
                return f"{role.capitalize()}: {message}"
        return message

    @contextmanager
    def talking_to(self, role: Role) -> Iterator[None]:
        """Show this instrument as failed if it cannot be reached inside the block."""
        try:
            yield
        except (LinkError, SilentBoardError) as error:
            if error is not self._blamed:  # The innermost block knows best.
                self._blamed = error
                self.fail_instrument(role, error)
            raise

    def show_progress(self, progress: Progress) -> None:
        """Raises CancelledError once the user has stopped the work."""
        self.raise_if_stopped()
        now_s, shown = time.monotonic(), self.state.progress
        if shown is None or shown.step != progress.step or progress.done < shown.done:
            self._step_began_s = now_s
            self.log(progress.step)
        seconds_left = None
        if progress.done and progress.total:
            seconds_left = (now_s - self._step_began_s) * (progress.total / progress.done - 1)
        self.update(progress=progress, seconds_left=seconds_left)

    def begin_step(self, step: str) -> None:
        self.show_progress(Progress(step, 0, 0))

    def begin_job(self, number: int) -> None:
        self._job_number = number

    def stop_before(self, number: int) -> None:
        """Cancel every command that was given before this one."""
        with self._changed:
            self._stop_number = max(self._stop_number, number)
            self._changed.notify_all()

    @property
    def stopped(self) -> bool:
        return self._job_number < self._stop_number

    def raise_if_stopped(self) -> None:
        if self.stopped:
            raise CancelledError("Stopped.")

    def ask(self, step: ManualStep, instruction: str) -> None:
        # Stopping is what calls for these two, so it must not also dismiss them.
        tidies_up = step in (ManualStep.SWITCH_SUPPLY_OFF, ManualStep.RESTORE_PROBE_TIPS)
        with self._changed:
            self._answer = None
            self.update(prompt=instruction, prompt_number=self.state.prompt_number + 1)
            self._changed.wait_for(
                lambda: (
                    self._answer is not None
                    or self._client_gone
                    or (self.stopped and not tidies_up)
                )
            )
            self.update(prompt=None)
            if not self._answer:
                raise CancelledError(f"Stopped, as this was not confirmed: {instruction}")

    def answer(self, prompt_number: int, done: bool) -> None:
        with self._changed:
            if prompt_number == self.state.prompt_number:
                self._answer = done
                self._changed.notify_all()

    def stop_asking(self) -> None:
        """Nobody is left to answer."""
        with self._changed:
            self._client_gone = True
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._sender.join(timeout=5)

    @contextmanager
    def _editing(self) -> Iterator[News]:
        with self._changed:
            self._unsent = True
            yield self._news

    def _send_news(self) -> None:
        closed = False
        while not closed:
            with self._changed:
                self._changed.wait_for(
                    lambda: bool(self._news.replies) or self._closed, _NEWS_INTERVAL_S
                )
                news, unsent, closed = self._news, self._unsent, self._closed
                self._news, self._unsent = News(), False
            if unsent:
                with suppress(OSError):  # The main thread notices that the client has gone.
                    self._send(news)
