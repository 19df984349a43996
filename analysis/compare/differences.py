"""The difference between two sessions in one figure, and whether it is more than chance."""

import math
import operator
from dataclasses import replace

import numpy as np

from analysis.catalogue import FIGURES, Group
from analysis.cost.figures import add_running_cost
from analysis.energy.comparison import metered_difference
from analysis.resources.latency import latency_difference
from analysis.resources.memory import why_memory_differs
from analysis.results import SessionEvaluation
from core.figure import Figure
from core.workload import DatasetFacts
from metrics.intervals import paired_margin
from metrics.outcomes import Population, Tally, mean_outcome
from metrics.propagation import bounds, derive, exact

_PAIRED = (
    *("accuracy.top1", "accuracy.dataset_top1", "accuracy.balanced", "accuracy.recall"),
    *("accuracy.false_alarm_rate", "cost.per_decision"),
)


def _datasets_differ(first: DatasetFacts | None, second: DatasetFacts | None) -> bool:
    """False also where one has no hash, as an imported table has none."""
    if not (first and second and first.sha256 and second.sha256) or first.sha256 == second.sha256:
        return False
    from models.datasets.identity import same_dataset  # It loads the readers of datasets.

    return not same_dataset(first, second)


def ran_same_inputs(first: SessionEvaluation, second: SessionEvaluation) -> bool:
    if _datasets_differ(first.analysis.setup.dataset, second.analysis.setup.dataset):
        return False
    if (fit := first.analysis.regression) and (other_fit := second.analysis.regression):
        return np.array_equal(fit.targets, other_fit.targets)
    own, other = first.analysis.predictions, second.analysis.predictions
    if own is None or other is None or len(own) != len(other):
        return False
    same_labels = np.array_equal(own.renumbered(own.labels, other.classes), other.labels)
    return same_labels and np.array_equal(own.inputs, other.inputs)


def answer_alike(first: SessionEvaluation, second: SessionEvaluation) -> bool:
    """Whether they are one model at one threshold, so that no further input could part them."""
    if not first.quality or not second.quality:
        return False
    own, other = first.quality.decisions, second.quality.decisions
    outputs = own.predictions.outputs, other.predictions.outputs
    models = [one.analysis.setup.model for one in (first, second)]
    hashes = {model and model.sha256 for model in models}
    is_one_model = (len(hashes) == 1 and None not in hashes) or (
        outputs[0] is not None and outputs[1] is not None and np.array_equal(outputs[0], outputs[1])
    )
    return (
        is_one_model
        and own.threshold == other.threshold
        and first.quality.classes == second.quality.classes
        and np.array_equal(np.asarray(own.answers), np.asarray(other.answers))
        and ran_same_inputs(first, second)
    )


def difference(
    first: SessionEvaluation, second: SessionEvaluation, name: str, on_one_bench: bool = False
) -> Figure:
    """The first's figure less the second's, with the errors that they share cancelled.

    `on_one_bench` takes their instruments for the same, though no serial number shows it.
    """
    own, other = first.figure(name), second.figure(name)
    apart, group = derive(operator.sub, own.unit, own, other), FIGURES[name].group
    if apart.value is None:
        return apart
    if metered := metered_difference(first, second, name, on_one_bench):
        is_narrower = (metered.uncertainty or math.inf) < 0.9 * (apart.uncertainty or 0)
        note = "one bench, so the errors that both share cancel" if is_narrower else None
        return replace(metered, note=metered.note or note)
    if group is Group.LATENCY and name != "model.macs":
        return latency_difference((own, first.analysis.setup), (other, second.analysis.setup))
    if group is Group.MEMORY and (
        why := why_memory_differs(first.analysis.setup, second.analysis.setup)
    ):
        return Figure.unknown(own.unit, why)
    if name in ("cost.per_decision", "cost.per_year"):
        running = difference(first, second, "cost.running", on_one_bench)
        return _cost_difference(first, second, name, apart, running)
    return _quality_difference(first, second, name, apart) if group is Group.QUALITY else apart


def _quality_difference(
    first: SessionEvaluation, second: SessionEvaluation, name: str, apart: Figure
) -> Figure:
    fits = first.analysis.regression, second.analysis.regression
    if fits[0] and fits[1] and name in fits[0].scores and ran_same_inputs(first, second):
        margin = paired_margin(
            fits[0].scores[name].influence, fits[1].scores[name].influence, fits[0].recordings
        )
        return replace(apart, uncertainty=margin, interval=None) if margin < math.inf else apart
    if apart.value == 0 and answer_alike(first, second):
        return exact(0.0, apart.unit)
    paired = paired_outcomes(first, second, name)
    return replace(mean_outcome(*paired), value=apart.value) if paired else apart


def _cost_difference(
    first: SessionEvaluation, second: SessionEvaluation, name: str, apart: Figure, running: Figure
) -> Figure:
    if answer_alike(first, second) or (first.cost is None and second.cost is None):
        each = exact(0.0, apart.unit)
    elif paired := paired_outcomes(first, second, "cost.per_decision"):
        each = mean_outcome(*paired, apart.unit)
    else:
        return apart
    if running.value is not None:
        each = add_running_cost(each, running)
    whole, one = (
        sum(abs(session.figures[figure].value or 0) for session in (first, second))
        for figure in (name, "cost.per_decision")
    )
    decisions = whole / one if one else 1.0
    return replace(derive(lambda cost: cost * decisions, apart.unit, each), value=apart.value)


def paired_outcomes(
    first: SessionEvaluation, second: SessionEvaluation, name: str
) -> tuple[Tally, Population] | None:
    """Each input's outcome in the first less that in the second, if both ran the same inputs."""
    own, other = first.quality, second.quality
    if name not in _PAIRED or not own or not other or not ran_same_inputs(first, second):
        return None
    answers, positive = own.decisions.answers, own.decisions.positive
    if answers is None or other.decisions.answers is None:
        return None
    rival = other.decisions.predictions.renumbered(other.decisions.answers, own.classes)
    labels, population = own.decisions.predictions.labels, own.population
    reach, every = np.ones(len(own.classes)), np.arange(len(own.classes))
    values = (answers == labels) * 1.0 - (rival == labels)
    if name == "cost.per_decision":
        prices = first.cost.pricing.prices if first.cost else None
        if prices is None or not first.cost or not second.cost or rival.min() < 0:
            return None
        if first.cost.unpriced or second.cost.unpriced:
            return None
        values, population = prices[labels, answers] - prices[labels, rival], first.cost.population
        reach = np.ptp(prices, axis=1)
    elif name == "accuracy.dataset_top1":
        population = own.decisions.predictions.population({})
    elif name == "accuracy.false_alarm_rate":
        values = (answers == positive) * 1.0 - (rival == positive)
        population = population.among(every != positive)
    elif name == "accuracy.recall" and positive is not None:
        population = own.decisions.predictions.population({}).among(every == positive)
    elif name != "accuracy.top1":  # A mean of recalls, in which all classes weigh the same.
        present = np.flatnonzero(population.counts).tolist()
        population = own.decisions.predictions.population(dict.fromkeys(present, 1 / len(present)))
    return Tally.of_inputs(labels, values, -reach, reach), population


def within_uncertainty(apart: Figure) -> bool:
    """False also where the uncertainty is unknown."""
    ends = bounds(apart)
    return ends is not None and ends[0] <= 0 <= ends[1]
