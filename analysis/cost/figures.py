"""What a model's errors and its energy cost."""

import operator
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from analysis.cost.pricing import Pricing
from analysis.cost.tuning import tune_threshold
from analysis.formatting import error_in_words, format_brief
from analysis.quality.decisions import Decisions
from analysis.requirements import Requirements
from analysis.results import Cost, PricedError
from core.figure import Figure
from metrics.cost import class_weights, field_prevalence
from metrics.propagation import derive, exact

_DAYS_PER_YEAR = 365


def evaluate_errors(
    decisions: Decisions, matrix: NDArray[np.int64] | None, pricing: Pricing
) -> tuple[Cost | None, dict[str, Figure]]:
    """The cost of the errors alone."""
    predictions, prices, currency = decisions.predictions, pricing.prices, pricing.currency
    reason = pricing.why_no_prices if prices is None else decisions.why_no_answers
    names = ("cost.total", "cost.per_decision", "cost.no_model", "cost.tuned")
    figures = dict.fromkeys(names, Figure.unknown(currency, reason))
    if prices is None:
        return None, figures
    prevalence = field_prevalence(predictions.counts, pricing.prevalence)
    # Each cell's price, scaled so that a mean over the dataset's inputs is the field's cost.
    weighted = prices * class_weights(predictions.counts, prevalence)[:, None]
    input_costs, tuning = None, None
    errors: tuple[PricedError, ...] = ()
    if matrix is not None and decisions.answers is not None:
        figures["cost.total"] = Figure(float((matrix * prices).sum()), currency, n=len(predictions))
        figures["cost.per_decision"] = pricing.per_decision(matrix)
        input_costs = weighted[predictions.labels, decisions.answers]
        errors = _priced_errors(predictions.classes, matrix, prices, weighted)
    if why := pricing.why_no_field_cost(predictions.counts):
        figures |= dict.fromkeys(names[1:], Figure.unknown(currency, why))
    else:
        fixed = prevalence @ prices
        note = f"always answering {predictions.classes[fixed.argmin()]}"
        figures["cost.no_model"] = Figure(float(fixed.min()), currency, note=note)
        tuning, tuned_figures = tune_threshold(decisions, pricing, weighted)
        figures |= tuned_figures
    return Cost(prices, prevalence, input_costs, errors, tuning), figures


def _priced_errors(
    classes: tuple[str, ...],
    matrix: NDArray[np.int64],
    prices: NDArray[np.float64],
    weighted: NDArray[np.float64],
) -> tuple[PricedError, ...]:
    shares = matrix * weighted / matrix.sum()
    # Among many classes, most errors never occur.
    listed = (prices != 0) & ((matrix > 0) | (len(classes) <= 3))
    errors = [
        PricedError(
            error_in_words(classes[truth], classes[said]),
            int(matrix[truth, said]),
            float(prices[truth, said]),
            float(matrix[truth, said] * prices[truth, said]),
            float(shares[truth, said]),
        )
        for truth, said in np.argwhere(listed)
    ]
    return tuple(sorted(errors, key=lambda error: -error.per_decision))


def cost_warnings(figures: Mapping[str, Figure]) -> Iterator[str]:
    own, fixed = figures["cost.per_decision"], figures["cost.no_model"]
    if own.value is not None and fixed.value is not None and fixed.value < own.value:
        yield (
            f"At these prices, {fixed.note} would cost less: "
            f"{format_brief(fixed, 'cost.no_model')} a decision."
        )


def whole_costs(figures: Mapping[str, Figure], requirements: Requirements) -> dict[str, Figure]:
    """The errors' costs with any running cost added, and over a year."""
    currency, running = requirements.currency, figures["cost.running"]
    total, per_decision = figures["cost.total"], figures["cost.per_decision"]
    if requirements.prices_energy and not requirements.prices_errors:
        per_decision = running
    elif requirements.prices_energy:
        per_decision = derive(operator.add, currency, per_decision, running)
        count = total.n or 0
        total = derive(lambda errors, each: errors + count * each, currency, total, running)
    rate = Figure.unknown("", "the requirements give no decisions_per_day")
    if requirements.decisions_per_day:
        rate = exact(requirements.decisions_per_day * _DAYS_PER_YEAR, "")
    return {
        "cost.total": total,
        "cost.per_decision": per_decision,
        "cost.per_year": derive(operator.mul, currency, per_decision, rate),
    }
