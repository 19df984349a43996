"""The inferences of the recording in view, with all that the panels say of each."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.formatting import error_in_words, format_figure
from analysis.inferences import InferenceTable
from analysis.resources.latency import latency_figures, row_latencies_s
from core.figure import Figure
from gui.widgets.text import reading
from recordings.contents import Phase, Setup

LATENCY_DIGITS = 6
_PHASE_WORDS = {
    Phase.COLD: "cold start",
    Phase.WARMUP: "warm-up",
    Phase.MANUAL: "by hand",
}


def phase_in_words(phase: int) -> str:
    return _PHASE_WORDS.get(Phase(phase), Phase(phase).name.lower().replace("_", " "))


@dataclass(frozen=True)
class Rows:
    recorded: NDArray[np.void]
    table: InferenceTable
    energies_j: NDArray[np.float64]
    margins_j: NDArray[np.float64]
    latency: Mapping[str, Figure]

    def __len__(self) -> int:
        return len(self.recorded)

    def class_name(self, index: int) -> str:
        classes = self.table.classes
        return "" if index < 0 else classes[index] if index < len(classes) else str(index)

    def describe(self, row: int) -> str:
        recorded, energy_j, margin_j = self.recorded[row], self.energies_j[row], self.margins_j[row]
        truth, said = (self.class_name(at[row]) for at in (self.table.label, self.table.prediction))
        parts = [f"Inference {row}", phase_in_words(recorded["phase"])]
        if recorded["count"] > 1:
            parts.append(f"each of {recorded['count']:,}")
        if np.isfinite(self.table.latency_s[row]):
            parts.append(reading(self.table.latency_s[row], "s", LATENCY_DIGITS))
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


def live_rows(recorded: NDArray[np.void], setup: Setup) -> Rows:
    """Predictions and energies need the whole session, so they are unknown until it ends."""
    unknown = np.full(len(recorded), np.nan)
    table = InferenceTable(
        classes=setup.dataset.classes if setup.dataset else (),
        label=recorded["label"],
        prediction=recorded["prediction"],
        score=unknown,
        latency_s=row_latencies_s(recorded, setup),
    )
    return Rows(recorded, table, unknown, unknown, latency_figures(recorded, setup))
