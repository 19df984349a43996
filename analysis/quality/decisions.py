"""A model's answers under the requirements' positive class and threshold."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.quality.predictions import Predictions, Scoring
from analysis.requirements import Requirements


@dataclass(frozen=True)
class Decisions:
    predictions: Predictions
    positive: int | None
    scoring: Scoring | None
    threshold: float | None
    answers: NDArray[np.intp] | None

    def applied_to(self, predictions: Predictions) -> "Decisions":
        """The same rule, on other inputs of the same model."""
        predictions = predictions.scoring_for(self.predictions.score_class)
        scoring, answers = predictions.scoring(self.positive), predictions.answers
        if scoring and self.threshold is not None and self.answers is not self.predictions.answers:
            answers = scoring.decide(self.threshold)
        return Decisions(predictions, self.positive, scoring, self.threshold, answers)

    @property
    def why_no_answers(self) -> str:
        if self.scoring is None:
            return "the score names no class: give the positive class"
        return "the score has no default threshold: give one"


def find_class(name: str | None, classes: Sequence[str]) -> int | None:
    """By its exact name, or else whatever its letter case and width."""
    if name is None or name in classes:
        return None if name is None else classes.index(name)
    folded = [unicodedata.normalize("NFKC", each).casefold() for each in (*classes, name)]
    return folded.index(folded[-1]) if folded[:-1].count(folded[-1]) == 1 else None


def choose_positive(predictions: Predictions, requirements: Requirements) -> int | None:
    """The stated class. Of two classes otherwise the scored one, "1", or the rarer."""
    if requirements.positive is not None or len(predictions.classes) != 2:
        return find_class(requirements.positive, predictions.classes)
    if predictions.score_class is not None:
        return predictions.score_class
    if set(predictions.classes) == {"0", "1"}:
        return predictions.classes.index("1")
    return int(predictions.counts[1] <= predictions.counts[0])


def decide(predictions: Predictions, positive: int | None, requirements: Requirements) -> Decisions:
    predictions = predictions.scoring_for(find_class(requirements.positive, predictions.classes))
    scoring = predictions.scoring(positive)
    if scoring and isinstance(requirements.threshold, float):
        answers = scoring.decide(requirements.threshold)
        return Decisions(predictions, positive, scoring, requirements.threshold, answers)
    default = scoring.default_threshold if scoring else None
    return Decisions(predictions, positive, scoring, default, predictions.answers)
