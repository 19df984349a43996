"""ROC and precision-recall curves, a large confusion matrix, and cost against threshold."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from analysis.results import SessionEvaluation
from reports.plots.canvas import ACCENT, COLOURS, GOOD, MUTED, as_svg, axis, label, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 400
_MOST_TICKS = 25


@as_svg
def draw_curves(sessions: Sequence[SessionEvaluation]) -> "Axes":
    roc, precision = panels(2, 2.4, right_in=1.9 if len(sessions) > 1 else 0.12)
    roc.plot([0, 100], [0, 100], color=MUTED, lw=0.6, ls=":")
    lines = []
    for index, session in enumerate(sessions):
        if session.quality and (curves := session.quality.curves):
            cycle, colour = divmod(index, len(COLOURS))
            dashes = ("-", "--", ":")[cycle % 3]
            grid = 100 * curves.grid
            roc.plot(
                [0, *grid], [0, *100 * curves.true_positive_rate], color=COLOURS[colour], ls=dashes
            )
            lines += precision.plot(grid, 100 * curves.precision, color=COLOURS[colour], ls=dashes)
    roc.set(xlabel="False positive rate (%)", ylabel="Recall (%)", xlim=(-2, 100), ylim=(0, 102))
    precision.set(xlabel="Recall (%)", ylabel="Precision (%)", xlim=(0, 102), ylim=(0, 102))
    if len(sessions) > 1:
        names = [label(session.name) for session in sessions]
        precision.legend(
            lines, names, loc="upper left", bbox_to_anchor=(1.02, 1.05), labelspacing=0.25
        )
    return roc


@as_svg
def draw_confusion(classes: Sequence[str], matrix: NDArray[np.int64]) -> "Axes":
    """Only the cells that occur are drawn, darker for a larger share of their row."""
    from matplotlib.collections import PolyCollection

    (axes,) = panels(1, 4.6)
    box = axes.get_position()
    axes.set_position((0.28, box.y0, 0.58, box.height))
    truths, answers = np.nonzero(matrix)
    shares = matrix[truths, answers] / matrix.sum(axis=1)[truths]
    steps = np.ceil(np.sqrt(shares) * 8) / 8
    corners = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
    squares = np.column_stack([answers, truths])[:, None] + corners
    for step in np.unique(steps):
        axes.add_collection(
            PolyCollection(list(squares[steps == step]), color=ACCENT, alpha=step, lw=0)
        )
    every = -(-len(classes) // _MOST_TICKS)
    ticks = range(0, len(classes), every)
    axes.set_yticks(ticks, [f"{label(classes[index])}  {index}" for index in ticks], size=7.5)
    axes.set_xticks(ticks[::2])
    end = len(classes) - 0.5
    axes.set(xlim=(-0.5, end), ylim=(end, -0.5), xlabel="What the model said (class number)")
    axes.grid(False)
    axes.spines[["top", "right"]].set_visible(True)
    return axes


@as_svg
def draw_tunings(sessions: Sequence[SessionEvaluation]) -> "Axes":
    grid = panels(len(sessions), 1.8)
    for axes, session in zip(grid, sessions, strict=True):
        if session.cost is None or (tuning := session.cost.tuning) is None:
            continue
        costs, figures = tuning.cost_per_decision, session.figures
        # Evenly by rank and by value, since scores crowd at the ends.
        by_rank = np.linspace(0, len(costs) - 1, _MOST_POINTS).astype(int)
        even = np.linspace(tuning.thresholds[0], tuning.thresholds[-1], _MOST_POINTS)
        shown = np.unique(np.r_[by_rank, np.searchsorted(tuning.thresholds, even), costs.argmin()])
        axes.plot(tuning.thresholds[shown], costs[shown], color=ACCENT)
        axes.plot(figures["threshold.cheapest"].value or 0, costs.min(), "o", color=GOOD, ms=4.5)
        if (default := figures["threshold.default"].value) is not None:
            axes.axvline(default, color=MUTED, ls="--", lw=0.7)
        # A threshold at either end can cost a hundred times the best, and flatten all the rest.
        top = 3 * max(tuning.default_cost.value or 0, float(np.median(costs)))
        axes.set_ylim(min(0, 1.1 * costs.min()), top if 0 < top < costs.max() else None)
        _, title = axis("Cost", [1], figures["cost.tuned"].unit, "cost.tuned")
        axes.set(title=label(session.name), xlabel="Threshold", ylabel=title)
        axes.locator_params(nbins=4)
    return grid[0]
