"""Gaps and the marker, kept as sorted rows of (start, stop, kind) and not sample by sample."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache

import h5py
import numpy as np
from numpy.typing import NDArray

from recordings.storage.layout import check_size
from recordings.storage.tables import GrowingTable

START, STOP, KIND = range(3)
Runs = NDArray[np.int64]

_PAGE_ROWS = 256


def find_runs(flags: NDArray[np.bool_], start: int, kind: int) -> Runs:
    """The stretches in which `flags` holds, where the first flag is sample `start`."""
    changes = np.flatnonzero(flags[1:] != flags[:-1]) + 1
    edges = np.concatenate(([0] * int(flags[0]), changes, [len(flags)] * int(flags[-1])))
    runs = np.full((len(edges) // 2, 3), kind, np.int64)
    runs[:, :KIND] = edges.reshape(-1, 2)
    runs[:, :KIND] += start
    return runs


class RunFinder:
    """Each read through h5py is slow, so it remembers where the pages that it has met begin."""

    def __init__(self, dataset: h5py.Dataset) -> None:
        self._dataset = dataset
        # A run's start never changes, even while the table grows.
        self._start_of = cache(lambda row: int(dataset[row, START]))

    def touching(self, start: int, stop: int) -> Runs:
        count = len(self._dataset) if start < stop else 0
        pages = range(0, count, _PAGE_ROWS)
        first = _PAGE_ROWS * max(bisect_right(pages, start, key=self._start_of) - 1, 0)
        last = min(_PAGE_ROWS * bisect_left(pages, stop, key=self._start_of), count)
        check_size(self._dataset.id, (last - first) * 3 * 8)
        runs = np.asarray(self._dataset[first:last], np.int64)
        return runs[(runs[:, STOP] > start) & (runs[:, START] < stop)]


def stretches(gaps: Runs, start: int, stop: int, least_gap: int) -> Iterator[tuple[int, int]]:
    """The parts of a range that lie between gaps of at least this length."""
    for gap_start, gap_stop, _ in gaps[gaps[:, STOP] - gaps[:, START] >= least_gap].tolist():
        if gap_start > start:
            yield start, gap_start
        start = gap_stop
    if start < stop:
        yield start, stop


class RunTable:
    """Its last row can still change, since a run may go on in the next block."""

    def __init__(self, group: h5py.Group, name: str, kinds: str) -> None:
        self._table = GrowingTable(group, name, "<i8", "sample, sample, 1", (3,))
        self._table.dataset.attrs["columns"] = f"start, stop, {kinds}"
        self._finished_count = 0
        self._stored_last: list[int] = []
        self.last: list[int] = []

    def extend(self, runs: Runs) -> None:
        if not len(runs):
            return
        finished = np.concatenate(([self.last], runs[:-1])) if self.last else runs[:-1]
        if len(finished):
            self._table.put(self._finished_count, finished)
            self._finished_count += len(finished)
        self.last = runs[-1].tolist()

    def store(self) -> None:
        if self.last != self._stored_last:
            self._table.put(self._finished_count, np.array([self.last]))
            self._stored_last = self.last.copy()
        self._table.store()


class GapTable(RunTable):
    def add(self, runs: Runs) -> None:
        if self.last and self.last[STOP:] == [runs[0, START], runs[0, KIND]]:
            self.last[STOP] = int(runs[0, STOP])
            runs = runs[1:]
        self.extend(runs)


class MarkerTable(RunTable):
    """A run's kind is 1 for a whole pulse: one whose rising and falling edges were both seen."""

    def __init__(self, group: h5py.Group, name: str) -> None:
        super().__init__(group, name, "whole")
        self._seen_until = -1
        self._high = False  # At the last sample seen.
        self._rise_seen = False  # Of the last run.

    def interrupt(self) -> None:
        """Whatever is high after this point is not the pulse that was high before it."""
        self._high = False
        self._seen_until = -1

    def add(self, start: int, marker: NDArray[np.bool_]) -> None:
        """Add the marker's state over consecutive samples, none of which was lost."""
        follows_on = start == self._seen_until
        runs = find_runs(marker, start, 1)
        if marker[0] and self._high:
            self.last[STOP] = int(runs[0, STOP])
            self.last[KIND] = int(self._rise_seen and self.last[STOP] < start + len(marker))
            runs = runs[1:]
        elif marker[0]:
            runs[0, KIND] = follows_on
        elif self._high:
            self.last[KIND] = int(self._rise_seen and follows_on)
        self._high = bool(marker[-1])
        self._seen_until = start + len(marker)
        if len(runs) and self._high:
            self._rise_seen = bool(runs[-1, KIND])
            runs[-1, KIND] = 0
        self.extend(runs)
