"""Settles what a converter leaves open: shapes, for a batch of one, and constant values.

Keras leaves the batch size open, and the file then says 1 for every length that depends on it.
That is wrong inside a dilated convolution or a Dense layer over a sequence, which fold other
axes into the batch.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.graph_nodes import Operator, Tensor

_MAX_SHAPE_VALUES = 16
_MAX_FILLED_VALUES = 2**16
_KEEPS_BATCH = {
    *("AVERAGE_POOL_2D", "CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "PAD", "PADV2"),
    *("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"),
}
_VALUE_BY_VALUE = {
    *("ABS", "ADD", "CAST", "DEQUANTIZE", "DIV", "ELU", "EXP", "HARD_SWISH", "LEAKY_RELU", "LOG"),
    *("LOGISTIC", "LOG_SOFTMAX", "MAXIMUM", "MINIMUM", "MUL", "NEG", "PRELU", "QUANTIZE", "RELU"),
    *("RELU6", "RSQRT", "SOFTMAX", "SQRT", "SQUARE", "SQUARED_DIFFERENCE", "SUB", "TANH"),
}
_Values = list[NDArray[Any]]


def strided_slice_index(
    bounds: Sequence[NDArray[Any]], options: Mapping[str, Any]
) -> tuple[Any, ...]:
    """numpy's index for a STRIDED_SLICE with these beginnings, ends and strides."""
    index: list[Any] = []
    for axis, (begin, end, stride) in enumerate(zip(*(b.tolist() for b in bounds), strict=True)):
        masks = {name for name in options if name.endswith("Mask") and options[name] >> axis & 1}
        if "ellipsisMask" in masks:
            index.append(...)
        elif "newAxisMask" in masks:
            index.append(None)
        elif "shrinkAxisMask" in masks:
            index.append(0 if "beginMask" in masks else begin)
        else:
            stop = None if "endMask" in masks else end + begin * options["offset"]
            index.append(slice(None if "beginMask" in masks else begin, stop, stride))
    return tuple(index)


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
    "STRIDED_SLICE": lambda values, options: values[0][strided_slice_index(values[1:], options)],
    "SUB": lambda values, _: values[0] - values[1],
}


def settled_output(operator: Operator, open_axes: Sequence[int]) -> Tensor:
    """The operator's one output with its true shape, and as a constant if no input changes it."""
    (output,), inputs = operator.outputs, [tensor for tensor in operator.inputs if tensor]
    try:
        with np.errstate(all="raise", under="ignore"):
            if (values := _constant_values(operator, inputs)) is not None:
                data = np.asarray(values).astype(output.dtype)
                data = data if operator.kind == "FILL" else data.reshape(output.shape)
                return replace(output, shape=data.shape, constant=True, data=data)
        if open_axes:
            return replace(output, shape=_shape(operator, inputs, open_axes))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        pass  # An unusual use of an operator, which another runtime may run all the same.
    return output


def _constant_values(operator: Operator, inputs: list[Tensor]) -> Any:
    kind, (output,) = operator.kind, operator.outputs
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


def _shape(operator: Operator, inputs: list[Tensor], open_axes: Sequence[int]) -> tuple[int, ...]:
    kind, source, shape = operator.kind, inputs[0], list(operator.outputs[0].shape)
    if kind == "RESHAPE" and len(inputs) > 1 and inputs[1].data is not None:
        return _holding(source.size, inputs[1].data.tolist())
    if kind in ("EXPAND_DIMS", "RESHAPE", "SQUEEZE"):
        shape[open_axes[0]] = -1
        return _holding(source.size, shape)
    if kind == "FULLY_CONNECTED":
        units, depth = inputs[1].shape
        if len(shape) == len(source.shape) and source.shape[-1] == depth:
            return (*source.shape[:-1], units)
        return _holding(source.size // depth * units, [-1, *shape[1:]])
    if kind in ("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND") and inputs[1].data is not None:
        blocks = math.prod(inputs[1].data.tolist())
        batch = source.shape[0] * blocks if kind[0] == "S" else source.shape[0] // blocks
        return (max(batch, 0), *shape[1:])
    if kind in _KEEPS_BATCH:
        return (source.shape[0], *shape[1:])
    if kind in _VALUE_BY_VALUE:
        return np.broadcast_shapes(*(tensor.shape for tensor in inputs))
    return tuple(shape)


def _holding(size: int, lengths: list[int]) -> tuple[int, ...]:
    """The shape of this size, where a length of -1 stands for whatever is left."""
    rest = size // math.prod(length for length in lengths if length != -1)
    shape = tuple(rest if length == -1 else length for length in lengths)
    if math.prod(shape) != size or min(shape, default=0) < 0:
        raise ValueError("no such shape")
    return shape
