"""Page one: the verdict, the recommendation, the comparison table and the Pareto plot."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from analysis.catalogue import FIGURES, FRACTION
from analysis.compare.setup_differences import mixed_origins
from analysis.formatting import format_change, join_words, title_in_sentence
from analysis.limits import format_limit
from analysis.results import Change, Evaluation, SessionEvaluation, Verdict
from recordings.contents import Origin, Status
from reports.document import (
    Banner,
    Block,
    Cell,
    Paragraph,
    Plot,
    Points,
    Section,
    Table,
    Tone,
    section,
)
from reports.plots.comparison import MOST_NAMED_POINTS, comparison_plot, point_labels
from reports.plots.current import current_plots
from reports.tables import (
    TONES,
    Sessions,
    by_session,
    figure_cell,
    figure_notes,
    from_columns,
    known_figures,
    session_column,
    unknown_figures,
)

_QUALITY = ("accuracy.miou", "accuracy.map", "accuracy.top1", "accuracy.auc")
_COST = ("cost.per_decision", "cost.per_year")
_RESOURCES = ("latency.p50", "energy.per_inference", "memory.flash", "memory.ram")
_EXPECTED = ("latency.p50", "latency.p99", "latency.cold", *_RESOURCES[1:])
_OF_ONE_SESSION = (
    *("accuracy.miou", "accuracy.map", "accuracy.map50", "accuracy.top1", "accuracy.majority"),
    *("accuracy.recall", "accuracy.precision", "accuracy.auc", "cost.total", *_COST),
    *("latency.cold", "latency.p50", "latency.p95", "latency.p99", "energy.per_inference"),
    *("power.mean", "power.peak", "battery.life", "memory.flash", "memory.ram", "memory.stack"),
)
_WHOLE_RECORDING = ("waveform.duration", "waveform.mean_current", "waveform.energy")
_EXTRAS = ("cost.total", "accuracy.recall", "accuracy.precision", "power.mean")
_LEAST_COLUMNS, _MOST_COLUMNS = 6, 8
_MOST_CHANGES = 3
_MARGINS = "Margins are 95 % intervals."


def summary_section(evaluation: Evaluation) -> Section:
    sessions = evaluation.sessions
    blocks = _of_one(sessions[0]) if len(sessions) == 1 else _of_several(evaluation)
    expected = [*known_figures(sessions, _QUALITY)[:1], *_EXPECTED]
    # An unknown figure that has a limit is explained with the verdict.
    shown = [name for name in expected if name not in evaluation.requirements.limits]
    return section(
        "Summary",
        [
            _banner(evaluation),
            *(Paragraph(alarm, Tone.BAD) for alarm in evaluation.alarms),
            *(Paragraph(warning, Tone.DOUBTFUL) for warning in evaluation.warnings),
            *blocks,
            by_session("Bear in mind", sessions, lambda one: one.warnings),
            *_also_found(evaluation),
            unknown_figures("Not recorded", sessions, shown),
        ],
    )


def simulation_notice(evaluation: Evaluation) -> str:
    """Empty unless a session is simulated."""
    sessions = evaluation.sessions
    names = [one.name for one in sessions if one.analysis.setup.origin is Origin.SIMULATED]
    if not names:
        return ""
    which = "these figures are" if len(names) == len(sessions) else "some of these figures are"
    return f"SIMULATED: {which} simulated on the virtual bench, not measured on hardware."


def _banner(evaluation: Evaluation) -> Banner:
    comparison, first = evaluation.comparison, evaluation.sessions[0]
    if evaluation.alarms:
        tone = Tone.BAD
    elif len(evaluation.sessions) == 1:
        tone = TONES[first.verdict] if first.checks else Tone.PLAIN
    elif all(one.verdict is Verdict.FAIL for one in evaluation.sessions):
        tone = Tone.BAD
    else:
        doubts = comparison.too_close_to_call or mixed_origins(evaluation.sessions)
        tone = Tone.GOOD if comparison.recommended and not doubts else Tone.DOUBTFUL
    return Banner(comparison.headline, comparison.explanation, tone)


def _of_one(session: SessionEvaluation) -> Iterator[Block]:
    checks = {check.limit.figure: check for check in session.checks}
    is_timed = session.figures["energy.per_inference"].value is not None
    known = known_figures([session], _OF_ONE_SESSION + (() if is_timed else _WHOLE_RECORDING))
    rows = []
    for name in dict.fromkeys([*checks, *known]):
        figure, check = session.figures[name], checks.get(name)
        about = f" ({figure.note})" if figure.note and name.startswith("accuracy.") else ""
        row = [Cell(FIGURES[name].title + about), figure_cell(figure, name)]
        if check:
            row += [Cell(format_limit(check.limit, figure.unit)), _verdict_cell(check.verdict)]
        rows.append((*row, Cell(""), Cell(""))[: 4 if checks else 2])
    yield Table(
        f"{session.name} ({session.analysis.setup.origin}, {session.analysis.status})",
        ("Figure", "Value", "Limit", "Verdict")[: 4 if checks else 2],
        tuple(rows),
        caption=_MARGINS + _lacking_margins([session]),
    )
    if session.analysis.overview is not None:
        yield Plot(partial(current_plots, [session]))


def _lacking_margins(sessions: Sessions) -> str:
    budgets = (one.analysis.energy.budget for one in sessions)
    if any(budget and budget.expanded is None for budget in budgets):
        return " Energy and power with no margin are of unknown uncertainty."
    return ""


def _verdict_cell(verdict: Verdict) -> Cell:
    return Cell(verdict.value, TONES[verdict])


def _of_several(evaluation: Evaluation) -> Iterator[Block]:
    comparison = evaluation.comparison
    yield _comparison_table(evaluation)
    if plot := comparison_plot(evaluation):
        front = join_words(title_in_sentence(name) for name in comparison.objectives)
        caption = f"Filled points are on the Pareto front: no other is as good in all of {front}."
        height_in = min(0.9 + 0.25 * len(plot.y.names), 2.6) if plot.y.names else 2.3
        yield Plot(lambda: [plot], "" if plot.y.names else caption, height_in)
    yield by_session(
        "Why not the others" if comparison.recommended else "Why not",
        evaluation.sessions,
        lambda one: [comparison.reasons_against.get(one.name)],
    )
    if comparison.changes_were_asked_for and len(comparison.sensitivity) <= _MOST_CHANGES:
        yield _changes(evaluation)


def _compared_figures(evaluation: Evaluation) -> list[str]:
    """What ranks the sessions and what is limited, and then whatever else there is room for."""
    sessions = evaluation.sessions
    limited = [check.limit.figure for check in sessions[0].checks]
    leading = known_figures(sessions, _QUALITY)[:1] + known_figures(sessions, _COST)[:1]
    if any(
        one.quality and one.quality.positive and not one.quality.is_balanced for one in sessions
    ):
        leading += known_figures(sessions, ["accuracy.recall"])
    if evaluation.sweeps:
        leading += known_figures(sessions, ["energy.per_decision"])
    resources = known_figures(sessions, _RESOURCES)
    if any(name.startswith("latency.") for name in known_figures(sessions, limited)):
        resources = [name for name in resources if name != "latency.p50"]
    names = list(dict.fromkeys([*leading, *limited, *resources]))[:_MOST_COLUMNS]
    extras = [name for name in known_figures(sessions, _EXTRAS) if name not in names]
    names += extras[: max(_LEAST_COLUMNS - len(names), 0)]
    return sorted(names, key=list(FIGURES).index)


def _comparison_table(evaluation: Evaluation) -> Table:
    sessions, comparison = evaluation.sessions, evaluation.comparison
    limits = {
        check.limit.figure: format_limit(check.limit, check.figure.unit)
        for check in sessions[0].checks
    }
    names, marks = _compared_figures(evaluation), point_labels(evaluation)
    leading = [("Session", [_name_cell(one, evaluation) for one in sessions])]
    if is_crowded := len(sessions) > MOST_NAMED_POINTS:
        leading.insert(0, ("", [Cell(marks[one.name], Tone.MUTED) for one in sessions]))
    if limits:
        leading.append(("Verdict", [_verdict_cell(one.verdict) for one in sessions]))
    columns = [session_column(sessions, name) for name in names]
    caption = _MARGINS
    if is_crowded:
        columns = [(head, [replace(cell, margin="") for cell in cells]) for head, cells in columns]
        caption = "Digits follow the 95 % intervals, which the later sections give."
    caption += _lacking_margins(sessions)
    if notes := figure_notes(sessions, [name for name in names if name.startswith("accuracy.")]):
        caption += f" {notes}"
    if len(comparison.objectives) > 1:
        caption += f" On the Pareto front: {join_words(marks[name] for name in comparison.pareto)}."
    table = from_columns("", [*leading, *columns], caption, len(leading))
    if not limits:
        return table
    texts = [*[""] * is_crowded, "Limit", "", *(limits.get(name, "") for name in names)]
    return replace(table, rows=(*table.rows, tuple(Cell(text, Tone.MUTED) for text in texts)))


def _name_cell(session: SessionEvaluation, evaluation: Evaluation) -> Cell:
    origin, status = session.analysis.setup.origin, session.analysis.status
    is_mixed = len({one.analysis.setup.origin for one in evaluation.sessions}) > 1
    marks = [origin.value] * is_mixed + [status.value] * (status is not Status.COMPLETE)
    tone = Tone.STRONG if session.name == evaluation.comparison.recommended else Tone.PLAIN
    return Cell(session.name, tone, f"({', '.join(marks)})" if marks else "")


def _changes(evaluation: Evaluation) -> Points:
    comparison, items = evaluation.comparison, []
    for sensitivity in comparison.sensitivity:
        changes = [
            f"{title_in_sentence(change.figure)} {_size(change)}"
            for change in sensitivity.changes
            if change.figure in comparison.objectives
            and change.relative
            and not change.within_uncertainty
        ]
        items.append((sensitivity.session, f"{', '.join(changes) or 'no clear change'}."))
    return Points(f"Change from {comparison.baseline}", tuple(items))


def _size(change: Change) -> str:
    if FIGURES[change.figure].measure == FRACTION:
        return f"{100 * (change.difference.value or 0):+.1f} points".replace("-", "−")
    return format_change(change.relative or 0)


def _also_found(evaluation: Evaluation) -> Iterator[Points]:
    comparison, sessions = evaluation.comparison, evaluation.sessions
    chosen = [one for one in sessions if one.name == comparison.recommended or len(sessions) == 1]
    items = [
        (one.name if len(sessions) > 1 else "", one.cost.tuning.text)
        for one in chosen
        if one.cost and one.cost.tuning
    ]
    items += [("", text) for text in comparison.crossovers[:2]]
    yield Points("Operating point", tuple(("", sweep.text) for sweep in evaluation.sweeps))
    yield Points("Threshold and prices", tuple(items))
