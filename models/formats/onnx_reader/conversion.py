"""Simplifies an ONNX model with ONNX Runtime, converts it, and checks it against the original."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from core.errors import InputError
from core.progress import OnProgress, Progress
from models.formats.equivalence import check_conversion, check_quantized_conversion, probe_values
from models.formats.onnx_reader.integers import in_integers
from models.formats.onnx_reader.operators import convert_graph
from models.formats.onnx_reader.writing import write_model
from models.graph import read_model_facts
from models.host import Tensors
from models.quantization import dequantize, quantize

_LEVELS = onnxruntime.GraphOptimizationLevel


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
        converted = Path(folder, f"{path.stem}.tflite")
        converted.write_bytes(write_model(graph))
        _check(path, model, converted, is_quantized=graph.is_quantized)
        return converted.read_bytes()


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


def _session(path: Path, model: Any, level: Any, simplified: Path | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(simplified or "")
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
    except Exception as error:  # Each of its errors derives from Exception itself.
        cause = str(error).rpartition(" : ")[2]
        raise InputError(
            f"ONNX Runtime does not accept {path}, so no conversion could be checked: {cause}"
        ) from error


def _simplified(path: Path, model: Any, scratch: Path) -> Any:
    """The basic level folds constants, shapes and batch norms, and keeps to standard operators."""
    _session(path, model, _LEVELS.ORT_ENABLE_BASIC, scratch)
    return onnx.shape_inference.infer_shapes(onnx.load(scratch), data_prop=True)


def _check(path: Path, model: Any, converted: Path, is_quantized: bool) -> None:
    session, facts = _session(path, model, _LEVELS.ORT_DISABLE_ALL), read_model_facts(converted)
    trials: list[tuple[Tensors, Tensors]] = []
    for probe in probe_values():
        inputs, feeds = [], {}
        for number, (end, tensor) in enumerate(
            zip(session.get_inputs(), facts.inputs, strict=True)
        ):
            values = np.resize(np.roll(probe, number), end.shape)
            if tensor.dtype != "float32":  # Across its range, whatever the size of the probe.
                centre = dequantize(np.zeros(1), tensor)
                values = quantize(centre + values / probe.std() * 40 * tensor.scale, tensor)[0]
            inputs.append(values)
            feeds[end.name] = _as_original(values, dequantize(values, tensor), end.type)
        outputs = [
            dequantize(_as_signed(values), tensor) if values.dtype.kind in "iu" else values
            for values, tensor in zip(session.run(None, feeds), facts.outputs, strict=True)
        ]
        trials.append((tuple(inputs), tuple(outputs)))
    (check_quantized_conversion if is_quantized else check_conversion)(path, converted, trials)


def _as_original(codes: Any, real: Any, onnx_type: str) -> Any:
    if onnx_type == "tensor(uint8)":
        return (codes.astype(np.int16) + 128).astype(np.uint8)
    return codes if onnx_type == "tensor(int8)" else real


def _as_signed(codes: Any) -> Any:
    return codes.astype(np.int16) - 128 * (codes.dtype == np.uint8)
