"""Functions of one value, fused into a layer or alone."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from firmware.compiler import tables
from firmware.compiler.fixed_point import Multiplier, round_half_away
from firmware.compiler.operands import NUMBERS, ends, option, require, require_shape
from firmware.compiler.steps import Kernel, Layer, Step, mapping_step
from firmware.compiler.views import repeated_word
from models.graph_nodes import Operator, Tensor
from models.quantization import integer_limits

# In the order of the list in firmware/runtime/function_f32.c.
FLOAT_FUNCTIONS = (
    *("ABS", "CEIL", "ELU", "EXP", "FLOOR", "GELU", "HARD_SWISH", "LEAKY_RELU", "LOG", "LOGISTIC"),
    *("NEG", "ROUND", "RSQRT", "SQRT", "SQUARE", "TANH"),
)
BOUNDS = {
    "RELU": (0.0, math.inf),
    "RELU_N1_TO_1": (-1.0, 1.0),
    "RELU6": (0.0, 6.0),
    "RELU_0_TO_1": (0.0, 1.0),
}
UNBOUNDED = (-math.inf, math.inf)
FUSED_TANH = 4
_FUSED_NAMES = {1: "RELU", 2: "RELU_N1_TO_1", 3: "RELU6", FUSED_TANH: "TANH", 5: "SIGN_BIT"}
# For integers, these are worked out as real numbers and rounded, unless TFLM has a way of its own.
_REAL_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "ELU": lambda x: np.where(x < 0, np.exp(x) - 1, x),
    "EXP": np.exp,
    "GELU": lambda x: x / 2 * np.vectorize(math.erfc)(-x / math.sqrt(2)),
    "HARD_SWISH": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "LOG": lambda x: np.log(np.maximum(x, 0)),
    "RSQRT": lambda x: 1 / np.sqrt(np.maximum(x, 0)),
    "SQRT": lambda x: np.sqrt(np.maximum(x, 0)),
    "TANH_GELU": lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
}
_INTEGER_FUNCTIONS = ("ABS", "LEAKY_RELU", "LOGISTIC", "TANH", *_REAL_FUNCTIONS)


def fused_bounds(operator: Operator) -> tuple[float, float]:
    code = operator.options.get("fusedActivationFunction", 0)
    if code == 0:
        return UNBOUNDED
    name = _FUSED_NAMES.get(code, "unknown")
    require(name in BOUNDS, f"has a fused {name} activation")
    return BOUNDS[name]


def fused_activation(operator: Operator, output: Tensor) -> tuple[Step, ...]:
    """The step that clamps a layer's output, unless saturating has done so already."""
    bounds = fused_bounds(operator)
    if bounds == UNBOUNDED:
        return ()
    require(output.dtype in NUMBERS, f"has an activation of {output.dtype}")
    if output.dtype != "float32" and _stored_bounds(bounds, output) == integer_limits(output.dtype):
        return ()
    return (clamp_step(bounds, output, output),)


def _stored_bounds(bounds: tuple[float, float], tensor: Tensor) -> tuple[int, int]:
    with np.errstate(over="ignore"):
        steps = np.clip(np.array(bounds, np.float32) / np.float32(tensor.scale), -(2**16), 2**16)
    lowest, highest = (tensor.zero_point + round_half_away(float(step)) for step in steps)
    least, most = integer_limits(tensor.dtype)
    return max(lowest, least), min(highest, most)


def clamp_step(bounds: tuple[float, float], source: Tensor, output: Tensor) -> Step:
    if output.dtype == "float32":
        return mapping_step(Kernel.CLAMP_F32, (output.size, *bounds), source, output)
    words = (repeated_word(bound, output.dtype) for bound in _stored_bounds(bounds, output))
    parameters = (-(-output.size_bytes // 4), output.element_bytes, *words)
    return mapping_step(Kernel.CLAMP, parameters, source, output)


def lookup_step(source: Tensor, output: Tensor, function: Callable[[int], int]) -> Step:
    """From bytes to bytes. The function counts steps from the zero points."""
    lowest, highest = integer_limits(output.dtype)
    values = np.arange(256, dtype=np.uint8).view(source.dtype).tolist()
    results = (function(value - source.zero_point) + output.zero_point for value in values)
    table = np.array([min(max(result, lowest), highest) for result in results], output.dtype)
    return mapping_step(Kernel.LOOKUP, (output.size,), source, output, table)


def slopes_step(
    source: Tensor, output: Tensor, above: Multiplier, below: Multiplier, sign_below: int = 1
) -> Step:
    """Multiplies by one factor above zero, and by another below."""
    if source.element_bytes == output.element_bytes == 1:
        return lookup_step(
            source, output, lambda x: above.times(x) if x >= 0 else sign_below * below.times(x)
        )
    require("uint8" not in (source.dtype, output.dtype), "mixes uint8 with wider integers")
    parameters = (
        *(output.size, source.element_bytes, output.element_bytes),
        *(source.zero_point, output.zero_point, *above.words, *below.words, sign_below),
    )
    return mapping_step(Kernel.RESCALE, parameters, source, output)


def value_by_value(source: Tensor, output: Tensor, *steps: Step) -> Layer:
    require_shape(output, source.shape)
    return Layer(steps, may_overwrite=(source,))


def relu(operator: Operator) -> Layer:
    source, output = ends(operator)
    bounds = BOUNDS[operator.kind]
    scaling = (source.scale, source.zero_point)
    if source.dtype == "float32" or scaling == (output.scale, output.zero_point):
        return value_by_value(source, output, clamp_step(bounds, source, output))
    multiplier = Multiplier.of(source.scale / output.scale)
    if source.dtype == "int16":
        rescaling = slopes_step(source, output, multiplier, multiplier)
        return value_by_value(source, output, rescaling, clamp_step(bounds, output, output))
    lowest, highest = (bound - output.zero_point for bound in _stored_bounds(bounds, output))
    step = lookup_step(source, output, lambda x: min(max(multiplier.times(x), lowest), highest))
    return value_by_value(source, output, step)


def function(operator: Operator) -> Layer:
    """Any of FLOAT_FUNCTIONS."""
    kind = operator.kind
    source, output = ends(operator, NUMBERS if kind in _INTEGER_FUNCTIONS else ["float32"])
    slope = float(option(operator, "alpha")) if kind == "LEAKY_RELU" else -1.0
    approximates = operator.options.get("approximate", False)
    require(math.isfinite(slope), f"has a slope of {slope}")
    if source.dtype == "float32":
        parameters = (output.size, FLOAT_FUNCTIONS.index(kind), slope, int(approximates))
        step = mapping_step(Kernel.FUNCTION_F32, parameters, source, output)
    elif kind in ("ABS", "LEAKY_RELU"):
        above = Multiplier.of(source.scale / output.scale)
        below = Multiplier.of(source.scale * abs(slope) / output.scale)
        step = slopes_step(source, output, above, below, -1 if slope < 0 else 1)
    else:
        tabulated = _int16_step if source.dtype == "int16" else _int8_step
        with np.errstate(all="ignore"):
            step = tabulated("TANH_GELU" if approximates else kind, source, output)
    return value_by_value(source, output, step)


def require_scaling(output: Tensor, steps_per_unit: int, zero_point: int) -> None:
    require(
        abs(output.scale * steps_per_unit - 1) < 1e-3 and output.zero_point == zero_point,
        f"has an output that is not in steps of 1/{steps_per_unit} from {zero_point}",
    )


def _int8_step(kind: str, source: Tensor, output: Tensor) -> Step:
    scale = source.scale
    if kind in ("LOGISTIC", "TANH"):
        require_scaling(output, *((256, -128) if kind == "LOGISTIC" else (128, 0)))

    def output_steps(steps: int) -> int:
        match kind:
            case "LOGISTIC":
                return tables.logistic_256ths(steps, scale)
            case "TANH":
                return tables.tanh_128ths(steps, scale)
            case "HARD_SWISH":
                return tables.hard_swish_steps(steps, scale, output.scale)
            case "RSQRT" if steps > 0:
                from_q20 = Multiplier.of(2**-20 / (math.sqrt(scale) * output.scale))
                return from_q20.times(tables.inverse_square_root_q20(steps))
        real = np.float32(_REAL_FUNCTIONS[kind](np.float32(scale) * steps))
        return round_half_away(
            float(np.clip(np.nan_to_num(real * (1 / np.float32(output.scale))), -256, 256))
        )

    return lookup_step(source, output, output_steps)


def sigmoid_scale(multiplier: int, shift: int) -> tuple[int, int, int]:
    """The runtime's mj_sigmoid_scale."""
    return multiplier, (1 << shift) // 2, shift


def _int16_step(kind: str, source: Tensor, output: Tensor) -> Step:
    if kind in _REAL_FUNCTIONS:
        table = tables.interpolation_table(_REAL_FUNCTIONS[kind], source.scale, 0, output.scale)
        return mapping_step(Kernel.LOOKUP_S16, (output.size,), source, output, table)
    require_scaling(output, 32768, 0)
    # TFLM takes a scale within 0.07 % of these powers of two for the power itself.
    exact = (1, 2) if kind == "TANH" else (1,)
    factor = next((n for n in exact if abs(math.log2(source.scale * 4096 / n)) < 1e-3), None)
    multiplier, shift = 3 * (factor or source.scale * 4096), 0
    while multiplier <= 32767 / 2 and shift <= 30:
        multiplier, shift = 2 * multiplier, shift + 1
    require(multiplier < 2**16, "has too large a scale")
    parameters = (output.size, int(kind == "TANH"), *sigmoid_scale(int(multiplier), shift))
    return mapping_step(Kernel.SIGMOID_S16, parameters, source, output, tables.sigmoid_table())
