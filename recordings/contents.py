"""What a session holds besides its samples. Every part is optional, and None is unknown."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Any

import numpy as np

from core.equipment import BoardFacts, MeterFacts, RailFacts
from core.workload import DatasetFacts, MemoryFacts, ModelFacts


class Origin(StrEnum):
    MEASURED = "measured"
    IMPORTED = "imported"
    SIMULATED = "simulated"


class Status(StrEnum):
    COMPLETE = "complete"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


class Phase(IntEnum):
    """Why a row or a span was recorded. The numbers are stored in files."""

    ZERO = 0  # The meter sees no current.
    IDLE = 1  # Powered, with the UART silent.
    COLD = 2
    WARMUP = 3
    TIMING = 4  # Steady state: gives latency, and energy unless there are bursts.
    BURST = 5  # Back-to-back inferences in one window: gives energy alone.
    ACCURACY = 6
    MANUAL = 7
    LOAD_SLEEP = 8  # The reference loads that split active power.
    LOAD_LOOP = 9
    LOAD_ARITHMETIC = 10
    LOAD_MEMORY = 11
    STOP = 12  # Asleep in Stop 2, and settled.
    WAKE = 13  # One wake from Stop 2 to the full clock, until the current is back at sleep.
    OFF = 14  # The supply was off, or not yet known to be on.


class WindowMethod(StrEnum):
    MARKER = "marker"
    TIMING = "known timing"  # No marker wire: a burst of known length, aligned on the current.
    TRANSMIT_LINE = "transmit line"  # The board's reported time, before it starts to reply.


@dataclass(frozen=True)
class Setup:
    origin: Origin
    started: datetime | None = None
    software: str | None = None  # The program and version that recorded or imported it.
    sources: tuple[str, ...] = ()  # The names of imported files.
    meter: MeterFacts | None = None
    rail: RailFacts | None = None
    board: BoardFacts | None = None
    model: ModelFacts | None = None
    float_model: ModelFacts | None = None
    host_runtime: str | None = None  # What made the host's outputs.
    dataset: DatasetFacts | None = None
    score_class: str | None = None  # The class that a lone imported score speaks for.
    score_threshold: float | None = None  # The least such score that means it, by default.
    memory: MemoryFacts | None = None
    window_method: WindowMethod | None = None
    quiet_s: float = 0.0  # How long the board sleeps on each side of a window.
    conditions: dict[str, str] = field(default_factory=dict)  # Operator, temperature...
    warnings: tuple[str, ...] = ()
    window_uncertainty_s: float = 0.0  # The ± limit of a window's place, beyond one sample.
    plan: dict[str, Any] = field(default_factory=dict)  # The settings of a plan file, in SI units.
    command: tuple[str, ...] = ()  # The arguments that repeat the run or the import.

    @property
    def is_power_only(self) -> bool:
        """Then the stored current is a power in watts."""
        return self.meter is not None and self.meter.power_only

    @property
    def sample_unit(self) -> str:
        """Of the stored current, and of the levels that are compared with it."""
        return "W" if self.is_power_only else "A"

    @property
    def had_no_bench(self) -> bool:
        return self.origin is Origin.MEASURED and not (self.board or self.meter)

    @property
    def origin_in_words(self) -> str:
        return "run on the computer" if self.had_no_bench else self.origin


@dataclass(frozen=True)
class Span:
    """A stretch of the waveform in which the board was held in one state."""

    phase: Phase
    start: int
    stop: int


@dataclass(frozen=True)
class Inference:
    """One row: an inference, or a batch of them. -1 and NaN stand for unknown."""

    phase: Phase
    count: int = 1
    input_index: int = -1
    label: int = -1  # An index into the dataset's classes.
    prediction: int = -1  # Only where there is no output to take it from.
    cycles: int = -1  # Inside the inferences, summed over the batch.
    window_cycles: int = -1  # While the marker was high: adds restoring the input in a batch.
    duration_s: float = np.nan  # Inside the inferences by the board's clock, summed likewise.
    start: int = -1  # The window in the waveform.
    stop: int = -1
    unix_time_s: float = np.nan


INFERENCE_DTYPE = np.dtype(
    [
        ("phase", "u1"),
        ("count", "<i4"),
        ("input_index", "<i8"),
        ("label", "<i4"),
        ("prediction", "<i4"),
        ("cycles", "<i8"),
        ("window_cycles", "<i8"),
        ("duration_s", "<f8"),
        ("start", "<i8"),
        ("stop", "<i8"),
        ("unix_time_s", "<f8"),
    ]
)


@dataclass(frozen=True)
class SupplyReading:
    """The supply's own meter, placed on the waveform's time axis."""

    time_s: float
    voltage_v: float
    current_a: float


@dataclass(frozen=True)
class Event:
    """A line of a session's log."""

    unix_time_s: float
    kind: str  # A short word, such as "info", "warning" or "traffic".
    text: str


class DatasetArray(StrEnum):
    """Arrays with one entry per input of the dataset, found by a row's `input_index`."""

    INPUTS = "inputs"  # As sent to the board.
    MASKS = "masks"  # Segmentation labels.
    NAMES = "names"  # The inputs' file names.
    FLOAT_OUTPUTS = "float_outputs"  # Of the float model on the host.
    QUANTIZED_OUTPUTS = "quantized_outputs"  # Of the deployed model on reference kernels, raw.
    DELEGATE_OUTPUTS = "delegate_outputs"  # The same on LiteRT's default delegate.
    FLOAT_PREDICTIONS = "float_predictions"  # Classes that another program answered.
    QUANTIZED_PREDICTIONS = "quantized_predictions"
    TARGETS = "targets"  # Real-valued labels.
    RECORDINGS = "recordings"  # The number of the recording that each window was cut from.
