"""Simplifies an ONNX model with ONNX Runtime, converts it, and checks it against the original."""

import tempfile
from pathlib import Path
from typing import Any

import onnx

from core.errors import InputError
from core.progress import OnProgress, Progress
from models.formats.onnx_reader.checking import check_graph
from models.formats.onnx_reader.integers import in_integers
from models.formats.onnx_reader.operators import convert_graph
from models.formats.onnx_reader.session import open_session
from models.formats.onnx_reader.writing import write_model


def convert_onnx(path: Path, on_progress: OnProgress) -> bytes:
    on_progress(Progress(f"Converting {path.name}", 0, 0))
    with tempfile.TemporaryDirectory() as folder:
        model = _read(path)
        simplified = _simplified(path, model, Path(folder, "simplified.onnx"))
        try:
            graph = in_integers(convert_graph(simplified))
        except InputError as error:
            raise InputError(
                f"{path} cannot be converted: {error} Convert the model to .tflite with the tool "
                "that trained it."
            ) from error
        # The marks have the names that simplifying gave them.
        original = simplified if graph.marks else model
        check_graph(path, original, graph, Path(folder, f"{path.stem}.tflite"))
    return write_model(graph)


def _read(path: Path) -> Any:
    """Return the model, for a batch of one."""
    try:
        model = onnx.load(path, format="protobuf")
    except Exception as error:  # Protobuf's errors and the library's have no common class.
        raise InputError(f"{path} is not an ONNX file that can be read: {error}") from error
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [end for end in model.graph.input if end.name not in weights]
    for end in inputs:
        axes = end.type.tensor_type.shape.dim
        if any(axis.dim_value <= 0 for axis in axes[1:]):
            raise InputError(
                f'The input "{end.name}" of {path} has an axis of open length. Export the model '
                "with a fixed shape: only the batch may be left open."
            )
        if axes and axes[0].dim_value <= 0:
            axes[0].dim_value = 1
    # Old exporters list the weights as inputs too, which stops them from being folded.
    del model.graph.input[:], model.graph.value_info[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)
    for end in model.graph.output:
        end.type.tensor_type.ClearField("shape")
    return model


def _simplified(path: Path, model: Any, scratch: Path) -> Any:
    open_session(path, model, scratch)
    return onnx.shape_inference.infer_shapes(onnx.load(scratch), data_prop=True)
