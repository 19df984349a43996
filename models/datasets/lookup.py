"""Reads one input of a session from its dataset, since a session keeps only names and a hash."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.progress import ignore_progress
from core.workload import DatasetFacts, ModelFacts
from models.datasets.identity import dataset_sha256
from models.datasets.options import DatasetOptions, Resize
from models.datasets.pictures import fit_picture
from models.datasets.reading import read_dataset
from models.datasets.stored import Medium, StoredDataset, fits_shape
from models.datasets.targets import read_targets


def read_input(
    session_path: Path, dataset: DatasetFacts | None, model: ModelFacts | None, index: int
) -> NDArray[Any] | None:
    """Return the input as it is stored, or None if the dataset is not at hand or has changed.

    A session never names code to run, so this is the input before any preprocessing.
    """
    if not (dataset and dataset.location and model and model.inputs and model.outputs):
        return None
    if PureWindowsPath(dataset.location).drive.startswith("\\"):
        return None  # Windows would log in to whichever computer a session from anyone names.
    with suppress(InputError, OSError, ValueError):
        path = session_path.resolve().parent / dataset.location
        stored = _open_unchanged(path, path.stat().st_mtime_ns, dataset, model)
        if stored is None or not 0 <= index < len(stored):
            return None
        values, shape = stored.values[0][index], model.inputs[0].shape
        if dataset.resize:
            return fit_picture(values, shape, Resize(dataset.resize))
        is_flat = stored.medium is Medium.ARRAY and values.ndim < 2
        return (
            values.reshape(shape)
            if is_flat and fits_shape(values.shape, shape)
            else np.array(values)
        )
    return None


@lru_cache(maxsize=1)  # The hash takes the whole dataset, and a user steps through many inputs.
def _open_unchanged(
    path: Path, modified_ns: int, dataset: DatasetFacts, model: ModelFacts
) -> StoredDataset | None:
    options = DatasetOptions(
        classes=dataset.classes or None,
        task=dataset.task,
        window=dataset.window,
        hop=dataset.hop,
        # Never run. It only tells the readers that an input need not have the model's shape.
        preprocess="unused.py:unused" if dataset.preprocessed else None,
    )
    stored = read_dataset(path, model, options, ignore_progress)
    if stored is None or len(stored) != dataset.size:
        return None
    unchanged = dataset_sha256(stored, read_targets(stored, model, options)) == dataset.sha256
    return stored if unchanged else None
