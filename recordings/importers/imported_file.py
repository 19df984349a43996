"""What every importer is given, and what it gives back."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.equipment import RailFacts
from core.progress import OnProgress, Progress
from core.samples import SampleBlock
from recordings.contents import DatasetArray, Setup
from recordings.importers.options import ImportOptions

BLOCK_SAMPLES = 2**17


@dataclass(frozen=True)
class ImportContext:
    options: ImportOptions
    on_progress: OnProgress
    cleanup: ExitStack  # Closed once the session is written.
    scratch_folder: Path | None  # On the session's disk, since the system's may lie in memory.
    is_preview: bool = False  # The start of a long waveform is enough.

    def report(self, path: Path, done: int, total: int) -> None:
        self.on_progress(Progress(f"Reading {path.name}", done, total))

    def rail(self, recorded_v: float | None = None) -> RailFacts | None:
        voltage_v = self.options.voltage or recorded_v
        return RailFacts(voltage_v) if voltage_v else None


@dataclass(frozen=True)
class ImportedRows:
    rows: NDArray[np.void]
    outputs: NDArray[Any] | None = None
    layer_cycles: NDArray[np.int64] | None = None


@dataclass(frozen=True)
class ImportedFile:
    """One file's share of a session."""

    kind: str  # In words, such as "Waveform table".
    setup: Setup
    used_options: Iterable[str] = ()
    blocks: Iterable[SampleBlock] = ()  # Read while the session is written.
    sample_count: int = 0  # In the blocks.
    rows: list[ImportedRows] = field(default_factory=list)
    arrays: Mapping[DatasetArray, NDArray[Any]] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)  # What was taken as "Current" and so on.
    first_rows: list[list[str]] = field(default_factory=list)  # Of a table, with its header.
    tflite_path: Path | None = None  # Of a model: the file itself, or its conversion.

    @property
    def marker_bit(self) -> int | None:
        """Of the line whose pulses become inferences."""
        lines = self.setup.meter.lines if self.setup.meter else ()
        return next((bit for bit, line in enumerate(lines) if line.is_marker), None)
