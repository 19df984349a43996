"""A meter's own output, serving as the supply."""

import threading
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from core.equipment import Identity
from core.errors import BenchError, InputError
from core.samples import SampleBlock
from instruments.supplies.supply import Rail, SupplyStatus

_AVERAGING_S = 0.05  # Long enough that charging the board's capacitors is no overload.


class PoweringMeter(Protocol):
    @property
    def identity(self) -> Identity: ...

    def set_output_voltage(self, millivolts: int) -> float | None:
        """Returns the voltage that the meter then reports, if it measures one."""

    def switch_output(self, on: bool) -> None: ...


@dataclass(frozen=True)
class OutputLimits:
    lowest_v: float
    highest_v: float
    tolerance: float  # A fraction of the setpoint.
    step_mv: int = 1
    limitations: tuple[str, ...] = ()


class MeterOutput:
    """None of these meters has a current limit to program, so the samples stand in for one."""

    def __init__(self, meter: PoweringMeter, limits: OutputLimits, rate_hz: float) -> None:
        self._meter = meter
        self._limits = limits
        self._samples_per_average = max(1, round(_AVERAGING_S * rate_hz))
        self._lock = threading.RLock()
        self._rail: Rail | None = None
        self._output_on: bool | None = None
        self._reported_v: float | None = None
        self._tripped = False
        self._current_a: float | None = None
        self._total_a, self._count = 0.0, 0
        self.identity = meter.identity
        self.limitations = (
            f"The {self.identity} has no current limit or over-voltage protection to set. "
            "Microjoule switches it off on an overload, but only while it is recording.",
            f"The {self.identity} does not measure its output voltage while it is on.",
            f"The {self.identity} does not keep its output on once its port closes.",
            *limits.limitations,
        )

    def tolerance_v(self, voltage_v: float) -> float:
        return self._limits.tolerance * voltage_v

    def output_v(self, setpoint_v: float) -> float:
        return self._reported_v or setpoint_v

    def configure(self, rail: Rail) -> None:
        limits = self._limits
        if not limits.lowest_v <= rail.voltage_v <= limits.highest_v:
            raise InputError(
                f"The {self.identity} supplies {limits.lowest_v:g} to {limits.highest_v:g} V, "
                f"not {rail.voltage_v:g} V."
            )
        millivolts = round(rail.voltage_v * 1000)
        if millivolts % limits.step_mv:
            raise InputError(
                f"The {self.identity} sets its voltage in steps of {limits.step_mv / 1000:g} V, "
                f"so it cannot supply {rail.voltage_v:g} V."
            )
        with self._lock:
            if self._output_on:
                raise BenchError(
                    f"The {self.identity} is on. Switch it off before changing the rail."
                )
            self._rail = None
            self._reported_v = self._meter.set_output_voltage(millivolts)
            self._rail, self._tripped = rail, False

    def switch_on(self) -> None:
        with self._lock:
            if self._rail is None:
                raise BenchError(f"The voltage of the {self.identity} has not been set.")
            self._switch(True)

    def switch_off(self) -> None:
        with self._lock:
            self._switch(False)

    def read_status(self) -> SupplyStatus:
        with self._lock:
            return SupplyStatus(
                output_on=self._output_on,
                voltage_setpoint_v=self._rail.voltage_v if self._rail else None,
                current_a=self._current_a,
                tripped=self._tripped,
            )

    def close(self) -> None:
        """The link is the meter's."""

    def watch(self, block: SampleBlock) -> None:
        """The meter passes every block here, holding none of its own locks."""
        present_a = block.current_a[np.isfinite(block.current_a)]
        with self._lock:
            self._total_a += float(present_a.sum(dtype=np.float64))
            self._count += len(present_a)
            if self._count < self._samples_per_average:
                return
            self._current_a = self._total_a / self._count
            self._total_a, self._count = 0.0, 0
            if self._output_on and self._rail and self._current_a > self._rail.current_limit_a:
                self._tripped = True
                self._switch(False)

    def _switch(self, on: bool) -> None:
        self._output_on = self._current_a = None
        self._total_a, self._count = 0.0, 0
        self._meter.switch_output(on)
        self._output_on = on
