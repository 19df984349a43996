"""Page one: the verdict, the recommendation, the comparison table and the Pareto plot."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from analysis.catalogue import FIGURES, Group
from analysis.compare.setup_differences import describe_conditions
from analysis.formatting import join_words, sentence, title_in_sentence
from analysis.limits import format_limit
from analysis.quality.decisions import ThresholdSource
from analysis.requirements import PRIORITIES
from analysis.results import Evaluation, LimitCheck, SessionEvaluation, Verdict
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
from reports.sections.application import cycle_picture, model_share_sentence
from reports.sections.changes import brief_change_cell, changes_tables
from reports.tables import (
    TONES,
    NumberColumn,
    Sessions,
    by_session,
    figure_cell,
    figure_notes,
    from_columns,
    known_figures,
    plain_column,
    session_column,
    unknown_figures,
)

_QUALITY = PRIORITIES["accuracy"][0]
_COST = ("cost.per_decision", "cost.per_year")
_RESOURCES = ("latency.p50", "energy.per_inference", "memory.flash", "memory.ram")
_EXPECTED = ("latency.p50", "latency.p99", "latency.cold", *_RESOURCES[1:])
_OF_ONE_SESSION = (
    *("accuracy.miou", "accuracy.map", "accuracy.map50", "accuracy.top1", "accuracy.dataset_top1"),
    *("accuracy.majority", "accuracy.recall", "accuracy.false_alarm_rate", "accuracy.precision"),
    *("accuracy.dataset_precision", "accuracy.auc", "regression.mae", "regression.rmse"),
    "regression.r2",
    *("cost.total", *_COST, "latency.cold", "latency.p50", "latency.p95", "latency.p99"),
    *("energy.per_inference", "power.mean", "power.peak", *FIGURES.of_group(Group.APPLICATION)),
    *("battery.life", "memory.flash", "memory.ram", "memory.stack"),
)
_OF_A_PRODUCT = (
    *("battery.life", *FIGURES.of_group(Group.APPLICATION), "cost.per_year"),
    *("energy.per_inference", "latency.p50", "waveform.duration"),
)
_OF_A_CAPTURE = ("application.mean_current", "application.sleep_current", "waveform.mean_current")
_CONDITIONS = ("board", "meter", "clock", "voltage", "runtime", "dataset")
_WHOLE_RECORDING = (
    "waveform.duration",
    "waveform.mean_current",
    "waveform.mean_power",
    "waveform.energy",
)
_EXTRAS = ("cost.total", "accuracy.recall", "accuracy.precision", "power.mean")
_LEAST_COLUMNS, _MOST_COLUMNS = 6, 8
_MOST_CHANGES = 3
_MARGINS = "Margins are 95 % intervals."


def summary_section(evaluation: Evaluation) -> Section:
    sessions = evaluation.sessions
    blocks = _of_one(sessions[0]) if len(sessions) == 1 else _of_several(evaluation)
    # A plain capture ran no model, so nobody expects a model's figures of it.
    ran_a_model = any(
        one.setup.model or (len(one.inferences) and not one.is_of_a_product)
        for one in (session.analysis for session in sessions)
    )
    had_a_bench = not all(one.analysis.setup.had_no_bench for one in sessions)
    expected = [*known_figures(sessions, _QUALITY)[:1], *_EXPECTED * had_a_bench] * ran_a_model
    expected += ["battery.life"] * bool(evaluation.requirements.battery)
    # An unknown figure that has a limit is explained with the verdict.
    shown = [name for name in expected if name not in evaluation.requirements.limits]
    return section(
        "Summary",
        [
            _banner(evaluation),
            *(Paragraph(alarm, Tone.BAD) for alarm in evaluation.alarms),
            *(Paragraph(warning, Tone.DOUBTFUL) for warning in evaluation.warnings),
            _conditions(sessions),
            *blocks,
            by_session("Bear in mind", sessions, lambda one: one.warnings),
            _why_not(evaluation) if len(sessions) > 1 else None,
            *_changes(evaluation),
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
    elif len(evaluation.sessions) == 1 and not evaluation.missing_runs:
        tone = (
            TONES[first.verdict]
            if first.checks or first.verdict is not Verdict.PASS
            else Tone.PLAIN
        )
    elif not comparison.recommended and any(o.verdict is Verdict.FAIL for o in evaluation.sessions):
        tone = Tone.BAD
    else:
        is_good = comparison.recommended or (evaluation.passed and first.checks)
        tone = Tone.GOOD if is_good and not comparison.too_close_to_call else Tone.DOUBTFUL
    return Banner(comparison.headline, comparison.explanation, tone)


def _conditions(sessions: Sessions) -> Table:
    """What the figures were taken on."""
    facts = [describe_conditions(one.analysis.setup) for one in sessions]
    models = filter(None, (one.analysis.setup.model for one in sessions))
    held_back = max((len(model.calibration_inputs) for model in models), default=0)
    for known, one in zip(facts, sessions, strict=True):
        dataset, scored = one.analysis.setup.dataset, one.figures["accuracy.top1"].n
        size = ""
        if dataset and dataset.size:
            share = f"{scored:,} of " if scored and scored < dataset.size else ""
            rest = "; the rest were used to quantise" * (dataset.size - held_back == scored)
            size = f" ({share}{dataset.size:,} inputs{share and rest})"
        known["dataset"] = dataset.name + size if dataset else None
        known["meter"] = None if known["board"] else known["meter"]  # There is no room for both.
    values = {
        aspect.capitalize(): join_words(dict.fromkeys(filter(None, (f[aspect] for f in facts))), 3)
        for aspect in _CONDITIONS
    }
    shown = {title: Cell(text) for title, text in values.items() if text}
    return Table("", tuple(shown), (tuple(shown.values()),) * bool(shown), len(shown))


def _of_one(session: SessionEvaluation) -> Iterator[Block]:
    checks = {check.limit.figure: check for check in session.checks}
    is_timed = session.figures["energy.per_inference"].value is not None
    known = known_figures([session], _OF_ONE_SESSION + (() if is_timed else _WHOLE_RECORDING))
    if session.analysis.is_of_a_product:
        has_mean = known_figures([session], ["application.mean_current"])
        known = known_figures([session], _OF_A_PRODUCT + (() if has_mean else _WHOLE_RECORDING))
    known = _with_mean_energy([session], known)
    rows = []
    for name in dict.fromkeys([*checks, *known]):
        figure, check = session.figures[name], checks.get(name)
        row = [Cell(FIGURES[name].title), figure_cell(figure, name)]
        if check:
            row += [Cell(format_limit(check.limit, figure.unit)), _verdict_cell(check.verdict)]
        rows.append((*row, Cell(""), Cell(""))[: 4 if checks else 2])
    yield Table(
        f"{session.name} ({session.analysis.setup.origin_in_words}, {session.analysis.status})",
        ("Figure", "Value", "Limit", "Verdict")[: 4 if checks else 2],
        tuple(rows),
        caption=_MARGINS + _lacking_margins([session]) + _notes([session], known),
    )
    if session.analysis.is_of_a_product:
        yield from cycle_picture(session)


def _with_mean_energy(sessions: Sessions, names: list[str]) -> list[str]:
    """The mean drains the battery, so it follows the median wherever the two differ."""
    pair = ("energy.per_inference", "energy.mean_per_inference")
    energies_j = [[one.figures[name].value or 0 for name in pair] for one in sessions]
    if pair[0] not in names or all(math.isclose(*each, rel_tol=0.03) for each in energies_j):
        return names
    after = names.index(pair[0]) + 1
    return [*names[:after], pair[1], *names[after:]]


def _lacking_margins(sessions: Sessions) -> str:
    budgets = (one.analysis.energy.budget for one in sessions)
    if any(budget and budget.expanded is None for budget in budgets):
        return " Energy and power with no margin are of unknown uncertainty."
    return ""


def _notes(sessions: Sessions, names: Iterable[str]) -> str:
    """Which class and prevalence the figures are of, and how those with a limit were found."""
    limited = {check.limit.figure for check in sessions[0].checks}
    notes = figure_notes(sessions, [n for n in names if n.startswith("accuracy.") or n in limited])
    return notes and f" {notes}"


def _verdict_cell(verdict: Verdict) -> Cell:
    return Cell(verdict.value, TONES[verdict])


def _of_several(evaluation: Evaluation) -> Iterator[Block]:
    comparison = evaluation.comparison
    yield _comparison_table(evaluation)
    if comparison.pareto and (plot := comparison_plot(evaluation)):
        front = join_words(title_in_sentence(name) for name in comparison.objectives)
        caption = f"A hollow point is off the Pareto front: another is as good in all of {front}."
        height_in = min(0.9 + 0.25 * len(plot.y.names), 2.6) if plot.y.names else 2.3
        yield Plot(lambda: [plot], caption * any(one.is_hollow for one in plot.series), height_in)


def _why_not(evaluation: Evaluation) -> Points:
    comparison, sessions = evaluation.comparison, evaluation.sessions
    # Among many, the table shows well enough which ones break a fixed limit or simply rank lower.
    is_crowded, in_table = len(sessions) > MOST_NAMED_POINTS, _compared_figures(evaluation)

    def is_evident(check: LimitCheck) -> bool:
        is_shown = check.limit.figure in in_table and not check.limit.is_relative
        return is_crowded and is_shown and check.verdict is Verdict.FAIL

    def reasons(session: SessionEvaluation) -> list[str | None]:
        """Each missed limit by itself, so that sessions that miss it alike share a line."""
        missed = [check for check in session.checks if check.verdict is not Verdict.PASS]
        if missed and session.analysis.status is Status.COMPLETE:
            return [sentence(check.text) for check in missed if not is_evident(check)]
        is_plain = session.verdict is Verdict.PASS and session.name not in comparison.rivals
        if is_plain and is_crowded:
            return []
        return [comparison.reasons_against.get(session.name)]

    title = "Why not the others" if comparison.recommended else "Reasons"
    return by_session(title, sessions, reasons)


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
    resources = known_figures(sessions, (*_RESOURCES, "battery.life"))
    if "energy.per_inference" not in resources or all(o.analysis.is_of_a_product for o in sessions):
        resources += known_figures(sessions, _OF_A_CAPTURE)
    if any(name.startswith("latency.") for name in known_figures(sessions, limited)):
        resources = [name for name in resources if name != "latency.p50"]
    resources = _with_mean_energy(sessions, resources)
    names = list(dict.fromkeys([*leading, *limited, *resources]))[:_MOST_COLUMNS]
    extras = [name for name in known_figures(sessions, _EXTRAS) if name not in names]
    names += extras[: max(_LEAST_COLUMNS - len(names), 0)]
    return sorted(names, key=[*FIGURES, *names].index)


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
    columns = [*_thresholds(sessions), *(session_column(sessions, name) for name in names)]
    caption = _MARGINS
    if is_crowded:
        columns = [(head, [replace(cell, margin="") for cell in cells]) for head, cells in columns]
        caption = "Digits follow the 95 % intervals, which the later sections give."
    caption += _lacking_margins(sessions)
    caption += _notes(sessions, names)
    if len(comparison.objectives) > 1 and comparison.pareto and not is_crowded:
        caption += f" On the Pareto front: {join_words(marks[name] for name in comparison.pareto)}."
    table = from_columns("", [*leading, *columns], caption, len(leading))
    if not limits:
        return table
    texts = [*[""] * is_crowded, "Limit", "", *[""] * (len(columns) - len(names))]
    texts += [limits.get(name, "") for name in names]
    return replace(table, rows=(*table.rows, tuple(Cell(text, Tone.MUTED) for text in texts)))


def _thresholds(sessions: Sessions) -> list[NumberColumn]:
    """The one at which each is judged, unless all follow their own rule."""
    found = [one.quality for one in sessions]
    if all(not each or each.threshold_source is ThresholdSource.MODEL for each in found):
        return []
    texts = (
        "" if not each or each.threshold is None else f"{each.threshold:z.6g}" for each in found
    )
    return [plain_column("Threshold", texts)]


def _name_cell(session: SessionEvaluation, evaluation: Evaluation) -> Cell:
    origin, status = session.analysis.setup.origin, session.analysis.status
    is_mixed = len({one.analysis.setup.origin for one in evaluation.sessions}) > 1
    marks = [origin.value] * is_mixed + [status.value] * (status is not Status.COMPLETE)
    tone = Tone.STRONG if session.name == evaluation.comparison.recommended else Tone.PLAIN
    return Cell(session.name, tone, f"({', '.join(marks)})" if marks else "")


def _changes(evaluation: Evaluation) -> Iterator[Block]:
    comparison, items = evaluation.comparison, []
    limited = [each.figure for each in evaluation.requirements.parsed_limits() if each.is_relative]
    if limited and len(comparison.sensitivity) > 1:
        untagged = [replace(one, tags={}) for one in comparison.sensitivity]
        yield from changes_tables(f"Change from {comparison.baseline}", untagged, limited)
        return
    if not comparison.changes_were_asked_for or len(comparison.sensitivity) > _MOST_CHANGES:
        return
    watched = {*comparison.objectives, "energy.per_inference"} - {"energy.mean_per_inference"}
    for sensitivity in comparison.sensitivity:
        changes = [
            f"{title_in_sentence(change.figure)} {brief_change_cell(change)}"
            for change in sensitivity.changes
            if change.figure in watched and change.is_better is not None
        ]
        items.append((sensitivity.session, f"{', '.join(changes) or 'no clear change'}."))
    yield Points(f"Change from {comparison.baseline}", tuple(items))


def _would_gain(session: SessionEvaluation) -> bool:
    """Whether it is judged at a threshold that is clearly not its cheapest."""
    is_tuned = session.quality and session.quality.threshold_source is ThresholdSource.TUNED
    return bool(
        session.cost and session.cost.tuning and session.cost.tuning.real_gain and not is_tuned
    )


def _also_found(evaluation: Evaluation) -> Iterator[Points]:
    comparison, sessions = evaluation.comparison, evaluation.sessions
    chosen = [
        one
        for one in sessions
        if one.name == comparison.recommended or len(sessions) == 1 or _would_gain(one)
    ]
    items = [
        (one.name if len(sessions) > 1 else "", one.cost.tuning.text)
        for one in chosen
        if one.cost and one.cost.tuning
    ]
    items += [("", text) for text in comparison.crossovers[:2]]
    shown = [
        one
        for one in sessions
        if len(sessions) <= _MOST_CHANGES or one.name == comparison.recommended
    ]
    texts = ((one.name * (len(sessions) > 1), model_share_sentence(one)) for one in shown)
    yield Points("In the product", tuple((name, text) for name, text in texts if text))
    yield Points("Operating point", tuple(("", sweep.text) for sweep in evaluation.sweeps))
    yield Points("Threshold and prices", tuple(items))
