"""How long a product's battery lasts in the field, and what its energy costs."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from analysis.application.cycles import NoEstimateError
from analysis.application.drain import (
    ABOUT_EQUAL,
    MEAN_ENERGY,
    Drain,
    drain_in_cycle,
    drain_on_bench,
    shows_own_cycle,
)
from analysis.energy.budget import meter_budget
from analysis.energy.figure_set import NO_VOLTAGE, POWER_ONLY, FigureSet
from analysis.formatting import format_brief, format_value, join_notes, sentence
from analysis.requirements import SECONDS_PER_YEAR, Battery, Requirements
from analysis.session import SessionAnalysis
from core.figure import Figure
from core.units import format_quantity
from metrics.estimate import Estimate, Source
from metrics.propagation import bounds

SHELF_LIFE_S = 10 * SECONDS_PER_YEAR
_JOULES_PER_KWH = 3.6e6
_COULOMBS_PER_AH = 3600
_CURVE_FACTORS = tuple(10 ** (step / 4) for step in range(-8, 9))
_NAMES = ("energy.per_decision", "battery.life", "cost.running")


@dataclass(frozen=True)
class FieldUse:
    figures: Mapping[str, Figure] = field(default_factory=dict)
    estimates: Mapping[str, Estimate] = field(default_factory=dict)
    source: str | None = None  # What the mean current comes from, in words.
    mean_current: Figure | None = None  # At the rail.
    period_s: float | None = None  # Between decisions.
    inference_share: float | None = None  # Of the charge.
    state_shares: Mapping[str, float] = field(default_factory=dict)  # At the field's rates.
    life_without_model_s: float | None = None  # If an inference took nothing.
    life_by_rate: tuple[tuple[float, float], ...] = ()  # Decisions a second, and the life in s.
    doubts: tuple[str, ...] = ()  # Why the life is only an upper bound, if it is.
    warnings: tuple[str, ...] = ()
    application: SessionAnalysis | None = None  # The recording that the model was placed in.


def field_use(
    analysis: SessionAnalysis,
    requirements: Requirements,
    period_s: float | None,
    application: SessionAnalysis | None = None,
) -> FieldUse:
    """`application` is the recorded cycle in which the session's model is to be placed."""
    is_own_cycle = shows_own_cycle(analysis, requirements, period_s, application)

    def drain_at(each_s: float | None) -> Drain:
        if is_own_cycle:
            return drain_in_cycle(analysis, requirements, each_s, None)
        if application:
            return drain_in_cycle(application, requirements, each_s, analysis)
        return drain_on_bench(analysis, requirements, each_s)

    found, battery, use = FigureSet(), requirements.battery, FieldUse()
    try:
        drain = drain_at(period_s)
        if drain.current_a.value <= 0:
            raise NoEstimateError("the mean current is not above zero")
    except NoEstimateError as error:
        found.add_unknown(_NAMES, error.args[0])
    else:
        _add_figures(found, drain, requirements, analysis)
        use = FieldUse(
            source=drain.source,
            mean_current=None if drain.is_power_only else drain.current_a.figure("A"),
            period_s=drain.period_s,
            inference_share=drain.inference_a and drain.inference_a / drain.current_a.value,
            state_shares=drain.shares,
            doubts=drain.doubts,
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
    found: FigureSet, drain: Drain, requirements: Requirements, analysis: SessionAnalysis
) -> None:
    battery, count = requirements.battery, analysis.figures[MEAN_ENERGY].n
    found.add_unknown(_NAMES, NO_VOLTAGE if drain.period_s else "the recording marks no inference")
    if drain.period_s and drain.voltage_v:
        period = format_value(float(f"{drain.period_s:.4g}"), unit="s")
        energy = drain.current_a * (drain.voltage_v * drain.period_s)
        of_voltage = meter_budget(analysis.setup, drain.current_a.value, drain.period_s)
        energy += replace(of_voltage.only({Source.VOLTAGE}).estimate(energy.value), value=0.0)
        found.add("energy.per_decision", energy, count, f"one decision in {period}")
    if battery and drain.is_power_only and not battery.voltage:
        found.add_unknown(("battery.life", "cost.running"), POWER_ONLY)
        return
    if battery:
        _add_life(found, drain, battery, analysis)
    per_joule = (requirements.energy_price_per_kwh or 0) / _JOULES_PER_KWH

    def cost_per_s(current_a: float) -> float:
        cost = current_a * (drain.voltage_v or 0) * per_joule
        if battery and battery.replacement_cost:
            cost += battery.replacement_cost / _life_s(drain, battery, current_a)
        return cost

    if drain.period_s and (drain.voltage_v or not per_joule):
        found.add("cost.running", drain.current_a.through(cost_per_s) * drain.period_s, count)


def _with_battery(
    use: FieldUse, drain: Drain, battery: Battery, drain_at: Callable[[float], Drain]
) -> FieldUse:
    if overload := _overload(drain, battery):
        advice = "Its voltage will sag. A reservoir capacitor can supply the peak."
        use = replace(
            use, doubts=(*use.doubts, overload), warnings=(f"{sentence(overload)} {advice}",)
        )
    if drain.inference_a is None or drain.period_s is None:
        return use
    curve = []
    for period_s in (drain.period_s / factor for factor in _CURVE_FACTORS):
        with suppress(NoEstimateError):  # The wakes no longer fit.
            other = drain_at(period_s)
            # A stated rate of inference does not follow the rate of decisions.
            if math.isclose(other.period_s or 0, period_s, rel_tol=ABOUT_EQUAL):
                curve.append((1 / period_s, _life_s(other, battery, other.current_a.value)))
    without_s = _life_s(drain, battery, drain.current_a.value - drain.inference_a)
    return replace(use, life_without_model_s=without_s, life_by_rate=tuple(curve))


def _cell_current_a(drain: Drain, battery: Battery, rail_a: float) -> float:
    ratio = drain.voltage_v / battery.voltage if drain.voltage_v and battery.voltage else 1.0
    return rail_a * ratio / (battery.efficiency or 1.0)


def _life_s(drain: Drain, battery: Battery, rail_a: float) -> float:
    capacity_c = battery.capacity * _COULOMBS_PER_AH
    total_a = _cell_current_a(drain, battery, rail_a) + (battery.self_discharge or 0) * capacity_c
    usable_c = (battery.usable or 1.0) * capacity_c
    return min(usable_c / total_a, SHELF_LIFE_S) if total_a > 0 else SHELF_LIFE_S


def _add_life(found: FigureSet, drain: Drain, battery: Battery, analysis: SessionAnalysis) -> None:
    life_s, current = partial(_life_s, drain, battery), drain.current_a.figure("A")
    life = found.estimates["battery.life"] = drain.current_a.through(life_s)
    notes = [f"from {drain.source}", *drain.doubts, *drain.notes]
    # The application's own figures are at the recorded rates, which may be far from the field's.
    recorded_a = analysis.figures.get("application.mean_current", current).value
    if recorded_a and not math.isclose(recorded_a, drain.current_a.value, rel_tol=0.01):
        notes[0] += f", at {format_brief(current)} in the field"
    if life.value == SHELF_LIFE_S:
        notes.append("beyond ten years the cell's shelf life decides")
    elif battery.usable is None and battery.self_discharge is None:
        notes.append("the whole stated capacity is used, with no self-discharge")
    ends = bounds(current)
    interval = ends and (life_s(ends[1]), life_s(ends[0]))
    has_margin = interval and current.uncertainty is not None
    uncertainty = (interval[1] - interval[0]) / 2 if interval and has_margin else None
    if overload := _overload(drain, battery):
        interval, uncertainty = (0.0, interval[1] if interval else life.value), None
        notes.append(f"an upper bound, since {overload}")
    found.figures["battery.life"] = Figure(
        life.value, "s", uncertainty, interval=interval, note=join_notes(*notes)
    )


def _overload(drain: Drain, battery: Battery) -> str | None:
    peak_a = _cell_current_a(drain, battery, drain.peak_a or 0.0)
    if battery.max_current is None or peak_a <= battery.max_current:
        return None
    peak, most = (format_quantity(each_a, "A", 3) for each_a in (peak_a, battery.max_current))
    return f"the peak of {peak} is above the cell's rating of {most}"
