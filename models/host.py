"""Runs a .tflite model on this computer, with LiteRT."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from enum import Enum
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.files import read_bytes
from models.graph import MAX_MODEL_BYTES, Graph, read_graph

Tensors = tuple[NDArray[Any], ...]  # One for each of a model's inputs, or of its outputs.

_STANDARD_ERROR = threading.Lock()


class Kernels(Enum):
    """LiteRT's two sets of kernels round integers differently. The values are its names."""

    REFERENCE = "BUILTIN_REF"  # TensorFlow Lite Micro and the built-in runtime round like these.
    DELEGATE = "AUTO"  # ST Edge AI rounds like these, and so does the user's notebook.


class HostModel:
    def __init__(self, path: Path, kernels: Kernels = Kernels.DELEGATE) -> None:
        self._path = path
        self._kernels = kernels
        graph = read_graph(path)
        self._stateful = graph.stateful
        self._content = _content_for_litert(graph)
        self._interpreter: Any = None

    def run(self, inputs: Tensors, continues: bool = False) -> Tensors:
        """Return the raw outputs, flat. State is reset first, unless the input `continues`."""
        try:
            if self._interpreter is None or (self._stateful and not continues):
                self._start()  # reset_all_variables() would leave resource variables as they are.
            for details, values in zip(self._inputs, inputs, strict=True):
                self._interpreter.set_tensor(details["index"], values.reshape(details["shape"]))
            self._interpreter.invoke()
            return tuple(self._interpreter.get_tensor(index).ravel() for index in self._outputs)
        except (ValueError, RuntimeError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"LiteRT cannot run {self._path.name} here: {cause}") from error

    def _start(self) -> None:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        interpreter = Interpreter(
            model_content=self._content,
            experimental_op_resolver_type=OpResolverType[self._kernels.value],
        )
        with _without_greeting():
            interpreter.allocate_tensors()
        self._inputs = interpreter.get_input_details()
        self._outputs = [details["index"] for details in interpreter.get_output_details()]
        self._interpreter = interpreter


def _content_for_litert(graph: Graph) -> bytes:
    """TFLM runs two kinds of file that LiteRT does not. One of them can be corrected."""
    for operator in graph.operators:
        states = [each.dtype for each in operator.inputs if each and each.variable]
        if operator.kind == "SVDF" and states == ["int8"]:  # LiteRT would write past its end.
            raise InputError(f"LiteRT cannot run {graph.path.name}: its SVDF has an 8-bit state.")
    content = read_bytes(graph.path, MAX_MODEL_BYTES)
    tensors = (each for operator in graph.operators for each in operator.inputs if each)
    if not any(len(each.shape) == 1 and each.quantized_axis for each in tensors):
        return content
    from models.flatbuffer import pack_model, unpack_model

    # Early converters gave a depthwise layer's bias the quantised axis of its weights.
    model = unpack_model(content)
    for tensor in model.subgraphs[0].tensors:
        if tensor.quantization and np.size(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    return pack_model(model)


@contextmanager
def _without_greeting() -> Iterator[None]:
    """LiteRT's C++ code announces its delegate on standard error. No setting stops that."""
    with ExitStack() as stack:
        stack.enter_context(_STANDARD_ERROR)
        with suppress(OSError), Path(os.devnull).open("w") as nowhere:  # A window may have none.
            saved = os.dup(2)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, 2)
            os.dup2(nowhere.fileno(), 2)
        yield


def host_runtime() -> str:
    return f"LiteRT {version('ai-edge-litert')}"


def computes_in_integers(graph: Graph) -> bool:
    """False for a float model, even if its weights are stored in fewer bits."""
    flowing = (*graph.inputs, *(each for operator in graph.operators for each in operator.outputs))
    return any(tensor.dtype in ("int8", "uint8", "int16") for tensor in flowing)


def is_streaming(graph: Graph) -> bool:
    """Whether the model's state is meant to pass from each window of a recording to the next.

    An LSTM over many steps takes the window as its whole sequence, and was trained to start afresh.
    """
    for operator in graph.operators:
        if operator.kind.endswith("SEQUENCE_LSTM") and (sequence := operator.inputs[0]):
            return sequence.size == sequence.shape[-1]
    return graph.stateful
