"""The mean current over an application's whole cycles, as recorded or with changes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from analysis.application.results import INFERENCE, CycleLoad, Cycles
from analysis.formatting import format_value, join_words
from core.errors import suggest
from metrics.cycles import long_run_mean, long_run_rate
from metrics.energy import standard_error
from metrics.estimate import Estimate, Source

_MANY_EVENTS = 20


class NoEstimateError(Exception):
    """Its text says why a mean current cannot be given."""


@dataclass(frozen=True)
class PlacedModel:
    """What one inference of another model takes."""

    charge_c: Estimate
    duration_s: float


@dataclass(frozen=True)
class MeanCurrent:
    current_a: Estimate
    notes: tuple[str, ...]
    doubts: tuple[str, ...]  # Why the current has no upper end, if it has none.
    has_own_timers: bool
    by_state_a: Mapping[str, float]  # Above sleep. Empty if states overlap.


def recorded_rate_hz(cycles: Cycles, load: CycleLoad) -> float:
    return long_run_rate(load.count, cycles.periods_s)


def mean_current(
    cycles: Cycles,
    rates_hz: Mapping[str, float] | None = None,
    decision_factor: float = 1.0,
    model: PlacedModel | None = None,
) -> MeanCurrent:
    """`rates_hz` replace those of states. `decision_factor` scales the wakes that infer."""
    rates_hz = dict(rates_hz or {})
    _check_changes(cycles, rates_hz, model)
    total_s, states = float(cycles.periods_s.sum()), dict(cycles.states)
    charges_c, awake_s = cycles.wakes.charge_c, cycles.wakes.duration_s
    if model:
        old, each_c = states[INFERENCE], model.charge_c.value
        each_c -= cycles.sleep_a.value * model.duration_s
        new = CycleLoad(old.count, old.count * each_c, old.count * model.duration_s)
        charges_c = charges_c - old.charge_c + new.charge_c
        awake_s = awake_s - old.duration_s + new.duration_s
        states[INFERENCE] = new
    stated, stated_share, by_state_a = Estimate(0.0), 0.0, dict.fromkeys(states, 0.0)
    for name, rate_hz in rates_hz.items():
        load, seen = states[name], states[name].count > 0
        charges_c, awake_s = charges_c - load.charge_c, awake_s - load.duration_s
        if rate_hz:
            each = Estimate(float(load.charge_c.sum() / load.count.sum()))
            error_c = standard_error(load.charge_c[seen] / load.count[seen]) or 0.0
            stated += each.with_scatter(error_c) * rate_hz
            by_state_a[name] = each.value * rate_hz
            stated_share += rate_hz * float(load.duration_s.sum() / load.count.sum())
    infers = INFERENCE in states and states[INFERENCE].count > 0
    factors = np.where(infers, decision_factor, 1.0)
    charges_c, awake_s = charges_c * factors, awake_s * factors
    for name in states.keys() - rates_hz:
        each_c = (states[name].charge_c * factors).sum() / max(states[name].count.sum(), 1)
        by_state_a[name] = float(each_c) * recorded_rate_hz(cycles, states[name])
    if awake_s[:-1].sum() / total_s + stated_share > 1 + 1e-9:
        raise NoEstimateError("the wakes would take longer than the time between them")

    sampled = long_run_mean(charges_c, cycles.periods_s, cycles.wakes.charge_c)
    awake_a = sampled.recorded_a + stated.value
    of_model = Estimate(0.0)
    if model:
        recorded_hz = recorded_rate_hz(cycles, states[INFERENCE]) * decision_factor
        of_model = model.charge_c * rates_hz.get(INFERENCE, recorded_hz)
    current = cycles.sleep_a + of_model + cycles.awake_budget.estimate(awake_a - of_model.value)
    current += replace(stated, value=0.0, bias=sampled.expected_a - sampled.recorded_a)
    # What happened in a gap may have been anything from sleep to twice the usual.
    lost_a, origin = cycles.missing_share * awake_a, cycles.awake_budget.origin
    current = current.shifted(
        -sampled.below_a - lost_a, sampled.above_a + lost_a, (origin, "cycles")
    )

    length = format_value(float(f"{total_s:.3g}"), unit="s")
    doubts, notes = [], [f"over {len(cycles.periods_s):,} whole cycles in {length}"]
    if len(cycles.periods_s) == 1:
        notes = []
        doubts.append("one whole cycle does not show how cycles vary; record three wakes or more")
    elif sampled.fewest_events and sampled.fewest_events < _MANY_EVENTS:
        times = {1: "once", 2: "twice"}.get(sampled.fewest_events, f"{sampled.fewest_events} times")
        notes.append(f"a rare, heavy wake was seen only {times}")
    if sampled.has_own_timers:
        notes.append("wakes that have their own timer count at that timer's rate")
    if cause := _unseen_current(cycles, rates_hz):
        current = current.shifted(0.0, math.inf, (origin, "unseen"))
        doubts.append(f"the real current is higher, since {cause}")
    if current.unknown_sources:
        notes.append("the meter's tolerances were not recorded, and are left out")
    by_state_a = {} if cycles.overlaps else by_state_a
    return MeanCurrent(current, tuple(notes), tuple(doubts), sampled.has_own_timers, by_state_a)


def _unseen_current(cycles: Cycles, rates_hz: Mapping[str, float]) -> str | None:
    """Why the recording misses a part of the current, if it does."""
    absent = (name for name, load in cycles.states.items() if not load.count.any())
    if unseen := [name for name in absent if name not in rates_hz]:
        return f"{join_words(unseen)} never occurred"
    if cycles.is_clipped:
        return "the current went off scale"
    if cycles.sleep_a.value <= 0 and Source.OFFSET in cycles.sleep_a.unknown_sources:
        return "the meter reads no current in sleep; state sleep_current, or the meter's offset"
    return None


def _check_changes(
    cycles: Cycles, rates_hz: Mapping[str, float], model: PlacedModel | None
) -> None:
    for name, rate_hz in rates_hz.items():
        if name not in cycles.states:
            hint = suggest(name, cycles.states).rstrip(".")
            raise NoEstimateError(f'[rates] names "{name}", which is not a state. {hint}'.strip())
        if rate_hz and not cycles.states[name].count.any():
            raise NoEstimateError(f'"{name}" has a rate, but was never recorded')
    if model and not (INFERENCE in cycles.states and cycles.states[INFERENCE].count.any()):
        raise NoEstimateError(f'the application has no marker and no state named "{INFERENCE}"')
    changed = {*rates_hz, *([INFERENCE] if model else [])}
    for pair in cycles.overlaps:
        if pair <= changed:
            raise NoEstimateError(f"{join_words(sorted(pair))} overlap, so only one can be changed")
