"""Sessions and requirements in, one frozen evaluation out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from analysis.as_shipped import judge_as_shipped, work_out_figures
from analysis.compare.baselines import (
    lead_with_verdicts,
    pair_by_file_name,
    pair_warnings,
    with_changes,
    without_new_run,
)
from analysis.compare.changes import find_baseline
from analysis.compare.recommendation import compare
from analysis.compare.setup_differences import fairness_warnings
from analysis.compare.sweeps import SWEPT, decision_period_s, evaluate_sweeps
from analysis.drift.trend import evaluate_drift, lead_with_drift
from analysis.formatting import join_words
from analysis.requirements import Requirements
from analysis.resolved import TaskRequirements, resolve
from analysis.results import Evaluation, SessionEvaluation
from analysis.session import SessionAnalysis, analyse_session
from core.errors import InputError
from core.progress import OnProgress, Progress, ignore_progress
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
    work_out = partial(work_out_figures, period_s=period_s, application=application)
    unjudged = [work_out(one, tasks[one.name]) for one in analyses]
    outsiders = [work_out(one, tasks[one.name]) for one in before]

    if not isinstance(earlier, Sequence):
        baselines = {one.name: outsiders[0] for one in unjudged}
    elif earlier:
        baselines = pair_by_file_name(unjudged, outsiders)
    else:
        chosen = find_baseline(unjudged if baseline else _models(unjudged, application), baseline)
        baselines = {one.name: chosen for one in _models(unjudged, application) if unjudged[1:]}
    evaluated = tuple(
        judge_as_shipped(one, tasks[one.name], work_out, baselines.get(one.name))
        for one in unjudged
    )
    shipped = {one.name: one for one in evaluated}
    baselines = {name: shipped.get(one.name, one) for name, one in baselines.items()}
    comparison = with_changes(
        compare(_models(evaluated, application), requirements),
        evaluated,
        baselines,
        bool(baseline or outside),
    )
    # A model that could not be measured leaves no session, and must not pass by that.
    not_run = without_new_run(outsiders, baselines)
    missing_runs = not_run if requirements.limits else ()
    if outside and len(evaluated) + len(missing_runs) > 1 and requirements.limits:
        comparison = lead_with_verdicts(comparison, evaluated, missing_runs)
    drift, alarms = evaluate_drift(analyses, tasks, requirements)
    if requirements.drift:
        comparison = lead_with_drift(comparison, evaluated, drift, alarms, requirements.drift)
    sweeps = evaluate_sweeps(evaluated, period_s)
    unlike = [one for one in comparison.differences if not (sweeps and one.aspect in SWEPT)]
    warnings = [
        *(
            pair_warnings(evaluated, baselines, () if missing_runs else not_run)
            if outside
            else fairness_warnings(unlike)
        ),
        *_requirement_warnings(evaluated, tasks, requirements),
    ]
    return Evaluation(
        requirements,
        evaluated,
        comparison,
        sweeps,
        drift,
        alarms,
        tuple(warnings),
        {name: one for name, one in baselines.items() if one.name != name},
        missing_runs,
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
