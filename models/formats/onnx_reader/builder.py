"""Builds a float TensorFlow Lite graph, and keeps track of where ONNX's axes lie in it.

ONNX has channels first and TensorFlow Lite has them last. A value remembers the order in which
its axes lie in memory, so that data is moved only when an operator needs another order.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.graph_nodes import Operator, Tensor

Shape = tuple[int, ...]
RELU, RELU_N1_TO_1, RELU6 = 1, 2, 3

_FUSING = {"ADD", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "MUL", "SUB"}


@dataclass(frozen=True)
class Constant:
    data: NDArray[Any]  # Real values, even if the file holds them quantised.
    scales: tuple[float, ...] = ()
    zero_points: tuple[int, ...] = ()

    @property
    def shape(self) -> Shape:
        return self.data.shape


@dataclass(frozen=True)
class Value:
    tensor: Tensor
    shape: Shape  # As ONNX sees it.
    order: Shape  # ONNX's axes, from the slowest in memory to the fastest.
    is_shared: bool = False  # More than one operator reads the tensor.
    # Where this is a flattened value whose axes were out of order. A dense layer can read it as
    # it lies, with its weights in that order.
    flattened: "Value | None" = None


@dataclass
class FloatGraph:
    operators: list[Operator] = field(default_factory=list)
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    # The int8 scale and zero point that a QDQ model gives a tensor.
    codings: dict[Tensor, tuple[float, int]] = field(default_factory=dict)
    marks: dict[str, Value] = field(default_factory=dict)  # By the name of QuantizeLinear's output.

    def add(self, kind: str, inputs: list[Tensor], shape: Shape, **options: Any) -> Tensor:
        output = Tensor(f"{kind.lower()}_{len(self.operators) + 1}", shape, "float32")
        self.operators.append(Operator(kind, tuple(inputs), (output,), options))
        return output

    def laid_out(self, value: Value, order: Shape, shape: Shape | None = None) -> Tensor:
        """Return a tensor with the axes in this order. `shape` may add or join axes."""
        if value.flattened:
            source = value.flattened
            plain = self.laid_out(source, in_order(source.shape))
            value = Value(plain, value.shape, in_order(value.shape))
        tensor, wanted = value.tensor, permuted(value.shape, order)
        if not lies_in(value, order):
            source_tensor = self._reshaped(tensor, permuted(value.shape, value.order))
            moves = integers([value.order.index(axis) for axis in order])
            tensor = self.add("TRANSPOSE", [source_tensor, moves], wanted)
        return self._reshaped(tensor, shape or wanted)

    def _reshaped(self, tensor: Tensor, shape: Shape) -> Tensor:
        if tensor.shape == shape:
            return tensor
        return self.add("RESHAPE", [tensor, integers(shape)], shape, newShape=list(shape))

    def open_operator(self, value: Value) -> int | None:
        """The place of the operator that gives a value, if more can still be fused into it."""
        if value.is_shared or value.flattened or value.tensor in self.codings:
            return None
        for place, operator in reversed(list(enumerate(self.operators))):
            if operator.outputs[0] is value.tensor:
                is_open = not operator.options.get("fusedActivationFunction")
                return place if is_open and operator.kind in _FUSING else None
        return None

    def activated(self, value: Value, function: int) -> Value:
        if (place := self.open_operator(value)) is None:
            kind = {RELU: "RELU", RELU6: "RELU6", RELU_N1_TO_1: "RELU_N1_TO_1"}[function]
            return self.mapped(value, kind)
        options = {**self.operators[place].options, "fusedActivationFunction": function}
        self.operators[place] = replace(self.operators[place], options=options)
        return value

    def mapped(self, value: Value, kind: str, *operands: Tensor, **options: Any) -> Value:
        """Add an operator that treats each element alike, and so takes them in any order."""
        tensor = self.add(kind, [value.tensor, *operands], value.tensor.shape, **options)
        flattened = value.flattened and replace(value.flattened, tensor=tensor)
        return Value(tensor, value.shape, value.order, flattened=flattened)


def in_order(shape: Shape) -> Shape:
    return tuple(range(len(shape)))


def channels_last(shape: Shape) -> Shape:
    return (0, *range(2, len(shape)), 1)


def permuted(values: Any, order: Shape) -> Shape:
    return tuple(values[axis] for axis in order)


def lies_in(value: Value, order: Shape) -> bool:
    """An axis of length one may stand anywhere."""
    ours, theirs = (
        [axis for axis in axes if value.shape[axis] > 1] for axes in (value.order, order)
    )
    return ours == theirs


def integers(values: Any) -> Tensor:
    data = np.asarray(values, np.int32)
    return Tensor("", data.shape, "int32", constant=True, data=data)


def reals(values: Any, source: Constant | None = None) -> Tensor:
    """`source` is the constant that the values come from, whose quantisation they keep."""
    data = np.asarray(values, np.float32, order="C")
    scales, zero_points = (source.scales, source.zero_points) if source else ((), ())
    return Tensor("", data.shape, "float32", scales, zero_points, constant=True, data=data)
