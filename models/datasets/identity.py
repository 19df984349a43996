"""Tells whether two sessions were scored on the same dataset."""

import hashlib

import numpy as np

from core.errors import InputError
from core.workload import DatasetFacts
from models.datasets.stored import Medium, StoredDataset, blocks, spread
from models.datasets.targets import Targets

_PICTURES_COMPARED = 24
_FEWEST_PICTURES = 8
_SMALLEST_SIDE = 8
_LEVEL_TOLERANCE = 0.25  # Of the spread of brightness among the pictures.


def dataset_sha256(stored: StoredDataset, targets: Targets) -> str:
    """Of the inputs as stored, so that one dataset has one hash whatever model it is fitted to."""
    digest = hashlib.sha256()
    try:
        for path in stored.files:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    if stored.medium is Medium.RECORDING:
        # Other windows of the same files are other inputs.
        digest.update(stored.values[0][len(stored) // 2].tobytes())
    for values in () if stored.files else stored.values:
        for _, block in blocks(values):
            digest.update(np.ascontiguousarray(block).data)
    for _, block in blocks(targets.labels if targets.masks is None else targets.masks):
        digest.update(block.astype(np.int32).tobytes())
    if targets.values is not None:
        digest.update(targets.values.tobytes())
    return digest.hexdigest()


def picture_likeness(stored: StoredDataset) -> tuple[tuple[int, ...], tuple[float, ...]]:
    """Return the size of the first picture, and the brightness of a few. Both are empty if none."""
    values = stored.values[0]
    shape = values[0].shape
    has_colours = shape[2:] in ((), (1,), (3,), (4,))
    if stored.medium is Medium.RECORDING or len(shape) < 2 or not has_colours:
        return (), ()
    if min(shape[:2]) < _SMALLEST_SIDE or len(stored) < _FEWEST_PICTURES:
        return (), ()
    pictures = (np.atleast_3d(values[index]) for index in spread(len(stored), _PICTURES_COMPARED))
    return shape[:2], tuple(float(f"{picture[..., :3].mean():.4g}") for picture in pictures)


def same_dataset(one: DatasetFacts, other: DatasetFacts) -> bool:
    """The same files and labels, or two resolutions of the same pictures."""
    if one.sha256 is not None and one.sha256 == other.sha256:
        return True
    alike = (one.size, one.classes, one.task) == (other.size, other.classes, other.task)
    if not (alike and one.picture_levels and other.picture_levels):
        return False
    difference = np.abs(np.subtract(one.picture_levels, other.picture_levels)).max()
    is_close = difference < _LEVEL_TOLERANCE * np.std(one.picture_levels)
    return bool(is_close) and one.picture_size != other.picture_size
