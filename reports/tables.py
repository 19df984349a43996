"""Tables, lists and plots that several sections build in the same way."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from analysis.catalogue import FIGURES, FRACTION
from analysis.formatting import (
    format_column,
    format_percent,
    join_words,
    sentence,
    signed,
    title_in_sentence,
)
from analysis.results import SessionEvaluation, Verdict
from core.figure import Figure
from core.workload import LayerFacts
from reports.document import Cell, Plot, Points, Table, Tone
from reports.plots.data import PlotData

TONES = {
    Verdict.PASS: Tone.GOOD,
    Verdict.MARGINAL: Tone.DOUBTFUL,
    Verdict.UNKNOWN: Tone.DOUBTFUL,
    Verdict.FAIL: Tone.BAD,
}
_MOST_FIGURE_COLUMNS = 6
_SESSIONS_IN_A_PLOT = 12
_PRUNED_FROM = 0.2  # Quantising alone leaves a few zeros.

Sessions = Sequence[SessionEvaluation]
NumberColumn = tuple[str, Sequence[Cell]]


def figure_column(title: str, figures: Sequence[Figure], name: str | None = None) -> NumberColumn:
    """A header that carries the unit, and cells under that one prefix."""
    unit, shown = format_column(figures, name)
    cells = [
        Cell(one.number, Tone.MUTED if figure.value is None else Tone.PLAIN, one.margin)
        for figure, one in zip(figures, shown, strict=True)
    ]
    return f"{title}\n{unit}".strip(), cells


def plain_column(title: str, texts: Iterable[object]) -> NumberColumn:
    return title, [Cell(f"{text:,}" if isinstance(text, int) else str(text)) for text in texts]


def session_column(sessions: Sessions, name: str) -> NumberColumn:
    """A figure of each session, in the colour of any limit that it misses."""
    header, cells = figure_column(FIGURES[name].title, [one.figure(name) for one in sessions], name)
    missed = [
        [c.verdict for c in one.checks if c.limit.figure == name and c.verdict is not Verdict.PASS]
        for one in sessions
    ]
    return header, [
        replace(cell, tone=TONES[verdicts[0]]) if verdicts else cell
        for cell, verdicts in zip(cells, missed, strict=True)
    ]


def from_columns(
    title: str, columns: Sequence[NumberColumn], caption: str = "", text_columns: int = 1
) -> Table:
    header, cells = zip(*columns, strict=True)
    return Table(title, header, tuple(zip(*cells, strict=True)), text_columns, caption)


def without_empty_columns(table: Table) -> Table:
    kept = [at for at in range(len(table.header)) if any(row[at].text for row in table.rows)]
    return replace(
        table,
        header=tuple(table.header[at] for at in kept),
        rows=tuple(tuple(row[at] for at in kept) for row in table.rows),
        text_columns=sum(at < table.text_columns for at in kept),
    )


def session_table(
    title: str, sessions: Sessions, columns: Sequence[NumberColumn], caption: str = ""
) -> Table:
    """A row for each session, or one for all if they are the same."""
    names = plain_column("Session", (one.name for one in sessions))
    table = from_columns(title, [names, *columns], caption)
    if len(sessions) > 1 and len({row[1:] for row in table.rows}) == 1:
        return replace(table, rows=((Cell(f"All {len(sessions)}"), *table.rows[0][1:]),))
    return table


def known_figures(sessions: Sessions, names: Iterable[str]) -> list[str]:
    return [name for name in names if any(one.figure(name).value is not None for one in sessions)]


def _figure_table(sessions: Sessions, names: Sequence[str], title: str) -> Table:
    """A row for each session, or for each figure of one."""
    if len(sessions) == 1:
        return _figures_of_one(title, sessions[0], names)
    columns = [session_column(sessions, name) for name in names]
    return session_table(title, sessions, columns, figure_notes(sessions, names))


def figure_tables(sessions: Sessions, names: Iterable[str], title: str = "") -> list[Table]:
    """The figures that any session knows, in as many tables as it takes to fit the page."""
    names = known_figures(sessions, names)
    count = bool(names) if len(sessions) == 1 else math.ceil(len(names) / _MOST_FIGURE_COLUMNS)
    parts = (names[i * len(names) // count : (i + 1) * len(names) // count] for i in range(count))
    return [_figure_table(sessions, part, "" if i else title) for i, part in enumerate(parts)]


def figure_cell(figure: Figure, name: str) -> Cell:
    """For a table with a row for each figure, where the unit goes beside the value."""
    unit, (shown,) = format_column([figure], name)
    return Cell(f"{shown.number} {unit}".strip(), margin=shown.margin)


def difference_cell(apart: Figure, name: str, tone: Tone) -> Cell:
    unit, (shown,) = format_column([apart], name)
    unit = "points" if FIGURES[name].measure == FRACTION else unit
    return Cell(f"{signed(shown.number, apart.value or 0)} {unit}".strip(), tone, shown.margin)


def _figures_of_one(title: str, session: SessionEvaluation, names: Sequence[str]) -> Table:
    figures = {name: session.figures[name] for name in names}
    columns = [
        plain_column("Figure", (FIGURES[name].title for name in figures)),
        ("Value", [figure_cell(figure, name) for name, figure in figures.items()]),
    ]
    if any(figure.n for figure in figures.values()):
        columns.append(plain_column("Count", (figure.n or "" for figure in figures.values())))
    return from_columns(title, columns, figure_notes([session], names))


def stacked(tables: Mapping[str, Table], sessions: Sessions) -> list[Table]:
    """Sessions' small tables, by name, as one table wherever their columns are the same."""
    if len(sessions) == 1:
        return list(tables.values())
    groups: dict[tuple[str, ...], dict[str, Table]] = defaultdict(dict)
    for name, table in tables.items():
        groups[table.header][name] = table
    return [_stack(group) for group in groups.values()]


def _stack(tables: Mapping[str, Table]) -> Table:
    first = next(iter(tables.values()))
    rows = tuple(
        (Cell("" if index else name, Tone.STRONG), *row)
        for name, table in tables.items()
        for index, row in enumerate(table.rows)
    )
    caption = max((table.caption for table in tables.values()), key=len)
    return Table(first.title, ("Session", *first.header), rows, first.text_columns + 1, caption)


def _titles(names: Iterable[str]) -> str:
    return join_words(map(title_in_sentence, names))


def figure_notes(sessions: Sessions, names: Sequence[str]) -> str:
    """Each clause once. It names its sessions if other sessions have the figure without it."""
    figures_of = defaultdict(list)
    for name in names:
        notes = {
            one.name: (one.figures[name].note or "").split("; ")
            for one in sessions
            if known_figures([one], [name])
        }
        for clause in dict.fromkeys(filter(None, chain(*notes.values()))):
            who = [session for session, own in notes.items() if clause in own]
            whose = "" if len(who) == len(notes) else f" of {join_words(who, 4)}"
            figures_of[clause, whose].append(name)
    clauses = defaultdict(list)
    for (clause, whose), of in figures_of.items():
        is_of_all = len(of) == len(names) > 2
        clauses[("all figures" if is_of_all else _titles(of)) + whose].append(clause)
    return " ".join(sentence(f"{of}: {'; '.join(texts)}") for of, texts in clauses.items())


def by_session(
    title: str,
    sessions: Sessions,
    texts_of: Callable[[SessionEvaluation], Iterable[str | None]],
    most_names: int = 4,
) -> Points:
    """Each text once, after the names of the sessions that it is true of."""
    names = defaultdict(list)
    for session in sessions:
        for text in dict.fromkeys(filter(None, texts_of(session))):
            names[text].append(session.name)
    return Points(
        title,
        tuple(
            ("" if len(who) == len(sessions) else join_words(who, most_names), text)
            for text, who in sorted(names.items(), key=lambda item: len(item[1]) < len(sessions))
        ),
    )


def unknown_figures(title: str, sessions: Sessions, names: Iterable[str]) -> Points:
    """Why each of these figures is unknown, where it is."""
    names = list(names)

    def reasons(session: SessionEvaluation) -> Iterable[str]:
        groups = defaultdict(list)
        for name in names:
            if session.figures[name].value is None:
                groups[session.figures[name].reason].append(name)
        return (sentence(f"{_titles(of)}: {reason}") for reason, of in groups.items())

    return by_session(title, sessions, reasons)


def layer_shape(layer: LayerFacts) -> str:
    """Its output's shape, and the share of its weights that pruning has set to zero."""
    shape = "×".join(map(str, layer.output_shape or ()))
    is_pruned = (layer.sparsity or 0) >= _PRUNED_FROM
    return f"{shape}, {format_percent(layer.sparsity or 0)} zeros" if is_pruned else shape


def titled(title: str, session: SessionEvaluation, sessions: Sessions) -> str:
    return title if len(sessions) == 1 else f"{title}: {session.name}"


def session_plots(
    panels: Callable[[Sessions], Sequence[PlotData]],
    sessions: Sessions,
    caption: str = "",
    height_in: float = 1.8,
    most: int = _SESSIONS_IN_A_PLOT,
) -> list[Plot]:
    """As many plots as it takes for each to hold no more than `most` sessions."""
    return [
        Plot(
            partial(panels, sessions[i : i + most]),
            caption * (i + most >= len(sessions)),
            height_in,
        )
        for i in range(0, len(sessions), most)
    ]
