"""Reading stored channels at any level of detail, calibrated but not yet converted."""

import math
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from core.equipment import MeterFacts
from core.samples import Channel
from recordings.storage.columns import (
    Columns,
    Cutter,
    describe_row,
    describe_rows,
    describe_samples,
)
from recordings.storage.conversion import calibrated
from recordings.storage.layout import WAVEFORM, level_name, level_samples, open_dataset
from recordings.storage.runs import RunFinder, Runs
from recordings.storage.summaries import COUNT, NARROW, WIDE, merge_one, summarise_one

# A read through h5py costs as much as summing thousands of values. So a summary skips most
# levels, reads a short range whole, and keeps a level in memory once its reads have cost as much.
_SUMMARY_LEVELS = range(3, 32, 3)
_SHORT_SAMPLES = 10_000  # Beyond this, numpy's BLAS wakes threads to add them up.
_SHORT_ROWS = 300
_ROWS_PER_READ = 2000
_MOST_KEPT_ROWS = 2**18


class _Level:
    def __init__(self, dataset: h5py.Dataset, may_keep: bool) -> None:
        self.source = dataset
        self._reads_to_keep = math.inf
        if may_keep and len(dataset) <= _MOST_KEPT_ROWS:
            self._reads_to_keep = 2 + len(dataset) // _ROWS_PER_READ

    def read(self, first: int, last: int) -> NDArray[Any]:
        self._reads_to_keep -= 1
        if not self._reads_to_keep:
            self.source = self.source[()]
        found: NDArray[Any] = self.source[first:last]
        if len(found) != last - first:
            raise ValueError("its summaries are shorter than its samples")
        return found


class StoredChannels:
    """The waveform group of a file. Every range lies within `length`."""

    def __init__(self, hdf5: h5py.File, meter: MeterFacts, growing: bool) -> None:
        self._hdf5 = hdf5
        self._growing = growing
        self._datasets: dict[str, h5py.Dataset] = {}
        self._levels: dict[tuple[Channel, int], _Level] = {}
        self._run_finders: dict[str, RunFinder] = {}
        self._meter = meter
        self.length: int = open_dataset(hdf5, f"{WAVEFORM}/{Channel.CURRENT}").shape[0]
        self.zero_a = 0.0

    def _dataset(self, name: str) -> h5py.Dataset:
        if name not in self._datasets:
            opened = open_dataset(self._hdf5, f"{WAVEFORM}/{name}")
            dataset = h5py.Dataset(opened, readonly=not self._growing)
            if math.prod(dataset.shape[1:]) > WIDE:
                raise ValueError(f"{name} declares the shape {dataset.shape}")
            self._datasets[name] = dataset
        return self._datasets[name]

    def runs(self, name: str, start: int, stop: int) -> Runs:
        if name not in self._run_finders:
            self._run_finders[name] = RunFinder(self._dataset(name))
        return self._run_finders[name].touching(start, stop)

    def _level(self, channel: Channel, level: int) -> _Level:
        if (found := self._levels.get((channel, level))) is None:
            dataset = self._dataset(level_name(channel, level))
            found = self._levels[channel, level] = _Level(dataset, may_keep=not self._growing)
        return found

    def samples(self, channel: Channel, start: int, stop: int) -> NDArray[Any]:
        """They are not to be changed."""
        if channel == Channel.CURRENT:
            return calibrated(self._level(channel, 0).read(start, stop), self._meter)
        if channel == Channel.VOLTAGE:
            return self._level(channel, 0).read(start, stop)
        current_a = self.samples(Channel.CURRENT, start, stop).astype(np.float64)
        current_a -= self.zero_a
        return np.asarray(current_a * self.samples(Channel.VOLTAGE, start, stop))

    def summary(self, channel: Channel, start: int, stop: int, width: int = NARROW) -> list[float]:
        """The exact summary row of a range, from rows and samples that tile it."""
        if stop - start <= _SHORT_SAMPLES:
            return summarise_one(self.samples(channel, start, stop).astype(np.float64), width)
        samples: list[NDArray[Any]] = []
        rows: list[Any] = []
        for level, first, last in _tile(start, stop):
            if level:
                rows.append(self._level(channel, level).read(first, last)[:, :width])
            else:
                samples.append(self.samples(channel, first, last))
        row = [math.nan] * width
        if samples:
            row = summarise_one(np.concatenate(samples, dtype=np.float64), width)
        if rows and row[COUNT] > 0:
            rows.append([row])
        return merge_one(np.concatenate(rows)) if rows else row

    def columns(
        self, channel: Channel, start: int, stop: int, count: int, with_variance: bool
    ) -> tuple[NDArray[np.int64], Columns]:
        """Cut a range into at most `count` columns. Inner edges fall on those of summary rows."""
        if stop - start <= count:
            columns = np.zeros((4, stop - start))
            columns[:3] = self.samples(channel, start, stop)
            return np.arange(start, stop + 1), columns
        level = 0
        while level_samples(level + 1) * count <= stop - start:
            level += 1
        if level == 0:
            cutter = Cutter(stop - start, count)
            samples = self.samples(channel, start, stop)
            return cutter.cuts + start, describe_samples(samples, cutter, with_variance)
        size, rows = level_samples(level), self._level(channel, level)
        first, last = -(-start // size), stop // size
        if stop == self.length and len(rows.source) > last:
            last += 1  # A session that was closed has a row for its last, shorter block.
        if (count := min(count, last - first)) < 2:
            whole = describe_row(self.summary(channel, start, stop))
            return np.array([start, stop]), np.array(whole)[:, None]
        cutter = Cutter(last - first, count)
        edges = (cutter.cuts + first) * size
        columns = describe_rows(rows.read(first, last), cutter, with_variance)
        # What sticks out past whole rows joins the first and the last column.
        if start < edges[0]:
            columns[:, 0] = describe_row(self.summary(channel, start, int(edges[1])))
        if edges[-1] < stop:
            columns[:, -1] = describe_row(self.summary(channel, int(edges[-2]), stop))
        edges[0], edges[-1] = start, stop
        return edges, columns


def _tile(start: int, stop: int) -> list[tuple[int, int, int]]:
    """Pieces that make up a range, each as its level and its first and last row there."""
    pieces: list[tuple[int, int, int]] = []
    level, short = 0, _SHORT_SAMPLES
    for next_level in _SUMMARY_LEVELS:
        if stop - start <= short:
            break
        fan = level_samples(next_level) // level_samples(level)
        inner_start, inner_stop = start + -start % fan, stop - stop % fan
        pieces += (level, start, inner_start), (level, inner_stop, stop)
        start, stop, level, short = inner_start // fan, inner_stop // fan, next_level, _SHORT_ROWS
    return [piece for piece in (*pieces, (level, start, stop)) if piece[1] < piece[2]]
