"""Writing samples and their levels of summaries, with no disk or time spent on long gaps."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from recordings.storage.layout import LEVEL_FACTOR, level_name, level_samples
from recordings.storage.summaries import COLUMNS, Rows, merge


def create_sparse(
    group: h5py.Group, name: str, chunk: tuple[int, ...], dtype: str, units: str
) -> h5py.Dataset:
    """A dataset in which chunks that are never written take no space and read as NaN."""
    row_shape = chunk[1:]
    dataset = group.create_dataset(
        name, (0, *row_shape), dtype, maxshape=(None, *row_shape), chunks=chunk, fillvalue=np.nan
    )
    dataset.attrs["units"] = units
    return dataset


class Stage:
    """The newest stretch of some parallel datasets, held in memory.

    It stores whole chunks, and hands each finished group of `group_size` rows to `on_groups`,
    as the first group's number and an array [datasets, groups, group_size, ...].
    """

    def __init__(
        self,
        datasets: Sequence[h5py.Dataset],
        size: int,
        group_size: int,
        on_groups: Callable[[int, NDArray[Any]], None],
    ) -> None:
        self._datasets = datasets
        self._chunk_rows, *self._row_shape = datasets[0].chunks
        self._size = size
        self._group_size = group_size
        self._on_groups = on_groups
        self._buffer = np.empty((len(datasets), size, *self._row_shape), datasets[0].dtype)
        self._origin = 0  # The index of the buffer's first row; the next three count from it.
        self._filled = self._stored = self._grouped = 0
        self._extent = len(datasets[0])

    def put(self, index: int, arrays: Sequence[NDArray[Any]]) -> None:
        """Add rows to each dataset. The index never goes back."""
        done, count = 0, len(arrays[0])
        while done < count:
            if index + done != self._origin + self._filled or self._filled == self._size:
                self._move_to(index + done)
            first = self._filled
            taken = min(count - done, self._size - first)
            for number, array in enumerate(arrays):
                self._buffer[number, first : first + taken] = array[done : done + taken]
            self._filled += taken
            done += taken

    def settle(self, length: int, final: bool) -> None:
        """Bring the datasets up to date, with this many rows. If final, the last group is done."""
        self._store()
        self._hand_on(self._size if final else length - self._origin)
        self._resize(length)

    def _move_to(self, index: int) -> None:
        position = index - self._origin
        if position < self._size and position < self._filled + self._chunk_rows:
            self._buffer[:, self._filled : position] = np.nan
        else:
            self._store()
            self._hand_on(position)
            position = index % self._size
            self._origin = index - position
            self._buffer[:, position - position % self._chunk_rows : position] = np.nan
            self._stored = position
            self._grouped = position - position % self._group_size
        self._filled = position

    def _store(self) -> None:
        if self._stored == self._filled:
            return
        rows = self._chunk_rows
        self._buffer[:, self._filled : self._filled + -self._filled % rows] = np.nan
        self._resize(self._origin + self._filled)
        for first in range(self._stored - self._stored % rows, self._filled, rows):
            corner = (self._origin + first, *(0 for _ in self._row_shape))
            for dataset, buffer in zip(self._datasets, self._buffer, strict=True):
                dataset.id.write_direct_chunk(corner, buffer[first : first + rows])
        self._stored = self._filled

    def _hand_on(self, final_rows: int) -> None:
        """Only after `_store`, which pads the last group with NaN."""
        size = self._group_size
        stop = min(final_rows - final_rows % size, self._filled + -self._filled % size)
        if stop > self._grouped and self._filled > self._grouped:
            rows = self._buffer[:, self._grouped : stop]
            groups = rows.reshape(len(rows), -1, size, *self._row_shape)
            self._on_groups((self._origin + self._grouped) // size, groups)
            self._grouped = stop

    def _resize(self, length: int) -> None:
        if length > self._extent:
            for dataset in self._datasets:
                dataset.id.set_extent((length, *self._row_shape))
            self._extent = length


class SummaryLevel:
    """One level of one channel's summaries, which feeds the levels above it."""

    _STAGE_ROWS = 4096

    def __init__(
        self, group: h5py.Group, channel: str, unit: str, chunk: tuple[int, int], level: int = 1
    ) -> None:
        self._make_next = partial(SummaryLevel, group, channel, unit, chunk, level + 1)
        self._next: SummaryLevel | None = None
        self._fan = level_samples(level) // level_samples(level - 1)
        name = level_name(channel, level)
        if name in group:  # The summaries are being made again.
            dataset = group[name]
        else:
            units = ("1", unit, unit, unit, f"{unit}^2", f"{unit}^3", f"{unit}^4")
            dataset = create_sparse(group, name, chunk, "<f8", ", ".join(units[: chunk[1]]))
            dataset.attrs["columns"] = ", ".join(COLUMNS[: chunk[1]])
        self._stage = Stage([dataset], self._STAGE_ROWS, LEVEL_FACTOR, self._merge_upward)

    def put(self, index: int, rows: Rows) -> None:
        self._stage.put(index, [rows])

    def settle(self, length_below: int, final: bool) -> None:
        """Only at the end of a recording does an incomplete group below get its row."""
        length = -(-length_below // self._fan) if final else length_below // self._fan
        self._stage.settle(length, final and length > 1)
        if length >= LEVEL_FACTOR or (final and length > 1):
            self._level_above().settle(length, final)

    def _merge_upward(self, index: int, groups: Rows) -> None:
        self._level_above().put(index, merge(groups[0]))

    def _level_above(self) -> "SummaryLevel":
        self._next = self._next or self._make_next()
        return self._next
