"""Gives each stored input the shape of the model's: by resizing, or with the user's own code."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError, Message, Setting
from core.progress import OnProgress, Progress
from core.workload import TensorFacts
from models.datasets.options import DatasetOptions, Resize
from models.datasets.pictures import fit_picture, in_colour
from models.datasets.preprocess import Preprocessor
from models.datasets.stored import (
    Medium,
    StoredDataset,
    Values,
    blocks,
    check_size,
    fits_shape,
    long_axes,
)

_READERS = min(os.cpu_count() or 1, 4)  # Each holds a whole photograph.
_RESIZE_WORDS = {
    Resize.CROP: "cropped to the centre",
    Resize.STRETCH: "stretched",
    Resize.PAD: "padded with black",
}


@dataclass(frozen=True)
class PreparedInputs:
    values: tuple[Values, ...]  # One for each of the model's inputs. Each entry has its size.
    notes: tuple[str, ...]


def prepare_inputs(
    stored: StoredDataset,
    tensors: Sequence[TensorFacts],
    options: DatasetOptions,
    on_progress: OnProgress,
) -> PreparedInputs:
    if options.resize and (stored.medium is Medium.RECORDING or len(stored.values) > 1):
        raise InputError(Setting("resize"), " is for a dataset of pictures alone.")
    notes = []
    if options.resize:
        notes.append(f"pictures {_RESIZE_WORDS[options.resize]} and resized, bilinear")
    if options.preprocess:
        function = Preprocessor(options.preprocess)
        notes.append(f"preprocessed by {function.name} (SHA-256 {function.sha256[:12]})")
        inputs = _preprocessed(stored, tensors[0].shape, options.resize, function)
        values = _gathered(inputs, stored, tensors, on_progress)
    elif stored.medium is Medium.RECORDING:
        values = (_windows(stored, tensors),)
    elif stored.files or options.resize:
        inputs = ((each,) for each in _resized(stored, tensors[0].shape, options.resize))
        values = _gathered(inputs, stored, tensors, on_progress)
    else:
        pairs = zip(stored.values, tensors, strict=False)
        values = tuple(_with_channels_moved(each, tensor.shape) for each, tensor in pairs)
        if values[0] is not stored.values[0]:
            notes.append("the colour axis moved to where the model has it")
        with _naming("Each input"):
            _check_shapes([each[0] for each in values], tensors)
    for each in values:
        _check_finite(each, stored)
    return PreparedInputs(values, tuple(notes))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name} ", error.problem) from error


def _resized(
    stored: StoredDataset, shape: tuple[int, ...], resize: Resize | None
) -> Iterator[NDArray[Any]]:
    def read(index: int) -> NDArray[Any]:
        values = stored.values[0][index]
        with _naming(stored.name_of(index)):
            is_picture = resize or stored.medium is Medium.PICTURE
            return fit_picture(values, shape, resize) if is_picture else values

    return _in_threads(read, len(stored))


def _in_threads(read: Callable[[int], NDArray[Any]], count: int) -> Iterator[NDArray[Any]]:
    """Pillow lets other threads run as it decodes. Only a few results wait at any time."""
    batch = 8 * _READERS
    with ThreadPoolExecutor(_READERS) as pool:
        for start in range(0, count, batch):
            yield from pool.map(read, range(start, min(start + batch, count)))


def _preprocessed(
    stored: StoredDataset, shape: tuple[int, ...], resize: Resize | None, function: Preprocessor
) -> Iterator[tuple[NDArray[Any], ...]]:
    resized = _resized(stored, shape, resize) if resize else None
    for index in range(len(stored)):
        arrays = [next(resized)] if resized else [each[index] for each in stored.values]
        with _naming(stored.name_of(index)):
            if stored.medium is Medium.PICTURE and not resize:
                arrays = [in_colour(arrays[0])]
            # Copies, since the function may change what it is given.
            result = function(*map(np.array, arrays), *stored.rates_hz[index : index + 1])
        yield result


def _gathered(
    inputs: Iterator[tuple[NDArray[Any], ...]],
    stored: StoredDataset,
    tensors: Sequence[TensorFacts],
    on_progress: OnProgress,
) -> tuple[Values, ...]:
    gathered: list[NDArray[Any]] = []
    for index, arrays in enumerate(inputs):
        on_progress(Progress("Preparing the inputs", index, len(stored)))
        with _naming(stored.name_of(index)):
            _check_shapes(arrays, tensors)
        if not gathered:
            check_size(len(stored) * sum(array.nbytes for array in arrays), "The dataset")
            gathered = [np.empty((len(stored), array.size), array.dtype) for array in arrays]
        for whole, array in zip(gathered, arrays, strict=True):
            if array.dtype.kind != whole.dtype.kind or (
                array.dtype.kind != "f" and not np.can_cast(array.dtype, whole.dtype)
            ):
                raise InputError(
                    f"{stored.name_of(index)} holds {array.dtype}, but {stored.name_of(0)} holds "
                    f"{whole.dtype}."
                )
            whole[index] = array.ravel()
    return tuple(gathered)


@dataclass(frozen=True)
class _Transposed:
    values: Values
    axes: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: int) -> NDArray[Any]:
        return self.values[index].transpose(self.axes)


def _with_channels_moved(values: Values, shape: tuple[int, ...]) -> Values:
    """PyTorch has a picture's colours first and Keras has them last. Its sides are far longer."""
    given = values[0].shape
    if len(given) == 3 and sorted(given)[0] == 3 and sorted(given)[1] > 4:
        for axes in ((1, 2, 0), (2, 0, 1)):
            if values[0].transpose(axes).shape == shape and 3 not in (given[1], shape[1]):
                return _Transposed(values, axes)
    return values


def _windows(stored: StoredDataset, tensors: Sequence[TensorFacts]) -> Values:
    """A recording's axes are known, so a model that takes its channels first can have them so."""
    (values,), shape = stored.values, tensors[0].shape
    size = math.prod(shape)
    if not fits_shape(values[0].shape, shape) and long_axes(shape) == values[0].T.shape:
        values = _Transposed(values, (1, 0))
    for index in range(len(stored)):
        if len(tensors) == 1 and fits_shape(values[index].shape, shape):
            continue
        length, channels = stored.values[0][index].shape
        # A model that takes frames of features has room for a window too, and would answer wrongly.
        window_axes = sorted(long_axes((size // channels, channels)))
        could_cut = len(tensors) == 1 and sorted(long_axes(shape)) in (window_axes, [size])
        could_cut &= size % channels == 0
        cut = Message("Cut it with ", Setting("window", str(size // channels)), ", or make")
        raise InputError(
            f"{stored.name_of(index)} has {length:,} samples of {channels} "
            f"channel{'s' * (channels > 1)}, but the model takes {_shapes(tensors)}. ",
            cut if could_cut else "Make",
            " the model's features from it with ",
            Setting("preprocess"),
            ".",
        )
    return values


def _shapes(arrays: Sequence[TensorFacts | NDArray[Any]]) -> str:
    return " and ".join(str(array.shape) for array in arrays)


def _check_shapes(arrays: Sequence[NDArray[Any]], tensors: Sequence[TensorFacts]) -> None:
    for array in arrays:
        if array.dtype.kind not in "fiub":
            raise InputError(f"is {array.dtype}, not numbers.")
    pairs = zip(arrays, tensors, strict=False)
    if len(arrays) == len(tensors) and all(fits_shape(a.shape, t.shape) for a, t in pairs):
        return
    may_be_picture = arrays[0].dtype == np.uint8 and arrays[0].ndim > 1
    raise InputError(
        f"has the shape {_shapes(arrays)}, but the model takes {_shapes(tensors)}.",
        Message(" Pictures can be fitted with ", Setting("resize"), ".") if may_be_picture else "",
    )


def _check_finite(values: Values, stored: StoredDataset) -> None:
    if values[0].dtype.kind != "f":
        return
    for start, block in blocks(values):
        if not (finite := np.abs(block) <= np.finfo(np.float32).max).all():
            name = stored.name_of(start + np.argwhere(~finite)[0][0])
            raise InputError(f"{name} has a missing or infinite value.")
