"""Figures against time."""

from collections.abc import Sequence
from datetime import datetime

from core.figure import Figure
from reports.plots.data import (
    PlotAxis,
    PlotData,
    PlotSeries,
    Stroke,
    floats,
    interval_ends,
    quantity_axis,
)


def trend_plot(
    times: Sequence[datetime], title: str, figures: Sequence[Figure], name: str | None
) -> PlotData:
    """A figure at each time, of which one at least is known. `name` is the figure's."""
    unit = next(figure.unit for figure in figures if figure.value is not None)
    x, y = floats([time.timestamp() for time in times]), floats([one.value for one in figures])
    return PlotData(
        PlotAxis("", is_date=True),
        quantity_axis(title, unit, [one.value or 0 for one in figures], name),
        (
            PlotSeries(Stroke.AREA, x, y, y_ends=interval_ends(figures)),
            PlotSeries(Stroke.DOTS, x, y),
        ),
    )
