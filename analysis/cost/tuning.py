"""The cheapest threshold, and whether it truly gains anything."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from analysis.cost.pricing import Pricing
from analysis.formatting import format_brief, format_percent
from analysis.quality.decisions import Decisions, ThresholdSource
from analysis.quality.predictions import Scoring
from analysis.results import Tuning
from core.figure import Figure
from metrics.classification import confusion
from metrics.cost import expected_cost
from metrics.outcomes import Population, Tally, mean_outcome
from metrics.threshold import FOLDS, search_threshold

_FIGURES = ("cost.tuned", "threshold.cheapest", "threshold.cheapest_raw")


def tune_threshold(
    decisions: Decisions, pricing: Pricing, population: Population | str
) -> tuple[Tuning | None, dict[str, Figure]]:
    predictions, scoring, prices = decisions.predictions, decisions.scoring, pricing.prices
    labels, classes, currency = predictions.labels, predictions.classes, pricing.currency
    if prices is None or isinstance(population, str):
        return _no_tuning(pricing.why_no_prices or str(population), currency)
    if pricing.unpriced is not None:
        return _no_tuning("tuning needs a price for every error", currency)
    is_large = predictions.counts * predictions.independence > FOLDS - 0.5
    if scoring is None or not prices.any() or is_large.sum() < 2:
        needs = f"scores, prices, a positive class and {FOLDS} inputs of two classes each"
        return _no_tuning(f"tuning needs {needs}", currency)
    weights = population.weights[labels]
    search = search_threshold(
        scoring.values,
        weights * prices[labels, scoring.class_index],
        weights * prices[labels, scoring.otherwise],
        predictions.folds,
    )
    held_out = np.where(search.held_out_above, scoring.class_index, scoring.otherwise)

    def cost_of(answers: NDArray[np.intp]) -> Figure:
        return expected_cost(confusion(labels, answers, len(classes)), prices, population, currency)

    # Beating the default proves nothing by itself: so does a fixed answer, when prices are uneven.
    fixed = int((population.shares @ prices).argmin())
    rivals = {f"always answering {classes[fixed]}": np.full(len(labels), fixed)}
    default = Figure.unknown(currency, "the score has no default threshold")
    if predictions.answers is not None:
        rivals["the model's own rule"], default = predictions.answers, cost_of(predictions.answers)
    elif decisions.source is ThresholdSource.STATED and decisions.answers is not None:
        rivals["the stated threshold"] = decisions.answers
    unbeaten = [
        rival
        for rival, answers in rivals.items()
        if not _is_clearly_cheaper(held_out, answers, labels, prices, population)
    ]
    figures = {
        "cost.tuned": cost_of(held_out),
        "threshold.cheapest": Figure(search.cheapest, "", n=len(labels), note=scoring.meaning),
        "threshold.cheapest_raw": _in_output_units(search.cheapest, scoring),
    }
    text = _describe(scoring, classes, figures, default, unbeaten)
    tuning = Tuning(search.thresholds, search.mean_costs, held_out, default, not unbeaten, text)
    return tuning, figures


def _no_tuning(reason: str, currency: str) -> tuple[None, dict[str, Figure]]:
    units = zip(_FIGURES, (currency, "", ""), strict=True)
    return None, {name: Figure.unknown(unit, reason) for name, unit in units}


def _is_clearly_cheaper(
    answers: NDArray[np.intp],
    rival: NDArray[np.intp],
    labels: NDArray[np.intp],
    prices: NDArray[np.float64],
    population: Population,
) -> bool:
    """By a paired test that allows for the worst that the changed answers could do.

    Many small savings look certain when the rare error that would undo them has not yet occurred.
    """
    before, after = np.divmod(np.unique(rival * len(prices) + answers), len(prices))
    possible = prices[:, before] - prices[:, after]
    gains = prices[labels, rival] - prices[labels, answers]
    ends = possible.min(axis=1, initial=0), possible.max(axis=1, initial=0)
    interval = mean_outcome(Tally.of_inputs(labels, gains, *ends), population).interval
    return interval is not None and interval[0] > 0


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
    figures: Mapping[str, Figure],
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
