"""Datasets that grow by rows while a session is recorded."""

import math
from typing import Any

import h5py
import numpy as np
from numpy.typing import DTypeLike, NDArray

_CHUNK_BYTES = 8192  # The last chunk is rewritten at every commit.


class GrowingTable:
    """Rows wait in memory until `store`, since each write through h5py is slow."""

    def __init__(
        self,
        group: h5py.Group,
        name: str,
        dtype: DTypeLike,
        units: str,
        row_shape: tuple[int, ...] = (),
        fill: int | None = None,
    ) -> None:
        row_bytes = np.dtype(dtype).itemsize * math.prod(row_shape)
        self.dataset = group.create_dataset(
            name,
            (0, *row_shape),
            dtype,
            maxshape=(None, *row_shape),
            chunks=(max(_CHUNK_BYTES // row_bytes, 1), *row_shape),
            fillvalue=fill,
        )
        self.dataset.attrs["units"] = units
        self.dtype = np.dtype(dtype)
        self.row_shape = row_shape
        self.length = 0
        self._stored_length = 0
        self._waiting: list[tuple[int, list[NDArray[Any]]]] = []  # Runs, each from its row on.

    def append(self, rows: NDArray[Any]) -> None:
        self.put(self.length, rows)

    def put(self, index: int, rows: NDArray[Any]) -> None:
        """Rows that are skipped on the way to `index` read as the fill value."""
        if not self._waiting or index != self.length:
            self._waiting.append((index, []))
        self._waiting[-1][1].append(rows)
        self.length = index + len(rows)

    def store(self, least_length: int = 0) -> None:
        self.length = max(self.length, least_length)
        if self.length != self._stored_length:
            self.dataset.resize(self.length, axis=0)
            self._stored_length = self.length
        for index, parts in self._waiting:
            rows = np.concatenate(parts, dtype=parts[0].dtype)
            self.dataset[index : index + len(rows)] = rows
        self._waiting.clear()
