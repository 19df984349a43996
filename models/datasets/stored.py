"""A dataset as its files hold it, before it is fitted to a model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError

LABELS_FILE = "y_labels.csv"  # Marks one of MLPerf's folders.
MAX_DATASET_BYTES = 4 * 2**30

_BLOCK_VALUES = 2**18


class Values(Protocol):
    """An array for each input. It may be one large array, or be read only when it is asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> NDArray[Any]: ...


class Medium(Enum):
    ARRAY = auto()
    PICTURE = auto()  # Bytes, by row, column and colour.
    RECORDING = auto()  # Floats, by instant and channel.


class Split(Enum):
    """The values are the names that files and folders give to each split."""

    TEST = ("test", "testing")
    TRAINING = ("train", "training")


@dataclass(frozen=True)
class LabelSpan:
    start: int
    stop: int
    label: str | None


@dataclass(frozen=True)
class InputFile:
    folder: Path
    name: str  # Its path from that folder.
    label: str | None = None
    spans: tuple[LabelSpan, ...] = ()  # For a recording whose label changes along it.

    @property
    def path(self) -> Path:
        return self.folder / self.name

    @property
    def suffix(self) -> str:
        return "." + self.name.rpartition(".")[2].lower()


@dataclass(frozen=True)
class StoredDataset:
    values: tuple[Values, ...]  # One for each of the model's inputs that the files tell apart.
    labels: NDArray[Any] | None  # Class indices or names, one-hot rows, masks or real values.
    classes: tuple[str, ...] | None = None
    names: tuple[str, ...] | None = None
    synthetic: bool = False
    medium: Medium = Medium.ARRAY
    files: Sequence[Path] = ()  # If given, the hash is of these files and not of the values.
    recordings: NDArray[np.int32] | None = None  # Which recording each window was cut from.
    rates_hz: Sequence[float | None] = ()  # Of each window.
    notes: tuple[str, ...] = ()  # What was chosen or left out, in words.
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.values[0])

    def name_of(self, index: int) -> str:
        return f"Input {index}" if self.names is None else self.names[index]


def blocks(values: Values) -> Iterator[tuple[int, NDArray[Any]]]:
    """Yield the inputs a few at a time, with the index of the first, so that no copy is large."""
    count = len(values)
    step = max(_BLOCK_VALUES // max(values[0].size, 1), 1)
    for start in range(0, count, step):
        if isinstance(values, np.ndarray):
            yield start, values[start : start + step]
        else:
            indices = range(start, min(start + step, count))
            yield start, np.stack([values[index] for index in indices])


def file_labels(labels: Sequence[Any], names: Sequence[str]) -> NDArray[Any] | None:
    """None if no input has a label. It is an error if only some have one."""
    missing = [name for name, label in zip(names, labels, strict=True) if label is None]
    if 0 < len(missing) < len(names):
        raise InputError(
            f"{missing[0]} has no label, and other inputs have. Move it into the folder of its "
            "class, label it, or remove it."
        )
    return None if missing else np.array(labels)


def long_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def fits_shape(given: tuple[int, ...], wanted: tuple[int, ...]) -> bool:
    """Equal sizes are not enough: channels-first data would be scrambled without a sign."""
    given, wanted = long_axes(given), long_axes(wanted)
    either_is_flat = min(len(given), len(wanted)) <= 1
    return given == wanted or (either_is_flat and math.prod(given) == math.prod(wanted))


def spread(count: int, most: int) -> list[int]:
    """Return at most this many indices, evenly spaced from the first to the last."""
    return [round(place) for place in np.linspace(0, count - 1, min(count, most))]


def check_size(size_bytes: int, what: object) -> None:
    if size_bytes > MAX_DATASET_BYTES:
        raise InputError(
            f"{what} holds {size_bytes / 2**30:.1f} GiB of inputs, and the limit is "
            f"{MAX_DATASET_BYTES // 2**30} GiB. Measure with a part of it."
        )
