"""The energy of each row of a session."""

import numpy as np
from numpy.typing import NDArray

from analysis.energy.steady_power import measure_level
from analysis.energy.windows import find_settling, window_energies
from core.samples import Channel, Waveform
from metrics.uncertainty import energy_budget, noise_floor_a
from recordings.contents import Phase
from recordings.session import Session


def row_energies_j(session: Session) -> NDArray[np.float64]:
    """Per inference. NaN for a row whose window is absent, voided or below the noise floor."""
    waveform, rows, meter = session.waveform, session.inferences, session.setup.meter
    if waveform is None or meter is None or Channel.POWER not in waveform.channels:
        return np.full(len(rows), np.nan)
    idle = measure_level(waveform, session.spans, Phase.IDLE)
    settling = find_settling(waveform, rows, idle, session.setup.quiet_s)
    windows = window_energies(waveform, rows, settling)
    floor_j = noise_floor_a(meter, np.inf) * _mean_voltage_v(waveform) * windows.duration_s
    return np.where(windows.energy_j > floor_j, windows.energy_j, np.nan)


def row_uncertainties_j(session: Session, energies_j: NDArray[np.float64]) -> NDArray[np.float64]:
    """The 95 % half-width of each row's energy, which has no other window to average with."""
    half_widths_j = np.full(len(energies_j), np.nan)
    waveform, meter, known = session.waveform, session.setup.meter, ~np.isnan(energies_j)
    if waveform is None or meter is None or not known.any():
        return half_widths_j
    rows = session.inferences[known]
    windows_s = (rows["stop"] - rows["start"]) / waveform.rate_hz
    currents_a = energies_j[known] * rows["count"] / windows_s / _mean_voltage_v(waveform)
    # Rows that are alike to within 1 % share a budget, so that a million rows need only a few.
    likeness = np.rint(100 * np.log(currents_a)) + 1j * np.rint(100 * np.log(windows_s))
    _, firsts, kinds = np.unique(likeness, return_index=True, return_inverse=True)
    relative = []
    for current_a, window_s in zip(currents_a[firsts], windows_s[firsts], strict=True):
        noise = (meter.noise_a or 0) / np.sqrt(window_s * waveform.rate_hz) / current_a
        relative.append(
            energy_budget(meter, session.setup.rail, current_a, window_s, noise).expanded
        )
    half_widths_j[known] = energies_j[known] * np.array(relative, np.float64)[kinds]
    return half_widths_j


def _mean_voltage_v(waveform: Waveform) -> float:
    return waveform.statistics(Channel.VOLTAGE, 0, waveform.sample_count).mean
