"""The one table of a session's inferences, which the window, the CSV and the report all read."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.quality.decisions import choose_positive, decide
from analysis.quality.predictions import read_predictions
from analysis.requirements import Requirements
from analysis.resources.latency import row_latencies_s, rows_for_latency
from recordings.contents import Phase
from recordings.session import Session


@dataclass(frozen=True)
class InferenceTable:
    """An entry for every row. -1 and NaN stand for unknown."""

    classes: tuple[str, ...]
    label: NDArray[np.intp]
    prediction: NDArray[np.intp]
    score: NDArray[np.float64]  # What a threshold applies to, else the highest output.
    latency_s: NDArray[np.float64]


def inference_table(session: Session, requirements: Requirements | None = None) -> InferenceTable:
    requirements, rows = requirements or Requirements(), session.inferences
    classes = session.setup.dataset.classes if session.setup.dataset else ()
    prediction, score = np.full(len(rows), -1, np.intp), np.full(len(rows), np.nan)
    if predictions := read_predictions(session, np.arange(len(rows))):
        classes = predictions.classes
        tested = predictions.take(rows["phase"][predictions.rows] == Phase.ACCURACY)
        decisions = decide(predictions, choose_positive(tested, requirements), requirements)
        if decisions.answers is not None:
            prediction[predictions.rows] = decisions.answers
        if (scores := decisions.predictions.scores(decisions.positive)) is not None:
            score[predictions.rows] = scores
    latency_s = row_latencies_s(rows_for_latency(session), session.setup)
    return InferenceTable(classes, rows["label"].astype(np.intp), prediction, score, latency_s)
