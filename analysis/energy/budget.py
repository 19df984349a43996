"""The uncertainty budget of a session's energy, and what to say where it is incomplete."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from analysis.formatting import join_words
from analysis.resources.emulation import emulated_time_tolerance, kind_of_work
from core.equipment import GainCalibration
from core.errors import Message, Setting
from core.meter_accuracy import CALIBRATION_LIFE
from core.units import format_quantity
from metrics.estimate import COVERAGE_FACTOR, Cause, Source
from metrics.uncertainty import USUAL_SCOPE_OFFSET_V, Budget, ChargeByRange, energy_budget
from recordings.contents import Setup

_STATED_BY = {
    Source.GAIN: "gain_tolerance",
    Source.CALIBRATION_POINT: "gain_tolerance",
    Source.OFFSET: "offset_tolerance",
    Source.QUANTISATION: "offset_tolerance",
    Source.VOLTAGE: "voltage_tolerance",
}


def meter_budget(
    setup: Setup,
    current_a: float,
    window_s: float,
    *,
    scatter: float | None = None,
    by_range: ChargeByRange = (),
) -> Budget:
    """Of the instruments. A range whose calibration has expired has the maker's tolerance again."""
    assert setup.meter is not None
    valid = tuple(each for each in setup.meter.calibrations if not _has_expired(each, setup))
    meter = replace(setup.meter, calibrations=valid)
    return energy_budget(
        meter, setup.rail, current_a, window_s, scatter, by_range, setup.window_uncertainty_s
    )


def with_emulated_time(budget: Budget, setup: Setup) -> Budget:
    """For the energy or the charge of running code, which grows with the time that it takes."""
    if not (tolerance := emulated_time_tolerance(setup)):
        return budget
    kind = kind_of_work(setup)
    key = Source.EMULATED_TIME, Cause("emulator", kind, None if kind else setup.started)
    return replace(budget, parts={**budget.parts, key: tolerance / COVERAGE_FACTOR})


def _has_expired(calibration: GainCalibration, setup: Setup) -> bool:
    return bool(setup.started and setup.started.date() - calibration.date.date() > CALIBRATION_LIFE)


def calibration_warnings(setup: Setup) -> Iterator[str]:
    for calibration in setup.meter.calibrations if setup.meter else ():
        if _has_expired(calibration, setup):
            yield (
                f"The calibration at {format_quantity(calibration.current_a, 'A', 2)} dates from "
                f"{calibration.date:%Y-%m-%d}, over a year before this run, so the margin is that "
                "of an uncalibrated meter. Calibrate again."
            )


def tolerance_note(budget: Budget) -> str | None:
    """Why a figure with this budget has no uncertainty."""
    if budget.estimate(1.0).shifts:
        signal, offset = (
            format_quantity(USUAL_SCOPE_OFFSET_V / share, "V", 2)
            for share in (budget.possible_offset, 1)
        )
        return (
            f"the shunt gives only {signal}, and a scope's offset is often {offset}; "
            "state the instrument's tolerances"
        )
    if not budget.unknown_sources:
        return None
    lacking = join_words(budget.unknown_sources)
    return f"uncertainty unknown, since no tolerance was recorded for {lacking}"


def ask_for_tolerances(unknown: Iterable[Source]) -> Message:
    names = list(dict.fromkeys(_STATED_BY[source] for source in unknown if source in _STATED_BY))
    parts: list[str | Setting] = []
    for place, name in enumerate(names):
        parts += [" and " if place == len(names) - 1 else ", ", Setting(name)]
    return Message("its uncertainty is unknown; edit the session, and state ", *parts[1:])
