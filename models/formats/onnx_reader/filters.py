"""Convolutions, dense layers, pooling and batch normalisation."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from models.formats.onnx_reader.builder import (
    Constant,
    FloatGraph,
    Shape,
    Value,
    channels_last,
    in_order,
    integers,
    permuted,
    reals,
)
from models.formats.onnx_reader.elementwise import combined
from models.formats.onnx_reader.node import Node
from models.graph_nodes import SAME, VALID, Tensor

_LOWEST = float(np.finfo(np.float32).min)


def _pair(values: Any, fill: int) -> Shape:
    """One dimension is two, with a height of one."""
    return (fill, *values)[-2:]


def _image_shape(shape: Shape) -> Shape:
    return (shape[0], *_pair(shape[2:], 1), shape[1])


def _image(node: Node) -> Tensor:
    shape = node.source.shape
    if len(shape) not in (3, 4):
        raise node.unsupported(f"in {len(shape) - 2} dimensions")
    return node.graph.laid_out(node.source, channels_last(shape), _image_shape(shape))


def _sliding(node: Node, kind: str, extent: Shape, operands: list[Tensor], **options: Any) -> Value:
    """Add an operator whose window covers `extent`, with ONNX's padding however it is stated."""
    source, shape = _image(node), _image_shape(node.shape)
    rank, mode = len(node.shape) - 2, node.attributes.get("auto_pad", b"NOTSET")
    strides = _pair(node.attributes.get("strides", [1, 1]), 1)
    lengths, counts = np.array(source.shape[1:3]), np.array(shape[1:3])
    needed = np.maximum((counts - 1) * strides + extent - lengths, 0)
    before = {b"SAME_UPPER": needed // 2, b"SAME_LOWER": needed - needed // 2}.get(
        mode, np.array(_pair(node.attributes.get("pads", [0] * rank)[:rank], 0))
    )
    after = np.maximum(needed - before, 0)
    is_same = (counts == -(-lengths // strides)).all() and (before == needed // 2).all()
    # TensorFlow Lite leaves the padding out of an average, and ONNX may count it as zeros.
    is_average, counts_zeros = kind == "AVERAGE_POOL_2D", node.attributes.get("count_include_pad")
    padding = SAME if is_same and needed.any() and not (is_average and counts_zeros) else VALID
    if padding == VALID and (before.any() or after.any()):
        if is_average and not counts_zeros:
            raise node.unsupported("with this padding")
        amounts = integers([(0, 0), *zip(before, after, strict=True), (0, 0)])
        padded = (shape[0], *(lengths + before + after).tolist(), source.shape[3])
        fill = [reals(_LOWEST)] if kind == "MAX_POOL_2D" else []
        source = node.graph.add("PADV2" if fill else "PAD", [source, amounts, *fill], padded)
    options |= {"padding": padding, "strideH": strides[0], "strideW": strides[1]}
    tensor = node.graph.add(kind, [source, *operands], shape, **options)
    return Value(tensor, node.shape, channels_last(node.shape))


def _bias(node: Node, count: int, factor: float = 1.0) -> Tensor:
    bias = node.optional_constant(2)
    if bias is not None and bias.data.size not in (1, count):
        raise node.unsupported("with a bias for each row")
    return reals(np.broadcast_to(0 if bias is None else bias.data.ravel() * factor, count))


def convolution(node: Node) -> Value:
    weights, groups = node.constant(1), node.attributes.get("group", 1)
    if len(weights.shape) not in (3, 4):
        raise node.unsupported(f"in {len(weights.shape) - 2} dimensions")
    count, depth, *kernel = weights.shape
    filters = weights.data.reshape(count, depth, *_pair(kernel, 1))
    dilations = _pair(node.attributes.get("dilations", [1, 1]), 1)
    extent = tuple((np.array(filters.shape[2:]) - 1) * dilations + 1)
    options = {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
    if groups == 1:
        kind, filters = "CONV_2D", filters.transpose(0, 2, 3, 1)
    elif depth == 1:
        kind, filters = "DEPTHWISE_CONV_2D", filters.transpose(1, 2, 3, 0)
        options["depthMultiplier"] = count // groups
    else:
        raise node.unsupported(f"in {groups} groups")
    return _sliding(node, kind, extent, [reals(filters, weights), _bias(node, count)], **options)


def transposed_convolution(node: Node) -> Value:
    source, weights, shape = _image(node), node.constant(1), _image_shape(node.shape)
    if node.attributes.get("group", 1) != 1 or set(node.attributes.get("dilations", [])) - {1}:
        raise node.unsupported("with groups or dilation")
    depth, count, *kernel = weights.shape
    filters = weights.data.reshape(depth, count, *_pair(kernel, 1)).transpose(1, 2, 3, 0)
    strides = _pair(node.attributes.get("strides", [1, 1]), 1)
    # The whole result is made, and ONNX's padding is then cut off it.
    lengths = np.array(source.shape[1:3])
    whole = np.maximum((lengths - 1) * strides + filters.shape[1:3], lengths * strides)
    before = _pair(node.attributes.get("pads", [0] * 4)[: len(kernel)], 0)
    if (np.add(before, shape[1:3]) > whole).any():
        raise node.unsupported("with this padding")
    uncut = (shape[0], *whole.tolist(), count)
    operands = [integers(uncut), reals(filters), source, _bias(node, count)]
    tensor = node.graph.add(
        "TRANSPOSE_CONV", operands, uncut, padding=VALID, strideH=strides[0], strideW=strides[1]
    )
    if uncut != shape:
        tensor = node.graph.add(
            "SLICE", [tensor, integers([0, *before, 0]), integers(shape)], shape
        )
    return Value(tensor, node.shape, channels_last(node.shape))


def pooling(node: Node) -> Value:
    if set(node.attributes.get("dilations", [])) - {1} or len(node.shapes) > 1:
        raise node.unsupported("with dilation or indices")
    height, width = _pair(node.attributes["kernel_shape"], 1)
    kind = "MAX_POOL_2D" if node.kind == "MaxPool" else "AVERAGE_POOL_2D"
    return _sliding(node, kind, (height, width), [], filterHeight=height, filterWidth=width)


def reduction(node: Node) -> Value:
    source = node.source
    rank = len(source.shape)
    given = range(2, rank) if node.kind.startswith("Global") else node.argument("axes", 1)
    axes = {axis % rank for axis in given or range(rank)}
    order = in_order(source.shape) if source.flattened else source.order
    kept = [axis for axis in order if axis not in axes]
    places = integers([place for place, axis in enumerate(order) if axis in axes])
    kind = "REDUCE_MAX" if "Max" in node.kind else "SUM" if "Sum" in node.kind else "MEAN"
    operands = [node.graph.laid_out(source, order), places]
    tensor = node.graph.add(kind, operands, permuted(source.shape, tuple(kept)), keepDims=False)
    if len(node.shape) < rank:
        order = tuple(sorted(kept).index(axis) for axis in kept)
    return Value(tensor, node.shape, order)


def dense(node: Node) -> Value:
    source, weights = node.source, node.constant(1)
    if len(weights.shape) != 2 or node.attributes.get("transA"):
        raise node.unsupported("whose operands are not rows and a matrix")
    matrix = weights.data if node.attributes.get("transB") else weights.data.T
    matrix = matrix * np.float32(node.attributes.get("alpha", 1))
    units, depth = matrix.shape
    if source.flattened and math.prod(source.shape) == depth:
        source = source.flattened
        matrix = matrix[:, np.arange(depth).reshape(source.shape).transpose(source.order).ravel()]
        order = source.order
    else:
        order = in_order(source.shape)
    rows = math.prod(source.shape) // depth
    operands = [
        node.graph.laid_out(source, order, (rows, depth)),
        reals(matrix, weights),
        _bias(node, units, node.attributes.get("beta", 1)),
    ]
    tensor = node.graph.add("FULLY_CONNECTED", operands, (rows, units))
    return Value(tensor, node.shape, in_order(node.shape))


def batch_normalization(node: Node) -> Value:
    gain, shift, mean, variance = (node.constant(position).data for position in range(1, 5))
    gain = gain / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    shift = shift - mean * gain
    graph, source = node.graph, node.source
    if _fold_into_dense(graph, source, gain, shift):
        return source
    by_channel = (-1, *[1] * (len(source.shape) - 2))
    scaled = combined(graph, "MUL", source, Constant(gain.reshape(by_channel)))
    return combined(graph, "ADD", scaled, Constant(shift.reshape(by_channel)))


def _fold_into_dense(graph: FloatGraph, value: Value, gain: Any, shift: Any) -> bool:
    """ONNX Runtime has already done the same for convolutions."""
    place = graph.open_operator(value)
    if place is None or value.tensor.shape != value.shape or len(value.shape) != 2:
        return False
    operator = graph.operators[place]
    if operator.kind != "FULLY_CONNECTED":
        return False
    source, weights, bias = (each for each in operator.inputs if each)
    folded = (source, reals(weights.data * gain[:, None]), reals(bias.data * gain + shift))
    graph.operators[place] = replace(operator, inputs=folded)
    return True
