"""ROC curves, a large confusion matrix, predicted against true, and cost against threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analysis.results import SessionEvaluation
from reports.plots.data import (
    Ink,
    PlotAxis,
    PlotData,
    PlotRule,
    PlotSeries,
    PointShape,
    Stroke,
    boxes,
    floats,
)

_MOST_POINTS = 400
_SHADES = 8


def _percent_axis(title: str) -> PlotAxis:
    return PlotAxis(title, "%", 0.01, span=(-0.02, 1.02))


def curve_plots(sessions: Sequence[SessionEvaluation]) -> list[PlotData]:
    """The ROC curves, and the precision-recall curves."""
    roc = [PlotSeries(Stroke.DASHES, floats([0, 1]), floats([0, 1]), Ink.MUTED)]
    precision = []
    for index, session in enumerate(sessions):
        if session.quality and (curves := session.quality.curves):
            name = session.name if len(sessions) > 1 else ""
            x, y = np.append(0, curves.grid), np.append(0, curves.true_positive_rate)
            roc.append(PlotSeries(Stroke.LINE, x, y, index, name))
            precision.append(PlotSeries(Stroke.LINE, curves.grid, curves.precision, index, name))
    return [
        PlotData(_percent_axis("False-alarm rate"), _percent_axis("Recall"), tuple(roc)),
        PlotData(_percent_axis("Recall"), _percent_axis("Precision"), tuple(precision)),
    ]


def confusion_plot(classes: Sequence[str], matrix: NDArray[np.int64]) -> PlotData:
    """Only the cells that occur are drawn, darker for a larger share of their row."""
    truths, answers = np.nonzero(matrix)
    shares = matrix[truths, answers] / matrix.sum(axis=1)[truths]
    shades, edges = np.ceil(np.sqrt(shares) * _SHADES) / _SHADES, floats([[-0.5], [0.5]])
    cells = (
        replace(
            boxes(answers[shades == shade] + edges, truths[shades == shade] + edges, Ink.ACCENT),
            opacity=float(shade),
        )
        for shade in np.unique(shades)
    )
    end, names = len(classes) - 0.5, (f"{name}  {index}" for index, name in enumerate(classes))
    return PlotData(
        PlotAxis("What the model said (class number)", span=(-0.5, end)),
        PlotAxis("", span=(end, -0.5), names=tuple(names)),
        tuple(cells),
    )


def regression_plots(sessions: Sequence[SessionEvaluation]) -> list[PlotData]:
    """Predicted against true, on one scale for both axes and all sessions."""
    fits = {one.name: one.analysis.regression for one in sessions if one.analysis.regression}
    values = [side for fit in fits.values() for side in (fit.targets, fit.answers)]
    ends = floats([min(side.min() for side in values), max(side.max() for side in values)])
    room = 0.04 * float(np.ptp(ends)) or 1.0
    span, plots = (ends[0] - room, ends[1] + room), []
    for name, fit in fits.items():
        true, said = fit.targets.ravel(), fit.answers.ravel()
        # An even sample, and the worst answers, which a sample would lose.
        even = np.linspace(0, len(true) - 1, _MOST_POINTS).astype(int)
        shown = np.union1d(even, np.argsort(np.abs(said - true))[-_MOST_POINTS // 10 :])
        dots = PlotSeries(
            Stroke.DOTS, true[shown], said[shown], shape=PointShape.SPECK, opacity=0.7
        )
        line = PlotSeries(Stroke.DASHES, ends, ends, Ink.MUTED)
        x, y = PlotAxis("True", span=span), PlotAxis("Predicted", span=span)
        plots.append(PlotData(x, y, (line, dots), title=name * (len(fits) > 1)))
    return plots


def threshold_plot(session: SessionEvaluation) -> PlotData | None:
    """The errors' cost per decision at each threshold. None without prices and scores."""
    if session.quality is None or session.cost is None or (tuning := session.cost.tuning) is None:
        return None
    thresholds, costs, figures = tuning.thresholds, tuning.cost_per_decision, session.figures
    # Evenly by rank and by value, since scores crowd at the ends.
    by_rank = np.linspace(0, len(costs) - 1, _MOST_POINTS).astype(int)
    by_value = np.searchsorted(thresholds, np.linspace(thresholds[0], thresholds[-1], _MOST_POINTS))
    shown = np.unique(np.r_[by_rank, by_value, costs.argmin()])
    cheapest = floats([figures["threshold.cheapest"].value]), floats([costs.min()])
    default, in_force = figures["threshold.default"].value, session.quality.threshold
    rules = [] if default is None else [PlotRule(True, default, "the model's own")]
    if in_force not in (None, default):
        rules.append(PlotRule(True, in_force or 0, "judged here", Ink.GOOD))
    # A threshold at either end can cost a hundred times the best, and flatten all the rest.
    top = 3 * max(tuning.default_cost.value or 0, float(np.median(costs)))
    top = min(top, 1.05 * costs.max()) if top > 0 else max(1.05 * costs.max(), 1e-9)
    return PlotData(
        PlotAxis("Threshold"),
        PlotAxis("Cost", figures["cost.tuned"].unit, span=(min(0, 1.1 * costs.min()), top)),
        (
            PlotSeries(Stroke.LINE, thresholds[shown], costs[shown]),
            PlotSeries(Stroke.DOTS, *cheapest, Ink.GOOD, "cheapest"),
        ),
        tuple(rules),
    )


def threshold_plots(sessions: Sequence[SessionEvaluation]) -> list[PlotData]:
    """Side by side, on one scale of cost. Each model's scores have their own range."""
    plots = {one.name: plot for one in sessions if (plot := threshold_plot(one))}
    ends = [end for plot in plots.values() for end in plot.y.span or ()]
    return [
        replace(plot, y=replace(plot.y, span=(min(ends), max(ends))), title=name)
        for name, plot in plots.items()
    ]
