"""Whether the comparison is fair, the change from the baseline, and sweeps."""

from collections import defaultdict
from collections.abc import Iterator

from analysis.catalogue import FIGURES
from analysis.formatting import format_value, join_words
from analysis.results import Difference, Evaluation, SweepResult
from reports.document import Block, Cell, Paragraph, Points, Section, Table, Tone, section
from reports.sections.changes import change_blocks, changes_tables, worth_showing
from reports.tables import TONES, figure_column, from_columns, plain_column

_MOST_FULL_VIEWS = 3


def comparison_section(evaluation: Evaluation) -> Section:
    return section("Comparison", _blocks(evaluation))


def _blocks(evaluation: Evaluation) -> Iterator[Block]:
    comparison = evaluation.comparison
    for sweep in evaluation.sweeps:
        yield _sweep_table(sweep)
        yield Paragraph(sweep.text)
    yield Points("What differs besides the model", tuple(map(_in_words, comparison.differences)))
    if len(evaluation.sessions) > 1 and not comparison.differences:
        yield Paragraph("Nothing that was recorded of the dataset, board and bench differs.")
    changed = [one for one in evaluation.sessions if one.name in evaluation.baselines]
    if comparison.changes_were_asked_for and len(changed) <= _MOST_FULL_VIEWS:
        for session in changed:
            yield from change_blocks(session, evaluation.baselines[session.name])
        return
    names = worth_showing(
        dict.fromkeys(name for one in changed for name in one.figures), evaluation.sessions[0]
    )
    if not comparison.changes_were_asked_for:
        names = [name for name in names if name in (*comparison.objectives, "accuracy.top1")]
    yield from changes_tables(f"Change from {comparison.baseline}", comparison.sensitivity, names)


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
