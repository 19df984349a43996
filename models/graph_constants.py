"""Works out the tensors that no input changes, so that no runtime of ours has to."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.graph_nodes import Operator, Tensor
from models.graph_shapes import slice_index, strided_slice_index

_MAX_SHAPE_VALUES = 16
_MAX_FILLED_VALUES = 2**16
_Values = list[NDArray[Any]]

# What the converter uses to work out the operand of a RESHAPE or a FILL from a SHAPE.
_SHAPE_ARITHMETIC: dict[str, Callable[[_Values, Mapping[str, Any]], Any]] = {
    "ADD": lambda values, _: values[0] + values[1],
    "CAST": lambda values, _: values[0],
    "CONCATENATION": lambda values, options: np.concatenate(values, options["axis"]),
    "FLOOR_DIV": lambda values, _: values[0] // values[1],
    "GATHER": lambda values, options: np.take(values[0], values[1], options["axis"]),
    "MUL": lambda values, _: values[0] * values[1],
    "PACK": lambda values, options: np.stack(values, options["axis"]),
    "REDUCE_PROD": lambda values, _: np.prod(values[0], tuple(values[1].ravel())),
    "SLICE": lambda values, _: values[0][slice_index(values[1], values[2])],
    "STRIDED_SLICE": lambda values, options: values[0][strided_slice_index(values[1:], options)],
    "SUB": lambda values, _: values[0] - values[1],
}


def constant_output(operator: Operator) -> Tensor | None:
    """The operator's one output with its values, or None if they depend on the model's input."""
    values = _values(operator) if len(operator.outputs) == 1 else None
    if values is None:
        return None
    output = operator.outputs[0]
    data = np.asarray(values).astype(output.dtype)
    data = data if operator.kind == "FILL" else data.reshape(output.shape)
    return replace(output, shape=data.shape, constant=True, data=data)


def _values(operator: Operator) -> Any:
    kind, (output,) = operator.kind, operator.outputs
    inputs = [tensor for tensor in operator.inputs if tensor]
    if kind == "SHAPE":
        return inputs[0].shape
    if kind == "ZEROS_LIKE":
        return _filled(output.shape, output.zero_point)
    values = [tensor.data for tensor in inputs if tensor.constant and tensor.data is not None]
    if len(values) < len(inputs):
        return None
    if kind == "FILL":  # The first state of an unrolled recurrent layer.
        return _filled(values[0].tolist(), values[1].item())
    if kind in ("EXPAND_DIMS", "RESHAPE", "SQUEEZE"):
        return values[0]
    if kind == "TRANSPOSE":
        return values[0].transpose(values[1])
    if kind == "DEQUANTIZE":  # Weights that are stored as float16 or int8.
        return _dequantized(inputs[0], values[0])
    is_shape = output.dtype in ("int32", "int64") and all(
        each.size <= _MAX_SHAPE_VALUES for each in values
    )
    if is_shape and kind in _SHAPE_ARITHMETIC:
        return _SHAPE_ARITHMETIC[kind](values, operator.options)
    return None


def _filled(shape: Sequence[int], value: float) -> NDArray[Any] | None:
    return np.full(shape, value) if math.prod(shape) <= _MAX_FILLED_VALUES else None


def _dequantized(tensor: Tensor, stored: NDArray[Any]) -> Any:
    if len(tensor.scales) <= 1:
        return (stored.astype(float) - tensor.zero_point) * tensor.scale
    by_channel = np.moveaxis(stored, tensor.quantized_axis, -1)
    real = (by_channel - np.array(tensor.zero_points)) * tensor.scales
    return np.moveaxis(real, -1, tensor.quantized_axis)
