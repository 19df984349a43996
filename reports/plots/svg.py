"""Draws plots for the PDF. matplotlib loads only with this module, and without pyplot."""

import io
import math
import warnings
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib import dates, rc_context, rcParamsDefault
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter
from matplotlib.transforms import Bbox
from rich.cells import cell_len

from reports.document import printable
from reports.plots.data import Ink, PlotAxis, PlotData, PlotSeries, PointShape, Stroke

INK, MUTED, RULE = "#1b2733", "#66717d", "#e3e7eb"
_INKS = {
    Ink.ACCENT: "#14507a",
    Ink.MUTED: MUTED,
    Ink.GOOD: "#00694f",
    Ink.DOUBTFUL: "#c77700",
    Ink.BAD: "#b3261e",
}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ("-", "--", ":", "-.")  # For each further round of the colours.
_MARKERS = {
    PointShape.CIRCLE: ("o", 5.5),
    PointShape.STAR: ("*", 11),
    PointShape.CROSS: ("X", 6),
    PointShape.DIAMOND: ("D", 5),
    PointShape.SPECK: (".", 3),
}
_WIDTH_IN = 6.85
_CHARACTER_IN = 0.061
_BOLD_CHARACTER_IN = 0.068
_LEGEND_LINE_IN = 0.155
_MOST_NAMED_TICKS = 30
_LONGEST_LABEL = 24
_STYLE: Any = {
    "svg.fonttype": "none",  # typst then sets the text, in any script.
    "text.parse_math": False,
    "font.size": 8.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "lines.linewidth": 1.1,
    "legend.frameon": False,
}


def draw_svg(plots: Sequence[PlotData], height_in: float) -> str:
    """Plots in a grid across the page, each of this height, with one legend at the right."""
    buffer = io.StringIO()
    defaults: Any = {key: value for key, value in rcParamsDefault.items() if key != "backend"}
    with rc_context(defaults | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # matplotlib only measures the text.
        legend = _legend(plots)
        right_in = 0.62 + _CHARACTER_IN * max(map(cell_len, legend)) if legend else 0.2
        if len(plots) <= 3:
            height_in = max(height_in, 0.2 + _LEGEND_LINE_IN * len(legend))
        grid = _grid(plots, height_in, right_in)
        for axes, plot in zip(grid, plots, strict=True):
            _draw(axes, plot, is_narrow=len(plots) > 1)
            if plot.y == plots[0].y and axes.get_position().x0 > grid[0].get_position().x1:
                axes.set_ylabel("")  # The first plot of the row has it.
            _place_y_title(axes)
        figure: Any = grid[0].figure
        if legend:
            figure.legend(
                legend.values(),
                legend,
                loc="upper left",
                bbox_to_anchor=(
                    1 - (right_in - 0.2) / _WIDTH_IN,
                    1 - 0.1 / figure.get_figheight(),
                ),
                handlelength=1.4,
                handletextpad=0.5,
                labelspacing=0.3,
                borderaxespad=0,
            )
        figure.savefig(buffer, format="svg", transparent=True)
    return buffer.getvalue().replace("'DejaVu Sans'", "'Libertinus Serif'")


def _grid(plots: Sequence[PlotData], height_in: float, right_in: float) -> list[Axes]:
    """With fixed margins, since fitting them would double the time."""
    columns = 2 if len(plots) == 4 else min(len(plots), 3)
    rows = math.ceil(len(plots) / columns)
    longest = max((cell_len(_short(name)) for name in plots[0].y.names), default=0)
    left_in, bottom_in, top_in = max(0.58, 0.2 + _CHARACTER_IN * longest), 0.42, 0.22
    cell_in = (_WIDTH_IN - right_in) / columns
    figure = Figure((_WIDTH_IN, rows * height_in))
    inner_width_in, inner_height_in = cell_in - left_in, height_in - bottom_in - top_in
    grid = []
    for row, column in (divmod(index, columns) for index in range(len(plots))):
        x = (column * cell_in + left_in) / _WIDTH_IN
        y = (rows - 1 - row + bottom_in / height_in) / rows
        axes = figure.add_axes(
            (x, y, inner_width_in / _WIDTH_IN, inner_height_in / height_in / rows)
        )
        axes.xaxis.set_label_coords(0.5, -0.26 / inner_height_in)
        grid.append(axes)
    return grid


def _place_y_title(axes: Axes) -> None:
    """The margin holds five characters. Longer numbers take their room from the plot."""
    labels = axes.yaxis.get_major_formatter().format_ticks(list(axes.get_yticks()))
    longest = max(map(len, labels), default=0) if axes.get_ylabel() else 0
    box = axes.get_position()
    extra_in = _CHARACTER_IN * min(max(longest - 5, 0), 6)
    width = box.width - extra_in / _WIDTH_IN
    axes.set_position((box.x1 - width, box.y0, width, box.height))
    axes.yaxis.set_label_coords(-(0.42 + extra_in) / (width * _WIDTH_IN), 0.5)


def _short(text: str, longest: int = _LONGEST_LABEL) -> str:
    """A user's name for something, short enough for a plot. Its end often tells it apart."""
    text = printable(text).replace("\n", " ")
    half = longest // 2 * len(text) // max(cell_len(text), 1)  # Chinese is twice as wide.
    return text if cell_len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}"


def _colour(colour: Ink | int) -> str:
    return _INKS[colour] if isinstance(colour, Ink) else _COLOURS[colour % len(_COLOURS)]


def _line_style(series: PlotSeries) -> dict[str, Any]:
    style: dict[str, Any] = {"color": _colour(series.colour), "alpha": series.opacity}
    if series.stroke is Stroke.DOTS:
        marker, size = _MARKERS[series.shape]
        return style | {"marker": marker, "ms": size, "ls": ""}
    if series.stroke is Stroke.DASHES:
        return style | {"ls": ":", "lw": 0.9}
    rounds = series.colour // len(_COLOURS) if isinstance(series.colour, int) else 0
    return style | {"ls": _DASHES[rounds % len(_DASHES)]}


def _legend(plots: Sequence[PlotData]) -> dict[str, Artist]:
    keys: dict[str, Artist] = {}
    for plot in plots:
        for series in plot.series:
            keys[series.name] = (
                Patch(color=_colour(series.colour), alpha=series.opacity, lw=0)
                if series.stroke is Stroke.BOXES
                else Line2D([], [], **_line_style(series))
            )
        for band in plot.bands:
            keys[band.name] = Patch(color=_colour(band.colour), alpha=band.opacity, lw=0)
        for rule in plot.rules:
            keys[rule.name] = Line2D([], [], color=_colour(rule.colour), ls="--", lw=0.8)
    return {_short(name): key for name, key in keys.items() if name}


def _shown(values: Any, axis: PlotAxis) -> Any:
    """matplotlib counts dates in days."""
    return np.asarray(values) / (86400 if axis.is_date else axis.scale)


def _draw(axes: Axes, plot: PlotData, is_narrow: bool) -> None:
    axes.set(xscale="log" if plot.x.is_log else "linear")
    axes.set(yscale="log" if plot.y.is_log else "linear")
    for series in plot.series:
        _draw_series(axes, series, plot)
    for rule in plot.rules:
        line, axis = (axes.axvline, plot.x) if rule.is_vertical else (axes.axhline, plot.y)
        line(_shown(rule.value, axis), color=_colour(rule.colour), ls="--", lw=0.8)
    for band in plot.bands:
        start, stop = _shown([band.start, band.stop], plot.x)
        axes.axvspan(start, stop, color=_colour(band.colour), alpha=band.opacity, lw=0)
        if band.label:
            middle, place = (start + stop) / 2, axes.get_xaxis_transform()
            axes.text(middle, 1.03, _short(band.label), transform=place, ha="center", color=MUTED)
    labelled = [series for series in plot.series if series.labels]
    axes.margins(0.14 if labelled else 0.04)
    axes.autoscale_view()
    _set_axis(axes, "x", plot.x, 4 if is_narrow else 8)
    _set_axis(axes, "y", plot.y, 5)
    axes.set_title(
        _short(plot.title, int(axes.bbox.width / axes.figure.dpi / _BOLD_CHARACTER_IN) + 4)
    )
    if plot.bands:
        axes.grid(False, axis="x")
    if labelled:
        _place_labels(axes, labelled, plot)


def _draw_series(axes: Axes, series: PlotSeries, plot: PlotData) -> None:
    x, y, colour = _shown(series.x, plot.x), _shown(series.y, plot.y), _colour(series.colour)
    across = None if series.x_ends is None else _shown(series.x_ends, plot.x)
    up = None if series.y_ends is None else _shown(series.y_ends, plot.y)
    if series.stroke is Stroke.BOXES and across is not None and up is not None:
        corners: Any = np.array([across[[0, 1, 1, 0]], up[[0, 0, 1, 1]]]).T
        axes.add_collection(PolyCollection(corners, color=colour, alpha=series.opacity, lw=0.2))
        return
    if series.stroke is Stroke.AREA and up is not None:
        axes.fill_between(x, up[0], up[1], color=colour, alpha=0.2, lw=0)
    elif up is not None:
        axes.plot([x, x], up, color="#a9b3bd", lw=0.7)
    if across is not None:
        axes.plot(across, [y, y], color="#a9b3bd", lw=0.7)
    face = "white" if series.is_hollow else colour
    axes.plot(x, y, mfc=face, zorder=3 + (series.shape is PointShape.STAR), **_line_style(series))


def _set_axis(axes: Axes, which: str, axis: PlotAxis, most_ticks: int) -> None:
    ticks = axes.xaxis if which == "x" else axes.yaxis
    ticks.set_label_text(printable(axis.label))
    low, high = _shown(axis.span, axis) if axis.span else ticks.get_view_interval()
    axes.set(**{f"{which}lim": (low, high)})
    if axis.names:
        places = range(0, len(axis.names), math.ceil(len(axis.names) / _MOST_NAMED_TICKS))
        ticks.set_ticks(places, [_short(axis.names[place]) for place in places])
        ticks.grid(False)
    elif axis.is_date:
        library: Any = dates  # It has no type annotations.
        locator = library.AutoDateLocator(minticks=3, maxticks=7)
        ticks.set_major_locator(locator)
        ticks.set_major_formatter(library.ConciseDateFormatter(locator))
    elif axis.is_log:
        # In plain numbers, since mathematical text is off.
        steps = (1, 2, 5) if high / low < 10 ** (most_ticks / 3) else (1,)
        ticks.set_major_locator(LogLocator(subs=steps, numticks=most_ticks + 2))
        ticks.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        ticks.set_minor_locator(NullLocator())
    else:
        ticks.set_major_locator(MaxNLocator(most_ticks, steps=[1, 2, 2.5, 5, 10]))


def _place_labels(axes: Axes, labelled: Sequence[PlotSeries], plot: PlotData) -> None:
    """Each label goes to the nearest place around its point where it covers nothing."""
    texts = [_short(text) for series in labelled for text in series.labels]
    points = np.hstack([[_shown(one.x, plot.x), _shown(one.y, plot.y)] for one in labelled]).T
    pixel = axes.figure.dpi / 72
    centres = axes.transData.transform(points)
    taken = [Bbox([centre - 4 * pixel, centre + 4 * pixel]) for centre in centres]
    rises = (0,) if plot.y.names else (7, -7, 17, -17, 27, -27, 37, -37)
    for text, point, centre in zip(texts, points, centres, strict=True):
        size = np.array([4.4 * cell_len(text), 9.0])
        places: list[tuple[int, int, int, int, Bbox]] = []
        for rise, side in product(rises, (1,) if plot.y.names else (1, -1)):
            corner = centre + pixel * np.array([5 if side > 0 else -5 - size[0], rise - 4.5])
            box = Bbox([corner, corner + pixel * size])
            outside = not all(axes.bbox.contains(*end) for end in box.get_points())
            places.append((box.count_overlaps(taken) + 2 * outside, len(places), rise, side, box))
        *_, rise, side, box = min(places)
        taken.append(box)
        leader = {"arrowstyle": "-", "lw": 0.4, "color": MUTED, "relpos": (side < 0, 0.5)}
        axes.annotate(
            text,
            point,
            (5 * side, rise),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            bbox={"color": "white", "pad": 0.3, "lw": 0, "alpha": 0.85},  # Lines pass behind it.
            arrowprops=leader | {"shrinkA": 0} if abs(rise) > 7 else None,
        )
