"""Sessions against one another, for page one."""

import math
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.cells import cell_len

from analysis.catalogue import FIGURES
from analysis.results import Evaluation, SessionEvaluation, Verdict
from core.figure import Figure
from metrics.propagation import bounds
from reports.plots.canvas import (
    ACCENT,
    BAD,
    DOUBTFUL,
    GOOD,
    MUTED,
    as_svg,
    axis,
    label,
    logarithmic,
    panels,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMED_POINTS = 5
_LOG_FROM_RATIO = 30


def point_labels(evaluation: Evaluation) -> dict[str, str]:
    """Each session's name, or its number where names would crowd the plot."""
    names = [session.name for session in evaluation.sessions]
    is_crowded = len(names) > MOST_NAMED_POINTS
    return {name: str(number) if is_crowded else name for number, name in enumerate(names, 1)}


def _look(session: SessionEvaluation, evaluation: Evaluation) -> tuple[str, str, str]:
    """A colour, a marker and what they mean."""
    if session.name == evaluation.comparison.recommended:
        return GOOD, "*", "recommended"
    if session.verdict is Verdict.PASS:
        return ACCENT, "o", "meets the limits" if session.checks else "the others"
    if session.verdict is Verdict.FAIL:
        return BAD, "X", "fails a limit"
    return DOUBTFUL, "D", "marginal or unknown"


def _scaled(figure: Figure, scale: float) -> tuple[float, list[list[float]]]:
    """The value, and the two arms of its error bar."""
    value = figure.value or 0
    low, high = bounds(figure) or (value, value)
    return value / scale, [
        [(value - low) / scale],
        [(high - value) / scale if high < math.inf else 0],
    ]


def _set_axis(axes: "Axes", which: str, sessions: Sequence[SessionEvaluation], name: str) -> float:
    values = [one.figures[name].value or 0 for one in sessions]
    scale, title = axis(FIGURES[name].title, values, sessions[0].figures[name].unit, name)
    axes.set(**{f"{which}label": title})
    if 0 < min(values) < max(values) / _LOG_FROM_RATIO:
        logarithmic(axes, which, (1, 2, 5) if max(values) < 200 * min(values) else (1,))
    return scale


@as_svg
def draw_pareto(evaluation: Evaluation, x_name: str, y_name: str) -> "Axes":
    from matplotlib.lines import Line2D

    (axes,) = panels(1, 2.8 if len(evaluation.sessions) <= MOST_NAMED_POINTS else 2.4, right_in=1.5)
    sessions = [
        one
        for one in evaluation.sessions
        if None not in (one.figures[x_name].value, one.figures[y_name].value)
    ]
    if not sessions:
        return axes
    x_scale, y_scale = (
        _set_axis(axes, "x", sessions, x_name),
        _set_axis(axes, "y", sessions, y_name),
    )
    points, legend, labels = {}, {}, point_labels(evaluation)
    for session in sessions:
        colour, marker, meaning = _look(session, evaluation)
        x, x_arms = _scaled(session.figures[x_name], x_scale)
        y, y_arms = _scaled(session.figures[y_name], y_scale)
        style: dict[str, Any] = {
            "color": colour,
            "marker": marker,
            "ms": 11 if marker == "*" else 6,
            "ls": "",
        }
        face = colour if session.name in evaluation.comparison.pareto else "white"
        axes.errorbar(
            x,
            y,
            y_arms,
            x_arms,
            mfc=face,
            ecolor="#a9b3bd",
            elinewidth=0.7,
            zorder=3 + (marker == "*"),
            **style,
        )
        points[labels[session.name]], legend[meaning] = (x, y), Line2D([], [], **style)
    axes.margins(0.14)
    axes.autoscale_view()
    axes.set_autoscale_on(False)
    for check in sessions[0].checks:
        for name, scale, ends, line in (
            (x_name, x_scale, axes.get_xlim(), axes.axvline),
            (y_name, y_scale, axes.get_ylim(), axes.axhline),
        ):
            if check.limit.figure == name and ends[0] < check.limit.bound / scale < ends[1]:
                legend["limit"] = line(check.limit.bound / scale, color=BAD, ls="--", lw=0.7)
    axes.legend(
        legend.values(), legend, loc="upper left", bbox_to_anchor=(1.01, 1), handlelength=1.4
    )
    _place_labels(axes, points)
    return axes


def _place_labels(axes: "Axes", points: dict[str, tuple[float, float]]) -> None:
    """Each name goes to the nearest place around its point where it covers nothing."""
    from matplotlib.transforms import Bbox

    pixel = axes.figure.dpi / 72
    centres = axes.transData.transform(list(points.values()))
    taken = [Bbox([centre - 4 * pixel, centre + 4 * pixel]) for centre in centres]
    for (name, point), centre in zip(points.items(), centres, strict=True):
        text = label(name)
        size = np.array([4.4 * cell_len(text), 9.0])
        places: list[tuple[int, int, int, int, Bbox]] = []
        for rise, side in product((7, -7, 17, -17, 27, -27, 37, -37), (1, -1)):
            corner = centre + pixel * np.array([5 if side > 0 else -5 - size[0], rise - 4.5])
            box = Bbox([corner, corner + pixel * size])
            outside = not all(axes.bbox.contains(*end) for end in box.get_points())
            places.append((box.count_overlaps(taken) + 2 * outside, len(places), rise, side, box))
        *_, rise, side, box = min(places)
        taken.append(box)
        leader = {
            "arrowstyle": "-",
            "lw": 0.4,
            "color": MUTED,
            "relpos": (side < 0, 0.5),
            "shrinkA": 0,
        }
        axes.annotate(
            text,
            point,
            (5 * side, rise),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            arrowprops=leader if abs(rise) > 7 else None,
        )


@as_svg
def draw_objective(evaluation: Evaluation, name: str) -> "Axes":
    """With one objective there is no front, only a ranking."""
    sessions = [one for one in evaluation.sessions if one.figures[name].value is not None]
    (axes,) = panels(1, min(0.9 + 0.25 * len(sessions), 2.8))
    box = axes.get_position()
    axes.set_position((0.22, box.y0, box.x1 - 0.22, box.height))
    scale = _set_axis(axes, "x", sessions, name)
    for row, session in enumerate(sessions):
        colour, marker, _ = _look(session, evaluation)
        value, arms = _scaled(session.figures[name], scale)
        axes.errorbar(value, row, None, arms, marker, color=colour, ms=11 if marker == "*" else 6)
    axes.set_yticks(range(len(sessions)), [label(one.name) for one in sessions])
    axes.set_ylim(len(sessions) - 0.4, -0.6)
    return axes
