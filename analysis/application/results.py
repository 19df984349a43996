"""What the analysis of a recorded application finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from analysis.application.stretches import Stretches
from core.figure import Figure
from core.samples import Envelope
from metrics.estimate import Estimate
from metrics.uncertainty import Budget

INFERENCE = "inference"  # The state of the marker, unless the user gives that name to another.
WAKE = "wake"  # The time awake, in a recording with no other state.
SLEEP = "sleep"
UNMARKED = "unmarked"  # The time awake that no state marks.


@dataclass(frozen=True)
class StateSummary:
    """A row of the table of states. Its figures for one occurrence are `state.NAME.*`.

    Where states overlap, the totals go to the shorter one, so that they add up to the whole.
    """

    name: str
    source: str  # In words, such as "line D1".
    is_rest: bool  # Sleep, or the part of the wakes that no state marks. It has no definition.
    occurrences: Stretches
    total_s: float
    total_charge: Figure
    total_energy: Figure


@dataclass(frozen=True)
class CycleLoad:
    """An entry for each wake, which stands for the time up to the next."""

    count: NDArray[np.float64]
    charge_c: NDArray[np.float64]  # Above sleep.
    duration_s: NDArray[np.float64]


@dataclass(frozen=True)
class Cycles:
    """What it takes to work out the mean current, also with other rates or another model."""

    periods_s: NDArray[np.float64]  # One fewer than there are wakes, and without any gaps.
    wakes: CycleLoad
    states: Mapping[str, CycleLoad]
    overlaps: frozenset[frozenset[str]]  # Pairs of states.
    sleep_a: Estimate
    awake_budget: Budget  # Of a charge.
    missing_share: float
    is_clipped: bool
    really_sleeps: bool  # Between the wakes it draws far less, so it is not just idle.


@dataclass(frozen=True)
class ExampleCycle:
    """One cycle for drawing: the one that shows the most states."""

    wake_start: int
    whole: Envelope
    wake: Envelope  # With a little of the sleep on each side.


@dataclass(frozen=True)
class ApplicationAnalysis:
    figures: Mapping[str, Figure] = field(default_factory=dict)
    estimates: Mapping[str, Estimate] = field(default_factory=dict)
    states: tuple[StateSummary, ...] = ()  # The user's, and then the rest.
    wakes: Stretches = field(default_factory=lambda: np.empty((0, 2), np.int64))
    wake_level_a: float | None = None  # The user's, or else the one that was found.
    coverage: float = 1.0  # The share of the recording that has samples.
    voltage_v: float | None = None  # Energy over charge.
    cycles: Cycles | None = None  # With two wakes or more.
    example: ExampleCycle | None = None
    warnings: tuple[str, ...] = ()

    @property
    def shows_a_product(self) -> bool:
        """False for a capture of inferences alone, with idle time or short pauses between them."""
        if {state.name for state in self.states if not state.is_rest} != {INFERENCE}:
            return bool(self.states)
        if self.cycles is None or not self.cycles.really_sleeps:
            return False
        return bool(self.cycles.wakes.duration_s[:-1].sum() < self.cycles.periods_s.sum() / 2)
