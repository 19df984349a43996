"""Guides the user through calibrating the meter's gain with one resistor."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from PySide6.QtWidgets import QWidget

from bench.procedures.resistor import CALIBRATION_STEP
from bench.requests import CheckRequest
from bench.state import Finding, Outcome
from core.errors import BenchError, InputError, Message
from core.units import format_quantity, parse_quantity
from gui.dialogs.form_dialog import FormDialog
from gui.state.bench_link import BenchLink
from gui.widgets.controls import button, column, row
from gui.widgets.fields import QuantityField, labelled
from gui.widgets.text import Label
from gui.widgets.wording import with_field_names

_ABOUT = (
    "A meter's gain is often the largest uncertainty of an energy. A precision resistor "
    "measures it. Later runs use the result for this meter, and keep their raw samples."
)
_USUAL_TOLERANCE = 0.001


class CalibrationDialog(FormDialog):
    def __init__(self, parent: QWidget, bench: BenchLink) -> None:
        if not bench.ready or bench.saving:
            raise InputError("Connect the bench first, and let any run end.")
        self._bench = bench
        self.suggest_button = button(
            "Suggest a value", self._suggest, tip="Checks the bench with the board."
        )
        self.resistor = QuantityField("Resistor", "Ω", "such as 470 Ω")
        self.tolerance = QuantityField("Its tolerance", "", f"{100 * _USUAL_TOLERANCE:g} %")
        self.outcome = Label(wrap=True)
        steps = column(
            Label("1. Choose a resistor that draws about as much as the board", "heading"),
            row(Label("Leave the board in place for this.", "muted"), None, self.suggest_button),
            labelled(("Resistor", self.resistor), ("Its tolerance", self.tolerance)),
            Label("2. Put the resistor in the board's place", "heading"),
            Label(
                "The supply stays off until you press Calibrate. "
                "Nothing else may draw current through the meter. The board's USB cable can stay.",
                "muted",
                wrap=True,
            ),
            self.outcome,
        )
        super().__init__(parent, "Calibrate the meter", steps, "Calibrate", self._calibrate, _ABOUT)
        bench.switch_off()

    def finish(self) -> None:
        """It stays open to show the result."""

    def _run(self, future: Future[Any], doing: str, then: Callable[[Any], object]) -> None:
        def end(result: Any) -> None:
            if self.is_open:
                self._set_busy("")
                if isinstance(result, Exception):
                    self.refuse(result)
                else:
                    then(result)

        self.problem.hide()
        self._set_busy(doing)
        self._bench.watch(future, end, end)

    def _set_busy(self, doing: str) -> None:
        self.outcome.say(doing, "muted")
        for control in (self.suggest_button, self.accept_button):
            control.setEnabled(not doing)

    def _suggest(self) -> None:
        self._run(
            self._bench.client.check(CheckRequest()), "Checking the bench…", self._take_suggestion
        )

    def _take_suggestion(self, findings: tuple[Finding, ...]) -> None:
        advice = [each.message for each in findings if each.step == CALIBRATION_STEP]
        for setting in Message(*advice).settings:
            if setting.name == "resistor":
                self.resistor.setText(format_quantity(parse_quantity(setting.value, "Ω"), "Ω"))
                return
        if not self._refuse_failure(findings):
            self.outcome.say(
                with_field_names(Message(*advice)) or "This meter is accurate enough as it is.", ""
            )

    def _calibrate(self) -> None:
        tolerance = self.tolerance.value()
        request = CheckRequest(
            resistor_ohm=self.resistor.required_value(),
            resistor_tolerance=_USUAL_TOLERANCE if tolerance is None else tolerance,
            calibrate=True,
        )
        self._run(self._bench.client.check(request), "Measuring the resistor…", self._take_result)

    def _take_result(self, findings: tuple[Finding, ...]) -> None:
        if not self._refuse_failure(findings):
            said = [
                with_field_names(each.message) for each in findings if each.step == CALIBRATION_STEP
            ]
            self.outcome.say(" ".join([*said, "The supply is off: put the board back."]), "good")
            self.cancel_button.setText("Close")

    def _refuse_failure(self, findings: tuple[Finding, ...]) -> bool:
        failed = next((each for each in findings if each.outcome is Outcome.FAILED), None)
        if failed is not None:
            self.refuse(BenchError(f"{failed.step}: ", failed.message))
        return failed is not None
