"""What changed from a baseline: every figure with its margin, and where the change lies."""

from collections.abc import Iterable, Iterator, Sequence

from analysis.catalogue import FIGURES, FRACTION, Group
from analysis.compare.changes import changes_from
from analysis.formatting import format_change
from analysis.results import Change, Evaluation, Sensitivity, SessionEvaluation, Verdict
from reports.document import Block, Cell, Paragraph, Table, Tone
from reports.sections.energy_change import energy_change_blocks
from reports.tables import difference_cell, figure_cell, from_columns, plain_column

_TONES = {True: Tone.GOOD, False: Tone.BAD, None: Tone.PLAIN}
_HIDDEN = (
    *("waveform.samples", "waveform.duration", "waveform.energy", "cost.tuned"),
    *("memory.flash_share", "memory.ram_share"),
)
_MOST_COLUMNS = 6
_MOST_FULL_VIEWS = 3
_CHANCE = "A change within its margin may be chance, and is grey."


def full_views(evaluation: Evaluation) -> list[tuple[SessionEvaluation, SessionEvaluation]]:
    """The sessions whose whole change is shown, each with its baseline.

    Among many, or in a check for regressions, they are those that miss a relative limit.
    """
    if not evaluation.comparison.changes_were_asked_for:
        return []
    shown = [one for one in evaluation.sessions if one.name in evaluation.baselines]
    is_check = any(limit.is_relative for limit in evaluation.requirements.parsed_limits())
    if len(shown) > (1 if is_check else _MOST_FULL_VIEWS):
        shown = [
            one
            for one in shown
            if any(c.limit.is_relative and c.verdict is not Verdict.PASS for c in one.checks)
        ]
    return [(one, evaluation.baselines[one.name]) for one in shown]


def change_blocks(session: SessionEvaluation, baseline: SessionEvaluation) -> Iterator[Block]:
    """The one view of a change, for the window and the PDF."""
    sensitivity = changes_from(session, baseline)
    changes = {change.figure: change for change in sensitivity.changes}
    rows = [
        (Cell(f"Tag {key}"), *(Cell(value or "none") for value in values), Cell(""), Cell(""))
        for key, values in sensitivity.tags.items()
    ]
    for name in worth_showing(
        (n for n, change in changes.items() if change.difference.value), session
    ):
        change, values = changes[name], (one.figure(name) for one in (baseline, session))
        rows.append(
            (
                Cell(FIGURES[name].title),
                *(Cell(figure_cell(value, name).text) for value in values),
                difference_cell(change.difference, name, _tone(change)),
                _relative_cell(change),
            )
        )
    if not rows:
        yield Paragraph(f"No figure of {session.name} differs from {baseline.name}.")
        return
    header = ("Figure", "Before", "After", "Change", "Relative")
    yield Table(f"From {baseline.name} to {session.name}", header, tuple(rows), caption=_CHANCE)
    yield from energy_change_blocks(session, baseline)


def worth_showing(names: Iterable[str], session: SessionEvaluation) -> list[str]:
    """Without those that repeat another, and estimates, in which a change is noise.

    A bench's recording is mostly its own pauses, so it says nothing of the model.
    """
    groups = {Group.POWER_SPLIT, Group.RECORDING if session.analysis.setup.model else None}
    return [name for name in names if name not in _HIDDEN and FIGURES[name].group not in groups]


def _tone(change: Change) -> Tone:
    return Tone.MUTED if change.within_uncertainty else _TONES[change.is_better]


def _relative_cell(change: Change) -> Cell:
    if not change.relative or FIGURES[change.figure].measure == FRACTION:
        return Cell("")
    return Cell(format_change(change.relative, change.relative_uncertainty), _tone(change))


def changes_tables(
    title: str, sessions: Sequence[Sensitivity], names: Iterable[str]
) -> list[Table]:
    """A row for each session, with only the figures that changed in any."""
    changes = [{change.figure: change for change in one.changes} for one in sessions]
    columns = [
        plain_column(f"Tag {key}", (_tag_change(one.tags.get(key)) for one in sessions))
        for key in dict.fromkeys(key for one in sessions for key in one.tags)
    ]
    for name in names:
        found = [one.get(name) for one in changes]
        if any(one and one.difference.value for one in found):
            columns.append((FIGURES[name].title, [brief_change_cell(one) for one in found]))
    first = plain_column("Session", (one.session for one in sessions))
    return [
        from_columns(
            "" if at else title,
            [first, *columns[at : at + _MOST_COLUMNS]],
            _CHANCE * (at + _MOST_COLUMNS >= len(columns)),
        )
        for at in range(0, len(columns), _MOST_COLUMNS)
    ]


def brief_change_cell(change: Change | None) -> Cell:
    """Relative where that has a meaning."""
    if change is None:
        return Cell("unknown", Tone.MUTED)
    relative = _relative_cell(change)
    return (
        relative
        if relative.text
        else difference_cell(change.difference, change.figure, _tone(change))
    )


def _tag_change(values: tuple[str | None, str | None] | None) -> str:
    return " to ".join(value or "none" for value in values) if values else "same"
