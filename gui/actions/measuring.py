"""Starts runs, and brings their results into view when they end."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QPushButton

from analysis.formatting import join_words
from bench.demo import SAMPLE_FOLDER
from bench.requests import BOARD_PORT, MeasureRequest
from bench.settings import Virtual
from core.errors import BenchError, InputError
from gui.actions.exports import Exports
from gui.actions.opening import layout_for
from gui.panels.docks import Docks, Layout
from gui.panels.panel_set import PanelSet
from gui.state.bench_link import BenchLink
from gui.state.runs import Job, JobState, Runs
from gui.state.workspace import Workspace
from gui.widgets.notices import StatusLine
from gui.widgets.panel import Panel
from models.datasets.options import DatasetOptions


class Measuring:
    def __init__(
        self,
        workspace: Workspace,
        bench: BenchLink,
        runs: Runs,
        panels: PanelSet,
        docks: Docks,
        status: StatusLine,
        exports: Exports,
    ) -> None:
        self._workspace = workspace
        self._bench = bench
        self._runs = runs
        self._panels = panels
        self._docks = docks
        self._status = status
        self._exports = exports
        panels.run.start_wanted.connect(self.start)
        panels.run.preview_wanted.connect(self._preview)
        for change in (
            panels.run.model.entry.textChanged,
            panels.run.data.entry.textChanged,
            panels.run.dataset_options.edited,
        ):
            change.connect(panels.preview.forget)
        runs.started.connect(self._show_run)
        runs.saved.connect(self._tell_saved)
        runs.queue_ended.connect(self._sum_up)

    def try_virtual_bench(self) -> None:
        """Connect it, and set up a sample measurement that only needs starting."""
        run = self._panels.run

        if self._connect_virtual(
            Virtual.METER, run, run.start_button, "a sample model and dataset"
        ):
            run.model.set(SAMPLE_FOLDER / "large.tflite")
            run.data.set(SAMPLE_FOLDER / "vibration.npz")

    def try_application(self) -> None:
        """Connect a virtual board that is a duty-cycled product, and set up its recording."""
        record = self._panels.record
        if self._connect_virtual(
            Virtual.APPLICATION, record, record.record_button, "an example application"
        ):
            record.lines.setText("D1=sensor, D2=features, D3=radio")
            record.log.setEditText(BOARD_PORT)
            record.duration.setText("30 s")

    def _connect_virtual(
        self, kind: Virtual, panel: Panel, start: QPushButton, contents: str
    ) -> bool:
        def invite() -> None:
            self._status.inform(
                f"The virtual bench is ready, with {contents}. Press {start.text()}."
            )
            panel.catch_up()
            start.setFocus()

        if self._bench.connected:
            self._bench.failed.emit(
                InputError("A bench is connected already. Disconnect it in the Bench panel first.")
            )
            return False
        self._docks.use(Layout.MEASURE)
        self._docks.reveal(panel.title)
        self._panels.bench.pick(kind)
        self._panels.bench.connect_bench(invite)
        return True

    def connect_own_bench(self) -> None:
        self._docks.use(Layout.MEASURE)
        self._docks.reveal(self._panels.bench.title)
        if not self._bench.connected:
            self._panels.bench.pick(None)

    def start(self) -> None:
        """Run the queue, or else what the Run panel holds. It connects the bench if need be."""
        if self._runs.active or self._bench.busy:
            self._status.inform("The bench is busy. Start when it is ready.")
            return
        self._docks.use(Layout.MEASURE)
        self._docks.reveal(self._panels.run.title)
        if self._runs.waiting:
            self.measure([])
        else:
            self._panels.run.with_requests(self.measure)

    def measure(self, requests: list[MeasureRequest]) -> None:
        def begin() -> None:
            self._runs.enqueue(requests)
            self._runs.start()

        self._panels.bench.when_connected(begin)

    def _preview(self, model: Path, data: Path, options: DatasetOptions) -> None:
        preview = self._panels.preview
        preview.prepare(model, data, options, partial(self._docks.reveal, preview.title))

    def _show_run(self) -> None:
        self._status.dismiss()
        self._panels.waveform.setFocus()

    def _tell_saved(self, paths: list[Path]) -> None:
        more = f", and {len(paths) - 1} more" if len(paths) > 1 else ""
        session = self._workspace.find(paths[0])
        layout = Layout.COMPARE if len(paths) > 1 else layout_for(session)
        self._status.inform(f"Saved {paths[0]}{more}.", {layout: lambda: self._docks.use(layout)})

    def _sum_up(self, jobs: list[Job]) -> None:
        variants = [path for job in jobs if job.request.precision for path in job.paths]
        if variants:
            name = jobs[0].request.tags.get("variant_of", "report")
            self._docks.use(Layout.COMPARE)
            self._exports.report_on(variants, variants[0].with_name(f"{name}.pdf"))
        elif len(jobs) == 1:
            self._workspace.when_evaluated(
                partial(self._docks.bring_forward, self._panels.changes.title)
            )
        failed = [job.request.out.stem for job in jobs if job.state is JobState.FAILED]
        if len(jobs) > 1 and failed:
            self._docks.bring_forward(self._panels.queue.title)
            self._bench.failed.emit(
                BenchError(
                    f"{len(failed)} of {len(jobs)} runs failed: {join_words(failed, 4)}. "
                    "The Queue panel says why."
                )
            )
