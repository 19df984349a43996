"""The current through an inference, or through a stretch of the recording."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.energy.results import AveragedInference, LayerEnergy
from analysis.results import SessionEvaluation
from core.samples import Envelope
from reports.plots.data import (
    PlotAxis,
    PlotBand,
    PlotData,
    PlotSeries,
    Stroke,
    floats,
    quantity_axis,
    spans_decades,
)

_NARROWEST_NUMBERED_SHARE = 0.025


def sample_axis(highest: float, is_power_only: bool) -> PlotAxis:
    """For a session's samples: its current, or its power if that is all that it holds."""
    title, unit = ("Power", "W") if is_power_only else ("Current", "A")
    return quantity_axis(title, unit, [highest])


def in_one_unit(sessions: Sequence[SessionEvaluation]) -> dict[int, SessionEvaluation]:
    """By position, the sessions whose samples can share an axis with those of the first."""
    return {
        index: one
        for index, one in enumerate(sessions)
        if one.analysis.setup.is_power_only == sessions[0].analysis.setup.is_power_only
    }


def _current_axis(series: Sequence[PlotSeries], is_power_only: bool) -> PlotAxis:
    """It includes zero."""
    currents_a = np.concatenate(
        [(one.y if one.y_ends is None else one.y_ends).ravel() for one in series]
    )
    low, high = (float(end(np.nan_to_num(currents_a), initial=0)) for end in (np.min, np.max))
    return replace(sample_axis(high, is_power_only), span=(low, 1.08 * high or 1))


def average_plot(average: AveragedInference, layers: Sequence[LayerEnergy] = ()) -> PlotData:
    """One session's averaged inference, with a band for each layer or group, under its number."""
    line = PlotSeries(Stroke.LINE, average.time_s, average.current_a)
    bands = tuple(
        PlotBand(
            layer.start_s,
            layer.start_s + layer.duration_s,
            _numbers(layer.members)
            * (layer.duration_s > _NARROWEST_NUMBERED_SHARE * average.duration_s),
            opacity=0.14 if number % 2 else 0.05,
        )
        for number, layer in enumerate(layers, 1)
    )
    time = quantity_axis(f"Time, mean of {average.windows:,} runs", "s", [average.duration_s])
    return PlotData(
        replace(time, span=(float(average.time_s[0]), float(average.time_s[-1]))),
        _current_axis([line], average.is_power_only),
        (line,),
        bands=bands or (PlotBand(0, average.duration_s, opacity=0.07),),
    )


def _numbers(members: range) -> str:
    return " to ".join(dict.fromkeys([str(members.start + 1), str(members.stop)]))


def overlay_plot(sessions: Sequence[SessionEvaluation]) -> PlotData | None:
    """The sessions' averaged inferences over one another. None if no session has one."""
    averages = {
        index: average
        for index, one in in_one_unit(sessions).items()
        if (average := one.analysis.energy.average) is not None
    }
    if not averages:
        return None
    durations_s = [average.duration_s for average in averages.values()]
    time = quantity_axis("Time from the start of the inference", "s", durations_s)
    time = replace(time, is_log=spans_decades(durations_s))
    lines = []
    for index, average in averages.items():
        shown = average.time_s > (0 if time.is_log else -np.inf)
        name, x, y = sessions[index].name, average.time_s[shown], average.current_a[shown]
        lines.append(PlotSeries(Stroke.LINE, x, y, index, name, session=name))
    return PlotData(
        time, _current_axis(lines, sessions[0].analysis.setup.is_power_only), tuple(lines)
    )


def envelope_plot(
    envelope: Envelope, rate_hz: float, is_power_only: bool, title: str = ""
) -> PlotData:
    """The mean current of a stretch, between its lowest and highest samples."""
    times_s = floats(envelope.edges[:-1] + envelope.edges[1:]) / 2 / rate_hz
    ends = floats([envelope.minimum, envelope.maximum])
    area = PlotSeries(Stroke.AREA, times_s, floats(envelope.mean), y_ends=ends)
    start_s, stop_s = floats(envelope.edges[[0, -1]]) / rate_hz
    time = replace(quantity_axis("Time", "s", [stop_s]), span=(start_s, stop_s))
    return PlotData(time, _current_axis([area], is_power_only), (area,), title=title)


def current_plots(sessions: Sequence[SessionEvaluation]) -> list[PlotData]:
    """Averaged inferences in one plot. A session with none shows its whole recording."""
    first = sessions[0].analysis.energy.average
    averaged = average_plot(first) if first and len(sessions) == 1 else overlay_plot(sessions)
    whole = [
        envelope_plot(
            analysis.overview,
            analysis.setup.meter.rate_hz,
            analysis.setup.is_power_only,
            analysis.name,
        )
        for analysis in (one.analysis for one in sessions)
        if analysis.overview and analysis.setup.meter and analysis.energy.average is None
    ]
    if whole and len(in_one_unit(sessions)) == len(sessions):
        series = [plot.series[0] for plot in whole]
        shared = _current_axis(series, sessions[0].analysis.setup.is_power_only)
        whole = [replace(plot, y=shared) for plot in whole]
    return [*filter(None, [averaged]), *whole]
