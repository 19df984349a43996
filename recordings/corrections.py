"""What a corrected shunt, gain or voltage means for a session's set-up and its current."""

import math
from dataclasses import asdict, replace
from typing import TypeVar

from core.equipment import MeterFacts, MeterRange, RailFacts
from core.errors import InputError
from core.units import format_quantity
from recordings.annotations import Annotations, Corrections, LevelState
from recordings.contents import Setup

Accuracy = TypeVar("Accuracy", MeterFacts, MeterRange)


def check_corrections(recorded: Setup, corrections: Corrections) -> None:
    for name, value in asdict(corrections).items():
        quantity = name.partition("_")[0]
        if value is None:
            continue
        if "tolerance" not in name and not 0 < value < math.inf:
            raise InputError(f"The corrected {quantity} must be above zero.")
        if not 0 <= value < math.inf:
            raise InputError(f"The {quantity} tolerance cannot be negative.")
    meter = recorded.meter
    if meter is None:
        if corrections != Corrections():
            raise InputError("This session has no waveform, so there is nothing to correct.")
    elif corrections.shunt_ohm is not None and meter.shunt_ohm is None:
        raise InputError(
            f"This session's current came from {meter.identity}, with no shunt of your own. "
            "To scale the current, correct the gain."
        )
    elif corrections.voltage_v is not None and meter.measures_voltage:
        raise InputError(
            "This session's voltage was measured, so there is no stated one to correct."
        )


def current_factor(recorded: Setup, corrections: Corrections) -> float:
    """What the recorded current is multiplied by."""
    factor = 1.0
    if recorded.meter and recorded.meter.shunt_ohm and corrections.shunt_ohm:
        factor *= recorded.meter.shunt_ohm / corrections.shunt_ohm
    if recorded.meter and corrections.gain:
        factor *= recorded.meter.amplifier_gain / corrections.gain
    if recorded.is_power_only and corrections.voltage_v:
        factor /= corrections.voltage_v
    return factor


def with_corrections(recorded: Setup, saved: Annotations, corrections: Corrections) -> Annotations:
    """A voltage turns a log of power into one of current, so the levels on it change too."""
    before_v, after_v = (each.voltage_v or 1.0 for each in (saved.corrections, corrections))
    factor = before_v / after_v if recorded.is_power_only else 1.0
    states = tuple(
        replace(one, above_a=one.above_a * factor, below_a=one.below_a and one.below_a * factor)
        if isinstance(one, LevelState)
        else one
        for one in saved.states
    )
    wake_level_a = saved.wake_level_a and saved.wake_level_a * factor
    return replace(saved, corrections=corrections, states=states, wake_level_a=wake_level_a)


def corrected_setup(recorded: Setup, corrections: Corrections) -> Setup:
    """The set-up as it would have been recorded with the true values."""
    meter, rail = recorded.meter, recorded.rail
    if meter is None or corrections == Corrections():
        return recorded
    factor = current_factor(recorded, corrections)
    shunt_ohm = corrections.shunt_ohm or meter.shunt_ohm
    meter = replace(
        meter,
        power_only=meter.power_only and not corrections.voltage_v,
        shunt_ohm=shunt_ohm,
        burden_ohm=max(meter.burden_ohm + ((shunt_ohm or 0) - (meter.shunt_ohm or 0)), 0.0),
        amplifier_gain=corrections.gain or meter.amplifier_gain,
        shunt_tolerance=_stated(corrections.shunt_tolerance, meter.shunt_tolerance) or 0.0,
        common_mode_tolerance_a=meter.common_mode_tolerance_a * factor,
        ranges=tuple(_corrected_accuracy(each, corrections, factor) for each in meter.ranges),
    )
    meter = _corrected_accuracy(meter, corrections, factor)
    if voltage_v := corrections.voltage_v:
        # The tolerance belonged to the value that turned out to be wrong.
        rail = replace(rail or RailFacts(voltage_v), voltage_v=voltage_v, tolerance_v=None)
    if rail:
        rail = replace(rail, tolerance_v=_stated(corrections.voltage_tolerance_v, rail.tolerance_v))
    return replace(recorded, meter=meter, rail=rail)


def _stated(correction: float | None, recorded: float | None) -> float | None:
    return recorded if correction is None else correction


def _corrected_accuracy(facts: Accuracy, corrections: Corrections, factor: float) -> Accuracy:
    offset_a = facts.offset_tolerance_a and facts.offset_tolerance_a * factor
    step_a = facts.step_a and facts.step_a * factor
    if step_a is None and corrections.offset_tolerance_a is not None:
        step_a = 0.0  # A data sheet's offset includes the rounding.
    return replace(
        facts,
        gain_tolerance=_stated(corrections.gain_tolerance, facts.gain_tolerance),
        offset_tolerance_a=_stated(corrections.offset_tolerance_a, offset_a),
        step_a=step_a,
        noise_a=facts.noise_a and facts.noise_a * factor,
    )


def describe_corrections(recorded: Setup, corrections: Corrections) -> tuple[str, ...]:
    """A sentence for each correction, for a report."""
    meter = recorded.meter
    rail = None if recorded.is_power_only else recorded.rail
    changes = (
        ("Shunt", meter.shunt_ohm if meter else None, corrections.shunt_ohm, "Ω"),
        ("Gain", meter.amplifier_gain if meter else None, corrections.gain, ""),
        ("Voltage", rail.voltage_v if rail else None, corrections.voltage_v, "V"),
    )
    tolerances = (
        ("Gain", corrections.gain_tolerance and 100 * corrections.gain_tolerance, "%"),
        ("Offset", corrections.offset_tolerance_a, "A"),
        ("Shunt", corrections.shunt_tolerance and 100 * corrections.shunt_tolerance, "%"),
        ("Voltage", corrections.voltage_tolerance_v, "V"),
    )
    stated = tuple(
        f"{name} tolerance stated as ± "
        f"{f'{value:g} %' if unit == '%' else format_quantity(value, unit, 6)}."
        for name, value, unit in tolerances
        if value is not None
    )
    corrected = tuple(
        f"{name} corrected from {'unknown' if old is None else format_quantity(old, unit, 6)} "
        f"to {format_quantity(new, unit, 6)}."
        for name, old, new, unit in changes
        if new is not None
    )
    return corrected + stated
