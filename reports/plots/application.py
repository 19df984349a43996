"""An application's cycle, its charge by state, and its battery life against its rate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.catalogue import state_figure
from analysis.formatting import format_percent
from analysis.results import SessionEvaluation
from core.samples import Envelope
from reports.plots.current import in_one_unit, sample_axis
from reports.plots.data import (
    Ink,
    PlotAxis,
    PlotBand,
    PlotData,
    PlotRule,
    PlotSeries,
    Stroke,
    boxes,
    floats,
    interval_ends,
    quantity_axis,
    row_axis,
)

_MOST_BANDS = 100  # Of one state.
_LEAST_SHOWN_A = 1e-7
_SECONDS_PER_DAY = 86400


def cycle_plots(session: SessionEvaluation) -> list[PlotData]:
    """One cycle and a closer view of its wake, with each state in the colour of its position."""
    example = session.analysis.application.example
    if example is None:
        return []
    plots = []
    for title, envelope in (("One cycle", example.whole), ("Its wake", example.wake)):
        line = _trace(session, envelope)
        time = quantity_axis("Time from the start of the wake", "s", [line.x[-1]])
        plots.append(
            PlotData(
                replace(time, span=(line.x[0], line.x[-1])),
                _log_current_axis([_trace(session, example.wake)], session),
                (line,),
                bands=tuple(_state_bands(session, envelope)),
                title=title,
            )
        )
    return plots


def wake_overlay_plot(sessions: Sequence[SessionEvaluation]) -> PlotData | None:
    """A wake of each session over the others. None if no session has a cycle."""
    lines = [
        replace(_trace(one, example.wake), colour=index, name=one.name, session=one.name)
        for index, one in in_one_unit(sessions).items()
        if (example := one.analysis.application.example)
    ]
    if not lines:
        return None
    time = quantity_axis("Time from the start of the wake", "s", [line.x[-1] for line in lines])
    return PlotData(time, _log_current_axis(lines, sessions[0]), tuple(lines))


def charge_plot(session: SessionEvaluation) -> PlotData | None:
    """At the field's rates where those are known, and otherwise as recorded."""
    states, in_field = session.analysis.application.states, session.field.state_shares
    if in_field:
        shares = [in_field.get(one.name, 0.0) for one in states]
    else:
        shares = [session.figures[state_figure(one.name, "share")].value or 0.0 for one in states]
    if not any(shares):
        return None
    bars = tuple(
        replace(
            boxes(
                [[0.0], [share]], [[row - 0.35], [row + 0.35]], Ink.MUTED if one.is_rest else row
            ),
            labels=(format_percent(share),),
        )
        for row, (one, share) in enumerate(zip(states, shares, strict=True))
    )
    axis = PlotAxis("Share of the charge", "%", 0.01, span=(0, 1.25 * max(shares)))
    title = "Charge by state, in the field" if in_field else "Charge by state"
    return PlotData(axis, row_axis([one.name for one in states]), bars, title=title)


def life_plot(sessions: Sequence[SessionEvaluation]) -> PlotData | None:
    """Each curve has a point at the product's own rate. None if no session has a curve."""
    series, rules = [], {}
    for index, one in enumerate(sessions):
        life, period_s = one.figures["battery.life"], one.field.period_s
        if not (one.field.life_by_rate and life.value and period_s):
            continue
        rates_hz, lives_s = floats(one.field.life_by_rate).T
        name = one.name if len(sessions) > 1 else ""
        here = floats([1 / period_s]), floats([life.value])
        series += [
            PlotSeries(Stroke.LINE, rates_hz, lives_s, index, name, session=one.name),
            PlotSeries(Stroke.DOTS, *here, index, y_ends=interval_ends([life]), session=one.name),
        ]
        for limit in (check.limit for check in one.checks):
            if limit.figure == "battery.life" and not limit.is_relative:
                rules[limit] = PlotRule(False, limit.bound, "limit", Ink.BAD)
    if not series:
        return None
    return PlotData(
        PlotAxis("Decisions a day", scale=1 / _SECONDS_PER_DAY, is_log=True),
        PlotAxis("Battery life", "days", _SECONDS_PER_DAY, is_log=True),
        tuple(series),
        tuple(rules.values()),
        title="Life against the rate of decisions",
    )


def _seconds(session: SessionEvaluation, samples: ArrayLike) -> NDArray[np.float64]:
    example, meter = session.analysis.application.example, session.analysis.setup.meter
    assert example is not None
    assert meter is not None
    return floats((floats(samples) - example.wake_start) / meter.rate_hz)


def _trace(session: SessionEvaluation, envelope: Envelope) -> PlotSeries:
    times_s = _seconds(session, (envelope.edges[:-1] + envelope.edges[1:]) / 2)
    return PlotSeries(Stroke.LINE, times_s, np.maximum(envelope.mean, _LEAST_SHOWN_A))


def _log_current_axis(lines: Sequence[PlotSeries], session: SessionEvaluation) -> PlotAxis:
    currents_a = np.concatenate([line.y for line in lines])
    low, high = float(np.nanmin(currents_a)), float(np.nanmax(currents_a))
    axis = sample_axis(high, session.analysis.setup.is_power_only)
    return replace(axis, is_log=True, span=(low / 3, high * 2))


def _state_bands(session: SessionEvaluation, envelope: Envelope) -> Iterator[PlotBand]:
    first, last = envelope.edges[[0, -1]]
    for position, state in enumerate(session.analysis.application.states):
        starts, stops = state.occurrences.T
        shown = state.occurrences[(stops > first) & (starts < last)][:_MOST_BANDS]
        for start_s, stop_s in () if state.is_rest else _seconds(session, shown).tolist():
            yield PlotBand(start_s, stop_s, colour=position, opacity=0.25, name=state.name)
