"""The states, wakes and cycles of a recording of any firmware."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from analysis.application.cycles import mean_current
from analysis.application.results import (
    INFERENCE,
    WAKE,
    ApplicationAnalysis,
    CycleLoad,
    Cycles,
    ExampleCycle,
)
from analysis.application.segments import Segments, sums
from analysis.application.state_table import budget_of, rest_states, summarise_states
from analysis.application.states import LocatedState, locate_states
from analysis.application.stretches import Stretches, as_stretches, joined, pauses
from analysis.application.wakes import find_wake_level_a, find_wakes, starts_unpowered
from analysis.energy.figure_set import POWER_ONLY, FigureSet
from analysis.energy.steady_power import below_noise_floor
from analysis.formatting import format_percent
from core.figure import Figure
from core.samples import Channel, GapCause, Waveform
from core.units import format_quantity
from metrics.energy import standard_error
from metrics.estimate import Estimate, Source
from recordings.contents import Phase, Setup
from recordings.session import Session

_OF_CURRENT = (
    "application.mean_current",
    "application.sleep_current",
    "application.charge_per_wake",
    "application.peak_current",
)
_SLEEP_CONTRAST = 20  # A wake draws this many times the sleep current, and less than that of idle.
_LEAST_UNMARKED_SLEEP = 0.1
_LEAST_CYCLES_S = 0.1  # The bursts in a shorter capture are the parts of one event.
_FEW_WAKES = 10
_COLUMNS = 600
# Decoupling supplies a shorter peak, and a meter that changes its range shows false ones.
_PEAK_S = 100e-6
_MOST_PEAK_COLUMNS = 100_000
_NOT_IN_A_CURRENT = (Source.VOLTAGE, Source.TIMEBASE)
_UNPOWERED = (Phase.ZERO, Phase.OFF)


def analyse_application(session: Session) -> ApplicationAnalysis:
    """A run of a model on the bench has no duty cycle, but it may have states."""
    waveform, setup, found = session.waveform, session.setup, FigureSet()
    if waveform is None or setup.meter is None:
        return ApplicationAnalysis()
    length = waveform.sample_count
    unpowered = [(span.start, span.stop) for span in session.spans if span.phase in _UNPOWERED]
    # A scope on the bench sees only its triggers. An imported capture is taken as a whole.
    sees_all = setup.meter.streaming or bool(setup.sources)
    is_duty_cycle = sees_all and len(unpowered) == len(session.spans)
    # An import may name its model and still be a product's cycle, unless it ran in batches.
    is_measurement = not setup.sources or bool((session.inferences["count"] > 1).any())
    is_duty_cycle &= setup.model is None or not is_measurement
    off = joined(as_stretches(unpowered).clip(0, length))
    current, powered = waveform.statistics(Channel.CURRENT, 0, length), pauses(off, length)
    if not (current.count and len(powered) and (is_duty_cycle or session.states)):
        return ApplicationAnalysis()
    marked = locate_states(session, waveform)
    gaps = waveform.gaps(0, length) if current.missing else []
    clipped = as_stretches([(g.start, g.stop) for g in gaps if g.cause is GapCause.CLIPPED])
    level_a, wakes = None, powered
    if is_duty_cycle:
        level_a = session.wake_level_a or find_wake_level_a(waveform, powered)
        inferences = [state.occurrences for state in marked if state.name == INFERENCE]
        # Joined to the time with no power, the board's start-up begins no cycle.
        wakes = find_wakes(waveform, level_a, np.concatenate([clipped, off, *inferences]))
        if starts_unpowered(waveform, wakes):  # An import does not say when the power came on.
            off = joined(np.concatenate([off, [[0, wakes[0, 0]]]]))
    segments = Segments(waveform, setup, [wakes, *(state.occurrences for state in marked)], off)
    if not segments.count.any():
        return ApplicationAnalysis()
    awake = segments.inside(wakes) & segments.is_on
    rests = rest_states(segments, marked, awake)
    states = (
        summarise_states(found, segments, marked, rests, setup) if awake.any() or marked else ()
    )
    energy_j, charge_c = segments.energy_j, float(segments.charge_c.sum())
    analysis = ApplicationAnalysis(
        found.figures,
        found.estimates,
        states,
        coverage=float(segments.count.sum() / (segments.count + segments.missing).sum()),
        voltage_v=None if energy_j is None or charge_c <= 0 else float(energy_j.sum()) / charge_c,
    )
    if not is_duty_cycle:
        return analysis

    analysis = replace(analysis, wakes=segments.stretches(awake), wake_level_a=level_a)
    found.figures["application.wakes"] = Figure(len(analysis.wakes), "")
    # A wake that was under way when the recording began, or the power came on, begins no cycle.
    was_on = np.r_[False, segments.is_on]
    begun = wakes[was_on[segments.places(wakes)[:, 0]] & was_on[segments.places(wakes)[:, 0] + 1]]
    in_cycles = segments.inside(np.array([[begun[0, 0], begun[-1, 0]]] if len(begun) > 1 else []))
    if not segments.count[in_cycles & ~awake].any() or _is_one_event(segments, begun, awake):
        reason = "a whole cycle runs from one wake to the next, and the recording holds none"
        found.add_unknown(("application.period", *_OF_CURRENT), reason)
        return analysis
    changeable = marked or [state for state in rests if state.name == WAKE]
    cycles = _cycles(segments, begun, awake, changeable, setup, len(clipped) > 0)
    _add_peak(found, waveform, begun, cycles)
    _add_cycle_figures(found, cycles, setup)
    lost = f"Gaps take {format_percent(1 - analysis.coverage)} of the recording."
    return replace(
        analysis,
        cycles=cycles,
        example=_example(waveform, begun, cycles),
        warnings=(f"{lost} Its totals cover the rest.",) * (analysis.coverage < 1),
    )


def _is_one_event(segments: Segments, wakes: Stretches, awake: NDArray[np.bool_]) -> bool:
    """Whether the wakes are the parts of one event, such as a transmission and its replies."""
    first, last = segments.places(wakes)[[0, -1], 0]
    cycles_s, asleep_s = segments.duration_s[first:last].sum(), segments.duration_s * ~awake
    # If these were cycles, another wake would have come in so long a sleep. Many wakes do show a
    # cycle, which began late or ended early.
    outer_sleep_s = max(asleep_s[:first].sum(), asleep_s[last:].sum())
    is_alone = len(wakes) < _FEW_WAKES and outer_sleep_s > 1.5 * cycles_s
    return bool(is_alone or cycles_s < _LEAST_CYCLES_S)


def _cycles(
    segments: Segments,
    wakes: Stretches,
    awake: NDArray[np.bool_],
    states: Sequence[LocatedState],
    setup: Setup,
    is_clipped: bool,
) -> Cycles:
    starts = wakes[:, 0]
    places = segments.places(np.column_stack((starts, np.r_[starts[1:], segments.edges[-1]])))
    in_cycles = segments.inside(np.array([[starts[0], starts[-1]]]))
    insides = {state.name: segments.inside(state.occurrences) for state in states}
    # A marked state may draw too little to be a wake. It is not sleep, unless it marks the sleep.
    asleep = in_cycles & ~awake
    unmarked = asleep & ~np.any(list(insides.values()), axis=0)
    if segments.count[unmarked].sum() > _LEAST_UNMARKED_SLEEP * segments.count[asleep].sum():
        asleep = unmarked
    sleep_a = float(segments.charge_c[asleep].sum() / segments.duration_s[asleep].sum())
    above_c = segments.charge_c - sleep_a * segments.duration_s
    of_sleep = budget_of(segments, asleep, setup, is_asleep=True).without(_NOT_IN_A_CURRENT)
    sleep = of_sleep.estimate(max(abs(sleep_a), 1e-12))

    def load(occurrences: Stretches, inside: NDArray[np.bool_]) -> CycleLoad:
        owners = np.searchsorted(starts, occurrences[:, 1]) - 1
        return CycleLoad(
            np.bincount(owners[owners >= 0], minlength=len(starts)).astype(np.float64),
            sums(above_c * inside, places),
            sums(segments.duration_s * inside, places),
        )

    counts = {state.name: len(state.occurrences) for state in states}
    awake_s = sums(segments.duration_s * awake, places)
    missing, present = (int(each[in_cycles].sum()) for each in (segments.missing, segments.count))
    return Cycles(
        sums(segments.duration_s, places)[:-1],
        CycleLoad(np.ones(len(starts)), sums(above_c, places), awake_s),
        {state.name: load(state.occurrences, insides[state.name]) for state in states},
        frozenset(
            frozenset(pair)
            for pair in combinations(insides, 2)
            # Where samples were averaged, neighbours share one at each end.
            if segments.count[insides[pair[0]] & insides[pair[1]]].sum()
            > 2 * min(counts[name] for name in pair)
        ),
        Estimate(sleep_a, sleep.errors, sleep.shifts),
        budget_of(segments, awake, setup, is_asleep=False).without(_NOT_IN_A_CURRENT),
        missing / (missing + present),
        is_clipped,
        bool(segments.charge_c[awake].sum() > _SLEEP_CONTRAST * sleep_a * awake_s.sum()),
    )


def _add_peak(found: FigureSet, waveform: Waveform, wakes: Stretches, cycles: Cycles) -> None:
    """It is looked for in the heaviest wake, and around the highest sample."""
    coarse = waveform.envelope(Channel.CURRENT, wakes[0, 0], wakes[-1, 1], _COLUMNS)
    top = int(np.nanargmax(coarse.maximum))
    peak_a, width = -np.inf, max(round(_PEAK_S * waveform.rate_hz), 1)
    for start, stop in (wakes[cycles.wakes.charge_c.argmax()], coarse.edges[top : top + 2]):
        columns = min(max((stop - start) // width, 1), _MOST_PEAK_COLUMNS)
        means_a = waveform.envelope(Channel.CURRENT, start, stop, columns).mean
        peak_a = np.fmax.reduce(means_a, initial=peak_a)
    peak = cycles.awake_budget.without({Source.EMULATED_TIME}).estimate(float(peak_a))
    note = f"the highest mean over {format_quantity(width / waveform.rate_hz, 's', 2)}"
    if cycles.is_clipped:
        peak, note = peak.shifted(0.0, np.inf), "a lower bound, since the current went off scale"
    elif waveform.rate_hz * _PEAK_S < 1:
        peak, note = peak.shifted(0.0, np.inf), f"a lower bound, since it is {note}"
    found.add("application.peak_current", peak, None, note)


def _add_cycle_figures(found: FigureSet, cycles: Cycles, setup: Setup) -> None:
    assert setup.meter is not None
    count, periods_s, sleep_a = len(cycles.periods_s), cycles.periods_s, cycles.sleep_a
    period = Estimate(float(periods_s.mean())).with_scatter(standard_error(periods_s) or 0)
    found.add("application.period", period, count)
    sample_count = periods_s.sum() * setup.meter.rate_hz
    mean = mean_current(cycles)
    found.add("application.mean_current", mean.current_a, count, *mean.doubts, *mean.notes)
    found.add("application.sleep_current", sleep_a, count)
    awake_s = float(cycles.wakes.duration_s[:-1].mean())
    per_wake = mean.current_a * period.value - sleep_a * (period.value - awake_s)
    found.add("application.charge_per_wake", per_wake, count)
    if below := below_noise_floor(setup, sleep_a.value, sample_count):
        found.add_unknown(["application.sleep_current"], below)
    if below := below_noise_floor(setup, mean.current_a.value, sample_count):
        found.add_unknown(_OF_CURRENT, below)
    if setup.meter.power_only:
        found.add_unknown(_OF_CURRENT, POWER_ONLY)


def _example(waveform: Waveform, wakes: Stretches, cycles: Cycles) -> ExampleCycle:
    charges_c = cycles.wakes.charge_c[:-1]
    shown = sum((load.count[:-1] > 0 for load in cycles.states.values()), np.zeros(len(charges_c)))
    fullest = np.flatnonzero(shown == shown.max())
    number = fullest[np.argsort(charges_c[fullest])[len(fullest) // 2]]
    (start, stop), end = wakes[number].tolist(), int(wakes[number + 1, 0])
    margin = max((stop - start) // 10, 2)
    return ExampleCycle(
        start,
        waveform.envelope(Channel.CURRENT, start - (end - start) // 20, end, _COLUMNS),
        waveform.envelope(Channel.CURRENT, start - margin, min(stop + margin, end), _COLUMNS),
    )
