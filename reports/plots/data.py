"""A plot as data. Its points and marks are worked out once, and the PDF and the window draw it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.catalogue import FIGURES
from analysis.formatting import scale_for
from core.figure import Figure
from metrics.propagation import bounds

_LOG_FROM_RATIO = 30


class Ink(StrEnum):
    """A colour by its meaning. A number in its place is an index into the colours of a series."""

    ACCENT = "accent"
    MUTED = "muted"
    GOOD = "good"
    DOUBTFUL = "doubtful"
    BAD = "bad"


class Stroke(StrEnum):
    LINE = "line"
    DASHES = "dashes"
    DOTS = "dots"  # A symbol at each point, with error bars from `x_ends` and `y_ends`.
    AREA = "area"  # Shaded between `y_ends`, with a line through `y`.
    BOXES = "boxes"  # A filled rectangle between `x_ends` and `y_ends`: bars, bins and cells.


class PointShape(StrEnum):
    CIRCLE = "circle"
    STAR = "star"
    CROSS = "cross"
    DIAMOND = "diamond"
    SPECK = "speck"  # One of very many.


@dataclass(frozen=True)
class PlotAxis:
    """Values are in SI units. Divided by `scale`, they are in `unit`."""

    title: str
    unit: str = ""
    scale: float = 1.0
    is_log: bool = False
    span: tuple[float, float] | None = None  # From left or bottom. None fits the data.
    names: tuple[str, ...] = ()  # In place of numbers, for the positions 0, 1, 2...
    is_date: bool = False  # Values are Unix times.

    @property
    def label(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


@dataclass(frozen=True)
class PlotSeries:
    stroke: Stroke
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    colour: Ink | int = Ink.ACCENT
    name: str = ""  # For the legend, which lists each name once.
    x_ends: NDArray[np.float64] | None = None  # [low or high, point]
    y_ends: NDArray[np.float64] | None = None
    shape: PointShape = PointShape.CIRCLE
    is_hollow: bool = False
    labels: tuple[str, ...] = ()  # A text beside each point.
    session: str | None = None  # The one that it stands for, so that a click can show it.
    opacity: float = 1.0


@dataclass(frozen=True)
class PlotRule:
    """A dashed line across the plot."""

    is_vertical: bool
    value: float
    name: str
    colour: Ink = Ink.MUTED


@dataclass(frozen=True)
class PlotBand:
    """A shaded stretch of the x axis."""

    start: float
    stop: float
    label: str = ""  # Written above it.
    colour: Ink | int = Ink.ACCENT
    opacity: float = 0.1
    name: str = ""  # For the legend.


@dataclass(frozen=True)
class PlotData:
    x: PlotAxis
    y: PlotAxis
    series: tuple[PlotSeries, ...]
    rules: tuple[PlotRule, ...] = ()
    bands: tuple[PlotBand, ...] = ()
    title: str = ""


def floats(values: object) -> NDArray[np.float64]:
    """None becomes NaN."""
    return np.asarray(values, np.float64)


def spans_decades(values: Iterable[float]) -> bool:
    known = [value for value in values if math.isfinite(value)]
    return bool(known) and 0 < min(known) < max(known) / _LOG_FROM_RATIO


def quantity_axis(
    title: str, unit: str, typical: Sequence[float], name: str | None = None
) -> PlotAxis:
    """A linear axis, under the prefix that suits the typical values. `name` is a figure's."""
    scale, shown_unit = scale_for(typical, unit, name)
    return PlotAxis(title, shown_unit, scale)


def figure_axis(name: str, figures: Sequence[Figure]) -> PlotAxis:
    """For known values of one figure. It is logarithmic if they span decades."""
    values = [figure.value or 0 for figure in figures]
    axis = quantity_axis(FIGURES[name].title, figures[0].unit, values, name)
    return replace(axis, is_log=spans_decades(values))


def row_axis(names: Sequence[str]) -> PlotAxis:
    """A row for each name, from the top down."""
    return PlotAxis("", span=(len(names) - 0.4, -0.6), names=tuple(names))


def interval_ends(figures: Sequence[Figure]) -> NDArray[np.float64]:
    """For error bars. An end that is open or unknown lies at the value."""
    values = floats([figure.value for figure in figures])
    ends = floats([bounds(figure) or (figure.value, figure.value) for figure in figures]).T
    return np.where(np.isfinite(ends), ends, values)


def boxes(x_ends: ArrayLike, y_ends: ArrayLike, colour: Ink | int, name: str = "") -> PlotSeries:
    """Its points, where any labels go, are the middles of the right-hand edges."""
    across, up = floats(x_ends), floats(y_ends)
    return PlotSeries(Stroke.BOXES, across[1], up.mean(axis=0), colour, name, across, up)
