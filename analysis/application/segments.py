"""A waveform cut at every edge of every state, so that it is read once for all of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.application.stretches import Stretches, true_stretches
from analysis.energy.steady_power import burden_factors
from recordings.contents import Setup
from recordings.storage.waveform import SessionWaveform


class Segments:
    """Each array has an entry per segment, and counts only the samples that are present."""

    def __init__(
        self, waveform: SessionWaveform, setup: Setup, cuts: Sequence[Stretches], off: Stretches
    ) -> None:
        """`off` are the stretches in which the supply was off. They count as nothing at all."""
        edges = np.sort(np.concatenate([[0, waveform.sample_count], *map(np.ravel, (*cuts, off))]))
        self.edges = edges[np.r_[True, np.diff(edges) > 0]]
        totals, rate_hz = waveform.totals(self.edges), waveform.rate_hz
        self.is_on = ~self.inside(off)
        self.count = totals.count * self.is_on
        self.missing = np.diff(self.edges) * self.is_on - self.count
        self.duration_s, self.charge_c = self.count / rate_hz, totals.current * self.is_on / rate_hz
        self.current_a = totals.current / np.maximum(totals.count, 1)
        self.energy_j: NDArray[np.float64] | None = None
        if totals.power is not None:
            factors = burden_factors(setup, self.current_a) * self.is_on
            self.energy_j = totals.power / rate_hz * factors

    def places(self, stretches: Stretches) -> Stretches:
        """The same stretches, counted in segments. Their ends must be among the cuts."""
        return np.searchsorted(self.edges, stretches.ravel()).reshape(-1, 2)

    def inside(self, stretches: Stretches) -> NDArray[np.bool_]:
        starts, stops = self.places(stretches).T
        steps = np.zeros(len(self.edges), np.int8)
        steps[starts] = 1
        steps[stops] -= 1
        return steps.cumsum(dtype=np.int8)[:-1] > 0

    def stretches(self, chosen: NDArray[np.bool_]) -> Stretches:
        return np.asarray(self.edges[true_stretches(chosen)])


def sums(values: NDArray[np.float64] | NDArray[np.int64], places: Stretches) -> NDArray[np.float64]:
    """The sum of the segments' values over each stretch."""
    running = np.r_[0.0, values.cumsum()]
    return np.asarray(running[places[:, 1]] - running[places[:, 0]])
