"""What the chip did, as the electrical model needs to know it."""

from dataclasses import dataclass
from enum import Enum, auto


class Work(Enum):
    OFF = auto()  # Unpowered.
    SLEEP = auto()  # The core's clock is stopped: idle, quiet times, and the sleep load.
    STOP = auto()  # Stop 2: only the RTC runs, and the RAM keeps its contents.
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
    other_lines: int = 0  # Bit n is the level at the meter's logic input n. The marker is input 0.

    @property
    def lines(self) -> int:
        """The levels at all the meter's logic inputs, as bits."""
        return self.other_lines | self.marker


@dataclass(frozen=True, slots=True)
class Activity:
    duration_s: float
    state: ChipState
    sent: bytes = b""  # Has left the UART when this activity ends.
