"""The sample rate and the gaps behind a column of times, which may be rounded or jitter."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.samples import SampleBlock
from recordings.importers.imported_file import BLOCK_SAMPLES
from recordings.importers.spool import Spool
from recordings.storage.layout import MAX_SAMPLE_COUNT

_JITTER = 0.3  # Of a step: within this a step is one sample, and from two less this it is a gap.
_MOST_GAPS = 0.2  # Of all steps. With more, the times are uneven rather than interrupted.
_FEWEST_FOR_A_PATTERN = 10
PAUSE_STEPS = 50  # A step this many times as long as its neighbours is a pause in the recording.

ReadRows = Callable[[int, int], SampleBlock]  # From a first row up to another.


class UnevenError(Exception):
    def __init__(self, near_time: float) -> None:
        self.near_time = near_time


@dataclass(frozen=True)
class SteadyAxis:
    """Each row is one sample."""

    step: float  # In the unit of the times.
    row_count: int
    gap_rows: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    # How many samples were lost in all, before the first gap and after each.
    skipped: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, np.int64))

    @property
    def sample_count(self) -> int:
        return self.row_count

    def blocks(self, read: ReadRows) -> Iterator[SampleBlock]:
        cuts = np.union1d(np.arange(0, self.row_count, BLOCK_SAMPLES), self.gap_rows)
        starts = cuts + self.skipped[np.searchsorted(self.gap_rows, cuts, "right")]
        rows = pairwise([*cuts.tolist(), self.row_count])
        for start, (first, last) in zip(starts.tolist(), rows, strict=True):
            yield replace(read(first, last), start=start)


def rate_hz(step_s: float) -> float:
    return float(f"{1 / step_s:.13g}")


def _roundest(step: float, tolerance: float) -> float:
    """Within a fraction of this step, the one with the fewest digits in it or in its rate."""
    for digits in range(12):
        for candidate in (1 / float(f"{1 / step:.{digits}e}"), float(f"{step:.{digits}e}")):
            if abs(candidate / step - 1) <= tolerance + 1e-12:
                return candidate
    return step


def fit_time_axis(times: Spool) -> SteadyAxis:
    """Raises UnevenError if no steady rate explains the times.

    Instruments sample at round rates, so the roundest one that fits is taken.
    """
    stepped = _fit_steps(times)
    if stepped and len(stepped.gap_rows) < _FEWEST_FOR_A_PATTERN:
        return stepped
    try:
        # Many "gaps" that all lie on one line come from rounding: 1, 2, 3, 5, 6, 7, 9.
        return _fit_line(times)
    except UnevenError:
        if stepped is None:
            raise
        return stepped


def _fit_steps(times: Spool) -> SteadyAxis | None:
    """For times that are fine enough to show every step, and so every lost sample."""
    first_steps = np.sort(np.diff(times.read(0, BLOCK_SAMPLES)))
    usual = first_steps[(len(first_steps) - 1) // 2]
    gap_rows, gap_steps = [], []
    total = jitter = 0.0
    gap_count = 0
    for start, block in times.blocks(overlap=1):
        steps = np.diff(block)
        is_gap = steps > (2 - _JITTER) * usual
        gap_rows.append(start + 1 + np.flatnonzero(is_gap))
        gap_steps.append(steps[is_gap])
        gap_count += len(gap_steps[-1])
        steps = steps[~is_gap] if len(gap_steps[-1]) else steps
        total += steps.sum()
        jitter = max(jitter, steps.max(initial=usual) - usual, usual - steps.min(initial=usual))
        if not jitter < _JITTER * usual or gap_count > max(_MOST_GAPS * times.length, 1):
            return None
    step = total / (times.length - 1 - gap_count)
    # Each gap hides the jitter of two times.
    allowed = step + 3 * jitter * np.sqrt(gap_count)
    if jitter * times.length > allowed and _drift(times, usual, step) > allowed:
        return None
    step = _roundest(step, jitter * (gap_count + 1) / total)
    rows, lengths = np.concatenate(gap_rows), np.concatenate(gap_steps) / step
    skipped = np.cumsum(np.r_[0, np.rint(lengths) - 1])
    if not (skipped[-1] < MAX_SAMPLE_COUNT / 2 and _are_lost_samples(rows, lengths, jitter / step)):
        return None
    return SteadyAxis(step, times.length, rows, skipped.astype(np.int64))


def _are_lost_samples(rows: NDArray[np.int64], lengths: NDArray[Any], jitter: float) -> bool:
    """Tells an instrument that lost samples from a logger that was slow at times.

    The instrument's gaps last a whole number of steps, and seldom follow each other.
    """
    short = lengths[lengths < PAUSE_STEPS]
    is_on_grid = (np.abs(short - np.rint(short)) <= 0.05 + 3 * jitter).all()
    return bool(is_on_grid and np.count_nonzero(np.diff(rows) == 1) <= max(len(rows) / 3, 1))


def _drift(times: Spool, usual: float, step: float) -> float:
    """How far the times stray from a steady step. Steps that all look alike can still add up."""
    worst = offset = 0.0
    for _, block in times.blocks(overlap=1):
        steps = np.diff(block)
        offsets = offset + np.cumsum(np.where(steps > (2 - _JITTER) * usual, 0, steps - step))
        worst, offset = max(worst, np.abs(offsets).max()), offsets[-1]
    return worst


def _changes(times: Spool) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Where the time changes: the position between the rows, and the time midway.

    However coarsely times were rounded, the true time there is right to half a sample.
    """
    for start, block in times.blocks(overlap=1):
        steps = np.diff(block)
        if len(rows := np.flatnonzero(steps)):
            yield start + rows + 0.5, block[rows] + steps[rows] / 2


def _fit_line(times: Spool) -> SteadyAxis:
    """For evenly spaced samples whose times were rounded, perhaps so far that they repeat."""
    origin = float(times.read(0, 1)[0])
    if not _may_be_rounded(times):
        raise UnevenError(origin)
    sums = np.zeros(5)
    for rows, middles in _changes(times):
        rows, middles = rows - times.length / 2, middles - origin
        sums += np.array([len(rows), rows.sum(), middles.sum(), rows @ rows, rows @ middles])
    if sums[0] < 3:
        raise UnevenError(origin)
    count = sums[0]
    _, row, middle, square, product = sums / count
    step = (product - row * middle) / (square - row * row)
    worst = squares = 0.0
    for rows, middles in _changes(times):
        errors = np.abs(middles - origin - middle - (rows - times.length / 2 - row) * step)
        if not errors.max() <= max(worst, step):
            worst, worst_time = errors.max(), middles[errors.argmax()]
        squares += errors @ errors
    if worst:
        raise UnevenError(worst_time)
    # Three standard errors of the fitted slope.
    tolerance = 3 * np.sqrt(squares / (square - row * row)) / count / step
    return SteadyAxis(_roundest(step, tolerance), times.length)


def _may_be_rounded(times: Spool) -> bool:
    """Rounding either repeats times, or leaves no step more than twice as long as another."""
    steps = (np.diff(block) for _, block in times.blocks(overlap=1))
    extremes = np.array([(each.min(), each.max()) for each in steps])
    shortest, longest = extremes.min(), extremes.max()
    return bool(shortest == 0 or longest < 2.05 * shortest)
