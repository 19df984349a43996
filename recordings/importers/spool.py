"""Columns of numbers parked on disk, for work that must see all of them before it can begin."""

import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from recordings.importers.imported_file import BLOCK_SAMPLES, ImportContext


class Spool:
    def __init__(self, context: ImportContext, dtype: DTypeLike) -> None:
        file = tempfile.TemporaryFile(dir=context.scratch_folder)  # noqa: SIM115
        self._file = context.cleanup.enter_context(file)
        self._context = context
        self._dtype = np.dtype(dtype)
        self.length = 0

    def append(self, values: NDArray[Any]) -> None:
        with np.errstate(over="ignore"):  # What overflows becomes infinite, and so over range.
            self._file.write(np.ascontiguousarray(values, self._dtype).data)
        self.length += len(values)

    def read(self, start: int, stop: int) -> NDArray[Any]:
        values = np.empty(min(stop, self.length) - start, self._dtype)
        self._file.seek(start * self._dtype.itemsize)
        self._file.readinto(values.data)
        return values

    def blocks(self, overlap: int = 0) -> Iterator[tuple[int, NDArray[Any]]]:
        """Each block with its first row. An overlap adds the next block's first values."""
        for start in range(0, self.length - overlap, BLOCK_SAMPLES):
            yield start, self.read(start, start + BLOCK_SAMPLES + overlap)

    def reversed(self) -> "Spool":
        copy = Spool(self._context, self._dtype)
        for stop in range(self.length, 0, -BLOCK_SAMPLES):
            copy.append(self.read(max(stop - BLOCK_SAMPLES, 0), stop)[::-1])
        return copy
