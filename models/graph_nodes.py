"""The tensors and operators that a model's graph is made of."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

SAME, VALID = 0, 1  # The schema's two kinds of padding.


@dataclass(frozen=True, eq=False)
class Tensor:
    """Tensors are equal only to themselves, so they serve as keys."""

    name: str
    shape: tuple[int, ...]
    dtype: str  # numpy's name, where numpy has the type.
    scales: tuple[float, ...] = ()  # None, one, or one for each index of `quantized_axis`.
    zero_points: tuple[int, ...] = ()
    quantized_axis: int = 0
    constant: bool = False
    variable: bool = False  # It is state, which outlives an inference.
    data: NDArray[Any] | None = field(default=None, repr=False)  # Or a variable's first values.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def element_bytes(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def size_bytes(self) -> int:
        return self.size * self.element_bytes

    @property
    def scale(self) -> float:
        return self.scales[0] if self.scales else 1.0

    @property
    def zero_point(self) -> int:
        return self.zero_points[0] if self.zero_points else 0


@dataclass(frozen=True, eq=False)
class Operator:
    kind: str  # The schema's name, such as CONV_2D, or CUSTOM and the operator's own.
    inputs: tuple[Tensor | None, ...]  # None for an optional input that is left out.
    outputs: tuple[Tensor, ...]
    options: Mapping[str, Any]  # By the schema's field names, such as strideW.


@dataclass(frozen=True)
class Subgraph:
    operators: tuple[Operator, ...]  # In the order in which they run.
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
