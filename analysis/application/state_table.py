"""The table of states: what each takes once, and its part of the whole recording."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analysis.application.range_changes import range_change_tolerance
from analysis.application.results import SLEEP, UNMARKED, WAKE, StateSummary
from analysis.application.segments import Segments, sums
from analysis.application.states import LocatedState
from analysis.application.stretches import lengths
from analysis.catalogue import state_figure
from analysis.energy.budget import meter_budget, with_emulated_time
from analysis.energy.figure_set import NO_VOLTAGE, POWER_ONLY, FigureSet
from analysis.energy.steady_power import below_noise_floor
from core.figure import Figure
from metrics.energy import standard_error
from metrics.estimate import Estimate, Source
from metrics.uncertainty import Budget, charge_by_range
from recordings.contents import Setup


def rest_states(
    segments: Segments, marked: Sequence[LocatedState], awake: NDArray[np.bool_]
) -> list[LocatedState]:
    """What no state marks: the rest of the wakes, and the sleep."""
    free = segments.is_on.copy()
    for state in marked:
        free &= ~segments.inside(state.occurrences)
    rests = (
        (UNMARKED if marked else WAKE, "awake, by the current", free & awake),
        (SLEEP, "below the wake level", free & ~awake),
    )
    taken = {state.name for state in marked}
    return [
        LocatedState(f"other {name}" if name in taken else name, source, segments.stretches(chosen))
        for name, source, chosen in rests
        if segments.count[chosen].any()
    ]


def budget_of(
    segments: Segments, chosen: NDArray[np.bool_], setup: Setup, is_asleep: bool
) -> Budget:
    """Of the energy in these segments, without the timing of their ends."""
    assert setup.meter is not None
    # A picoampere keeps the relative errors finite where the reading is zero.
    duration_s = max(float(segments.duration_s[chosen].sum()), 1 / setup.meter.rate_hz)
    current_a = max(abs(float(segments.charge_c[chosen].sum())) / duration_s, 1e-12)
    by_range = charge_by_range(setup.meter, segments.current_a[chosen], segments.count[chosen])
    budget = meter_budget(setup, current_a, duration_s, by_range=by_range)
    budget = budget.without({Source.EDGE_TIMING})
    if tolerance := range_change_tolerance(segments, chosen, setup.meter):
        missed = {(Source.RANGE_CHANGE, budget.origin): tolerance / math.sqrt(3)}
        budget = replace(budget, parts={**budget.parts, **missed})
    return budget if is_asleep else with_emulated_time(budget, setup)


def summarise_states(
    found: FigureSet,
    segments: Segments,
    marked: Sequence[LocatedState],
    rests: Sequence[LocatedState],
    setup: Setup,
) -> tuple[StateSummary, ...]:
    states = [*marked, *rests]
    owners = np.full(len(segments.count), -1, np.int16)
    mean_lengths = [lengths(one.occurrences).sum() / max(len(one.occurrences), 1) for one in states]
    for number in np.argsort(mean_lengths)[::-1]:
        owners[segments.inside(states[number].occurrences)] = number
    owned = [owners == number for number in range(len(states))]
    budgets = [
        budget_of(segments, chosen, setup, state.name == SLEEP)
        for state, chosen in zip(states, owned, strict=True)
    ]
    charges = [
        budget.without({Source.VOLTAGE}).estimate(float(segments.charge_c[chosen].sum()))
        for budget, chosen in zip(budgets, owned, strict=True)
    ]
    whole = sum(charges, Estimate(0.0))
    rows = []
    for number, state in enumerate(states):
        _add_one_occurrence(found, state, segments, setup)
        charge, name = charges[number], state_figure(state.name, "share")
        if whole.value > 0:
            share = charge.value / whole.value
            found.add(name, Estimate(share) + (charge - whole * share) * (1 / whole.value))
        else:
            found.add_unknown([name], "the recording's charge is not above zero")
        energy = Figure.unknown("J", NO_VOLTAGE)
        if segments.energy_j is not None:
            energy_j = float(segments.energy_j[owned[number]].sum())
            energy = budgets[number].estimate(energy_j).figure("J")
        rows.append(
            StateSummary(
                state.name,
                state.source,
                number >= len(marked),
                state.occurrences,
                float(segments.duration_s[owned[number]].sum()),
                Figure.unknown("C", POWER_ONLY) if setup.is_power_only else charge.figure("C"),
                energy,
            )
        )
    return tuple(rows)


def _add_one_occurrence(
    found: FigureSet, state: LocatedState, segments: Segments, setup: Setup
) -> None:
    assert setup.meter is not None
    duration, charge, energy = (
        state_figure(state.name, q) for q in ("duration", "charge", "energy")
    )
    found.figures[state_figure(state.name, "count")] = Figure(len(state.occurrences), "")
    places = segments.places(state.occurrences)
    is_seen = np.r_[False, segments.is_on, False]
    whole = (
        (sums(segments.missing, places) == 0) & is_seen[places[:, 0]] & is_seen[places[:, 1] + 1]
    )
    if not whole.any():
        reason = "a gap or an end of the recording cuts each of its occurrences"
        found.add_unknown((duration, charge, energy), reason if len(whole) else "it never occurred")
        return
    places, count = places[whole], int(whole.sum())
    durations_s = sums(segments.duration_s, places)
    # Half a sample at each end averages over the occurrences. A text's delay does not.
    limit_s = max(state.timing_limit_s, setup.window_uncertainty_s)
    edges_s = math.hypot(1 / setup.meter.rate_hz / math.sqrt(6 * count), limit_s * math.sqrt(2 / 3))
    budget = budget_of(
        segments, segments.inside(state.occurrences[whole]), setup, state.name == SLEEP
    )

    def add(name: str, values: NDArray[np.float64], errors: Budget) -> None:
        mean = float(values.mean())
        scatter = math.hypot(standard_error(values) or 0, mean * edges_s / durations_s.mean())
        found.add(name, errors.estimate(mean).with_scatter(scatter), count)

    add(duration, durations_s, budget.only({Source.TIMEBASE, Source.EMULATED_TIME}))
    charges_c = sums(segments.charge_c, places)
    sample_count = durations_s.sum() * setup.meter.rate_hz
    if below := below_noise_floor(setup, charges_c.sum() / durations_s.sum(), sample_count):
        found.add_unknown((charge, energy), below)
        return
    add(charge, charges_c, budget.without({Source.VOLTAGE}))
    if setup.meter.power_only:
        found.add_unknown([charge], POWER_ONLY)
    if segments.energy_j is None:
        found.add_unknown([energy], NO_VOLTAGE)
    else:
        add(energy, sums(segments.energy_j, places), budget)
