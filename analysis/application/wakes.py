"""Telling the wakes from the sleep by the current alone."""

import numpy as np
from numpy.typing import NDArray

from analysis.application.stretches import (
    Stretches,
    between_levels,
    joined,
    lengths,
    pauses,
    typical_length,
)
from core.samples import Channel, Waveform

_PROBES, _PROBE_SAMPLES = 200, 1000
_COLUMNS = 4000
_DEEPEST_IDLE_A = 0.5e-3  # A level above this is not sleep, so a lower one is looked for.
_RIPPLE_A = 20e-6  # A regulator that recharges in bursts lifts the sleep current by up to this.
# A core that runs for 50 µs at 3 mA takes this. Smaller bursts count as sleep, so they are still
# in the mean current.
_LEAST_WAKE_C = 0.15e-6
_NOISE_DEVIATIONS = 6
_PAUSE_SHARE = 0.02  # A pause under this share of the usual sleep belongs to the wake around it.
# Where every pause is either shorter than the first share or longer than the second, the bursts
# come in groups, such as a transmission and its receive windows. Each group is then one wake.
_GROUPED_PAUSE_SHARE, _LONG_PAUSE_SHARE = 0.15, 0.5
_UNPOWERED_SHARE = 0.25


def find_wake_level_a(waveform: Waveform, powered: Stretches) -> float | None:
    """A level clear of the sleep current and its noise. None if the current never leaves it."""
    length = waveform.sample_count
    first, last = powered[lengths(powered).argmax()]
    starts = np.linspace(first, max(last - _PROBE_SAMPLES, first), _PROBES)
    starts = np.unique(starts.astype(np.int64))
    probes = np.array([waveform.samples(Channel.CURRENT, at, at + _PROBE_SAMPLES) for at in starts])
    probes = probes[:, : last - first]
    if np.isnan(probes).all():
        return None
    top_a = float(np.nanmax(waveform.envelope(Channel.CURRENT, 0, length, _COLUMNS).maximum))
    # A short spell with the power off must not be taken for the sleep, so the higher one is first.
    usual_a, lowest_a = np.nanquantile(probes, [0.2, 0.02], method="lower").tolist()
    for floor_a in (usual_a, lowest_a) if usual_a < _DEEPEST_IDLE_A else (lowest_a,):
        clear_a = floor_a + _NOISE_DEVIATIONS * _noise_a(probes, floor_a)
        clear_a = max(clear_a, floor_a + 0.2 * abs(floor_a), floor_a + _RIPPLE_A)
        if top_a > clear_a:
            return float(max(clear_a, min(3 * floor_a, (floor_a + top_a) / 2)))
    return None


def _noise_a(probes: NDArray[np.float64], floor_a: float) -> float:
    """From the steps that leave the floor. The few that begin a wake are left out."""
    steps_a = np.abs(np.diff(probes)[probes[:, :-1] <= floor_a])
    steps_a = steps_a[~np.isnan(steps_a)]
    return float(np.quantile(steps_a, 0.4)) if len(steps_a) else 0.0


def find_wakes(waveform: Waveform, level_a: float | None, known: Stretches) -> Stretches:
    """`known` are stretches that are awake whatever the current says."""
    bursts = known
    if level_a is not None:
        above = between_levels(waveform, level_a, least_charge_c=_LEAST_WAKE_C)
        bursts = np.concatenate((known, above))
    bursts = joined(bursts)
    # The pauses at the two ends are cut short, or are not sleep at all.
    between = np.column_stack((bursts[:-1, 1], bursts[1:, 0]))
    usual = typical_length(between if len(between) > 2 else pauses(bursts, waveform.sample_count))
    shares = lengths(between) / max(usual, 1)
    longer = shares[shares > _GROUPED_PAUSE_SHARE]
    come_in_groups = len(longer) > 1 and longer.min() >= _LONG_PAUSE_SHARE
    return joined(bursts, usual * (_GROUPED_PAUSE_SHARE if come_in_groups else _PAUSE_SHARE))


def starts_unpowered(waveform: Waveform, wakes: Stretches) -> bool:
    """Whether the first wake is the start-up, since far less than the sleep flowed before it."""
    if len(wakes) < 2 or wakes[0, 0] == 0:
        return False
    before_a = waveform.statistics(Channel.CURRENT, 0, wakes[0, 0]).mean
    sleep_a = waveform.statistics(Channel.CURRENT, wakes[-2, 1], wakes[-1, 0]).mean
    return bool(abs(before_a) < _UNPOWERED_SHARE * sleep_a)
