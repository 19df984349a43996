"""Sessions against one another."""

from collections.abc import Iterator, Sequence

from analysis.catalogue import FIGURES, Better
from analysis.results import Evaluation, SessionEvaluation, Verdict
from metrics.pareto import pareto_front
from reports.plots.data import (
    Ink,
    PlotData,
    PlotRule,
    PlotSeries,
    PointShape,
    Stroke,
    figure_axis,
    floats,
    interval_ends,
    row_axis,
)

MOST_NAMED_POINTS = 5
_LEAST_SPREAD = 0.005  # An axis would make a smaller one look like a difference that matters.
_FARTHEST_LIMIT = 30  # Times the nearest value. One further away would squeeze the points together.


def point_labels(evaluation: Evaluation) -> dict[str, str]:
    """Each session's name, or its number where names would crowd the plot."""
    names = [session.name for session in evaluation.sessions]
    is_crowded = len(names) > MOST_NAMED_POINTS
    return {name: str(number) if is_crowded else name for number, name in enumerate(names, 1)}


def comparison_plot(evaluation: Evaluation) -> PlotData | None:
    """The Pareto plot of the two objectives that show the most, or the ranking by the only one."""

    def dullness(name: str) -> tuple[bool, int]:
        values = [each.figures[name].value for each in evaluation.sessions]
        known = [value for value in values if value is not None] or [0]
        return max(known) - min(known) <= _LEAST_SPREAD * abs(max(known)), values.count(None)

    names = sorted(evaluation.comparison.objectives, key=dullness)[:2]
    sessions = [
        one
        for one in evaluation.sessions
        if all(one.figures[name].value is not None for name in names)
    ]
    if not names or not sessions:
        return None
    if len(names) == 1:
        return _ranking_plot(evaluation, sessions, names[0])
    return _pareto_plot(evaluation, sessions, names[1], names[0])


def _look(session: SessionEvaluation, evaluation: Evaluation) -> tuple[Ink, PointShape, str]:
    """A colour, a shape and what they mean."""
    if session.name == evaluation.comparison.recommended:
        return Ink.GOOD, PointShape.STAR, "recommended"
    if session.verdict is Verdict.PASS:
        return Ink.ACCENT, PointShape.CIRCLE, "meets the limits" if session.checks else "model"
    if session.verdict is Verdict.FAIL:
        return Ink.BAD, PointShape.CROSS, "fails a limit"
    return Ink.DOUBTFUL, PointShape.DIAMOND, "marginal or unknown"


def _pareto_plot(
    evaluation: Evaluation, sessions: Sequence[SessionEvaluation], x_name: str, y_name: str
) -> PlotData:
    labels, series = point_labels(evaluation), list(_front(sessions, x_name, y_name))
    for session in sessions:
        colour, shape, meaning = _look(session, evaluation)
        x, y = session.figures[x_name], session.figures[y_name]
        series.append(
            PlotSeries(
                Stroke.DOTS,
                floats([x.value]),
                floats([y.value]),
                colour,
                meaning,
                interval_ends([x]),
                interval_ends([y]),
                shape,
                is_hollow=session.name not in evaluation.comparison.pareto,
                labels=(labels[session.name],),
                session=session.name,
            )
        )
    rules = (*limit_rules(sessions, x_name, True), *limit_rules(sessions, y_name, False))
    x_axis, y_axis = (
        figure_axis(name, [one.figures[name] for one in sessions]) for name in (x_name, y_name)
    )
    return PlotData(x_axis, y_axis, tuple(series), rules)


def _front(sessions: Sequence[SessionEvaluation], *names: str) -> Iterator[PlotSeries]:
    """Steps through the points that no other beats in both figures."""
    signs = [-1 if FIGURES[name].better is Better.HIGHER else 1 for name in names]
    scores = floats([[one.figures[name].value for name in names] for one in sessions]) * signs
    front = floats(sorted(scores[pareto_front(scores.tolist())].tolist())) * signs
    if len(front) > 1:
        x, y = front.repeat(2, axis=0).T
        yield PlotSeries(Stroke.LINE, x[1:], y[:-1], Ink.MUTED, "Pareto front", opacity=0.6)


def limit_rules(
    sessions: Sequence[SessionEvaluation], name: str, is_vertical: bool
) -> Iterator[PlotRule]:
    """The limit on this figure, if all sessions have the same one and it lies near them."""
    found = {c.bound for one in sessions for c in one.checks if c.limit.figure == name}
    sizes = [abs(one.figures[name].value or 0) for one in sessions]
    bound = found.pop() if len(found) == 1 else None
    if bound and min(sizes) / _FARTHEST_LIMIT <= abs(bound) <= max(sizes) * _FARTHEST_LIMIT:
        yield PlotRule(is_vertical, bound, "limit", Ink.BAD)


def _ranking_plot(
    evaluation: Evaluation, sessions: Sequence[SessionEvaluation], name: str
) -> PlotData:
    series = []
    for row, session in enumerate(sessions):
        colour, shape, meaning = _look(session, evaluation)
        figure = session.figures[name]
        series.append(
            PlotSeries(
                Stroke.DOTS,
                floats([figure.value]),
                floats([row]),
                colour,
                meaning,
                interval_ends([figure]),
                shape=shape,
                session=session.name,
            )
        )
    return PlotData(
        figure_axis(name, [one.figures[name] for one in sessions]),
        row_axis([one.name for one in sessions]),
        tuple(series),
        tuple(limit_rules(sessions, name, True)),
    )
