"""What errors cost. Prices and confusion matrices have the truth in rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.figure import Figure
from metrics.outcomes import Population, Tally, mean_outcome


def expected_cost(
    matrix: NDArray[np.int64], prices: NDArray[np.float64], population: Population, unit: str
) -> Figure:
    """The cost of one decision in the field."""
    cells = np.nonzero(matrix)
    tally = Tally(cells[0], prices[cells], matrix[cells], prices.min(axis=1), prices.max(axis=1))
    return mean_outcome(tally, population, unit)


def extreme_errors(prices: NDArray[np.float64]) -> list[tuple[int, int]]:
    """The cells of the most expensive error, of the next, and of the cheapest."""
    errors, found = prices.copy(), []
    np.fill_diagonal(errors, np.inf)
    cheapest = int(errors.argmin())
    np.fill_diagonal(errors, -np.inf)
    for _ in range(2):
        found.append(int(errors.argmax()))
        errors.flat[found[-1]] = -np.inf
    return [divmod(cell, len(prices)) for cell in (*found, cheapest)]


class Crossover(NamedTuple):
    price: float
    cheapest_below: int
    cheapest_above: int


def crossovers(fixed_costs: Sequence[float], error_rates: Sequence[float]) -> list[Crossover]:
    """Where the cheapest of the lines `fixed + rate × price` changes, as the price rises from 0."""
    lines = range(len(fixed_costs))
    cheapest = min(lines, key=lambda line: (fixed_costs[line], error_rates[line]))
    found = []
    while flatter := [line for line in lines if error_rates[line] < error_rates[cheapest] - 1e-15]:
        price, _, successor = min(
            (
                (fixed_costs[line] - fixed_costs[cheapest])
                / (error_rates[cheapest] - error_rates[line]),
                error_rates[line],
                line,
            )
            for line in flatter
        )
        found.append(Crossover(price, cheapest, successor))
        cheapest = successor
    return found
