"""What every importer is given, and what it gives back."""

import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.equipment import RailFacts
from core.errors import suggest
from core.progress import OnProgress, Progress
from core.samples import SampleBlock
from recordings.contents import Setup
from recordings.importers.options import AmbiguousError, ImportOptions, flag

BLOCK_SAMPLES = 2**17


@dataclass(frozen=True)
class ImportContext:
    options: ImportOptions
    on_progress: OnProgress
    cleanup: ExitStack  # Closed once the session is written.
    scratch_folder: Path  # On the session's disk, since the system's may lie in memory.

    def report(self, path: Path, done: int, total: int) -> None:
        self.on_progress(Progress(f"Reading {path.name}", done, total))

    def rail(self, recorded_v: float | None = None) -> RailFacts | None:
        voltage_v = self.options.voltage or recorded_v
        return RailFacts(voltage_v) if voltage_v else None


@dataclass(frozen=True)
class Rows:
    rows: NDArray[np.void]
    outputs: NDArray[Any] | None = None


@dataclass(frozen=True)
class ImportedFile:
    """One file's share of a session."""

    setup: Setup
    used_options: Iterable[str] = ()
    blocks: Iterable[SampleBlock] = ()  # Read while the session is written.
    sample_count: int = 0  # In the blocks.
    pulses_are_inferences: bool = False
    rows: list[Rows] = field(default_factory=list)
    input_names: Sequence[str] = ()


def choose_signal(path: Path, option: str, wanted: str, names: Sequence[Sequence[str]]) -> int:
    """The position of the signal that an option names. Each signal may have several names."""
    folded = wanted.strip().casefold()
    for count in (1, None):  # A signal's first name counts before another's second.
        found = [i for i, own in enumerate(names) if folded in map(str.casefold, own[:count])]
        if len(found) == 1:
            return found[0]
    shown = [own[0] for own in names]
    if folded.isdecimal() and len(folded) < 9 and 1 <= int(folded) <= len(names):
        position = int(folded) - 1
        numbered = [name for name in shown if re.fullmatch(rf"(?i)(c|ch|channel) ?{folded}", name)]
        if not numbered or shown[position] in numbered:
            return position
        advice = f'It may mean "{numbered[0]}" or "{shown[position]}", so give the name.'
    elif found:
        advice = "Give its position among them, from 1."
    else:
        advice = "" if folded.isdecimal() else suggest(wanted, shown)
    raise AmbiguousError(
        f'{flag(option)} "{wanted}" does not name one of the signals in {path}, which are '
        f"{listing(shown)}. {advice}".strip(),
        option,
        shown,
    )


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(f'"{name[:40]}"' for name in names[:12])
    return shown + (f" and {len(names) - 12} more" if len(names) > 12 else "")
