"""Settles the shapes that a converter leaves open, for a batch of one.

Keras leaves the batch size open, and the file then says 1 for every length that depends on it.
That is wrong inside a dilated convolution or a Dense layer over a sequence, which fold other axes
into the batch, and after any layer that works out its size at run time, such as UpSampling2D.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.graph_nodes import SAME, Operator, Tensor

_VALUE_BY_VALUE = (
    *("ABS", "ADD", "CAST", "CEIL", "DEQUANTIZE", "DIV", "ELU", "EQUAL", "EXP", "FLOOR", "GELU"),
    *("GREATER", "GREATER_EQUAL", "HARD_SWISH", "L2_NORMALIZATION", "LEAKY_RELU", "LESS"),
    *("LESS_EQUAL", "LOG", "LOGISTIC", "LOG_SOFTMAX", "MAXIMUM", "MINIMUM", "MUL", "NEG"),
    *("NOT_EQUAL", "PRELU", "QUANTIZE", "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "ROUND"),
    *("RSQRT", "SELECT", "SELECT_V2", "SOFTMAX", "SQRT", "SQUARE", "SQUARED_DIFFERENCE", "SUB"),
    *("TANH", "ZEROS_LIKE"),
)

_Inputs = list[Tensor]
_Options = Mapping[str, Any]


def output_shapes(operator: Operator) -> list[tuple[int, ...]]:
    """May raise what numpy raises for operands that do not suit the operator."""
    kind, inputs = operator.kind, [tensor for tensor in operator.inputs if tensor]
    shapes: Sequence[Any] = [tensor.shape for tensor in operator.outputs]
    if kind in _SPLITS:
        shapes = [part.shape for part in _SPLITS[kind](inputs, operator.options)]
    elif kind in _RULES:
        shapes = [_RULES[kind](inputs, operator.options)]
    elif kind == "RESHAPE":
        known = len(inputs) > 1 and inputs[1].data is not None
        lengths = _list(inputs[1]) if known else [-1, *shapes[0][1:]]
        shapes = [_blank(inputs[0]).reshape(lengths).shape]
    if any(length < 0 for shape in shapes for length in shape):
        raise ValueError("no such shape")
    return [tuple(map(int, shape)) for shape in shapes]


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


def slice_index(starts: NDArray[Any], sizes: NDArray[Any]) -> tuple[slice, ...]:
    """The same for a SLICE."""
    bounds = zip(starts.tolist(), sizes.tolist(), strict=True)
    return tuple(slice(start, None if size < 0 else start + size) for start, size in bounds)


def _blank(tensor: Tensor) -> NDArray[Any]:
    """An array of its shape that takes no memory."""
    return np.broadcast_to(np.uint8(0), tensor.shape)


def _array(tensor: Tensor) -> NDArray[Any]:
    if tensor.data is None:
        raise ValueError("only known at run time")
    return tensor.data


def _list(tensor: Tensor) -> list[int]:
    return list(_array(tensor).ravel().tolist())


def _slid(source: Tensor, options: _Options, taps: Sequence[int], channels: int) -> list[int]:
    images, *extent, _ = source.shape
    lengths = []
    for letter, length, count in zip("HW", extent, taps, strict=True):
        lost = (count - 1) * options.get(f"dilation{letter}Factor", 1)
        starts = length if options["padding"] == SAME else length - lost
        lengths.append(-(-starts // options[f"stride{letter}"]))
    return [images, *lengths, channels]


def _pooled(inputs: _Inputs, options: _Options) -> list[int]:
    taps = (options["filterHeight"], options["filterWidth"])
    return _slid(inputs[0], options, taps, inputs[0].shape[-1])


def _reduced(inputs: _Inputs, options: _Options) -> list[int]:
    axes = {axis % len(inputs[0].shape) for axis in _list(inputs[1])}
    lengths = [1 if axis in axes else length for axis, length in enumerate(inputs[0].shape)]
    return [n for axis, n in enumerate(lengths) if options.get("keepDims") or axis not in axes]


def _weighed(inputs: _Inputs, options: _Options) -> list[int]:
    units, depth = inputs[1].shape
    rows = inputs[0].shape[:-1] if options["keepNumDims"] else [inputs[0].size // depth]
    return [*rows, units]


def _multiplied(inputs: _Inputs, options: _Options) -> list[int]:
    left, right = inputs[0].shape, inputs[1].shape
    rows, columns = left[-1 if options["adjX"] else -2], right[-2 if options["adjY"] else -1]
    return [*np.broadcast_shapes(left[:-2], right[:-2]), rows, columns]


def _joined(inputs: _Inputs, options: _Options) -> list[int]:
    shape = list(inputs[0].shape)
    shape[options["axis"]] = sum(tensor.shape[options["axis"]] for tensor in inputs)
    return shape


def _packed(inputs: _Inputs, options: _Options) -> list[int]:
    shape = list(inputs[0].shape)
    shape.insert(options["axis"] % (len(shape) + 1), len(inputs))
    return shape


def _gathered(inputs: _Inputs, options: _Options) -> list[int]:
    shape, axis = inputs[0].shape, options["axis"] % len(inputs[0].shape)
    return [*shape[:axis], *inputs[1].shape[options["batchDims"] :], *shape[axis + 1 :]]


def _space_to_batch(inputs: _Inputs, _: _Options) -> list[int]:
    (images, *extent, depth), block = inputs[0].shape, _list(inputs[1])
    return [images * math.prod(block), *(extent + _array(inputs[2]).sum(axis=1)) // block, depth]


def _batch_to_space(inputs: _Inputs, _: _Options) -> list[int]:
    (images, *extent, depth), block = inputs[0].shape, _list(inputs[1])
    lengths = np.multiply(extent, block) - _array(inputs[2]).sum(axis=1)
    return [images // math.prod(block), *lengths, depth]


def _regrouped(source: Tensor, growth: float) -> list[int]:
    images, height, width, depth = source.shape
    return [images, round(height * growth), round(width * growth), round(depth / growth**2)]


def _split_unevenly(inputs: _Inputs, _: _Options) -> list[NDArray[Any]]:
    sizes, (axis,) = np.array(_list(inputs[1])), _list(inputs[2])
    sizes[sizes < 0] = inputs[0].shape[axis] - sizes[sizes >= 0].sum()
    return np.split(_blank(inputs[0]), sizes.cumsum()[:-1], axis)


def _unpacked(inputs: _Inputs, options: _Options) -> list[NDArray[Any]]:
    first = np.moveaxis(_blank(inputs[0]), options["axis"], 0)[0, ...]
    return [first] * min(options["num"], _MAX_PARTS)


_MAX_PARTS = 2**16
_SPLITS: dict[str, Callable[[_Inputs, _Options], list[NDArray[Any]]]] = {
    "SPLIT": lambda i, o: np.split(_blank(i[1]), min(o["numSplits"], _MAX_PARTS), _list(i[0])[0]),
    "SPLIT_V": _split_unevenly,
    "UNPACK": _unpacked,
}
# Each takes the operator's inputs and its options.
_RULES: dict[str, Callable[[_Inputs, _Options], Any]] = {
    **dict.fromkeys(_VALUE_BY_VALUE, lambda i, _: np.broadcast_shapes(*(t.shape for t in i))),
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), _pooled),
    **dict.fromkeys(("ARG_MAX", "ARG_MIN", "MEAN", "REDUCE_MAX", "REDUCE_MIN", "SUM"), _reduced),
    **dict.fromkeys(
        ("MIRROR_PAD", "PAD", "PADV2"), lambda i, _: i[0].shape + _array(i[1]).sum(axis=1)
    ),
    **dict.fromkeys(
        ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"),
        lambda i, _: (i[0].shape[0], *_list(i[1]), i[0].shape[3]),
    ),
    "BATCH_MATMUL": _multiplied,
    "BATCH_TO_SPACE_ND": _batch_to_space,
    "BROADCAST_TO": lambda i, _: _list(i[1]),
    "CONCATENATION": _joined,
    "CONV_2D": lambda i, o: _slid(i[0], o, i[1].shape[1:3], i[1].shape[0]),
    "DEPTHWISE_CONV_2D": lambda i, o: _slid(i[0], o, i[1].shape[1:3], i[1].shape[3]),
    "DEPTH_TO_SPACE": lambda i, o: _regrouped(i[0], o["blockSize"]),
    "EXPAND_DIMS": lambda i, _: np.expand_dims(_blank(i[0]), _list(i[1])).shape,
    "FULLY_CONNECTED": _weighed,
    "GATHER": _gathered,
    "PACK": _packed,
    "REVERSE_V2": lambda i, _: i[0].shape,
    "SLICE": lambda i, _: _blank(i[0])[slice_index(_array(i[1]), _array(i[2]))].shape,
    "SPACE_TO_BATCH_ND": _space_to_batch,
    "SPACE_TO_DEPTH": lambda i, o: _regrouped(i[0], 1 / o["blockSize"]),
    "SQUEEZE": lambda i, o: _blank(i[0]).squeeze(tuple(o["squeezeDims"]) or None).shape,
    "STRIDED_SLICE": lambda i, o: _blank(i[0])[strided_slice_index([*map(_array, i[1:])], o)].shape,
    "TILE": lambda i, _: np.multiply(i[0].shape, _list(i[1])),
    "TRANSPOSE": lambda i, _: _blank(i[0]).transpose(_list(i[1])).shape,
    "TRANSPOSE_CONV": lambda i, _: _list(i[0]),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": lambda i, _: (*i[0].shape[:2], i[1].shape[0]),
}
