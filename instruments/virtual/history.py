"""The load over time, and the current that reaches the meter through the board's decoupling.

The load is constant within a segment, so the meter's current is an exponential and its charge
has a closed form. Nothing here depends on a sample rate or on a clock.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from instruments.virtual.chip.activity import ChipState, Work
from instruments.virtual.truth import TruePulse

_KEPT_SEGMENTS = 300_000


class Segment(NamedTuple):
    start_s: float
    state: ChipState
    rail_v: float
    load_a: float
    excess_a: float  # The meter's current less the load's, at the start.
    burden_ohm: float  # Of the meter's range for this load.


class History:
    """The last segment lasts for ever. `burden_ohm` sets the time constant of all of them."""

    def __init__(self, burden_ohm: float, decoupling_f: float) -> None:
        self.burden_ohm = burden_ohm
        self._tau_s = max(burden_ohm * decoupling_f, 1e-12)
        self._segments = [Segment(0.0, ChipState(Work.OFF), 0.0, 0.0, 0.0, burden_ohm)]
        self._starts_s = [0.0]

    @property
    def last_change_s(self) -> float:
        return self._starts_s[-1]

    def append(
        self,
        start_s: float,
        state: ChipState,
        rail_v: float,
        load_a: float,
        burden_ohm: float | None = None,
    ) -> None:
        last = self._segments[-1]
        meter_a = last.load_a + last.excess_a * math.exp((last.start_s - start_s) / self._tau_s)
        self._segments.append(
            Segment(start_s, state, rail_v, load_a, meter_a - load_a, burden_ohm or self.burden_ohm)
        )
        self._starts_s.append(start_s)

    def at(self, time_s: float) -> Segment:
        return self._segments[self._index_at(time_s)]

    def cut(self, time_s: float) -> list[Segment]:
        """Remove and return what was to come after this time."""
        first = self._index_at(time_s) + 1
        removed = self._segments[first:]
        del self._segments[first:], self._starts_s[first:]
        return removed

    def forget_before(self, time_s: float) -> None:
        """Bound the memory of a long run. Short ones keep all their history."""
        if len(self._segments) > 1.2 * _KEPT_SEGMENTS:
            count = min(len(self._segments) - _KEPT_SEGMENTS, self._index_at(time_s))
            del self._segments[:count], self._starts_s[:count]

    def sample(self, edges_s: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
        """The meter's mean current between each two edges, and the logic lines midway."""
        segments = self._segments[self._index_at(edges_s[0]) : self._index_at(edges_s[-1]) + 1]
        starts_s = np.array([segment.start_s for segment in segments])
        load_a = np.array([segment.load_a for segment in segments])
        excess_a = np.array([segment.excess_a for segment in segments])
        lines = np.array([segment.state.lines for segment in segments], np.uint8)

        def charge_c(index: NDArray[np.intp], until_s: NDArray[np.float64]) -> NDArray[np.float64]:
            elapsed_s = np.maximum(until_s - starts_s[index], 0)
            settled = -np.expm1(-elapsed_s / self._tau_s)
            return np.asarray(load_a[index] * elapsed_s + excess_a[index] * self._tau_s * settled)

        whole_c = charge_c(np.arange(len(segments) - 1), starts_s[1:])
        before_c = np.concatenate(([0.0], np.cumsum(whole_c)))
        index = np.searchsorted(starts_s[1:], edges_s, side="right")
        periods_s = np.diff(edges_s)
        middle = np.searchsorted(starts_s[1:], edges_s[:-1] + periods_s / 2, side="right")
        return np.diff(before_c[index] + charge_c(index, edges_s)) / periods_s, lines[middle]

    def next_rise_s(self, after_s: float, until_s: float) -> float | None:
        for index in range(
            max(bisect_left(self._starts_s, after_s), 1), self._index_at(until_s) + 1
        ):
            if self._segments[index].state.marker and not self._segments[index - 1].state.marker:
                return self._starts_s[index]
        return None

    def pulses(self, until_s: float) -> list[TruePulse]:
        """The marker pulses that have ended by this time."""
        count = self._index_at(until_s) + 1
        pulses = []
        for high, run in groupby(range(count), key=lambda i: self._segments[i].state.marker):
            indices = list(run)
            if high and indices[0] > 0 and indices[-1] < count - 1:
                pulses.append(self._pulse(indices))
        return pulses

    def _pulse(self, indices: list[int]) -> TruePulse:
        by_layer_j: defaultdict[int, float] = defaultdict(float)
        for index in indices:
            segment = self._segments[index]
            duration_s = self._starts_s[index + 1] - segment.start_s
            settled = -math.expm1(-duration_s / self._tau_s)
            charge_c = segment.load_a * duration_s + segment.excess_a * self._tau_s * settled
            volt_seconds = segment.rail_v * duration_s - segment.burden_ohm * charge_c
            layer = -1 if segment.state.layer is None else segment.state.layer
            by_layer_j[layer] += segment.load_a * volt_seconds
        start_s, stop_s = self._starts_s[indices[0]], self._starts_s[indices[-1] + 1]
        layers_j = tuple(by_layer_j[layer] for layer in range(max(by_layer_j) + 1))
        return TruePulse(start_s, stop_s - start_s, sum(by_layer_j.values()), layers_j)

    def _index_at(self, time_s: float) -> int:
        return max(bisect_right(self._starts_s, time_s) - 1, 0)
