"""Sessions and requirements in, one frozen evaluation out."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from types import MappingProxyType

from analysis.application.battery import field_use
from analysis.catalogue import FIGURES, Group
from analysis.compare.changes import changes_from, find_baseline
from analysis.compare.recommendation import compare
from analysis.compare.setup_differences import fairness_warnings, find_differences
from analysis.compare.sweeps import decision_period_s, evaluate_sweeps
from analysis.cost.figures import cost_warnings, evaluate_errors, whole_costs
from analysis.cost.tuning import tune_threshold
from analysis.drift.trend import evaluate_drift, lead_with_drift
from analysis.formatting import join_words
from analysis.limits import judge
from analysis.quality.classification import evaluate_quality, quality_warnings
from analysis.quality.decisions import ThresholdSource
from analysis.requirements import OWN_RULE, Requirements
from analysis.resolved import TaskRequirements, resolve
from analysis.results import Comparison, Evaluation, SessionEvaluation, Verdict
from analysis.session import SessionAnalysis, analyse_session
from core.errors import InputError
from core.figure import Figure
from core.progress import OnProgress, Progress, ignore_progress
from metrics.latency import too_few_runs
from recordings.session import Session, open_session


def evaluate(
    sessions: Sequence[Session | SessionAnalysis],
    requirements: Requirements | None = None,
    baseline: str | None = None,
    on_progress: OnProgress = ignore_progress,
    *,
    earlier: Sequence[Session | SessionAnalysis] | Session | SessionAnalysis = (),
) -> Evaluation:
    """Judge and compare sessions. Changes are given from `baseline`, or else from the first.

    In its place, `earlier` gives baselines from outside the report: one for all sessions, or a list
    that is paired with them by file name.

    To try other requirements quickly, pass the results of `analyse_session` in place of sessions.
    """
    if not sessions:
        raise InputError("Name at least one session.")
    requirements = requirements or Requirements()
    outside = earlier if isinstance(earlier, Sequence) else [earlier]
    every = []
    for done, session in enumerate([*sessions, *outside]):
        on_progress(Progress("Evaluating", done, len(sessions) + len(outside)))
        every.append(session if isinstance(session, SessionAnalysis) else analyse_session(session))
    analyses = _with_distinct_names(every[: len(sessions)])
    before = _named_apart(every[len(sessions) :], analyses)
    tasks = resolve([*analyses, *before], requirements)
    period_s = decision_period_s(analyses, requirements)
    application = _application(requirements, analyses)
    work_out = partial(_work_out, period_s=period_s, application=application)
    unjudged = [work_out(one, tasks[one.name]) for one in analyses]
    outsiders = [work_out(one, tasks[one.name]) for one in before]

    if not isinstance(earlier, Sequence):
        baselines = {one.name: outsiders[0] for one in unjudged}
    elif earlier:
        by_file = {one.analysis.path.stem: one for one in outsiders}
        stems = {one.name: one.analysis.path.stem for one in unjudged}
        baselines = {name: by_file[stem] for name, stem in stems.items() if stem in by_file}
    else:
        chosen = find_baseline(unjudged if baseline else _models(unjudged, application), baseline)
        baselines = {one.name: chosen for one in _models(unjudged, application) if unjudged[1:]}
    evaluated = tuple(
        _judge_as_shipped(one, tasks[one.name], work_out, baselines.get(one.name))
        for one in unjudged
    )
    comparison = _with_changes(
        compare(_models(evaluated, application), requirements),
        evaluated,
        baselines,
        bool(baseline or outside),
    )
    if outside and len(evaluated) > 1 and requirements.limits:
        comparison = _lead_with_verdicts(comparison, evaluated)
    drift, alarms = evaluate_drift(analyses, tasks, requirements)
    if requirements.drift:
        comparison = lead_with_drift(comparison, evaluated, drift, alarms, requirements.drift)
    warnings = [
        *(_pair_warnings(evaluated, baselines, outsiders) if outside else ()),
        *(() if outside else fairness_warnings(comparison.differences)),
        *_requirement_warnings(evaluated, tasks, requirements),
    ]
    return Evaluation(
        requirements,
        evaluated,
        comparison,
        evaluate_sweeps(evaluated, period_s),
        drift,
        alarms,
        tuple(warnings),
        {name: one for name, one in baselines.items() if one.name != name},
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


def _named_apart(
    earlier: Sequence[SessionAnalysis], analyses: list[SessionAnalysis]
) -> list[SessionAnalysis]:
    """The sessions of the report keep their names, so the baselines take their folder's too."""
    if not earlier:
        return []
    taken = {analysis.name for analysis in analyses}
    renamed = _with_distinct_names([*analyses, *earlier])[len(analyses) :]
    return [
        replace(one, name=Path(one.path.resolve().parent.name, one.name).as_posix())
        if one.name in taken
        else one
        for one in renamed
    ]


def _application(
    requirements: Requirements, analyses: Sequence[SessionAnalysis]
) -> SessionAnalysis | None:
    """The recorded cycle in which each model is to be tried."""
    if requirements.application is None:
        return None
    path = requirements.application.resolve()
    if listed := [one for one in analyses if one.path.resolve() == path]:
        return listed[0]
    if not path.is_file():
        raise InputError(f"The application in the requirements, {path}, does not exist.")
    return _analyse_file(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _analyse_file(path: Path, changed_ns: int) -> SessionAnalysis:
    """Kept until the file changes, since the window evaluates at every step of a slider."""
    with open_session(path) as session:
        return analyse_session(session)


def _models(
    sessions: Sequence[SessionEvaluation], application: SessionAnalysis | None
) -> Sequence[SessionEvaluation]:
    """The application does not compete with the models that are tried in it."""
    return [one for one in sessions if one.analysis is not application] or sessions


def _work_out(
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
        decisions, pricing = task.decide(tested, analysis), task.pricing(tested.classes)
        population = task.population(tested, for_cost=True)
        tuning, tuned_figures = tune_threshold(decisions, pricing, population)
        if tuning and tuning.real_gain and task.may_tune(analysis):
            cheapest = tuned_figures["threshold.cheapest"].value or 0
            decisions = replace(
                decisions.at(cheapest, ThresholdSource.TUNED), answers=tuning.held_out
            )
        quality, quality_figures = evaluate_quality(decisions, task)
        cost, cost_figures = evaluate_errors(
            decisions, quality.confusion, pricing, population, tuning
        )
        figures |= quality_figures | cost_figures | tuned_figures
        is_stated = isinstance(task.threshold_for(analysis), float)
        warnings += [*quality_warnings(quality, figures, is_stated), *cost_warnings(cost, figures)]
    if decisions is None and analysis.row_predictions:
        decisions = task.decide(analysis.row_predictions, analysis)
    figures |= whole_costs(figures, requirements)
    return SessionEvaluation(
        analysis, MappingProxyType(figures), quality, cost, use, decisions, tuple(warnings)
    )


def _judge_as_shipped(
    session: SessionEvaluation,
    task: TaskRequirements,
    work_out: Callable[[SessionAnalysis, TaskRequirements], SessionEvaluation],
    baseline: SessionEvaluation | None,
) -> SessionEvaluation:
    limits = task.stated.parsed_limits()
    judged = judge(session, limits, baseline)
    is_tuned = session.quality and session.quality.threshold_source is ThresholdSource.TUNED
    if judged.verdict is Verdict.PASS or not is_tuned:
        return judged
    untuned = replace(task, stated=task.stated.model_copy(update={"threshold": OWN_RULE}))
    plain = work_out(session.analysis, replace(untuned, scales_differ=False))
    if judge(plain, limits, baseline).verdict is not Verdict.PASS:
        return judged
    hint = f'With threshold = "{OWN_RULE}" it costs more, but meets every limit.'
    return replace(judged, warnings=(*judged.warnings, hint))


def _with_changes(
    comparison: Comparison,
    sessions: Sequence[SessionEvaluation],
    baselines: Mapping[str, SessionEvaluation],
    is_named: bool,
) -> Comparison:
    changes = tuple(
        changes_from(one, baselines[one.name])
        for one in sessions
        if one.name in baselines and baselines[one.name].name != one.name
    )
    names = list(dict.fromkeys(one.baseline for one in changes))
    if len(names) > 1:
        names = [next(iter(baselines.values())).analysis.path.resolve().parent.name]
    return replace(
        comparison,
        baseline=names[0] if names else None,
        changes_were_asked_for=is_named or any(one.tags for one in changes),
        sensitivity=changes,
    )


def _lead_with_verdicts(
    comparison: Comparison, sessions: Sequence[SessionEvaluation]
) -> Comparison:
    """A check against earlier runs asks what got worse, and not which model to choose."""
    missed = [one for one in sessions if one.verdict is not Verdict.PASS]
    headline, explanation = f"All {len(sessions)} sessions meet every limit", ""
    if missed:
        headline = f"{len(missed)} of {len(sessions)} sessions did not pass"
        explanation = f"Look at {join_words(one.name for one in missed)}."
    return replace(
        comparison,
        recommended=None,
        runner_up=None,
        too_close_to_call=False,
        rivals=(),
        headline=headline,
        explanation=f"The baseline is {comparison.baseline}. {explanation}".strip(),
        reasons_against={one.name: comparison.reasons_against[one.name] for one in missed},
        crossovers=(),
    )


def _pair_warnings(
    sessions: Sequence[SessionEvaluation],
    baselines: Mapping[str, SessionEvaluation],
    outsiders: Sequence[SessionEvaluation],
) -> Iterator[str]:
    pairs = [(baselines[one.name], one) for one in sessions if one.name in baselines]
    warnings = (text for pair in pairs for text in fairness_warnings(find_differences(pair)))
    yield from dict.fromkeys(warnings)
    if lone := [one.name for one in sessions if one.name not in baselines]:
        yield f"The baseline has no session for {join_words(lone)}."
    paired = {before.name for before, _ in pairs}
    if gone := [one.name for one in outsiders if one.name not in paired]:
        yield f"Of the baseline's sessions, these have no new run: {join_words(gone)}."


def _requirement_warnings(
    sessions: Sequence[SessionEvaluation],
    tasks: Mapping[str, TaskRequirements],
    requirements: Requirements,
) -> Iterator[str]:
    """How the requirements were read, where the reader might expect otherwise."""
    if isinstance(requirements.threshold, dict):
        names = {name for one in sessions for name in (one.name, one.analysis.path.stem)}
        if unused := [name for name in requirements.threshold if name not in names]:
            yield f"A threshold is stated for {join_words(unused)}, but no session has that name."
    priced = [tasks[one.name] for one in sessions if one.errors_have_a_price]
    if any(task.scales_differ for task in priced):
        yield (
            "These models' scores have scales of their own, which one threshold cannot serve. Each "
            "takes its cheapest where that is better. To fix them, state a threshold for each."
        )
    for name in dict.fromkeys(filter(None, (task.balance_of for task in priced))):
        yield (
            f"The datasets differ in their balance of classes, so all costs are at that of {name}. "
            "State the field's prevalence."
        )
