"""In seeded simulation, each 95 % interval must hold the truth 93 to 98 % of the time."""

import numpy as np
import pytest
from scipy import integrate, stats

from metrics.classification import accuracy, class_scores, macro_scores
from metrics.cost import expected_cost
from metrics.intervals import share_lost
from metrics.latency import median_of_means, percentile
from metrics.outcomes import Population
from metrics.propagation import bounds
from metrics.ranking import rank_classes
from metrics.regression import fit_scores
from metrics.segmentation import overlap

TRIALS = 1500
DETECTOR = np.array([[0.92, 0.03], [0.01, 0.04]])
PRICES = np.array([[0.0, 10], [1000, 0]])
TEN_CLASSES = (0.89 * np.eye(10) + 0.011) / 10
SEPARATION = 1.5


def matrix(random, cells):
    return random.multinomial(1000, cells.ravel()).reshape(cells.shape)


def of_matrix(formula, cells, *arguments, stated=None):
    def trial(random):
        drawn = matrix(random, cells)
        return formula(drawn, *arguments, Population.of(drawn.sum(axis=1), stated or {}))

    return trial


def score(formula, name):
    return lambda *arguments: getattr(formula(*arguments), name)


def cost(drawn, population):
    return expected_cost(drawn, PRICES, population, "")


def fit(index):
    """Targets of deviation 2 and errors of deviation 1, alike within each of 100 recordings."""

    def trial(random):
        targets, errors = random.normal(size=(2, 100, 1)).repeat(4, axis=1)
        return fit_scores(2 * targets, 2 * targets + errors, np.arange(400) // 4)[index].figure

    return trial, (np.sqrt(2 / np.pi), 1, 0.75)[index]


def latency(fraction):
    def trial(random):
        return percentile(np.sort(random.lognormal(size=400)), fraction)

    return trial, stats.lognorm.ppf(fraction, 1)


def ranking(random):
    labels = (random.random(1000) < 0.1).astype(int)
    scores = random.normal(size=1000) + SEPARATION * labels
    return rank_classes(labels, [-scores, scores])[0][1]


def mean_auc(random):
    labels = random.integers(3, size=600)
    scores = random.normal(size=(3, 600)) + SEPARATION * np.eye(3)[:, labels]
    return rank_classes(labels, list(scores))[1].auc


def true_average_precision():
    def weighted_precision(score):
        hits = 0.1 * stats.norm.sf(score - SEPARATION)
        return hits / (hits + 0.9 * stats.norm.sf(score)) * stats.norm.pdf(score - SEPARATION)

    return integrate.quad(weighted_precision, -6, 8)[0]


def mean_iou(random):
    """Each image has its own rate of wrong pixels, 15 % on average."""
    masks = random.integers(2, size=(60, 64))
    return overlap(masks, masks ^ (random.random((60, 64)) < 0.3 * random.random((60, 1))), 2).mean


def paired_loss(lost, won):
    def trial(random):
        outcome = random.choice(3, 1000, p=[lost, won, 1 - lost - won])
        return share_lost(outcome != 1, outcome != 0)

    return trial, lost - won


TRUE_AUC = stats.norm.cdf(SEPARATION / np.sqrt(2))
QUICK = {
    "accuracy": (of_matrix(accuracy, DETECTOR), 0.96),
    "precision": (of_matrix(score(class_scores, "precision"), DETECTOR, 1), 4 / 7),
    "recall": (of_matrix(score(class_scores, "recall"), DETECTOR, 1), 0.8),
    "f1": (of_matrix(score(class_scores, "f1"), DETECTOR, 1), 2 / 3),
    "p50": latency(0.5),
    "p95": latency(0.95),
    "p99": latency(0.99),
    "median of batches": (lambda random: median_of_means(random.normal(29, 0.1, 5)), 29),
}
SLOW = {
    "mean f1": (of_matrix(score(macro_scores, "f1"), TEN_CLASSES), 0.901),
    "mean recall": (of_matrix(score(macro_scores, "recall"), TEN_CLASSES), 0.901),
    "mean absolute error": fit(0),
    "rms error": fit(1),
    "r2": fit(2),
    "cost": (of_matrix(cost, DETECTOR), 10.3),
    "cost in the field": (
        of_matrix(cost, DETECTOR, stated={1: 0.01}),
        0.99 * 3 / 95 * 10 + 0.01 * 0.2 * 1000,
    ),
    "precision in the field": (
        of_matrix(score(class_scores, "precision"), DETECTOR, 1, stated={1: 0.01}),
        0.008 / (0.008 + 0.99 * 3 / 95),
    ),
    "auc": (lambda random: ranking(random).auc, TRUE_AUC),
    "mean auc": (mean_auc, TRUE_AUC),
    "precision-recall auc": (lambda random: ranking(random).pr_auc, true_average_precision()),
    "mean iou": (mean_iou, 0.85 / 1.15),
    "paired loss": paired_loss(0.05, 0.03),
    "rare paired loss": paired_loss(0.003, 0),
}


def coverage(name):
    trial, truth = (QUICK | SLOW)[name]
    random = np.random.default_rng(1)
    intervals = np.array([bounds(trial(random)) for _ in range(TRIALS)])
    return np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1]))


@pytest.mark.parametrize(
    "name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)]
)
def test_the_interval_covers_the_truth(name):
    assert 0.93 <= coverage(name) <= 0.98
