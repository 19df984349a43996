"""Strided views of tensors, and the steps that copy between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import EllipsisType
from typing import Self

import numpy as np

from firmware.compiler.operands import QUANTIZED, require
from firmware.compiler.steps import Kernel, Step, TensorView
from models.graph_nodes import Tensor

WALK_AXES = 5
ALL = slice(None)

Index = int | slice | EllipsisType | None


@dataclass(frozen=True)
class StridedView:
    """Indexed and transposed as a numpy array is. Strides and the offset count elements."""

    tensor: Tensor
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @classmethod
    def of(cls, tensor: Tensor, shape: Sequence[int] | None = None) -> Self:
        """The whole tensor, under another shape if one is given."""
        shape = tensor.shape if shape is None else tuple(shape)
        require(
            math.prod(shape) == tensor.size and min(shape, default=1) > 0,
            f"has a tensor of shape {list(tensor.shape)} where {list(shape)} is needed",
        )
        return cls(tensor, shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))

    def __getitem__(self, index: tuple[Index, ...]) -> Self:
        spare = len(self.shape) - sum(isinstance(item, int | slice) for item in index)
        require(spare >= 0 and index.count(...) <= 1, "slices axes that are not there")
        at = index.index(...) if ... in index else len(index)
        old_axes = zip(self.shape, self.strides, strict=True)
        shape, strides, offset = [], [], self.offset
        for item in (*index[:at], *[ALL] * spare, *index[at + 1 :]):
            length, stride = (1, 0) if item is None else next(old_axes)
            if isinstance(item, int):
                require(-length <= item < length, "has an index out of range")
                offset += item % length * stride
                continue
            item = item if isinstance(item, slice) else ALL
            require(item.step != 0, "has a stride of 0")
            taken = range(length)[item]
            offset += taken.start * stride
            shape.append(len(taken))
            strides.append(taken.step * stride)
        return replace(self, shape=tuple(shape), strides=tuple(strides), offset=offset)

    def along(self, axis: int, item: Index) -> Self:
        return self[(*[ALL] * axis, item)]

    def transposed(self, *order: int) -> Self:
        require(sorted(order) == list(range(len(self.shape))), "has an invalid order of axes")
        shape, strides = (tuple(old[axis] for axis in order) for old in (self.shape, self.strides))
        return replace(self, shape=shape, strides=strides)

    def broadcast(self, shape: Sequence[int]) -> Self:
        view = self[(None,) * (len(shape) - len(self.shape))]
        require(
            len(view.shape) == len(shape)
            and all(own in (1, length) for own, length in zip(view.shape, shape, strict=True)),
            f"cannot broadcast {list(self.shape)} to {list(shape)}",
        )
        strides = (s if own > 1 else 0 for own, s in zip(view.shape, view.strides, strict=True))
        return replace(view, shape=tuple(shape), strides=tuple(strides))

    @property
    def is_whole(self) -> bool:
        """Whether it visits all of the tensor, in the order in which that is stored."""
        axes = _merged_axes(self.shape, self.strides, self.strides)
        return axes == [(self.tensor.size, 1, 1)]


def _merged_axes(
    lengths: Sequence[int], first: Sequence[int], second: Sequence[int]
) -> list[tuple[int, int, int]]:
    """Neighbouring axes are merged where both views allow, to make the rows long."""
    axes: list[tuple[int, int, int]] = []
    for length, a, b in zip(lengths, first, second, strict=True):
        if length > 1 and axes and axes[-1][1:] == (length * a, length * b):
            axes[-1] = (axes[-1][0] * length, a, b)
        elif length > 1:
            axes.append((length, a, b))
    return axes or [(1, 1, 1)]


def _walk_words(axes: list[tuple[int, int, int]]) -> tuple[int, ...]:
    require(len(axes) <= WALK_AXES, "has tensors with too many axes")
    axes = [(1, 0, 0)] * (WALK_AXES - len(axes)) + axes
    return tuple(axis[field] for field in range(3) for axis in axes)


def walk(first: StridedView, second: StridedView) -> tuple[int, ...]:
    """The runtime's mj_walk through two views of one shape."""
    return _walk_words(_merged_axes(first.shape, first.strides, second.strides))


def copy_step(source: StridedView, target: StridedView) -> Step:
    require(
        source.shape == target.shape and 0 not in source.shape,
        f"has a tensor of shape {list(target.shape)} where {list(source.shape)} is needed",
    )
    size = source.tensor.element_bytes
    strides = ([*(size * stride for stride in view.strides), 1] for view in (source, target))
    axes = _merged_axes([*source.shape, size], *strides)
    if axes[-1][1:] != (1, 1):  # The kernel's rows are runs of bytes, if only of one.
        axes.append((1, 1, 1))
    output = TensorView(target.tensor, size * target.offset)
    parameters = (*_walk_words(axes), size * source.offset)
    return Step(Kernel.COPY, parameters, TensorView(source.tensor), output)


def copy_into(source: StridedView, output: Tensor) -> Step:
    """Fills the whole of a tensor."""
    return copy_step(source, StridedView.of(output, source.shape))


def repeated_word(value: float, dtype: str) -> int:
    return int(np.full(4, value, dtype).view(np.int32)[0])


def fill_step(output: Tensor, word: int) -> Step:
    return Step(Kernel.FILL, (-(-output.size_bytes // 4), word), output=TensorView(output))


def zeroing_step(output: Tensor) -> Step:
    """Fills a tensor with what stands for zero in it."""
    zero = output.zero_point if output.dtype in QUANTIZED else 0
    return fill_step(output, repeated_word(zero, output.dtype))
