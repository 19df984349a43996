"""The uncertainty budget of an energy or power figure, by the GUM method (JCGM 100)."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from core.equipment import GainCalibration, Identity, MeterFacts, MeterRange, RailFacts
from core.meter_accuracy import range_numbers, ranges_of
from metrics.estimate import COVERAGE_FACTOR, Cause, Estimate, Source

USUAL_SCOPE_OFFSET_V = 2e-3  # The fixed part of the offset in most 8-bit scopes' data sheets.
# Below the first share of the signal, that offset is left out. Above the second, nothing is known.
_NOTABLE_OFFSET, _SWAMPING_OFFSET = 0.1, 0.4
# No maker states linearity within a range. Assumed: this share of its gain tolerance per decade.
_GAIN_CHANGE_PER_DECADE = 0.25

# A mean current for each range that was used, and that range's share of the charge.
ChargeByRange = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Budget:
    """Relative standard uncertainties, each by its source and origin. NaN was not recorded."""

    parts: Mapping[tuple[Source, Hashable], float]
    possible_offset: float = 0.0  # A scope's usual offset over the signal, if none was recorded.
    origin: Hashable = field(default_factory=object)  # Of the errors that nothing else shares.

    @property
    def terms(self) -> dict[Source, float | None]:
        sums: defaultdict[Source, float] = defaultdict(float)
        for (source, _), part in self.parts.items():
            sums[source] += part
        return {source: None if math.isnan(term) else term for source, term in sums.items()}

    @property
    def unknown_sources(self) -> tuple[Source, ...]:
        return tuple(source for source, term in self.terms.items() if term is None)

    @property
    def expanded(self) -> float | None:
        """The relative 95 % half-width. Leaving out an unknown term would understate it."""
        return None if self.unknown_sources else self.estimate(1.0).known_half_width

    @property
    def largest(self) -> Source:
        """Of the known terms."""
        terms = self.terms
        return max(terms, key=lambda source: terms[source] or 0)

    def without(self, sources: Collection[Source]) -> "Budget":
        parts = {key: part for key, part in self.parts.items() if key[0] not in sources}
        offset = 0.0 if Source.OFFSET in sources else self.possible_offset
        return replace(self, parts=parts, possible_offset=offset)

    def only(self, sources: Collection[Source]) -> "Budget":
        return self.without(set(Source).difference(sources))

    def estimate(self, value: float) -> Estimate:
        found = Estimate(value, {key: part * value for key, part in self.parts.items()})
        if self.possible_offset < _NOTABLE_OFFSET:
            return found
        is_swamped = self.possible_offset >= _SWAMPING_OFFSET
        doubt = math.inf if is_swamped else self.possible_offset * abs(value)
        return found.shifted(-doubt, doubt, self.origin)


def charge_by_range(
    meter: MeterFacts, currents_a: NDArray[np.float64], lengths: NDArray[np.int64] | None = None
) -> ChargeByRange:
    """From samples, or from the mean currents of stretches of these lengths."""
    present = ~np.isnan(currents_a)
    sizes_a = np.abs(currents_a[present])
    weights = np.ones(len(sizes_a)) if lengths is None else lengths[present]
    ranges = range_numbers(meter.ranges, sizes_a)
    charges, counts = np.bincount(ranges, sizes_a * weights), np.bincount(ranges, weights)
    used = charges > 0
    return list(zip(charges[used] / counts[used], charges[used] / charges.sum(), strict=True))


def energy_budget(
    meter: MeterFacts,
    rail: RailFacts | None,
    current_a: float,
    window_s: float,
    scatter: float | None = None,
    by_range: ChargeByRange = (),
    window_uncertainty_s: float = 0.0,
) -> Budget:
    """The budget for windows of this length and mean current, measured or only planned.

    `scatter` is the relative standard uncertainty that the windows' spread leaves in the result.
    """
    own, sample_count = object(), window_s * meter.rate_hz
    # Two edges of ± half a sample. A median of whole-sample windows does not average this.
    edges = math.hypot(1 / math.sqrt(6) / sample_count, _standard(window_uncertainty_s, window_s))
    parts: defaultdict[tuple[Source, Hashable], float] = defaultdict(float)
    for range_a, share in by_range if by_range and meter.ranges else [(current_a, 1.0)]:
        held = meter.range_at(range_a)
        for source, setting, term in _gain_terms(meter, held, range_a):
            parts[source, _cause(meter.identity, setting, own)] += float(share * term)
        # An offset drifts, and each session has a zero reading of its own, so none is shared.
        parts[Source.OFFSET, own] += float(share * _standard(held.offset_tolerance_a, range_a))
        parts[Source.QUANTISATION, own] += float(share * _quantisation(held, range_a, sample_count))
    parts[Source.COMMON_MODE, own] = _standard(meter.common_mode_tolerance_a, current_a)
    parts[Source.EDGE_TIMING, own] = edges
    cause, term = _voltage_term(meter, rail, own)
    parts[Source.VOLTAGE, cause] = term
    parts[Source.TIMEBASE, _cause(meter.identity, None, own)] = _standard(meter.timebase_tolerance)
    parts[Source.SCATTER, own] = scatter or 0.0
    return Budget(
        {key: part for key, part in parts.items() if part}, _possible_offset(meter, current_a)
    )


def noise_floor_a(meter: MeterFacts, sample_count: float) -> float:
    """The mean of this many samples cannot tell a smaller current from none."""
    lowest = meter.range_at(0.0)
    offset_a = (lowest.offset_tolerance_a or 0) + meter.common_mode_tolerance_a
    return offset_a + COVERAGE_FACTOR * (lowest.noise_a or 0) / math.sqrt(sample_count)


def _cause(identity: Identity | None, setting: Hashable, own: Hashable) -> Cause:
    """Only a serial number shows that two instruments are one."""
    if identity and identity.serial:
        return Cause((identity.model, identity.serial), setting)
    return Cause(identity and identity.model, setting, own)


def _voltage_term(meter: MeterFacts, rail: RailFacts | None, own: Hashable) -> tuple[Cause, float]:
    if meter.power_only:  # Its readings are watts, and the rail's 1 V is only a convention.
        return Cause(None), 0.0
    if meter.measures_voltage and (rail is None or rail.tolerance_v is None):
        # A meter reads volts at least as well as amperes. An unknown gain is counted only once.
        return _cause(meter.identity, None, own), _standard(meter.gain_tolerance or 0)
    if rail is None:
        return Cause(None), math.nan
    cause = _cause(rail.supply, round(rail.voltage_v, 1), own)
    return cause, _standard(rail.tolerance_v, rail.voltage_v)


def _standard(limit: float | None, reading: float = 1.0) -> float:
    """A ± limit says nothing of where the error lies, so it counts as rectangular."""
    if limit == 0:
        return 0.0
    return limit / math.sqrt(3) / abs(reading) if limit is not None and reading else math.nan


def _quantisation(held: MeterRange, current_a: float, sample_count: float) -> float:
    if held.step_a is None:
        return math.nan
    # Only noise of about one code spreads a steady current over several codes, so that it averages.
    dithered = held.noise_a is not None and held.noise_a >= held.step_a
    return _standard(held.step_a / 2, current_a) / math.sqrt(sample_count if dithered else 1)


def _gain_terms(
    meter: MeterFacts, held: MeterRange, current_a: float
) -> Iterator[tuple[Source, Hashable, float]]:
    calibration = meter.calibration_at(current_a)
    if calibration is None:
        # Each range has its own gain error. The step tells a scope's ranges apart, and a session
        # of format version 1 names its meter but not that meter's ranges.
        ranges = meter.ranges or ranges_of(meter.identity.model)
        number = sum(abs(current_a) > each.top_a for each in ranges)
        yield Source.SHUNT, meter.shunt_ohm, _standard(meter.shunt_tolerance)
        yield Source.GAIN, (number, held.step_a), _standard(held.gain_tolerance)
        return
    voltage = _standard(calibration.voltage_tolerance_v, calibration.voltage_v)
    yield Source.RESISTOR, calibration, _standard(calibration.resistor_tolerance)
    yield Source.CALIBRATION_VOLTAGE, calibration, voltage
    yield Source.CALIBRATION_POINT, calibration, _calibration_point(calibration, held, current_a)


def _calibration_point(calibration: GainCalibration, held: MeterRange, current_a: float) -> float:
    """What was wrong with the resistor's reading, and what may change away from its current."""
    point_a = calibration.current_a
    decades = abs(math.log10(abs(current_a) / point_a)) if current_a else math.nan
    return math.hypot(
        _standard(held.gain_tolerance) * _GAIN_CHANGE_PER_DECADE * decades,
        _standard(held.offset_tolerance_a, point_a),
        _quantisation(held, point_a, math.inf),
        calibration.scatter,
    )


def _possible_offset(meter: MeterFacts, current_a: float) -> float:
    if meter.shunt_ohm is None or meter.offset_tolerance_a is not None:
        return 0.0
    signal_v = abs(current_a) * meter.shunt_ohm * meter.amplifier_gain
    return USUAL_SCOPE_OFFSET_V / signal_v if signal_v else math.inf
