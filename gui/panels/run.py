"""A run: its model, dataset and plan. Also inferences by hand, and recording with no board."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtGui import QIntValidator
from PySide6.QtWidgets import QCheckBox, QProgressBar

from bench.plan import Plan
from bench.requests import MeasureRequest, RecordRequest
from bench.state import Activity, Connection
from core.errors import InputError
from core.units import format_quantity, parse_quantity
from gui.dialogs.outputs import Outputs
from gui.state.bench_link import BenchLink
from gui.state.runs import Runs
from gui.state.workspace import Workspace
from gui.widgets.controls import MARGIN, button, column, row, scrolling, show_progress
from gui.widgets.fields import Fold, PathField, TagsField, entry, labelled
from gui.widgets.form import SettingsForm
from gui.widgets.panel import Panel
from gui.widgets.prompts import MODELS, SETTINGS, choose_file
from gui.widgets.text import Label, Readout
from models.datasets.options import DatasetOptions


class RunPanel(Panel):
    def __init__(
        self, workspace: Workspace, bench: BenchLink, runs: Runs, outputs: Outputs
    ) -> None:
        super().__init__("Run", bench.state_changed, runs.changed)
        self._workspace = workspace
        self._bench = bench
        self._runs = runs
        self._outputs = outputs
        self.model = PathField("Model", "a .tflite file", MODELS)
        self.data = PathField("Dataset", "a file or a folder", folders=True)
        self.out = PathField("Session", "named after the model", output=outputs.folder / "run.h5")
        self.flash = QCheckBox("Flash first")
        self.float_model = PathField("Float model", "to compare with", MODELS)
        self.memory = PathField("Memory file", "ELF, map or ST report")
        self.tags = TagsField()
        self.dataset_options = SettingsForm(DatasetOptions)
        self.plan = SettingsForm(Plan)
        self.plan.suggest(repeats="automatic", inputs="all")
        self.count = entry("Number of inferences", "10")
        self.count.setValidator(QIntValidator(1, 10**6, self))
        self.duration = entry("Duration of the recording", "until stopped")
        self.flash_button = button("Flash now", self._guarded(self._flash))
        self.one_button = button("Run one", lambda: self._infer(1))
        self.many_button = button("Run N", self._guarded(self._infer_many))
        self.record_button = button(
            "Record", self._guarded(self._record), tip="Save what the meter sees. Needs no board."
        )
        self.start_button = button("Start", self._guarded(self._start), "primary")
        self.stop_button = button("Stop", lambda: bench.client.stop(), tip="The data is kept.")
        self.step, self._remaining = Readout(), Readout("muted")
        self._bar = QProgressBar(textVisible=False)
        self._lay_out()

    def _lay_out(self) -> None:
        plan_files = row(
            button("Load…", self.choose_plan, tip="Load a plan file"),
            button("Save…", self.save_plan, tip="Save a plan file"),
        )
        more = labelled(
            ("Float model", self.float_model), ("Memory file", self.memory), ("Tags", self.tags)
        )
        fields = column(
            labelled(("Model", self.model), ("Dataset", self.data), ("Save as", self.out)),
            row(self.flash, None, self.flash_button),
            Fold("Plan and sweeps", column(self.plan, plan_files)),
            Fold("Dataset options", column(self.dataset_options)),
            Fold("Float model, memory and tags", more),
            Label("By hand", "heading"),
            row(self.one_button, self.many_button, self.count),
            row(self.record_button, self.duration),
            None,
            margin=MARGIN,
            spacing=5,
        )
        buttons = row((self.start_button, 2), (self.stop_button, 1))
        footer = column(self.step, self._bar, self._remaining, buttons, spacing=3)
        footer.setContentsMargins(MARGIN, 4, MARGIN, MARGIN)
        self.setLayout(column(scrolling(fields), footer, spacing=0))

    def choose_plan(self) -> None:
        choose_file(self, "Load a plan", SETTINGS, self.load_plan)

    def load_plan(self, path: Path) -> None:
        self._guarded(lambda: self.plan.set_table(Plan.load(path).to_table()))()

    def save_plan(self) -> None:
        def save() -> None:
            plan = Plan.from_table(self.plan.table(), "Plan")
            self._outputs.save("Save the plan", "plan.toml", lambda path, _: plan.save(path))

        self._guarded(save)()

    def refresh(self) -> None:
        state, ready, running = self._bench.state, self._bench.ready, self._runs.active
        has_board = state.board.connection is Connection.CONNECTED
        self.start_button.setEnabled(ready and not running)
        self.record_button.setEnabled(
            ready and not running and state.meter.connection is Connection.CONNECTED
        )
        for control in (self.one_button, self.many_button):
            control.setEnabled(ready and has_board)
        busy = running or state.activity is not Activity.IDLE
        # A board that does not answer may only be blank.
        self.flash_button.setEnabled(state.board.connection is not Connection.ABSENT and not busy)
        self.stop_button.setEnabled(busy)
        self._bar.setVisible(busy)
        self._remaining.setVisible(busy)
        show_progress(self._bar, state.progress)
        if state.progress is not None:
            self.step.say(state.progress.step, "")
        elif busy:
            idle = state.activity is Activity.IDLE
            self.step.say("Recording" if idle else state.activity.capitalize(), "")
        elif self._bench.needs_reconnecting:
            self.step.say("Press Reconnect in the Bench panel.", "warning")
        else:
            self.step.say("Ready" if ready else "Connect a bench first.", "muted")
        self._remaining.setText("  ·  ".join(self._estimates()))

    def _estimates(self) -> list[str]:
        state, parts = self._bench.state, []
        if state.progress is not None and state.progress.total > 1:
            parts.append(f"{state.progress.done:,} of {state.progress.total:,}")
        if state.seconds_left is not None:
            minutes, seconds = divmod(round(state.seconds_left), 60)
            parts.append(f"{minutes}:{seconds:02} left")
        if state.estimated_bytes:
            parts.append(f"about {format_quantity(state.estimated_bytes, 'B', 2)}")
        return parts

    def _guarded(self, command: Callable[[], object]) -> Callable[[], None]:
        def run() -> None:
            try:
                command()
            except InputError as error:
                self._bench.failed.emit(error)

        return run

    def _start(self) -> None:
        model = self.model.path
        request = MeasureRequest(
            out=self._outputs.session_path(self.out.path, model.stem if model else "session"),
            model=model,
            data=self.data.path,
            dataset_options=DatasetOptions.from_table(self.dataset_options.table(), "Dataset"),
            float_model=self.float_model.path,
            memory=self.memory.path,
            plan=Plan.from_table(self.plan.table(), "Plan"),
            tags=self.tags.tags(),
            flash=self.flash.isChecked(),
        )
        self._outputs.claim_session(
            request.out,
            lambda overwrite: self._runs.measure(replace(request, overwrite=overwrite)),
        )

    def _record(self) -> None:
        text = self.duration.text().strip()
        duration_s = parse_quantity(text, "s") if text else None
        if duration_s is not None and duration_s <= 0:
            raise InputError("A recording must last longer than 0 s.")
        out = self._outputs.session_path(self.out.path, "recording")
        request = RecordRequest(out, duration_s, self.tags.tags())
        self._outputs.claim_session(
            request.out, lambda overwrite: self._runs.record(replace(request, overwrite=overwrite))
        )

    def _flash(self) -> None:
        if (model := self.model.path) is None:
            raise InputError("Choose the model to flash.")
        self._workspace.watch_live()
        self._bench.watch(
            self._bench.client.flash(model),
            lambda _: self._bench.informed.emit(f"The board now runs {model.name}."),
        )

    def _infer_many(self) -> None:
        count, valid = self.locale().toInt(self.count.text() or self.count.placeholderText())
        if not valid or count < 1:
            raise InputError("The number of inferences must be 1 or more.")
        self._infer(count)

    def _infer(self, count: int) -> None:
        self._workspace.watch_live()
        self._bench.watch(self._bench.client.infer(count))
