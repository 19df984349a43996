"""Answers whether a bench is wired, safe and good enough."""

from contextlib import suppress

from bench.plan import Plan
from bench.procedures.preflight import Preflight, PreflightFindings
from bench.procedures.resistor import (
    RESISTOR_STEP,
    calibrate,
    judge_resistor,
    read_resistor,
    refuse_unusable_resistor,
)
from bench.procedures.startup import image_to_flash
from bench.procedures.workload import Workload
from bench.requests import CheckRequest
from bench.state import Finding, Outcome
from bench.station.recording import record_run
from bench.station.safety import allowed_rail
from bench.station.station import Station
from core.errors import BenchError, InputError, Setting
from instruments.supplies.supply import Rail
from models.formats.loading import load_model


def check_bench(station: Station, request: CheckRequest) -> tuple[Finding, ...]:
    """A fault of the bench is a failed finding, after which the steps that need it are left out."""
    if not station.settings.addresses:
        raise InputError("There is nothing to check: this bench has no instrument.")
    rail = allowed_rail(station.settings)
    if request.resistor_ohm is not None:
        return _check_resistor(station, rail, request.resistor_ohm, request)
    if request.calibrate:
        raise InputError(
            "A calibration needs a precision resistor in the board's place, as in ",
            Setting("resistor", "470ohm"),
            ". A check with the board suggests its value.",
        )
    model = load_model(request.model, station.show_progress) if request.model else None
    image = image_to_flash(station.settings, model.path if model else None, request.flash)
    workload = Workload(model.facts, model.path) if model else None
    preflight = Preflight(station, Plan(), rail)
    with suppress(BenchError), preflight.noting_failure():
        trial = preflight.rehearse(workload, image)
        with record_run(station, rail) as recording:
            preflight.begin(recording, trial)
    return preflight.findings.all


def _check_resistor(
    station: Station, rail: Rail | None, ohm: float, request: CheckRequest
) -> tuple[Finding, ...]:
    if not (rail and station.meter):
        raise InputError("A known resistor checks a supply and a meter, so the bench needs both.")
    refuse_unusable_resistor(rail, ohm, request.resistor_tolerance)
    findings = PreflightFindings(station)
    station.begin_step("Measuring the resistor")
    try:
        reading = read_resistor(station, rail, ohm, request.resistor_tolerance)
    except BenchError as error:
        findings.add(Finding(RESISTOR_STEP, Outcome.FAILED, error.problem))
        return findings.all
    findings.add(judge_resistor(reading))
    if request.calibrate:
        findings.add(calibrate(station, reading))
    return findings.all
