"""The arithmetic of summary rows: count, sum, extremes and central moments of some samples.

Central moments keep the deviation exact where a sum of squares would cancel. The third and
fourth give that of V·I − R·I², for any V and R that a later correction brings. They are merged
as in Pébay, "Formulas for robust, one-pass parallel computation of covariances and
arbitrary-order statistical moments" (2008). A row that stands for no sample is all NaN.
"""

import math

import numpy as np
from numpy.typing import NDArray

COLUMNS = ("count", "sum", "minimum", "maximum", "m2", "m3", "m4")
COUNT, SUM, MINIMUM, MAXIMUM, M2, M3, M4 = range(len(COLUMNS))
NARROW, WIDE = M2 + 1, M4 + 1  # The two widths of a row.

CACHED_BLOCKS = 256  # As float64, with their squares, these stay in the processor's cache.

Rows = NDArray[np.float64]


def summarise(blocks: NDArray[np.floating], width: int) -> Rows:
    """One row for each block of samples, given as [blocks, samples] with NaN where lost."""
    rows = np.empty((width, len(blocks)))
    size = blocks.shape[1]
    rows[COUNT] = size
    starts, ones = np.arange(0, CACHED_BLOCKS * size, size), np.ones(size)
    scratch = np.empty((2 if width == WIDE else 1, min(len(blocks), CACHED_BLOCKS), size))
    for first in range(0, len(blocks), CACHED_BLOCKS):
        part, samples = (
            rows[:, first : first + CACHED_BLOCKS],
            blocks[first : first + CACHED_BLOCKS],
        )
        deviations, squares = scratch[0, : len(samples)], scratch[-1, : len(samples)]
        deviations[:] = samples
        sums = np.vecdot(deviations, ones, out=part[SUM])  # Quicker than sum().
        if math.isnan(sums.dot(sums)):
            _begin_around_gaps(deviations, part)
        else:
            part[MINIMUM] = np.minimum.reduceat(samples.ravel(), starts[: len(samples)])
            part[MAXIMUM] = np.maximum.reduceat(samples.ravel(), starts[: len(samples)])
            deviations -= (sums / size)[:, None]
        np.vecdot(deviations, deviations, out=part[M2])
        if width == WIDE:
            np.square(deviations, out=squares)
            np.vecdot(squares, deviations, out=part[M3])
            np.vecdot(squares, squares, out=part[M4])
    rows[:, rows[COUNT] == 0] = np.nan
    return rows.T


def _begin_around_gaps(samples: NDArray[np.float64], part: NDArray[np.float64]) -> None:
    """Fill in the columns before the moments, and turn the samples into deviations."""
    part[MINIMUM], part[MAXIMUM] = np.fmin.reduce(samples, axis=1), np.fmax.reduce(samples, axis=1)
    lost = np.isnan(samples)
    samples[lost] = 0
    part[COUNT] -= lost.sum(axis=1)
    part[SUM] = samples.sum(axis=1)
    samples -= (part[SUM] / np.maximum(part[COUNT], 1))[:, None]
    samples[lost] = 0


def merge(groups: Rows) -> Rows:
    """One row for each group of rows, given as [groups, rows, width]."""
    parts = groups.T.copy()
    rows = np.empty((len(parts), len(groups)))
    np.fmin.reduce(parts[MINIMUM], out=rows[MINIMUM])
    np.fmax.reduce(parts[MAXIMUM], out=rows[MAXIMUM])
    if has_gaps := math.isnan(parts[COUNT].sum()):
        parts[np.isnan(parts)] = 0
    counts = parts[COUNT]
    rows[:MINIMUM] = parts[:MINIMUM].sum(axis=1)
    shifts = parts[SUM] / np.maximum(counts, 1) - rows[SUM] / np.maximum(rows[COUNT], 1)
    spread = counts * shifts * shifts
    if len(parts) == WIDE:
        parts[M4] += shifts * (4 * parts[M3] + shifts * (6 * parts[M2] + spread))
        parts[M3] += shifts * (3 * parts[M2] + spread)
    parts[M2] += spread
    rows[M2:] = parts[M2:].sum(axis=1)
    if has_gaps:
        rows[:, rows[COUNT] == 0] = np.nan
    return rows.T


# The next two do for one row what the two above do for many. Each call of numpy costs as much
# as thousands of values do, so they make as few as they can: every statistic waits for them.


def summarise_one(samples: NDArray[np.float64], width: int) -> list[float]:
    total = float(np.add.reduce(samples))
    if math.isnan(total):
        samples = samples[~np.isnan(samples)]
        total = float(np.add.reduce(samples))
    if not len(samples):
        return [math.nan] * width
    deviations = samples - total / len(samples)
    extremes = samples.item(samples.argmin()), samples.item(samples.argmax())
    row = [len(samples), total, *extremes, float(deviations.dot(deviations))]
    if width == WIDE:
        squares = deviations * deviations
        row += float(squares.dot(deviations)), float(squares.dot(squares))
    return row


def merge_one(rows: Rows) -> list[float]:
    parts = rows.T.copy()
    row: list[float] = np.add.reduce(parts, axis=1).tolist()
    if math.isnan(row[COUNT]):
        parts = parts.compress(~np.isnan(parts[COUNT]), axis=1)
        row = np.add.reduce(parts, axis=1).tolist()
    if not row[COUNT]:
        return [math.nan] * len(row)
    row[MINIMUM] = parts.item(MINIMUM, parts[MINIMUM].argmin())
    row[MAXIMUM] = parts.item(MAXIMUM, parts[MAXIMUM].argmax())
    shifts = parts[SUM] / parts[COUNT] - row[SUM] / row[COUNT]
    weighted = parts[COUNT] * shifts
    row[M2] += float(weighted.dot(shifts))
    if len(row) == WIDE:
        spread = weighted * shifts
        row[M3] += float(shifts.dot(3 * parts[M2] + spread))
        row[M4] += float(shifts.dot(4 * parts[M3] + shifts * (6 * parts[M2] + spread)))
    return row
