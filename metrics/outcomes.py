"""The mean outcome of a decision in the field, such as its cost or its chance of being right.

The interval is a Bayesian bootstrap's, with a mid-p correction (Fay and Kim, Biometrical Journal
59, 2017). Half of the draws get one more input with the worst outcome that is possible, and half
get one with the best. So an expensive error that was not seen does not count as impossible.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from core.figure import Figure
from metrics.intervals import DRAWS, with_interval

_MOST_RANDOM_NUMBERS = 4_000_000
_FEWEST_DRAWS = 400


def field_prevalence(counts: NDArray[Any], stated: Mapping[int, float]) -> NDArray[np.float64]:
    """The stated shares, and the rest divided among the other classes as in the dataset."""
    shares = counts.astype(np.float64)
    shares[list(stated)] = 0
    if shares.any():
        shares *= max(1 - sum(stated.values()), 0) / shares.sum()
    shares[list(stated)] = list(stated.values())
    return shares


@dataclass(frozen=True)
class Population:
    """How the tested inputs stand for the field. Each array has an entry for each class."""

    counts: NDArray[np.intp]
    shares: NDArray[np.float64]  # In the field.
    is_stated: NDArray[np.bool_]  # Otherwise the share is the dataset's, and as uncertain.
    independence: NDArray[np.float64]  # The independent inputs that one input is worth.

    @classmethod
    def of(
        cls,
        counts: NDArray[Any],
        stated: Mapping[int, float],
        independence: NDArray[np.float64] | None = None,
    ) -> Self:
        return cls(
            counts,
            field_prevalence(counts, stated),
            np.isin(np.arange(len(counts)), list(stated)),
            np.ones(len(counts)) if independence is None else independence,
        )

    @property
    def is_the_dataset(self) -> bool:
        """Whether the inputs are a plain sample of the field, so that simple counts serve."""
        return not self.is_stated.any() and bool((self.independence == 1).all())

    @property
    def weights(self) -> NDArray[np.float64]:
        """What an input of each class counts for, so that a mean over all inputs is the field's."""
        return np.asarray(self.shares * self.counts.sum() / np.maximum(self.counts, 1), np.float64)

    def among(self, chosen: NDArray[np.bool_]) -> Self:
        """With the chosen classes as the whole field."""
        shares = self.shares * chosen
        return replace(self, counts=self.counts * chosen, shares=shares / (shares.sum() or 1))

    def enlarged(self, factors: NDArray[np.float64]) -> Self:
        """As if each class had this many times the inputs, with the same results."""
        return replace(self, independence=self.independence * factors)


@dataclass(frozen=True)
class Tally:
    """`counts` inputs of each of `classes` had the outcome in `values`."""

    classes: NDArray[np.intp]
    values: NDArray[Any]
    counts: NDArray[Any]
    lowest: NDArray[Any]  # By class: the range of outcomes that an input can have.
    highest: NDArray[Any]

    @classmethod
    def of_hits(cls, hits: NDArray[Any], counts: NDArray[Any]) -> Self:
        """The outcome is 1 for so many of each class's inputs, and 0 for the rest."""
        zeros, ones = np.zeros(len(counts)), np.ones(len(counts))
        classes = np.tile(np.arange(len(counts)), 2)
        return cls(classes, np.r_[ones, zeros], np.r_[hits, counts - hits], zeros, ones)

    @classmethod
    def of_inputs(cls, labels: NDArray[np.intp], values: NDArray[Any], *ends: NDArray[Any]) -> Self:
        """An outcome for each input, of which most are zero. `ends` are the lowest and highest."""
        lowest, highest = ends
        others, zeros = np.flatnonzero(values), np.bincount(labels[values == 0], None, len(lowest))
        return cls(
            np.r_[labels[others], np.arange(len(lowest))],
            np.r_[values[others], np.zeros(len(lowest))],
            np.r_[np.ones(len(others)), zeros],
            lowest,
            highest,
        )


def mean_outcome(tally: Tally, population: Population, unit: str = "") -> Figure:
    value, draws = simulate_mean(tally, population, np.random.default_rng(0))
    return from_draws(value, draws, unit, int(population.counts.sum()))


def from_draws(value: float, draws: NDArray[np.float64], unit: str, count: int) -> Figure:
    low, high = np.quantile(draws, [0.025, 0.975])
    return with_interval(value, low, high, unit, count)


def simulate_mean(
    tally: Tally, population: Population, random: np.random.Generator
) -> tuple[float, NDArray[np.float64]]:
    """The mean, and draws of what it may truly be. At least one class must be tested."""
    tested = (population.shares > 0) & (population.counts > 0)
    kept = tested[tally.classes] & (tally.counts > 0)
    classes, values, counts = tally.classes[kept], tally.values[kept], tally.counts[kept]
    value = float((population.weights[classes] * counts) @ values / population.counts.sum())

    # Classes are drawn together unless they differ in weight, which keeps many classes quick.
    independence = population.independence
    apart = population.is_stated | (independence != np.median(independence[tested]))
    group_of = np.where(apart, np.arange(len(apart)) + 1, 0)
    cells, cell_of = np.unique(group_of[classes] + 1j * values, return_inverse=True)
    groups, starts = np.unique(cells.real.astype(np.intp), return_index=True)
    masses, outcomes = np.bincount(cell_of, counts * independence[classes]), cells.imag
    shares = np.bincount(group_of, population.shares * tested)[groups]

    half = min(max(_MOST_RANDOM_NUMBERS // len(cells), _FEWEST_DRAWS), DRAWS) // 2
    drawn = random.standard_gamma(masses[:, None], (len(cells), 2 * half))
    sizes, sums = np.add.reduceat(drawn, starts), np.add.reduceat(drawn * outcomes[:, None], starts)
    seen = np.add.reduceat(masses, starts)
    means = np.add.reduceat(masses * outcomes, starts) / seen
    place = np.searchsorted(groups, group_of[tested])
    for part, ends in ((slice(half), tally.lowest), (slice(half, None), tally.highest)):
        # The extra input goes to the class in which it moves the mean furthest.
        chosen = (shares[place] * np.abs(ends[tested] - means[place]) / (seen[place] + 1)).argmax()
        extra = random.standard_exponential(half)
        sizes[place[chosen], part] += extra
        sums[place[chosen], part] += extra * ends[tested][chosen]
    return value, random.permutation(shares @ (sums / sizes))
