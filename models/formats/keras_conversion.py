"""Converts a Keras 2 or Keras 3 file with TensorFlow's own converter, in its own environment."""

import hashlib
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import InputError
from core.files import cache_folder, read_bytes
from core.progress import OnProgress, Progress
from models.cache import write_cached
from models.flatbuffer import pack_model, unpack_model
from models.formats.equivalence import check_conversion, probe_values
from models.formats.keras_environment import (
    VERSIONS,
    KerasMissingError,
    keras_is_installed,
    keras_python,
    run_program,
)
from models.formats.keras_file import KerasFile, check_keras_file
from models.graph import MAX_MODEL_BYTES, read_graph

_WORKER = Path(__file__).with_name("keras_worker.py")


def convert_keras(path: Path, on_progress: OnProgress) -> bytes:
    """TensorFlow takes ten seconds to start, so a conversion that passed its check is kept."""
    content = read_bytes(path, MAX_MODEL_BYTES)
    keras_file = check_keras_file(path)
    key = hashlib.sha256(content + _WORKER.read_bytes() + VERSIONS.encode()).hexdigest()[:32]
    kept = cache_folder() / "models" / f"keras-{key}.tflite"
    if not kept.is_file():
        if not keras_is_installed():
            raise KerasMissingError(
                f"{path} is a Keras model, which needs TensorFlow. Install that once with "
                '"microjoule install keras" (1.5 GB), or give a .tflite file.'
            )
        with tempfile.TemporaryDirectory() as folder:
            write_cached(kept, _convert(path, content, keras_file, Path(folder), on_progress))
    return kept.read_bytes()


def _convert(
    path: Path, content: bytes, keras_file: KerasFile, folder: Path, on_progress: OnProgress
) -> bytes:
    source, converted = folder / f"model{keras_file.suffix}", folder / f"{path.stem}.tflite"
    source.write_bytes(content)
    np.save(folder / "probes.npy", probe_values())
    command = [keras_python(), "-I", _WORKER, source, str(keras_file.major_version)]
    progress = Progress(f"Converting {path.name} with TensorFlow", 0, 0)
    failure = run_program(list(map(str, command)), progress, on_progress)
    result = {} if failure else json.loads((folder / "result.json").read_text())
    if failure := result.get("error", failure):
        raise InputError(f"TensorFlow cannot convert {path}: {failure}")
    model = unpack_model((folder / "unchecked.bin").read_bytes())
    _restore_order(model, result["inputs"])
    converted.write_bytes(pack_model(model))
    if any(operator.kind == "WHILE" for operator in read_graph(converted).operators):
        raise InputError(
            f"{path} converts to a model with a loop, which microcontroller runtimes lack. "
            "Build its recurrent layers with unroll=True."
        )
    with np.load(folder / "trials.npz") as saved:
        inputs, outputs = (
            zip(*(saved[key] for key in sorted(saved) if key.startswith(end)), strict=True)
            for end in ("input", "output")
        )
        trials = list(zip(inputs, outputs, strict=True))
    check_conversion(path, converted, trials, result["stateful"])
    return converted.read_bytes()


def _restore_order(model: Any, input_names: list[str]) -> None:
    """The converter shuffles inputs and outputs. The worker has numbered them in the signature."""
    graph, (signature,) = model.subgraphs[0], model.signatureDefs
    graph.inputs, graph.outputs = (
        [end.tensorIndex for end in sorted(ends, key=lambda end: int(end.name.split(b"_")[-1]))]
        for ends in (signature.inputs, signature.outputs)
    )
    for index, name in zip(graph.inputs, input_names, strict=True):
        graph.tensors[index].name = name
