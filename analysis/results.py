"""The evaluation that the terminal, JSON, the PDF and the window all show."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analysis.inferences import InferenceTable
from analysis.quality.decisions import Decisions
from analysis.quality.predictions import Scoring
from analysis.requirements import Limit, Requirements
from analysis.session import SessionAnalysis
from core.figure import Figure
from metrics.ranking import Curves
from recordings.contents import Origin


class Verdict(StrEnum):
    """From best to worst. Only the first passes."""

    PASS = "pass"
    MARGINAL = "marginal"  # The interval straddles the limit.
    UNKNOWN = "unknown"
    FAIL = "fail"


@dataclass(frozen=True)
class LimitCheck:
    limit: Limit
    figure: Figure
    verdict: Verdict
    text: str  # "P99 latency of 61.2 ms fails the limit of ≤ 50 ms"
    bound: float | None  # In the figure's unit. None if it counts from a baseline that is unknown.


@dataclass(frozen=True)
class ClassQuality:
    name: str
    count: int
    precision: Figure
    recall: Figure
    f1: Figure
    auc: Figure


@dataclass(frozen=True)
class Quality:
    """Of a model that names a class."""

    classes: tuple[str, ...]
    positive: str | None
    confusion: NDArray[np.int64] | None  # [what it was, what was said]. None with no threshold.
    answers: NDArray[np.intp] | None  # For the inputs that have a label.
    per_class: tuple[ClassQuality, ...]
    overall: ClassQuality  # The mean over the classes that are present.
    curves: Curves | None  # Of the positive class, else the mean over classes.
    scoring: Scoring | None  # What a threshold applies to.
    threshold: float | None  # The one in force.
    advice: str  # Which metric should lead, and why.
    is_balanced: bool  # In the field, the classes are about equally common.


@dataclass(frozen=True)
class PricedError:
    words: str  # "stranger taken for family"
    count: int
    price: float
    total: float
    per_decision: float  # At field prevalence.


@dataclass(frozen=True)
class Tuning:
    """Cost against threshold. Its figures are `threshold.*` and `cost.tuned`."""

    thresholds: NDArray[np.float64]  # Rising.
    cost_per_decision: NDArray[np.float64]
    default_cost: Figure  # Per decision, as the model decides by itself.
    real_gain: bool
    text: str


@dataclass(frozen=True)
class Cost:
    prices: NDArray[np.float64]  # Laid out as the confusion matrix.
    prevalence: NDArray[np.float64]  # In the field, by class.
    input_costs: NDArray[np.float64] | None  # Their mean is the errors' cost per decision.
    errors: tuple[PricedError, ...]  # Every priced cell, dearest in the field first.
    tuning: Tuning | None


@dataclass(frozen=True)
class SessionEvaluation:
    analysis: SessionAnalysis  # All that depends on the session alone.
    figures: Mapping[str, Figure]  # Every name in the catalogue.
    quality: Quality | None
    cost: Cost | None
    checks: tuple[LimitCheck, ...]
    verdict: Verdict
    warnings: tuple[str, ...]  # What a reader must know before trusting the figures.
    decisions: Decisions | None = None  # On the labelled inputs, if there are any.

    @cached_property
    def inferences(self) -> InferenceTable:
        """With the answers that the figures rest on."""
        table, predictions = self.analysis.inferences, self.analysis.row_predictions
        if predictions is None or self.decisions is None:
            return table
        return table.answered(self.decisions.applied_to(predictions))

    @property
    def name(self) -> str:
        return self.analysis.name

    @property
    def errors_have_a_price(self) -> bool:
        return self.cost is not None and bool(self.cost.prices.any())


@dataclass(frozen=True)
class Difference:
    """Something that was not the same for all sessions, besides the model."""

    aspect: str
    values: Mapping[str, str | None]  # By session; None where it was not recorded.


@dataclass(frozen=True)
class Change:
    figure: str
    difference: Figure
    relative: float | None
    within_uncertainty: bool


@dataclass(frozen=True)
class Sensitivity:
    session: str
    tags: Mapping[str, tuple[str | None, str | None]]  # Those that differ: baseline's, then own.
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Comparison:
    objectives: tuple[str, ...]  # The figures behind the front; the one that ranks comes first.
    pareto: tuple[str, ...]
    recommended: str | None
    runner_up: str | None
    too_close_to_call: bool
    headline: str  # "Recommended: small"
    explanation: str
    reasons_against: Mapping[str, str]
    crossovers: tuple[str, ...]  # The cost ratios at which the winner changes.
    differences: tuple[Difference, ...]
    baseline: str | None
    changes_were_asked_for: bool  # By a chosen baseline, or by tags that differ.
    sensitivity: tuple[Sensitivity, ...]


@dataclass(frozen=True)
class OperatingPoint:
    session: str
    settings: str  # "1.8 V, 160 MHz"
    latency: Figure
    energy: Figure  # Over one period, sleep included.
    verdict: Verdict  # Against the limits on latency.


@dataclass(frozen=True)
class Sweep:
    name: str
    latency_figure: str
    period_s: float
    points: tuple[OperatingPoint, ...]
    best: str | None
    text: str


@dataclass(frozen=True)
class DriftPeriod:
    start: datetime
    count: int
    recall: Figure
    precision: Figure
    cost: Figure  # Per decision.
    score_shift: Figure  # From the first period.


@dataclass(frozen=True)
class Drift:
    sessions: tuple[str, ...]
    periods: tuple[DriftPeriod, ...]
    trend: str
    alarms: tuple[str, ...]


@dataclass(frozen=True)
class Evaluation:
    requirements: Requirements
    sessions: tuple[SessionEvaluation, ...]
    comparison: Comparison
    sweeps: tuple[Sweep, ...]
    drift: tuple[Drift, ...]
    alarms: tuple[str, ...]  # Limits on drift that were broken or could not be judged.
    warnings: tuple[str, ...]  # About the comparison; each session has its own.

    @property
    def passed(self) -> bool:
        """Every session meets every limit, and no alarm is raised."""
        return not self.alarms and all(each.verdict is Verdict.PASS for each in self.sessions)

    @property
    def simulated(self) -> bool:
        return any(each.analysis.setup.origin is Origin.SIMULATED for each in self.sessions)
