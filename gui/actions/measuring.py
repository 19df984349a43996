"""Starts runs, and brings their results into view when they end."""

from pathlib import Path

from analysis.formatting import join_words
from bench.demo import SAMPLE_FOLDER
from bench.requests import MeasureRequest
from bench.settings import Virtual
from core.errors import BenchError, InputError
from gui.panels.docks import Docks, Layout
from gui.panels.panel_set import PanelSet
from gui.state.bench_link import BenchLink
from gui.state.runs import Job, JobState, Runs
from gui.state.workspace import Workspace
from gui.widgets.notices import StatusLine


class Measuring:
    def __init__(
        self,
        workspace: Workspace,
        bench: BenchLink,
        runs: Runs,
        panels: PanelSet,
        docks: Docks,
        status: StatusLine,
    ) -> None:
        self._workspace = workspace
        self._bench = bench
        self._runs = runs
        self._panels = panels
        self._docks = docks
        self._status = status
        panels.run.start_wanted.connect(self.start)
        runs.started.connect(self._show_run)
        runs.saved.connect(self._tell_saved)
        runs.queue_ended.connect(self._sum_up)

    def try_virtual_bench(self) -> None:
        """Connect it, and set up a sample measurement that only needs starting."""
        run = self._panels.run

        def invite() -> None:
            self._status.inform(
                "The virtual bench is ready, with a sample model and dataset. Press Start."
            )
            run.catch_up()
            run.start_button.setFocus()

        if self._bench.connected:
            self._bench.failed.emit(
                InputError("A bench is connected already. Disconnect it in the Bench panel first.")
            )
            return
        self._docks.use(Layout.MEASURE)
        self._docks.reveal(run.title)
        run.model.set(SAMPLE_FOLDER / "large.tflite")
        run.data.set(SAMPLE_FOLDER / "vibration.npz")
        self._panels.bench.pick(Virtual.METER)
        self._panels.bench.connect_bench(invite)

    def connect_own_bench(self) -> None:
        self._docks.use(Layout.MEASURE)
        self._docks.reveal(self._panels.bench.title)
        if not self._bench.connected:
            self._panels.bench.pick(None)

    def start(self) -> None:
        """Run the queue, or else what the Run panel holds. It connects the bench if need be."""
        if self._runs.active or self._bench.busy:
            return
        self._docks.use(Layout.MEASURE)
        self._docks.reveal(self._panels.run.title)
        if self._runs.waiting:
            self.measure([])
        else:
            self._panels.run.with_requests(self.measure)

    def measure(self, requests: list[MeasureRequest]) -> None:
        def begin() -> None:
            if self._bench.stops == stops:
                self._runs.enqueue(requests)
                self._runs.start()

        stops = self._bench.stops
        self._panels.bench.when_connected(begin)

    def _show_run(self) -> None:
        self._status.dismiss()
        self._panels.waveform.setFocus()

    def _tell_saved(self, paths: list[Path]) -> None:
        more = f", and {len(paths) - 1} more" if len(paths) > 1 else ""
        layout = Layout.COMPARE if len(paths) > 1 else Layout.REVIEW
        self._status.inform(f"Saved {paths[0]}{more}.", {layout: lambda: self._docks.use(layout)})

    def _sum_up(self, jobs: list[Job]) -> None:
        failed = [job.request.out.stem for job in jobs if job.state is JobState.FAILED]
        if len(jobs) > 1 and failed:
            self._docks.bring_forward(self._panels.queue.title)
            self._bench.failed.emit(
                BenchError(
                    f"{len(failed)} of {len(jobs)} runs failed: {join_words(failed, 4)}. "
                    "The Queue panel says why."
                )
            )
