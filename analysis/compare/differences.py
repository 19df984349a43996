"""The difference between two sessions in one figure, and whether it is more than chance."""

import math
import operator
from dataclasses import replace

import numpy as np

from analysis.energy.comparison import energy_difference
from analysis.results import SessionEvaluation
from core.figure import Figure
from metrics.intervals import paired_difference
from metrics.propagation import bounds, derive

# Figures that move in step with the meter's and the supply's errors.
_METERED = (
    *("energy.above_idle", "energy.per_decision", "efficiency.tops_per_watt"),
    *("power.mean", "power.peak", "power.idle", "battery.life", "cost.running"),
)


def ran_same_inputs(first: SessionEvaluation, second: SessionEvaluation) -> bool:
    own, other = first.analysis.predictions, second.analysis.predictions
    if own is None or other is None or len(own) != len(other):
        return False
    datasets = (first.analysis.setup.dataset, second.analysis.setup.dataset)
    if len({dataset.sha256 for dataset in datasets if dataset and dataset.sha256}) > 1:
        return False
    # Classes are matched by name, since two imports may number them differently.
    numbers = [other.classes.index(name) if name in other.classes else -2 for name in own.classes]
    same_labels = np.array_equal(np.array([*numbers, -1])[own.labels], other.labels)
    return same_labels and np.array_equal(own.inputs, other.inputs)


def difference(first: SessionEvaluation, second: SessionEvaluation, name: str) -> Figure:
    """The first's figure less the second's, with the errors that they share cancelled."""
    own, other = first.figures[name], second.figures[name]
    apart = derive(operator.sub, own.unit, own, other)
    if apart.value is None:
        return apart
    if name == "energy.per_inference":
        return energy_difference(first.analysis.energy, second.analysis.energy)
    if name == "cost.per_year" and (each := difference(first, second, "cost.per_decision")).value:
        return derive(lambda cost: cost * (apart.value or 0) / (each.value or 1), own.unit, each)
    if name == "cost.per_decision" and first.cost is None and second.cost is None:
        return difference(first, second, "cost.running")
    margin = (_metered_margin if name in _METERED else _paired_margin)(first, second, name)
    return apart if margin is None else replace(apart, uncertainty=margin, interval=None)


def _metered_margin(first: SessionEvaluation, second: SessionEvaluation, name: str) -> float | None:
    """The errors that cancel between the two energies cancel in the same proportion here."""
    energies = energy_difference(first.analysis.energy, second.analysis.energy)
    if energies.uncertainty is None:
        return None
    variance, cancelled, proportion = 0.0, -(energies.uncertainty**2), 1.0
    for session in (first, second):
        energy, figure = session.figures["energy.per_inference"], session.figures[name]
        if not (energy.value and energy.uncertainty and figure.value and figure.uncertainty):
            return None
        variance += figure.uncertainty**2
        cancelled += energy.uncertainty**2
        # A stated sleep current adds to a figure, but not to the meter's part in it.
        proportion *= min(abs(figure.value / energy.value), figure.uncertainty / energy.uncertainty)
    return math.sqrt(max(variance - max(cancelled, 0) * proportion, 0))


def is_paired(first: SessionEvaluation, second: SessionEvaluation, name: str) -> bool:
    return _paired_margin(first, second, name) is not None


def _paired_margin(first: SessionEvaluation, second: SessionEvaluation, name: str) -> float | None:
    if name not in ("accuracy.top1", "cost.per_decision") or not ran_same_inputs(first, second):
        return None
    outcomes = []
    for session in (first, second):
        quality, predictions = session.quality, session.analysis.predictions
        if name == "cost.per_decision":
            outcomes.append(session.cost.input_costs if session.cost else None)
        elif quality and predictions:
            outcomes.append(np.asarray(quality.answers == predictions.labelled.labels, np.float64))
    if len(outcomes) < 2 or outcomes[0] is None or outcomes[1] is None:
        return None
    margin = paired_difference(outcomes[0], outcomes[1], "").uncertainty or 0.0
    if name == "cost.per_decision":
        return math.hypot(margin, difference(first, second, "cost.running").uncertainty or 0)
    return margin


def within_uncertainty(apart: Figure) -> bool:
    """False also where the uncertainty is unknown."""
    ends = bounds(apart)
    return ends is not None and ends[0] <= 0 <= ends[1]
