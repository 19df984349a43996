"""One ONNX operator, as its converter sees it."""

from dataclasses import dataclass
from typing import Any

from core.errors import InputError
from models.formats.onnx_reader.builder import Constant, FloatGraph, Shape, Value


@dataclass(frozen=True)
class Node:
    graph: FloatGraph
    kind: str
    inputs: list[Value | Constant | None]
    attributes: dict[str, Any]
    shapes: list[Shape]  # Of its outputs.
    opset: int

    @property
    def shape(self) -> Shape:
        return self.shapes[0]

    @property
    def source(self) -> Value:
        if not isinstance(self.inputs[0], Value):
            raise self.unsupported("with a constant as its first input")
        return self.inputs[0]

    def optional_constant(self, position: int) -> Constant | None:
        given = self.inputs[position] if position < len(self.inputs) else None
        if isinstance(given, Value):
            raise self.unsupported(f"whose input {position + 1} is not a constant")
        return given

    def constant(self, position: int) -> Constant:
        if (given := self.optional_constant(position)) is None:
            raise self.unsupported(f"without its input {position + 1}")
        return given

    def argument(self, name: str, position: int, default: Any = None) -> Any:
        """What older versions of ONNX give as an attribute, and newer ones as an input."""
        given = self.optional_constant(position)
        return self.attributes.get(name, default) if given is None else given.data.tolist()

    def unsupported(self, detail: str) -> InputError:
        return InputError(f"it has a {self.kind} {detail}, which is not supported.")
