"""Steady power levels: idle, sleep and the reference loads."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.energy.budget import meter_budget
from core.figure import Figure
from core.meter_accuracy import range_numbers
from core.samples import Channel, Waveform
from core.units import format_quantity
from metrics.estimate import Estimate, Source
from metrics.uncertainty import noise_floor_a
from recordings.contents import Phase, Setup, Span


@dataclass(frozen=True)
class SteadyLevel:
    power_w: float  # As the waveform gives it, before `burden_factors`.
    current_a: float
    sample_count: int
    error_w: float  # The standard error that noise leaves in the mean.


def measure_level(waveform: Waveform, spans: tuple[Span, ...], phase: Phase) -> SteadyLevel | None:
    """The mean over a phase's spans. A level is steady, so lost samples do not void it."""
    ranges = [(span.start, span.stop) for span in spans if span.phase is phase]
    powers = [waveform.statistics(Channel.POWER, *bounds) for bounds in ranges]
    count = sum(power.count for power in powers)
    if count == 0:
        return None
    charge = sum(waveform.statistics(Channel.CURRENT, *bounds).total for bounds in ranges)
    squares = sum(power.count * power.deviation**2 for power in powers if power.count)
    return SteadyLevel(
        sum(power.total for power in powers) / count,
        charge / count,
        count,
        math.sqrt(squares) / count,
    )


def burden_factors(setup: Setup, currents_a: ArrayLike) -> NDArray[np.float64]:
    """The board's power over the waveform's, which takes one burden for all of a meter's ranges."""
    meter, rail, sizes_a = setup.meter, setup.rail, np.abs(np.asarray(currents_a, np.float64))
    if meter is None or rail is None or meter.measures_voltage or not meter.ranges:
        return np.ones_like(sizes_a)
    held = range_numbers(meter.ranges, sizes_a)
    burdens_ohm = np.array([each.burden_ohm for each in meter.ranges])[held]
    board_v = rail.voltage_v - burdens_ohm * sizes_a
    return np.asarray(board_v / (rail.voltage_v - meter.burden_ohm * sizes_a))


def below_noise_floor(setup: Setup, current_a: float, sample_count: float) -> str | None:
    """The reason why this mean current is not a number to report, if there is one."""
    floor_a = noise_floor_a(setup.meter, sample_count) if setup.meter else 0.0
    if current_a < -floor_a:
        return "the current is negative: the meter or the probe is connected backwards"
    if current_a <= floor_a:
        return f"the current is below the meter's noise floor of {format_quantity(floor_a, 'A', 2)}"
    return None


def level_estimate(level: SteadyLevel, setup: Setup) -> Estimate:
    """For a level above the noise floor."""
    assert setup.meter is not None
    duration_s = level.sample_count / setup.meter.rate_hz
    budget = meter_budget(
        setup, level.current_a, duration_s, scatter=level.error_w / level.power_w
    ).without({Source.EDGE_TIMING, Source.TIMEBASE})
    return budget.estimate(level.power_w * float(burden_factors(setup, level.current_a)))


def level_figure(level: SteadyLevel, setup: Setup) -> Figure:
    if reason := below_noise_floor(setup, level.current_a, level.sample_count):
        return Figure.unknown("W", reason)
    return level_estimate(level, setup).figure("W", level.sample_count)
