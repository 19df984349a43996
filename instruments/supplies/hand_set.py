"""A supply with no remote control: a person sets it, and their word is the read-back."""

from core.units import format_quantity
from instruments.manual_steps import ManualStep, Prompter
from instruments.supplies.supply import Rail, SupplyStatus

_ASSUMED_TOLERANCE = 0.02  # A three-digit panel meter and a knob.


class HandSetSupply:
    identity = None
    limitations = (
        "A hand-set supply cannot be switched off, limited or read back by Microjoule. "
        "Its voltage is taken as stated.",
    )

    def __init__(self, prompter: Prompter, tolerance_v: float | None) -> None:
        self._prompter = prompter
        self._tolerance_v = tolerance_v
        self._rail: Rail | None = None
        self._output_on: bool | None = None

    def tolerance_v(self, voltage_v: float) -> float:
        return _ASSUMED_TOLERANCE * voltage_v if self._tolerance_v is None else self._tolerance_v

    def output_v(self, setpoint_v: float) -> float:
        return setpoint_v

    def configure(self, rail: Rail) -> None:
        self._rail = rail

    def switch_on(self) -> None:
        instruction = "Switch the supply on."
        if self._rail:
            instruction = (
                f"Set the supply to {format_quantity(self._rail.voltage_v, 'V')} with a limit of "
                f"{format_quantity(self._rail.current_limit_a, 'A')}, then switch it on."
            )
        self._switch(True, ManualStep.SWITCH_SUPPLY_ON, instruction)

    def switch_off(self) -> None:
        if self._output_on is not False:
            self._switch(False, ManualStep.SWITCH_SUPPLY_OFF, "Switch the supply off.")

    def read_status(self) -> SupplyStatus:
        return SupplyStatus(output_on=self._output_on)

    def close(self) -> None:
        """There is no link to release."""

    def _switch(self, on: bool, step: ManualStep, instruction: str) -> None:
        self._output_on = None  # They may cancel after doing it.
        self._prompter.ask(step, instruction)
        self._output_on = on
