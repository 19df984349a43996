"""Checks a supply and a meter with a known resistor, and calibrates the meter's gain by it."""

import math
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

import numpy as np

from bench.procedures.advice import USELESS_UNCERTAINTY, is_near_a_range_switch, percent
from bench.procedures.baseline import record_idle, zero_with_supply_off, zero_with_supply_on
from bench.procedures.startup import power_down
from bench.state import Finding, Outcome
from bench.station.calibrations import LARGEST_GAIN_ERROR, describe_range, save_calibration
from bench.station.recording import record_run
from bench.station.safety import amperes
from bench.station.station import Station
from core.equipment import GainCalibration, MeterFacts, RailFacts
from core.errors import BenchError, InputError
from core.units import format_quantity
from instruments.supplies.supply import Rail

RESISTOR_STEP, CALIBRATION_STEP = "Known resistor", "Calibration"
_READING_S = 0.25
_PARTS = 10  # The reading is cut into these, to see whether it is steady.
_LARGEST_SPREAD = 0.01
# A meter that measures the voltage at the board states no burden, but the resistor still loses it.
_UNSTATED_BURDEN_V = 0.02  # A Joulescope's, at the top of a range.


@dataclass(frozen=True)
class ResistorReading:
    meter: MeterFacts
    rail: RailFacts
    resistor_ohm: float
    resistor_tolerance: float
    means_a: tuple[float, ...]  # Of consecutive parts, with any earlier calibration applied.

    @property
    def measured_a(self) -> float:
        return float(np.mean(self.means_a))

    @property
    def expected_a(self) -> float:
        burden_ohm = self.meter.range_at(self.rail.voltage_v / self.resistor_ohm).burden_ohm
        return self.rail.voltage_v / (self.resistor_ohm + burden_ohm)

    @property
    def reference_tolerance(self) -> float:
        """How far the reading may be from Ohm's law, for all reasons but the meter's gain."""
        offset_a = self.meter.range_at(self.expected_a).offset_tolerance_a or 0
        burden_v = _UNSTATED_BURDEN_V if self.meter.measures_voltage else 0
        return (
            self.resistor_tolerance
            + ((self.rail.tolerance_v or 0) + burden_v) / self.rail.voltage_v
            + (offset_a + self.meter.common_mode_tolerance_a) / self.expected_a
        )

    @property
    def gain_tolerance(self) -> float | None:
        """Of the meter and its shunt, with no calibration."""
        tolerance = self.meter.range_at(self.expected_a).gain_tolerance
        return None if tolerance is None else tolerance + self.meter.shunt_tolerance


def refuse_unusable_resistor(rail: Rail, ohm: float, tolerance: float) -> None:
    if not (ohm > 0 and 0 <= tolerance < 1):
        raise InputError("The resistor must be above 0 Ω, and its tolerance under 100 %.")
    if rail.voltage_v / ohm > 0.9 * rail.current_limit_a:
        raise InputError(
            f"{format_quantity(ohm, 'Ω')} would draw {amperes(rail.voltage_v / ohm)}, too much "
            f"for the limit of {amperes(rail.current_limit_a)}. Use one that draws about 10 mA."
        )


def read_resistor(station: Station, rail: Rail, ohm: float, tolerance: float) -> ResistorReading:
    assert station.power
    with record_run(station, rail) as recording:
        power_down(station)
        # With the resistor's current as the top, the range is as fine as a board's would be.
        expected = replace(rail, current_limit_a=rail.voltage_v / ohm)
        recording.prepare_meter(_READING_S, quiet_s=0, rail=expected)
        zero_with_supply_off(recording)
        station.power.switch_on(rail)
        zero_with_supply_on(recording)
        start, stop = record_idle(recording, _READING_S)
        # The first part is left out, since the rail may still be settling.
        edges = np.linspace(start, stop, _PARTS + 2).astype(int).tolist()[1:]
        means_a = tuple(recording.statistics(part).mean for part in pairwise(edges))
        setup = recording.writer.setup
    assert setup.meter
    assert setup.rail
    return ResistorReading(setup.meter, setup.rail, ohm, tolerance, means_a)


def judge_resistor(reading: ResistorReading) -> Finding:
    gain_tolerance, measured_a = reading.gain_tolerance, reading.measured_a
    allowed = reading.reference_tolerance + (gain_tolerance or 0)
    error = abs(measured_a / reading.expected_a - 1)
    said = (
        f"The meter reads {format_quantity(measured_a, 'A')} where Ohm's law gives "
        f"{format_quantity(reading.expected_a, 'A')}: {percent(error)} apart"
    )
    if error > allowed + (LARGEST_GAIN_ERROR if gain_tolerance is None else 0):
        advice = "Check the resistor, the shunt's value and the probe's gain."
        if measured_a < 0.1 * reading.expected_a:
            advice = "The meter's leads are swapped, or the current goes around the meter."
        message = f"{said}, and the tolerances allow {percent(allowed)}. {advice}"
        return Finding(RESISTOR_STEP, Outcome.FAILED, message)
    if gain_tolerance is None or reading.rail.tolerance_v is None:
        unknown = "meter's gain" if gain_tolerance is None else "supply's voltage"
        message = f"{said}. This cannot be judged, since the accuracy of the {unknown} is unknown."
        return Finding(RESISTOR_STEP, Outcome.WARNING, message)
    if allowed > USELESS_UNCERTAINTY:
        message = (
            f"{said}. This cannot be judged, since the tolerances allow {percent(allowed)}. "
            "Use a more precise resistor, or one that draws more current."
        )
        return Finding(RESISTOR_STEP, Outcome.WARNING, message)
    message = f"{said}, and the tolerances allow {percent(allowed)}."
    return Finding(RESISTOR_STEP, Outcome.PASSED, message)


def find_calibration(reading: ResistorReading, date: datetime) -> GainCalibration:
    """Raises BenchError where a calibration would be wrong, or no better than none."""
    meter, rail, current_a = reading.meter, reading.rail, reading.expected_a
    earlier = meter.calibration_at(current_a)
    gain = reading.measured_a / current_a * (earlier.gain if earlier else 1)
    gain_tolerance = reading.gain_tolerance or LARGEST_GAIN_ERROR
    if not meter.identity.serial:
        raise BenchError("The meter gives no serial number, so a calibration cannot be kept.")
    if rail.tolerance_v is None:
        raise BenchError("The supply's accuracy is unknown. State its tolerance under [supply].")
    if reading.reference_tolerance >= gain_tolerance:
        raise BenchError(
            f"The resistor, the supply and the meter's offset are together good to only "
            f"{percent(reading.reference_tolerance)}, and the meter's own gain is good to "
            f"{percent(gain_tolerance)}. A calibration would not improve it."
        )
    if abs(gain - 1) > min(gain_tolerance + reading.reference_tolerance, LARGEST_GAIN_ERROR):
        raise BenchError(
            f"A gain of {gain:.3f} is not plausible for this meter. Check the resistor's value, "
            "and that nothing else is connected."
        )
    if is_near_a_range_switch(meter, current_a):
        raise BenchError(
            f"{amperes(current_a)} is close to where the meter changes its range. "
            "Use a resistor that is a third larger or smaller."
        )
    spread = float(np.std(reading.means_a, ddof=1)) / current_a
    if spread > _LARGEST_SPREAD:
        raise BenchError(
            f"The current varies by {percent(spread)}, which a resistor's would not. "
            "Disconnect the board, and check the contacts."
        )
    return GainCalibration(
        gain,
        current_a,
        reading.resistor_ohm,
        reading.resistor_tolerance,
        rail.voltage_v,
        rail.tolerance_v,
        date,
        spread / math.sqrt(len(reading.means_a)),
    )


def calibrate(station: Station, reading: ResistorReading) -> Finding:
    assert station.settings.meter
    try:
        found = find_calibration(reading, datetime.now().astimezone().replace(microsecond=0))
    except BenchError as error:
        return Finding(CALIBRATION_STEP, Outcome.FAILED, f"{error.problem} Nothing was saved.")
    path = save_calibration(found, reading.meter, station.settings.meter)
    message = (
        f"The gain is {found.gain:.4f} in the range of "
        f"{describe_range(reading.meter, found.current_a)}. Later runs take it from {path}."
    )
    return Finding(CALIBRATION_STEP, Outcome.PASSED, message)
