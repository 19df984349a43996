"""A scope across a shunt: which range to use, and how good the result is."""

import math
from dataclasses import dataclass

from core.equipment import Identity, MeterFacts
from core.meter_accuracy import ScopeAccuracy
from instruments.settings import MeterConnection

_USABLE_DIVISIONS = 7.6  # Of the screen's 8.
_FINEST_SCALE_V = 1e-3
_HEADROOM = 0.5  # Above the trial's peak: other inputs and the reference loads may draw more.
_COMMON_MODE_FRACTION = 1e-3  # A differential probe's 60 dB.
_LEAST_ZEROED_OFFSET_V = 50e-6
_ASSUMED_PROBE_TOLERANCE = 0.02


def knob_step(value: float, digits: tuple[int, ...] = (1, 2, 5)) -> float:
    """The next value up on a scope's knob: one of `digits` times a power of ten."""
    exponent = math.floor(math.log10(value))
    steps = (float(f"{step}e{exponent}") for step in (*digits, 10))
    return next(step for step in steps if step >= value * (1 - 1e-9))


@dataclass(frozen=True)
class VerticalRange:
    scale_v: float  # Of one division.
    centre_v: float

    @property
    def half_height_v(self) -> float:
        return 4 * self.scale_v


@dataclass(frozen=True)
class ShuntChain:
    identity: Identity
    accuracy: ScopeAccuracy
    connection: MeterConnection
    rail_v: float

    @property
    def volts_per_ampere(self) -> float:
        return (self.connection.shunt or 0) * self.connection.gain

    def range_for(self, lowest_v: float, highest_v: float) -> VerticalRange:
        """The most accurate range for these readings, with room for the zero reading too."""
        zero_within_v = (
            self._offset_v(VerticalRange(max(highest_v, 0) / 4, 0)) + self._common_mode_v
        )
        bottom_v = min(lowest_v, -zero_within_v)
        signal_v = max(highest_v, zero_within_v)
        top_v = signal_v + _HEADROOM * (signal_v - bottom_v)
        finest_v = knob_step(max((top_v - bottom_v) / _USABLE_DIVISIONS, _FINEST_SCALE_V))
        centre_v = round((top_v + bottom_v) / 2 / finest_v, 1) * finest_v
        # The finest scales have the worst gain.
        return min(
            (VerticalRange(scale_v, centre_v) for scale_v in (finest_v, knob_step(1.5 * finest_v))),
            key=lambda span: math.hypot(
                self._scope_gain_tolerance(span), self._zeroed_offset_v(span) / signal_v
            ),
        )

    def describe(
        self, span: VerticalRange, rate_hz: float, noise_v: float | None, *, zeroed: bool
    ) -> MeterFacts:
        wiring = self.connection
        probe_tolerance = wiring.gain_tolerance
        if probe_tolerance is None:
            probe_tolerance = 0 if wiring.gain == 1 else _ASSUMED_PROBE_TOLERANCE
        offset_v = self._zeroed_offset_v(span) if zeroed else self._offset_v(span)
        return MeterFacts(
            self.identity,
            rate_hz,
            streaming=False,
            has_marker=wiring.marker != "none",
            gain_tolerance=math.hypot(self._scope_gain_tolerance(span), probe_tolerance),
            offset_tolerance_a=offset_v / self.volts_per_ampere,
            common_mode_tolerance_a=0 if zeroed else self._common_mode_v / self.volts_per_ampere,
            step_a=span.scale_v / self.accuracy.codes_per_division / self.volts_per_ampere,
            noise_a=None if noise_v is None else noise_v / self.volts_per_ampere,
            burden_ohm=wiring.shunt or 0,
            shunt_ohm=wiring.shunt,
            shunt_tolerance=wiring.shunt_tolerance,
            amplifier_gain=wiring.gain,
        )

    @property
    def _common_mode_v(self) -> float:
        # A current-sense amplifier's rejection grows with its gain.
        return self.rail_v * _COMMON_MODE_FRACTION * min(self.connection.gain, 1)

    def _scope_gain_tolerance(self, span: VerticalRange) -> float:
        fine = span.scale_v < 0.01
        return self.accuracy.fine_gain_tolerance if fine else self.accuracy.gain_tolerance

    def _zeroed_offset_v(self, span: VerticalRange) -> float:
        return max(self.accuracy.zeroed_offset_divisions * span.scale_v, _LEAST_ZEROED_OFFSET_V)

    @staticmethod
    def _offset_v(span: VerticalRange) -> float:
        """An entry-level scope's specification."""
        return 0.1 * span.scale_v + 0.002 + 0.01 * abs(span.centre_v)
