"""Arithmetic and activations, and the quantisation marks of a QDQ model."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from models.formats.onnx_reader.builder import (
    RELU,
    RELU6,
    RELU_N1_TO_1,
    Constant,
    FloatGraph,
    Shape,
    Value,
    in_order,
    permuted,
    reals,
)
from models.formats.onnx_reader.node import Node
from models.graph_nodes import Tensor

BINARY = {
    "Add": "ADD",
    "Div": "DIV",
    "Max": "MAXIMUM",
    "Min": "MINIMUM",
    "Mul": "MUL",
    "PRelu": "PRELU",
    "Sub": "SUB",
}
UNARY = {
    "Abs": "ABS",
    "Exp": "EXP",
    "HardSwish": "HARD_SWISH",
    "Log": "LOG",
    "Neg": "NEG",
    "Sigmoid": "LOGISTIC",
    "Sqrt": "SQRT",
    "Tanh": "TANH",
}
_CLIPS = {(0, math.inf): RELU, (0, 6): RELU6, (-1, 1): RELU_N1_TO_1}


def combined(graph: FloatGraph, kind: str, *operands: Value | Constant) -> Value:
    """The largest operand stays as it lies, and the other follows it."""
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    values = [each for each in operands if isinstance(each, Value) and not each.flattened]
    orders = [value.order for value in values if value.shape == shape]
    order = orders[0] if orders else in_order(shape)
    tensors = [as_operand(graph, operand, order) for operand in operands]
    return Value(graph.add(kind, tensors, permuted(shape, order)), shape, order)


def as_operand(graph: FloatGraph, operand: Value | Constant, order: Shape) -> Tensor:
    added = len(order) - len(operand.shape)
    shape = (1,) * added + operand.shape
    if isinstance(operand, Constant):
        return reals(operand.data.reshape(shape).transpose(order), operand)
    old_order = (*range(added), *(axis + added for axis in operand.order))
    return graph.laid_out(replace(operand, shape=shape, order=old_order), order)


def binary(node: Node) -> Value:
    operands = [operand for operand in node.inputs if operand is not None]
    if len(operands) != 2:
        raise node.unsupported(f"of {len(operands)} inputs")
    if node.kind == "Div" and isinstance(operands[1], Constant):
        return combined(node.graph, "MUL", operands[0], Constant(1 / operands[1].data))
    return combined(node.graph, BINARY[node.kind], *operands)


def unary(node: Node) -> Value:
    return node.graph.mapped(node.source, UNARY[node.kind])


def cast(node: Node) -> Value:
    if node.attributes["to"] != TensorProto.FLOAT:
        raise node.unsupported("to another type than float32")
    return node.source


def relu(node: Node) -> Value:
    return node.graph.activated(node.source, RELU)


def leaky_relu(node: Node) -> Value:
    return node.graph.mapped(node.source, "LEAKY_RELU", alpha=node.attributes.get("alpha", 0.01))


def elu(node: Node) -> Value:
    if node.attributes.get("alpha", 1) != 1:
        raise node.unsupported("with another alpha than 1")
    return node.graph.mapped(node.source, "ELU")


def clip(node: Node) -> Value:
    low = np.ravel(node.argument("min", 1, -math.inf))[0]
    high = np.ravel(node.argument("max", 2, math.inf))[0]
    if (low, high) in _CLIPS:
        return node.graph.activated(node.source, _CLIPS[low, high])
    value = node.source
    for kind, limit in (("MAXIMUM", low), ("MINIMUM", high)):
        if math.isfinite(limit):
            value = node.graph.mapped(value, kind, reals([limit]))
    return value


def hard_sigmoid(node: Node) -> Value:
    """Clipping to 0..1 is a sixth of clipping to 0..6, which fuses."""
    graph, slope, offset = (
        node.graph,
        node.attributes.get("alpha", 0.2),
        node.attributes.get("beta", 0.5),
    )
    line = graph.mapped(
        graph.mapped(node.source, "MUL", reals([6 * slope])), "ADD", reals([6 * offset])
    )
    return graph.mapped(graph.activated(line, RELU6), "MUL", reals([1 / 6]))


def softmax(node: Node) -> Value:
    shape = node.source.shape
    axis = node.attributes.get("axis", -1 if node.opset >= 13 else 1) % len(shape)
    order = (*(other for other in in_order(shape) if other != axis), axis)
    depth = shape[axis]
    if node.opset < 13:  # It then took all the later axes together.
        order, depth = in_order(shape), math.prod(shape[axis:])
    source = node.graph.laid_out(node.source, order, (math.prod(shape) // depth, depth))
    if node.kind == "LogSoftmax":
        return Value(node.graph.add("LOG_SOFTMAX", [source], source.shape), shape, order)
    return Value(node.graph.add("SOFTMAX", [source], source.shape, beta=1.0), shape, order)


def quantization_mark(node: Node) -> Value | Constant:
    """QuantizeLinear and DequantizeLinear only note a tensor's coding. Its values stay real."""
    source, scales, zero = node.inputs[0], node.constant(1).data, node.optional_constant(2)
    stored_type = source.data.dtype if isinstance(source, Constant) else np.dtype(np.uint8)
    zero_points = zero.data if zero else np.zeros(scales.shape, stored_type)
    if isinstance(source, Constant):
        return _marked_constant(node, source, scales, zero_points)
    if scales.size > 1 or zero_points.dtype not in (np.int8, np.uint8):
        raise node.unsupported("that is not 8 bits with one scale")
    value, codings = node.source, node.graph.codings
    coding = (float(scales.item()), int(zero_points.item()) - 128 * (zero_points.dtype == np.uint8))
    if node.kind == "DequantizeLinear":
        codings.setdefault(value.tensor, coding)  # New only for an input that comes quantised.
    elif codings.setdefault(value.tensor, coding) != coding:
        value = node.graph.mapped(value, "QUANTIZE")
        codings[value.tensor] = coding
    return value


def _marked_constant(
    node: Node, source: Constant, scales: NDArray[Any], zero_points: NDArray[Any]
) -> Constant:
    if node.attributes.get("block_size"):
        raise node.unsupported("in blocks")
    along = [1] * len(source.shape)
    if scales.size > 1:
        along[node.attributes.get("axis", 1)] = -1
    step, zero = scales.reshape(along), zero_points.astype(np.int64).reshape(along)
    if node.kind == "QuantizeLinear":
        limits = np.iinfo(zero_points.dtype if zero_points.dtype.kind in "iu" else np.uint8)
        codes = np.clip(np.rint(source.data / step) + zero, limits.min, limits.max)
        return Constant(codes.astype(limits.dtype))
    real = ((source.data.astype(np.int64) - zero) * step).astype(np.float32)
    signed = zero.ravel() - 128 * (source.data.dtype == np.uint8)
    return Constant(real, tuple(scales.ravel().tolist()), tuple(signed.tolist()))
