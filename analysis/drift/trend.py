"""How one model's recall, precision, cost and scores move over time."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from statistics import NormalDist

from analysis.compare.differences import within_uncertainty
from analysis.cost.pricing import price_classes
from analysis.drift.periods import Series, find_series
from analysis.formatting import format_brief, format_percent, join_words, sentence
from analysis.quality.decisions import choose_positive, decide
from analysis.requirements import DriftLimits, Requirements
from analysis.results import Comparison, Drift, DriftPeriod, SessionEvaluation, Verdict
from analysis.session import SessionAnalysis
from core.figure import Figure
from metrics.classification import class_scores, confusion, macro_scores
from metrics.intervals import Z_95
from metrics.propagation import derive
from metrics.shift import score_shift

# Each field of a period, and the figure whose format it takes.
TRENDS = {
    "recall": "accuracy.recall",
    "precision": "accuracy.precision",
    "cost": "cost.per_decision",
}


def format_date(moment: datetime, periods: Sequence[DriftPeriod]) -> str:
    """With the time of day only where the date would not tell the periods apart."""
    is_daily = len({period.start.date() for period in periods}) == len(periods)
    return moment.strftime("%Y-%m-%d" if is_daily else "%Y-%m-%d %H:%M")


def evaluate_drift(
    analyses: Sequence[SessionAnalysis], requirements: Requirements
) -> tuple[tuple[Drift, ...], tuple[str, ...]]:
    """Each series in time, and all alarms."""
    limits = requirements.drift or DriftLimits()
    found = []
    for series in find_series(analyses, requirements):
        periods = tuple(_periods(series, requirements))
        alarms = tuple(_alarms(periods, limits, join_words(series.sessions, 3)))
        found.append(Drift(series.sessions, periods, _trend(periods), alarms))
    if not found and limits.sets_a_limit:
        return (), (
            "Drift cannot be judged: it needs timed predictions over more than one period, "
            "or sessions of one model from different days.",
        )
    return tuple(found), tuple(alarm for drift in found for alarm in drift.alarms)


def lead_with_drift(
    comparison: Comparison,
    sessions: Sequence[SessionEvaluation],
    drift: Sequence[Drift],
    alarms: Sequence[str],
    limits: DriftLimits,
) -> Comparison:
    """A report on one model over time has no model to choose, so drift is its verdict."""
    is_one_model = len(sessions) == 1 or (
        len(drift) == 1 and len(drift[0].sessions) == len(sessions)
    )
    if not is_one_model or any(one.verdict is not Verdict.PASS for one in sessions):
        return comparison
    trend = drift[0].trend if drift else "There is only one period to look at."
    quiet = "No drift alarm" if limits.sets_a_limit else "No limit on drift was set"
    headline = "Drift alarm" if alarms else quiet
    return replace(comparison, headline=headline, explanation=trend, too_close_to_call=False)


def _periods(series: Series, requirements: Requirements) -> Iterator[DriftPeriod]:
    first = series.periods[0].predictions
    positive = choose_positive(first, requirements)
    name = None if positive is None else first.classes[positive]
    reference = decide(first, positive, requirements).predictions.scores(positive)
    for period in series.periods:
        classes = period.predictions.classes
        positive = classes.index(name) if name in classes else None
        decisions = decide(period.predictions, positive, requirements)
        labels, scores = period.predictions.labels, decisions.predictions.scores(positive)
        shift = Figure.unknown("", "no scores were recorded")
        if period is series.periods[0] and scores is not None:
            shift = Figure(0.0, "", n=len(scores))
        elif reference is not None and scores is not None:
            shift = score_shift(reference, scores)
        recall = precision = cost = Figure.unknown("", "it needs labels and answers")
        if decisions.answers is not None and (labelled := labels >= 0).any():
            matrix = confusion(labels[labelled], decisions.answers[labelled], len(classes))
            cost = price_classes(classes, requirements).per_decision(matrix)
            if name is None:
                precision, recall, _ = macro_scores(matrix)
            elif positive is not None:
                precision, recall, _ = class_scores(matrix, positive)
        yield DriftPeriod(period.start, len(labels), recall, precision, cost, shift)


def _trend(periods: Sequence[DriftPeriod]) -> str:
    first, last = periods[0], periods[-1]
    moves = []
    for field, name in TRENDS.items():
        before, after = getattr(first, field), getattr(last, field)
        change = derive(operator.sub, "", after, before)
        if change.value is not None:
            chance = " (within chance)" if within_uncertainty(change) else ""
            ends = f"{format_brief(before, name)} to {format_brief(after, name)}"
            moves.append(f"{field} went from {ends}{chance}")
    if last.score_shift.value is not None:
        chance = " (within chance)" if within_uncertainty(last.score_shift) else ""
        moves.append(f"the scores shifted by {format_brief(last.score_shift)}{chance}")
    dates = " to ".join(format_date(period.start, periods) for period in (first, last))
    return sentence(f"from {dates}, {join_words(moves) or 'nothing could be followed'}")


def _alarms(periods: Sequence[DriftPeriod], limits: DriftLimits, who: str) -> Iterator[str]:
    for field, limit, words in (
        ("recall", limits.recall_drop, "drop in recall"),
        ("precision", limits.precision_drop, "drop in precision"),
        ("cost", limits.cost_rise, "rise in cost"),
        ("score_shift", limits.score_shift, "shift in the scores"),
    ):
        if limit is None:
            continue
        first = getattr(periods[0], field)
        later = [(p, getattr(p, field)) for p in periods[1:] if getattr(p, field).value is not None]
        if first.value is None or not later:
            reason = first.reason or getattr(periods[-1], field).reason
            yield f"Drift of {who}: the {words} cannot be judged, since {reason}."
            continue
        # One period that is surely over the limit says more than a worse one that may be chance.
        over = [
            (not _may_be_chance(field, first, figure, len(later)), size, period.start)
            for period, figure in later
            if (size := _worsening(field, first.value, figure.value)) > limit + 1e-12
        ]
        if over:
            is_sure, size, start = max(over)
            yield (
                f"Drift of {who}: the {words} is {_format_size(field, size)} in the period from "
                f"{format_date(start, periods)}, over the limit of {_format_size(field, limit)}"
                f"{'' if is_sure else ', though chance could explain it'}."
            )


def _may_be_chance(field: str, first: Figure, later: Figure, looks: int) -> bool:
    """The worst of many periods strays further than any one, so the margin widens (Bonferroni)."""
    change = later if field == "score_shift" else derive(operator.sub, "", later, first)
    widening = NormalDist().inv_cdf(1 - 0.025 / looks) / Z_95
    return abs(change.value or 0) <= (change.uncertainty or 0) * widening


def _format_size(field: str, size: float) -> str:
    if field == "score_shift":
        return f"{size:.3g}"
    return format_percent(size) if size < float("inf") else "unbounded"


def _worsening(field: str, first: float, later: float) -> float:
    if field == "cost" and first == 0:
        return float("inf") if later > 0 else 0.0
    if field == "cost":
        return (later - first) / abs(first)
    return later if field == "score_shift" else first - later
