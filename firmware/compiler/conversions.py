"""Operators that change a tensor's type or its scale."""

import numpy as np

from firmware.compiler.activations import slopes_step, value_by_value
from firmware.compiler.fixed_point import Multiplier
from firmware.compiler.operands import QUANTIZED, only_output, operand, require, well_formed
from firmware.compiler.steps import Kernel, Layer, Step, mapping_step
from models.graph_nodes import Operator, Tensor

_INTEGERS = (*QUANTIZED, "int32")
_LARGEST_INT32_FLOAT = 2**31 - 128


def _from_float(source: Tensor, output: Tensor, scale: float, zero_point: int) -> Step:
    limits = np.iinfo(output.dtype)
    bounds = (limits.min - zero_point, min(limits.max - zero_point, _LARGEST_INT32_FLOAT))
    parameters = (output.size, output.element_bytes, scale, *map(float, bounds), zero_point)
    return mapping_step(Kernel.QUANTIZE, parameters, source, output)


def _to_float(source: Tensor, output: Tensor, scale: float, zero_point: int) -> Step:
    mask = 0xFF if source.dtype == "uint8" else -1
    parameters = (output.size, source.element_bytes, scale, zero_point, mask)
    return mapping_step(Kernel.DEQUANTIZE, parameters, source, output)


def quantize(operator: Operator) -> Layer:
    source = well_formed(operand(operator, 0), ("float32", *_INTEGERS))
    is_float = source.dtype == "float32"
    output = well_formed(only_output(operator), QUANTIZED if is_float else _INTEGERS)
    require(len(output.scales) == 1, "has a tensor without one scale")
    if is_float:
        step = _from_float(source, output, output.scale, output.zero_point)
    else:
        multiplier = Multiplier.of(source.scale / output.scale)
        step = slopes_step(source, output, multiplier, multiplier)
    return value_by_value(source, output, step)


def dequantize(operator: Operator) -> Layer:
    source = well_formed(operand(operator, 0), QUANTIZED)
    output = well_formed(only_output(operator), ["float32"])
    require(len(source.scales) == 1, "has a tensor without one scale")
    step = _to_float(source, output, source.scale, source.zero_point)
    return value_by_value(source, output, step)


def cast(operator: Operator) -> Layer:
    """To float32, or to the int32 that a GATHER needs. It takes no notice of scales."""
    source = well_formed(operand(operator, 0), ("float32", "bool", *_INTEGERS))
    output = well_formed(only_output(operator), ("float32", "int32"))
    if (source.dtype, output.dtype) == ("float32", "int32"):
        step = _from_float(source, output, 1.0, 0)
    elif output.dtype == "float32":
        require(source.dtype != "float32", "casts float32 to itself")
        step = _to_float(source, output, 1.0, 0)
    else:
        require(not (source.zero_point or output.zero_point), "casts values with a zero point")
        step = slopes_step(source, output, Multiplier.of(1), Multiplier.of(1))
    return value_by_value(source, output, step)
