"""A model as a list of operators over tensors, and the facts that follow from it."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.errors import InputError
from core.files import read_bytes
from core.workload import LayerFacts, ModelFacts, TensorFacts
from models.graph_nodes import Operator, Tensor

MAX_MODEL_BYTES = 2**28
BOARD_DTYPES = ("int8", "uint8", "int16", "float32")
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
    layers = tuple(
        LayerFacts(f"{number} {operator.kind.lower()}", operator.kind, _macs(operator))
        for number, operator in enumerate(graph.operators, 1)
    )
    counts = [layer.macs for layer in layers if layer.macs is not None]
    return ModelFacts(
        name=graph.path.stem,
        sha256=graph.sha256,
        input=_end_facts(graph, graph.inputs, "input"),
        output=_end_facts(graph, graph.outputs, "output"),
        macs=sum(counts) if len(counts) == len(layers) else None,
        layers=layers,
    )


def _end_facts(graph: Graph, tensors: tuple[Tensor, ...], end: str) -> TensorFacts:
    if len(tensors) != 1:
        raise InputError(
            f"{graph.path} has {len(tensors)} {end}s, and Microjoule measures models with one. "
            "Join them into one tensor, and convert the model again."
        )
    tensor = tensors[0]
    if tensor.dtype not in BOARD_DTYPES:
        raise InputError(
            f"The {end} of {graph.path} is {tensor.dtype}. "
            f"Convert the model with an {end} of one of these types: {', '.join(BOARD_DTYPES)}."
        )
    if tensor.size == 0:
        raise InputError(f"The {end} of {graph.path} is empty. Convert it with a fixed shape.")
    batched = len(tensor.shape) > 1 and tensor.shape[0] == 1
    shape = tensor.shape[1:] if batched else tensor.shape or (1,)
    if tensor.dtype == "float32":
        return TensorFacts(shape, tensor.dtype)
    return TensorFacts(shape, tensor.dtype, tensor.scale, tensor.zero_point)


# These multiply and accumulate, but how often is not to be read from their shapes alone.
_UNCOUNTED = {"CALL", "CUSTOM", "IF", "LSTM", "RNN", "STABLEHLO", "SVDF", "WHILE"}


def _macs(operator: Operator) -> int | None:
    """Products of a weight and an activation, padding included, as MLPerf and ST count them."""
    kind = operator.kind
    if _UNCOUNTED.intersection(kind.replace(" ", "_").split("_")):
        return None
    if kind not in _MAC_COUNTS:
        return 0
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
}
