"""The operating point of least energy that meets every limit."""

from collections import defaultdict
from collections.abc import Sequence

from analysis.compare.differences import difference, within_uncertainty
from analysis.compare.ranking import rank_key
from analysis.formatting import format_brief, format_value, join_words
from analysis.requirements import Requirements
from analysis.results import SessionEvaluation, SweepPoint, SweepResult, Verdict
from analysis.session import SessionAnalysis
from core.figure import Figure

SWEPT = ("voltage", "clock", "regulator", "instruction cache")  # A sweep varies these on purpose.
_SWEEP_TAG = "sweep"
_ENERGIES = ("energy.per_decision", "energy.mean_per_inference", "energy.per_inference")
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
        if limit.figure.startswith("latency.")
        and limit.relation.startswith("<")
        and not limit.is_relative
    ]
    slowest_s = max(one.figures.get("latency.p50", Figure(0, "s")).value or 0 for one in analyses)
    return min(deadlines_s, default=slowest_s) or None


def evaluate_sweeps(
    sessions: Sequence[SessionEvaluation], period_s: float | None
) -> tuple[SweepResult, ...]:
    return tuple(
        _sweep(name, [sessions[index] for index in members], period_s)
        for name, members in _groups([each.analysis for each in sessions]).items()
        if period_s
    )


def _sweep(name: str, sessions: list[SessionEvaluation], period_s: float) -> SweepResult:
    limited = [c.limit.figure for c in sessions[0].checks if c.limit.figure.startswith("latency.")]
    latency = limited[0] if limited else "latency.p50"
    energy = next(
        (name for name in _ENERGIES if any(one.figures[name].value for one in sessions)),
        _ENERGIES[0],
    )
    points = {one.name: _point(one, latency, energy) for one in sessions}
    known = [one for one in sessions if one.figures[energy].value is not None]
    known.sort(key=lambda one: rank_key(one, [energy]))
    usable = [one for one in known if one.verdict is Verdict.PASS]
    usable = usable or [one for one in known if _lacks_only_runs(one)]
    meets = " that meets every limit" if sessions[0].checks else ""
    parts = [f"There is no operating point of known energy{meets}."]
    if usable:
        best = points[usable[0].name]
        spent = f"for one decision in {format_value(period_s, unit='s')}, sleep included"
        parts = [
            f"The operating point of least energy{meets * (best.verdict is Verdict.PASS)} is "
            f"{best.settings} ({best.session}): {format_brief(best.energy)} "
            f"{spent if energy == _ENERGIES[0] else 'an inference (sleep is unknown)'}."
        ]
        close = [o for o in usable[1:] if within_uncertainty(difference(o, usable[0], energy))]
        if close:
            others = join_words(points[one.name].settings for one in close)
            parts.append(f"It is too close to call against {others}.")
        if best.verdict is not Verdict.PASS:
            parts.append(f"Confirm it with more runs: its {_missed(usable[0])}.")
    if known and known[0].checks and not (usable and usable[0] is known[0]):
        parts.append(
            f"{points[known[0].name].settings} takes the least, but its {_missed(known[0])}."
        )
    winner = usable[0].name if usable else None
    return SweepResult(
        name, latency, energy, period_s, tuple(points.values()), winner, " ".join(parts)
    )


def _lacks_only_runs(session: SessionEvaluation) -> bool:
    """Every run met the limits, but they were too few to bound a percentile."""
    slowest_s = session.figures["latency.max"].value
    return session.verdict is Verdict.MARGINAL and all(
        check.verdict is Verdict.PASS
        or (check.figure.uncertainty is None and slowest_s and check.limit.allows(slowest_s))
        for check in session.checks
    )


def _missed(session: SessionEvaluation) -> str:
    texts = [check.text for check in session.checks if check.verdict is not Verdict.PASS]
    return "; its ".join(texts) or "run is incomplete"


def _point(session: SessionEvaluation, latency: str, energy: str) -> SweepPoint:
    tags = session.analysis.tags
    settings = [words.format(tags[key]) for key, words in _SETTINGS.items() if key in tags]
    return SweepPoint(
        session.name,
        ", ".join(settings) or session.name,
        session.figures[latency],
        session.figures[energy],
        session.verdict,
    )
