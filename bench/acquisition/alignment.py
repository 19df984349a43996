"""Finds a run in the waveform where no pulse of a marker pin shows it plainly."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench.acquisition.base import Marking
from bench.acquisition.matching import Window
from core.samples import Channel, Waveform
from instruments.boards.board import ARRIVAL_ERROR_S, MarkerStyle

_SLICES = 8
_MIN_CONTRAST = 5.0  # Standard errors of a slice's mean.
_MIN_FLANK = 8  # Samples.
# The meter's samples reach the PC late too, so its clock places a run only this well.
_CLOCK_PLACING_ERROR_S = 1.5 * ARRIVAL_ERROR_S
SHORTEST_CLOCK_PLACED_S = 25 * _CLOCK_PLACING_ERROR_S
# ST's validation firmware scans its stack and encodes a reply before it transmits. A debug build
# with a small stack took 7,000 instructions, so this is taken as the middle of 0 to 30,000 cycles.
_REPLY_DELAY_CYCLES = 15_000
# The silence also holds the runner's quiet time, and so outlasts any run of ones in a packet.
_LEAST_QUIET_S = 0.5e-3


@dataclass(frozen=True)
class Placed:
    window: Window
    error_s: float = 0.0  # The ± limit of its place, beyond one sample.


def place_run(
    waveform: Waveform, within: Window, marking: Marking, width_s: float | None, end_s: float | None
) -> Placed | None:
    """`end_s` is about where the run ended on the time axis, if the PC's clock tells that."""
    if width_s is None:
        return None
    if marking.style is MarkerStyle.TRANSMIT:
        return _before_reply(waveform, within, width_s, marking)
    rate_hz = waveform.rate_hz
    length = round(width_s * rate_hz)
    if marking.style is MarkerStyle.LOW_PULSES:
        # A meter may miss a pulse, and the stretch from an earlier one is then too long.
        tolerance = 2 * _CLOCK_PLACING_ERROR_S * rate_hz
        pulses = pulses_from(waveform, within)
        fitting = [pulse for pulse in pulses if abs(pulse[1] - pulse[0] - length) <= tolerance]
        if len(fitting) == 1 and length > 2 * tolerance:
            return Placed(fitting[0])
    elif burst := align_burst(waveform.samples(Channel.CURRENT, *within), length):
        return Placed((within[0] + burst[0], within[0] + burst[1]))
    if end_s is None or width_s < SHORTEST_CLOCK_PLACED_S:
        return None
    stop = round(end_s * rate_hz)
    is_inside = within[0] <= stop - length and stop <= within[1]
    return Placed((stop - length, stop), _CLOCK_PLACING_ERROR_S) if is_inside else None


def _before_reply(
    waveform: Waveform, within: Window, width_s: float, marking: Marking
) -> Placed | None:
    """The reply has no pause, so the last long silence holds the run."""
    rate_hz = waveform.rate_hz
    shortest = (width_s + _LEAST_QUIET_S) * rate_hz - marking.width_tolerance(width_s, rate_hz)
    silences = [pulse for pulse in pulses_from(waveform, within) if pulse[1] - pulse[0] >= shortest]
    if not silences or not marking.clock_hz or waveform.gaps(silences[-1][0], within[1]):
        return None
    delay_s = _REPLY_DELAY_CYCLES / marking.clock_hz
    stop = silences[-1][1] - round(delay_s * rate_hz)
    return Placed((stop - round(width_s * rate_hz), stop), delay_s)


def pulses_from(waveform: Waveform, within: Window) -> list[Window]:
    """Leave out a pulse that had begun before."""
    return [
        (start, stop) for start, stop in waveform.pulses(*within).tolist() if start >= within[0]
    ]


def align_burst(current_a: NDArray[np.float64], length: int) -> Window | None:
    """The stretch of `length` samples that stands out most from the rest, if one clearly does.

    It may stand below the rest: some firmware idles in a loop that draws more than the model.
    """
    if length < _SLICES or len(current_a) < length + 2 * _MIN_FLANK:
        return None
    if not np.isfinite(current_a).all():
        return None
    sums = np.concatenate(([0.0], np.cumsum(current_a)))
    inside = sums[length:] - sums[:-length]
    contrast = inside / length - (sums[-1] - inside) / (len(current_a) - length)
    start = int(np.argmax(np.abs(contrast)))
    stop = start + length
    if start < _MIN_FLANK or stop > len(current_a) - _MIN_FLANK:
        return None  # It may go on beyond what was captured.
    outside = np.concatenate((current_a[:start], current_a[stop:]))
    slices = np.array([part.mean() for part in np.array_split(current_a[start:stop], _SLICES)])
    steps = np.sign(contrast[start]) * (slices - outside.mean())
    noise = outside.std() / np.sqrt(min(length / _SLICES, len(outside)))
    # Every part of a true burst stands out, and by much the same amount.
    if steps.min() <= max(_MIN_CONTRAST * noise, 0.5 * np.median(steps)):
        return None
    return start, stop
