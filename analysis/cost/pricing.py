"""The requirements' prices and prevalences, laid over a dataset's classes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.formatting import format_percent
from analysis.quality.decisions import find_class
from analysis.requirements import Requirements
from core.errors import InputError, suggest
from core.figure import Figure
from metrics.cost import expected_cost, field_prevalence


@dataclass(frozen=True)
class Pricing:
    classes: tuple[str, ...]
    currency: str
    prevalence: Mapping[int, float]  # As stated.
    prices: NDArray[np.float64] | None
    why_no_prices: str

    def why_no_field_cost(self, counts: NDArray[np.integer]) -> str | None:
        """The field's cost needs a tested input of every class that occurs there."""
        shares = field_prevalence(counts, self.prevalence)
        if untested := np.flatnonzero((shares > 0) & (counts == 0)).tolist():
            return f"no input is of {self.classes[untested[0]]}, which occurs in the field"
        if shares.sum() < 1 - 1e-6:
            return "no input is of the classes that make up the rest of the field"
        return None

    def per_decision(self, matrix: NDArray[np.int64]) -> Figure:
        """The errors' cost at field prevalence."""
        if self.prices is None:
            return Figure.unknown(self.currency, self.why_no_prices)
        if reason := self.why_no_field_cost(matrix.sum(axis=1)):
            return Figure.unknown(self.currency, reason)
        return expected_cost(matrix, self.prices, self.prevalence, self.currency)


def _priced_classes(requirements: Requirements) -> list[str]:
    answers = [said for row in requirements.cost.values() for said in row]
    return [*requirements.cost, *answers, *requirements.prevalence]


def check_class_names(requirements: Requirements, datasets: Iterable[Sequence[str]]) -> None:
    """Refuse a class that no session has, and prevalences that leave part of the field empty."""
    known = [classes for classes in datasets if classes]
    positive = [] if requirements.positive is None else [requirements.positive]
    for name in [*positive, *_priced_classes(requirements)] if known else ():
        if all(find_class(name, classes) is None for classes in known):
            hint = suggest(name, (each for classes in known for each in classes))
            raise InputError(f'"{name}" in the requirements is not a class. {hint}')
    total = sum(requirements.prevalence.values())
    if known and total < 1 - 1e-6 and len(requirements.prevalence) >= max(map(len, known)):
        raise InputError(
            f"The prevalences of all classes add up to {format_percent(total)}. "
            "Make that 100 %, or leave out a class, which then takes the rest."
        )


def price_classes(classes: tuple[str, ...], requirements: Requirements) -> Pricing:
    index = {}
    for name in _priced_classes(requirements):
        if name not in index:
            found = find_class(name, classes)
            if found is None:
                reason = f'the dataset has no class "{name}"'
                return Pricing(classes, requirements.currency, {}, None, reason)
            index[name] = found
    prices = (requirements.default_error_cost or 0) * (1 - np.eye(len(classes)))
    for truth, row in requirements.cost.items():
        for said, price in row.items():
            prices[index[truth], index[said]] = price
    return Pricing(
        classes,
        requirements.currency,
        {index[name]: share for name, share in requirements.prevalence.items()},
        prices if requirements.prices_errors else None,
        "the requirements put no price on errors",
    )
