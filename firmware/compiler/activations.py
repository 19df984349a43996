"""Functions of one value: activations, fused or alone, conversions and the softmax."""

import math
from collections.abc import Callable

import numpy as np

from firmware.compiler.fixed_point import (
    Multiplier,
    logistic_256ths,
    round_half_away,
    softmax_exponentials,
)
from firmware.compiler.operands import (
    checked,
    ends,
    operand,
    option,
    require,
    require_shape,
    result,
)
from firmware.compiler.steps import Kernel, Layer, Step, TensorView
from models.graph_nodes import Operator, Tensor

_BYTES = ("int8", "uint8")
_BOUNDS = {"RELU": (0.0, math.inf), "RELU_N1_TO_1": (-1.0, 1.0), "RELU6": (0.0, 6.0)}
_FUSED_NAMES = {1: "RELU", 2: "RELU_N1_TO_1", 3: "RELU6", 4: "TANH", 5: "SIGN_BIT"}


def fused_activation(operator: Operator, output: Tensor) -> tuple[Step, ...]:
    """The step that clamps a layer's output, unless saturating to int8 has done so already."""
    code = option(operator, "fusedActivationFunction")
    if code == 0:
        return ()
    name = _FUSED_NAMES.get(code, "unknown")
    require(name in _BOUNDS, f"has a fused {name} activation")
    if output.dtype == "float32":
        return (
            Step(
                Kernel.CLAMP_F32,
                (output.size, *_BOUNDS[name]),
                TensorView(output),
                TensorView(output),
            ),
        )
    lowest, highest = _stored_bounds(name, output)
    if (lowest, highest) == (-128, 127):
        return ()
    return (_lookup(output, output, lambda value: min(max(value, lowest), highest)),)


def _stored_bounds(name: str, tensor: Tensor) -> tuple[int, int]:
    with np.errstate(over="ignore"):
        steps = np.clip(np.array(_BOUNDS[name], np.float32) / np.float32(tensor.scale), -256, 256)
    lowest, highest = (tensor.zero_point + round_half_away(float(step)) for step in steps)
    return max(lowest, -128), min(highest, 127)


def _lookup(source: Tensor, output: Tensor, function: Callable[[int], int]) -> Step:
    limits = np.iinfo(output.dtype)
    values = np.arange(256, dtype=np.uint8).view(source.dtype).tolist()
    table = [min(max(function(value), limits.min), limits.max) for value in values]
    return Step(
        Kernel.LOOKUP,
        (output.size,),
        TensorView(source),
        TensorView(output),
        np.array(table, output.dtype),
    )


def _value_by_value(step: Step, source: Tensor, output: Tensor) -> Layer:
    require_shape(output, source.shape)
    return Layer((step,), output, may_overwrite=(source,))


def relu(operator: Operator) -> Layer:
    source, output = ends(operator)
    if source.dtype == "float32":
        parameters = (output.size, *_BOUNDS[operator.kind])
        return _value_by_value(
            Step(Kernel.CLAMP_F32, parameters, TensorView(source), TensorView(output)),
            source,
            output,
        )
    lowest, highest = _stored_bounds(operator.kind, output)
    multiplier = Multiplier.of(source.scale / output.scale)

    def activate(value: int) -> int:
        rescaled = multiplier.times(value - source.zero_point) + output.zero_point
        return min(max(rescaled, lowest), highest)

    return _value_by_value(_lookup(source, output, activate), source, output)


def _require_probabilities(output: Tensor) -> None:
    require(
        abs(output.scale * 256 - 1) < 1e-3 and output.zero_point == -128,
        "has an output that is not in 256ths from -128",
    )


def logistic(operator: Operator) -> Layer:
    source, output = ends(operator)
    if source.dtype == "float32":
        step = Step(Kernel.LOGISTIC_F32, (output.size,), TensorView(source), TensorView(output))
    else:
        _require_probabilities(output)
        step = _lookup(
            source,
            output,
            lambda value: logistic_256ths(value - source.zero_point, source.scale) - 128,
        )
    return _value_by_value(step, source, output)


def softmax(operator: Operator) -> Layer:
    source, output = ends(operator)
    beta = option(operator, "beta")
    require(0 < beta < math.inf, f"has a beta of {beta}")
    classes = source.shape[-1] if source.shape else 1
    sizes = (source.size // classes, classes)
    if source.dtype == "float32":
        step = Step(Kernel.SOFTMAX_F32, (*sizes, beta), TensorView(source), TensorView(output))
    else:
        _require_probabilities(output)
        table = np.array(softmax_exponentials(beta * source.scale), np.int32)
        step = Step(Kernel.SOFTMAX_S8, sizes, TensorView(source), TensorView(output), table)
    return _value_by_value(step, source, output)


def _conversion(kernel: Kernel, source: Tensor, output: Tensor, stored: Tensor) -> Layer:
    require_shape(output, source.shape)
    flip = 128 if stored.dtype == "uint8" else 0
    parameters = (output.size, stored.scale, stored.zero_point - flip, flip)
    return Layer((Step(kernel, parameters, TensorView(source), TensorView(output)),), output)


def quantize(operator: Operator) -> Layer:
    source, output = checked(operand(operator, 0), ("float32", *_BYTES)), result(operator, _BYTES)
    if source.dtype == "float32":
        return _conversion(Kernel.QUANTIZE, source, output, output)
    multiplier = Multiplier.of(source.scale / output.scale)
    step = _lookup(
        source,
        output,
        lambda value: multiplier.times(value - source.zero_point) + output.zero_point,
    )
    return _value_by_value(step, source, output)


def dequantize(operator: Operator) -> Layer:
    source = checked(operand(operator, 0), _BYTES)
    return _conversion(Kernel.DEQUANTIZE, source, result(operator, ["float32"]), source)
