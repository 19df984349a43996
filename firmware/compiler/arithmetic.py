"""Addition and multiplication with broadcasting, and the mean."""

import math

from firmware.compiler.activations import fused_activation
from firmware.compiler.fixed_point import Multiplier
from firmware.compiler.operands import (
    checked,
    constant_values,
    ends,
    operand,
    require,
    require_shape,
)
from firmware.compiler.steps import Kernel, Layer, Step, TensorView
from firmware.compiler.walks import strides_of, walk
from models.graph_nodes import Operator, Tensor

ADD_HEADROOM = 2**20


def _broadcast_walk(a: Tensor, b: Tensor, output: Tensor) -> tuple[int, ...]:
    rank = max(len(a.shape), len(b.shape))
    shapes = [(1,) * (rank - len(tensor.shape)) + tensor.shape for tensor in (a, b)]
    require(
        all(m == n or 1 in (m, n) for m, n in zip(*shapes, strict=True)),
        f"cannot broadcast {list(a.shape)} with {list(b.shape)}",
    )
    require_shape(output, [max(lengths) for lengths in zip(*shapes, strict=True)])
    axes = [axis for axis in range(rank) if output.shape[axis] > 1]
    first, second = (
        [strides_of(shape)[axis] if shape[axis] > 1 else 0 for axis in axes] for shape in shapes
    )
    return walk([output.shape[axis] for axis in axes], first, second)


def _addend_words(share: float) -> tuple[int, int]:
    """A share of at most a half, with the shift of at least 1 that the kernel needs."""
    multiplier = Multiplier.of(share)
    # An addend is a multiple of the headroom, so halving it by a shift is as exact as TFLM's.
    return (0, 1) if multiplier.exponent == 0 and multiplier.mantissa else multiplier.words


def add_or_multiply(operator: Operator) -> Layer:
    a, output = ends(operator)
    b = checked(operand(operator, 1), [a.dtype])
    multiplies = operator.kind == "MUL"
    zero_points = (a.zero_point, b.zero_point, output.zero_point)
    parameters: tuple[int, ...]
    if a.dtype == "float32":
        kernel, parameters = Kernel.ARITHMETIC_F32, (int(multiplies),)
    elif multiplies:
        kernel = Kernel.MUL_S8
        parameters = (*zero_points, *Multiplier.of(a.scale * b.scale / output.scale).words)
    else:
        kernel, common = Kernel.ADD_S8, 2 * max(a.scale, b.scale)
        parameters = (
            *zero_points,
            *_addend_words(a.scale / common),
            *_addend_words(b.scale / common),
            *Multiplier.of(common / (ADD_HEADROOM * output.scale)).words,
        )
    step = Step(
        kernel,
        (*_broadcast_walk(a, b, output), *parameters),
        TensorView(a),
        TensorView(output),
        TensorView(b),
    )
    return Layer((step, *fused_activation(operator, output)), output, may_overwrite=(a, b))


def mean(operator: Operator) -> Layer:
    source, output = ends(operator)
    shape, rank = source.shape, len(source.shape)
    given = constant_values(operand(operator, 1), "axes", ["int32"]).ravel().tolist()
    require(all(-rank <= axis < rank for axis in given), "has an axis out of range")
    reduced = {axis % rank for axis in given if shape[axis] > 1}
    start, stop = (min(reduced), max(reduced) + 1) if reduced else (0, 0)
    outer, count, inner = (
        math.prod(part) for part in (shape[:start], shape[start:stop], shape[stop:])
    )
    require(count == math.prod(shape[axis] for axis in reduced), "averages axes that are apart")
    require(output.size == outer * inner, f"has an output of shape {list(output.shape)}")
    if source.dtype == "float32":
        return Layer(
            (Step(Kernel.MEAN_F32, (outer, count, inner), TensorView(source), TensorView(output)),),
            output,
        )
    parameters = (
        *(outer, count, inner, -source.zero_point * count),
        *_dividing(Multiplier.of(source.scale / output.scale), count),
        output.zero_point,
    )
    return Layer(
        (Step(Kernel.MEAN_S8, parameters, TensorView(source), TensorView(output)),), output
    )


def _dividing(multiplier: Multiplier, count: int) -> tuple[int, int, int]:
    """TFLM folds the division into the mantissa, and leaves the result unnormalised."""
    shift = min(count.bit_length() - 1, 31 + multiplier.exponent)
    exponent = multiplier.exponent - shift
    return (multiplier.mantissa << shift) // count, max(exponent, 0), max(-exponent, 0)
