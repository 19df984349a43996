"""The cheapest threshold, and whether it truly gains anything."""

import math

import numpy as np
from numpy.typing import NDArray

from analysis.cost.pricing import Pricing
from analysis.formatting import format_brief, format_percent
from analysis.quality.decisions import Decisions
from analysis.quality.predictions import Scoring
from analysis.results import Tuning
from core.figure import Figure
from metrics.classification import confusion
from metrics.intervals import paired_difference
from metrics.threshold import FOLDS, search_threshold


def tune_threshold(
    decisions: Decisions, pricing: Pricing, weighted: NDArray[np.float64]
) -> tuple[Tuning | None, dict[str, Figure]]:
    """`weighted` holds each cell's price, scaled to field prevalence."""
    predictions, scoring = decisions.predictions, decisions.scoring
    labels, class_count = predictions.labels, len(predictions.classes)
    if scoring is None or not weighted.any() or np.count_nonzero(predictions.counts >= FOLDS) < 2:
        reason = (
            f"tuning needs scores, prices, a positive class and {FOLDS} inputs of two classes each"
        )
        return None, {
            "cost.tuned": Figure.unknown(pricing.currency, reason),
            "threshold.cheapest": Figure.unknown("", reason),
            "threshold.cheapest_raw": Figure.unknown("", reason),
        }
    search = search_threshold(
        scoring.values,
        weighted[labels, scoring.class_index],
        weighted[labels, scoring.otherwise],
        predictions.folds,
    )
    held_out = np.where(search.held_out_above, scoring.class_index, scoring.otherwise)
    tuned = pricing.per_decision(confusion(labels, held_out, class_count))
    default = Figure.unknown(pricing.currency, "the score has no default threshold")
    # Beating the default proves nothing by itself: so does a fixed answer, when prices are uneven.
    fixed = int((predictions.counts @ weighted).argmin())
    rivals = {f"always answering {predictions.classes[fixed]}": np.full(len(labels), fixed)}
    if predictions.answers is not None:
        default = pricing.per_decision(confusion(labels, predictions.answers, class_count))
        rivals["the model's own rule"] = predictions.answers
    unbeaten = [
        rival
        for rival, answers in rivals.items()
        if not _is_clearly_cheaper(held_out, answers, labels, weighted)
    ]
    figures = {
        "cost.tuned": tuned,
        "threshold.cheapest": Figure(search.cheapest, "", n=len(labels), note=scoring.meaning),
        "threshold.cheapest_raw": _in_output_units(search.cheapest, scoring),
    }
    text = _describe(scoring, predictions.classes, figures, default, unbeaten)
    return Tuning(search.thresholds, search.mean_costs, default, not unbeaten, text), figures


def _is_clearly_cheaper(
    answers: NDArray[np.intp],
    rival: NDArray[np.intp],
    labels: NDArray[np.intp],
    weighted: NDArray[np.float64],
) -> bool:
    """By a paired test, with half of the dearest error in hand (Jeffreys' prior).

    Many small savings look certain when the rare error that would undo them has not yet occurred.
    """
    gain = paired_difference(weighted[labels, rival], weighted[labels, answers], "")
    changed = answers != rival
    risk = (weighted[:, answers[changed]] - weighted[:, rival[changed]]).max(initial=0)
    return bool((gain.value or 0) > (gain.uncertainty or 0) + risk / 2 / len(labels))


def _in_output_units(threshold: float, scoring: Scoring) -> Figure:
    """The least raw output that reaches the threshold."""
    coding = scoring.coding
    if coding.dtype == "float32":
        return Figure.unknown("", "the outputs are not quantised")
    raw = math.ceil(threshold / coding.scale - 1e-9) + coding.zero_point
    return Figure(raw, "", note=f"{scoring.meaning}, in {coding.dtype} steps")


def _describe(
    scoring: Scoring,
    classes: tuple[str, ...],
    figures: dict[str, Figure],
    default: Figure,
    unbeaten: list[str],
) -> str:
    raw, tuned = figures["threshold.cheapest_raw"], figures["cost.tuned"]
    cheapest = format_brief(figures["threshold.cheapest"], "threshold.cheapest")
    if (figures["threshold.cheapest"].value or 0) > scoring.high:
        cheapest += " (above every score)"
    elif raw.value is not None:
        cheapest += f" ({format_brief(raw)} in {scoring.coding.dtype} units)"
    cost = format_brief(tuned, "cost.tuned")
    if unbeaten:
        return (
            f"Tuning shows no real gain. The cheapest threshold is {cheapest}, but its held-out "
            f"cost of {cost} a decision does not clearly beat {unbeaten[0]}."
        )
    saving = ""
    if default.value and default.value > 0 and tuned.value is not None:
        saving = f", {format_percent(1 - tuned.value / default.value)} less than by default"
    return (
        f"Answer {classes[scoring.class_index]} when {scoring.meaning} is at least {cheapest}. "
        f"On held-out inputs the errors then cost {cost} a decision{saving}."
    )
