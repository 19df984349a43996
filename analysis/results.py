"""The evaluation that the terminal, JSON, the PDF and the window all show."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from analysis.application.battery import FieldUse
from analysis.catalogue import FIGURES
from analysis.cost.pricing import Pricing
from analysis.inferences import InferenceTable
from analysis.limit_syntax import Limit
from analysis.quality.decisions import Decisions, ThresholdSource
from analysis.quality.predictions import Scoring
from analysis.requirements import Requirements
from analysis.session import SessionAnalysis
from core.figure import Figure
from metrics.estimate import Estimate
from metrics.outcomes import Population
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
    positive_is_guess: bool  # Then no limit that depends on it is judged.
    confusion: NDArray[np.int64] | None  # [what it was, what was said]. None with no threshold.
    per_class: tuple[ClassQuality, ...]  # At the dataset's balance of classes.
    overall: ClassQuality  # The mean over the classes that are present.
    curves: Curves | None  # Of the positive class, else the mean over classes.
    decisions: Decisions  # On the inputs that have a label.
    population: Population
    advice: str  # Which metric should lead, and why.
    is_balanced: bool  # In the field, the classes are about equally common.

    @property
    def scoring(self) -> Scoring | None:
        """What a threshold applies to."""
        return self.decisions.scoring

    @property
    def threshold(self) -> float | None:
        """The one at which the model is judged."""
        return self.decisions.threshold

    @property
    def threshold_source(self) -> ThresholdSource:
        return self.decisions.source


@dataclass(frozen=True)
class PricedError:
    words: str  # "stranger taken for family"
    count: int
    price: float
    total: float
    per_decision: float  # At field prevalence.
    outcome: str  # "TP", "FP", "TN" or "FN", or nothing without a positive class.


@dataclass(frozen=True)
class Tuning:
    """Cost against threshold. Its figures are `threshold.*` and `cost.tuned`."""

    thresholds: NDArray[np.float64]  # Rising.
    cost_per_decision: NDArray[np.float64]
    held_out: NDArray[np.intp]  # Each input's answer, at a threshold that other inputs chose.
    default_cost: Figure  # Per decision, as the model decides by itself.
    real_gain: bool
    text: str


@dataclass(frozen=True)
class Cost:
    pricing: Pricing
    population: Population
    errors: tuple[PricedError, ...]  # Every priced cell, the most expensive in the field first.
    unpriced: tuple[str, ...]  # The errors that occurred and have no price, in words.
    tuning: Tuning | None


@dataclass(frozen=True)
class SessionEvaluation:
    analysis: SessionAnalysis  # All that depends on the session alone.
    figures: Mapping[str, Figure]  # Every name in the catalogue, and those of its states.
    quality: Quality | None
    cost: Cost | None
    field: FieldUse
    decisions: Decisions | None  # On the labelled inputs, or on all if none has a label.
    warnings: tuple[str, ...]  # What a reader must know before trusting the figures.
    checks: tuple[LimitCheck, ...] = ()
    verdict: Verdict = Verdict.UNKNOWN

    def figure(self, name: str) -> Figure:
        """Also of a state that only other sessions have."""
        return self.figures[name] if name in self.figures else FIGURES[name].absent()

    def estimate(self, name: str) -> Estimate | None:
        """The errors behind a figure, if a meter gave it."""
        energy, application = self.analysis.energy, self.analysis.application
        if name == "efficiency.tops_per_watt" and (efficiency := self.figures[name].value):
            spent = energy.estimates["energy.per_inference"]
            return spent.through(lambda energy_j: efficiency * spent.value / energy_j)
        found = (energy.estimates, application.estimates, self.field.estimates)
        return next((estimates[name] for estimates in found if name in estimates), None)

    @cached_property
    def inferences(self) -> InferenceTable:
        """With the answers that the figures rest on."""
        table, predictions = self.analysis.inferences, self.analysis.row_predictions
        if predictions is None or self.decisions is None:
            return table
        return table.answered(self.decisions.applied_to(predictions), self.decisions)

    @property
    def name(self) -> str:
        return self.analysis.name

    @cached_property
    def errors_have_a_price(self) -> bool:
        prices = self.cost.pricing.prices if self.cost else None
        return prices is not None and bool(prices.any())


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
    relative_uncertainty: float | None
    is_better: bool | None  # None if it may be chance, or if neither way is better.


@dataclass(frozen=True)
class Sensitivity:
    session: str
    baseline: str
    tags: Mapping[str, tuple[str | None, str | None]]  # Those that differ: baseline's, then own.
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Comparison:
    objectives: tuple[str, ...]  # The figures behind the front; the one that ranks comes first.
    pareto: tuple[str, ...]
    recommended: str | None
    runner_up: str | None
    too_close_to_call: bool
    rivals: tuple[str, ...]  # The sessions that the recommended one is not shown to beat.
    headline: str  # "Recommended: small"
    explanation: str
    reasons_against: Mapping[str, str]
    crossovers: tuple[str, ...]  # The cost ratios at which the winner changes.
    differences: tuple[Difference, ...]
    baseline: str | None = None  # A session, or a folder of them.
    changes_were_asked_for: bool = False  # By a chosen baseline, or by tags that differ.
    sensitivity: tuple[Sensitivity, ...] = ()


@dataclass(frozen=True)
class SweepPoint:
    session: str
    settings: str  # "1.8 V, 160 MHz"
    latency: Figure
    energy: Figure  # Over one period with sleep, where the sleep is known.
    verdict: Verdict


@dataclass(frozen=True)
class SweepResult:
    name: str
    latency_figure: str
    energy_figure: str
    period_s: float
    points: tuple[SweepPoint, ...]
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
    sweeps: tuple[SweepResult, ...]
    drift: tuple[Drift, ...]
    alarms: tuple[str, ...]  # Limits on drift that were broken or could not be judged.
    warnings: tuple[str, ...]  # About the comparison; each session has its own.
    baselines: Mapping[str, SessionEvaluation]  # By session.
    missing_runs: tuple[str, ...] = ()  # Baselines with no new run, where there are limits to meet.
    requirements_path: Path | None = None

    @property
    def passed(self) -> bool:
        """Every session meets every limit, no run is missing, and no alarm is raised."""
        all_pass = all(each.verdict is Verdict.PASS for each in self.sessions)
        return all_pass and not (self.alarms or self.missing_runs)

    @property
    def simulated(self) -> bool:
        return any(each.analysis.setup.origin is Origin.SIMULATED for each in self.sessions)
