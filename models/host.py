"""Runs a .tflite model on this computer, with LiteRT."""

from enum import Enum
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.progress import OnProgress, Progress, ignore_progress
from models.graph import read_graph

Tensors = tuple[NDArray[Any], ...]  # One for each of a model's inputs, or of its outputs.


class Kernels(Enum):
    """LiteRT's two sets of kernels round integers differently. The values are its names."""

    REFERENCE = "BUILTIN_REF"  # TensorFlow Lite Micro and the built-in runtime round like these.
    DELEGATE = "AUTO"  # ST Edge AI rounds like these, and so does the user's notebook.


class HostModel:
    def __init__(self, path: Path, kernels: Kernels = Kernels.DELEGATE) -> None:
        self._path = path
        self._kernels = kernels
        self._stateful = read_graph(path).stateful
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
        except (OSError, ValueError, RuntimeError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"LiteRT cannot run {self._path.name} here: {cause}") from error

    def _start(self) -> None:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        interpreter = Interpreter(
            model_content=self._path.read_bytes(),
            experimental_op_resolver_type=OpResolverType[self._kernels.value],
        )
        interpreter.allocate_tensors()
        self._inputs = interpreter.get_input_details()
        self._outputs = [details["index"] for details in interpreter.get_output_details()]
        self._interpreter = interpreter


def host_runtime() -> str:
    return f"LiteRT {version('ai-edge-litert')} (integer models without its delegate)"


def run_on_host(
    model_path: Path, inputs: NDArray[Any], on_progress: OnProgress = ignore_progress
) -> NDArray[Any]:
    """The model's raw output for each input, flattened to a row."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    # A float model should score what it does in the user's notebook. With integers, though, the
    # default delegate rounds further from a microcontroller's kernels than the built-in ones.
    is_float = inputs.dtype.kind == "f"
    kernels = OpResolverType.AUTO if is_float else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    try:
        interpreter = Interpreter(
            model_content=model_path.read_bytes(), experimental_op_resolver_type=kernels
        )
        interpreter.allocate_tensors()
        model_input = interpreter.get_input_details()[0]
        output_index = interpreter.get_output_details()[0]["index"]
        outputs = []
        for done, values in enumerate(inputs):
            on_progress(Progress(f"Running {model_path.name} on this computer", done, len(inputs)))
            interpreter.set_tensor(model_input["index"], values.reshape(model_input["shape"]))
            interpreter.invoke()
            outputs.append(interpreter.get_tensor(output_index).ravel())
    except (OSError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{model_path} cannot run on these inputs here: {cause}") from error
    return np.stack(outputs)
