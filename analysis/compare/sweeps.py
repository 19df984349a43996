"""The operating point of least energy that meets the latency limit."""

from collections import defaultdict
from collections.abc import Sequence

from analysis.compare.differences import difference, within_uncertainty
from analysis.formatting import format_brief, format_value
from analysis.limits import worst
from analysis.requirements import Requirements
from analysis.results import OperatingPoint, SessionEvaluation, Sweep, Verdict
from analysis.session import SessionAnalysis
from core.figure import Figure
from recordings.contents import Status

_SWEEP_TAG = "sweep"
_SETTINGS = {"voltage": "{}", "clock": "{}", "regulator": "{}", "instruction_cache": "cache {}"}


def _groups(analyses: Sequence[SessionAnalysis]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for index, analysis in enumerate(analyses):
        if _SWEEP_TAG in analysis.tags:
            groups[analysis.tags[_SWEEP_TAG]].append(index)
    return {name: members for name, members in groups.items() if len(members) > 1}


def decision_period_s(
    analyses: Sequence[SessionAnalysis], requirements: Requirements
) -> float | None:
    """The time from one decision to the next, which is the same for all sessions.

    The points of a sweep need one even when no rate is stated, or the fast ones would sleep for
    free. It is then the latency limit, or else the slowest session's latency.
    """
    if requirements.decision_period_s or not _groups(analyses):
        return requirements.decision_period_s
    deadlines_s = [
        limit.bound
        for limit in requirements.parsed_limits()
        if limit.figure.startswith("latency.") and limit.relation.startswith("<")
    ]
    slowest_s = max(one.figures.get("latency.p50", Figure(0, "s")).value or 0 for one in analyses)
    return min(deadlines_s, default=slowest_s) or None


def evaluate_sweeps(
    sessions: Sequence[SessionEvaluation], period_s: float | None
) -> tuple[Sweep, ...]:
    return tuple(
        _sweep(name, [sessions[index] for index in members], period_s)
        for name, members in _groups([each.analysis for each in sessions]).items()
        if period_s
    )


def _sweep(name: str, sessions: list[SessionEvaluation], period_s: float) -> Sweep:
    limited = [c.limit.figure for c in sessions[0].checks if c.limit.figure.startswith("latency.")]
    latency_figure = limited[0] if limited else "latency.p50"
    points = {each.name: _point(each, latency_figure) for each in sessions}
    usable = [
        each
        for each in sessions
        if points[each.name].verdict is Verdict.PASS and points[each.name].energy.value is not None
    ]
    usable.sort(key=lambda each: points[each.name].energy.value or 0)
    meets = " that meets the latency limit" if limited else ""
    text = f"There is no operating point of known energy{meets}."
    if usable:
        best = points[usable[0].name]
        text = (
            f"The operating point of least energy{meets} is {best.settings} ({best.session}): "
            f"{format_brief(best.energy)} for one decision in {format_value(period_s, unit='s')}, "
            "sleep included."
        )
    if len(usable) > 1 and within_uncertainty(
        difference(usable[1], usable[0], "energy.per_decision")
    ):
        text += f" {points[usable[1].name].settings} is too close to call."
    winner = usable[0].name if usable else None
    return Sweep(name, latency_figure, period_s, tuple(points.values()), winner, text)


def _point(session: SessionEvaluation, latency_figure: str) -> OperatingPoint:
    tags = session.analysis.tags
    settings = [words.format(tags[key]) for key, words in _SETTINGS.items() if key in tags]
    verdicts = [c.verdict for c in session.checks if c.limit.figure.startswith("latency.")]
    if session.analysis.status is not Status.COMPLETE:
        verdicts.append(Verdict.UNKNOWN)
    return OperatingPoint(
        session.name,
        ", ".join(settings) or session.name,
        session.figures[latency_figure],
        session.figures["energy.per_decision"],
        worst(verdicts),
    )
