"""A model as a list of operators over tensors, and the facts that follow from it."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.files import read_bytes
from core.workload import DTYPES, LayerFacts, ModelFacts, TensorFacts
from models.graph_nodes import Operator, Tensor

MAX_MODEL_BYTES = 2**28
_KEEPS_STATE = ("ASSIGN_VARIABLE", "CUSTOM CIRCULAR_BUFFER")


@dataclass(frozen=True)
class Graph:
    path: Path
    sha256: str
    operators: tuple[Operator, ...]  # In the order in which they run.
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    set_up: tuple[Operator, ...] = ()  # What CALL_ONCE runs, to give variables their first values.

    @property
    def constants(self) -> list[NDArray[Any]]:
        """The values of the weights and of every other constant, each once."""
        tensors = {tensor for operator in self.operators for tensor in operator.inputs if tensor}
        return [tensor.data for tensor in tensors if tensor.data is not None]

    @property
    def stateful(self) -> bool:
        """Whether an inference can depend on those before it."""
        return any(
            operator.kind in _KEEPS_STATE or any(t and t.variable for t in operator.inputs)
            for operator in self.operators
        )


def read_graph(path: Path) -> Graph:
    """The main graph of a .tflite file. Any other or damaged file raises InputError."""
    from models.graph_file import parse_model  # The schema takes a quarter of a second to load.

    content = read_bytes(path, MAX_MODEL_BYTES)
    main, set_up = parse_model(path, content)
    sha256 = hashlib.sha256(content).hexdigest()
    return Graph(path, sha256, main.operators, main.inputs, main.outputs, set_up)


def read_model_facts(path: Path) -> ModelFacts:
    """The facts of a .tflite file, whatever operators it has."""
    return model_facts(read_graph(path))


def model_facts(graph: Graph) -> ModelFacts:
    """Every operator is a layer, as it is to the built-in runtime and to TFLM's profiler."""
    layers = tuple(_layer_facts(*numbered) for numbered in enumerate(graph.operators, 1))
    counts = [layer.macs for layer in layers if layer.macs is not None]
    first_input, *other_inputs = _end_facts(graph, graph.inputs, "input")
    first_output, *other_outputs = _end_facts(graph, graph.outputs, "output")
    return ModelFacts(
        name=graph.path.stem,
        sha256=graph.sha256,
        input=first_input,
        output=first_output,
        macs=sum(counts) if len(counts) == len(layers) else None,
        layers=layers,
        other_inputs=tuple(other_inputs),
        other_outputs=tuple(other_outputs),
        stateful=graph.stateful,
    )


def _end_facts(graph: Graph, tensors: tuple[Tensor, ...], end: str) -> list[TensorFacts]:
    if not tensors:
        raise InputError(f"{graph.path} has no {end}. Convert the model again.")
    for tensor in tensors:
        if tensor.dtype not in DTYPES:
            raise InputError(
                f"An {end} of {graph.path} is {tensor.dtype}. "
                f"Convert the model with {end}s of these types: {', '.join(DTYPES)}."
            )
        if tensor.size == 0:
            raise InputError(f"An {end} of {graph.path} is empty. Convert it with a fixed shape.")
    return [_tensor_facts(tensor) for tensor in tensors]


def _tensor_facts(tensor: Tensor) -> TensorFacts:
    scale, zero_point = (1.0, 0) if tensor.dtype == "float32" else (tensor.scale, tensor.zero_point)
    return TensorFacts(_unbatched(tensor), tensor.dtype, scale, zero_point, tensor.name or None)


def _unbatched(tensor: Tensor) -> tuple[int, ...]:
    batched = len(tensor.shape) > 1 and tensor.shape[0] == 1
    return tensor.shape[1:] if batched else tensor.shape or (1,)


def _layer_facts(number: int, operator: Operator) -> LayerFacts:
    flowing = [t for t in operator.inputs if t and not t.constant and t.dtype != "resource"]
    filters = operator.inputs[WEIGHT_OPERANDS.get(operator.kind, slice(0))]
    weights = [tensor.data for tensor in filters if tensor and tensor.data is not None]
    count = sum(values.size for values in weights)
    zeros = count - sum(int(np.count_nonzero(values)) for values in weights)
    return LayerFacts(
        f"{number} {operator.kind.lower()}",
        operator.kind,
        _macs(operator),
        input_shape=_unbatched(flowing[0]) if flowing else None,
        output_shape=_unbatched(operator.outputs[0]) if operator.outputs else None,
        weights=count or None,
        sparsity=zeros / count if count else None,
    )


# Which of an operator's inputs are weights. Biases are not counted.
WEIGHT_OPERANDS = {
    **dict.fromkeys(
        ("BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"),
        slice(1, 2),
    ),
    "SVDF": slice(1, 3),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": slice(1, 9),
}
# These multiply and accumulate, but how often is not to be read from their shapes alone.
_UNCOUNTED = {"CALL", "CUSTOM", "IF", "LSTM", "RNN", "STABLEHLO", "WHILE"}


def _macs(operator: Operator) -> int | None:
    """Products of a weight and an activation, padding included, as MLPerf and ST count them."""
    kind = operator.kind
    if kind not in _MAC_COUNTS:
        words = kind.replace(" ", "_").split("_")
        return None if kind != "CALL_ONCE" and _UNCOUNTED.intersection(words) else 0
    try:
        shapes = [tensor.shape for tensor in operator.inputs if tensor]
        return int(_MAC_COUNTS[kind](shapes, operator.outputs[0].size, operator.options))
    except IndexError:
        return None


_MAC_COUNTS: dict[str, Any] = {
    "CONV_2D": lambda shapes, outputs, _: outputs * math.prod(shapes[1][1:]),
    "CONV_3D": lambda shapes, outputs, _: outputs * math.prod(shapes[1][:-1]),
    "DEPTHWISE_CONV_2D": lambda shapes, outputs, _: outputs * math.prod(shapes[1][:-1]),
    "FULLY_CONNECTED": lambda shapes, outputs, _: outputs * shapes[1][-1],
    "TRANSPOSE_CONV": lambda shapes, _, __: math.prod(shapes[2]) * math.prod(shapes[1][:-1]),
    "BATCH_MATMUL": lambda shapes, outputs, options: (
        outputs * shapes[0][-2 if options.get("adjX") else -1]
    ),
    "SVDF": lambda shapes, *_: shapes[0][0] * (math.prod(shapes[1]) + math.prod(shapes[2])),
    # For each value of the output, four gates weigh the input and the last output.
    "UNIDIRECTIONAL_SEQUENCE_LSTM": lambda shapes, outputs, _: (
        outputs * 4 * (shapes[0][-1] + shapes[1][0])
    ),
}
