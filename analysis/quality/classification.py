"""How often a model names the right class, and which figure should lead."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analysis.cost.pricing import Pricing
from analysis.formatting import error_in_words, format_percent, format_value, join_words
from analysis.quality.decisions import Decisions, ThresholdSource
from analysis.resolved import TaskRequirements
from analysis.results import ClassQuality, Quality
from core.figure import Figure
from metrics.classification import (
    ClassScores,
    accuracy,
    class_scores,
    confusion,
    false_alarm_rate,
    macro_scores,
    top_k,
)
from metrics.outcomes import Population
from metrics.ranking import Ranking

# The figures that mean something else when another class is the positive one.
OF_THE_POSITIVE = (
    *("accuracy.precision", "accuracy.recall", "accuracy.false_alarm_rate", "accuracy.f1"),
    *("accuracy.dataset_precision", "accuracy.dataset_f1", "accuracy.pr_auc"),
)
# The figures that move with the prevalence, and their twins at the dataset's.
_AT_DATASET = {
    "accuracy.top1": "accuracy.dataset_top1",
    "accuracy.precision": "accuracy.dataset_precision",
    "accuracy.f1": "accuracy.dataset_f1",
}
_ENOUGH_INPUTS = 1000
_IMBALANCE = 3  # The commonest class over the rarest, from which accuracy misleads.


def matrix_figures(
    matrix: NDArray[np.int64], positive: int | None, population: Population
) -> dict[str, Figure]:
    """The figures that follow from a confusion matrix alone."""
    if positive is None:
        scores = macro_scores(matrix, population)
        alarms = Figure.unknown("", "it needs a positive class")
    else:
        scores = class_scores(matrix, positive, population)
        alarms = false_alarm_rate(matrix, positive, population)
    return {
        "accuracy.top1": accuracy(matrix, population),
        "accuracy.precision": scores.precision,
        "accuracy.recall": scores.recall,
        "accuracy.f1": scores.f1,
        "accuracy.false_alarm_rate": alarms,
    }


def evaluate_quality(
    decisions: Decisions, task: TaskRequirements
) -> tuple[Quality, dict[str, Figure]]:
    """The inputs behind `decisions` all have labels."""
    predictions, positive = decisions.predictions, decisions.positive
    classes, dataset = predictions.classes, predictions.population({})
    field = task.population(predictions)
    population = dataset if isinstance(field, str) else field
    matrix = None
    if decisions.answers is not None:
        matrix = confusion(predictions.labels, decisions.answers, len(classes))
    rankings, mean_ranking = predictions.rankings
    unanswered = Figure.unknown("", decisions.why_no_answers)
    no_scores = ClassScores(unanswered, unanswered, unanswered)
    unranked = Figure.unknown("", _why_unranked(decisions))

    def row(name: str, index: int | None, ranking: Ranking | None) -> ClassQuality:
        count, scores = len(predictions) if index is None else int(dataset.counts[index]), no_scores
        if matrix is not None:
            scores = (
                macro_scores(matrix, dataset)
                if index is None
                else class_scores(matrix, index, dataset)
            )
        return ClassQuality(name, count, *scores, ranking.auc if ranking else unranked)

    overall = row("Mean of classes", None, mean_ranking)
    ranking = mean_ranking if positive is None else rankings.get(positive)
    figures = {
        **dict.fromkeys([*_AT_DATASET, "accuracy.recall", "accuracy.false_alarm_rate"], unanswered),
        **({} if matrix is None else _answer_figures(matrix, positive, dataset, field)),
        "accuracy.auc": ranking.auc if ranking else unranked,
        "accuracy.pr_auc": ranking.pr_auc if ranking else unranked,
        "accuracy.top5": _top5(decisions, population),
        "accuracy.majority": Figure(float(population.shares.max()), "", n=len(predictions)),
        "accuracy.balanced": overall.recall,
    }
    figures |= _named_by_class(figures, decisions, task)
    if decisions.scoring and decisions.scoring.default_threshold is not None:
        figures["threshold.default"] = Figure(decisions.scoring.default_threshold, "")
    quality = Quality(
        classes,
        None if positive is None else classes[positive],
        task.positive_is_guess,
        matrix,
        tuple(row(name, index, rankings.get(index)) for index, name in enumerate(classes)),
        overall,
        ranking.curves if ranking else None,
        decisions,
        population,
        _advice_on_prices(decisions, task.pricing(classes))
        or _advice_on_balance(decisions, population.shares),
        _is_balanced(population.shares),
    )
    return quality, figures


def _answer_figures(
    matrix: NDArray[np.int64], positive: int | None, dataset: Population, field: Population | str
) -> dict[str, Figure]:
    """At a stated prevalence they are the field's, with the dataset's beside them."""
    figures = matrix_figures(matrix, positive, dataset)
    twins = {twin: figures[name] for name, twin in _AT_DATASET.items()}
    if isinstance(field, str):
        return figures | twins | dict.fromkeys(_AT_DATASET, Figure.unknown("", field))
    if not field.is_stated.any():
        return figures
    figures = matrix_figures(matrix, positive, field)
    noted = {name: replace(figures[name], note="at the field's prevalence") for name in _AT_DATASET}
    return figures | twins | noted


def _named_by_class(
    figures: Mapping[str, Figure], decisions: Decisions, task: TaskRequirements
) -> dict[str, Figure]:
    names = [name for name in (*OF_THE_POSITIVE, "accuracy.auc") if name in figures]
    if decisions.positive is None and task.positive is not None:
        return dict.fromkeys(
            names, Figure.unknown("", f'the dataset has no class "{task.positive}"')
        )
    which = "mean of the classes"
    if decisions.positive is not None:
        which = f"of {decisions.predictions.classes[decisions.positive]}"
    return {
        name: replace(figures[name], note=", ".join(filter(None, [which, figures[name].note])))
        for name in names
        if figures[name].value is not None
    }


def _why_unranked(decisions: Decisions) -> str:
    if decisions.predictions.outputs is None:
        return "no scores were recorded"
    if decisions.predictions.has_lone_score and decisions.scoring is None:
        return decisions.why_no_answers
    return "it needs inputs both of the class and of others"


def _top5(decisions: Decisions, population: Population) -> Figure:
    predictions = decisions.predictions
    if predictions.outputs is None:
        return Figure.unknown("", "no scores were recorded")
    if len(predictions.classes) <= 5:
        return Figure.unknown("", "it needs more than five classes")
    return top_k(predictions.labels, predictions.outputs, 5, population)


def _advice_on_prices(decisions: Decisions, pricing: Pricing) -> str | None:
    if pricing.prices is None or pricing.unpriced is not None or not pricing.extremes:
        return None
    classes, (worst, _, cheapest) = decisions.predictions.classes, pricing.extremes
    if pricing.prices[worst] == pricing.prices[cheapest]:
        return None
    watched = f"recall of {classes[worst[0]]}"
    if worst[1] == decisions.positive:
        watched = f"precision of {classes[worst[1]]}"
    most, least = (
        f'"{error_in_words(classes[truth], classes[said])}" costs '
        f"{format_value(pricing.prices[truth, said], 'cost.total', pricing.currency)}"
        for truth, said in (worst, cheapest)
    )
    return (
        f"Cost should lead: accuracy counts all errors alike, but {most} and {least}. "
        f"After cost, watch the {watched}."
    )


def _is_balanced(shares: NDArray[np.float64]) -> bool:
    return bool(0 < shares.max() < min(_IMBALANCE * shares[shares > 0].min(initial=1), 1))


def _advice_on_balance(decisions: Decisions, shares: NDArray[np.float64]) -> str:
    classes, counts = decisions.predictions.classes, decisions.predictions.counts
    if np.count_nonzero(counts) == 1:
        return f"No metric can lead: every input is of {classes[counts.argmax()]}."
    if _is_balanced(shares):
        return (
            "Accuracy can lead: the classes are about equally common, "
            "and no error is known to cost more than another."
        )
    leader = "Balanced accuracy"
    if decisions.positive is not None:
        leader = f"Recall and precision of {classes[decisions.positive]}"
    return (
        f"{leader} should lead: the classes are unequal, and always answering "
        f"{classes[shares.argmax()]} would be right {format_percent(shares.max())} of the time."
    )


def quality_warnings(
    quality: Quality, figures: Mapping[str, Figure], is_threshold_stated: bool
) -> Iterator[str]:
    decisions, top1 = quality.decisions, figures["accuracy.top1"]
    predictions, majority = decisions.predictions, figures["accuracy.majority"].value or 0
    # Where prices lead, the cheapest model may well be less accurate than a fixed answer.
    is_led_by_cost = figures["cost.per_decision"].value is not None and not quality.is_balanced
    if (
        top1.value is not None
        and top1.interval
        and top1.interval[0] <= majority
        and not is_led_by_cost
    ):
        commonest = quality.classes[quality.population.shares.argmax()]
        yield (
            f"Accuracy does not {'clearly ' if top1.value > majority else ''}beat always "
            f"answering {commonest}, which scores {majority * 100:.1f} %."
        )
    if predictions.recordings is not None:
        count = len(np.unique(predictions.recordings))
        yield (
            f"The {len(predictions):,} windows come from {count:,} recordings. "
            "The intervals count each recording as one input."
        )
    elif len(predictions) < _ENOUGH_INPUTS:
        yield f"Only {len(predictions)} labelled inputs were run: under 1,000, intervals are wide."
    if missing := [one.name for one in quality.per_class if not one.count]:
        yield f"Missing from the dataset, and so untested: {join_words(missing)}."
    if decisions.answers is None:
        yield f"The answers are unknown, since {decisions.why_no_answers}."
    elif is_threshold_stated and decisions.scoring is None:
        lacks = "scores" if predictions.outputs is None else "a positive class"
        yield f"The threshold was not applied: that needs {lacks}."
    elif decisions.source is ThresholdSource.STATED and decisions.scoring:
        yield (
            "Answers follow the stated threshold, not the model's own rule: "
            f"{decisions.scoring.meaning} at {format_value(decisions.threshold or 0)} or more."
        )
