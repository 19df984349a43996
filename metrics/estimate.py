"""A value that remembers where its errors come from, so that shared ones cancel in a difference."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from core.figure import Figure

COVERAGE_FACTOR = 2.0  # About 95 %.


class Source(StrEnum):
    SHUNT = "shunt tolerance"
    GAIN = "gain"
    RESISTOR = "calibration resistor"
    CALIBRATION_VOLTAGE = "voltage at calibration"
    CALIBRATION_POINT = "calibration point"
    OFFSET = "offset after zeroing"
    COMMON_MODE = "common-mode error"
    QUANTISATION = "quantisation"
    EDGE_TIMING = "edge timing"
    RANGE_CHANGE = "change of range"
    VOLTAGE = "supply voltage"
    TIMEBASE = "time base"
    EMULATED_TIME = "emulated time"
    SCATTER = "scatter"


class Cause(NamedTuple):
    """A steady error of one instrument at one setting. Values with the same cause share it."""

    instrument: Hashable
    setting: Hashable = None
    # Where no serial number shows which instrument it was, this keeps other sessions apart.
    only_in: Hashable = None


_RANDOM = (Source.SCATTER, Source.EDGE_TIMING)
# A supply that is high makes the calibration read the current low, and then the power twice so.
_SAME_CAUSE = {Source.CALIBRATION_VOLTAGE: Source.VOLTAGE}


@dataclass(frozen=True)
class Estimate:
    """Errors are keyed by their origin, such as one range of one meter. NaN is an unknown one."""

    value: float
    errors: Mapping[tuple[Source, Hashable], float] = field(default_factory=dict)  # Standard.
    # How far the two ends of a 95 % interval lie from the value, for errors that are not symmetric.
    shifts: Mapping[Hashable, tuple[float, float]] = field(default_factory=dict)
    bias: float = 0.0  # The interval is centred this far from the value, and also holds the value.

    def __add__(self, other: "Estimate") -> "Estimate":
        errors, shifts = dict(self.errors), dict(self.shifts)
        for key, error in other.errors.items():
            errors[key] = errors.get(key, 0.0) + error
        for origin, ends in other.shifts.items():
            low, high = (a + b for a, b in zip(shifts.get(origin, (0, 0)), ends, strict=True))
            # An open end that both sides share cancels too.
            shifts[origin] = (0.0 if math.isnan(low) else low, 0.0 if math.isnan(high) else high)
        return Estimate(self.value + other.value, errors, shifts, self.bias + other.bias)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + other * -1

    def __mul__(self, factor: float) -> "Estimate":
        shifts = self.shifts if factor else {}  # Zero times an open end is not a number.
        return Estimate(
            self.value * factor,
            {key: error * factor for key, error in self.errors.items()},
            {key: (low * factor, high * factor) for key, (low, high) in shifts.items()},
            self.bias * factor,
        )

    def shifted(self, low: float, high: float, origin: Hashable = None) -> "Estimate":
        return self + Estimate(0.0, shifts={origin or object(): (low, high)})

    def with_scatter(self, standard_error: float) -> "Estimate":
        return self + Estimate(0.0, {(Source.SCATTER, object()): standard_error})

    def without(self, sources: Collection[Source]) -> "Estimate":
        errors = {key: error for key, error in self.errors.items() if key[0] not in sources}
        return replace(self, errors=errors)

    def on_one_bench(self) -> "Estimate":
        """The known errors, as if instruments of one name were the same instrument."""
        errors: defaultdict[tuple[Source, Hashable], float] = defaultdict(float)
        for (source, origin), error in self.errors.items():
            if not math.isnan(error):
                shared = origin._replace(only_in=None) if isinstance(origin, Cause) else origin
                errors[source, shared] += error
        return replace(self, errors=dict(errors))

    def through(self, formula: Callable[[float], float]) -> "Estimate":
        """The formula's value, with the errors scaled by its slope there."""
        step = 1e-6 * self.value
        slope = (formula(self.value + step) - formula(self.value)) / step
        return replace(self * slope, value=formula(self.value))

    @property
    def unknown_sources(self) -> tuple[Source, ...]:
        return tuple(dict.fromkeys(key[0] for key, e in self.errors.items() if math.isnan(e)))

    @property
    def known_half_width(self) -> float:
        """Of the errors that are known. Those of one kind may go together, so they add up."""
        sums: defaultdict[Hashable, float] = defaultdict(float)
        for (source, origin), error in self.errors.items():
            if not math.isnan(error):
                group = origin if source in _RANDOM else error > 0
                sums[group, _SAME_CAUSE.get(source, source)] += error
        return COVERAGE_FACTOR * math.hypot(*sums.values())

    def figure(
        self, unit: str, n: int | None = None, note: str | None = None, least: float = 0.0
    ) -> Figure:
        """An unknown error leaves no uncertainty, but the interval of any shifts is still given."""
        half_width = self.known_half_width
        if not self.shifts:
            return Figure(
                self.value, unit, None if self.unknown_sources else half_width, n, note=note
            )
        below = math.hypot(half_width, *(min(*ends, 0) for ends in self.shifts.values()))
        above = math.hypot(half_width, *(max(*ends, 0) for ends in self.shifts.values()))
        below, above = max(below - self.bias, 0), max(above + self.bias, 0)
        is_known = math.isfinite(below + above) and not self.unknown_sources
        interval = (max(self.value - below, min(least, self.value)), self.value + above)
        uncertainty = (below + above) / 2 if is_known else None
        return Figure(self.value, unit, uncertainty, n, interval=interval, note=note)

    def difference_figure(self, unit: str) -> Figure:
        """As `figure`, for a value that may have either sign."""
        return self.figure(unit, least=-math.inf)
