"""The energy in inference windows, with the charge that decoupling delays past them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.energy.averaging import mean_around, whole_single_windows
from analysis.energy.steady_power import Level
from core.samples import Channel, Waveform
from metrics.energy import lag_samples
from recordings.contents import Phase

_TAIL_TIME_CONSTANTS = 8  # Leaves 0.03 % of the delayed charge.
_USABLE_QUIET = 0.8  # Keeps clear of the UART traffic that follows the quiet time.
_STEP_SAMPLES = 20


@dataclass(frozen=True)
class Settling:
    """How the meter's reading returns to idle after a window."""

    idle_w: float = 0.0
    tail_samples: int = 0
    lag_samples: float | None = None


@dataclass(frozen=True)
class WindowEnergies:
    """Per inference, with an entry per row. NaN for a row with no window, or with a voided one."""

    energy_j: NDArray[np.float64]
    duration_s: NDArray[np.float64]
    peak_w: NDArray[np.float64]


def find_settling(
    waveform: Waveform, rows: NDArray[Any], idle: Level | None, quiet_s: float
) -> Settling:
    """No tail, unless the board is known to have rested at a known level after each window."""
    longest = int(_USABLE_QUIET * quiet_s * waveform.rate_hz)
    if idle is None or longest == 0:
        return Settling()
    timed = rows[rows["phase"] == Phase.TIMING]
    timed = timed[whole_single_windows(waveform, timed, longest)]
    lag = None
    if len(timed):
        lookback = min(_STEP_SAMPLES, int((timed["stop"] - timed["start"]).min()))
        trace_w = mean_around(waveform, Channel.POWER, timed["stop"], lookback, longest)
        lag = lag_samples(trace_w, lookback, idle.power_w, lookback)
    # A tail longer than it need be would only add the noise and drift of the idle level.
    tail = longest if lag is None else min(math.ceil(_TAIL_TIME_CONSTANTS * lag) + 2, longest)
    return Settling(idle.power_w, tail, lag)


def window_energies(waveform: Waveform, rows: NDArray[Any], settling: Settling) -> WindowEnergies:
    has_window = (rows["start"] >= 0) & (rows["stop"] > rows["start"])
    placed = rows[has_window]
    sums = waveform.windows(Channel.POWER, placed["start"], placed["stop"] + settling.tail_samples)
    energy_j = (sums.total - settling.idle_w * settling.tail_samples) / waveform.rate_hz
    # A batch's window also holds the copies that restore the input between its inferences.
    counted = (placed["count"] > 1) & (placed["cycles"] > 0) & (placed["window_cycles"] > 0)
    inferring = np.where(counted, placed["cycles"] / np.maximum(placed["window_cycles"], 1), 1.0)
    share = inferring / placed["count"]

    def by_row(values: NDArray[np.float64]) -> NDArray[np.float64]:
        spread = np.full(len(rows), np.nan)
        spread[has_window] = np.where(sums.missing == 0, values, np.nan)
        return spread

    return WindowEnergies(
        energy_j=by_row(energy_j * share),
        duration_s=by_row((placed["stop"] - placed["start"]) / waveform.rate_hz * share),
        peak_w=by_row(sums.maximum),
    )
