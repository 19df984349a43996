"""Whether the comparison is fair, the change from the baseline, and sweeps."""

from collections import defaultdict
from collections.abc import Container, Iterator

from analysis.catalogue import FIGURES
from analysis.compare.setup_differences import find_differences
from analysis.formatting import format_value, join_words
from analysis.results import Difference, Evaluation, SweepResult
from reports.document import Block, Cell, Paragraph, Points, Section, Table, Tone, section
from reports.sections.changes import change_blocks, changes_tables, full_views, worth_showing
from reports.tables import TONES, figure_column, from_columns, plain_column


def comparison_section(evaluation: Evaluation) -> Section:
    return section("Comparison", _blocks(evaluation))


def _blocks(evaluation: Evaluation) -> Iterator[Block]:
    for sweep in evaluation.sweeps:
        yield _sweep_table(sweep)
        yield Paragraph(sweep.text)
    compared = {one.name: one for one in (*evaluation.sessions, *evaluation.baselines.values())}
    differences = find_differences(list(compared.values()))
    yield Points("What differs besides the model", tuple(map(_in_words, differences)))
    if len(compared) > 1 and not differences:
        yield Paragraph("Nothing that was recorded of the dataset, board and bench differs.")
    views = full_views(evaluation)
    for session, baseline in views:
        yield from change_blocks(session, baseline)
    yield from _overview(evaluation, {session.name for session, _ in views})


def _overview(evaluation: Evaluation, left_out: Container[str]) -> list[Table]:
    """Every figure that clearly changed or, if nobody asked for changes, the objectives."""
    comparison = evaluation.comparison
    sessions = [one for one in comparison.sensitivity if one.session not in left_out]
    if comparison.changes_were_asked_for:
        wanted = {c.figure for one in sessions for c in one.changes if not c.within_uncertainty}
    else:
        wanted = {*comparison.objectives, "accuracy.top1"}
    names = dict.fromkeys(name for one in evaluation.sessions for name in one.figures)
    shown = worth_showing((name for name in names if name in wanted), evaluation.sessions[0])
    return changes_tables(f"Change from {comparison.baseline}", sessions, shown)


def _in_words(difference: Difference) -> tuple[str, str]:
    names = defaultdict(list)
    for name, value in difference.values.items():
        names[value or "not recorded"].append(name)
    parts = (f"{value} ({join_words(who, 4)})" for value, who in names.items())
    return difference.aspect.capitalize(), f"{'; '.join(parts)}."


def _sweep_table(sweep: SweepResult) -> Table:
    points = sweep.points
    settings = [
        Cell(p.settings, Tone.STRONG if p.session == sweep.best else Tone.PLAIN) for p in points
    ]
    period = format_value(sweep.period_s, unit="s")
    energy = FIGURES[sweep.energy_figure].title
    if sweep.energy_figure == "energy.per_decision":
        energy = f"Energy in {period}, with sleep"
    return from_columns(
        f"Operating points of {sweep.name}",
        [
            ("Operating point", settings),
            plain_column("Session", (point.session for point in points)),
            figure_column(FIGURES[sweep.latency_figure].title, [point.latency for point in points]),
            ("Verdict", [Cell(point.verdict.value, TONES[point.verdict]) for point in points]),
            figure_column(energy, [point.energy for point in points]),
        ],
        text_columns=2,
    )
