"""Sessions and requirements in, one frozen evaluation out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType

from analysis.catalogue import FIGURES
from analysis.compare.recommendation import compare
from analysis.compare.setup_differences import fairness_warnings
from analysis.compare.sweeps import decision_period_s, evaluate_sweeps
from analysis.cost.figures import cost_warnings, evaluate_errors, whole_costs
from analysis.cost.pricing import check_class_names, price_classes
from analysis.drift.trend import evaluate_drift, lead_with_drift
from analysis.limits import check_limit, worst
from analysis.quality.classification import evaluate_quality, quality_warnings
from analysis.quality.decisions import choose_positive, decide
from analysis.requirements import Requirements
from analysis.resources.efficiency import field_figures
from analysis.results import Evaluation, SessionEvaluation, Verdict
from analysis.session import SessionAnalysis, analyse_session
from core.errors import InputError
from core.progress import OnProgress, Progress, ignore_progress
from recordings.contents import Status
from recordings.session import Session


def evaluate(
    sessions: Sequence[Session | SessionAnalysis],
    requirements: Requirements | None = None,
    baseline: str | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Evaluation:
    """Judge and compare sessions. Changes are given from `baseline`, or else from the first.

    To try other requirements quickly, pass the results of `analyse_session` in place of sessions.
    """
    if not sessions:
        raise InputError("Name at least one session.")
    requirements = requirements or Requirements()
    analyses = []
    for done, session in enumerate(sessions):
        on_progress(Progress("Evaluating", done, len(sessions)))
        analyses.append(
            session if isinstance(session, SessionAnalysis) else analyse_session(session)
        )
    analyses = _with_distinct_names(analyses)
    check_class_names(
        requirements, (one.predictions.classes for one in analyses if one.predictions)
    )
    period_s = decision_period_s(analyses, requirements)
    evaluated = tuple(_evaluate_session(one, requirements, period_s) for one in analyses)
    sweeps = evaluate_sweeps(evaluated, period_s)
    comparison = compare(evaluated, baseline, is_sweep=bool(sweeps))
    drift, alarms = evaluate_drift(analyses, requirements)
    if requirements.drift:
        comparison = lead_with_drift(comparison, evaluated, drift, alarms, requirements.drift)
    return Evaluation(
        requirements,
        evaluated,
        comparison,
        sweeps,
        drift,
        alarms,
        tuple(fairness_warnings(comparison.differences)),
    )


def _with_distinct_names(analyses: list[SessionAnalysis]) -> list[SessionAnalysis]:
    """Files of one name are told apart by their suffix, or by as many folders as it takes."""
    paths = [analysis.path.resolve() for analysis in analyses]
    if repeated := [path for path, count in Counter(paths).items() if count > 1]:
        raise InputError(f"{repeated[0]} is named twice. Give each session once.")
    stems = [path.with_suffix("") for path in paths]
    places = [p if stems.count(stem) > 1 else stem for p, stem in zip(paths, stems, strict=True)]
    names = [analysis.name for analysis in analyses]
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        counts = Counter(names)
        names = [
            "/".join(place.parts[-depth:]) if counts[name] > 1 else name
            for name, place in zip(names, places, strict=True)
        ]
    return [replace(analysis, name=name) for analysis, name in zip(analyses, names, strict=True)]


def _evaluate_session(
    analysis: SessionAnalysis, requirements: Requirements, period_s: float | None
) -> SessionEvaluation:
    names = (*FIGURES, *requirements.limits)
    figures = {name: FIGURES[name].absent(requirements.currency) for name in names}
    figures |= analysis.figures
    figures |= field_figures(analysis.setup, figures, requirements, period_s)
    quality, cost, warnings = None, None, list(analysis.warnings)
    decisions = None
    if rows := analysis.row_predictions:
        decisions = decide(rows, choose_positive(rows, requirements), requirements)
    if analysis.predictions and (tested := analysis.predictions.labelled):
        decisions = decide(tested, choose_positive(tested, requirements), requirements)
        pricing = price_classes(tested.classes, requirements)
        quality, quality_figures = evaluate_quality(decisions, pricing, requirements)
        cost, cost_figures = evaluate_errors(decisions, quality.confusion, pricing)
        figures |= quality_figures | cost_figures
        warnings += [*quality_warnings(decisions, figures, requirements), *cost_warnings(figures)]
    figures |= whole_costs(figures, requirements)
    checks = tuple(check_limit(one, figures[one.figure]) for one in requirements.parsed_limits())
    verdicts = [check.verdict for check in checks]
    if checks and analysis.status is not Status.COMPLETE:
        verdicts.append(Verdict.UNKNOWN)  # What was not run might have failed.
    return SessionEvaluation(
        analysis,
        MappingProxyType(figures),
        quality,
        cost,
        checks,
        worst(verdicts),
        tuple(warnings),
        decisions,
    )
