"""About how many more inputs, and of which class, would settle an open question."""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from analysis.compare.differences import paired_outcomes, within_uncertainty
from analysis.compare.ranking import negligible_difference
from analysis.limit_syntax import Limit
from analysis.quality.classification import matrix_figures
from analysis.results import Quality, SessionEvaluation
from core.figure import Figure
from metrics.cost import expected_cost
from metrics.outcomes import Population, mean_outcome
from metrics.propagation import bounds

_FACTORS = (1.2, 1.5, 2, 2.5, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500, 1000)
_MOST_CLASSES_TRIED = 3


def inputs_to_meet(limit: Limit, session: SessionEvaluation) -> str | None:
    """For a figure whose value meets its limit, but whose interval does not."""
    quality, cost, figure = session.quality, session.cost, session.figures[limit.figure]
    if quality is None or (matrix := quality.confusion) is None:
        return None
    if figure.value is None or figure.uncertainty is None or not limit.allows(figure.value):
        return None

    def meets(found: Figure, offset: float = 0) -> bool:
        return all(limit.allows(end + offset) for end in bounds(found) or ())

    if limit.figure == "cost.per_decision" and cost and (prices := cost.pricing.prices) is not None:
        running = session.figures["cost.running"].value or 0
        return _search(
            session,
            cost.population,
            lambda more: meets(expected_cost(matrix, prices, more, ""), running),
        )
    positive = quality.decisions.positive
    if limit.figure not in matrix_figures(matrix, positive, quality.population):
        return None
    return _search(
        session,
        quality.population,
        lambda more: meets(matrix_figures(matrix, positive, more)[limit.figure]),
    )


def inputs_to_separate(
    first: SessionEvaluation, second: SessionEvaluation, name: str, apart: Figure
) -> str | None:
    """For two sessions whose difference in a figure of quality or cost is within its margin."""
    if first.quality is None or not name.startswith(("accuracy.", "cost.")):
        return None
    if paired := paired_outcomes(first, second, name):
        tally, population = paired

        def settles(more: Population) -> bool:
            found = mean_outcome(tally, more)
            if apart.value:
                return not within_uncertainty(found)
            return (found.uncertainty or 0) <= negligible_difference(second, name)

        return _search(first, population, settles)
    if not apart.value:
        return None
    low, high = bounds(apart) or (-math.inf, math.inf)
    factor = (1 - (low if apart.value > 0 else high) / apart.value) ** 2
    if not 1 < factor <= _FACTORS[-1]:
        return None
    return f"{_in_words(first.quality, first.quality.population.counts * (factor - 1))} for each"


def _search(
    session: SessionEvaluation, population: Population, settles: Callable[[Population], bool]
) -> str | None:
    """The fewest, if the new inputs give the same results: of one class, or else of all."""
    assert session.quality is not None
    counts, every = population.counts, np.arange(len(population.counts))
    # The classes whose inputs weigh the most, or that have the most expensive error.
    weight = population.weights / np.maximum(counts, 1) * (counts > 0)
    if session.cost and session.cost.pricing.prices is not None:
        weight *= np.abs(session.cost.pricing.prices).max(axis=1) + 1e-9
    tried = [every == index for index in np.argsort(-weight)[:_MOST_CLASSES_TRIED]]

    def added(chosen: NDArray[np.bool_]) -> NDArray[np.floating] | None:
        place = bisect_left(
            _FACTORS, True, key=lambda f: settles(population.enlarged(np.where(chosen, f, 1.0)))
        )
        return None if place == len(_FACTORS) else counts * chosen * float(_FACTORS[place] - 1)

    found = [more for chosen in (*tried, counts > 0) if (more := added(chosen)) is not None]
    return _in_words(session.quality, min(found, key=np.sum)) if found else None


def _in_words(quality: Quality, more: NDArray[np.floating]) -> str:
    predictions = quality.decisions.predictions
    count = math.ceil(more @ predictions.independence - 1e-9)
    step = 10 ** max(len(str(count)) - 2, 0)
    what = "inputs" if predictions.recordings is None else "recordings"
    which = f" of {quality.classes[more.argmax()]}" if np.count_nonzero(more) == 1 else ""
    return f"about {math.ceil(count / step) * step:,} more {what}{which}"
