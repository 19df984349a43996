"""The headline figures: the energy and power of one inference."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.energy.budget import meter_budget, tolerance_note, with_emulated_time
from analysis.energy.figure_set import FigureSet
from analysis.energy.steady_power import SteadyLevel, below_noise_floor, burden_factors
from analysis.energy.windows import Settling, WindowEnergies
from core.figure import Figure
from core.samples import Channel, GapCause, Waveform
from core.units import format_quantity
from metrics.energy import median_error, standard_error
from metrics.estimate import COVERAGE_FACTOR, Estimate, Source
from metrics.uncertainty import Budget, ChargeByRange, charge_by_range
from recordings.contents import Phase, Setup, WindowMethod

INFERENCE_FIGURES = (
    *("energy.per_inference", "energy.mean_per_inference", "energy.above_idle"),
    *("power.mean", "power.peak"),
)
_LEAST_PEAK_RATE_HZ = 50e3  # Behind a board's decoupling, a peak lasts some tens of microseconds.
_MOST_CLIPPED_FOR_MEDIAN = 0.1
_RANGE_WINDOWS, _RANGE_SAMPLES = 9, 100_000  # Enough to tell which ranges hold the charge.
_HOW_FOUND = {
    WindowMethod.TIMING: "aligned on the current by their known timing, with no marker wire",
    WindowMethod.TRANSMIT_LINE: "placed by the board's transmit line and its reported cycles",
}


def _headline_rows(rows: NDArray[Any]) -> NDArray[np.bool_]:
    """Bursts are recorded where one inference spans too few samples, so they come first."""
    bursts = (rows["start"] >= 0) & (rows["phase"] == Phase.BURST)
    chosen = bursts if bursts.any() else (rows["start"] >= 0) & (rows["phase"] == Phase.TIMING)
    return np.asarray(chosen)


def add_inference_energy(
    found: FigureSet,
    waveform: Waveform,
    rows: NDArray[Any],
    windows: WindowEnergies,
    setup: Setup,
    idle: SteadyLevel | None,
    settling: Settling,
) -> tuple[str | None, Budget | None]:
    """Returns the method in words, and the budget of the median."""
    assert setup.meter is not None
    chosen = _headline_rows(rows)
    if not chosen.any():
        names = (*INFERENCE_FIGURES, "energy.voided_windows")
        found.add_unknown(names, "no timed inference has a window in the waveform")
        return None, None
    whole = chosen & ~np.isnan(windows.energy_j)
    count, voided = int(whole.sum()), rows[chosen & ~whole]
    found.figures["energy.voided_windows"] = Figure(len(voided), "", n=count + len(voided))
    if not count:
        found.add_unknown(INFERENCE_FIGURES, "every window has lost or clipped samples")
        return None, None
    rows, energies_j, durations_s = rows[whole], windows.energy_j[whole], windows.duration_s[whole]
    lengths = rows["stop"] - rows["start"]
    current_a = float(np.average(windows.current_a[whole], weights=lengths))
    if reason := below_noise_floor(setup, current_a, lengths.sum()):
        found.add_unknown(INFERENCE_FIGURES, reason)
        return None, None

    median_j, mean_w = float(np.median(energies_j)), float(energies_j.sum() / durations_s.sum())
    budget = meter_budget(
        setup,
        current_a,
        float(np.median(lengths)) / waveform.rate_hz,
        scatter=median_error(energies_j) / median_j if median_j else None,
        by_range=_charge_by_range(waveform, rows, setup),
    )
    power_budget, budget = budget.without({Source.TIMEBASE}), with_emulated_time(budget, setup)
    note, clipped = tolerance_note(budget), _clipped_count(waveform, voided)
    off_scale = f"a lower bound, since {clipped:,} windows went off scale" if clipped else None

    def add(name: str, estimate: Estimate, bound_note: str | None) -> None:
        bounded = estimate.shifted(0.0, math.inf) if bound_note else estimate
        found.add(name, bounded, count, bound_note, note)

    moves_median = clipped > _MOST_CLIPPED_FOR_MEDIAN * count
    add("energy.per_inference", budget.estimate(median_j), off_scale if moves_median else None)
    mean = budget.without({Source.SCATTER}).estimate(float(energies_j.mean()))
    add("energy.mean_per_inference", mean.with_scatter(standard_error(energies_j) or 0), off_scale)
    add("power.mean", power_budget.estimate(mean_w), off_scale)
    _add_above_idle(found, energies_j, durations_s, idle, budget, setup)

    peak = power_budget.estimate(float(np.nanmax(windows.peak_w[chosen])))
    # The highest of many samples is lifted by about the largest noise excursion among them.
    noise_w = (setup.meter.range_at(current_a).noise_a or 0) * mean_w / current_a
    peak = peak.with_scatter(noise_w * math.sqrt(2 * math.log(lengths.sum())) / COVERAGE_FACTOR)
    rate = format_quantity(waveform.rate_hz, "S/s")
    if off_scale or waveform.rate_hz < _LEAST_PEAK_RATE_HZ or setup.meter.averaged_samples > 1:
        add("power.peak", peak, off_scale or f"a lower bound, since {rate} misses short peaks")
    else:
        found.add("power.peak", peak, count, f"the highest sample of an inference, at {rate}", note)
    return _method(rows, setup, settling), budget


def _charge_by_range(waveform: Waveform, rows: NDArray[Any], setup: Setup) -> ChargeByRange:
    if setup.meter is None or not setup.meter.ranges:
        return ()
    some = rows[:: len(rows) // _RANGE_WINDOWS + 1]
    columns = [
        waveform.envelope(Channel.CURRENT, row["start"], row["stop"], _RANGE_SAMPLES).mean
        for row in some
    ]
    return charge_by_range(setup.meter, np.concatenate(columns))


def _clipped_count(waveform: Waveform, voided: NDArray[Any]) -> int:
    if not len(voided):
        return 0
    gaps = waveform.gaps(int(voided["start"].min()), int(voided["stop"].max()))
    clipped = np.array([(g.start, g.stop) for g in gaps if g.cause is GapCause.CLIPPED], np.int64)
    starts, stops = clipped.reshape(-1, 2).T
    ended_before = np.searchsorted(stops, voided["start"], "right")
    return int((np.searchsorted(starts, voided["stop"]) > ended_before).sum())


def _add_above_idle(
    found: FigureSet,
    energies_j: NDArray[np.float64],
    durations_s: NDArray[np.float64],
    idle: SteadyLevel | None,
    gross: Budget,
    setup: Setup,
) -> None:
    meter = setup.meter
    if idle is None or meter is None:
        found.add_unknown(["energy.above_idle"], "no idle phase was recorded")
        return
    idle_w = idle.power_w * float(burden_factors(setup, idle.current_a))
    above_j, duration_s = energies_j - idle_w * durations_s, float(np.median(durations_s))
    value_j, idle_j = float(np.median(above_j)), idle_w * duration_s
    scatter_j = math.hypot(median_error(above_j), idle.error_w * duration_s)
    if value_j <= COVERAGE_FACTOR * scatter_j:
        found.add_unknown(["energy.above_idle"], "idle power is not below active power")
        return
    active_a = idle.current_a * (value_j + idle_j) / idle_j if idle_j else math.inf
    if meter.range_at(active_a) == meter.range_at(idle.current_a):
        # One range's offset is in both levels, so it leaves their difference. Rounding does not.
        gone = {Source.OFFSET, Source.COMMON_MODE, Source.QUANTISATION, Source.SCATTER}
        rounding = gross.terms.get(Source.QUANTISATION) or 0.0
        above = gross.without(gone).estimate(value_j)
        above = above.with_scatter(rounding * math.sqrt(2) * (value_j + idle_j))
    else:
        of_idle = meter_budget(setup, idle.current_a, idle.sample_count / meter.rate_hz)
        above = gross.without({Source.SCATTER}).estimate(value_j + idle_j)
        above -= with_emulated_time(of_idle, setup).estimate(idle_j)
    found.add("energy.above_idle", above.with_scatter(scatter_j), len(above_j))


def _method(rows: NDArray[Any], setup: Setup, settling: Settling) -> str:
    assert setup.meter is not None
    per_window = int(np.median(rows["count"]))
    content = "one inference" if per_window == 1 else f"{per_window:,} back-to-back inferences"
    found = _HOW_FOUND.get(setup.window_method or WindowMethod.MARKER, "taken from the marker")
    windows = "1 window" if len(rows) == 1 else f"{len(rows):,} windows"
    tail_s = settling.tail_samples / setup.meter.rate_hz
    tail = (
        f"It includes what arrives above idle in the {format_quantity(tail_s, 's', 2)} after each."
        if tail_s
        else "No settling tail is added."
    )
    return f"The median over {windows} of {content}, {found}. {tail}"
