from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.stats import ks_2samp

from core.errors import InputError
from core.workload import ModelFacts
from recordings.contents import Origin
from tests.analysis.sessions import analyse, from_matrix, judge

DAY_S = 86400
START_S = datetime(2025, 3, 1, tzinfo=UTC).timestamp()


def month(tmp_path, number, missed, sha256="abc", day=1):
    labels, answers = from_matrix([[890, 10], [missed, 100 - missed]])
    return analyse(
        tmp_path / f"{sha256}-{number}-{missed}.h5",
        labels=labels,
        answers=answers,
        model=ModelFacts("detector", sha256),
        started=datetime(2025, number, day, tzinfo=UTC),
    )


def timed_scores(tmp_path, shift):
    """Three weeks with no labels, in the last of which the scores move."""
    times_s = START_S + np.arange(2100) * DAY_S / 100
    scores = np.random.default_rng(0).normal(size=2100) + shift * (np.arange(2100) >= 1400)
    return scores, analyse(
        tmp_path / "log.h5",
        labels=np.full(2100, -1),
        outputs=scores[:, None],
        times_s=times_s,
        origin=Origin.IMPORTED,
        score_class="fault",
    )


def test_dated_sessions_of_one_model_show_a_trend_and_raise_an_alarm(tmp_path):
    sessions = [month(tmp_path, 3, 30), month(tmp_path, 1, 5), month(tmp_path, 2, 10)]
    evaluation = judge(
        *sessions, default_error_cost=1, drift={"recall_drop": "10 %", "cost_rise": "200 %"}
    )
    (drift,) = evaluation.drift
    assert [period.recall.value for period in drift.periods] == [0.95, 0.9, 0.7]
    assert [period.cost.value for period in drift.periods] == pytest.approx([0.015, 0.02, 0.04])
    (alarm,) = evaluation.alarms
    assert "drop in recall of fault is 25 % in the period from 2025-03-01" in alarm
    assert (evaluation.passed, evaluation.comparison.headline) == (False, "Drift alarm")


def test_other_models_and_runs_of_one_day_are_not_drift(tmp_path):
    assert judge(month(tmp_path, 1, 5), month(tmp_path, 2, 30, "other")).drift == ()
    assert judge(month(tmp_path, 4, 5), month(tmp_path, 4, 30)).drift == ()


@pytest.mark.parametrize(("shift", "alarms"), [(0, 0), (1, 1)])
def test_a_shift_in_scores_needs_no_labels(tmp_path, shift, alarms):
    scores, session = timed_scores(tmp_path, shift)
    evaluation = judge(session, drift={"period": "7 d", "score_shift": 0.2})
    *_, last = evaluation.drift[0].periods
    assert last.score_shift.value == pytest.approx(ks_2samp(scores[:700], scores[1400:]).statistic)
    assert len(evaluation.alarms) == alarms


def test_a_limit_that_cannot_be_judged_does_not_pass(tmp_path):
    _, unlabelled = timed_scores(tmp_path, 0)
    for session in (unlabelled, month(tmp_path, 1, 5)):
        (alarm,) = judge(session, drift={"recall_drop": "5 %"}).alarms
        assert "cannot be judged" in alarm


def test_a_period_is_chosen_when_none_is_given_and_a_tiny_one_is_refused(tmp_path):
    _, session = timed_scores(tmp_path, 0)
    assert [period.count for period in judge(session).drift[0].periods] == [100] * 21
    with pytest.raises(InputError, match="more than 1,000 periods"):
        judge(session, drift={"period": "1 s"})


def steady_log(tmp_path):
    """Three weeks to the second, so that the last prediction opens a fourth. 3 % are faults."""
    labels = (np.arange(3001) % 33 == 1).astype(int)
    return analyse(
        tmp_path / "log.h5",
        labels=labels,
        outputs=np.random.default_rng(0).normal(3 * labels)[:, None],
        times_s=START_S + np.linspace(0, 21 * DAY_S, len(labels)),
        origin=Origin.IMPORTED,
        score_class="fault",
        score_threshold=1.5,
    )


def test_a_stub_of_a_period_raises_no_alarm(tmp_path):
    evaluation = judge(steady_log(tmp_path), drift={"period": "7 d", "score_shift": 0.2})
    assert [period.count for period in evaluation.drift[0].periods] == [1000, 1000, 1001]
    assert evaluation.alarms == ()


def test_a_chosen_period_holds_enough_of_the_rare_class(tmp_path):
    (drift,) = judge(steady_log(tmp_path)).drift
    assert min(period.recall.n for period in drift.periods) >= 30


@pytest.mark.parametrize(("quiet_months", "alarms"), [(0, 1), (10, 0)])
def test_the_worst_of_many_periods_is_more_likely_chance(tmp_path, quiet_months, alarms):
    """From 88 % to 75 % of 100 is 2.4 deviations: rare in one look, and not in eleven."""
    months = [month(tmp_path, 1, 12), month(tmp_path, 2, 25)]
    months += [month(tmp_path, number, 12) for number in range(3, 3 + quiet_months)]
    assert len(judge(*months, positive="fault", drift={"recall_drop": "5 %"}).alarms) == alarms


def test_with_no_limit_there_is_no_all_clear(tmp_path):
    evaluation = judge(timed_scores(tmp_path, 3)[1], drift={"period": "7 d"})
    assert evaluation.comparison.headline == "No limit on drift was set"
