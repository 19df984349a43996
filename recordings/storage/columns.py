"""Gathers samples or summary rows into the columns of a plot."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recordings.storage.summaries import COUNT, M2, MAXIMUM, MINIMUM, NARROW, SUM, Rows

Columns = NDArray[np.float64]  # Four rows: each column's minimum, mean, maximum and variance.

_NARROW_COLUMN = 16


class Cutter:
    """Cuts `length` values into `count` columns that are as even as can be."""

    def __init__(self, length: int, count: int) -> None:
        self.cuts = np.arange(0, length * count + 1, length) // count
        self.widths = self.cuts[1:] - self.cuts[:-1]
        # reduceat pays for each column, so narrow ones are quicker gathered side by side.
        # A column that is one short of the widest repeats its last value.
        self._members = None
        if (widest := -(-length // count)) <= _NARROW_COLUMN:
            self._members = self.cuts[:-1] + np.arange(widest)[:, None]
            self._members[-1] = self.cuts[1:] - 1
            self._is_full = self.widths == widest

    def reduce(self, values: NDArray[Any], *operations: np.ufunc) -> list[NDArray[Any]]:
        """Each operation's result for every column. Adding comes last."""
        if self._members is None:
            return [operation.reduceat(values, self.cuts[:-1]) for operation in operations]
        members, results = values.take(self._members), []
        for operation in operations:
            if operation is np.add:
                members[-1] *= self._is_full
            results.append(operation.reduce(members))
        return results

    def add(self, values: NDArray[Any]) -> NDArray[Any]:
        return self.reduce(values, np.add)[0]


def describe_row(row: list[float]) -> list[float]:
    return [row[MINIMUM], row[SUM] / row[COUNT], row[MAXIMUM], row[M2] / row[COUNT]]


def describe_samples(samples: NDArray[Any], cutter: Cutter, with_variance: bool) -> Columns:
    """Added up in the samples' own precision, which is plenty for drawing."""
    columns = np.zeros((4, len(cutter.widths)))
    columns[0], columns[2], sums = cutter.reduce(samples, np.minimum, np.maximum, np.add)
    counts = cutter.widths
    if math.isnan(np.add.reduce(sums)):
        columns[0], columns[2] = cutter.reduce(samples, np.fmin, np.fmax)
        present = ~np.isnan(samples)
        samples = np.where(present, samples, 0)
        counts, sums = _counts(cutter, present.astype(np.float32)), cutter.add(samples)
    np.divide(sums, counts, out=columns[1])
    if with_variance:
        columns[3] = cutter.add(samples * samples) / counts - columns[1] ** 2
    return columns


def describe_rows(rows: Rows, cutter: Cutter, with_variance: bool) -> Columns:
    columns = np.zeros((4, len(cutter.widths)))
    (columns[0],) = cutter.reduce(rows[:, MINIMUM], np.fmin)
    (columns[2],) = cutter.reduce(rows[:, MAXIMUM], np.fmax)
    counts = cutter.add(rows[:, COUNT])
    if math.isnan(np.add.reduce(counts)):
        rows = np.nan_to_num(rows[:, :NARROW])
        counts = _counts(cutter, rows[:, COUNT])
    np.divide(cutter.add(rows[:, SUM]), counts, out=columns[1])
    if with_variance:
        squares = rows[:, M2] + rows[:, SUM] ** 2 / np.maximum(rows[:, COUNT], 1)
        columns[3] = cutter.add(squares) / counts - columns[1] ** 2
    return columns


def _counts(cutter: Cutter, counts: NDArray[Any]) -> NDArray[Any]:
    """NaN for an empty column, so that its mean is NaN too."""
    totals = cutter.add(counts)
    return np.where(totals > 0, totals, np.nan)
