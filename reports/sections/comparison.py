"""Whether the comparison is fair, the change from the baseline, and sweeps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from analysis.catalogue import FIGURES, FRACTION
from analysis.formatting import format_change, format_column, format_value, join_words
from analysis.results import Change, Difference, Evaluation, Sensitivity, SweepResult
from core.figure import Figure
from reports.document import Block, Cell, Paragraph, Points, Section, Table, Tone, section
from reports.sections.energy import SPLIT
from reports.tables import TONES, figure_column, from_columns, plain_column

_SESSIONS_IN_A_TABLE = 3


def comparison_section(evaluation: Evaluation) -> Section:
    return section("Comparison", _blocks(evaluation))


def _blocks(evaluation: Evaluation) -> Iterator[Block]:
    comparison = evaluation.comparison
    for sweep in evaluation.sweeps:
        yield _sweep_table(sweep)
        yield Paragraph(sweep.text)
    yield Points("What differs besides the model", tuple(map(_in_words, comparison.differences)))
    if comparison.baseline is not None and not comparison.differences:
        yield Paragraph("Nothing that was recorded of the dataset, board and bench differs.")
    # How long a recording ran says nothing of the model, and a change in an estimate is noise.
    names = [name for name in FIGURES if not name.startswith("waveform.") and name not in SPLIT]
    if not comparison.changes_were_asked_for:
        names = [name for name in names if name in (*comparison.objectives, "accuracy.top1")]
    for start in range(0, len(comparison.sensitivity), _SESSIONS_IN_A_TABLE):
        part = comparison.sensitivity[start : start + _SESSIONS_IN_A_TABLE]
        yield _sensitivity_table(f"Change from {comparison.baseline}", part, names)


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


def _sensitivity_table(title: str, sessions: Sequence[Sensitivity], names: Sequence[str]) -> Table:
    changes = [{change.figure: change for change in one.changes} for one in sessions]
    rows = [
        (Cell(f"Tag {key}"), *(Cell(_tag_change(one.tags.get(key))) for one in sessions))
        for key in dict.fromkeys(key for one in sessions for key in one.tags)
    ]
    for name in names:
        row = [one.get(name) for one in changes]
        if any(one and one.difference.value for one in row):
            rows.append(_change_row(name, row))
    return Table(
        title,
        ("Figure", *(one.session for one in sessions)),
        tuple(rows),
        caption="A change within its margin may be chance. The JSON report has every figure's.",
    )


def _tag_change(values: tuple[str | None, str | None] | None) -> str:
    return " to ".join(value or "none" for value in values) if values else "same"


def _change_row(name: str, changes: Sequence[Change | None]) -> tuple[Cell, ...]:
    unit, shown = format_column(
        [one.difference if one else Figure(None, "") for one in changes], name
    )
    is_fraction = FIGURES[name].measure == FRACTION
    cells = [
        Cell(", ".join(filter(None, [FIGURES[name].title, "points" if is_fraction else unit])))
    ]
    for change, (number, margin, _) in zip(changes, shown, strict=True):
        if change is None:
            cells.append(Cell(number, Tone.MUTED))
            continue
        if change.relative and not is_fraction and not change.within_uncertainty:
            margin = f"{margin} ({format_change(change.relative)})".strip()
        sign = "+" if (change.difference.value or 0) > 0 and number.strip("0.") else ""
        cells.append(
            Cell(sign + number, Tone.MUTED if change.within_uncertainty else Tone.PLAIN, margin)
        )
    return tuple(cells)
