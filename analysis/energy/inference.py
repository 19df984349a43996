"""The headline figures: the energy and power of one inference."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.energy.results import FIGURE_UNITS
from analysis.energy.steady_power import Level, below_noise_floor
from analysis.energy.windows import Settling, window_energies
from analysis.formatting import join_words
from core.figure import Figure
from core.samples import Channel, Waveform
from core.units import format_quantity
from metrics.energy import median_error
from metrics.uncertainty import COVERAGE_FACTOR, Budget, Source, energy_budget
from recordings.contents import Phase, Setup, WindowMethod

_NAMES = ("energy.per_inference", "energy.above_idle", "power.mean", "power.peak")
# An offset is in the idle level as much as in the window, so it leaves their difference.
_OFFSETS = (Source.OFFSET, Source.COMMON_MODE)


@dataclass(frozen=True)
class InferenceEnergy:
    figures: dict[str, Figure]
    method: str | None = None
    budget: Budget | None = None


def _unknown(reason: str) -> dict[str, Figure]:
    return {name: Figure.unknown(FIGURE_UNITS[name], reason) for name in _NAMES}


def _headline_rows(rows: NDArray[Any]) -> NDArray[Any]:
    """Bursts are recorded where one inference spans too few samples, so they come first."""
    rows = rows[rows["start"] >= 0]
    phase = Phase.BURST if (rows["phase"] == Phase.BURST).any() else Phase.TIMING
    return rows.compress(rows["phase"] == phase)


def inference_energy(
    waveform: Waveform, all_rows: NDArray[Any], setup: Setup, idle: Level | None, settling: Settling
) -> InferenceEnergy:
    assert setup.meter is not None
    rows = _headline_rows(all_rows)
    if len(rows) == 0:
        return InferenceEnergy(_unknown("no timed inference has a window in the waveform"))
    windows = window_energies(waveform, rows, settling)
    whole = ~np.isnan(windows.energy_j)
    voided = {"energy.voided_windows": Figure(int((~whole).sum()), "", n=len(rows))}
    if not whole.any():
        return InferenceEnergy(_unknown("every window has lost or clipped samples") | voided)
    rows, energies_j, count = rows[whole], windows.energy_j[whole], int(whole.sum())
    durations_s, lengths = windows.duration_s[whole], rows["stop"] - rows["start"]
    mean_w = float(energies_j.sum() / durations_s.sum())
    first, last = int(rows["start"].min()), int(rows["stop"].max())
    current_a = mean_w / waveform.statistics(Channel.VOLTAGE, first, last).mean
    if reason := below_noise_floor(setup, current_a, lengths.sum()):
        return InferenceEnergy(_unknown(reason) | voided)

    energy_j = float(np.median(energies_j))
    scatter_j = median_error(energies_j)
    window_s = float(np.median(lengths)) / waveform.rate_hz
    budget = energy_budget(setup.meter, setup.rail, current_a, window_s, scatter_j / energy_j)
    note = _unknown_terms_note(budget)
    power_budget = budget.without({Source.TIMEBASE})
    peak_w = float(windows.peak_w[whole].max())
    figures = {
        "energy.per_inference": Figure(
            energy_j, "J", budget.half_width(energy_j), count, note=note
        ),
        "energy.above_idle": _above_idle(energies_j, durations_s, idle, budget),
        "power.mean": Figure(mean_w, "W", power_budget.half_width(mean_w), count, note=note),
        "power.peak": _peak(
            Figure(peak_w, "W", power_budget.half_width(peak_w), count),
            noise_w=(setup.meter.noise_a or 0) * mean_w / current_a,
            sample_count=int(lengths.sum()),
            rate_hz=waveform.rate_hz,
        ),
    }
    return InferenceEnergy(figures | voided, _method(rows, setup, settling), budget)


def _unknown_terms_note(budget: Budget) -> str | None:
    if not budget.unknown_sources:
        return None
    lacking = join_words(budget.unknown_sources)
    return f"uncertainty unknown, since no tolerance was recorded for {lacking}"


def _above_idle(
    energies_j: NDArray[np.float64],
    durations_s: NDArray[np.float64],
    idle: Level | None,
    gross_budget: Budget,
) -> Figure:
    if idle is None:
        return Figure.unknown("J", "no idle phase was recorded")
    above_j = energies_j - idle.power_w * durations_s
    value_j = float(np.median(above_j))
    scatter_j = math.hypot(median_error(above_j), idle.error_w * float(np.median(durations_s)))
    if value_j <= COVERAGE_FACTOR * scatter_j:
        return Figure.unknown("J", "idle power is not below active power")
    terms = gross_budget.without(_OFFSETS).terms | {Source.SCATTER: scatter_j / value_j}
    if quantisation := terms.get(Source.QUANTISATION):
        # Both levels are rounded, and the error is now a share of their difference.
        gross_j = float(np.median(energies_j))
        terms[Source.QUANTISATION] = quantisation * math.sqrt(2) * gross_j / value_j
    return Figure(value_j, "J", Budget(terms).half_width(value_j), len(above_j))


def _peak(peak: Figure, noise_w: float, sample_count: int, rate_hz: float) -> Figure:
    note = f"the highest sample at {format_quantity(rate_hz, 'S/s')}; shorter peaks are not seen"
    if peak.uncertainty is None:
        return replace(peak, note=note)
    # The highest of many samples is lifted by about the largest noise excursion among them.
    excursion_w = noise_w * math.sqrt(2 * math.log(sample_count))
    return replace(peak, uncertainty=peak.uncertainty + excursion_w, note=note)


def _method(rows: NDArray[Any], setup: Setup, settling: Settling) -> str:
    assert setup.meter is not None
    per_window = int(np.median(rows["count"]))
    content = "one inference" if per_window == 1 else f"{per_window:,} back-to-back inferences"
    found = (
        "aligned on the current by their known timing, with no marker wire"
        if setup.window_method is WindowMethod.TIMING
        else "taken from the marker"
    )
    windows = "1 window" if len(rows) == 1 else f"{len(rows):,} windows"
    tail_s = settling.tail_samples / setup.meter.rate_hz
    tail = (
        f"It includes what arrives above idle in the {format_quantity(tail_s, 's', 2)} after each."
        if tail_s
        else "No settling tail is added."
    )
    return f"The median over {windows} of {content}, {found}. {tail}"
