"""The check of a bench's wiring: its options, and what each step found."""

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from bench.requests import CheckRequest
from bench.state import Finding, Outcome
from core.errors import BenchError
from gui.state.bench_link import BenchLink
from gui.widgets.controls import column, empty
from gui.widgets.fields import Fold, PathField, QuantityField, labelled
from gui.widgets.prompts import MODELS
from gui.widgets.text import Label
from gui.widgets.wording import with_field_names

_OUTCOMES = {
    Outcome.PASSED: ("✓", "good"),
    Outcome.WARNING: ("▲", "warning"),
    Outcome.FAILED: ("✗", "bad"),
    Outcome.SKIPPED: ("–", "muted"),
}


class BenchCheck(QWidget):
    def __init__(self, bench: BenchLink) -> None:
        super().__init__()
        self._bench = bench
        self._shown: tuple[Finding, ...] = ()
        self._resistor = QuantityField("Known resistor", "Ω", "none, or 330 Ω")
        self._resistor.setToolTip("In the board's place, it lets the check verify the whole chain.")
        self._tolerance = QuantityField("Its tolerance", "", "1 %")
        self._model = PathField("Expected model", "any", MODELS)
        self.findings = column(spacing=2)
        options = labelled(
            ("Resistor", self._resistor), ("Tolerance", self._tolerance), ("Model", self._model)
        )
        self.setLayout(column(Fold("Options of the check", options), self.findings))

    def request(self) -> CheckRequest:
        request = CheckRequest(self._model.path, self._resistor.value())
        tolerance = self._tolerance.value()
        return request if tolerance is None else replace(request, resistor_tolerance=tolerance)

    def run(self, request: CheckRequest) -> None:
        self._bench.watch(self._bench.client.check(request), self._sum_up)

    def show_findings(self, findings: tuple[Finding, ...]) -> None:
        if findings == self._shown:
            return
        self._shown = findings
        empty(self.findings)
        for finding in findings:
            sign, look = _OUTCOMES[finding.outcome]
            self.findings.addWidget(Label(f"{sign} {finding.step}", look, wrap=True))
            message = Label(with_field_names(finding.message), "muted", wrap=True)
            message.setIndent(14)
            self.findings.addWidget(message)

    def _sum_up(self, findings: tuple[Finding, ...]) -> None:
        """The step that decides may lie out of view, or behind another panel."""
        failed = [each for each in findings if each.outcome is Outcome.FAILED]
        doubtful = [each.step for each in findings if each.outcome is Outcome.WARNING]
        if failed:
            self._bench.failed.emit(
                BenchError(f"The check failed. {failed[0].step}: ", failed[0].message)
            )
        elif doubtful:
            self._bench.informed.emit(f"The check passed, but see: {', '.join(doubtful)}.")
        else:
            self._bench.informed.emit("The check passed. Choose a model in the Run panel.")
