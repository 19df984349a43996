"""How one model's recall, precision, cost and scores move over time."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from analysis.compare.differences import within_uncertainty
from analysis.drift.periods import ModelHistory, find_histories
from analysis.formatting import format_brief, format_percent, join_words, sentence
from analysis.quality.classification import matrix_figures
from analysis.quality.decisions import find_class
from analysis.requirements import DriftLimits, Requirements
from analysis.resolved import TaskRequirements, in_the_field
from analysis.results import Comparison, Drift, DriftPeriod, SessionEvaluation, Verdict
from analysis.session import SessionAnalysis
from core.figure import Figure
from metrics.cost import expected_cost
from metrics.intervals import Z_95
from metrics.outcomes import Population
from metrics.propagation import bounds, derive
from metrics.shift import score_shift

_FALSE_ALARMS = 0.05  # Of reports on steady data, over all limits and periods together.
_MOST_TESTED_PERIODS = 30  # The worst, of those over a limit.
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
    analyses: Sequence[SessionAnalysis],
    tasks: Mapping[str, TaskRequirements],
    requirements: Requirements,
) -> tuple[tuple[Drift, ...], tuple[str, ...]]:
    """Each model's history, and all alarms."""
    limits = requirements.drift or DriftLimits()
    found = []
    for history in find_histories(analyses, requirements):
        names = tuple(session.name for session in history.sessions)
        results = _Results.of(history, tasks[names[0]])
        periods = tuple(
            DriftPeriod(period.start, len(period.predictions), **results.figures(at, at + 1))
            for at, period in enumerate(history.periods)
        )
        alarms = tuple(_alarms(periods, results, limits, join_words(names, 3)))
        found.append(Drift(names, periods, _trend(periods), alarms))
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


@dataclass(frozen=True)
class _Results:
    """What the model answered in each period, so that periods can be taken together."""

    task: TaskRequirements
    classes: tuple[str, ...]
    cells: list[NDArray[np.intp]]  # Of the confusion matrix, for each labelled input.
    scores: list[NDArray[np.float64] | None]

    @classmethod
    def of(cls, history: ModelHistory, task: TaskRequirements) -> "_Results":
        names = (name for period in history.periods for name in period.predictions.classes)
        classes, cells, scores = tuple(dict.fromkeys(names)), [], []
        for period in history.periods:
            decisions = task.decide(period.predictions, history.sessions[0])
            found, answers = decisions.predictions, decisions.answers
            scores.append(found.scores(decisions.positive))
            if answers is None:
                cells.append(np.empty(0, np.intp))
            else:
                truths, said = (found.renumbered(each, classes) for each in (found.labels, answers))
                cells.append((truths * len(classes) + said)[truths >= 0])
        return cls(task, classes, cells, scores)

    def figures(self, start: int, stop: int) -> dict[str, Figure]:
        """Of these periods together. The scores' shift is from the first period."""
        shift = Figure.unknown("", "no scores were recorded")
        if self.scores[0] is not None:
            shift = self.shift(1, start, stop) if start else Figure(0.0, "", n=len(self.scores[0]))
        return self.quality(start, stop) | {"score_shift": shift}

    def shift(self, reference_stop: int, start: int, stop: int) -> Figure:
        before, after = (
            [each for each in part if each is not None]
            for part in (self.scores[:reference_stop], self.scores[start:stop])
        )
        if not before or not after:
            return Figure.unknown("", "no scores were recorded")
        return score_shift(np.concatenate(before), np.concatenate(after))

    def quality(self, start: int, stop: int) -> dict[str, Figure]:
        size, task = len(self.classes), self.task
        matrix = np.bincount(np.concatenate(self.cells[start:stop]), minlength=size**2)
        matrix = matrix.reshape(size, size)
        counts, positive = matrix.sum(axis=1), find_class(task.positive, self.classes)
        if not counts.any() or (task.positive and positive is None):
            return dict.fromkeys(TRENDS, Figure.unknown("", "it needs labels and answers"))
        dataset, pricing = Population.of(counts, {}), task.pricing(self.classes)
        field = in_the_field(self.classes, dataset, task.prevalence)
        found = matrix_figures(matrix, positive, dataset if isinstance(field, str) else field)
        precision, cost = found["accuracy.precision"], Figure.unknown("", pricing.why_no_prices)
        if isinstance(field, str):
            precision = cost = Figure.unknown("", field)
        elif pricing.prices is not None:
            cost = expected_cost(matrix, pricing.prices, field, pricing.currency)
        return {"recall": found["accuracy.recall"], "precision": precision, "cost": cost}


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


def _alarms(
    periods: Sequence[DriftPeriod], results: _Results, limits: DriftLimits, who: str
) -> Iterator[str]:
    task = results.task
    # With no positive class stated, a drop in either class is watched for.
    positives = results.classes if task.positive_is_guess else (task.positive,)
    watched = [
        (field, limit, words + f" of {name}" * bool(name), name or task.positive)
        for field, limit, words, names in (
            ("recall", limits.recall_drop, "drop in recall", positives),
            ("precision", limits.precision_drop, "drop in precision", positives),
            ("cost", limits.cost_rise, "rise in cost", (None,)),
            ("score_shift", limits.score_shift, "shift in the scores", (None,)),
        )
        if limit is not None
        for name in names
    ]
    # The worst of many looks strays further than any one, so the margin widens (Bonferroni).
    looks = max(len(watched) * (2 * len(periods) - 3), 2)
    widening = NormalDist().inv_cdf(1 - _FALSE_ALARMS / looks) / Z_95
    for field, limit, words, positive in watched:
        results = replace(results, task=replace(task, positive=positive))
        first, *later = (
            getattr(period, field)
            if positive == task.positive
            else results.quality(at, at + 1)[field]
            for at, period in enumerate(periods)
        )
        reason = first.reason or (later[-1].reason if all(o.value is None for o in later) else None)
        if reason:
            yield f"Drift of {who}: the {words} cannot be judged, since {reason}."
            continue
        over = [
            (size, at)
            for at, figure in enumerate(later, 1)
            if figure.value is not None
            and (size := _worsening(field, first.value or 0, figure.value)) > limit + 1e-12
        ]
        for size, at in sorted(over, reverse=True)[:_MOST_TESTED_PERIODS]:
            if _is_beyond_chance(results, field, at, widening):
                yield (
                    f"Drift of {who}: the {words} is {_format_size(field, size)} in the period "
                    f"from {format_date(periods[at].start, periods)}, over the limit of "
                    f"{_format_size(field, limit)} and more than chance explains."
                )
                break


def _is_beyond_chance(results: _Results, field: str, at: int, widening: float) -> bool:
    """Whether this period, alone or with all that follow, is worse than those before it."""
    for stop in {at + 1, len(results.cells)}:
        if field == "score_shift":
            shift = results.shift(at, at, stop)
            worse, arm = shift.value, shift.uncertainty
        else:
            pair = results.quality(at, stop)[field], results.quality(0, at)[field]
            change = derive(operator.sub, "", *(pair if field == "cost" else pair[::-1]))
            worse, arm = change.value, (change.value or 0) - (bounds(change) or (0, 0))[0]
        if worse is not None and arm is not None and worse > arm * widening:
            return True
    return False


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
