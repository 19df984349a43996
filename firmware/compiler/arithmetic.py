"""Functions of two operands, with broadcasting."""

from dataclasses import replace

from firmware.compiler.activations import fused_activation
from firmware.compiler.fixed_point import Multiplier
from firmware.compiler.operands import NUMBERS, checked, ends, operand, require, require_same_scale
from firmware.compiler.steps import Kernel, Layer, TensorView, mapping_step
from firmware.compiler.views import StridedView, walk
from models.graph_nodes import Operator, Tensor

# In the order of the list in firmware/runtime/arithmetic_f32.c.
FLOAT_ARITHMETIC = ("ADD", "DIV", "MAXIMUM", "MINIMUM", "MUL", "PRELU", "SQUARED_DIFFERENCE", "SUB")
_HEADROOM = {"int8": 2**20, "int16": 2**15}
_SQUARE_HEADROOM = {"int8": 2**7, "int16": 1}

_KernelCall = tuple[Kernel, tuple[int, ...]]


def arithmetic(operator: Operator) -> Layer:
    kind = operator.kind
    a, output = ends(operator, ["float32"] if kind == "DIV" else NUMBERS)
    b = _as_type_of(a, operand(operator, 1)) if kind == "PRELU" else operand(operator, 1)
    checked(b, [a.dtype])
    parameters: tuple[int, ...]
    if a.dtype == "float32":
        kernel, parameters = Kernel.ARITHMETIC_F32, (FLOAT_ARITHMETIC.index(kind),)
    else:
        if swaps := kind in ("ADD", "SUB") and b.scale > a.scale:
            a, b = b, a
        kernel, constants = _integer_call(kind, a, b, output, swaps)
        parameters = (a.element_bytes, *constants)
    views = [StridedView.of(tensor).broadcast(output.shape) for tensor in (a, b)]
    step = mapping_step(kernel, (*walk(*views), *parameters), a, output, TensorView(b))
    return Layer((step, *fused_activation(operator, output)), may_overwrite=(a, b))


def _as_type_of(source: Tensor, slopes: Tensor) -> Tensor:
    """The converter gives an int16 PRELU int8 slopes."""
    if (source.dtype, slopes.dtype) != ("int16", "int8") or slopes.data is None:
        return slopes
    steps = slopes.data.astype("int16") - checked(slopes, ["int8"]).zero_point
    return replace(slopes, dtype="int16", zero_points=(0,), data=steps)


def _integer_call(kind: str, a: Tensor, b: Tensor, output: Tensor, swapped: bool) -> _KernelCall:
    if kind in ("MAXIMUM", "MINIMUM"):
        require_same_scale(a, output)
        require_same_scale(b, output)
        return Kernel.EXTREME, (int(kind == "MAXIMUM"),)
    if kind == "ADD":
        return Kernel.ADD, _addition_words(1, a, b, output)
    if kind == "SUB":
        return Kernel.SUB, (*_addition_words(-1, a, b, output), 1 if swapped else -1)
    zero_points = (a.zero_point, b.zero_point, output.zero_point)
    product = Multiplier.of(a.scale * b.scale / output.scale)
    if kind == "MUL":
        return Kernel.MUL, (*zero_points, *product.words)
    if kind == "PRELU":
        above = Multiplier.of(a.scale / output.scale)
        return Kernel.PRELU, (*zero_points, *above.words, *product.words)
    common, headroom = 2 * max(a.scale, b.scale), _SQUARE_HEADROOM[a.dtype]
    scales = (a.scale / common, b.scale / common, (common / headroom) ** 2 / output.scale)
    words = (word for scale in scales for word in Multiplier.of(scale).words)
    return Kernel.SQUARED_DIFFERENCE, (*zero_points, *words, headroom)


def _addition_words(sign: int, coarser: Tensor, finer: Tensor, output: Tensor) -> tuple[int, ...]:
    """The runtime's mj_addition, for finer + sign * coarser."""
    headroom, common = _HEADROOM[output.dtype], 2 * coarser.scale
    share = Multiplier.of(finer.scale / common)
    # The kernel needs a negative power. The operand is even, so 1 / 2 is exact in either form.
    share_words = (0, -(2**31)) if share == Multiplier.of(0.5) else share.words
    output_words = Multiplier.of(common / (headroom * output.scale)).words
    require(output_words[1] < 0, "has scales too far apart for integer arithmetic")
    offsets = (-sign * coarser.zero_point * headroom // 2, -finer.zero_point * headroom)
    return (*offsets, *share_words, *output_words, output.zero_point)
