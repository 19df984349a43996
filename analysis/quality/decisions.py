"""A model's answers, at the threshold by which it is judged."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analysis.quality.predictions import Predictions, Scoring


class ThresholdSource(StrEnum):
    MODEL = "model"  # Its own rule.
    STATED = "stated"
    TUNED = "tuned"  # The cheapest, since its gain on held-out inputs is real.


@dataclass(frozen=True)
class Decisions:
    predictions: Predictions
    positive: int | None
    scoring: Scoring | None
    threshold: float | None
    answers: NDArray[np.intp] | None  # When tuned, by thresholds that other inputs chose.
    source: ThresholdSource = ThresholdSource.MODEL

    @classmethod
    def by_own_rule(cls, predictions: Predictions, positive: int | None) -> Self:
        scoring = predictions.scoring(positive)
        default = scoring.default_threshold if scoring else None
        return cls(predictions, positive, scoring, default, predictions.answers)

    def at(self, threshold: float, source: ThresholdSource) -> Self:
        """Unchanged if there is no score to apply it to."""
        if self.scoring is None:
            return self
        answers = self.scoring.decide(threshold)
        return replace(self, threshold=threshold, answers=answers, source=source)

    def applied_to(self, predictions: Predictions) -> Self:
        """The same rule, on other inputs of the same model."""
        own = self.by_own_rule(predictions.scoring_for(self.predictions.score_class), self.positive)
        if self.source is ThresholdSource.MODEL or self.threshold is None:
            return own
        return own.at(self.threshold, self.source)

    @property
    def why_no_answers(self) -> str:
        if self.scoring is None:
            return "the score names no class: give the positive class"
        return "the score has no default threshold: give one"


def fold_name(name: str) -> str:
    """The same for names that differ only in letter case and width."""
    return unicodedata.normalize("NFKC", name).casefold()


def find_class(name: str | None, classes: Sequence[str]) -> int | None:
    """By its exact name, or else whatever its letter case and width."""
    if name is None or name in classes:
        return None if name is None else classes.index(name)
    folded = [fold_name(each) for each in (*classes, name)]
    return folded.index(folded[-1]) if folded[:-1].count(folded[-1]) == 1 else None
