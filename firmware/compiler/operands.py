"""Takes an operator apart, and refuses one that the kernels would get wrong."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from models.graph_nodes import Operator, Tensor

MAX_TENSOR_BYTES = 2**28
MAX_IMAGES = 1024  # In one batch: each takes a step of its own.


class UnsupportedError(Exception):
    """The message completes "Layer 3 (CONV_2D) ...", as in "is a grouped convolution"."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise UnsupportedError(otherwise)


def require_shape(tensor: Tensor, shape: Sequence[int]) -> None:
    require(
        tensor.shape == tuple(shape),
        f"has a tensor of shape {list(tensor.shape)} where {list(shape)} follows from the others",
    )


def operand(operator: Operator, position: int) -> Tensor:
    tensor = optional_operand(operator, position)
    if tensor is None:
        raise UnsupportedError("lacks an input")
    return tensor


def optional_operand(operator: Operator, position: int) -> Tensor | None:
    return operator.inputs[position] if position < len(operator.inputs) else None


def option(operator: Operator, name: str) -> Any:
    require(name in operator.options, "lacks its options")
    return operator.options[name]


def constant_values(tensor: Tensor, role: str, dtypes: Sequence[str]) -> NDArray[Any]:
    require(tensor.constant, f"computes its {role} at run time")
    require(tensor.dtype in dtypes, f"has {tensor.dtype} {role} where {dtypes[0]} is needed")
    if tensor.data is None:
        raise UnsupportedError(f"has sparse {role}")
    return tensor.data


def checked(tensor: Tensor, dtypes: Sequence[str]) -> Tensor:
    """A tensor that flows between layers, if it is of one of these types and well formed."""
    require(tensor.dtype in dtypes, f"works on {tensor.dtype}, not on {' or '.join(dtypes)}")
    require(0 < tensor.size_bytes <= MAX_TENSOR_BYTES, f"has a tensor of {list(tensor.shape)}")
    if tensor.constant:
        constant_values(tensor, "input", dtypes)
    if tensor.dtype != "float32":
        require(len(tensor.scales) == 1 and tensor.scale > 0, "has a tensor without one scale")
        lowest = -128 if tensor.dtype == "int8" else 0
        require(lowest <= tensor.zero_point <= lowest + 255, "has a zero point out of range")
    return tensor


def result(operator: Operator, dtypes: Sequence[str]) -> Tensor:
    outputs = operator.outputs
    require(len(outputs) == 1 and not outputs[0].constant, "does not have one output")
    return checked(outputs[0], dtypes)


def ends(operator: Operator, dtypes: Sequence[str] = ("int8", "float32")) -> tuple[Tensor, Tensor]:
    """The first input and the output, which are of one type."""
    source = checked(operand(operator, 0), dtypes)
    return source, result(operator, [source.dtype])


def require_same_scale(source: Tensor, output: Tensor) -> None:
    """For kernels that move stored values without rescaling them."""
    require(
        source.dtype == "float32"
        or (abs(source.scale / output.scale - 1) < 1e-4 and source.zero_point == output.zero_point),
        "has different scales at its input and its output",
    )
