"""A model's real-valued answers against the dataset's targets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.quality.predictions import has_output, per_input, read_outputs
from core.figure import Figure
from metrics.regression import FitScore, fit_scores
from models.quantization import dequantize
from recordings.contents import DatasetArray
from recordings.session import Session

_NAMES = ("regression.mae", "regression.rmse", "regression.r2")


@dataclass(frozen=True)
class Regression:
    inputs: NDArray[np.int64]
    targets: NDArray[np.float64]  # [input, value]
    answers: NDArray[np.float64]
    recordings: NDArray[Any] | None
    scores: Mapping[str, FitScore]  # By figure.

    @property
    def figures(self) -> dict[str, Figure]:
        return {name: score.figure for name, score in self.scores.items()}


def analyse_regression(
    session: Session, rows: NDArray[np.intp], host: DatasetArray | None = None
) -> Regression | None:
    """Of the board's outputs, or of a model's on the host. None without targets."""
    rows = rows[has_output(session)[rows]]
    if rows.size == 0:
        return None
    found, stored = (
        read_outputs(session, rows, host),
        per_input(session, DatasetArray.TARGETS, rows),
    )
    if found is None or stored is None or found[0].size != stored.size:
        return None
    targets = stored.reshape(len(rows), -1).astype(np.float64)
    answers = dequantize(*found).reshape(targets.shape).astype(np.float64)
    known = np.isfinite(targets).all(axis=1)
    if not known.any():
        return None
    rows, targets, answers = rows[known], targets[known], answers[known]
    recordings = per_input(session, DatasetArray.RECORDINGS, rows)
    if np.isfinite(answers).all():
        scores = fit_scores(targets, answers, recordings)
    else:
        unknown = FitScore(Figure.unknown("", "some outputs are not numbers"), np.zeros(len(rows)))
        scores = (unknown, unknown, unknown)
    inputs = session.inferences["input_index"][rows]
    return Regression(inputs, targets, answers, recordings, dict(zip(_NAMES, scores, strict=True)))
