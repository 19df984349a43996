"""Operators that move, cut or join values and compute nothing."""

from dataclasses import replace

import numpy as np

from models.formats.onnx_reader.builder import (
    Shape,
    Value,
    channels_last,
    in_order,
    integers,
    lies_in,
    permuted,
    reals,
)
from models.formats.onnx_reader.elementwise import as_operand
from models.formats.onnx_reader.node import Node


def _own_order(value: Value) -> Shape:
    return in_order(value.shape) if value.flattened else value.order


def identity(node: Node) -> Value:
    return node.source


def reshape(node: Node) -> Value:
    source, shape = node.source, node.shape
    if source.flattened or lies_in(source, in_order(source.shape)):
        return replace(source, shape=shape, order=in_order(shape))
    old, new = ([axis for axis in in_order(s) if s[axis] > 1] for s in (source.shape, shape))
    if permuted(source.shape, tuple(old)) != permuted(shape, tuple(new)):
        return replace(source, shape=shape, order=in_order(shape), flattened=source)
    # Only axes of length one come or go, so the others stay as they lie.
    short = [axis for axis in in_order(shape) if axis not in new]
    long = [new[old.index(axis)] for axis in source.order if axis in old]
    return replace(source, shape=shape, order=(*short, *long))


def transpose(node: Node) -> Value:
    source = node.source
    if source.flattened:
        order = in_order(source.shape)
        source = Value(node.graph.laid_out(source, order), source.shape, order)
    moves = node.attributes.get("perm", in_order(source.shape)[::-1])
    return replace(source, shape=node.shape, order=tuple(map(moves.index, source.order)))


def concatenation(node: Node) -> Value:
    order = _own_order(next(each for each in node.inputs if isinstance(each, Value)))
    parts = [as_operand(node.graph, each, order) for each in node.inputs if each is not None]
    axis = order.index(node.attributes["axis"] % len(order))
    tensor = node.graph.add("CONCATENATION", parts, permuted(node.shape, order), axis=axis)
    return Value(tensor, node.shape, order)


def pad(node: Node) -> Value:
    source, amounts = node.source, node.argument("pads", 1)
    is_plain = node.attributes.get("mode", b"constant") == b"constant" and min(amounts) >= 0
    if not is_plain or node.optional_constant(3):
        raise node.unsupported("that does not add a constant on every axis")
    order, fill = _own_order(source), np.ravel(node.argument("value", 2, 0))
    operands = [
        node.graph.laid_out(source, order),
        integers(np.reshape(amounts, (2, -1)).T[[*order]]),
    ]
    kind, fills = ("PADV2", [reals(fill[0])]) if fill.any() else ("PAD", [])
    return Value(
        node.graph.add(kind, operands + fills, permuted(node.shape, order)), node.shape, order
    )


def _part(node: Node, starts: list[int], steps: list[int], shape: Shape) -> Value:
    order = _own_order(node.source)
    stops = [
        start + (n - 1) * step + 1 for start, n, step in zip(starts, shape, steps, strict=True)
    ]
    limits = [integers(permuted(each, order)) for each in (starts, stops, steps)]
    operands = [node.graph.laid_out(node.source, order), *limits]
    return Value(node.graph.add("STRIDED_SLICE", operands, permuted(shape, order)), shape, order)


def slice_(node: Node) -> Value:
    shape, given = node.source.shape, node.argument("starts", 1)
    axes, strides = node.argument("axes", 3, range(len(given))), node.argument("steps", 4)
    starts, steps = [0] * len(shape), [1] * len(shape)
    for axis, start, step in zip(axes, given, strides or [1] * len(given), strict=True):
        starts[axis], steps[axis] = slice(start, None).indices(shape[axis])[0], step
    if min(steps) < 0:
        raise node.unsupported("that steps backwards")
    return _part(node, starts, steps, node.shape)


def split(node: Node) -> list[Value]:
    axis, starts, parts = node.attributes.get("axis", 0), [0] * len(node.shape), []
    for shape in node.shapes:
        parts.append(_part(node, starts, [1] * len(shape), shape))
        starts[axis] += shape[axis]
    return parts


def gather(node: Node) -> Value:
    """Only one entry of an axis, as in x[:, -1]."""
    source, index, axis = node.source, node.constant(1).data, node.attributes.get("axis", 0)
    if index.size != 1:
        raise node.unsupported("of several entries")
    starts, shape = [0] * len(source.shape), list(source.shape)
    starts[axis], shape[axis] = index.item() % shape[axis], 1
    return reshape(replace(node, inputs=[_part(node, starts, [1] * len(shape), tuple(shape))]))


def resize(node: Node) -> Value:
    source, mode = node.source, node.attributes.get("mode", b"nearest")
    if len(node.shape) != 4 or node.shape[:2] != source.shape[:2] or mode == b"cubic":
        raise node.unsupported("of anything but an image's height and width")
    default = b"half_pixel" if node.opset >= 11 else b"asymmetric"
    grid = node.attributes.get("coordinate_transformation_mode", default)
    order = channels_last(node.shape)
    tensor = node.graph.add(
        "RESIZE_NEAREST_NEIGHBOR" if mode == b"nearest" else "RESIZE_BILINEAR",
        [node.graph.laid_out(source, order), integers(node.shape[2:])],
        permuted(node.shape, order),
        alignCorners=grid == b"align_corners",
        halfPixelCenters=b"half_pixel" in grid,
    )
    return Value(tensor, node.shape, order)
