"""Answers whether a bench is wired, safe and good enough."""

from contextlib import suppress
from dataclasses import replace

from bench.plan import Plan
from bench.procedures.advice import percent
from bench.procedures.baseline import record_idle, zero_with_supply_off, zero_with_supply_on
from bench.procedures.preflight import Findings, Preflight
from bench.procedures.startup import image_to_flash, power_down
from bench.procedures.workload import Workload
from bench.requests import CheckRequest
from bench.state import Finding, Outcome
from bench.station.recording import record_run
from bench.station.safety import allowed_rail, amperes
from bench.station.station import Station
from core.errors import BenchError, InputError
from core.units import format_quantity
from instruments.supplies.supply import Rail
from metrics.uncertainty import energy_budget
from models.graph import read_model_facts

_RESISTOR_S = 0.25
_RESISTOR_STEP = "Known resistor"


def check_bench(station: Station, request: CheckRequest) -> tuple[Finding, ...]:
    """A fault of the bench is a failed finding, after which the steps that need it are left out."""
    if not station.settings.addresses:
        raise InputError("There is nothing to check: this bench has no instrument.")
    rail = allowed_rail(station.settings)
    if request.resistor_ohm is not None:
        return _check_resistor(station, rail, request.resistor_ohm, request.resistor_tolerance)
    image = image_to_flash(station.settings, request.model, request.flash)
    workload = Workload(read_model_facts(request.model), request.model) if request.model else None
    preflight = Preflight(station, Plan(), rail)
    with suppress(BenchError), preflight.noting_failure():
        trial = preflight.rehearse(workload, image)
        with record_run(station, rail) as recording:
            preflight.begin(recording, trial)
    return preflight.findings.all


def _check_resistor(
    station: Station, rail: Rail | None, ohm: float, tolerance: float
) -> tuple[Finding, ...]:
    if not (rail and station.meter):
        raise InputError("A known resistor checks a supply and a meter, so the bench needs both.")
    if not (ohm > 0 and 0 <= tolerance < 1):
        raise InputError("The resistor must be above 0 Ω, and its tolerance under 100 %.")
    if rail.voltage_v / ohm > 0.9 * rail.current_limit_a:
        raise InputError(
            f"{format_quantity(ohm, 'Ω')} would draw {amperes(rail.voltage_v / ohm)}, too much "
            f"for the limit of {amperes(rail.current_limit_a)}. Use one that draws about 10 mA."
        )
    findings = Findings(station)
    station.begin_step("Measuring the resistor")
    try:
        finding = _measure_resistor(station, rail, ohm, tolerance)
    except BenchError as error:
        finding = Finding(_RESISTOR_STEP, Outcome.FAILED, error.problem)
    findings.add(finding)
    return findings.all


def _measure_resistor(station: Station, rail: Rail, ohm: float, tolerance: float) -> Finding:
    assert station.power
    with record_run(station, rail) as recording:
        power_down(station)
        # With the resistor's current as the top, the range is as fine as a board's would be.
        expected = replace(rail, current_limit_a=rail.voltage_v / ohm)
        recording.prepare_meter(_RESISTOR_S, quiet_s=0, rail=expected)
        zero_with_supply_off(recording)
        station.power.switch_on(rail)
        zero_with_supply_on(recording)
        measured_a = recording.statistics(record_idle(recording, _RESISTOR_S)).mean
        setup = recording.writer.setup
    assert setup.meter
    expected_a = rail.voltage_v / (ohm + setup.meter.burden_ohm)
    chain = energy_budget(setup.meter, setup.rail, expected_a, _RESISTOR_S).expanded or 0
    error, allowed = abs(measured_a / expected_a - 1), chain + tolerance
    message = (
        f"The meter reads {format_quantity(measured_a, 'A')} where Ohm's law gives "
        f"{format_quantity(expected_a, 'A')}: {percent(error)} apart, and the tolerances allow "
        f"{percent(allowed)}."
    )
    if error <= allowed:
        return Finding(_RESISTOR_STEP, Outcome.PASSED, message)
    advice = "Check the resistor, the shunt's value and the probe's gain."
    return Finding(_RESISTOR_STEP, Outcome.FAILED, f"{message} {advice}")
