"""Whether a session meets its limits."""

from collections.abc import Iterable
from dataclasses import replace

from analysis.catalogue import FIGURES, FRACTION, Group
from analysis.compare.differences import difference
from analysis.compare.more_inputs import inputs_to_meet
from analysis.compare.setup_differences import may_be_one_bench
from analysis.energy.budget import ask_for_tolerances
from analysis.formatting import (
    format_difference,
    format_figure,
    format_value,
    join_notes,
    title_in_sentence,
)
from analysis.limit_syntax import Limit, Reference
from analysis.quality.classification import OF_THE_POSITIVE
from analysis.resources.latency import PERCENTILES
from analysis.results import LimitCheck, SessionEvaluation, Verdict
from core.errors import Message
from core.figure import Figure
from metrics.latency import is_judged_by_slowest, too_few_runs
from metrics.propagation import bounds, is_only_a_bound
from recordings.contents import Status

_VERBS = {Verdict.FAIL: "fails", Verdict.MARGINAL: "straddles", Verdict.PASS: "meets"}
_WITH_RUNNING_COST = ("cost.total", "cost.per_decision", "cost.per_year")


def format_limit(limit: Limit, unit: str) -> str:
    relation = limit.relation.replace("<=", "≤").replace(">=", "≥")
    if not limit.is_relative:
        return f"{relation} {format_value(limit.bound, limit.figure, unit)}"
    size = format_value(abs(limit.bound), limit.figure, unit)
    if limit.reference is Reference.SHARE_OF_BASELINE:
        size = f"{format_value(100 * abs(limit.bound))} %"
    elif FIGURES[limit.figure].measure == FRACTION:
        size = size.replace("%", "point" if abs(limit.bound) == 0.01 else "points")
    return f"{relation} baseline" + f" {'+' if limit.bound > 0 else '−'} {size}" * bool(limit.bound)


def judge(
    session: SessionEvaluation, limits: Iterable[Limit], baseline: SessionEvaluation | None
) -> SessionEvaluation:
    """The session with its checks and its verdict."""
    checks = tuple(_check(limit, session, baseline) for limit in limits)
    verdicts = [check.verdict for check in checks]
    if session.analysis.status is not Status.COMPLETE:
        verdicts.append(Verdict.UNKNOWN)  # What was not run might have failed.
    verdict = max(verdicts, key=list(Verdict).index, default=Verdict.PASS)
    return replace(session, checks=checks, verdict=verdict)


def _check(
    limit: Limit, session: SessionEvaluation, baseline: SessionEvaluation | None
) -> LimitCheck:
    figure, quality = session.figures[limit.figure], session.quality
    if quality and quality.positive_is_guess and limit.figure in OF_THE_POSITIVE:
        choices = " or ".join(f'"{name}"' for name in quality.classes)
        return _unjudged(limit, figure, f"no positive class is stated: set positive to {choices}")
    if limit.is_relative:
        return _check_change(limit, session, baseline)
    if figure.value is None:
        return _unjudged(limit, figure, figure.reason)
    verdict, doubt = _verdict(limit, figure), None
    if verdict is Verdict.MARGINAL and is_only_a_bound(figure):
        if limit.figure in PERCENTILES:  # More runs would bound it.
            doubt = too_few_runs(figure.n or 0, PERCENTILES[limit.figure])
        else:
            doubts = session.field.doubts if limit.figure in session.field.figures else ()
            doubt = join_notes(*doubts) or figure.note or "only one end of it is known"
            verdict = Verdict.UNKNOWN
    elif verdict is not Verdict.FAIL and (doubt := _why_no_margin(limit.figure, session)):
        verdict = Verdict.UNKNOWN
    subject = f"{title_in_sentence(limit.figure)} of {format_figure(figure, limit.figure)}"
    bound = format_limit(limit, figure.unit)
    text = f"{subject} {_VERBS.get(verdict)} the limit of {bound}"
    if doubt:
        text = Message(f"{subject} is not shown to be {bound}: ", doubt)
    elif verdict is Verdict.MARGINAL and (more := inputs_to_meet(limit, session)):
        text += f", and {more} would settle it"
    elif (share := PERCENTILES.get(limit.figure)) and is_judged_by_slowest(figure.n or 0, share):
        text += f" (judged by the slowest of {figure.n} runs)"
    return LimitCheck(limit, figure, verdict, text, limit.bound)


def _why_no_margin(name: str, *sessions: SessionEvaluation) -> str | None:
    """A figure of unknown uncertainty is not exact, so it may fail a limit but not pass one."""
    if FIGURES[name].group is Group.POWER_SPLIT:
        return "it is an estimate with no known uncertainty"
    metered = "cost.running" if name in _WITH_RUNNING_COST else name
    estimates = filter(None, (session.estimate(metered) for session in sessions))
    unknown = [source for estimate in estimates for source in estimate.unknown_sources]
    return ask_for_tolerances(unknown) if unknown else None


def _check_change(
    limit: Limit, session: SessionEvaluation, baseline: SessionEvaluation | None
) -> LimitCheck:
    """By the uncertainty of the difference, in which the errors that both sessions share cancel."""
    name, figure = limit.figure, session.figures[limit.figure]
    if baseline is None:
        return _unjudged(limit, figure, "the session has no baseline")
    if baseline.analysis.status is not Status.COMPLETE:
        return _unjudged(limit, figure, f"the run of {baseline.name} is incomplete")
    before = baseline.figures[name]
    if figure.value is None or before.value is None:
        return _unjudged(limit, figure, figure.reason or f"in {baseline.name} {before.reason}")
    allowed, title = limit.bound, title_in_sentence(name)
    if limit.reference is Reference.SHARE_OF_BASELINE:
        allowed *= abs(before.value)
    if baseline is session:
        return LimitCheck(
            limit, figure, Verdict.PASS, f"its {title} is the baseline", before.value + allowed
        )
    on_one_bench = may_be_one_bench(session.analysis.setup, baseline.analysis.setup)
    apart = difference(session, baseline, name, on_one_bench)
    if apart.value is None:
        return _unjudged(limit, figure, apart.reason)
    verdict = _verdict(replace(limit, bound=allowed), apart)
    # One meter's unknown gain cancels in a ratio, but not in an amount such as 5 µJ.
    cancels = on_one_bench and not (limit.reference is Reference.BASELINE and limit.bound)
    if (
        verdict is not Verdict.FAIL
        and not cancels
        and (why := _why_no_margin(name, session, baseline))
    ):
        return _unjudged(limit, figure, why)
    text = (
        f"{title} changed by {format_difference(apart, name, before.value)} from {baseline.name}, "
        f"which {_VERBS[verdict]} the limit of {format_limit(limit, figure.unit)}"
    )
    return LimitCheck(limit, figure, verdict, text, before.value + allowed)


def _verdict(limit: Limit, figure: Figure) -> Verdict:
    ends = bounds(figure) or (figure.value or 0,) * 2
    return (Verdict.FAIL, Verdict.MARGINAL, Verdict.PASS)[sum(map(limit.allows, ends))]


def _unjudged(limit: Limit, figure: Figure, reason: str | None) -> LimitCheck:
    title, bound = title_in_sentence(limit.figure), format_limit(limit, figure.unit)
    text = Message(f"{title} cannot be judged against {bound}, since ", reason or "")
    return LimitCheck(
        limit, figure, Verdict.UNKNOWN, text, None if limit.is_relative else limit.bound
    )
