"""The energy in inference windows, with the charge that decoupling delays past them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.energy.averaging import mean_around, whole_single_windows
from analysis.energy.budget import meter_budget, with_emulated_time
from analysis.energy.steady_power import SteadyLevel, burden_factors
from core.samples import Channel, Waveform
from metrics.energy import lag_samples
from recordings.contents import Phase, Setup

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
    current_a: NDArray[np.float64]  # The mean.
    peak_w: NDArray[np.float64]  # Of the samples present, also in a voided window.


def find_settling(
    waveform: Waveform, rows: NDArray[Any], idle: SteadyLevel | None, quiet_s: float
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


def window_energies(
    waveform: Waveform, rows: NDArray[Any], setup: Setup, settling: Settling
) -> WindowEnergies:
    has_window = (rows["start"] >= 0) & (rows["stop"] > rows["start"])
    placed = rows[has_window]
    sums = waveform.windows(Channel.POWER, placed["start"], placed["stop"] + settling.tail_samples)
    energy_j = (sums.total - settling.idle_w * settling.tail_samples) / waveform.rate_hz
    window_s = (placed["stop"] - placed["start"]) / waveform.rate_hz
    current_a = energy_j / window_s
    if len(placed):
        span = int(placed["start"].min()), int(placed["stop"].max())
        current_a /= waveform.statistics(Channel.VOLTAGE, *span).mean or np.nan
    # A batch's window also holds the copies that restore the input between its inferences.
    counted = (placed["count"] > 1) & (placed["cycles"] > 0) & (placed["window_cycles"] > 0)
    inferring = np.where(counted, placed["cycles"] / np.maximum(placed["window_cycles"], 1), 1.0)
    share = inferring / placed["count"]

    def by_row(values: NDArray[np.float64], voids: bool = True) -> NDArray[np.float64]:
        spread = np.full(len(rows), np.nan)
        spread[has_window] = np.where(voids & (sums.missing > 0), np.nan, values)
        return spread

    return WindowEnergies(
        energy_j=by_row(energy_j * share * burden_factors(setup, current_a)),
        duration_s=by_row(window_s * share),
        current_a=by_row(current_a),
        peak_w=by_row(sums.maximum, voids=False),
    )


def row_uncertainties_j(
    energies_j: NDArray[np.float64],
    currents_a: NDArray[np.float64],
    rows: NDArray[Any],
    setup: Setup,
) -> NDArray[np.float64]:
    """The 95 % half-width of each row's energy, which has no other window to average with."""
    meter, known = setup.meter, ~np.isnan(energies_j)
    assert meter is not None
    currents_a, windows_s = currents_a[known], (rows["stop"] - rows["start"])[known] / meter.rate_hz
    # Rows that are alike to within 1 % share a budget, so that a million rows need only a few.
    likeness = np.rint(100 * np.log(currents_a)) + 1j * np.rint(100 * np.log(windows_s))
    _, firsts, kinds = np.unique(likeness, return_index=True, return_inverse=True)
    relative = []
    for current_a, window_s in zip(currents_a[firsts], windows_s[firsts], strict=True):
        noise_a = (meter.range_at(current_a).noise_a or 0) / np.sqrt(window_s * meter.rate_hz)
        budget = meter_budget(setup, current_a, window_s, scatter=noise_a / current_a)
        relative.append(with_emulated_time(budget, setup).expanded)
    half_widths_j = np.full(len(energies_j), np.nan)
    half_widths_j[known] = energies_j[known] * np.array(relative, np.float64)[kinds]
    return half_widths_j
