"""Operators that make one value of many: pooling, and reductions along axes."""

import math

from firmware.compiler.activations import fused_activation
from firmware.compiler.fixed_point import Multiplier
from firmware.compiler.operands import (
    NUMBERS,
    checked,
    checked_axis,
    constant_integers,
    ends,
    only_output,
    operand,
    option,
    require,
    require_same_scale,
    temporary,
    well_formed,
)
from firmware.compiler.steps import Kernel, Layer, Step, mapping_step
from firmware.compiler.views import StridedView, copy_into
from firmware.compiler.windows import MAX_REACH, WindowAxis, for_each_image, window_axes
from models.graph_nodes import Operator, Tensor

_MEAN, _MAXIMUM, _MINIMUM = range(3)
_POOLS = {
    "AVERAGE_POOL_2D": _MEAN,
    "MAX_POOL_2D": _MAXIMUM,
    "REDUCE_MAX": _MAXIMUM,
    "REDUCE_MIN": _MINIMUM,
}
_MAX_INT16_SUM_COUNT = 256  # Of int8 values.


def _pool_step(kind: int, source: Tensor, y: WindowAxis, x: WindowAxis, channels: int) -> Step:
    suits_quads = kind == _MAXIMUM or (kind == _MEAN and y.taps * x.taps <= _MAX_INT16_SUM_COUNT)
    if source.dtype == "int8" and channels >= 4 and suits_quads:
        kernel = Kernel.POOL_S8
    else:
        kernel = Kernel.POOL_F32 if source.dtype == "float32" else Kernel.POOL
    return Step(kernel, (*y, *x, channels, channels, kind, source.element_bytes))


def pool(operator: Operator) -> Layer:
    source, output = ends(operator)
    require_same_scale(source, output)
    taps = option(operator, "filterHeight"), option(operator, "filterWidth")
    channels = source.shape[-1] if source.shape else 0
    y, x = window_axes(operator, source, output, taps, channels)
    if x.input == 1:  # A column is stored as a row is, and the kernels are quickest along rows.
        y, x = x, y
    step = _pool_step(_POOLS[operator.kind], source, y, x, channels)
    steps = for_each_image(step, source, output, source.shape[0])
    return Layer((*steps, *fused_activation(operator, output)))


def reduction(operator: Operator) -> Layer:
    """Axes that are apart are brought together first."""
    source = checked(operand(operator, 0), NUMBERS)
    finds_position = operator.kind.startswith("ARG_")
    output = well_formed(only_output(operator), ["int32"]) if finds_position else ends(operator)[1]
    shape, rank = source.shape, len(source.shape)
    given = {checked_axis(axis, rank) for axis in constant_integers(operator, 1, "axes")}
    reduced = sorted(axis for axis in given if shape[axis] > 1)
    count = math.prod(shape[axis] for axis in reduced)
    require(output.size * count == source.size, f"has an output of shape {list(output.shape)}")
    start, stop = (reduced[0], reduced[-1] + 1) if reduced else (0, 0)
    steps = []
    if math.prod(shape[start:stop]) > count:
        kept = (axis for axis in range(stop) if axis not in reduced)
        view = StridedView.of(source).transposed(*kept, *reduced, *range(stop, rank))
        source = temporary(source, view.shape)
        steps.append(copy_into(view, source))
    inner = math.prod(shape[stop:])
    return Layer((*steps, _reducing_step(operator.kind, source, output, count, inner)))


def _reducing_step(kind: str, source: Tensor, output: Tensor, count: int, inner: int) -> Step:
    outer = output.size // inner
    parameters: tuple[float, ...]
    if kind in _POOLS:
        require_same_scale(source, output)
        require(max(outer, count) < MAX_REACH, "has too long an axis")
        y, x = WindowAxis(outer, outer), WindowAxis(count, 1, count)
        return for_each_image(_pool_step(_POOLS[kind], source, y, x, inner), source, output, 1)[0]
    if kind.startswith("ARG_"):
        kernel = Kernel.ARG_MAX
        parameters = (source.element_bytes, 1.0 if kind == "ARG_MAX" else -1.0)
    elif source.dtype == "float32":
        kernel, parameters = Kernel.SUM_F32, (float(count if kind == "MEAN" else 1),)
    else:
        multiplier = Multiplier.of(source.scale / output.scale)
        scaling = _dividing(multiplier, count if kind == "MEAN" else 1)
        kernel = Kernel.SUM
        parameters = (source.element_bytes, -source.zero_point * count, *scaling, output.zero_point)
    return mapping_step(kernel, (outer, count, inner, *parameters), source, output)


def _dividing(multiplier: Multiplier, count: int) -> tuple[int, int, int]:
    """TFLM folds the division into the mantissa, and leaves the result unnormalised."""
    shift = min(count.bit_length() - 1, 31 + multiplier.exponent)
    exponent = multiplier.exponent - shift
    return 1 << max(exponent, 0), (multiplier.mantissa << shift) // count, max(-exponent, 0)
