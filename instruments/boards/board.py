"""What the bench asks of a board, whichever protocol its firmware speaks."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, ClassVar, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from core.equipment import BoardFacts
from core.errors import BenchError, InputError
from core.workload import TensorFacts
from firmware.messages import ReferenceLoad
from firmware.targets import CHIPS
from instruments.links.link import SerialLink

MAX_COUNT = 2**31 - 1
RESET_MESSAGE = (
    "The board was reset during the run. Its supply may have dipped or reached the current "
    "limit, the reset button may have been pressed, or the firmware may have crashed, as it does "
    "when its stack overflows."
)
ARRIVAL_ERROR_S = 0.02  # In the time at which bytes are seen: USB adapters hold them up to 16 ms.


class SilentBoardError(BenchError):
    """No whole reply came from the board."""


class BoardResetError(BenchError):
    """The board restarted after its handshake, and so lost its input and settings."""


class NoModelError(BenchError):
    """The firmware runs, but has no model that it can use."""


class SleepError(BenchError):
    """The chip did not enter its deep sleep. The board can still be used."""


class MarkerStyle(Enum):
    HIGH = auto()  # High for the length of each run or reference load: one pulse each.
    LOW_PULSES = auto()  # Idle high. A run lies between two low pulses, perhaps too short to see.
    TRANSMIT = auto()  # The serial port's line: idle high, silent during a run, and busy after it.
    PIN_OR_TRANSMIT = auto()  # HIGH on a pin that the user has added, or else TRANSMIT.
    NONE = auto()


@dataclass(frozen=True)
class Abilities:
    """What a board's firmware can do. Callers ask this, and never the name of its protocol."""

    describes_model: bool = False  # Its tensors and memory, so that no model file is needed.
    times_each_inference: bool = False  # In cycles. Otherwise only long batches can be timed.
    batches: bool = False  # Runs several inferences in one window.
    profiles_layers: bool = False  # In a run of its own, which gives their times and no energy.
    takes_settings: bool = False  # The clock, the regulator and the cache.
    idles: bool = False  # Its core sleeps between runs, and it has quiet times and reference loads.
    sleeps: bool = False  # In Stop 2, for a timed spell.
    can_be_flashed: bool = False  # Our own image speaks this protocol.


@dataclass(frozen=True)
class OperatingPoint:
    clock_hz: float = 160e6  # One of firmware.targets.CLOCKS_HZ.
    regulator: Literal["smps", "ldo"] = "smps"
    instruction_cache: bool = True


@dataclass(frozen=True)
class Handshake:
    """What the firmware says of itself and its model. None is unknown."""

    facts: BoardFacts
    abilities: Abilities
    marker: MarkerStyle
    inputs: tuple[TensorFacts, ...]  # Flat. Empty if the board does not describe its model.
    outputs: tuple[TensorFacts, ...]  # Of `Run.outputs`. A shape is () where only a run can tell.
    output_channels: tuple[int, ...] = ()  # See `moves_channels`.
    quantization_known: bool = True  # Otherwise the tensors' scales must come from the model file.
    takes_real_inputs: bool = False  # It wants float32 values, and quantises them itself.
    stateful: bool = False
    timing_error_s: float = 0.0  # The most that a run's duration is off, however long the run.
    model_name: str | None = None
    model_md5: str | None = None  # ST's signature, of the file that its generator was given.
    weights_bytes: int | None = None
    activations_bytes: int | None = None
    macs: int | None = None


@dataclass(frozen=True)
class Run:
    """Back-to-back inferences in one window. Times and cycles are sums over them all."""

    count: int
    outputs: tuple[NDArray[Any], ...]  # Of the last inference, each flat and raw.
    duration_s: float | None  # Inside the inferences, by the board's clock if it has one.
    cycles: int | None = None
    window_cycles: int | None = None  # Adds restoring the input between inferences.
    layer_cycles: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    # The model file's operator behind each layer, where the runtime joins or splits them.
    layer_ids: tuple[int, ...] = ()
    ended_s: float | None = None  # About when it ended, by `time.perf_counter`, if that is known.

    @property
    def output(self) -> NDArray[Any]:
        """The first output, which is the one that is scored."""
        return self.outputs[0]


class Board(Protocol):
    """A driver inherits this, and replaces the methods that its abilities promise.

    Every method raises BenchError on a fault, and BoardResetError after a reset.
    """

    abilities: ClassVar[Abilities]
    default_baud: ClassVar[int]

    def __init__(self, link: SerialLink, baud: int, timeout_s: float) -> None:
        """Sends nothing, so the board may still be unpowered."""

    def handshake(self) -> Handshake:
        """Call it first, and again after each power-up. It waits for the board to start."""

    def answers(self, timeout_s: float) -> bool:
        """Whether firmware is running, as it must not be with the supply off."""

    def load_input(self, *values: NDArray[Any]) -> None:
        """Send an array for each input, in its own dtype. They serve every run until the next."""

    def run(self, count: int, quiet_s: float, *, keep_state: bool = False) -> Run:
        """Infer `count` times in one window, sleeping for `quiet_s` on each side of it.

        A model's state is reset before each inference, unless `keep_state` is set.
        """

    def close(self) -> None: ...

    def configure(self, point: OperatingPoint) -> BoardFacts:
        """Change the operating point, and return the facts as read back."""
        raise InputError("This board's firmware fixes its clock, regulator and cache when built.")

    def run_load(self, load: ReferenceLoad, duration_s: float, quiet_s: float) -> float:
        """Hold a reference load in one window, and return the window's true length."""
        raise InputError("This board's firmware has no reference loads.")

    def sleep(self, duration_s: float) -> float:
        """Enter Stop 2 twice, for `duration_s` each, and return the length of the window between.

        In that window the chip wakes and restores its clock. Its cache is empty afterwards.
        """
        raise InputError("This board's firmware cannot be told to sleep.")

    def profile_layers(self) -> Run | None:
        """Infer once, only to time the layers. None if this firmware cannot."""
        return None

    def peak_stack_bytes(self) -> int | None:
        """The most stack in use since the board started."""
        return None


def require_count(count: int) -> None:
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"A run takes from 1 to {MAX_COUNT:,} inferences, not {count:,}.")


def input_bytes(
    values: Sequence[NDArray[Any]], wanted: Sequence[TensorFacts], channels: Sequence[int]
) -> list[bytes]:
    """Each input as it travels. Raises InputError unless they are what the model takes."""
    found = [f"{each.size:,} {each.dtype.name}" for each in values]
    taken = [f"{math.prod(each.shape):,} {each.dtype}" for each in wanted]
    if found != taken:
        raise InputError(
            f"The board's model takes {' and '.join(taken)} values, "
            f"but the input has {' and '.join(found)} values."
        )
    ordered = map(_in_board_order, values, channels)
    return [each.astype(each.dtype.newbyteorder("<"), copy=False).tobytes() for each in ordered]


def moves_channels(shape: Sequence[int], channels: int) -> bool:
    """Whether a tensor has its channels first in the model's file, and last on the board.

    ST's legacy API does that to an ONNX model. `channels` is the length of the board's last axis,
    or 0 if it does not say.
    """
    axes = [length for length in shape if length > 1]
    return len(axes) > 1 and axes[0] == channels != axes[-1]


def _in_board_order(values: NDArray[Any], channels: int) -> NDArray[Any]:
    return values.reshape(channels, -1).T if moves_channels(values.shape, channels) else values


def describe_chip(device_id: int) -> BoardFacts:
    chip = CHIPS.get(device_id)
    if chip is None:
        return BoardFacts(chip=f"device 0x{device_id:03X}")
    return BoardFacts(chip=chip.name, ram_capacity_bytes=chip.ram_bytes)


def read_signature(text: str) -> str | None:
    """The MD5 in the signature of a model from ST's generator, if it holds one."""
    found = re.fullmatch(r"(?:0x)?([0-9a-f]{32})", text.lower())
    return found[1] if found else None


class RunTimer:
    """How long to wait for a run. A board at work is as silent as a dead one."""

    MARGIN = 10.0
    FIRST_INFERENCE_S = 60.0

    def __init__(self, first_inference_s: float = FIRST_INFERENCE_S) -> None:
        self._first_inference_s = first_inference_s
        self._inference_s: float | None = None

    def allowance_s(self, count: int) -> float:
        if self._inference_s is None:
            return count * self._first_inference_s
        return count * self._inference_s * self.MARGIN

    def note(self, count: int, waited_s: float) -> None:
        self._inference_s = waited_s / count
