"""The accuracy of each family of meter, for its driver and for the files that it saved.

docs/reference/instruments.md says which figures come from a maker, and which are assumed.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from core.equipment import MeterFacts, MeterRange

CALIBRATION_LIFE = timedelta(days=365)  # The usual interval for a bench meter.
_ACTIVE_BOARD_A = 0.01

PPK2_RANGES = (
    # Nordic gives each range's resolution, which is also taken as its offset.
    MeterRange(50e-6, 0.10, 0.2e-6, 0.2e-6, 1031.64, 0.2e-6),
    MeterRange(500e-6, 0.10, 0.5e-6, 0.5e-6, 101.65, 0.5e-6),
    MeterRange(5e-3, 0.10, 5e-6, 5e-6, 10.15, 5e-6),
    MeterRange(50e-3, 0.10, 50e-6, 50e-6, 0.94, 50e-6),
    MeterRange(1.0, 0.15, 1e-3, 1e-3, 0.043, 1e-3),
)
# The maker quotes 1.5 mA for the JS110's 2 A range. The other ranges are scaled from that, with a
# floor. The burden is zero because a Joulescope measures the voltage at the board.
JOULESCOPE_RANGES = tuple(
    MeterRange(top_a, 0.005, offset_a, offset_a / 10, 0.0)
    for top_a, offset_a in (
        (18e-6, 50e-9),
        (180e-6, 150e-9),
        (1.8e-3, 1.5e-6),
        (18e-3, 15e-6),
        (180e-3, 150e-6),
        (2.0, 1.5e-3),
        (10.0, 15e-3),
    )
)


def st_monitor_ranges(least_a: float = 100e-9) -> tuple[MeterRange, ...]:
    """An LPM01A or an STLINK-V3PWR that measures down to `least_a`.

    A sample is 12 bits over a power of 16. That format adds 0.2 % to the gain's 2 %.
    """
    steps_a = (16.0**-power for power in range(7, 2, -1))
    return tuple(
        MeterRange(4095 * step_a, 0.022, max(step_a, least_a), step_a, 0.0) for step_a in steps_a
    )


_RANGES_BY_MODEL = {
    r"PPK ?2|Power Profiler": PPK2_RANGES,
    r"Joulescope|JS[123][12]0": JOULESCOPE_RANGES,
    r"LPM01A|V3PWR|CubeMonitor-Power": st_monitor_ranges(),
}


def with_ranges(meter: MeterFacts, ranges: Sequence[MeterRange]) -> MeterFacts:
    """Return the facts with these ranges. The single figures are those of an active board."""
    meter = replace(meter, ranges=tuple(ranges))
    active = meter.range_at(_ACTIVE_BOARD_A)
    return replace(
        meter,
        gain_tolerance=active.gain_tolerance,
        offset_tolerance_a=active.offset_tolerance_a,
        step_a=active.step_a,
        noise_a=active.noise_a,
        burden_ohm=active.burden_ohm,
    )


def range_numbers(ranges: Sequence[MeterRange], sizes_a: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return which range holds each current. The last one also takes all that are above it."""
    return np.searchsorted([each.top_a for each in ranges[:-1]], sizes_a)


def ranges_of(instrument: str) -> tuple[MeterRange, ...]:
    """Return the ranges of the streaming meter that a text names. Empty if it names none."""
    found = (rows for name, rows in _RANGES_BY_MODEL.items() if re.search(name, instrument, re.I))
    return next(found, ())


@dataclass(frozen=True)
class ScopeAccuracy:
    """The accuracy of a scope's input. Gain is a fraction of the reading."""

    codes_per_division: float  # Of the converter, whatever the width of the data.
    gain_tolerance: float
    fine_gain_tolerance: float  # Below 10 mV a division.
    zeroed_offset_divisions: float  # Assumed: drift and non-linearity after zeroing.


# Data sheets give 3 % and 4 % of full scale. That is tested over six of the eight divisions,
# which allows a slope that is a third larger.
EIGHT_BITS = ScopeAccuracy(25, 0.04, 0.053, 0.1)
TWELVE_BITS = ScopeAccuracy(468, 0.01, 0.02, 0.01)

_SCOPES_BY_MODEL = {
    r"DHO\d": TWELVE_BITS,
    r"SDS\d+X ?HD": replace(TWELVE_BITS, codes_per_division=480, gain_tolerance=0.015),
    r"SDS2\d+X ?(PLUS|\+)": replace(EIGHT_BITS, codes_per_division=30),
    r"(DS|SDS|TDS|TBS|MDO|MSO|DPO|(DSO|MSO|EDU)-?X ?)\d": EIGHT_BITS,
}


def scope_accuracy(instrument: str) -> ScopeAccuracy | None:
    """Return the accuracy of the scope whose model a text names."""
    scopes = _SCOPES_BY_MODEL.items()
    return next((row for name, row in scopes if re.search(rf"\b{name}", instrument, re.I)), None)
