"""What quantising and deploying lost, and the inputs on which it shows."""

from collections.abc import Iterator, Mapping

from analysis.catalogue import FIGURES
from analysis.quality.host_vs_board import HostComparison
from reports.document import Block, Cell, Table
from reports.tables import Sessions, by_session, figure_column, from_columns, plain_column, stacked

_LEVELS = ("Float original", "On the host", "On the board")
_LISTED_OF_ONE, _LISTED_OF_SEVERAL = 12, 4


def level_blocks(sessions: Sessions) -> Iterator[Block]:
    found = {one.name: one.analysis.levels for one in sessions if one.analysis.levels}
    for metric in dict.fromkeys(levels.metric for levels in found.values()):
        yield from _scores(
            metric, {name: one for name, one in found.items() if one.metric == metric}
        )
    findings = {name: (*levels.faults, *levels.findings) for name, levels in found.items()}
    yield by_session("", sessions, lambda one: findings.get(one.name, ()))
    listed = _LISTED_OF_ONE if len(found) == 1 else _LISTED_OF_SEVERAL
    yield from stacked({name: _disagreements(one, listed) for name, one in found.items()}, sessions)


def _scores(metric: str, group: Mapping[str, HostComparison]) -> Iterator[Table]:
    rows = [(*one.scores, one.quantization_loss, one.deployment_loss) for one in group.values()]
    titles = (*_LEVELS, "Quantisation loss", "Deployment loss")
    columns = [
        figure_column(title, figures, metric)
        for title, figures in zip(titles, zip(*rows, strict=True), strict=True)
        if any(figure.value is not None for figure in figures)
    ]
    if any(counts := [len(one.disagreements) for one in group.values()]):
        columns.append(plain_column("Disputed inputs", counts))
    if columns:
        title = f"{FIGURES[metric].title} from the host to the board"
        yield from_columns(title, [plain_column("Session", group), *columns])


def _disagreements(levels: HostComparison, listed: int) -> Table:
    # Those on which the board parts from the host come first, since they may show a fault.
    found = sorted(levels.disagreements, key=lambda one: one.answers[1] == one.answers[2])
    rows = tuple(
        tuple(Cell(text or "not run") for text in (one.input, one.label, *one.answers))
        for one in found[:listed]
    )
    more = f"Only {listed} of a session are listed; the JSON report has them all."
    return Table(
        "Disputed inputs, on which the levels disagree",
        ("Input", "Truth", *_LEVELS),
        rows,
        text_columns=2 + len(_LEVELS),
        caption=more if len(found) > listed else "",
    )
