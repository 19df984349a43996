"""Settles the shapes that a converter leaves open, for a batch of one.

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
_SLIDING = {"AVERAGE_POOL_2D", "CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D"}
_VALUE_BY_VALUE = {
    *("ADD", "DEQUANTIZE", "HARD_SWISH", "LEAKY_RELU", "LOGISTIC", "MUL", "QUANTIZE"),
    *("RELU", "RELU6", "SOFTMAX", "SUB", "TANH"),
}
_Values = list[NDArray[Any]]


def _strided_slice(values: _Values, options: Mapping[str, Any]) -> Any:
    vector, (begin,), (end,), (stride,) = values
    if options["shrinkAxisMask"]:
        return vector[begin]
    return vector[
        None if options["beginMask"] else begin : None if options["endMask"] else end : stride
    ]


# What the converter uses to work out the operand of a RESHAPE from a SHAPE.
_SHAPE_ARITHMETIC: dict[str, Callable[[_Values, Mapping[str, Any]], Any]] = {
    "CONCATENATION": lambda values, options: np.concatenate(values, options["axis"]),
    "GATHER": lambda values, options: np.take(values[0], values[1], options["axis"]),
    "PACK": lambda values, options: np.stack(values, options["axis"]),
    "REDUCE_PROD": lambda values, _: np.prod(values[0], tuple(values[1].ravel())),
    "STRIDED_SLICE": _strided_slice,
}


def settled_output(operator: Operator, open_axes: Sequence[int]) -> Tensor:
    """The operator's one output with its true shape, and as a constant if it is itself a shape."""
    (output,), inputs = operator.outputs, [tensor for tensor in operator.inputs if tensor]
    try:
        if (values := _shape_values(operator, inputs)) is not None:
            data = np.asarray(values, output.dtype).reshape(output.shape)
            return replace(output, constant=True, data=data)
        if open_axes:
            return replace(output, shape=_shape(operator, inputs, open_axes))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        pass  # An unusual use of an operator, which another runtime may run all the same.
    return output


def _shape_values(operator: Operator, inputs: list[Tensor]) -> Any:
    if operator.outputs[0].dtype not in ("int32", "int64"):
        return None
    if operator.kind == "SHAPE":
        return inputs[0].shape
    values = [t.data for t in inputs if t.data is not None and t.size <= _MAX_SHAPE_VALUES]
    if operator.kind in _SHAPE_ARITHMETIC and len(values) == len(inputs):
        return _SHAPE_ARITHMETIC[operator.kind](values, operator.options)
    return None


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
    if kind in _SLIDING:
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
