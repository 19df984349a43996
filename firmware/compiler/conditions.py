"""Comparisons, and the choice between two tensors. Keras builds some activations from these."""

from firmware.compiler.fixed_point import Multiplier
from firmware.compiler.operands import (
    NUMBERS,
    checked,
    only_output,
    operand,
    require_same_scale,
    well_formed,
)
from firmware.compiler.steps import Kernel, Layer, TensorView, mapping_step
from firmware.compiler.views import StridedView, copy_into, walk
from models.graph_nodes import Operator

_LESS, _EQUAL, _GREATER, _UNORDERED = 1, 2, 4, 8
# The outcomes for which each is true.
COMPARISONS = {
    "EQUAL": _EQUAL,
    "GREATER": _GREATER,
    "GREATER_EQUAL": _GREATER | _EQUAL,
    "LESS": _LESS,
    "LESS_EQUAL": _LESS | _EQUAL,
    "NOT_EQUAL": _LESS | _GREATER | _UNORDERED,
}


def comparison(operator: Operator) -> Layer:
    a = checked(operand(operator, 0), ("int8", "float32"))
    b = checked(operand(operator, 1), [a.dtype])
    output = well_formed(only_output(operator), ["bool"])
    parameters = (
        *walk(*(StridedView.of(tensor).broadcast(output.shape) for tensor in (a, b))),
        *(a.element_bytes, COMPARISONS[operator.kind], a.zero_point, b.zero_point),
        *(*Multiplier.of(a.scale).words, *Multiplier.of(b.scale).words),
    )
    return Layer((mapping_step(Kernel.COMPARE, parameters, a, output, TensorView(b)),))


def select(operator: Operator) -> Layer:
    condition = well_formed(operand(operator, 0), ["bool"])
    output = checked(only_output(operator), NUMBERS)
    chosen, otherwise = (checked(operand(operator, at), [output.dtype]) for at in (1, 2))
    require_same_scale(chosen, output)
    require_same_scale(otherwise, output)
    conditions = StridedView.of(condition)
    if operator.kind == "SELECT":  # Its one-axis condition runs along the first axis, not the last.
        conditions = conditions[..., *[None] * (len(output.shape) - len(condition.shape))]
    rows = walk(StridedView.of(chosen).broadcast(output.shape), conditions.broadcast(output.shape))
    parameters = (*rows, output.element_bytes)
    return Layer(
        (
            copy_into(StridedView.of(otherwise).broadcast(output.shape), output),
            mapping_step(Kernel.SELECT, parameters, chosen, output, TensorView(condition)),
        )
    )
