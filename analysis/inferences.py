"""The one table of a session's inferences, which the window, the CSV and the report all read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analysis.quality.decisions import Decisions
from analysis.resources.latency import (
    latency_figures,
    row_latencies_s,
    steady_latencies_s,
)
from core.figure import Figure
from recordings.contents import Setup


@dataclass(frozen=True)
class InferenceTable:
    """An entry for every row of the session. -1 and NaN stand for unknown.

    Latency and energy are those of one inference, also where a row is a batch.
    """

    rows: NDArray[np.void]  # As recorded.
    classes: tuple[str, ...]
    prediction: NDArray[np.intp]
    score: NDArray[np.float64]  # What a threshold applies to, else the highest output.
    latency_s: NDArray[np.float64]
    energy_j: NDArray[np.float64]
    energy_uncertainty_j: NDArray[np.float64]
    latency_figures: Mapping[str, Figure]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def label(self) -> NDArray[np.intp]:
        return self.rows["label"].astype(np.intp)

    @cached_property
    def steady_latencies_s(self) -> NDArray[np.float64]:
        """Those behind the percentiles, in rising order."""
        return steady_latencies_s(self.rows, self.latency_s)

    def answered(self, decisions: Decisions, judged: Decisions) -> "InferenceTable":
        """With the answers of `decisions`, except on the rows for which `judged` has its own."""
        predictions = decisions.predictions
        prediction, score = np.full(len(self), -1, np.intp), np.full(len(self), np.nan)
        for each in (decisions, judged):
            if each.answers is not None:
                prediction[each.predictions.rows] = each.answers
        if (scores := predictions.scores(decisions.positive)) is not None:
            score[predictions.rows] = scores
        return replace(self, classes=predictions.classes, prediction=prediction, score=score)


def table_of_rows(
    rows: NDArray[np.void], setup: Setup, untimed: NDArray[np.bool_] | None = None
) -> InferenceTable:
    """What the rows alone tell, as during a run. Answers and energy need the whole session.

    `untimed` marks the pulses whose width says nothing, since samples were lost in them.
    """
    unknown, latency_s = np.full(len(rows), np.nan), row_latencies_s(rows, setup)
    if untimed is not None:
        latency_s[untimed] = np.nan
    return InferenceTable(
        rows,
        setup.dataset.classes if setup.dataset else (),
        rows["prediction"].astype(np.intp),
        unknown,
        latency_s,
        unknown,
        unknown,
        latency_figures(rows, setup, latency_s),
    )
