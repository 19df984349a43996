"""The queue of measurements. It also starts recordings, and opens the sessions that they leave."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from bench.requests import MeasureRequest, RecordRequest
from bench.station.safety import UnknownOutputError
from core.errors import CancelledError
from gui.state.bench_link import BenchLink
from gui.state.live import LiveRecording
from gui.state.workspace import Workspace
from gui.widgets.wording import reporting


class JobState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"


@dataclass(eq=False)
class Job:
    """One measurement in the queue."""

    request: MeasureRequest
    state: JobState = JobState.WAITING
    error: Exception | None = None
    paths: list[Path] = field(default_factory=list)


class Runs(QObject):
    started = Signal()
    changed = Signal()
    saved = Signal(list)  # The paths of the sessions that a run left.
    queue_ended = Signal(list)  # Its jobs. A stop does not end it.

    def __init__(self, workspace: Workspace, bench: BenchLink, parent: QObject) -> None:
        super().__init__(parent)
        self.active = False
        self.jobs: list[Job] = []
        self._workspace = workspace
        self._bench = bench
        self._recordings: list[LiveRecording] = []
        self._stops = 0  # How often the bench had been stopped when the queue was started.
        bench.recording_started.connect(self._take_recording)
        bench.recording_grew.connect(self._take_news)

    @property
    def waiting(self) -> list[Job]:
        return [job for job in self.jobs if job.state is JobState.WAITING]

    @property
    def unfinished(self) -> list[Job]:
        return [job for job in self.jobs if job.state in (JobState.WAITING, JobState.RUNNING)]

    @property
    def place_in_queue(self) -> str:
        """Such as "Run 2 of 3". Empty unless one of several is running."""
        states = [job.state for job in self.jobs]
        if len(states) < 2 or JobState.RUNNING not in states:
            return ""
        return f"Run {states.index(JobState.RUNNING) + 1} of {len(states)}"

    def enqueue(self, requests: Iterable[MeasureRequest]) -> None:
        if not (self.active or self.waiting):
            self.jobs = []
        self.jobs += map(Job, requests)
        self.changed.emit()

    def remove(self, jobs: Collection[Job]) -> None:
        self.jobs = [job for job in self.jobs if job not in jobs or job.state is JobState.RUNNING]
        self.changed.emit()

    def start(self) -> None:
        """Measure what waits. One failure does not stop the rest, and a stop leaves it waiting."""
        self._stops = self._bench.stops
        self._measure_next()

    def record(self, request: RecordRequest) -> None:
        future = self._bench.client.record(request)
        self._begin()
        self._bench.watch(
            future, lambda path: self._open_recorded([path]), lambda _: self._open_recorded([])
        )

    def end(self) -> None:
        """Once the recorder has ended: keep the markers that were placed during the run."""
        self._open_recorded([])

    def _measure_next(self) -> None:
        def finish(written: list[Path], error: Exception | None = None) -> None:
            failure = JobState.STOPPED if isinstance(error, CancelledError) else JobState.FAILED
            job.state, job.error = JobState.DONE if error is None else failure, error
            job.paths = self._open_recorded(written)
            # The next run would take away the warning that the board may still be powered.
            must_halt = isinstance(error, CancelledError | UnknownOutputError)
            if not must_halt and self._bench.stops == self._stops:
                self._measure_next()

        if not self.waiting:
            self.queue_ended.emit(self.jobs)
            return
        job = self.waiting[0]
        job.state = JobState.RUNNING
        future = self._bench.client.measure(job.request)
        self._begin()
        self._bench.watch(future, finish, lambda error: finish([], error))

    def _begin(self) -> None:
        self.active = True
        self._workspace.watch_live()
        self.started.emit()
        self.changed.emit()

    def _take_recording(self) -> None:
        live = self._bench.live
        if live is not None and live.state.path is not None:
            self._recordings.append(live)
        self._workspace.set_live(live)

    def _take_news(self) -> None:
        live = self._workspace.live
        if live is not None and not live.state.running and live.state.path is None:
            self._workspace.set_live(None)  # Its last picture must not pass for the present.
        else:
            self._workspace.take_live_news()

    def _open_recorded(self, written: list[Path]) -> list[Path]:
        """Also after a failure or a stop: what was recorded until then is kept."""
        recordings, self._recordings, self.active = self._recordings, [], False
        recorded = [each.state.path for each in recordings if each.state.path]
        # A session that replaces another has a name of its own until it is complete.
        paths = written or recorded
        marked = {path: each.markers for path, each in zip(paths, recordings, strict=False)}
        paths = [path for path in paths if path.exists()]
        for session in self._workspace.open(paths, show=self._workspace.session is None):
            with reporting(self._workspace.failed):
                for marker in marked.get(session.path, ()):
                    session.add_marker(marker)
        if self._workspace.live in recordings:
            self._workspace.set_live(None)
        if paths:
            self._workspace.note_run(paths[-1])
            self.saved.emit(paths)
        elif self._workspace.shown is None and self._workspace.sessions:
            self._workspace.show(self._workspace.sessions[-1])
        self.changed.emit()
        return paths
