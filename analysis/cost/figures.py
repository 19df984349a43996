"""What a model's errors and its energy cost."""

import math
import operator
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analysis.cost.pricing import Pricing
from analysis.formatting import error_in_words, format_brief, join_words, outcome_name
from analysis.quality.decisions import Decisions
from analysis.requirements import Requirements
from analysis.results import Cost, PricedError, Tuning
from core.figure import Figure
from metrics.cost import expected_cost
from metrics.outcomes import Population
from metrics.propagation import bounds, derive, exact

_DAYS_PER_YEAR = 365
_MOST_NAMED_ERRORS = 3


def evaluate_errors(
    decisions: Decisions,
    matrix: NDArray[np.int64] | None,
    pricing: Pricing,
    population: Population | str,
    tuning: Tuning | None,
) -> tuple[Cost | None, dict[str, Figure]]:
    """The cost of the errors alone. In place of a population there may be the reason for none."""
    predictions, prices, currency = decisions.predictions, pricing.prices, pricing.currency
    reason = pricing.why_no_prices if prices is None else decisions.why_no_answers
    names = ("cost.total", "cost.per_decision", "cost.no_model")
    figures = dict.fromkeys(names, Figure.unknown(currency, reason))
    if prices is None:
        return None, figures
    if isinstance(population, str):
        figures |= dict.fromkeys(names[1:], Figure.unknown(currency, population))
        population = predictions.population({})
    else:
        fixed = population.shares @ prices
        note = f"always answering {predictions.classes[fixed.argmin()]}"
        figures["cost.no_model"] = Figure(float(fixed.min()), currency, note=note)
        if matrix is not None:
            figures["cost.per_decision"] = expected_cost(matrix, prices, population, currency)
    if matrix is None:
        return Cost(pricing, population, (), (), tuning), figures
    errors = _priced_errors(decisions, matrix, prices, population)
    total = sum(error.total for error in errors)
    figures["cost.total"] = Figure(float(total), currency, n=len(predictions))
    cells = np.argwhere(False if pricing.unpriced is None else pricing.unpriced & (matrix > 0))
    unpriced = tuple(error_in_words(*(predictions.classes[i] for i in cell)) for cell in cells)
    if unpriced:
        figures |= {name: _at_least(figures[name]) for name in names[:2]}
    return Cost(pricing, population, errors, unpriced, tuning), figures


def _at_least(cost: Figure) -> Figure:
    if cost.value is None:
        return cost
    low = cost.interval[0] if cost.interval else cost.value
    note = "some errors that occurred have no price"
    return replace(cost, uncertainty=None, interval=(low, math.inf), note=note)


def _priced_errors(
    decisions: Decisions,
    matrix: NDArray[np.int64],
    prices: NDArray[np.float64],
    population: Population,
) -> tuple[PricedError, ...]:
    classes, shares = decisions.predictions.classes, population.weights / population.counts.sum()
    # Among many classes, most errors never occur.
    cells = np.argwhere(prices if len(classes) <= 3 else matrix).tolist()
    errors = [
        PricedError(
            error_in_words(classes[truth], classes[said]),
            count,
            price,
            count * price,
            count * price * float(shares[truth]),
            outcome_name(truth, said, decisions.positive),
        )
        for truth, said in cells
        for count, price in [(int(matrix[truth, said]), float(prices[truth, said]))]
        if price
    ]
    return tuple(sorted(errors, key=lambda error: -error.per_decision))


def cost_warnings(cost: Cost | None, figures: Mapping[str, Figure]) -> Iterator[str]:
    own, fixed = figures["cost.per_decision"], figures["cost.no_model"]
    if cost and cost.unpriced:
        errors = join_words((f'"{words}"' for words in cost.unpriced), _MOST_NAMED_ERRORS)
        yield f"Its cost is only a lower bound, since these errors have no price: {errors}."
    elif cost and cost.pricing.unpriced is not None:
        return  # A fixed answer would only look cheap.
    elif own.value is not None and fixed.value is not None and fixed.value < own.value:
        yield (
            f"At these prices, {fixed.note} would cost less: "
            f"{format_brief(fixed, 'cost.no_model')} a decision."
        )


def add_running_cost(errors: Figure, running: Figure) -> Figure:
    """The errors keep their interval, also where the meter's tolerances are unknown."""
    if running.value is not None and bounds(running) is None:
        running = exact(running.value, running.unit)
    return derive(operator.add, errors.unit, errors, running)


def whole_costs(figures: Mapping[str, Figure], requirements: Requirements) -> dict[str, Figure]:
    """The errors' costs with any running cost added, and over a year."""
    currency, running = requirements.currency, figures["cost.running"]
    total, per_decision = figures["cost.total"], figures["cost.per_decision"]
    if requirements.prices_energy and not requirements.prices_errors:
        per_decision = running
    elif requirements.prices_energy:
        per_decision = add_running_cost(per_decision, running)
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
