"""What the chip did, as the electrical model needs to know it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto


class Work(Enum):
    OFF = auto()  # Unpowered.
    SLEEP = auto()  # The core's clock is stopped: idle, quiet times, and the sleep load.
    STOP = auto()  # Stop 2: only the RTC runs, and the RAM keeps its contents.
    WAKE = auto()  # Leaving Stop 2, until the first instruction.
    HARNESS = auto()  # Start-up, the protocol, and restoring the input.
    INFERENCE = auto()
    LOOP = auto()  # The three reference loads that run.
    ARITHMETIC = auto()
    MEMORY = auto()


@dataclass(frozen=True, slots=True)
class ChipState:
    work: Work
    marker: bool = False
    clock_hz: float = 4e6
    voltage_range: int = 4  # 1 is the highest core voltage.
    smps: bool = False
    instruction_cache: bool = False
    layer: int | None = None  # Inside an inference whose runtime stamps its layers.
    parts_a: float = 0.0  # Drawn by other parts of the board, which the chip has switched on.
    other_lines: int = 0  # Bit n is the level at the meter's logic input n. The marker is input 0.

    @property
    def lines(self) -> int:
        """The levels at all the meter's logic inputs, as bits."""
        return self.other_lines | self.marker


@dataclass(frozen=True, slots=True)
class ChipActivity:
    duration_s: float
    state: ChipState
    sent: bytes = b""  # Has left the UART when this activity ends.
    byte_s: float = 0.0  # The time that each of those bytes took.


def cut_at(
    activities: Iterable[ChipActivity], times_s: Iterable[float]
) -> list[list[ChipActivity]]:
    """The activities before each of these rising times, and then those after the last."""
    groups: list[list[ChipActivity]] = [[]]
    times = iter(times_s)
    due_s, now_s = next(times, math.inf), 0.0
    for activity in activities:
        end_s, rest = now_s + activity.duration_s, activity
        while due_s < end_s:
            groups[-1].append(ChipActivity(max(due_s - now_s, 0.0), activity.state))
            groups.append([])
            now_s, due_s = max(due_s, now_s), next(times, math.inf)
            rest = replace(activity, duration_s=end_s - now_s)
        groups[-1].append(rest)
        now_s = end_s
    return groups
