"""What a user can ask of the bench."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bench.plan import Plan
from models.datasets.options import DatasetOptions
from recordings.annotations import StateDefinition

BOARD_PORT = "board"
VARIANT_TAGS = ("variant_of", "precision")
Precision = Literal["float32", "int8", "int16"]


@dataclass(frozen=True)
class MeasureRequest:
    out: Path  # A sweep writes one session per point beside it, named after the point.
    model: Path | None = None  # May be left out where the board runs the user's own runtime.
    data: Path | None = None  # Without it there is latency and energy, but no accuracy.
    dataset_options: DatasetOptions = field(default_factory=DatasetOptions)
    float_model: Path | None = None
    memory: Path | None = None  # The user's ELF, linker map or ST Edge AI report.
    plan: Plan = field(default_factory=Plan)
    tags: dict[str, str] = field(default_factory=dict)
    flash: bool = False
    overwrite: bool = False
    keep_inputs: bool = False  # Embed the dataset's inputs, and not only their names and hash.
    # For one of several variants. "float32" is the model as it is, on the same scored inputs.
    precision: Precision | None = None
    variants: tuple[Precision, ...] = ()  # All that were asked for with it.
    calibration: Path | None = None  # The inputs that a variant is quantised on.
    bench_name: str | None = None  # As the user gave it, for the command that repeats the run.

    @property
    def inputs(self) -> tuple[Path | None, ...]:
        return self.model, self.data, self.float_model, self.memory, self.calibration

    def session_path(self, point: Mapping[str, str]) -> Path:
        """Return where a point of the plan goes, given the tags that name it."""
        parts = [
            f"cache-{value}" if name == "instruction_cache" else value.replace(" ", "")
            for name, value in point.items()
        ]
        return self.out.with_stem("-".join([self.out.stem, *parts])) if parts else self.out


@dataclass(frozen=True)
class RecordRequest:
    """A recording of whatever the meter sees. It ends with the supply as it found it."""

    out: Path
    duration_s: float | None = None  # Until it is stopped, if None.
    tags: dict[str, str] = field(default_factory=dict)
    overwrite: bool = False
    # If the supply is off: zero the meter, switch on, and switch off again at the end.
    switch_on: bool = False
    lines: dict[str, str] = field(default_factory=dict)  # A state's name for an input, as "D1".
    marker: str | None = None  # The input that is the marker in place of the bench's, or "none".
    log_port: str | None = None  # A serial port whose text is kept, or BOARD_PORT.
    log_baud: int = 115_200
    states: tuple[StateDefinition, ...] = ()
    rate_hz: float | None = None  # To average to. The meter's own if None.
    bench_name: str | None = None


@dataclass(frozen=True)
class CheckRequest:
    model: Path | None = None  # That the board should hold. MLPerf firmware needs it for a trial.
    resistor_ohm: float | None = None  # A known resistor that stands in place of the board.
    resistor_tolerance: float = 0.01
    flash: bool = False
    calibrate: bool = False  # Keep the meter's gain, as the resistor shows it.
