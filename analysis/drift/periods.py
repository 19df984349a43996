"""One model's predictions, cut into periods: dated sessions, or stretches of timed predictions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np

from analysis.quality.predictions import Predictions
from analysis.requirements import Requirements
from analysis.session import SessionAnalysis
from core.errors import InputError
from recordings.contents import Origin

MAX_PERIODS = 1000
_DAY_S = 86400
_USUAL_PERIODS_S = (60, 3600, _DAY_S, 7 * _DAY_S, 30 * _DAY_S, 365 * _DAY_S)
_MOST_USUAL_PERIODS = 26
_LEAST_USUAL_INPUTS = 100
_LEAST_USUAL_OF_A_CLASS = 30


@dataclass(frozen=True)
class Period:
    start: datetime
    predictions: Predictions


@dataclass(frozen=True)
class ModelHistory:
    sessions: tuple[SessionAnalysis, ...]
    periods: tuple[Period, ...]


def find_histories(
    analyses: Sequence[SessionAnalysis], requirements: Requirements
) -> Iterator[ModelHistory]:
    by_model = defaultdict(list)
    for analysis in analyses:
        if analysis.predictions:
            by_model[analysis.model_id].append(analysis)
    for model_id, members in by_model.items():
        # Sessions that name no model are taken for one only if the requirements ask about drift.
        if (model_id or requirements.drift) and (history := _dated_sessions(members)):
            yield history
            continue
        period_s = requirements.drift.period if requirements.drift else None
        for analysis in members:
            if len(periods := _timed_periods(analysis, period_s)) > 1:
                yield ModelHistory((analysis,), periods)


def _timed(analysis: SessionAnalysis) -> Predictions | None:
    """A bench run goes through a stored dataset, so its times say nothing of drift."""
    if analysis.predictions is None or analysis.setup.origin is not Origin.IMPORTED:
        return None
    return analysis.predictions.take(np.isfinite(analysis.predictions.times_s)) or None


def _extent_s(analysis: SessionAnalysis) -> tuple[float, float] | None:
    if "date" in analysis.tags:
        try:
            date = datetime.fromisoformat(analysis.tags["date"])
        except ValueError as error:
            raise InputError(
                f'The date tag of {analysis.name}, "{analysis.tags["date"]}", '
                "must be written like 2025-03-31."
            ) from error
        return (date.replace(tzinfo=date.tzinfo or UTC).timestamp(),) * 2
    if timed := _timed(analysis):
        return float(timed.times_s.min()), float(timed.times_s.max())
    started = analysis.setup.started
    return (started.timestamp(),) * 2 if started else None


def _dated_sessions(members: Sequence[SessionAnalysis]) -> ModelHistory | None:
    """Sessions that follow one another, on different days."""
    if len(members) < 2:
        return None
    dated = [(extent, each) for each in members if (extent := _extent_s(each))]
    dated.sort(key=lambda pair: pair[0])
    extents = [extent for extent, _ in dated]
    if len(dated) < 2 or any(
        after[0] < before[1] or after[0] - before[0] < _DAY_S / 2
        for before, after in pairwise(extents)
    ):
        return None
    periods = tuple(
        Period(datetime.fromtimestamp(extent[0], UTC), each.predictions)
        for extent, each in dated
        if each.predictions
    )
    return ModelHistory(tuple(each for _, each in dated), periods)


def _timed_periods(analysis: SessionAnalysis, period_s: float | None) -> tuple[Period, ...]:
    timed = _timed(analysis)
    if timed is None:
        return ()
    first_s, span_s = float(timed.times_s.min()), float(np.ptp(timed.times_s))
    if period_s is None:
        most = min(_MOST_USUAL_PERIODS, len(timed) // _LEAST_USUAL_INPUTS)
        if np.count_nonzero(timed.counts) == 2:  # Recall rests on the rarer class alone.
            most = min(most, int(timed.counts[timed.counts > 0].min()) // _LEAST_USUAL_OF_A_CLASS)
        most = max(most, 2)
        fitting = [length for length in _USUAL_PERIODS_S if span_s / length < most]
        period_s = fitting[0] if fitting else _USUAL_PERIODS_S[-1]
        if span_s > 0 and period_s > span_s and period_s != _USUAL_PERIODS_S[0]:
            period_s = span_s / most * (1 + 1e-9)
    if span_s / period_s > MAX_PERIODS:
        raise InputError(
            f"The drift period cuts {analysis.name} into more than {MAX_PERIODS:,} periods. "
            'Give a longer one, such as period = "7 d".'
        )
    numbers = (timed.times_s - first_s) // period_s
    found, counts = np.unique(numbers, return_counts=True)
    if len(found) > 2 and counts[-1] < np.median(counts) / 4:
        numbers = numbers.clip(max=found[-2])  # A stub's figures would be noise, and raise alarms.
    return tuple(
        Period(
            datetime.fromtimestamp(first_s + number * period_s, UTC), timed.take(numbers == number)
        )
        for number in np.unique(numbers)
    )
