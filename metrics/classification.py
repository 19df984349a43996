"""Figures of a confusion matrix, whose rows are the truth and whose columns are the answers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.figure import Figure
from metrics.intervals import proportion, wilson_bounds, with_interval
from metrics.outcomes import Population, Tally, from_draws, mean_outcome, simulate_mean


class ClassScores(NamedTuple):
    precision: Figure
    recall: Figure
    f1: Figure


def confusion(labels: NDArray[Any], answers: NDArray[Any], class_count: int) -> NDArray[np.int64]:
    cells = np.bincount(labels * class_count + answers, minlength=class_count**2)
    return cells.reshape(class_count, class_count).astype(np.int64, copy=False)


def accuracy(matrix: NDArray[np.int64], population: Population) -> Figure:
    if population.is_the_dataset:
        return proportion(int(matrix.trace()), int(population.counts.sum()))
    return mean_outcome(Tally.of_hits(matrix.diagonal(), population.counts), population)


def top_k(labels: NDArray[Any], scores: NDArray[Any], k: int, population: Population) -> Figure:
    """The first index wins a tie, as on the board."""
    own = np.take_along_axis(scores, labels[:, None], axis=1)
    earlier = np.arange(scores.shape[1]) < labels[:, None]
    ahead = np.count_nonzero((scores > own) | ((scores == own) & earlier), axis=1)
    hits = np.bincount(labels[ahead < k], minlength=len(population.counts))
    if population.is_the_dataset:
        return proportion(int(hits.sum()), len(labels))
    return mean_outcome(Tally.of_hits(hits, population.counts), population)


def class_scores(matrix: NDArray[np.int64], index: int, population: Population) -> ClassScores:
    """Of one class against the rest. Its recall is the same at any prevalence."""
    answered = matrix[:, index]
    hits, said, present = int(answered[index]), int(answered.sum()), int(population.counts[index])
    absent = Figure.unknown("", "no input is of this class")
    never = Figure.unknown("", "the model never gave this answer")
    if not present:
        return ClassScores(proportion(0, said) if said else never, absent, absent)
    if population.is_stated.any() and said:
        precision, f1 = _field_precision_and_f1(answered, index, population)
    else:
        independence = float(population.independence.min())
        precision = proportion(hits, said, independence) if said else never
        f1 = _f1(hits, said + present - hits, independence)
    return ClassScores(precision, proportion(hits, present, population.independence[index]), f1)


def false_alarm_rate(matrix: NDArray[np.int64], index: int, population: Population) -> Figure:
    """The share of the other classes' inputs that is taken for this one."""
    is_other = np.arange(len(matrix)) != index
    others, alarms = population.among(is_other), matrix[:, index] * is_other
    if not others.weights @ others.counts:
        return Figure.unknown("", "no input is of another class")
    if np.count_nonzero(others.counts) == 1 or others.is_the_dataset:
        independence = float(others.independence[others.counts.argmax()])
        return proportion(int(alarms.sum()), int(others.counts.sum()), independence)
    return mean_outcome(Tally.of_hits(alarms, others.counts), others)


def _f1(hits: int, involved: int, independence: float) -> Figure:
    """F1 is 2J / (1 + J), and J is a plain proportion: the hits among all inputs involved."""
    overlap = hits / involved
    ends = wilson_bounds(overlap, involved * independence)
    value, low, high = (2 * j / (1 + j) for j in (overlap, *ends))
    return with_interval(value, low, high, "", involved)


def _field_precision_and_f1(
    answered: NDArray[np.int64], index: int, population: Population
) -> tuple[Figure, Figure]:
    """From the field's rates of true and of false alarms, which are independent."""
    is_own, random = np.arange(len(answered)) == index, np.random.default_rng(0)
    rates = []
    for chosen in (is_own, ~is_own):
        share, part = float(population.shares @ chosen), population.among(chosen)
        if not part.weights @ part.counts:
            unknown = Figure.unknown("", "it needs inputs both of the class and of others")
            return unknown, unknown
        value, draws = simulate_mean(Tally.of_hits(answered, population.counts), part, random)
        rates.append(share * np.append(value, draws))
    true, false = (rate[: min(map(len, rates))] for rate in rates)
    precision = true / np.maximum(true + false, 1e-300)
    f1 = 2 * true / (true + false + population.shares[index])
    count = int(population.counts.sum())
    return from_draws(precision[0], precision[1:], "", count), from_draws(f1[0], f1[1:], "", count)


def macro_scores(matrix: NDArray[np.int64], population: Population) -> ClassScores:
    """Means over the classes that are present. A class that is never answered has precision 0."""
    present = np.flatnonzero(population.counts)
    if len(present) == 1:
        return class_scores(matrix, int(present[0]), population)
    cells = np.nonzero(matrix)
    return ClassScores(
        *(_macro(cells, matrix[cells], population, weight) for weight in (0.0, 1.0, 0.5))
    )


def _macro(
    cells: tuple[NDArray[np.intp], ...],
    counts: NDArray[np.int64],
    population: Population,
    row_weight: float,
) -> Figure:
    """Each score is a class's hits over a blend of its row's and its column's sum."""
    present, size = np.flatnonzero(population.counts), len(population.counts)

    def ratios(truths: Any, answers: Any, inputs: Any) -> tuple[Any, Any]:
        mass = inputs * population.weights[truths]
        blend = np.bincount(truths, mass, size) * row_weight
        blend += np.bincount(answers, mass, size) * (1 - row_weight)
        inverse = np.divide(1, blend, np.zeros(size), where=(population.counts > 0) & (blend > 0))
        hits = np.bincount(truths, mass * (truths == answers), size)
        return hits * inverse, inverse / len(present)

    value = ratios(cells[0], cells[1], counts)[0].sum() / len(present)
    # The delta method, with two errors added so that a perfect result keeps an interval.
    truths, answers = np.append(cells[0], present), np.append(cells[1], np.roll(present, 1))
    inputs = np.append(counts, 2 / len(present) / population.independence[present])
    scores, inverse = ratios(truths, answers, inputs)
    loss = scores * inverse
    slopes = (truths == answers) * inverse[truths] - row_weight * loss[truths]
    slopes = (slopes - (1 - row_weight) * loss[answers]) * population.weights[truths]
    variance = (inputs * slopes**2 / population.independence[truths]).sum()
    # Wilson's interval, for as many plain trials as would give this variance.
    padded, total = scores.sum() / len(present), int(counts.sum())
    trials = padded * (1 - padded) / variance if variance else total * population.independence.min()
    return with_interval(value, *wilson_bounds(value, trials), "", total)
