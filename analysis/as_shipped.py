"""One session under the requirements, at the threshold at which it would be shipped."""

from collections.abc import Callable
from dataclasses import replace
from types import MappingProxyType

from analysis.application.battery import field_use
from analysis.catalogue import FIGURES, Group
from analysis.cost.figures import cost_warnings, evaluate_errors, whole_costs
from analysis.cost.tuning import tune_threshold
from analysis.limits import judge
from analysis.quality.classification import evaluate_quality, quality_warnings
from analysis.quality.decisions import Decisions, ThresholdSource
from analysis.requirements import OWN_RULE
from analysis.resolved import TaskRequirements
from analysis.results import Cost, Quality, SessionEvaluation, Verdict
from analysis.session import SessionAnalysis
from core.figure import Figure
from metrics.intervals import widened
from metrics.latency import too_few_runs


def work_out_figures(
    analysis: SessionAnalysis,
    task: TaskRequirements,
    period_s: float | None,
    application: SessionAnalysis | None,
) -> SessionEvaluation:
    """Every figure of a session as it would be shipped, before any limit is applied."""
    requirements, currency = task.stated, task.stated.currency
    figures = {name: FIGURES[name].absent(currency) for name in (*FIGURES, *requirements.limits)}
    use = field_use(analysis, requirements, period_s, application)
    figures |= {**analysis.figures, **use.figures}
    quality, cost, decisions, warnings = None, None, None, [*analysis.warnings, *use.warnings]
    tail = figures["latency.p99"]
    if tail.value is not None and tail.uncertainty is None and not analysis.is_of_a_product:
        warnings.append(f"{too_few_runs(tail.n or 0, 0.99)}.")
    if reason := analysis.why_order_is_wrong:
        for name in (*FIGURES.of_group(Group.QUALITY), "cost.total", "cost.per_decision"):
            figures[name] = Figure.unknown(figures[name].unit, reason)
    elif analysis.predictions and (tested := analysis.predictions.labelled):
        quality, cost, of_answers = _evaluate_answers(task.decide(tested, analysis), task, analysis)
        decisions, is_stated = quality.decisions, isinstance(task.threshold_for(analysis), float)
        figures |= of_answers
        warnings += [*quality_warnings(quality, figures, is_stated), *cost_warnings(cost, figures)]
    if decisions is None and analysis.row_predictions:
        decisions = task.decide(analysis.row_predictions, analysis)
    figures |= whole_costs(figures, requirements)
    return SessionEvaluation(
        analysis, MappingProxyType(figures), quality, cost, use, decisions, tuple(warnings)
    )


def _evaluate_answers(
    decisions: Decisions, task: TaskRequirements, analysis: SessionAnalysis
) -> tuple[Quality, Cost | None, dict[str, Figure]]:
    """At the cheapest threshold, where tuning is allowed and its gain is real."""
    pricing = task.pricing(decisions.predictions.classes)
    population = task.population(decisions.predictions, for_cost=True)
    tuning, tuned_figures = tune_threshold(decisions, pricing, population)
    if tuning and tuning.real_gain and task.may_tune(analysis):
        cheapest = tuned_figures["threshold.cheapest"].value or 0
        shipped = decisions.at(cheapest, ThresholdSource.TUNED)
        quality, figures = evaluate_quality(replace(shipped, answers=tuning.held_out), task)
        # Each fold chose its own threshold, and the one that is shipped may lie beyond them all.
        # It then has more of one kind of error than the held-out answers show.
        at_shipped = evaluate_quality(shipped, task)[1]
        figures = {name: widened(figure, at_shipped[name]) for name, figure in figures.items()}
    else:
        quality, figures = evaluate_quality(decisions, task)
    cost, cost_figures = evaluate_errors(
        quality.decisions, quality.confusion, pricing, population, tuning
    )
    return quality, cost, figures | cost_figures | tuned_figures


def judge_as_shipped(
    session: SessionEvaluation,
    task: TaskRequirements,
    work_out: Callable[[SessionAnalysis, TaskRequirements], SessionEvaluation],
    baseline: SessionEvaluation | None,
) -> SessionEvaluation:
    """A cheaper threshold is not worth a missed limit, so then the model keeps its own rule."""
    limits = task.stated.parsed_limits()
    judged = judge(session, limits, baseline)
    is_tuned = session.quality and session.quality.threshold_source is ThresholdSource.TUNED
    if judged.verdict is Verdict.PASS or not is_tuned:
        return judged
    untuned = replace(task, stated=task.stated.model_copy(update={"threshold": OWN_RULE}))
    plain = work_out(session.analysis, replace(untuned, scales_differ=False))
    plain = judge(plain, limits, plain if baseline is session else baseline)
    if plain.verdict is not Verdict.PASS:
        return judged
    reason = "It is judged by its own rule, since at its cheapest threshold it would miss a limit."
    return replace(plain, warnings=(*plain.warnings, reason))
