"""Puts unevenly timed readings on an even time axis, conserving their charge.

Each reading holds from halfway after the one before to halfway before the next, which adds up as
the trapezoid rule does. A sample is the mean of that over its own period.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.samples import SampleBlock
from recordings.importers.imported_file import BLOCK_SAMPLES
from recordings.importers.waveform_tables.time_axis import PAUSE_STEPS, ReadRows

MAX_UNEVEN_ROWS = 2**25  # Their times are held in memory.
_MOST_SAMPLES_PER_ROW = 16
_FREE_SAMPLES = 2**22


class ResampledAxis:
    def __init__(self, times: NDArray[np.float64]) -> None:
        """The times do not go back, and the last is later than the first."""
        self._times = _spread_repeats(times - times[0])
        steps = np.diff(self._times)
        around = np.pad(steps, 1, constant_values=np.median(steps))
        is_pause = steps > PAUSE_STEPS * np.maximum(around[:-2], around[2:])
        self._cuts = [0, *(np.flatnonzero(is_pause) + 1).tolist(), len(times)]
        steps = steps[~is_pause]
        self.shortest_step, self.longest_step = float(steps.min()), float(steps.max())
        short_step, self.long_step = np.percentile(steps, (10, 95)).tolist()
        # Two samples to a short step, so that one lies wholly within a reading and keeps its peak.
        most_samples = max(_MOST_SAMPLES_PER_ROW * len(times), _FREE_SAMPLES)
        self.sample_count = int(min(np.ceil(2 * steps.sum() / short_step), most_samples))
        self.step = float(steps.sum()) / self.sample_count

    def blocks(self, read: ReadRows) -> Iterator[SampleBlock]:
        stop = 0
        for first_row, stop_row in pairwise(self._cuts):
            times = self._times[first_row:stop_row]
            start = max(round((times[0] - self._times[0]) / self.step), stop)
            length = max(times[-1] - times[0], self.step)
            count = round(length / self.step)
            stop = start + count
            holds = np.r_[times[0], (times[:-1] + times[1:]) / 2, times[0] + length]
            for done in range(0, count, BLOCK_SAMPLES):
                numbers = np.arange(done, min(done + BLOCK_SAMPLES, count) + 1)
                edges = times[0] + numbers * (length / count)
                first = int(np.searchsorted(holds, edges[0], "right")) - 1
                last = min(int(np.searchsorted(holds, edges[-1])), len(times))
                rows = read(first_row + first, first_row + last)
                yield _resampled(rows, holds[first : last + 1], edges, start + done)


def _spread_repeats(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rows that share a time, as under a clock of whole seconds, share the wait for the next."""
    firsts = np.flatnonzero(np.r_[True, times[1:] > times[:-1]])
    if len(firsts) == len(times):
        return times
    counts, stamps = np.diff(np.r_[firsts, len(times)]), times[firsts]
    waits = np.diff(stamps)
    usual_wait = np.median(waits)
    waits = np.r_[np.where(waits > 3 * usual_wait, usual_wait, waits), usual_wait]
    spacings = waits / counts
    # The log began late in its first wait, and ended early in its last.
    spacings[[0, -1]] = np.minimum(spacings[[0, -1]], np.median(spacings))
    stamps[0] += (waits[0] - counts[0] * spacings[0]) * (counts[0] > 1)
    within = np.arange(len(times)) - np.repeat(firsts, counts)
    return np.asarray(np.repeat(stamps, counts) + within * np.repeat(spacings, counts))


def _resampled(
    rows: SampleBlock, holds: NDArray[np.float64], edges: NDArray[np.float64], start: int
) -> SampleBlock:
    """Row n lasts from holds[n] to holds[n + 1], and sample n likewise by `edges`."""
    widths = np.diff(holds)

    def means(values: NDArray[Any]) -> NDArray[np.float64]:
        totals = np.r_[0, np.cumsum(values * widths)]
        return np.diff(np.interp(edges, holds, totals)) / np.diff(edges)

    def touches(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return means(flags) > 1e-6

    clipped = np.zeros(len(widths), bool) if rows.clipped is None else rows.clipped

    def signal(values: NDArray[np.float32]) -> NDArray[np.float32]:
        lost = np.isnan(values)
        known = means(np.where(lost | clipped, 0, values))
        return np.where(touches(lost), np.nan, known).astype(np.float32)

    middles = np.searchsorted(holds[1:-1], (edges[:-1] + edges[1:]) / 2)
    return SampleBlock(
        start,
        signal(rows.current_a),
        None if rows.voltage_v is None else signal(rows.voltage_v),
        clipped=touches(clipped),
        lines=None if rows.lines is None else rows.lines[middles],
    )
