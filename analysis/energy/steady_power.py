"""Steady power levels: idle, and the reference loads."""

import math
from dataclasses import dataclass

from core.figure import Figure
from core.samples import Channel, Waveform
from core.units import format_quantity
from metrics.uncertainty import Source, energy_budget, noise_floor_a
from recordings.contents import Phase, Setup, Span


@dataclass(frozen=True)
class Level:
    power_w: float
    current_a: float
    sample_count: int
    error_w: float  # The standard error that noise leaves in the mean.


def measure_level(waveform: Waveform, spans: tuple[Span, ...], phase: Phase) -> Level | None:
    """The mean over a phase's spans. A level is steady, so lost samples do not void it."""
    ranges = [(span.start, span.stop) for span in spans if span.phase is phase]
    powers = [waveform.statistics(Channel.POWER, *bounds) for bounds in ranges]
    count = sum(power.count for power in powers)
    if count == 0:
        return None
    charge = sum(waveform.statistics(Channel.CURRENT, *bounds).total for bounds in ranges)
    squares = sum(power.count * power.deviation**2 for power in powers if power.count)
    return Level(
        sum(power.total for power in powers) / count,
        charge / count,
        count,
        math.sqrt(squares) / count,
    )


def below_noise_floor(setup: Setup, current_a: float, sample_count: float) -> str | None:
    """The reason why this mean current is not a number to report, if there is one."""
    floor_a = noise_floor_a(setup.meter, sample_count) if setup.meter else 0.0
    if current_a < -floor_a:
        return "the current is negative: the meter or the probe is connected backwards"
    if current_a <= floor_a:
        return f"the current is below the meter's noise floor of {format_quantity(floor_a, 'A', 2)}"
    return None


def level_figure(level: Level, setup: Setup) -> Figure:
    if reason := below_noise_floor(setup, level.current_a, level.sample_count):
        return Figure.unknown("W", reason)
    assert setup.meter is not None
    duration_s = level.sample_count / setup.meter.rate_hz
    budget = energy_budget(
        setup.meter, setup.rail, level.current_a, duration_s, level.error_w / level.power_w
    ).without({Source.EDGE_TIMING, Source.TIMEBASE})
    return Figure(level.power_w, "W", budget.half_width(level.power_w), level.sample_count)
