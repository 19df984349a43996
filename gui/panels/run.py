"""The next measurement: its model, dataset and plan."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit

from bench.batch import batch_requests
from bench.plan import Plan
from bench.requests import MeasureRequest
from bench.state import Connection
from core.errors import InputError
from core.units import format_quantity
from firmware.targets import CLOCKS_HZ
from gui.dialogs.keys import START_KEY
from gui.dialogs.outputs import Outputs, unused_session_path
from gui.panels.bench import BenchPanel
from gui.panels.run_status import RunStatus
from gui.state.bench_link import BenchLink
from gui.state.runs import Runs
from gui.state.workspace import Workspace
from gui.widgets.controls import MARGIN, button, column, over_footer, row
from gui.widgets.fields import Fold, PathField, TagsField, Ticks, labelled, model_field
from gui.widgets.form import SettingsForm, dataset_form
from gui.widgets.panel import Panel
from gui.widgets.prompts import MODELS, SETTINGS, choose_file
from gui.widgets.wording import reporting
from models.datasets.options import DatasetOptions


class RunPanel(Panel):
    start_wanted = Signal()
    preview_wanted = Signal(object, object, object)  # The model, the dataset and its options.

    def __init__(
        self,
        workspace: Workspace,
        bench: BenchLink,
        runs: Runs,
        outputs: Outputs,
        bench_panel: BenchPanel,
    ) -> None:
        super().__init__("Run", bench.state_changed, runs.changed)
        self._workspace = workspace
        self._bench = bench
        self._runs = runs
        self._bench_panel = bench_panel
        self._outputs = outputs
        self.model = model_field()
        self.data = PathField("Dataset", "a file or a folder", folders=True)
        self.out = PathField("Session", "named after the model", output=outputs.folder / "run.h5")
        self.flash = QCheckBox("Flash first")
        self.float_model = PathField("Float model", "to compare with", MODELS)
        self.memory = PathField("Memory file", "ELF, map or ST report")
        self.variants = Ticks("Variants", ("int8", "int16"), "none")
        self.variants.setToolTip(
            "Quantise a float model, measure it and each variant, and write their PDF."
        )
        self.calibration = PathField("Calibration", "inputs to quantise on", folders=True)
        self.keep_inputs = QCheckBox("Keep the inputs in the session")
        self.keep_inputs.setToolTip("Whoever gets the session then gets the dataset too.")
        self.tags = TagsField()
        self.dataset_options = dataset_form()
        self.dataset_options.add_rows(("Calibration", self.calibration))
        self.plan = SettingsForm(
            Plan, choices={"clock": [format_quantity(it, "Hz") for it in CLOCKS_HZ]}
        )
        self.plan.suggest(repeats="automatic", inputs="all")
        self.flash_button = button("Flash now", self.flash_now)
        self.preview_button = button(
            "Preview",
            self._preview,
            tip="See a few inputs as the model gets them, with the host's answers.",
        )
        self.start_button = button(f"Start ({START_KEY})", self.start_wanted.emit, "primary")
        self.queue_button = button(
            "Queue", self.enqueue, tip="Add this run to the queue, and set up the next."
        )
        self.stop_button = button("Stop", bench.stop, tip="The data is kept.")
        self.status = RunStatus(bench)
        self._paths = {
            name: getattr(self, name)
            for name in ("model", "data", "float_model", "memory", "calibration")
        }
        outputs.inputs += self._paths.values()
        self._lay_out()
        for line in self.findChildren(QLineEdit):
            line.textChanged.connect(self.invalidate)
        for change in (self.plan.edited, self.dataset_options.edited, self.keep_inputs.toggled):
            change.connect(self.invalidate)

    def _lay_out(self) -> None:
        plan_files = row(
            button("Load…", self.choose_plan, tip="Load a plan file"),
            button("Save…", self.save_plan, tip="Save a plan file"),
        )
        more = labelled(
            ("Float model", self.float_model), ("Memory file", self.memory), ("Tags", self.tags)
        )
        self._folds = (
            Fold("Plan and sweeps", column(self.plan, plan_files)),
            Fold("Dataset options", column(self.dataset_options, self.keep_inputs)),
            Fold("Float model, memory and tags", more),
        )
        fields = column(
            labelled(
                ("Model", self.model),
                ("Dataset", self.data),
                ("Variants", self.variants),
                ("Save as", self.out),
            ),
            row(self.flash, None, self.flash_button, self.preview_button),
            *self._folds,
            None,
            margin=MARGIN,
            spacing=5,
        )
        buttons = row((self.start_button, 3), (self.queue_button, 2), (self.stop_button, 2))
        self.setLayout(over_footer(fields, self.status, buttons))

    def table(self) -> dict[str, Any]:
        """What is entered, to bring back at the next start. A session's own name is used up."""
        out = self.out.path and self._outputs.folder / self.out.path
        return {
            **{
                name: field.path and str(field.path.absolute())
                for name, field in self._paths.items()
            },
            "out": out and str(out if out.is_dir() else out.parent),
            "flash": self.flash.isChecked(),
            "keep_inputs": self.keep_inputs.isChecked(),
            "variants": self.variants.ticked,
            "tags": self.tags.text(),
            "dataset": self.dataset_options.table(),
            "plan": self.plan.table(),
        }

    def set_table(self, table: Mapping[str, Any]) -> None:
        for name, field in (*self._paths.items(), ("out", self.out)):
            field.set(table.get(name))
        self.flash.setChecked(bool(table.get("flash")))
        self.keep_inputs.setChecked(bool(table.get("keep_inputs")))
        self.variants.set(table.get("variants", ()))
        self.tags.setText(table.get("tags", ""))
        self.dataset_options.set_table(table.get("dataset"))
        self.plan.set_table(table.get("plan"))
        self.invalidate()

    def choose_plan(self) -> None:
        choose_file(self, "Load a plan", SETTINGS, self.load_plan)

    def load_plan(self, path: Path) -> None:
        with reporting(self._bench.failed):
            self.plan.set_table(Plan.load(path).to_table())
            self.invalidate()

    def save_plan(self) -> None:
        with reporting(self._bench.failed):
            self._outputs.save_settings("Save the plan", "plan.toml", self._plan())

    def refresh(self) -> None:
        state, waiting = self._bench.state, len(self._runs.waiting)
        busy = self._runs.active or self._bench.busy
        self.start_button.setEnabled(not busy)
        self.stop_button.setEnabled(busy)
        # A board that does not answer may only be blank.
        self.flash_button.setEnabled(state.board.connection is not Connection.ABSENT and not busy)
        ready = "Ready" if self._bench.ready else "Start connects first."
        self.status.show_state(
            busy,
            f"Start runs the queue of {waiting}." if waiting else ready,
            self._runs.place_in_queue,
        )
        counts = (
            self.plan.count_set(),
            self.dataset_options.count_set()
            + bool(self.calibration.path)
            + self.keep_inputs.isChecked(),
            sum(map(bool, (self.float_model.path, self.memory.path, self.tags.text()))),
        )
        for fold, count in zip(self._folds, counts, strict=True):
            fold.note_set(count)

    def enqueue(self, models: Sequence[Path] = ()) -> None:
        """Queue the run that is set up, or the same run for each of several models."""
        self.with_requests(self._runs.enqueue, models)

    def with_requests(
        self, then: Callable[[list[MeasureRequest]], object], models: Sequence[Path] = ()
    ) -> None:
        """Read the fields, and ask before a session is replaced. `then` follows if all is well."""
        with reporting(self._bench.failed):
            requests = self._requests(models or [*filter(None, [self.model.path])])
            self._outputs.claim_session(
                requests[0].out,
                lambda overwrite: then([replace(each, overwrite=overwrite) for each in requests]),
            )

    def _requests(self, models: Sequence[Path]) -> list[MeasureRequest]:
        planned = [job.request.out for job in self._runs.unfinished]
        is_batch = len(models) > 1 or bool(self.variants.ticked)
        typed = self._outputs.folder / (self.out.path or "")
        plan, stem = self._plan(), models[0].stem if models else "session"
        is_sweep = any(values for _, values in plan.sweep)
        one = self._outputs.session_path(self.out.path, stem, planned, is_sweep)
        request = MeasureRequest(
            out=typed if is_batch else one,
            data=self.data.path,
            dataset_options=self._options(),
            float_model=self.float_model.path,
            memory=self.memory.path,
            plan=plan,
            tags=self.tags.tags(),
            flash=self.flash.isChecked(),
            keep_inputs=self.keep_inputs.isChecked(),
            calibration=self.calibration.path,
            bench_name=self._bench_panel.name,
        )
        if request.out in planned:
            raise InputError(f"{request.out.name} is in the queue already. Choose another name.")
        requests = batch_requests(request, models, self.variants.ticked, self._bench_panel.chosen())
        for index, each in enumerate(requests if is_batch else ()):
            planned.append(unused_session_path(typed, each.out.stem, planned, is_sweep))
            requests[index] = replace(each, out=planned[-1])
        return requests

    def _plan(self) -> Plan:
        return Plan.from_table(self.plan.table(), "Plan")

    def _options(self) -> DatasetOptions:
        return DatasetOptions.from_table(self.dataset_options.table(), "Dataset")

    def _preview(self) -> None:
        with reporting(self._bench.failed):
            if self.model.path is None or self.data.path is None:
                raise InputError("Choose a model and a dataset to preview.")
            self.preview_wanted.emit(self.model.path, self.data.path, self._options())

    def flash_now(self) -> None:
        """With no model chosen yet, it asks for one."""

        def flash(model: Path) -> None:
            self.model.set(model)
            self._workspace.watch_live()
            self._bench.watch(
                self._bench.client.flash(model),
                lambda _: self._bench.informed.emit(f"The board now runs {model.name}."),
            )

        if self.model.path is None:
            choose_file(self, "The model to flash", MODELS, flash)
        else:
            flash(self.model.path)
