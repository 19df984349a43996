"""Energy by layer: the board's cycle stamps, laid over the waveform."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.energy.averaging import whole_single_windows
from analysis.energy.results import LayerEnergy, LayerTime
from analysis.energy.steady_power import burden_factors
from analysis.energy.windows import Settling
from core.samples import Channel, Waveform
from core.workload import LayerFacts
from metrics.energy import group_short, segment_sums, standard_error
from metrics.estimate import Source
from metrics.uncertainty import Budget
from recordings.contents import Phase, Setup

_FEWEST_SAMPLES = 10
_FEWEST_TIME_CONSTANTS = 5
# The lag is only roughly first order (a meter's burden changes with its range).
_LAG_CORRECTION_TOLERANCE = 0.5


@dataclass(frozen=True)
class _Segments:
    """Means over the windows, in W × samples, with one entry per group of layers."""

    energy: NDArray[np.float64]
    error: NDArray[np.float64]  # Standard; without the errors that all groups share.


def _stamped(rows: NDArray[Any], layer_cycles: NDArray[np.int64]) -> NDArray[np.bool_]:
    timed = (rows["phase"] == Phase.TIMING) & (rows["cycles"] > 0)
    return np.asarray(timed & (layer_cycles >= 0).all(axis=1))


def _layer_facts(setup: Setup, count: int) -> tuple[LayerFacts, ...]:
    if setup.model and len(setup.model.layers) == count:
        return setup.model.layers
    # A runtime that fuses layers, or one measured without the model file.
    return tuple(LayerFacts(f"layer {n + 1}", "") for n in range(count))


def layer_times(
    rows: NDArray[Any], layer_cycles: NDArray[np.int64] | None, setup: Setup
) -> tuple[LayerTime, ...]:
    if layer_cycles is None or not (stamped := _stamped(rows, layer_cycles)).any():
        return ()
    clock_hz = setup.board and setup.board.clock_hz
    means = layer_cycles[stamped].mean(axis=0).tolist()
    return tuple(
        LayerTime(facts, cycles, cycles / clock_hz if clock_hz else None)
        for facts, cycles in zip(_layer_facts(setup, len(means)), means, strict=True)
    )


def layer_energies(
    waveform: Waveform,
    rows: NDArray[Any],
    layer_cycles: NDArray[np.int64],
    setup: Setup,
    settling: Settling,
    budget: Budget,
) -> tuple[LayerEnergy, ...]:
    stamped = _stamped(rows, layer_cycles)
    rows, layer_cycles = rows[stamped], layer_cycles[stamped]
    chosen = whole_single_windows(waveform, rows, settling.tail_samples)
    if len(chosen) == 0 or layer_cycles.shape[1] == 0:
        return ()
    rows, layer_cycles = rows[chosen], layer_cycles[chosen]
    layers = _layer_facts(setup, layer_cycles.shape[1])

    # The meter's clock is the time axis, so the windows' own lengths convert cycles.
    lengths = rows["stop"] - rows["start"]
    samples_per_cycle = lengths.sum() / np.maximum(rows["window_cycles"], rows["cycles"]).sum()
    mean_cycles = layer_cycles.mean(axis=0)
    misplaced_samples = setup.window_uncertainty_s * waveform.rate_hz
    shortest = max(_FEWEST_SAMPLES, _FEWEST_TIME_CONSTANTS * (settling.lag_samples or 0))
    # Windows that are placed only roughly cannot tell short layers apart either.
    shortest = max(shortest, _FEWEST_TIME_CONSTANTS * misplaced_samples)
    groups = group_short(mean_cycles * samples_per_cycle, shortest)
    ends = layer_cycles.cumsum(axis=1)[:, [group[-1] for group in groups]] * samples_per_cycle
    segments = _measure_segments(waveform, rows, ends[:, :-1], settling, misplaced_samples)

    shared = budget.without({Source.EDGE_TIMING, Source.SCATTER})
    # Gain scales every layer alike and leaves their shares; an offset does not.
    offsets = shared.only({Source.OFFSET, Source.COMMON_MODE, Source.QUANTISATION})
    seconds_per_cycle = samples_per_cycle / waveform.rate_hz
    current_a = waveform.statistics(Channel.CURRENT, rows["start"][0], rows["stop"][0]).mean
    to_joules = float(burden_factors(setup, current_a)) / waveform.rate_hz
    total = float(segments.energy.sum())
    results = []
    for group, energy, error in zip(
        groups, segments.energy.tolist(), segments.error.tolist(), strict=True
    ):
        members = layers[group.start : group.stop]
        cycles = float(mean_cycles[group.start : group.stop].sum())
        known = [layer.macs for layer in members if layer.macs is not None]
        macs = sum(known) if len(known) == len(members) else None
        estimate = shared.estimate(energy).with_scatter(error) * to_joules
        share = offsets.estimate(energy).with_scatter(error) * (1 / total)
        results.append(
            LayerEnergy(
                name=" to ".join(dict.fromkeys([members[0].name, members[-1].name])),
                operators=tuple(layer.operator for layer in members),
                start_s=float(mean_cycles[: group.start].sum() * seconds_per_cycle),
                duration_s=float(cycles * seconds_per_cycle),
                cycles=cycles,
                macs=macs,
                cycles_per_mac=cycles / macs if macs else None,
                energy=estimate.figure("J", len(rows)),
                share=share.figure("", len(rows)),
                members=group,
                estimate=estimate,
            )
        )
    return tuple(results)


def _measure_segments(
    waveform: Waveform,
    rows: NDArray[Any],
    inner_ends: NDArray[np.float64],
    settling: Settling,
    misplaced_samples: float,
) -> _Segments:
    sums, edge_powers_w = [], []
    for row, ends in zip(rows, inner_ends, strict=True):
        stop = int(row["stop"]) + settling.tail_samples
        power_w = waveform.samples(Channel.POWER, int(row["start"]), stop)
        sums.append(segment_sums(power_w, np.concatenate([[0], ends, [len(power_w)]])))
        edge_powers_w.append(np.interp(ends, np.arange(len(power_w)) + 0.5, power_w))
    # At each boundary the decoupling still owes lag × (power − idle), which the meter sees later.
    # Nothing is owed before the window, or after its tail.
    above_idle_w = np.pad(np.array(edge_powers_w) - settling.idle_w, ((0, 0), (1, 1)))
    steps_w = np.diff(above_idle_w, axis=1)
    lag = settling.lag_samples or 0.0
    energies = np.array(sums) + lag * steps_w
    energies[:, -1] -= settling.idle_w * settling.tail_samples
    scatter = np.array([standard_error(column) or 0 for column in energies.T])
    # The marker places every boundary to within half a sample.
    misplaced = np.abs(steps_w.mean(axis=0)) * math.hypot(
        0.5, misplaced_samples, _LAG_CORRECTION_TOLERANCE * lag
    )
    return _Segments(energies.mean(axis=0), np.hypot(scatter, misplaced / math.sqrt(3)))
