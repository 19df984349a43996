"""The inferences of the recording in view, in the words that the panels use."""

import numpy as np
from numpy.typing import NDArray

from analysis.formatting import error_in_words, format_figure
from analysis.inferences import InferenceTable
from core.figure import Figure
from gui.widgets.text import reading
from recordings.contents import Phase, Span

LATENCY_DIGITS = 6
_PHASE_WORDS = {
    Phase.COLD: "cold start",
    Phase.WARMUP: "warm-up",
    Phase.MANUAL: "by hand",
    Phase.STOP: "Stop 2",
}


def phase_in_words(phase: int) -> str:
    return _PHASE_WORDS.get(Phase(phase), Phase(phase).name.lower().replace("_", " "))


class Rows:
    def __init__(self, table: InferenceTable) -> None:
        self.table = table
        self.recorded = table.rows
        self.labels = table.label
        self.phases = _phase_ranges(table.rows)

    def __len__(self) -> int:
        return len(self.recorded)

    def class_name(self, index: int) -> str:
        classes = self.table.classes
        return "" if index < 0 else classes[index] if index < len(classes) else str(index)

    def describe(self, row: int) -> str:
        table, recorded = self.table, self.recorded[row]
        energy_j, margin_j = table.energy_j[row], table.energy_uncertainty_j[row]
        truth, said = (self.class_name(at[row]) for at in (self.labels, table.prediction))
        parts = [f"Inference {row}", phase_in_words(recorded["phase"])]
        if recorded["count"] > 1:
            parts.append(f"each of {recorded['count']:,}")
        if np.isfinite(table.latency_s[row]):
            parts.append(reading(table.latency_s[row], "s", LATENCY_DIGITS))
        if np.isfinite(energy_j):
            energy = Figure(float(energy_j), "J", None if np.isnan(margin_j) else float(margin_j))
            parts.append(f"{format_figure(energy)} with its settling tail")
        if truth and said:
            parts.append(error_in_words(truth, said))
        return "  ·  ".join(parts)

    def timed(self) -> NDArray[np.intp]:
        """The rows of the timing phase, or all that have a latency if there is no such phase."""
        known = np.isfinite(self.table.latency_s)
        steady = known & (self.recorded["phase"] == Phase.TIMING)
        return np.flatnonzero(steady if steady.any() else known)

    def slowest(self) -> int | None:
        """Of the timing phase, as the latency figures are. The cold start would always win."""
        candidates = self.timed()
        if not len(candidates):
            return None
        return int(candidates[self.table.latency_s[candidates].argmax()])


def _phase_ranges(rows: NDArray[np.void]) -> list[Span]:
    """From the first to the last window of each run of rows that have the same phase."""
    captured = rows["start"] >= 0
    phases, starts, stops = (rows[name][captured] for name in ("phase", "start", "stop"))
    if not len(phases):
        return []
    changes = np.flatnonzero(phases[1:] != phases[:-1])
    return [
        Span(Phase(phases[first]), int(starts[first]), int(stops[last]))
        for first, last in zip(np.r_[0, changes + 1], np.r_[changes, -1], strict=True)
    ]
