"""The requirements, resolved against the classes once for a whole report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from analysis.cost.pricing import Pricing, price_classes
from analysis.formatting import format_percent
from analysis.quality.decisions import Decisions, ThresholdSource, find_class, fold_name
from analysis.quality.predictions import Predictions, task_of
from analysis.requirements import Requirements, Threshold
from analysis.session import SessionAnalysis
from core.errors import InputError, suggest
from core.workload import Task
from metrics.outcomes import Population, field_prevalence


@dataclass(frozen=True)
class TaskRequirements:
    """What holds for all the sessions of one task. Classes go by name, since orders may differ."""

    stated: Requirements
    positive: str | None = None
    positive_is_guess: bool = False
    prevalence: Mapping[str, float] = field(default_factory=dict)  # As stated for its classes.
    # Where the datasets' balances differ, the session whose balance stands for the field.
    balance_of: str | None = None
    common_prevalence: Mapping[str, float] = field(default_factory=dict)
    # One stated threshold meets several models, each with a score on a scale of its own.
    scales_differ: bool = False
    _pricings: dict[tuple[str, ...], Pricing] = field(default_factory=dict, compare=False)

    def pricing(self, classes: tuple[str, ...]) -> Pricing:
        if classes not in self._pricings:
            self._pricings[classes] = price_classes(classes, self.stated)
        return self._pricings[classes]

    def threshold_for(self, session: SessionAnalysis) -> Threshold | None:
        """By its name in the report, or else by that of its file."""
        stated = self.stated.threshold_for(session.name)
        return self.stated.threshold_for(session.path.stem) if stated is None else stated

    def decide(self, predictions: Predictions, session: SessionAnalysis) -> Decisions:
        """At the threshold stated for this session, or else by the model's own rule."""
        positive = find_class(self.positive, predictions.classes)
        scored = predictions.scoring_for(None if self.positive_is_guess else positive)
        decisions, threshold = Decisions.by_own_rule(scored, positive), self.threshold_for(session)
        if isinstance(threshold, float):
            return decisions.at(threshold, ThresholdSource.STATED)
        return decisions

    def may_tune(self, session: SessionAnalysis) -> bool:
        """A model that is watched for drift has been shipped, so its threshold is fixed."""
        is_open = self.threshold_for(session) is None or self.scales_differ
        return is_open and self.stated.drift is None

    def population(self, predictions: Predictions, for_cost: bool = False) -> Population | str:
        """How these labelled inputs stand for the field, or the reason why they cannot."""
        is_common = self.common_prevalence and (for_cost or self.prevalence)
        prevalence = self.common_prevalence if is_common else self.prevalence
        return in_the_field(predictions.classes, predictions.population({}), prevalence)


def in_the_field(
    classes: tuple[str, ...], dataset: Population, prevalence: Mapping[str, float]
) -> Population | str:
    """The dataset at this prevalence, or the reason why it cannot stand for such a field."""
    places, stated = {name: index for index, name in enumerate(classes)}, {}
    for name, share in prevalence.items():
        index = places[name] if name in places else find_class(name, classes)
        if share and (index is None or not dataset.counts[index]):
            return f"no input is of {name}, which occurs in the field"
        if index is not None:
            stated[index] = share
    population = Population.of(dataset.counts, stated, dataset.independence)
    if population.shares.sum() < 1 - 1e-6:
        return "no input is of the classes that make up the rest of the field"
    return population


def resolve(
    analyses: Sequence[SessionAnalysis], requirements: Requirements
) -> dict[str, TaskRequirements]:
    """By session. Sessions of one task share one object."""
    _check_class_names(requirements, [one.classes for one in analyses if one.classes])
    resolved: dict[str, TaskRequirements] = {}
    for task in group_by_task(analyses):
        resolved |= dict.fromkeys((one.name for one in task), _resolve_task(task, requirements))
    return resolved


def group_by_task(analyses: Sequence[SessionAnalysis]) -> list[list[SessionAnalysis]]:
    """A session that does not show its task joins the first group."""
    groups: list[list[SessionAnalysis]] = []
    for analysis in analyses:
        fitting = (group for group in groups if all(are_related(analysis, one) for one in group))
        if group := next(fitting, None):
            group.append(analysis)
        else:
            groups.append([analysis])
    return groups


def are_related(first: SessionAnalysis, second: SessionAnalysis) -> bool:
    """False if they are known to answer different questions."""
    pair = (first, second)
    tasks = {task_of(one.setup) for one in pair if one.setup.dataset}
    if len(tasks) > 1 and tasks != {Task.CLASSIFICATION, Task.ANOMALY}:
        return False
    own, other = (set(map(fold_name, one.classes)) for one in pair)
    outputs = [one.setup.model.output if one.setup.model else None for one in pair]
    # One output and two both choose between two classes.
    widths = {max(int(np.prod(output.shape)), 2) for output in outputs if output}
    if not own or not other:
        return len(widths) < 2 or not tasks <= {Task.CLASSIFICATION, Task.REGRESSION}
    # An imported table lacks the classes that did not occur in it. A model's outputs lack none.
    return own == other or (len(widths) < 2 and 2 * len(own & other) >= len(own | other))


def _check_class_names(requirements: Requirements, datasets: Sequence[Sequence[str]]) -> None:
    """Refuse a class that no session has, and prevalences that leave part of the field empty."""
    positive = [] if requirements.positive is None else [requirements.positive]
    names = [*positive, *requirements.priced_classes, *requirements.prevalence]
    for name in names if datasets else ():
        if all(find_class(name, classes) is None for classes in datasets):
            hint = suggest(name, (each for classes in datasets for each in classes))
            raise InputError(f'"{name}" in the requirements is not a class. {hint}')
    total = sum(requirements.prevalence.values())
    if datasets and total < 1 - 1e-6 and len(requirements.prevalence) >= max(map(len, datasets)):
        raise InputError(
            f"The prevalences of all classes add up to {format_percent(total)}. "
            "Make that 100 %, or leave out a class, which then takes the rest."
        )


def _resolve_task(task: Sequence[SessionAnalysis], requirements: Requirements) -> TaskRequirements:
    counts: Counter[str] = Counter()
    for predictions in filter(None, (one.predictions or one.row_predictions for one in task)):
        for name, count in zip(predictions.classes, predictions.counts.tolist(), strict=True):
            counts[fold_name(name)] += count
    prevalence = {
        name: share for name, share in requirements.prevalence.items() if fold_name(name) in counts
    }
    reference = None if requirements.drift else _reference_balance(task)
    common: dict[str, float] = {}
    if reference and reference.predictions:
        classes = reference.predictions.classes
        found = {find_class(name, classes): share for name, share in prevalence.items()}
        stated = {index: share for index, share in found.items() if index is not None}
        if None not in found and len(stated) < len(classes) - 1:
            shares = field_prevalence(reference.predictions.counts, stated).tolist()
            common = dict(zip(classes, shares, strict=True))
    return TaskRequirements(
        requirements,
        *_choose_positive(task, counts, prevalence, requirements),
        prevalence,
        reference.name if reference and common else None,
        common,
        isinstance(requirements.threshold, float)
        and not requirements.drift
        and _have_own_scales(task),
    )


def _choose_positive(
    task: Sequence[SessionAnalysis],
    counts: Mapping[str, int],
    prevalence: Mapping[str, float],
    requirements: Requirements,
) -> tuple[str | None, bool]:
    """The positive class, and whether it is only a guess."""
    if requirements.positive is not None or len(counts) != 2:
        return requirements.positive, False
    names = {fold_name(name): name for one in task for name in one.classes}
    scored = {fold_name(one.setup.score_class) for one in task if one.setup.score_class}
    scored |= {
        fold_name(one.classes[1])
        for one in task
        if task_of(one.setup) is Task.ANOMALY and one.classes[1:]
    }
    rare = [name for name, share in prevalence.items() if share < 0.5]
    if len(scored) == 1 and scored <= set(names):
        return names[scored.pop()], False
    if set(counts) == {"0", "1"} or rare:
        return ("1" if set(counts) == {"0", "1"} else rare[0]), False
    return names[min(reversed(list(counts)), key=counts.__getitem__)], True


def _reference_balance(task: Sequence[SessionAnalysis]) -> SessionAnalysis | None:
    """None if all datasets have one balance of classes.

    People add rare cases to a dataset, so the least even of the large ones is nearest to the field.
    """
    counts = {
        one.name: {fold_name(c): n for c, n in zip(one.classes, found.counts, strict=False) if n}
        for one in task
        if (found := one.predictions) and found.counts.any()
    }
    sizes = {name: sum(each.values()) for name, each in counts.items()}
    shares = {name: {c: n / sizes[name] for c, n in counts[name].items()} for name in counts}
    if all(each == next(iter(shares.values())) for each in shares.values()):
        return None

    def merit(name: str) -> tuple[bool, int, float]:
        unevenness = sum(share**2 for share in shares[name].values())
        return 2 * sizes[name] >= max(sizes.values()), len(shares[name]), unevenness

    best = max(shares, key=merit)
    return next(one for one in task if one.name == best)


def _have_own_scales(task: Sequence[SessionAnalysis]) -> bool:
    """Such as two models' reconstruction errors, which no one number can cut alike."""
    models = {
        one.model_id or one.name
        for one in task
        if (found := one.predictions) and found.has_lone_score and found.answers is None
    }
    return len(models) > 1
