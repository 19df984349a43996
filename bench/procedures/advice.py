"""Whether a measuring chain is good enough for a load, and what would be better."""

import math
from datetime import datetime

from bench.procedures.schedule import GOOD_WINDOW_SAMPLES
from bench.state import Finding, Outcome
from bench.station.safety import amperes, volts
from core.equipment import MeterFacts, RailFacts
from core.errors import Message, Setting
from core.meter_accuracy import CALIBRATION_LIFE
from core.units import format_quantity
from instruments.meters.shunt import knob_step
from metrics.uncertainty import energy_budget

USELESS_UNCERTAINTY = 0.25
_ALLOWED_DROP = 0.025  # Of the rail, at the peak.
_ASSUMED_PEAK_A = 0.04
_OFFSET_SHARE = 0.05  # Of the current. Beyond this, the shunt is what limits the result.
_WORTH_CALIBRATING = 0.03  # A smaller gain tolerance is near that of the supply and resistor.
_E12 = (1.0, 1.2, 1.5, 1.8, 2.2, 2.7, 3.3, 3.9, 4.7, 5.6, 6.8, 8.2, 10.0)
_RANGE_CLEARANCE = 0.15  # A meter changes range by its own reading, which may be this far off.


def percent(fraction: float) -> str:
    return f"{fraction * 100:,.0f} %" if fraction >= 0.1 else f"{fraction * 100:.2g} %"


def _ohms(value: float) -> str:
    return format_quantity(value, "Ω")


def best_shunt_ohm(voltage_v: float, current_a: float) -> float:
    """The largest usual value whose drop the board will not notice."""
    limit_ohm = _ALLOWED_DROP * voltage_v / max(_ASSUMED_PEAK_A, 2 * current_a)
    return 1 / knob_step(1 / limit_ohm)  # The reciprocals of 1, 2 and 5 are such steps too.


def judge_shunt(meter: MeterFacts, voltage_v: float, current_a: float) -> Finding:
    assert meter.shunt_ohm is not None
    best = _ohms(best_shunt_ohm(voltage_v, current_a))
    drop_v = current_a * meter.shunt_ohm
    signal = f"{amperes(current_a)} across {_ohms(meter.shunt_ohm)} is {volts(drop_v, 3)}"
    offset_a = (meter.offset_tolerance_a or 0) + meter.common_mode_tolerance_a
    if drop_v > 2 * _ALLOWED_DROP * voltage_v:
        message = f"{signal}, which takes {percent(drop_v / voltage_v)} of the rail. Use {best}."
    elif offset_a > _OFFSET_SHARE * current_a:
        message = (
            f"{signal}, too little for this scope: its offset alone may be worth "
            f"{amperes(offset_a)}, which neither more bits nor averaging can cure. Use {best}, or "
            "keep this shunt behind a current-sense amplifier with a gain of 100 or more."
        )
    else:
        return Finding("Shunt", Outcome.PASSED, f"{signal}. The best value here is {best}.")
    return Finding("Shunt", Outcome.WARNING, message)


def judge_rate(meter: MeterFacts, inference_s: float) -> Finding:
    step = "Samples per inference"
    samples = inference_s * meter.rate_hz
    span = (
        f"An inference of {format_quantity(inference_s, 's', 3)} spans "
        f"{samples:,.{0 if samples >= 10 else 1}f} samples at "
        f"{format_quantity(meter.rate_hz, 'Hz')}"
    )
    if samples >= GOOD_WINDOW_SAMPLES:
        return Finding(step, Outcome.PASSED, f"{span}.")
    best_hz = knob_step(GOOD_WINDOW_SAMPLES / inference_s)
    message = (
        f"{span}, so its edges alone could put it out by {percent(1 / samples)}. Energy is taken "
        f"from bursts of inferences instead; {format_quantity(best_hz, 'Hz')} would resolve each."
    )
    # A meter averages over each sample, so bursts lose nothing. A scope only looks now and then.
    if meter.streaming or meter.rate_hz >= 50_000:
        return Finding(step, Outcome.PASSED, message)
    return Finding(
        step, Outcome.WARNING, f"{message} A scope this slow also misses peaks and aliases ripple."
    )


def judge_uncertainty(
    meter: MeterFacts, rail: RailFacts | None, current_a: float, window_s: float
) -> Finding:
    step = "Uncertainty"
    if rail is None and not meter.measures_voltage:
        return Finding(
            step,
            Outcome.WARNING,
            "The voltage is unknown, so there will be current but no power or energy. State it "
            'under [supply], with resource = "manual" if you set it by hand.',
        )
    budget = energy_budget(meter, rail, current_a, window_s)
    if budget.expanded is None:
        unknown = " and ".join(budget.unknown_sources)
        return Finding(step, Outcome.WARNING, f"It cannot be told: the {unknown} is unknown.")
    margin = f"±{percent(budget.expanded)} (95 %) at {amperes(current_a)}"
    largest = f"The largest term is {budget.largest}."
    if budget.expanded > USELESS_UNCERTAINTY:
        message = f"Energy could be out by {margin}, too much to be of use. {largest}"
        return Finding(step, Outcome.FAILED, message)
    return Finding(step, Outcome.PASSED, f"Energy will be good to {margin}. {largest}")


def is_near_a_range_switch(meter: MeterFacts, current_a: float) -> bool:
    low, high = (meter.range_at(current_a * (1 + side * _RANGE_CLEARANCE)) for side in (-1, 1))
    return low != high


def calibration_resistor_ohm(meter: MeterFacts, voltage_v: float, current_a: float) -> float:
    """The usual value that draws nearest to this current, well inside the same range."""
    decade = 10.0 ** math.floor(math.log10(voltage_v / current_a))
    return min(
        (float(f"{step * decade * scale:.2g}") for step in _E12 for scale in (0.1, 1, 10)),
        key=lambda ohm: (
            meter.range_at(voltage_v / ohm) != meter.range_at(current_a),
            is_near_a_range_switch(meter, voltage_v / ohm),
            abs(math.log(voltage_v / ohm / current_a)),
        ),
    )


def judge_calibration(
    meter: MeterFacts, voltage_v: float, current_a: float, now: datetime
) -> Finding | None:
    """Returns None for a meter that is accurate enough as it is."""
    step, calibration = "Calibration", meter.calibration_at(current_a)
    ohm = calibration_resistor_ohm(meter, voltage_v, current_a)
    advice = (
        f"put a 0.1 % resistor of {_ohms(ohm)} in the board's place, and check with ",
        Setting("resistor", f"{ohm:g}ohm"),
        ", ",
        Setting("resistor_tolerance", "0.1%"),
        " and ",
        Setting("calibrate"),
        ".",
    )
    if calibration is None:
        tolerance = meter.range_at(current_a).gain_tolerance
        if tolerance is not None and tolerance < _WORTH_CALIBRATING:
            return None
        return Finding(step, Outcome.SKIPPED, Message("To calibrate the meter's gain, ", *advice))
    made = f"The meter's gain was calibrated on {calibration.date:%Y-%m-%d}"
    if now - calibration.date > CALIBRATION_LIFE:
        age = f"{made}, {(now - calibration.date).days} days ago. To renew that, "
        return Finding(step, Outcome.WARNING, Message(age, *advice))
    return Finding(step, Outcome.PASSED, f"{made}, at {amperes(calibration.current_a)}.")
