"""The one way from any model file to a checked .tflite file."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from core.errors import InputError
from core.files import HDF5_SIGNATURE, TFLITE, ZIP_SIGNATURE, first_bytes, read_bytes
from core.progress import OnProgress, ignore_progress
from core.workload import ModelFacts
from models.cache import cache_model
from models.formats.c_array import C_SUFFIXES, read_c_array
from models.graph import MAX_MODEL_BYTES, read_model_facts

MODEL_SUFFIXES = (".tflite", ".keras", ".h5", ".hdf5", ".onnx", *C_SUFFIXES)


@dataclass(frozen=True)
class ModelFile:
    path: Path  # Of the .tflite: the user's own file, or a conversion in the cache.
    facts: ModelFacts


def load_model(path: Path, on_progress: OnProgress = ignore_progress) -> ModelFile:
    """Read a .tflite, Keras or ONNX file, or a C array. Nothing in the file is run as code."""
    if path.is_dir():
        raise InputError(
            f"{path} is a folder. Name the model's file. If it is a SavedModel, which can run "
            "code as it loads, save it as a .keras file or convert it to .tflite yourself."
        )
    convert = _converter(path)
    source = read_bytes(path, MAX_MODEL_BYTES)
    if convert is None:
        return ModelFile(path, replace(read_model_facts(path), md5=_md5(source)))
    content = convert(path, on_progress)
    converted = cache_model(content, path.stem)
    try:
        facts = read_model_facts(converted)
    except InputError as error:
        raise InputError(f"In the model from {path}: ", error.problem) from error
    facts = replace(
        facts,
        source_name=path.name,
        source_sha256=hashlib.sha256(source).hexdigest(),
        md5=_md5(content if path.suffix.lower() in C_SUFFIXES else source),
    )
    return ModelFile(converted, facts)


def _md5(content: bytes) -> str:
    """ST's generator signs a network with the MD5 of the file that it was given."""
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def is_model_file(path: Path) -> bool:
    """Whether a file is meant as a model. A session has the same suffix as a Keras file."""
    if not path.is_file():
        return False
    if first_bytes(path, 8) == HDF5_SIGNATURE:
        from models.formats.keras_file import is_keras_hdf5

        return is_keras_hdf5(path)
    return path.suffix.lower() in MODEL_SUFFIXES or TFLITE.recognise(path)


def _converter(path: Path) -> Callable[[Path, OnProgress], bytes] | None:
    """None for a .tflite file, and for a file that the .tflite reader will refuse by name."""
    start, suffix = first_bytes(path, 32), path.suffix.lower()
    if TFLITE.recognise(path) or not start or start.startswith(b"version https://git-lfs"):
        return None
    if start.startswith((HDF5_SIGNATURE, ZIP_SIGNATURE)):
        from models.formats.keras_conversion import convert_keras

        return convert_keras
    if suffix in C_SUFFIXES:
        return lambda source, _: read_c_array(source)
    return _convert_onnx if suffix == ".onnx" else None


def _convert_onnx(path: Path, on_progress: OnProgress) -> bytes:
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError(
            f"{path} is an ONNX model, which needs two more packages. Install Microjoule with its "
            'extra "onnx", or run "pip install onnx onnxruntime".'
        )
    from models.formats.onnx_reader.conversion import convert_onnx

    return convert_onnx(path, on_progress)
