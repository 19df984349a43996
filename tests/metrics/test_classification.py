import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

from metrics.classification import class_scores, confusion, false_alarm_rate, macro_scores, top_k
from metrics.intervals import proportion, student_95
from metrics.latency import percentile, runs_needed
from metrics.outcomes import Population, Tally, mean_outcome
from metrics.pareto import pareto_front
from metrics.ranking import rank_classes
from metrics.regression import fit_scores
from metrics.segmentation import overlap

seeds = st.integers(0, 2**32)


def as_tested(matrix):
    return Population.of(np.sum(matrix, axis=1), {})


@given(seeds, st.integers(2, 6))
def test_scores_equal_sklearns(seed, class_count):
    random = np.random.default_rng(seed)
    labels, answers = random.integers(class_count, size=(2, 30))
    matrix = confusion(labels, answers, class_count)
    assert (matrix == reference.confusion_matrix(labels, answers, labels=range(class_count))).all()
    present = np.unique(labels)
    *expected, _ = reference.precision_recall_fscore_support(
        labels, answers, labels=present, zero_division=0
    )
    by_class = [
        [score.value or 0 for score in class_scores(matrix, index, as_tested(matrix))]
        for index in present
    ]
    assert np.transpose(by_class) == pytest.approx(np.array(expected))
    assert [score.value for score in macro_scores(matrix, as_tested(matrix))] == pytest.approx(
        np.mean(expected, 1)
    )


def test_precision_of_an_answer_never_given_is_unknown_and_not_zero():
    matrix = np.array([[99, 0], [1, 0]])
    scores = class_scores(matrix, 1, as_tested(matrix))
    assert (scores.precision.value, scores.recall.value) == (None, 0)


def test_the_first_index_wins_a_tie_for_fifth_place():
    scores = np.zeros((2, 8))
    assert top_k(np.array([4, 4]), scores, 5, as_tested(np.eye(8))).value == 1
    assert top_k(np.array([5, 5]), scores, 5, as_tested(np.eye(8))).value == 0


@pytest.mark.parametrize(("hits", "count"), [(0, 10), (40, 50), (901, 1000), (7, 7)])
def test_a_proportions_interval_is_wilsons(hits, count):
    expected = stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert proportion(hits, count).interval == pytest.approx(tuple(expected))


@given(seeds, st.sampled_from([np.int8, np.float64]), st.sampled_from([1, 40]))
def test_areas_equal_sklearns_with_ties_and_negative_scores(seed, dtype, spread):
    random = np.random.default_rng(seed)
    labels = np.r_[0, 1, 2, random.integers(3, size=60)]
    scores = (random.normal(-20, spread, (3, 63)) + spread * np.eye(3)[:, labels]).clip(-128, 127)
    scores = scores.astype(dtype)
    by_class, mean = rank_classes(labels, list(scores))
    expected = [reference.roc_auc_score(labels == index, scores[index]) for index in range(3)]
    assert [by_class[index].auc.value for index in range(3)] == pytest.approx(expected)
    assert mean.auc.value == pytest.approx(np.mean(expected))
    precision = reference.average_precision_score(labels == 1, scores[1])
    assert by_class[1].pr_auc.value == pytest.approx(precision)
    curves = by_class[1].curves
    assert np.trapezoid(curves.true_positive_rate, curves.grid) == pytest.approx(
        expected[1], abs=0.01
    )
    assert np.trapezoid(curves.precision, curves.grid) == pytest.approx(precision, abs=0.01)


def test_a_perfect_ranking_still_has_an_interval():
    labels = np.repeat([0, 1], [100, 10])
    auc = rank_classes(labels, [-labels, labels])[0][1].auc
    assert auc.value == 1
    assert auc.interval[0] < 0.9


@pytest.mark.parametrize(("wins", "losses"), [(3, 0), (7, 0), (9, 3), (16, 4), (30, 20), (40, 18)])
def test_the_paired_test_agrees_with_mcnemars_mid_p(wins, losses):
    differences = np.r_[np.ones(wins), -np.ones(losses), np.zeros(900)]
    chance = stats.binom(wins + losses, 0.5)
    is_significant = chance.cdf(losses) - chance.pmf(losses) / 2 < 0.025
    tally = Tally.of_inputs(np.zeros(len(differences), int), differences, -np.ones(1), np.ones(1))
    found = mean_outcome(tally, Population.of(np.array([len(differences)]), {}))
    assert (found.interval[0] > 0) == is_significant


@given(seeds, st.integers(2, 5))
def test_scores_in_the_field_equal_sklearns_with_weighted_inputs(seed, class_count):
    random = np.random.default_rng(seed)
    labels, answers = np.c_[
        np.tile(np.arange(class_count), (2, 1)), random.integers(class_count, size=(2, 40))
    ]
    matrix, shares = confusion(labels, answers, class_count), random.dirichlet([1] * class_count)
    field = Population.of(matrix.sum(axis=1), dict(enumerate(shares)))
    weights = (shares / np.bincount(labels))[labels]
    *expected, _ = reference.precision_recall_fscore_support(labels, answers, sample_weight=weights)
    assert [one.value for one in class_scores(matrix, 0, field)] == pytest.approx(
        np.array(expected)[:, 0]
    )
    assert [one.value for one in macro_scores(matrix, field)] == pytest.approx(np.mean(expected, 1))
    others = labels != 0
    alarms = np.average(answers[others] == 0, weights=weights[others])
    assert false_alarm_rate(matrix, 0, field).value == pytest.approx(alarms)


def test_regression_scores_equal_sklearns():
    targets, noise = np.random.default_rng(0).normal(size=(2, 50, 3)) * [1, 2, 5]
    answers = targets + noise / 3
    expected = [
        reference.mean_absolute_error(targets, answers),
        np.sqrt(reference.mean_squared_error(targets, answers)),
        reference.r2_score(targets, answers, multioutput="variance_weighted"),
    ]
    assert [one.figure.value for one in fit_scores(targets, answers)] == pytest.approx(expected)


@pytest.mark.parametrize(("count", "fraction"), [(10, 0.5), (100, 0.95), (400, 0.99)])
def test_a_percentiles_interval_equals_scipys(count, fraction):
    runs_s = np.sort(np.random.default_rng(0).random(count))
    expected = stats.quantile_test(runs_s, p=fraction).confidence_interval()
    assert percentile(runs_s, fraction).interval == tuple(expected)


def test_p99_is_judged_by_the_slowest_from_100_runs():
    assert runs_needed(0.99) == 100
    assert percentile(np.arange(99.0), 0.99).interval[1] == np.inf
    tail = percentile(np.arange(100.0), 0.99)
    assert (tail.interval[1], tail.note) == (99, "judged by the slowest of 100 runs")
    assert percentile(np.arange(368.0), 0.99).note is None


def test_mean_iou_equals_sklearns_and_skips_unlabelled_pixels():
    masks, answers = np.random.default_rng(0).integers(3, size=(2, 5, 8, 8))
    masks[:, 0] = 255
    labelled = masks != 255
    expected = reference.jaccard_score(masks[labelled], answers[labelled], average="macro")
    assert overlap(masks, answers, 3).mean.value == pytest.approx(expected)


def test_the_front_keeps_ties_and_gives_unknown_no_credit():
    options = [(1, 5), (2, 2), (2, 2), (3, 3), (None, 4), (None, 1), (None, None)]
    assert pareto_front(options) == [0, 1, 2, 5]


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 5, 6, 7, 30, 10_000])
def test_students_factor_equals_scipys(freedom):
    assert student_95(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-4)
