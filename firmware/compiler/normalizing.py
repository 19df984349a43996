"""Operators that normalise the last axis: the softmax, its logarithm and the L2 norm."""

import math

from firmware.compiler import tables
from firmware.compiler.activations import require_scaling, value_by_value
from firmware.compiler.fixed_point import ONE_Q31, Multiplier
from firmware.compiler.operands import (
    NUMBERS,
    checked,
    ends,
    only_output,
    operand,
    option,
    require,
    well_formed,
)
from firmware.compiler.steps import Kernel, Layer, Operand, mapping_step
from models.graph_nodes import Operator


def softmax(operator: Operator) -> Layer:
    takes_logarithm = operator.kind == "LOG_SOFTMAX"
    source = checked(operand(operator, 0), ("int8", "float32") if takes_logarithm else NUMBERS)
    may_widen = source.dtype == "int8" and not takes_logarithm
    output = well_formed(only_output(operator), ("int8", "int16") if may_widen else [source.dtype])
    beta = 1.0 if takes_logarithm else option(operator, "beta")
    require(0 < beta < math.inf, f"has a beta of {beta}")
    classes = source.shape[-1] if source.shape else 1
    parameters: tuple[float, ...]
    table: Operand
    if source.dtype == "float32":
        kernel, parameters, table = Kernel.SOFTMAX_F32, (beta, int(takes_logarithm)), None
    elif source.dtype == "int16":
        require_scaling(output, 32768, 0)
        kernel, table = Kernel.SOFTMAX_S16, tables.softmax_tables_q15()
        parameters = Multiplier.of(source.scale * beta / (10 / 65535)).words
    else:
        to_q26 = Multiplier.of(min(beta * source.scale * 2**26, ONE_Q31))
        table = tables.softmax_exponentials(to_q26)
        if takes_logarithm:
            require_scaling(output, 16, 127)
            kernel = Kernel.LOG_SOFTMAX_S8
            parameters = (*to_q26.words, min(tables.input_radius(5, to_q26.exponent), 255))
        else:
            steps = 256**output.element_bytes
            require_scaling(output, steps, -steps // 2)
            kernel, parameters = Kernel.SOFTMAX_S8, (output.element_bytes,)
    parameters = (source.size // classes, classes, *parameters)
    return value_by_value(source, output, mapping_step(kernel, parameters, source, output, table))


def l2_normalization(operator: Operator) -> Layer:
    source, output = ends(operator, ("int8", "float32"))
    if source.dtype == "int8":
        require_scaling(output, 128, 0)
    depth = source.shape[-1] if source.shape else 1
    parameters = (source.size // depth, depth, source.element_bytes, source.zero_point)
    return value_by_value(source, output, mapping_step(Kernel.L2_NORM, parameters, source, output))
