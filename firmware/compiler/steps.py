"""What an operator is compiled to: calls of the runtime's kernels, with no addresses yet."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from numpy.typing import NDArray

from models.graph_nodes import Tensor


class Kernel(IntEnum):
    """In the order of the table in firmware/runtime/blob.c. Each is a file there."""

    NOTHING = 0
    COPY = 1
    FILL = 2
    LOOKUP = 3
    QUANTIZE = 4
    DEQUANTIZE = 5
    CONV_S8 = 6
    DEPTHWISE_S8 = 7
    DENSE_S8 = 8
    POOL_S8 = 9
    MEAN_S8 = 10
    ADD_S8 = 11
    MUL_S8 = 12
    SOFTMAX_S8 = 13
    CONV_F32 = 14
    DEPTHWISE_F32 = 15
    POOL_F32 = 16
    MEAN_F32 = 17
    ARITHMETIC_F32 = 18
    CLAMP_F32 = 19
    SOFTMAX_F32 = 20
    LOGISTIC_F32 = 21

    @property
    def sources(self) -> set[str]:
        """The stems of the C files that running this kernel needs."""
        family = self.name.lower().split("_")[0]
        return {self.name.lower(), *_SHARED_SOURCES.get(family, ())}


_SHARED_SOURCES = {
    **dict.fromkeys(("conv", "depthwise", "pool"), ("window",)),
    **dict.fromkeys(("copy", "add", "mul", "arithmetic"), ("walk",)),
}


@dataclass(frozen=True)
class TensorView:
    """A tensor from some byte on."""

    tensor: Tensor
    offset_bytes: int = 0


Operand = TensorView | NDArray[Any] | None


@dataclass(frozen=True)
class Step:
    kernel: Kernel
    parameters: tuple[int | float, ...] = ()  # The fields of the kernel's C struct, in order.
    input: TensorView | None = None
    output: TensorView | None = None
    second: Operand = None
    channels: Operand = None
    scratch_bytes: int = 0


@dataclass(frozen=True)
class Layer:
    steps: tuple[Step, ...]
    output: Tensor | None = None  # None if the layer only works out a shape.
    renames: Tensor | None = None  # The output is this tensor's bytes under another shape.
    may_overwrite: tuple[Tensor, ...] = ()  # Inputs whose place the output could take.

    @property
    def inputs(self) -> list[Tensor]:
        """The tensors that must be in the arena before the layer runs."""
        operands = [operand for step in self.steps for operand in (step.input, step.second)]
        tensors = [operand.tensor for operand in operands if isinstance(operand, TensorView)]
        if self.renames:
            tensors.append(self.renames)
        return [tensor for tensor in tensors if not tensor.constant and tensor is not self.output]
