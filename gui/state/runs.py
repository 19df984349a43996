"""Starts measurements and recordings, and opens the sessions that they leave."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from bench.requests import MeasureRequest, RecordRequest
from core.errors import InputError
from gui.state.bench_link import BenchLink
from gui.state.live import LiveRecording
from gui.state.workspace import Workspace


class Runs(QObject):
    started = Signal()
    changed = Signal()
    saved = Signal(list)  # The paths of the sessions that a run left.

    def __init__(self, workspace: Workspace, bench: BenchLink, parent: QObject) -> None:
        super().__init__(parent)
        self.active = False
        self._workspace = workspace
        self._bench = bench
        self._recordings: list[LiveRecording] = []
        bench.recording_started.connect(self._take_recording)
        bench.recording_grew.connect(self._take_news)

    def measure(
        self, request: MeasureRequest, on_done: Callable[[], object] = lambda: None
    ) -> None:
        """`on_done` is not called after a failure or a stop."""
        self._follow(self._bench.client.measure(request), on_done)

    def record(self, request: RecordRequest) -> None:
        self._follow(self._bench.client.record(request), lambda: None)

    def end(self) -> None:
        """Once the recorder has ended: keep the markers that were placed during the run."""
        self._open_recorded([])

    def _follow(self, future: Future[Any], then: Callable[[], object]) -> None:
        def finish(written: list[Path] | Path) -> None:
            self._open_recorded(written if isinstance(written, list) else [written])
            then()

        self.active = True
        self._workspace.watch_live()
        self._bench.watch(future, finish, lambda: self._open_recorded([]))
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

    def _open_recorded(self, written: list[Path]) -> None:
        """Also after a failure or a stop: what was recorded until then is kept."""
        recordings, self._recordings, self.active = self._recordings, [], False
        marked = {each.state.path: each.markers for each in recordings if each.state.path}
        paths = [path for path in dict.fromkeys([*marked, *written]) if path.exists()]
        for session in self._workspace.open(paths, show=self._workspace.session is None):
            try:
                for marker in marked.get(session.path, ()):
                    session.add_marker(marker)
            except InputError as error:
                self._workspace.failed.emit(error)
        if self._workspace.live in recordings:
            self._workspace.set_live(None)
        if paths:
            self.saved.emit(paths)
        elif self._workspace.shown is None and self._workspace.sessions:
            self._workspace.show(self._workspace.sessions[-1])
        self.changed.emit()
