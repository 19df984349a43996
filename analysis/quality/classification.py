"""How often a model names the right class, and which figure should lead."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analysis.cost.pricing import Pricing
from analysis.formatting import error_in_words, format_percent, format_value, join_words
from analysis.quality.decisions import Decisions
from analysis.requirements import Requirements
from analysis.results import ClassQuality, Quality
from core.figure import Figure
from metrics.classification import Scores, accuracy, class_scores, confusion, macro_scores, top_k
from metrics.cost import field_prevalence
from metrics.ranking import Ranking

_ENOUGH_INPUTS = 1000
_IMBALANCE = 3  # The commonest class over the rarest, from which accuracy misleads.


def evaluate_quality(
    decisions: Decisions, pricing: Pricing, requirements: Requirements
) -> tuple[Quality, dict[str, Figure]]:
    """The inputs behind `decisions` all have labels."""
    predictions, positive = decisions.predictions, decisions.positive
    classes, counts = predictions.classes, predictions.counts
    matrix = None
    if decisions.answers is not None:
        matrix = confusion(predictions.labels, decisions.answers, len(classes))
    rankings, mean_ranking = predictions.rankings
    unanswered = Figure.unknown("", decisions.why_no_answers)
    no_scores = Scores(unanswered, unanswered, unanswered)
    unranked = Figure.unknown("", _why_unranked(decisions))

    def row(name: str, count: int, scores: Scores, ranking: Ranking | None) -> ClassQuality:
        return ClassQuality(name, count, *scores, ranking.auc if ranking else unranked)

    per_class = tuple(
        row(name, int(counts[i]), no_scores if matrix is None else class_scores(matrix, i), ranking)
        for i, name in enumerate(classes)
        for ranking in [rankings.get(i)]
    )
    macro = no_scores if matrix is None else macro_scores(matrix)
    overall = row("Mean of classes", len(predictions), macro, mean_ranking)
    lead = overall if positive is None else per_class[positive]
    ranking = mean_ranking if positive is None else rankings.get(positive)
    of_lead = {
        "accuracy.precision": lead.precision,
        "accuracy.recall": lead.recall,
        "accuracy.f1": lead.f1,
        "accuracy.auc": lead.auc,
        "accuracy.pr_auc": ranking.pr_auc if ranking else unranked,
    }
    note = "mean of the classes" if positive is None else f"of {lead.name}"
    figures = {name: replace(figure, note=note) for name, figure in of_lead.items()}
    if positive is None and requirements.positive is not None:
        absent = Figure.unknown("", f'the dataset has no class "{requirements.positive}"')
        figures = dict.fromkeys(figures, absent)
    figures |= {
        "accuracy.top1": unanswered if matrix is None else accuracy(matrix),
        "accuracy.top5": _top5(decisions),
        "accuracy.majority": Figure(float(counts.max() / counts.sum()), "", n=len(predictions)),
        "accuracy.balanced": overall.recall,
    }
    if decisions.scoring and decisions.scoring.default_threshold is not None:
        figures["threshold.default"] = Figure(decisions.scoring.default_threshold, "")
    shares = field_prevalence(counts, pricing.prevalence)
    quality = Quality(
        classes,
        None if positive is None else classes[positive],
        matrix,
        decisions.answers,
        per_class,
        overall,
        ranking.curves if ranking else None,
        decisions.scoring,
        decisions.threshold,
        _advice_on_prices(decisions, pricing) or _advice_on_balance(decisions, shares),
        _is_balanced(shares),
    )
    return quality, figures


def _why_unranked(decisions: Decisions) -> str:
    if decisions.predictions.outputs is None:
        return "no scores were recorded"
    if decisions.predictions.has_lone_score and decisions.scoring is None:
        return decisions.why_no_answers
    return "it needs inputs both of the class and of others"


def _top5(decisions: Decisions) -> Figure:
    predictions = decisions.predictions
    if predictions.outputs is None:
        return Figure.unknown("", "no scores were recorded")
    if len(predictions.classes) <= 5:
        return Figure.unknown("", "it needs more than five classes")
    return top_k(predictions.labels, predictions.outputs, 5)


def _advice_on_prices(decisions: Decisions, pricing: Pricing) -> str | None:
    classes = decisions.predictions.classes
    if pricing.prices is None or len(classes) < 2:
        return None
    errors: NDArray[np.intp] = np.argwhere(~np.eye(len(classes), dtype=bool))
    prices = pricing.prices[tuple(errors.T)]
    if prices.max() == prices.min():
        return None
    (truth, said), cheapest = errors[prices.argmax()], errors[prices.argmin()]
    watched = f"recall of {classes[truth]}"
    if said == decisions.positive:
        watched = f"precision of {classes[said]}"
    most, least = (
        format_value(price, "cost.total", pricing.currency)
        for price in (prices.max(), prices.min())
    )
    return (
        f"Cost should lead: accuracy counts all errors alike, but "
        f'"{error_in_words(classes[truth], classes[said])}" costs {most} and '
        f'"{error_in_words(*(classes[i] for i in cheapest))}" {least}. '
        f"After cost, watch the {watched}."
    )


def _is_balanced(shares: NDArray[np.float64]) -> bool:
    return bool(0 < shares.max() < min(_IMBALANCE * shares[shares > 0].min(initial=1), 1))


def _advice_on_balance(decisions: Decisions, shares: NDArray[np.float64]) -> str:
    classes, counts = decisions.predictions.classes, decisions.predictions.counts
    if np.count_nonzero(counts) == 1:
        return f"No metric can lead: every input is of {classes[counts.argmax()]}."
    if _is_balanced(shares):
        return "Accuracy can lead: the classes are about equally common, and no error is dearer."
    leader = "Balanced accuracy"
    if decisions.positive is not None:
        leader = f"Recall and precision of {classes[decisions.positive]}"
    return (
        f"{leader} should lead: the classes are unequal, and always answering "
        f"{classes[shares.argmax()]} would be right {format_percent(shares.max())} of the time."
    )


def quality_warnings(
    decisions: Decisions, figures: Mapping[str, Figure], requirements: Requirements
) -> Iterator[str]:
    predictions, top1 = decisions.predictions, figures["accuracy.top1"]
    counts, majority = predictions.counts, figures["accuracy.majority"].value or 0
    if top1.value is not None and top1.interval and top1.interval[0] <= majority:
        commonest = predictions.classes[counts.argmax()]
        yield (
            f"Accuracy does not {'clearly ' if top1.value > majority else ''}beat always "
            f"answering {commonest}, which scores {majority * 100:.1f} %."
        )
    if len(predictions) < _ENOUGH_INPUTS:
        yield f"Only {len(predictions)} labelled inputs were run: under 1,000, intervals are wide."
    if missing := [
        name for name, count in zip(predictions.classes, counts, strict=True) if not count
    ]:
        yield f"Missing from the dataset, and so untested: {join_words(missing)}."
    if decisions.answers is None:
        yield f"The answers are unknown, since {decisions.why_no_answers}."
    elif requirements.threshold is not None and decisions.scoring is None:
        lacks = "scores" if predictions.outputs is None else "a positive class"
        yield f"The threshold was not applied: that needs {lacks}."
    elif isinstance(requirements.threshold, float) and decisions.scoring:
        yield (
            "Answers follow the stated threshold, not the model's own rule: "
            f"{decisions.scoring.meaning} at {format_value(requirements.threshold)} or more."
        )
