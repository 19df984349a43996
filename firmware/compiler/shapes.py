"""Operators that move values, or only rename them, and compute nothing."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from firmware.compiler.activations import fused_activation
from firmware.compiler.operands import (
    MAX_IMAGES,
    checked,
    constant_values,
    ends,
    operand,
    option,
    optional_operand,
    require,
    require_same_scale,
    require_shape,
    result,
)
from firmware.compiler.steps import Kernel, Layer, Step, TensorView
from firmware.compiler.walks import strides_of, walk
from models.graph_nodes import Operator, Tensor

_MOVABLE = ("int8", "uint8", "float32")


def _strides(tensor: Tensor) -> list[int]:
    return strides_of(tensor.shape, np.dtype(tensor.dtype).itemsize)


def _from(tensor: Tensor, corner: Sequence[int]) -> TensorView:
    offsets = (index * stride for index, stride in zip(corner, _strides(tensor), strict=True))
    return TensorView(tensor, sum(offsets))


def _copy(
    lengths: Sequence[int],
    source: TensorView,
    source_strides: Sequence[int],
    output: TensorView,
    output_strides: Sequence[int],
) -> Step:
    element_bytes = np.dtype(source.tensor.dtype).itemsize
    parameters = walk([*lengths, element_bytes], [*source_strides, 1], [*output_strides, 1])
    return Step(Kernel.COPY, parameters, source, output)


def _place(source: Tensor, output: Tensor, corner: Sequence[int]) -> Step:
    """Copies a whole tensor into a larger one."""
    return _copy(
        source.shape, TensorView(source), _strides(source), _from(output, corner), _strides(output)
    )


def _zero(tensor: Tensor) -> float:
    return 0 if tensor.dtype == "float32" else tensor.zero_point


def _fill(output: Tensor, value: float) -> Step:
    pattern = np.full(4, value, output.dtype).view(np.int32)[0]
    return Step(Kernel.FILL, (-(-output.size_bytes // 4), int(pattern)), output=TensorView(output))


def reshape(operator: Operator) -> Layer:
    """The file gives the new shape with the output, so the operator's own is not needed."""
    source, output = ends(operator, _MOVABLE)
    require(source.size == output.size, "has a shape that is only known at run time")
    if source.constant:
        strides = strides_of([source.size], np.dtype(source.dtype).itemsize)
        return Layer(
            (_copy([source.size], TensorView(source), strides, TensorView(output), strides),),
            output,
        )
    return Layer((Step(Kernel.NOTHING),), output, renames=source)


def pad(operator: Operator) -> Layer:
    source, output = ends(operator)
    require_same_scale(source, output)
    widths = constant_values(operand(operator, 1), "paddings", ["int32", "int64"])
    require(widths.shape == (len(source.shape), 2) and widths.min() >= 0, "has invalid paddings")
    require_shape(output, (widths.sum(axis=1) + source.shape).tolist())
    value = _zero(output)
    if given := optional_operand(operator, 2):
        require(given.size == 1, "has more than one value to pad with")
        value = constant_values(given, "padding value", [source.dtype]).item()
    return Layer((_fill(output, value), _place(source, output, widths[:, 0].tolist())), output)


def concatenation(operator: Operator) -> Layer:
    output = result(operator, _MOVABLE)
    axis, rank = option(operator, "axis"), len(output.shape)
    require(-rank <= axis < rank, "has an axis out of range")
    corner, steps = [0] * rank, []
    for position in range(len(operator.inputs)):
        part = checked(operand(operator, position), [output.dtype])
        require_same_scale(part, output)
        require(len(part.shape) == rank, "joins tensors of different ranks")
        expected = list(output.shape)
        expected[axis] = part.shape[axis]
        require_shape(part, expected)
        steps.append(_place(part, output, corner))
        corner[axis] += part.shape[axis]
    require(corner[axis] == output.shape[axis], "has inputs that do not add up to its output")
    return Layer((*steps, *fused_activation(operator, output)), output)


class _Phase(NamedTuple):
    """Every nth position of an image, and where they lie in the batch."""

    lengths: list[int]
    space: TensorView
    space_strides: list[int]
    batch: TensorView


def _phases(operator: Operator, space: Tensor, batch: Tensor) -> Iterator[_Phase]:
    """A dilated convolution is converted into a plain one over a batch of its input's phases."""
    require_same_scale(space, batch)
    block = constant_values(operand(operator, 1), "block shape", ["int32"]).ravel().tolist()
    margins = constant_values(operand(operator, 2), "margins", ["int32"])
    require(
        0 < len(block) == len(space.shape) - 2
        and margins.shape == (len(block), 2)
        and min(block) > 0
        and margins.min() >= 0,
        "has an invalid block",
    )
    require(math.prod(block) <= MAX_IMAGES, f"has a block of more than {MAX_IMAGES:,}")
    images, *extent, depth = space.shape
    padded = margins.sum(axis=1, dtype=np.int64) + extent
    require_shape(batch, [images * math.prod(block), *(padded / block).tolist(), depth])
    before, steps = margins[:, 0].tolist(), [1, *block, 1]
    strides = [step * stride for step, stride in zip(steps, _strides(space), strict=True)]
    for number, phase in enumerate(product(*map(range, block))):
        # Position p of the space is position (p + margin) // step of phase (p + margin) % step.
        starts = [(own - skip) % step for own, skip, step in zip(phase, before, block, strict=True)]
        firsts = [(p + skip) // step for p, skip, step in zip(starts, before, block, strict=True)]
        counts = [len(range(*axis)) for axis in zip(starts, extent, block, strict=True)]
        if all(counts):
            yield _Phase(
                [images, *counts, depth],
                _from(space, [0, *starts, 0]),
                strides,
                _from(batch, [number * images, *firsts, 0]),
            )


def space_to_batch(operator: Operator) -> Layer:
    source, output = ends(operator)
    copies = (
        _copy(phase.lengths, phase.space, phase.space_strides, phase.batch, _strides(output))
        for phase in _phases(operator, source, output)
    )
    return Layer((_fill(output, _zero(output)), *copies), output)


def batch_to_space(operator: Operator) -> Layer:
    source, output = ends(operator)
    copies = (
        _copy(phase.lengths, phase.batch, _strides(source), phase.space, phase.space_strides)
        for phase in _phases(operator, output, source)
    )
    return Layer(tuple(copies), output)
