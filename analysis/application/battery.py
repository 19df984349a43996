"""What a product draws in the field, how long its battery lasts, and what that costs."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from analysis.application.cycles import (
    NoEstimateError,
    PlacedModel,
    mean_current,
    recorded_rate_hz,
)
from analysis.application.results import INFERENCE, CycleLoad, Cycles
from analysis.catalogue import FIGURES
from analysis.energy.figure_set import NO_VOLTAGE, POWER_ONLY, FigureSet, join_notes
from analysis.formatting import format_value, join_words
from analysis.requirements import SECONDS_PER_YEAR, Battery, Requirements
from analysis.session import SessionAnalysis
from core.figure import Figure
from core.files import is_same_file
from core.units import format_quantity
from metrics.estimate import Estimate
from metrics.propagation import bounds

SHELF_LIFE_S = 10 * SECONDS_PER_YEAR
_JOULES_PER_KWH = 3.6e6
_COULOMBS_PER_AH = 3600
_ABOUT_EQUAL = 0.1  # Two rates, currents or voltages this near to each other are the same.
_MOSTLY_INFERENCE = 0.9
_CURVE_FACTORS = tuple(10 ** (step / 4) for step in range(-8, 9))
_NAMES = ("energy.per_decision", "battery.life", "cost.running")
_MEAN_ENERGY = "energy.mean_per_inference"
_NO_SLEEP = "the sleep current was not measured, and the requirements state no sleep_current"


@dataclass(frozen=True)
class FieldUse:
    figures: Mapping[str, Figure] = field(default_factory=dict)
    estimates: Mapping[str, Estimate] = field(default_factory=dict)
    source: str | None = None  # What the mean current comes from, in words.
    mean_current: Figure | None = None  # At the rail.
    period_s: float | None = None  # Between decisions.
    inference_share: float | None = None  # Of the charge.
    life_without_model_s: float | None = None  # If an inference took nothing.
    life_by_rate: tuple[tuple[float, float], ...] = ()  # Decisions a second, and the life in s.
    warnings: tuple[str, ...] = ()
    application: SessionAnalysis | None = None  # The recording that the model was placed in.


@dataclass(frozen=True)
class _Drain:
    """What the product draws from its rail."""

    current_a: Estimate
    voltage_v: float | None
    source: str
    period_s: float | None
    inference_a: float | None = None  # The part of `current_a` that is inference, above sleep.
    peak_a: float | None = None
    notes: tuple[str, ...] = ()
    is_power_only: bool = False  # Then the current is that at 1 V.


def field_use(
    analysis: SessionAnalysis,
    requirements: Requirements,
    period_s: float | None,
    application: SessionAnalysis | None = None,
) -> FieldUse:
    """`application` is the recorded cycle in which the session's model is to be placed."""
    is_own_cycle = _is_own_cycle(analysis, requirements, period_s, application)

    def drain_at(each_s: float | None) -> _Drain:
        if is_own_cycle:
            return _in_cycle(analysis, requirements, each_s, None)
        if application:
            return _in_cycle(application, requirements, each_s, analysis)
        return _on_the_bench(analysis, requirements, each_s)

    found, battery, use = FigureSet(), requirements.battery, FieldUse()
    try:
        drain = drain_at(period_s)
        if drain.current_a.value <= 0:
            raise NoEstimateError("the mean current is not above zero")
    except NoEstimateError as error:
        found.add_unknown(_NAMES, str(error))
    else:
        _add_figures(found, drain, requirements, analysis.figures[_MEAN_ENERGY].n)
        use = FieldUse(
            source=drain.source,
            mean_current=None if drain.is_power_only else drain.current_a.figure("A"),
            period_s=drain.period_s,
            inference_share=drain.inference_a and drain.inference_a / drain.current_a.value,
            application=None if is_own_cycle else application,
        )
        if battery and "battery.life" in found.estimates:
            use = _with_battery(use, drain, battery, drain_at)
    if battery is None:
        found.add_unknown(["battery.life"], "the requirements give no battery")
    if not requirements.prices_energy:
        found.add_unknown(["cost.running"], "the requirements put no price on energy")
    cost = replace(found.figures["cost.running"], unit=requirements.currency)
    return replace(use, figures=found.figures | {"cost.running": cost}, estimates=found.estimates)


def _add_figures(
    found: FigureSet, drain: _Drain, requirements: Requirements, count: int | None
) -> None:
    battery = requirements.battery
    found.add_unknown(_NAMES, NO_VOLTAGE if drain.period_s else "the recording marks no inference")
    if drain.period_s and drain.voltage_v:
        period = format_value(float(f"{drain.period_s:.4g}"), unit="s")
        energy = drain.current_a * (drain.voltage_v * drain.period_s)
        found.add("energy.per_decision", energy, count, f"one decision in {period}")
    if battery and drain.is_power_only and not battery.voltage:
        found.add_unknown(("battery.life", "cost.running"), POWER_ONLY)
        return
    if battery:
        _add_life(found, drain, battery)
    per_joule = (requirements.energy_price_per_kwh or 0) / _JOULES_PER_KWH

    def cost_per_s(current_a: float) -> float:
        cost = current_a * (drain.voltage_v or 0) * per_joule
        if battery and battery.replacement_cost:
            cost += battery.replacement_cost / _life_s(drain, battery, current_a)
        return cost

    if drain.period_s and (drain.voltage_v or not per_joule):
        found.add("cost.running", drain.current_a.through(cost_per_s) * drain.period_s, count)


def _with_battery(
    use: FieldUse, drain: _Drain, battery: Battery, drain_at: Callable[[float], _Drain]
) -> FieldUse:
    use = replace(use, warnings=tuple(_peak_warning(drain, battery)))
    if drain.inference_a is None or drain.period_s is None:
        return use
    curve = []
    for period_s in (drain.period_s / factor for factor in _CURVE_FACTORS):
        with suppress(NoEstimateError):  # The wakes no longer fit.
            other = drain_at(period_s)
            # A stated rate of inference does not follow the rate of decisions.
            if math.isclose(other.period_s or 0, period_s, rel_tol=_ABOUT_EQUAL):
                curve.append((1 / period_s, _life_s(other, battery, other.current_a.value)))
    without_s = _life_s(drain, battery, drain.current_a.value - drain.inference_a)
    return replace(use, life_without_model_s=without_s, life_by_rate=tuple(curve))


def _is_rate_of(cycles: Cycles, load: CycleLoad, period_s: float) -> bool:
    return abs(recorded_rate_hz(cycles, load) * period_s - 1) <= _ABOUT_EQUAL


def _is_own_cycle(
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
    if _MEAN_ENERGY not in estimates:
        unknown = analysis.figures.get(_MEAN_ENERGY, FIGURES[_MEAN_ENERGY].absent())
        raise NoEstimateError(unknown.reason)
    voltage_v = rail.voltage_v if rail else analysis.application.voltage_v
    if voltage_v is None:
        raise NoEstimateError(NO_VOLTAGE)
    energy = estimates[_MEAN_ENERGY]
    duration_s = energy.value / estimates["power.mean"].value
    return PlacedModel(energy * (1 / voltage_v), duration_s), voltage_v


def _on_the_bench(
    analysis: SessionAnalysis, requirements: Requirements, period_s: float | None
) -> _Drain:
    no_cycle = analysis.application.figures.get("application.mean_current")
    if no_cycle and no_cycle.reason and _MEAN_ENERGY not in analysis.energy.estimates:
        raise NoEstimateError(no_cycle.reason)
    if period_s is None:
        raise NoEstimateError("the requirements give no decisions_per_day")
    model, voltage_v = _inference(analysis)
    estimates, cycles = analysis.energy.estimates, analysis.application.cycles
    is_power_only = analysis.setup.meter is not None and analysis.setup.meter.power_only
    if requirements.sleep_current is not None and is_power_only:
        raise NoEstimateError(POWER_ONLY)
    if requirements.sleep_current is not None:
        sleep, words = Estimate(requirements.sleep_current), "the stated sleep current"
    elif "power.sleep" in estimates:
        sleep, words = estimates["power.sleep"] * (1 / voltage_v), "its measured sleep"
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
    return _Drain(
        sleep + inference + other * (1 / voltage_v / period_s),
        voltage_v,
        f"the model on the bench, with {words}",
        period_s,
        inference.value,
        peak_w and peak_w / voltage_v,
        ("[rates] need a recorded application, and are not used",) if requirements.rates else (),
        is_power_only,
    )


def _in_cycle(
    application: SessionAnalysis,
    requirements: Requirements,
    period_s: float | None,
    candidate: SessionAnalysis | None,
) -> _Drain:
    recorded, meter = application.application, application.setup.meter
    cycles, mean = recorded.cycles, recorded.figures.get("application.mean_current")
    if cycles is None or meter is None or mean is None:
        raise NoEstimateError(f"{application.name} holds no whole cycle from one wake to the next")
    if mean.value is None and not meter.power_only:
        raise NoEstimateError(mean.reason or "")
    model, voltage_v, peak_a, notes = None, recorded.voltage_v, recorded.peak_a, []
    source = "the recorded application"
    if candidate is not None:
        if meter.power_only:
            raise NoEstimateError(POWER_ONLY)
        model, model_v = _inference(candidate)
        if voltage_v and abs(model_v / voltage_v - 1) > _ABOUT_EQUAL:
            volts = (format_quantity(each, "V", 2) for each in (model_v, voltage_v))
            raise NoEstimateError("the model ran at {}, and the application at {}".format(*volts))
        voltage_v, source = voltage_v or model_v, f"the model in the cycle of {application.name}"
        peak_a = max(peak_a or 0, (candidate.figures["power.peak"].value or 0) / model_v)
    inference = cycles.states.get(INFERENCE)
    rate_hz, factor = recorded_rate_hz(cycles, inference) if inference else 0.0, 1.0
    if rate_hz and period_s and abs(rate_hz * period_s - 1) > _ABOUT_EQUAL / 10:
        factor = 1 / (rate_hz * period_s)
        notes.append("at the stated rate of decisions")
    elif period_s and not rate_hz and not _is_rate_of(cycles, cycles.wakes, period_s):
        notes.append("at the recorded rate, since no marker shows which wakes are decisions")
    found = mean_current(cycles, requirements.rates, factor, model)
    rate_hz, inference_a = requirements.rates.get(INFERENCE, rate_hz * factor), None
    if model:
        inference_a = rate_hz * (model.charge_c.value - cycles.sleep_a.value * model.duration_s)
    elif inference and rate_hz:
        inference_a = rate_hz * float(inference.charge_c.sum() / inference.count.sum())
    return _Drain(
        found.current_a,
        voltage_v,
        source,
        1 / rate_hz if rate_hz else period_s,
        inference_a,
        peak_a,
        (*notes, *_setting_notes(cycles, requirements), *found.notes),
        meter.power_only,
    )


def _setting_notes(cycles: Cycles, requirements: Requirements) -> Iterator[str]:
    stated_a = requirements.sleep_current
    if requirements.rates:
        yield f"with the stated rate of {join_words(requirements.rates)}"
    if stated_a and not math.isclose(stated_a, cycles.sleep_a.value, rel_tol=_ABOUT_EQUAL):
        yield "with the recorded sleep, and not the stated sleep_current"
    if requirements.other_energy:
        yield "without other_energy, which the recording already holds"


def _cell_current_a(drain: _Drain, battery: Battery, rail_a: float) -> float:
    ratio = drain.voltage_v / battery.voltage if drain.voltage_v and battery.voltage else 1.0
    return rail_a * ratio / (battery.efficiency or 1.0)


def _life_s(drain: _Drain, battery: Battery, rail_a: float) -> float:
    capacity_c = battery.capacity * _COULOMBS_PER_AH
    total_a = _cell_current_a(drain, battery, rail_a) + (battery.self_discharge or 0) * capacity_c
    usable_c = (battery.usable or 1.0) * capacity_c
    return min(usable_c / total_a, SHELF_LIFE_S) if total_a > 0 else SHELF_LIFE_S


def _add_life(found: FigureSet, drain: _Drain, battery: Battery) -> None:
    life_s, current = partial(_life_s, drain, battery), drain.current_a.figure("A")
    life = found.estimates["battery.life"] = drain.current_a.through(life_s)
    notes = [f"from {drain.source}", *drain.notes]
    if life.value == SHELF_LIFE_S:
        notes.append("beyond ten years the cell's shelf life decides")
    elif battery.usable is None and battery.self_discharge is None:
        notes.append("the whole stated capacity is used, with no self-discharge")
    ends = bounds(current)
    interval = ends and (life_s(ends[1]), life_s(ends[0]))
    has_margin = interval and current.uncertainty is not None
    uncertainty = (interval[1] - interval[0]) / 2 if interval and has_margin else None
    found.figures["battery.life"] = Figure(
        life.value, "s", uncertainty, interval=interval, note=join_notes(*notes)
    )


def _peak_warning(drain: _Drain, battery: Battery) -> Iterator[str]:
    peak_a = _cell_current_a(drain, battery, drain.peak_a or 0.0)
    if peak_a > (battery.max_current or math.inf):
        peak, most = (format_quantity(a or 0, "A", 3) for a in (peak_a, battery.max_current))
        yield (
            f"The peak of {peak} is above the cell's rating of {most}. Its voltage will sag, and "
            "it will last less long than stated. A reservoir capacitor can supply the peak."
        )
