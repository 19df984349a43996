import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metrics.cost import crossovers, expected_cost
from metrics.outcomes import Population, field_prevalence
from metrics.threshold import assign_folds, search_threshold


def test_unstated_classes_share_the_rest_as_in_the_dataset():
    assert field_prevalence(np.array([300, 100, 600]), {2: 0.2}) == pytest.approx([0.6, 0.2, 0.2])


def test_cost_is_reweighted_to_the_field():
    matrix, prices = np.array([[90, 10], [20, 80]]), np.array([[0.0, 5], [100, 0]])
    cost = expected_cost(matrix, prices, Population.of(matrix.sum(axis=1), {1: 0.01}), "EUR")
    assert cost.value == pytest.approx(0.99 * 0.1 * 5 + 0.01 * 0.2 * 100)


def test_an_expensive_error_that_was_never_seen_is_not_taken_for_impossible():
    matrix, prices = np.array([[990, 0], [0, 10]]), np.array([[0.0, 1], [1000, 0]])
    cost = expected_cost(matrix, prices, Population.of(matrix.sum(axis=1), {}), "")
    assert cost.value == 0
    assert cost.interval[1] > 1


def test_crossovers_follow_the_cheapest_line():
    found = crossovers([0, 10, 100, 40], [5, 3, 2, 0])
    assert found == [(5, 0, 1), (10, 1, 3)]


@given(st.integers(0, 2**32), st.sampled_from([1, 12]))
def test_the_search_equals_trying_every_threshold(seed, decimals):
    random = np.random.default_rng(seed)
    labels = random.integers(2, size=60)
    scores = np.round(random.normal(size=60) + labels, decimals)
    above, below = 3.0 * (labels == 0), 7.0 * labels

    def cost(threshold):
        return np.where(scores >= threshold, above, below).mean()

    search = search_threshold(scores, above, below, assign_folds(labels))
    assert search.mean_costs == pytest.approx([cost(each) for each in search.thresholds])
    assert cost(search.cheapest) == pytest.approx(min(map(cost, [*scores, np.inf])))


def test_held_out_cost_does_not_flatter_random_scores():
    random, fitted, held_out = np.random.default_rng(0), [], []
    for _ in range(200):
        labels, scores = np.arange(100) % 2, random.random(100)
        search = search_threshold(scores, 1.0 - labels, 1.0 * labels, assign_folds(labels))
        fitted.append(search.mean_costs.min())
        held_out.append(np.mean(search.held_out_above != labels))
    assert np.mean(fitted) < 0.45
    assert np.mean(held_out) == pytest.approx(0.5, abs=0.015)
