"""Sorted stretches of a waveform, and finding them by its current."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.samples import Channel, Waveform

Stretches = NDArray[np.int64]  # [stretch, start or stop], in samples.

_BATCH_SAMPLES, _MOST_READ_SAMPLES = 2**12, 2**17
_MOST_BATCHES = 2**20


def as_stretches(pairs: ArrayLike) -> Stretches:
    return np.array(pairs, np.int64).reshape(-1, 2)


def lengths(stretches: Stretches) -> NDArray[np.int64]:
    return stretches[:, 1] - stretches[:, 0]


def joined(stretches: Stretches, longest_pause: float = 0) -> Stretches:
    """In order, with those that overlap or lie this close as one."""
    if not len(stretches):
        return stretches
    ordered = stretches[np.argsort(stretches[:, 0], kind="stable")]
    stops = np.maximum.accumulate(ordered[:, 1])
    apart = ordered[1:, 0] - stops[:-1] > longest_pause
    return np.column_stack((ordered[np.r_[True, apart], 0], stops[np.r_[apart, True]]))


def pauses(stretches: Stretches, length: int) -> Stretches:
    """Everything up to `length` that lies outside them."""
    between = np.r_[0, stretches.ravel(), length].reshape(-1, 2)
    return as_stretches(between[lengths(between) > 0])


def true_stretches(flags: NDArray[np.bool_]) -> Stretches:
    padded = np.concatenate(([False], flags, [False]))
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def typical_length(stretches: Stretches) -> float:
    """Half of their time lies in longer ones. Unlike the median, many short ones do not move it."""
    sizes = np.sort(lengths(stretches))
    return float(sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)]) if len(sizes) else 0.0


def between_levels(
    waveform: Waveform, low_a: float, high_a: float = math.inf, least_charge_c: float = 0.0
) -> Stretches:
    """Where the current lies between two levels, and carries at least this charge."""
    length = waveform.sample_count
    # The summaries show which batches cross a level, and only those are read.
    batches = waveform.envelope(
        Channel.CURRENT, 0, length, min(length // _BATCH_SAMPLES + 1, _MOST_BATCHES)
    )
    inside = (batches.minimum > low_a) & (batches.maximum <= high_a)
    crosses = (batches.maximum > low_a) & (batches.minimum <= high_a) & ~inside
    spans = np.column_stack((batches.edges[:-1], batches.edges[1:]))
    found, sums = [spans[inside]], [(batches.mean * lengths(spans))[inside]]
    least_sum = least_charge_c * waveform.rate_hz
    reads = (
        (start, min(start + _MOST_READ_SAMPLES, last))
        for first, last in joined(spans[crosses]).tolist()
        for start in range(first, last, _MOST_READ_SAMPLES)
    )
    for start, stop in reads:
        current_a = waveform.samples(Channel.CURRENT, start, stop)
        flags = current_a > low_a
        if high_a < math.inf:
            flags &= current_a <= high_a
        runs = true_stretches(flags)
        run_sums = np.add.reduceat(current_a[flags], lengths(runs).cumsum() - lengths(runs))
        # A run at an end of what was read may go on in the next.
        kept = (run_sums >= least_sum) | (runs[:, 0] == 0) | (runs[:, 1] == stop - start)
        found.append(runs[kept] + start)
        sums.append(run_sums[kept])
    parts = np.concatenate(found)
    whole = joined(parts)
    owners = np.searchsorted(whole[:, 1], parts[:, 1])
    return whole.compress(np.bincount(owners, np.concatenate(sums)) >= least_sum, axis=0)
