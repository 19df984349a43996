"""The change between two sessions' energies, in which the errors that they share cancel."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from analysis.catalogue import state_figure
from analysis.energy.results import EnergyAnalysis, LayerTime
from analysis.results import SessionEvaluation
from core.figure import Figure
from metrics.estimate import Estimate


@dataclass(frozen=True)
class LayerChange:
    """Layers whose energy both sessions tell apart from that of their neighbours."""

    before: tuple[LayerTime, ...]  # Empty for layers that were added, and `after` for removed ones.
    after: tuple[LayerTime, ...]
    energy_before: Figure
    energy_after: Figure
    change: Figure

    @property
    def name(self) -> str:
        layers = self.after or self.before
        return " to ".join(dict.fromkeys([layers[0].facts.name, layers[-1].facts.name]))


@dataclass(frozen=True)
class StateChange:
    """In the charge of one occurrence."""

    name: str
    before: Figure
    after: Figure
    change: Figure


def metered_difference(
    first: SessionEvaluation, second: SessionEvaluation, name: str, on_one_bench: bool = False
) -> Figure | None:
    """The first's figure less the second's. None unless a meter gave both."""
    own, other = first.estimate(name), second.estimate(name)
    if own is None or other is None:
        return None
    if on_one_bench:
        own, other = own.on_one_bench(), other.on_one_bench()
    return (own - other).difference_figure(first.figures[name].unit)


def state_changes(session: SessionEvaluation, baseline: SessionEvaluation) -> list[StateChange]:
    """Of the states whose charge both sessions know."""
    changes = []
    for state in session.analysis.application.states:
        name = state_figure(state.name, "charge")
        if change := metered_difference(session, baseline, name):
            before, after = baseline.figures[name], session.figures[name]
            changes.append(StateChange(state.name, before, after, change))
    return changes


def layer_changes(after: EnergyAnalysis, before: EnergyAnalysis) -> list[LayerChange]:
    """Empty unless both have layers. The energies are unknown where no meter gave them."""
    if not (after.layer_times and before.layer_times):
        return []
    has_energy = bool(after.layers and before.layers)
    cuts = _matching_cuts(before.layer_times, after.layer_times)
    if has_energy:
        old_ends, new_ends = ({0, *(g.members.stop for g in s.layers)} for s in (before, after))
        cuts = [(old, new) for old, new in cuts if old in old_ends and new in new_ends]
    changes = []
    for (old_start, new_start), (old_stop, new_stop) in pairwise(cuts):
        figures = [Figure.unknown("J", "the energy by layer was not measured")] * 3
        if has_energy:
            old_j, new_j = _energy(before, old_start, old_stop), _energy(after, new_start, new_stop)
            figures = [old_j.figure("J"), new_j.figure("J"), (new_j - old_j).difference_figure("J")]
        old, new = before.layer_times[old_start:old_stop], after.layer_times[new_start:new_stop]
        changes.append(LayerChange(old, new, *figures))
    return changes


def _matching_cuts(
    before: Sequence[LayerTime], after: Sequence[LayerTime]
) -> list[tuple[int, int]]:
    """The places between layers that correspond in the two models, with both of their ends."""
    old, new = ([one.facts.operator for one in side] for side in (before, after))
    if old == new:
        return [(place, place) for place in range(len(old) + 1)]
    shaped = ([(one.facts.operator, one.facts.output_shape) for one in s] for s in (before, after))
    cuts = {(0, 0)}
    # Layers of the same shape are paired first, and those between them by their operator alone.
    for _, old_start, old_stop, new_start, new_stop in _matcher(*shaped).get_opcodes():
        between = _matcher(old[old_start:old_stop], new[new_start:new_stop])
        for old_at, new_at, size in between.get_matching_blocks():
            cuts |= {(old_start + old_at + n, new_start + new_at + n) for n in range(size + 1)}
    return sorted(cuts)


def _matcher(before: Sequence[Hashable], after: Sequence[Hashable]) -> "SequenceMatcher[Hashable]":
    return SequenceMatcher(None, before, after, autojunk=False)


def _energy(analysis: EnergyAnalysis, start: int, stop: int) -> Estimate:
    groups = (group for group in analysis.layers if start <= group.members.start < stop)
    return sum((group.estimate for group in groups), Estimate(0.0))
