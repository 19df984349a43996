"""Turns the operators between a QDQ model's quantisation marks into int8 operators."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.formats.onnx_reader.builder import FloatGraph, Value
from models.graph_nodes import Operator, Tensor

Coding = tuple[float, int]  # A scale and a zero point.

_WEIGHT_AXES = {"CONV_2D": 0, "DEPTHWISE_CONV_2D": 3, "FULLY_CONNECTED": 0}  # Of output channels.
# These give their output the coding of their input.
_PASSING = {
    *("MAX_POOL_2D", "MAXIMUM", "MINIMUM", "PAD", "PADV2", "REDUCE_MAX", "RESHAPE"),
    *("RESIZE_NEAREST_NEIGHBOR", "SLICE", "STRIDED_SLICE", "TRANSPOSE"),
}
_AVERAGING = {"AVERAGE_POOL_2D", "RESIZE_BILINEAR"}  # So do these, and they round to it.
_FIXED = {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "TANH": (1 / 128, 0)}
_RESCALING = {
    *("ADD", "CONCATENATION", "HARD_SWISH", "LEAKY_RELU", "MEAN", "MUL", "PRELU", "QUANTIZE"),
    *("RELU", "RELU6", "SUB", "SUM"),
    *_WEIGHT_AXES,
}


@dataclass(frozen=True)
class FinishedGraph:
    operators: list[Operator]
    inputs: list[Tensor]
    outputs: list[Tensor]
    marks: dict[str, Value]  # As in the float graph, with int8 tensors.
    keeps_weights: bool  # False if any had to be rounded again, as those with a zero point are.


def in_integers(graph: FloatGraph) -> FinishedGraph:
    """An operator that the file does not quantise, or that has no int8 form, stays in float."""
    rewriter = _Rewriter(graph)
    inputs = [rewriter.forms[tensor] for tensor in graph.inputs]
    for operator in graph.operators:
        rewriter.add(operator)
    outputs = [rewriter.forms[tensor] for tensor in graph.outputs]
    marks = {name: replace(v, tensor=rewriter.forms[v.tensor]) for name, v in graph.marks.items()}
    return FinishedGraph(rewriter.operators, inputs, outputs, marks, rewriter.keeps_weights)


def _coded(tensor: Tensor, coding: Coding | None) -> Tensor:
    if coding is None:
        return replace(tensor, dtype="float32", scales=(), zero_points=())
    return replace(tensor, dtype="int8", scales=(coding[0],), zero_points=(coding[1],))


def _coding(tensor: Tensor) -> Coding | None:
    return (tensor.scale, tensor.zero_point) if tensor.dtype == "int8" else None


class _Rewriter:
    def __init__(self, graph: FloatGraph) -> None:
        self._codings = graph.codings
        self.operators: list[Operator] = []
        self.keeps_weights = True
        # What each tensor of the float graph has become.
        self.forms = {each: _coded(each, graph.codings.get(each)) for each in graph.inputs}

    def add(self, operator: Operator) -> None:
        (output,), kind = operator.outputs, operator.kind
        inputs = [self.forms.get(each, each) for each in operator.inputs if each]
        marked = self._codings.get(output)
        coding = _output_coding(kind, inputs, marked)
        if kind == "QUANTIZE":
            self.forms[output] = self._converted(inputs[0], marked)
            return
        if coding is None:
            inputs = [self._converted(each, None) for each in inputs]
        elif kind in _WEIGHT_AXES:
            self.keeps_weights &= _suits_its_scales(inputs[1], _WEIGHT_AXES[kind])
            inputs[1:] = _weights_and_bias(inputs, _WEIGHT_AXES[kind])
        elif kind in _PASSING or kind == "CONCATENATION":
            inputs = [self._converted(each, coding) for each in inputs]
        else:
            inputs = [self._converted(each, _own_coding(each)) for each in inputs]
        result = _coded(output, coding)
        self.operators.append(Operator(kind, tuple(inputs), (result,), operator.options))
        self.forms[output] = self._converted(result, marked or coding)

    def _converted(self, tensor: Tensor, coding: Coding | None) -> Tensor:
        if tensor.dtype == "int32":
            return tensor
        converted = _coded(tensor, coding)
        if tensor.data is not None and coding:
            codes = np.rint(tensor.data.astype(np.float64) / coding[0]) + coding[1]
            return replace(converted, data=codes.clip(-128, 127).astype(np.int8))
        if tensor.data is not None:
            return converted
        if _coding(tensor) == coding:
            return tensor
        kind = "QUANTIZE" if coding else "DEQUANTIZE"
        self.operators.append(Operator(kind, (tensor,), (converted,), {}))
        return converted


def _output_coding(kind: str, inputs: list[Tensor], marked: Coding | None) -> Coding | None:
    """None if the operator runs in float."""
    flowing = [_coding(each) for each in inputs if not each.constant]
    if None in flowing or (kind in _WEIGHT_AXES and not inputs[1].scales):
        return None
    if kind in _PASSING:
        return flowing[0]
    if kind in _FIXED:  # Rounding to the fixed steps first would lose finer ones.
        return _FIXED[kind] if marked and marked[0] > 0.9 * _FIXED[kind][0] else None
    return marked if kind in _RESCALING or (kind in _AVERAGING and marked == flowing[0]) else None


def _own_coding(tensor: Tensor) -> Coding:
    if len(tensor.scales) == 1 or tensor.data is None:
        return tensor.scale, tensor.zero_point
    return float(np.abs(tensor.data).max() or 1) / 127, 0


def _suits_its_scales(weights: Tensor, axis: int) -> bool:
    """TensorFlow Lite's weights are symmetric, with one scale or one for each output channel."""
    assert weights.data is not None
    if len(weights.scales) not in (1, weights.shape[axis]):
        return False
    codes = np.moveaxis(weights.data, axis, -1) / weights.scales
    return bool(np.allclose(codes, np.rint(codes).clip(-128, 127), rtol=0, atol=0.01))


def _weights_and_bias(inputs: list[Tensor], axis: int) -> list[Tensor]:
    source, weights, bias = inputs
    assert weights.data is not None
    assert bias.data is not None
    real = np.moveaxis(weights.data, axis, -1)
    scales = np.array(weights.scales)
    if not _suits_its_scales(weights, axis):
        scales = np.abs(real).reshape(-1, real.shape[-1]).max(axis=0).clip(min=1e-9) / 127
    codes = real / scales

    def integer(tensor: Tensor, values: NDArray[Any], steps: NDArray[Any], axis: int) -> Tensor:
        zeros = (0,) * len(steps)
        coded = replace(tensor, dtype=values.dtype.name, data=values)
        return replace(coded, scales=tuple(steps), zero_points=zeros, quantized_axis=axis)

    bias_scales = scales * source.scale
    bias_codes = np.rint(bias.data / bias_scales).clip(-(2**31), 2**31 - 1).astype(np.int32)
    return [
        integer(weights, np.moveaxis(np.rint(codes).astype(np.int8), -1, axis), scales, axis),
        integer(bias, bias_codes, bias_scales, 0),
    ]
