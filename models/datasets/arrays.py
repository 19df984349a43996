"""Datasets saved by numpy."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.workload import TensorFacts
from models.datasets.stored import Split, StoredDataset, check_size

_INPUT_KEYS = ("x", "inputs", "input", "images", "data", "arr_0")
_LABEL_KEYS = ("y", "labels", "label", "masks", "targets", "target", "arr_1")
_CLASS_KEYS = ("classes", "class_names")
_OTHER_KEYS = (*_CLASS_KEYS, "names", "synthetic")
_READ_ERRORS = (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


def read_npy(path: Path) -> NDArray[Any]:
    try:
        check_size(path.stat().st_size, path)
        with path.open("rb") as file:
            return np.lib.format.read_array(file)
    except _READ_ERRORS as error:
        raise InputError(f"{path} is not a readable .npy file: {error}") from error


def read_npz(path: Path, model_inputs: Sequence[TensorFacts], split: Split) -> StoredDataset | None:
    """None if the training split is asked for, and the file has none."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            keys = _keys_of_split(archive.files, split)
            return _read_archive(archive, keys, model_inputs, path) if keys else None
    except _READ_ERRORS as error:
        advice = ' Save text with .astype("U").' if "allow_pickle" in str(error) else ""
        raise InputError(f"{path} is not a readable .npz file: {error}.{advice}") from error


def _keys_of_split(keys: list[str], split: Split) -> dict[str, str]:
    """Return the split's keys by their plain names: "x" for "X_test" or "test_x".

    With no test split, all keys count as one. Accuracy on the training split would be too high.
    """
    word = "|".join(split.value)
    plain = {key: re.sub(rf"^({word})_|_({word})(?=_|\d|$)", "", key.lower()) for key in keys}
    marked = {name: key for key, name in plain.items() if name != key.lower()}
    if not marked.keys() <= {*_LABEL_KEYS, *_OTHER_KEYS}:
        return {
            key.lower(): key for key in keys if key.lower() in (*_CLASS_KEYS, "synthetic")
        } | marked
    return {key.lower(): key for key in keys} if split is Split.TEST else {}


def _read_archive(
    archive: np.lib.npyio.NpzFile,
    keys: dict[str, str],
    model_inputs: Sequence[TensorFacts],
    path: Path,
) -> StoredDataset:
    def first_of(*candidates: str) -> NDArray[Any] | None:
        array = next((np.asarray(archive[keys[key]]) for key in candidates if key in keys), None)
        return np.strings.decode(array) if array is not None and array.dtype.kind == "S" else array

    def texts(*candidates: str) -> tuple[str, ...] | None:
        array = first_of(*candidates)
        return None if array is None else tuple(array.astype(str).ravel().tolist())

    assert archive.zip is not None
    sizes = {info.filename.removesuffix(".npy"): info.file_size for info in archive.zip.infolist()}
    check_size(sum(sizes[key] for key in keys.values()), path)
    input_keys = _input_keys(keys, model_inputs)
    if not input_keys:
        numbered = ", ".join(f'"x{number}"' for number in range(1, len(model_inputs) + 1))
        wanted = f"arrays {numbered}, one for each input" if model_inputs[1:] else 'array "x"'
        raise InputError(f"{path} has no {wanted}. It holds: {', '.join(archive.files)}.")
    labels = first_of(*_LABEL_KEYS)
    unused = set(archive.files) - {keys.get(key) for key in (*input_keys, *_OTHER_KEYS)}
    if labels is None and (unused := {key for key in unused if "train" not in key.lower()}):
        raise InputError(
            f'{path} has no labels for "{keys[input_keys[0]]}". If "{min(unused)}" holds them, '
            'name it "y", or "y_test" beside "x_test". If there are none, save the inputs alone.'
        )
    synthetic = first_of("synthetic")
    return StoredDataset(
        tuple(np.atleast_1d(archive[keys[key]]) for key in input_keys),
        labels,
        classes=texts(*_CLASS_KEYS),
        names=texts("names"),
        synthetic=synthetic is not None and bool(synthetic.all()),
    )


def _input_keys(keys: dict[str, str], model_inputs: Sequence[TensorFacts]) -> list[str]:
    """Several inputs are found by their names in the model, or else by their numbers."""
    if len(model_inputs) == 1:
        return [key for key in _INPUT_KEYS if key in keys][:1]
    names = [_plain_name(tensor) for tensor in model_inputs]
    if set(names) <= keys.keys():
        return names
    numbered = {
        int(found[1]): key for key in keys if (found := re.fullmatch(r"(?:x|input)_?(\d+)", key))
    }
    return [numbered[n] for n in sorted(numbered)] if len(numbered) == len(names) else []


def _plain_name(tensor: TensorFacts) -> str:
    """Return the name that the user gave, without what TensorFlow's converter puts around it."""
    return re.sub(r"^serving_default_|:0$", "", tensor.name or "").lower()
