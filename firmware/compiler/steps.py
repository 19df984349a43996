"""What an operator is compiled to: calls of the runtime's kernels, with no addresses yet."""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Any

from numpy.typing import NDArray

from models.graph_nodes import Tensor


class Kernel(IntEnum):
    """In the order of the table in firmware/runtime/blob.c. Each is a file there."""

    NOTHING = 0
    COPY = auto()
    FILL = auto()
    GATHER = auto()
    ARG_MAX = auto()
    BILINEAR = auto()
    MATMUL = auto()
    SVDF = auto()
    QUANTIZE = auto()
    DEQUANTIZE = auto()
    LOOKUP = auto()
    LOOKUP_S16 = auto()
    RESCALE = auto()
    SIGMOID_S16 = auto()
    FUNCTION_F32 = auto()
    CLAMP = auto()
    CLAMP_F32 = auto()
    COMPARE = auto()
    SELECT = auto()
    L2_NORM = auto()
    CONV_S8 = auto()
    CONV_S16 = auto()
    CONV_F32 = auto()
    DEPTHWISE_S8 = auto()
    DEPTHWISE_S16 = auto()
    DEPTHWISE_F32 = auto()
    DENSE_S8 = auto()
    DENSE_S16 = auto()
    DENSE_F32 = auto()
    LSTM = auto()
    LSTM_F32 = auto()
    POOL = auto()
    POOL_S8 = auto()
    POOL_F32 = auto()
    SUM = auto()
    SUM_F32 = auto()
    ADD = auto()
    SUB = auto()
    SQUARED_DIFFERENCE = auto()
    MUL = auto()
    EXTREME = auto()
    PRELU = auto()
    ARITHMETIC_F32 = auto()
    SOFTMAX_S8 = auto()
    LOG_SOFTMAX_S8 = auto()
    SOFTMAX_S16 = auto()
    SOFTMAX_F32 = auto()

    @property
    def sources(self) -> set[str]:
        """The stems of the C files that running this kernel needs."""
        return {self.name.lower(), *_ALSO_NEEDED.get(self.name, "").split()}


_ALSO_NEEDED = {
    **dict.fromkeys(("ADD", "EXTREME", "MUL", "PRELU", "SQUARED_DIFFERENCE", "SUB"), "walk"),
    **dict.fromkeys(("ARITHMETIC_F32", "COMPARE", "COPY", "SELECT"), "walk"),
    **dict.fromkeys(("DEPTHWISE_F32", "POOL", "POOL_F32", "POOL_S8"), "window"),
    **dict.fromkeys(("DEPTHWISE_S8", "DEPTHWISE_S16"), "window planes"),
    **dict.fromkeys(("FUNCTION_F32", "SOFTMAX_F32"), "exponential"),
    "CONV_S8": "window patches products tile_sums",
    "CONV_S16": "window patches products tile_sums dense_s16",
    "CONV_F32": "window patches dense_f32",
    "DENSE_S16": "products",
    "LSTM": "products dense_s8 dense_s16",
    "LSTM_F32": "exponential dense_f32",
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
    state: TensorView | None = None


def mapping_step(
    kernel: Kernel,
    parameters: tuple[int | float, ...],
    source: Tensor,
    output: Tensor,
    second: Operand = None,
) -> Step:
    """A step from the whole of one tensor to the whole of another."""
    return Step(kernel, parameters, TensorView(source), TensorView(output), second)


@dataclass(frozen=True)
class Layer:
    """Its steps may also write tensors of their own, which live only as long as the layer."""

    steps: tuple[Step, ...] = (Step(Kernel.NOTHING),)
    renames: tuple[Tensor, Tensor] | None = None  # The second is the first under another shape.
    may_overwrite: tuple[Tensor, ...] = ()  # Inputs whose place the one output could take.

    @property
    def written(self) -> list[Tensor]:
        tensors = [step.output.tensor for step in self.steps if step.output]
        return [tensor for tensor in dict.fromkeys(tensors) if not tensor.variable]

    @property
    def inputs(self) -> list[Tensor]:
        """The tensors that an earlier layer, or the host, must have written."""
        written = set(self.written)
        tensors = [*self._tensors(), *(self.renames or ())[:1]]
        return [t for t in tensors if not (t.constant or t.variable or t in written)]

    @property
    def variables(self) -> list[Tensor]:
        return [tensor for tensor in self._tensors() if tensor.variable]

    def _tensors(self) -> list[Tensor]:
        return [
            operand.tensor
            for step in self.steps
            for operand in (step.input, step.second, step.state, step.output)
            if isinstance(operand, TensorView)
        ]
