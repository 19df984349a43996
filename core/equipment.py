"""What instruments say about themselves. Tolerances are ± limits, and None is unknown."""

import math
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Identity:
    maker: str
    model: str
    serial: str = ""
    firmware: str = ""

    def __str__(self) -> str:
        return f"{self.maker} {self.model}".strip()


@dataclass(frozen=True)
class LogicLine:
    """One of a meter's logic inputs."""

    input: str  # As the meter labels it, such as "D1".
    name: str | None = None  # The user's. A line that has one, and is not the marker, is a state.
    is_marker: bool = False


@dataclass(frozen=True)
class MeterRange:
    """The accuracy of the readings between the top of the range below and `top_a`."""

    top_a: float
    gain_tolerance: float | None
    offset_tolerance_a: float | None
    step_a: float | None
    burden_ohm: float  # All of it, as `MeterFacts.burden_ohm`.
    noise_a: float | None = None


@dataclass(frozen=True)
class GainCalibration:
    """The gain of one range, measured with a resistor in place of the board."""

    gain: float  # The meter's reading divided by the true current.
    current_a: float  # The true current. The calibration serves the range that holds it.
    resistor_ohm: float
    resistor_tolerance: float
    voltage_v: float  # Of the supply.
    voltage_tolerance_v: float
    date: datetime
    scatter: float = 0.0  # The relative standard uncertainty that noise left in `gain`.


@dataclass(frozen=True)
class MeterFacts:
    """The whole current-measuring chain, as configured for one recording."""

    identity: Identity
    rate_hz: float
    streaming: bool = True  # Otherwise it is armed and then read, as a scope is.
    has_marker: bool = False
    measures_voltage: bool = False
    gain_tolerance: float | None = None  # A fraction of the reading, amplifier included.
    offset_tolerance_a: float | None = None  # What may be left after any zeroing that was done.
    common_mode_tolerance_a: float = 0.0  # Left in the readings unless zeroed with the rail on.
    step_a: float | None = None  # One code, in the range that an active board uses.
    noise_a: float | None = None  # RMS, of one sample.
    timebase_tolerance: float = 50e-6
    burden_ohm: float = 0.0  # Between the rail's known voltage and the board, shunt included.
    shunt_ohm: float | None = None  # Only for a shunt of the user's own.
    shunt_tolerance: float = 0.0
    amplifier_gain: float = 1.0
    power_only: bool = False  # An imported file held power alone. It is stored as a current at 1 V.
    # Only the time of each event is known: the marker is high, and low for one sample at each.
    marker_edges_only: bool = False
    averaged_samples: int = 1  # Each stored sample is the mean of this many of the meter's own.
    lines: tuple[LogicLine, ...] = ()
    ranges: tuple[MeterRange, ...] = ()  # Lowest first, for a meter that changes range by itself.
    calibrations: tuple[GainCalibration, ...] = ()  # At most one for each range.

    def range_at(self, current_a: float) -> MeterRange:
        """The range that holds a reading. With no `ranges`, the fields above hold for all."""
        for candidate in self.ranges:
            if abs(current_a) <= candidate.top_a or candidate is self.ranges[-1]:
                return candidate
        return MeterRange(
            math.inf,
            self.gain_tolerance,
            self.offset_tolerance_a,
            self.step_a,
            self.burden_ohm,
            self.noise_a,
        )

    def calibration_at(self, current_a: float) -> GainCalibration | None:
        wanted = self.range_at(current_a)
        found = (each for each in self.calibrations if self.range_at(each.current_a) == wanted)
        return next(found, None)


@dataclass(frozen=True)
class RailFacts:
    """The rail that fed the board, as read back."""

    voltage_v: float
    tolerance_v: float | None = None
    name: str | None = None  # What the meter saw: "mcu" or "board".
    supply: Identity | None = None  # None for a hand-set supply.
    current_limit_a: float | None = None


@dataclass(frozen=True)
class BoardFacts:
    """What the board said in its handshake, or what an imported record says of it."""

    name: str | None = None
    protocol: str | None = None
    protocol_version: int | None = None
    chip: str | None = None
    chip_uid: str | None = None
    clock_hz: float | None = None
    clock_locked: bool | None = None  # To the crystal; the free RC oscillator is good to 1 %.
    regulator: str | None = None  # "smps" or "ldo".
    instruction_cache: bool | None = None
    runtime: str | None = None
    model_sha256: str | None = None
    firmware_sha256: str | None = None
    flash_capacity_bytes: int | None = None
    ram_capacity_bytes: int | None = None
    cache_ways: int | None = None  # Of the instruction cache; 1 is direct-mapped.
