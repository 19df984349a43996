"""Models whose true rates of error are known, tested on seeded inputs and then judged."""

from datetime import UTC, datetime
from pathlib import Path
from statistics import NormalDist

import numpy as np

from analysis.inferences import table_of_rows
from analysis.quality.predictions import Predictions
from analysis.session import SessionAnalysis
from core.workload import DatasetFacts, TensorFacts
from recordings.contents import Origin, Phase, Setup
from recordings.rows import new_rows
from tests.analysis.sessions import judge

TARGETS = {
    "a worse model is recommended without doubt": ("at most", 0.05),
    "the same, where 1 % of 1,000 inputs are faults": ("at most", 0.05),
    "a clear difference is called": ("at least", 0.90),
    "the cost interval holds the truth": ("at least", 0.93),
    "the same, with 12 classes and one expensive error": ("at least", 0.93),
    "steady data raises an alarm": ("at most", 0.05),
    "a fall in recall of 20 points raises an alarm": ("at least", 0.90),
    "when tuned, the true cost is above its interval": ("at most", 0.05),
    "when tuned, the true recall is below its interval": ("at most", 0.05),
    "when tuned, the true false alarms are above theirs": ("at most", 0.05),
    "a tuned threshold costs more than the model's own": ("at most", 0.05),
    "a worse tuned model is recommended without doubt": ("at most", 0.05),
}
START_S = datetime(2025, 1, 1, tzinfo=UTC).timestamp()


def in_memory(name, labels, answers, class_count, times_s=np.nan, scores=None):
    """As an import of these answers would be analysed. Files would take far longer."""
    classes = tuple(f"c{index}" for index in range(class_count))
    setup = Setup(Origin.IMPORTED, dataset=DatasetFacts("set", classes))
    numbers, times_s = np.arange(len(labels)), np.broadcast_to(times_s, len(labels))
    coding = TensorFacts((), "float32")
    outputs, *rule = (None, None, None) if scores is None else (scores[:, None], 0, 0.0)
    found = Predictions(classes, numbers, numbers, labels, times_s, answers, outputs, coding, *rule)
    table = table_of_rows(new_rows(0, Phase.ACCURACY), setup)
    figures = {"energy.mean_per_inference": table.latency_figures["latency.p50"]}
    return SessionAnalysis(name, Path(name), setup, figures, table, predictions=found)


class SimulatedTask:
    """Class 0 is the one whose miss is expensive. Every other error costs 1."""

    def __init__(self, random, class_count=None, prevalence=None, price=None, size=None):
        self.random = random
        self.class_count = class_count or int(random.integers(2, 13))
        self.prevalence = prevalence or float(np.exp(random.uniform(np.log(0.005), np.log(0.5))))
        self.price = price or float(np.exp(random.uniform(0, np.log(1000))))
        self.size = size or int(random.choice([500, 1000, 3000]))
        others = self.class_count - 1
        self.shares = np.array([self.prevalence, *[(1 - self.prevalence) / others] * others])
        self.requirements = {"default_error_cost": 1, "cost": {"c0": {"c1": self.price}}}
        self.tested = self.shares
        if (
            prevalence is None and random.random() < 0.5
        ):  # A dataset that is even, unlike the field.
            self.tested = np.full(self.class_count, 1 / self.class_count)
            self.requirements["prevalence"] = {"c0": self.prevalence}

    def labels(self):
        return self.random.choice(self.class_count, self.size, p=self.tested)

    def answers(self, labels, rates, difficulty):
        """An input is taken for the next class if its difficulty is under the model's rate."""
        is_wrong = difficulty < np.where(labels == 0, *rates)
        return (labels + is_wrong) % self.class_count

    def cost(self, rates):
        return self.prevalence * rates[0] * self.price + (1 - self.prevalence) * rates[1]

    def judge(self, models):
        labels, shared = self.labels(), self.random.random(self.size)
        sessions = []
        for index, rates in enumerate(models):
            # Models tend to fail on the same inputs.
            own = np.where(
                self.random.random(self.size) < 0.5, shared, self.random.random(self.size)
            )
            answers = self.answers(labels, rates, own)
            sessions.append(in_memory(str(index), labels, answers, self.class_count))
        return judge(*sessions, positive="c0", **self.requirements)


def _is_wrongly_sure(comparison, costs):
    is_sure = comparison.recommended is not None and not comparison.too_close_to_call
    return is_sure and costs[int(comparison.recommended)] > min(costs)


def _misleads(task, models):
    return _is_wrongly_sure(task.judge(models).comparison, [task.cost(each) for each in models])


def _covers(task, rates):
    low, high = task.judge([rates]).sessions[0].figures["cost.per_decision"].interval
    return low <= task.cost(rates) <= high


def _is_alarmed(random, fall):
    """Weeks of 1,000 inputs. With a fall, 15 % of them are faults, and it comes half-way."""
    weeks = int(random.integers(4, 13))
    task = SimulatedTask(random, prevalence=0.15 if fall else None, size=1000 * weeks)
    labels, times_s = task.labels(), np.arange(task.size) * 7 * 86.4
    missed = random.uniform(0.02, 0.15) + fall * (times_s >= weeks // 2 * 7 * 86400)
    answers = task.answers(labels, (missed, 0.02), random.random(task.size))
    session = in_memory("log", labels, answers, task.class_count, START_S + times_s)
    limits = {"recall_drop": "5 %", "precision_drop": "5 %", "cost_rise": "20 %"}
    drift = limits | {"period": "7 d"}
    return bool(judge(session, positive="c0", drift=drift, **task.requirements).alarms)


def _tuned_trial(random):
    """Two models with normal scores. Their true rates at any threshold are known.

    Only reports that tune count, since the choice to tune could itself favour lucky inputs.
    """
    while True:
        task = SimulatedTask(random, 2)
        labels, shared = task.labels(), random.normal(size=task.size)
        skills = random.uniform(1.5, 5) + random.normal(0, 0.2, 2)
        noise = (shared + random.normal(size=(2, task.size))) / 2**0.5
        scores = noise + np.outer(skills, 0.5 - labels)
        sessions = [in_memory(str(n), labels, None, 2, scores=scores[n]) for n in range(2)]
        alone = judge(sessions[0], positive="c0", **task.requirements).sessions[0]
        if alone.quality.threshold_source == "tuned":
            break
    evaluation = judge(*sessions, positive="c0", **task.requirements)

    def true_rates(skill, threshold):
        return NormalDist(skill / 2).cdf(threshold), NormalDist(skill / 2).cdf(-threshold)

    shipped = [
        true_rates(skill, one.quality.threshold)
        for skill, one in zip(skills, evaluation.sessions, strict=True)
    ]
    costs, figures = [task.cost(each) for each in shipped], evaluation.sessions[0].figures
    return (
        costs[0] > figures["cost.per_decision"].interval[1],
        1 - shipped[0][0] < figures["accuracy.recall"].interval[0],
        shipped[0][1] > figures["accuracy.false_alarm_rate"].interval[1],
        costs[0] > task.cost(true_rates(skills[0], 0)),
        _is_wrongly_sure(evaluation.comparison, costs),
    )


def _trial(random):
    def some_rates():
        return np.exp(random.uniform(np.log([0.005, 0.002]), np.log([0.3, 0.1])))

    rates = some_rates()
    close = [rates * np.exp(random.normal(0, 0.3, 2)) for _ in range(random.integers(2, 5))]
    # Clear: with at least 100 inputs of the rare class, a third of the errors of each kind.
    clear = SimulatedTask(random, size=20_000).judge([(0.08, 0.02), (0.3, 0.06)]).comparison
    return (
        _misleads(SimulatedTask(random), close),
        _misleads(SimulatedTask(random, 2, 0.01, 100, 1000), [(0.1, 0.01), (0.01, 0.03)]),
        clear.recommended == "0" and not clear.too_close_to_call,
        _covers(SimulatedTask(random), some_rates()),
        _covers(SimulatedTask(random, 12, 1 / 12, 1000, 1000), (random.uniform(0.002, 0.04), 0.01)),
        _is_alarmed(random, 0),
        _is_alarmed(random, 0.2),
    )


def rates(trials):
    random = np.random.default_rng(0)
    outcomes = [[kind(random) for _ in range(trials)] for kind in (_trial, _tuned_trial)]
    return dict(zip(TARGETS, np.hstack(outcomes).mean(axis=0), strict=True))
