"""How each channel that users see follows from one that is stored."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from core.equipment import MeterFacts
from core.samples import Channel

Values = TypeVar("Values", float, NDArray[np.float64])


@dataclass(frozen=True)
class Conversion:
    """value = constant + linear·u + quadratic·u², where u is the stored value less `zero`."""

    stored: Channel
    zero: float = 0.0
    constant: float = 0.0
    linear: float = 1.0
    quadratic: float = 0.0  # Never positive: it is the power lost in the burden.

    @cached_property
    def is_identity(self) -> bool:
        return self == Conversion(self.stored)

    def apply(self, stored: Values) -> Values:
        if self.is_identity:
            return stored
        value = stored - self.zero
        value *= self.linear + self.quadratic * value if self.quadratic else self.linear
        if self.constant:
            value += self.constant
        return value

    def deviation(self, stored_mean: float, moments: list[float]) -> float:
        """From the stored value's second and, for a quadratic, third and fourth moments."""
        slope = self.linear + 2 * self.quadratic * (stored_mean - self.zero)
        variance = slope * slope * moments[0]
        if self.quadratic:
            second, third, fourth = moments
            variance += self.quadratic * (
                2 * slope * third + self.quadratic * (fourth - second * second)
            )
        return math.sqrt(max(variance, 0.0))

    @property
    def turning_point(self) -> float:
        """The stored value that gives the most: there the burden takes half of the rail."""
        return self.zero - self.linear / (2 * self.quadratic) if self.quadratic else math.inf


def calibrated(readings_a: NDArray[Any], meter: MeterFacts) -> NDArray[Any]:
    """The readings with each calibrated range's gain taken out. The raw ones are what is stored."""
    if not meter.calibrations:
        return readings_a
    factors = np.ones(max(len(meter.ranges), 1), np.float32)
    tops_a = np.array([each.top_a for each in meter.ranges[:-1]], np.float32)
    for calibration in meter.calibrations:
        factors[np.searchsorted(tops_a, calibration.current_a)] = 1 / calibration.gain
    return np.asarray(readings_a * factors[np.searchsorted(tops_a, readings_a)])


def conversions(
    measures_voltage: bool, zero_a: float, factor: float, rail_v: float | None, burden_ohm: float
) -> dict[Channel, Conversion]:
    """The channels of a waveform whose true current is (stored − zero_a) · factor."""
    current = Channel.CURRENT
    found = {current: Conversion(current, zero_a, linear=factor)}
    if measures_voltage:
        found[Channel.VOLTAGE] = Conversion(Channel.VOLTAGE)
        found[Channel.POWER] = Conversion(Channel.POWER, linear=factor)
    elif rail_v is not None:
        drop = burden_ohm * factor
        found[Channel.VOLTAGE] = Conversion(current, zero_a, constant=rail_v, linear=-drop)
        found[Channel.POWER] = Conversion(
            current, zero_a, linear=rail_v * factor, quadratic=-drop * factor
        )
    return found
