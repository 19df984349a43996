"""The requirements' prices, laid over a dataset's classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analysis.quality.decisions import find_class
from analysis.requirements import Requirements
from metrics.cost import extreme_errors


@dataclass(frozen=True)
class Pricing:
    currency: str
    prices: NDArray[np.float64] | None  # [what it was, what was said]
    why_no_prices: str = ""
    unpriced: NDArray[np.bool_] | None = None  # The errors that nobody gave a price, if any.

    @cached_property
    def extremes(self) -> list[tuple[int, int]]:
        """The most expensive error, the next and the cheapest. Empty if there are none."""
        return [] if self.prices is None or len(self.prices) < 2 else extreme_errors(self.prices)


def price_classes(classes: tuple[str, ...], requirements: Requirements) -> Pricing:
    currency, default = requirements.currency, requirements.default_error_cost
    if not requirements.prices_errors:
        return Pricing(currency, None, "the requirements put no price on errors")
    index = {}
    for name in requirements.priced_classes:
        if (found := find_class(name, classes)) is None:
            return Pricing(currency, None, f'the dataset has no class "{name}"')
        index[name] = found
    prices = np.full((len(classes), len(classes)), np.nan if default is None else default, float)
    np.fill_diagonal(prices, 0)
    for truth, row in requirements.cost.items():
        for said, price in row.items():
            prices[index[truth], index[said]] = price
    unpriced = np.isnan(prices)
    prices[unpriced] = 0
    return Pricing(currency, prices, unpriced=unpriced if unpriced.any() else None)
