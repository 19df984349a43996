"""Resizing of images, with TFLM's positions and rounding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware.compiler.operands import (
    ends,
    require,
    require_same_scale,
    require_shape,
    temporary,
)
from firmware.compiler.shapes import gather_step, moved_ends, taking
from firmware.compiler.steps import Kernel, Layer, Step
from firmware.compiler.views import ALL, StridedView
from firmware.compiler.windows import for_each_image
from models.graph_nodes import Operator, Tensor

_ONE = 1024  # Integer positions are Q10.


def _lengths(source: Tensor, output: Tensor) -> list[tuple[int, int]]:
    """The old and new height, and the old and new width."""
    require(len(source.shape) == len(output.shape) == 4, "has an input that is not an image")
    require_shape(output, (source.shape[0], *output.shape[1:3], source.shape[3]))
    return [(source.shape[axis], output.shape[axis]) for axis in (1, 2)]


def _spans(operator: Operator, old: int, new: int) -> tuple[int, int]:
    """The old and new distances that are brought to match."""
    return (old - 1, new - 1) if operator.options.get("alignCorners") and new > 1 else (old, new)


def _centres(operator: Operator, old: int, new: int) -> tuple[NDArray[np.float32], np.float32]:
    """Where each new pixel's centre lies in the old image, and the place of a centre in a pixel."""
    half = np.float32(0.5 if operator.options.get("halfPixelCenters") else 0)
    old_span, new_span = _spans(operator, old, new)
    return (np.arange(new, dtype=np.float32) + half) * (np.float32(old_span) / new_span), half


def nearest_neighbor(operator: Operator) -> Layer:
    source, output = moved_ends(operator)
    lengths, picks = _lengths(source, output), []
    for old, new in lengths:
        centres = _centres(operator, old, new)[0].astype(float)
        nearest = np.floor(centres + (0.5 if operator.options.get("alignCorners") else 0))
        picks.append(np.minimum(nearest, old - 1).astype(np.int32))
    (height, new_height), (width, new_width) = lengths
    if all(
        np.array_equal(picked, np.arange(old).repeat(new // old))
        for picked, (old, new) in zip(picks, lengths, strict=True)
    ):
        images, depth = source.shape[0], source.shape[3]
        shape = (images, height, new_height // height, width, new_width // width, depth)
        return taking(StridedView.of(source)[ALL, ALL, None, ALL, None].broadcast(shape), output)
    widened = temporary(source, (source.shape[0], height, new_width, source.shape[3]))
    return Layer(
        (
            gather_step(source, 2, picks[1], new_width, widened),
            gather_step(widened, 1, picks[0], new_height, output),
        )
    )


def _samples(operator: Operator, old: int, new: int, dtype: str) -> NDArray[Any]:
    """For each new pixel, its two old neighbours and the weight of the second."""
    if dtype == "float32":
        centres, half = _centres(operator, old, new)
        positions = centres - half
        lower, upper = np.maximum(np.floor(positions), 0), np.ceil(positions)
        weights = (positions - lower).view(np.int32)
    else:
        old_span, new_span = _spans(operator, old, new)
        step = (_ONE * old_span + new_span // 2) // new_span
        start = step // 2 - _ONE // 2 if operator.options.get("halfPixelCenters") else 0
        fixed = start + step * np.arange(new)
        lower, upper = np.maximum(fixed // _ONE, 0), -(-fixed // _ONE)
        weights = fixed - _ONE * lower
    neighbours = np.clip([lower, upper], 0, old - 1).astype(np.int32)
    return np.column_stack([*neighbours, weights.astype(np.int32)])


def bilinear(operator: Operator) -> Layer:
    source, output = ends(operator)
    require_same_scale(source, output)
    table = np.concatenate([_samples(operator, *n, source.dtype) for n in _lengths(source, output)])
    parameters = (*source.shape[1:], *output.shape[1:3], source.element_bytes)
    step = Step(Kernel.BILINEAR, parameters, second=table)
    return Layer(tuple(for_each_image(step, source, output, source.shape[0])))
