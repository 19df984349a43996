"""Records any firmware, with its logic lines and its log. Also runs inferences by hand."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from PySide6.QtGui import QIntValidator
from PySide6.QtWidgets import QCheckBox, QLineEdit

from bench.requests import BOARD_PORT, RecordRequest
from bench.state import Connection
from core.errors import InputError
from gui.dialogs.outputs import Outputs
from gui.panels.bench import BenchPanel, serial_ports
from gui.panels.run_status import RunStatus
from gui.state.bench_link import BenchLink
from gui.state.runs import Runs
from gui.state.workspace import Workspace
from gui.widgets.controls import MARGIN, button, column, over_footer, row
from gui.widgets.fields import (
    AddressField,
    Fold,
    PathField,
    QuantityField,
    TagsField,
    entry,
    labelled,
    mark,
    split_pairs,
)
from gui.widgets.panel import Panel
from gui.widgets.text import Label
from gui.widgets.wording import reporting
from recordings.annotations import parse_text_state

_INFERENCES_BY_HAND = 10


class RecordPanel(Panel):
    def __init__(
        self,
        workspace: Workspace,
        bench: BenchLink,
        runs: Runs,
        outputs: Outputs,
        bench_panel: BenchPanel,
    ) -> None:
        super().__init__("Record", bench.state_changed, runs.changed)
        self._workspace = workspace
        self._bench = bench
        self._runs = runs
        self._outputs = outputs
        self._bench_panel = bench_panel
        self.out = PathField("Recording", "recording", output=outputs.folder / "recording.h5")
        self.duration = QuantityField("Duration", "s", "until stopped")
        self.lines = entry("Lines", "D1=sensor, D2=radio")
        self.lines.setToolTip("Each named logic input becomes a state.")
        self.log = AddressField(
            "Log", lambda: [(BOARD_PORT, "the board's own port"), *serial_ports()]
        )
        self.log.setToolTip("The serial port whose text is put on the time axis.")
        self.log_baud = entry("Log baud", str(RecordRequest.log_baud))
        self.states = entry("States", "radio=TX on..TX off")
        self.states.setToolTip("Each lies between two texts in the log.")
        self.marker = entry("Marker", "the bench's, or D0, or none")
        self.marker.setToolTip("The input that is high during an inference.")
        self.rate = QuantityField("Average to", "Hz", "the meter's rate")
        self.rate.setToolTip("A rate such as 1 kHz keeps days small. Charge stays exact.")
        self.tags = TagsField()
        self.switch_on = QCheckBox("Switch the supply on for it")
        self.switch_on.setChecked(True)
        self.count = entry("Number of inferences", str(_INFERENCES_BY_HAND))
        for field in (self.count, self.log_baud):
            field.setValidator(QIntValidator(1, 10**8, self))
        self.one_button = button("Run one", lambda: self._infer(1))
        self.many_button = button("Run N", self._infer_many)
        self.record_button = button(
            "Record", self.record, "primary", "It needs no model and no harness."
        )
        self.stop_button = button("Stop", bench.stop)
        self.status = RunStatus(bench)
        self._lay_out()

    def _lay_out(self) -> None:
        more = labelled(
            ("Marker", self.marker),
            ("Log baud", self.log_baud),
            ("States", self.states),
            ("Average to", self.rate),
            ("Tags", self.tags),
        )
        fields = column(
            labelled(
                ("Duration", self.duration),
                ("Lines", self.lines),
                ("Log", self.log),
                ("Save as", self.out),
            ),
            self.switch_on,
            Fold("More", more),
            Label("Inferences by hand", "heading"),
            row(self.one_button, self.many_button, self.count),
            None,
            margin=MARGIN,
            spacing=5,
        )
        buttons = row((self.record_button, 2), (self.stop_button, 1))
        self.setLayout(over_footer(fields, self.status, buttons))

    @property
    def _remembered(self) -> dict[str, QLineEdit]:
        fields = (
            self.duration,
            self.lines,
            self.log.entry,
            self.log_baud,
            self.states,
            self.marker,
            self.rate,
        )
        return {field.accessibleName(): field for field in fields}

    def table(self) -> dict[str, Any]:
        return {name: field.text() for name, field in self._remembered.items()}

    def set_table(self, table: Mapping[str, Any]) -> None:
        for name, field in self._remembered.items():
            field.setText(table.get(name, ""))

    def refresh(self) -> None:
        state = self._bench.state
        busy = self._runs.active or self._bench.busy
        self.record_button.setEnabled(not busy)
        self.stop_button.setEnabled(busy)
        for control in (self.one_button, self.many_button):
            control.setEnabled(self._bench.ready and state.board.connection is Connection.CONNECTED)
        self.status.show_state(busy, "Ready" if self._bench.ready else "Record connects first.")

    def record(self) -> None:
        def begin(overwrite: bool) -> None:
            self._bench_panel.when_connected(
                lambda: self._runs.record(replace(request, overwrite=overwrite))
            )

        with reporting(self._bench.failed):
            request = self._request()
            self._outputs.claim_session(request.out, begin)

    def _request(self) -> RecordRequest:
        return RecordRequest(
            out=self._outputs.session_path(self.out.path, "recording"),
            duration_s=self.duration.value(),
            tags=self.tags.tags(),
            switch_on=self.switch_on.isChecked(),
            lines=self._line_names(),
            marker=self.marker.text().strip() or None,
            log_port=self.log.currentText().strip() or None,
            log_baud=self._whole_number(self.log_baud),
            states=tuple(map(parse_text_state, split_pairs(self.states.text()))),
            rate_hz=self.rate.value(),
            bench_name=self._bench_panel.name,
        )

    def _line_names(self) -> dict[str, str]:
        pairs = [item.partition("=") for item in split_pairs(self.lines.text())]
        names = {line.strip(): name.strip() for line, _, name in pairs}
        if len(names) < len(pairs) or not all([*names, *names.values()]):
            mark(self.lines, problem := "Give each line once, as in D1=sensor, D2=radio.")
            raise InputError(problem)
        return names

    def _whole_number(self, field: QLineEdit) -> int:
        number, valid = self.locale().toInt(field.text() or field.placeholderText())
        if not valid or number < 1:
            raise InputError(f"{field.accessibleName()} must be 1 or more.")
        return int(number)

    def _infer_many(self) -> None:
        with reporting(self._bench.failed):
            self._infer(self._whole_number(self.count))

    def _infer(self, count: int) -> None:
        self._workspace.watch_live()
        self._bench.watch(self._bench.client.infer(count))
