"""What a product draws from its rail, by a recorded cycle or by a model on the bench."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from analysis.application.cycles import (
    MeanCurrent,
    NoEstimateError,
    PlacedModel,
    mean_current,
    recorded_rate_hz,
)
from analysis.application.results import INFERENCE, SLEEP, UNMARKED, WAKE, CycleLoad, Cycles
from analysis.catalogue import FIGURES, state_figure
from analysis.energy.figure_set import NO_VOLTAGE, POWER_ONLY
from analysis.formatting import format_value, join_words
from analysis.requirements import Requirements
from analysis.session import SessionAnalysis
from core.files import is_same_file
from core.units import format_quantity
from metrics.estimate import Estimate, Source
from metrics.propagation import bounds

ABOUT_EQUAL = 0.1  # Two rates or voltages this near to each other describe one use.
_SAME = 0.01  # A stated value this near to the recorded one changes nothing.
_MOSTLY_INFERENCE = 0.9
MEAN_ENERGY = "energy.mean_per_inference"
_NO_SLEEP = "the sleep current was not measured, and the requirements state no sleep_current"
_OTHER_WORK = (
    "the recording holds more other work than inference, but no whole cycle of wake and sleep; "
    "record three wakes or more, or state other_energy"
)


@dataclass(frozen=True)
class Drain:
    current_a: Estimate
    voltage_v: float | None
    source: str
    period_s: float | None
    inference_a: float | None = None  # The part of `current_a` that is inference, above sleep.
    peak_a: float | None = None
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # Why the current has no upper end, if it has none.
    is_power_only: bool = False  # Then the current is that at 1 V.
    shares: Mapping[str, float] = field(default_factory=dict)  # Of the charge, by state.


def _is_rate_of(cycles: Cycles, load: CycleLoad, period_s: float) -> bool:
    return abs(recorded_rate_hz(cycles, load) * period_s - 1) <= ABOUT_EQUAL


def shows_own_cycle(
    analysis: SessionAnalysis,
    requirements: Requirements,
    period_s: float | None,
    application: SessionAnalysis | None,
) -> bool:
    """Whether the session is a product's cycle, and not a capture of a model's inferences."""
    cycles = analysis.application.cycles
    if cycles is None or INFERENCE not in cycles.states:
        return cycles is not None
    inference = cycles.states[INFERENCE]
    does_more = inference.charge_c.sum() < _MOSTLY_INFERENCE * cycles.wakes.charge_c.sum()
    if cycles.really_sleeps and does_more:
        return True
    if application:
        return is_same_file(application.path, analysis.path)
    if period_s is None:
        return True
    idles_in_place_of_sleep = not cycles.really_sleeps and requirements.sleep_current is not None
    return _is_rate_of(cycles, inference, period_s) and not idles_in_place_of_sleep


def _inference(analysis: SessionAnalysis) -> tuple[PlacedModel, float]:
    """The session's mean inference, and the voltage that it ran at."""
    estimates, rail = analysis.energy.estimates, analysis.setup.rail
    if MEAN_ENERGY not in estimates:
        unknown = analysis.figures.get(MEAN_ENERGY, FIGURES[MEAN_ENERGY].absent())
        raise NoEstimateError(unknown.reason)
    voltage_v = rail.voltage_v if rail else analysis.application.voltage_v
    if voltage_v is None:
        raise NoEstimateError(NO_VOLTAGE)
    energy = estimates[MEAN_ENERGY]
    duration_s = energy.value / estimates["power.mean"].value
    charge = _at_voltage(energy, voltage_v)
    # The bench runs a model with a warm cache, and after a deep sleep the cache may be cold.
    cold_s, slowest_s = (analysis.figures[f"latency.{name}"].value for name in ("cold", "max"))
    if cold_s and cold_s > max(slowest_s or 0, duration_s) * (1 + _SAME):
        charge = charge.shifted(0.0, charge.value * (cold_s / duration_s - 1))
    return PlacedModel(charge, duration_s), voltage_v


def _at_voltage(estimate: Estimate, voltage_v: float) -> Estimate:
    """The charge behind an energy, or the current behind a power. The meter read these directly."""
    return estimate.without({Source.VOLTAGE}) * (1 / voltage_v)


def _is_mostly_other_work(analysis: SessionAnalysis) -> bool:
    """Whether the inferences take under half of the charge of a recording's wakes."""
    recorded = analysis.application
    shares = {
        state.name: recorded.figures[state_figure(state.name, "share")].value or 0.0
        for state in recorded.states
        if state.name != SLEEP
    }
    inference_share = shares.pop(INFERENCE, math.inf)
    return len(recorded.wakes) > 0 and sum(shares.values()) > inference_share


def drain_on_bench(
    analysis: SessionAnalysis, requirements: Requirements, period_s: float | None
) -> Drain:
    no_cycle = analysis.application.figures.get("application.mean_current")
    if no_cycle and no_cycle.reason and MEAN_ENERGY not in analysis.energy.estimates:
        raise NoEstimateError(no_cycle.reason)
    if period_s is None:
        raise NoEstimateError("the requirements give no decisions_per_day")
    model, voltage_v = _inference(analysis)
    if requirements.other_energy is None and _is_mostly_other_work(analysis):
        raise NoEstimateError(_OTHER_WORK)
    estimates, cycles = analysis.energy.estimates, analysis.application.cycles
    is_power_only = analysis.setup.is_power_only
    if requirements.sleep_current is not None and is_power_only:
        raise NoEstimateError(POWER_ONLY)
    if requirements.sleep_current is not None:
        sleep, words = Estimate(requirements.sleep_current), "the stated sleep current"
    elif "power.sleep" in estimates:
        sleep, words = _at_voltage(estimates["power.sleep"], voltage_v), "its measured sleep"
    elif cycles and cycles.really_sleeps:
        sleep, words = cycles.sleep_a, "the sleep between its recorded inferences"
    else:
        raise NoEstimateError(_NO_SLEEP)
    if model.duration_s > period_s:
        period = format_value(period_s, unit="s")
        raise NoEstimateError(f"an inference takes longer than the {period} between decisions")
    other = estimates.get("energy.wake", Estimate(0.0)) + Estimate(requirements.other_energy or 0.0)
    inference = (model.charge_c - sleep * model.duration_s) * (1 / period_s)
    peak_w = analysis.figures["power.peak"].value
    current, doubts = sleep + inference + _at_voltage(other, voltage_v) * (1 / period_s), []
    if unrecorded := [name for name, rate_hz in requirements.rates.items() if rate_hz]:
        current = current.shifted(0.0, math.inf, "rates")
        doubts.append(
            f"the real current is higher, since the charge of {join_words(unrecorded)} in [rates] "
            "needs a recorded application"
        )
    return Drain(
        current,
        voltage_v,
        f"the model on the bench, with {words}",
        period_s,
        inference.value,
        peak_w and peak_w / voltage_v,
        doubts=tuple(doubts),
        is_power_only=is_power_only,
    )


def drain_in_cycle(
    application: SessionAnalysis,
    requirements: Requirements,
    period_s: float | None,
    candidate: SessionAnalysis | None,
) -> Drain:
    recorded, meter = application.application, application.setup.meter
    cycles, mean = recorded.cycles, recorded.figures.get("application.mean_current")
    if cycles is None or meter is None or mean is None:
        raise NoEstimateError(f"{application.name} holds no whole cycle from one wake to the next")
    if mean.value is None and not meter.power_only:
        raise NoEstimateError(mean.reason or "")
    model, voltage_v = None, recorded.voltage_v
    peak_a = recorded.figures["application.peak_current"].value
    source = "the recorded application"
    if candidate is not None:
        if meter.power_only:
            raise NoEstimateError(POWER_ONLY)
        model, model_v = _inference(candidate)
        if voltage_v and abs(model_v / voltage_v - 1) > ABOUT_EQUAL:
            volts = (format_quantity(each, "V", 2) for each in (model_v, voltage_v))
            raise NoEstimateError("the model ran at {}, and the application at {}".format(*volts))
        voltage_v, source = voltage_v or model_v, f"the model in the cycle of {application.name}"
        peak_a = max(peak_a or 0, (candidate.figures["power.peak"].value or 0) / model_v)
    if requirements.sleep_current is not None and meter.power_only:
        raise NoEstimateError(POWER_ONLY)
    cycles, notes = _with_stated_sleep(cycles, requirements.sleep_current)
    inference = cycles.states.get(INFERENCE)
    rate_hz, factor = recorded_rate_hz(cycles, inference) if inference else 0.0, 1.0
    if rate_hz and period_s and abs(rate_hz * period_s - 1) > _SAME:
        factor = 1 / (rate_hz * period_s)
        notes.append("at the stated rate of decisions")
    found = mean_current(cycles, requirements.rates, factor, model)
    if period_s and not rate_hz and WAKE not in requirements.rates:
        found = _with_unmarked_decisions(found, cycles, period_s)
    rate_hz, inference_a = requirements.rates.get(INFERENCE, rate_hz * factor), None
    if model:
        inference_a = rate_hz * (model.charge_c.value - cycles.sleep_a.value * model.duration_s)
    elif inference and rate_hz:
        inference_a = rate_hz * float(inference.charge_c.sum() / inference.count.sum())
    period_s = 1 / rate_hz if rate_hz else period_s
    if requirements.rates:
        notes.append(f"with the stated rate of {join_words(requirements.rates)}")
    decisions_hz = 1 / period_s if period_s else recorded_rate_hz(cycles, cycles.wakes)
    other_w = (requirements.other_energy or 0) * decisions_hz
    found = _with_other_power(found, other_w, voltage_v, cycles.sleep_a.value + (inference_a or 0))
    return Drain(
        found.current_a,
        voltage_v,
        source,
        period_s,
        inference_a,
        peak_a,
        (*notes, *found.notes),
        found.doubts,
        meter.power_only,
        _shares(found, cycles.sleep_a.value),
    )


def _shares(found: MeanCurrent, sleep_a: float) -> dict[str, float]:
    """The sleep current flows all the time, and each state has what it adds to that."""
    if not found.by_state_a or SLEEP in found.by_state_a or sleep_a < 0:
        return {}
    parts_a = {name: max(each_a, 0.0) for name, each_a in found.by_state_a.items()}
    rest = WAKE if list(parts_a) == [WAKE] else UNMARKED
    rest_a = found.current_a.value - sleep_a - sum(parts_a.values())
    parts_a |= {rest: parts_a.get(rest, 0.0) + max(rest_a, 0.0), SLEEP: sleep_a}
    total_a = sum(parts_a.values())
    return {name: each_a / total_a for name, each_a in parts_a.items() if total_a}


def _with_stated_sleep(cycles: Cycles, stated_a: float | None) -> tuple[Cycles, list[str]]:
    """The higher sleep current counts, so that neither a leak nor the user's figure is lost."""
    recorded_a = cycles.sleep_a.value
    # A scope's offset may be all that it reads in sleep.
    is_seen = math.isfinite(sum(bounds(cycles.sleep_a.figure("A")) or ()))
    if stated_a is None or (is_seen and stated_a and abs(recorded_a / stated_a - 1) <= _SAME):
        return cycles, []
    if is_seen and stated_a < recorded_a:
        return cycles, ["with the recorded sleep, which is above the stated sleep_current"]
    return replace(cycles, sleep_a=Estimate(stated_a)), ["with the stated sleep_current"]


def _with_other_power(
    found: MeanCurrent, other_w: float, voltage_v: float | None, sleep_and_inference_a: float
) -> MeanCurrent:
    """All that was recorded besides sleep and inference is a part of the stated `other_energy`."""
    if not other_w:
        return found
    if voltage_v is None:
        raise NoEstimateError(NO_VOLTAGE)
    lacking_a = other_w / voltage_v - (found.current_a.value - sleep_and_inference_a)
    if lacking_a <= 0:
        return replace(found, notes=("the recording already holds other_energy", *found.notes))
    notes = ("with the part of other_energy that the recording lacks", *found.notes)
    return replace(found, current_a=found.current_a + Estimate(lacking_a), notes=notes)


def _with_unmarked_decisions(found: MeanCurrent, cycles: Cycles, period_s: float) -> MeanCurrent:
    """With no marker, the interval holds the recorded rate and one wake for each decision."""
    factor = 1 / (recorded_rate_hz(cycles, cycles.wakes) * period_s)
    # Several timers explain why there are more wakes than decisions.
    if _is_rate_of(cycles, cycles.wakes, period_s) or (factor < 1 and found.has_own_timers):
        return found
    change_a = (factor - 1) * (found.current_a.value - cycles.sleep_a.value)
    # The current at the other rate has the same relative margins as this one.
    low_a, high_a = bounds(found.current_a.figure("A")) or (found.current_a.value,) * 2
    end_a = low_a if factor < 1 else high_a
    change_a += factor * (end_a - found.current_a.value) if math.isfinite(end_a) else 0
    note = (
        "at the recorded rate of wakes, with an interval that reaches to decisions_per_day; "
        "mark the inference, or state the rate of a state in [rates]"
    )
    current_a = found.current_a.shifted(min(change_a, 0), max(change_a, 0))
    return replace(found, current_a=current_a, notes=(note, *found.notes))
