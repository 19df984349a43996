"""Takes an operator apart, and refuses one that the kernels would get wrong."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.graph_nodes import Operator, Tensor

NUMBERS = ("int8", "int16", "float32")
QUANTIZED = ("int8", "uint8", "int16")
MAX_TENSOR_BYTES = 2**28
MAX_IMAGES = 1024  # In one batch: each takes a step of its own.


class UnsupportedError(Exception):
    """The message completes "Layer 3 (CONV_2D) ...", as in "has sparse weights"."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise UnsupportedError(otherwise)


def require_batch(count: int) -> None:
    require(count <= MAX_IMAGES, f"has a batch of more than {MAX_IMAGES:,}")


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


def constant_integers(operator: Operator, position: int, role: str) -> list[int]:
    values = constant_values(operand(operator, position), role, ["int32", "int64"])
    return list(values.ravel().tolist())


def checked_axis(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, "has an axis out of range")
    return axis % rank


def well_formed(tensor: Tensor, dtypes: Sequence[str]) -> Tensor:
    """A tensor that flows between layers, if it is of one of these types."""
    require(tensor.dtype in dtypes, f"works on {tensor.dtype}, not on {' or '.join(dtypes)}")
    require(0 < tensor.size_bytes <= MAX_TENSOR_BYTES, f"has a tensor of {list(tensor.shape)}")
    if tensor.constant:
        constant_values(tensor, "input", dtypes)
    if tensor.dtype in (*QUANTIZED, "int32"):
        limits = np.iinfo(tensor.dtype)
        require(limits.min <= tensor.zero_point <= limits.max, "has a zero point out of range")
        require(tensor.scale > 0, "has a scale of 0")
    return tensor


def checked(tensor: Tensor, dtypes: Sequence[str]) -> Tensor:
    """The same for a tensor to compute with, whose integers must stand for real values."""
    well_formed(tensor, dtypes)
    require(tensor.dtype == "float32" or len(tensor.scales) == 1, "has a tensor without one scale")
    require(tensor.dtype != "int16" or tensor.zero_point == 0, "has int16 with a zero point")
    return tensor


def only_output(operator: Operator) -> Tensor:
    outputs = operator.outputs
    require(len(outputs) == 1 and not outputs[0].constant, "does not have one output")
    return outputs[0]


def ends(operator: Operator, dtypes: Sequence[str] = NUMBERS) -> tuple[Tensor, Tensor]:
    """The first input and the output, which are of one type."""
    source = checked(operand(operator, 0), dtypes)
    return source, checked(only_output(operator), [source.dtype])


def has_same_scale(source: Tensor, output: Tensor) -> bool:
    return source.dtype == "float32" or (
        abs(source.scale / output.scale - 1) < 1e-4 and source.zero_point == output.zero_point
    )


def require_same_scale(source: Tensor, output: Tensor) -> None:
    """For kernels that move stored values without rescaling them."""
    require(has_same_scale(source, output), "has different scales at its input and its output")


def temporary(like: Tensor, shape: Sequence[int], dtype: str | None = None) -> Tensor:
    """A tensor between two steps of one layer."""
    return Tensor("temporary", tuple(shape), dtype or like.dtype, like.scales, like.zero_points)
