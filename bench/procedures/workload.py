"""What a measurement runs: the model, its inputs, and the host's outputs for them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.workload import MemoryFacts, ModelFacts, Task, TensorFacts
from firmware.st_nodes import GeneratedNetwork
from models.datasets.loading import Dataset
from models.host import Tensors
from models.quantization import dequantize, reconstruction_error
from recordings.contents import DatasetArray

TIMED_INPUTS = 20  # Enough to show any dependence on the data; each costs time on the wire.


@dataclass(frozen=True)
class Stimulus:
    """One input for the board. -1 where it is not from the dataset."""

    read: Callable[[], Tensors]  # Scaled when needed, since all at once could fill the memory.
    index: int = -1
    label: int = -1
    continues: bool = False  # It follows the one before in a stream, so the state is kept.

    @property
    def values(self) -> Tensors:
        return self.read()


@dataclass(frozen=True)
class Workload:
    model: ModelFacts
    model_path: Path | None = None  # Of the .tflite file, after any conversion.
    dataset: Dataset | None = None
    order: Sequence[int] = ()  # The inputs that may be scored, in the order in which they run.
    streams: bool = False  # State is kept along each recording.
    keeps_inputs: bool = False
    float_model: ModelFacts | None = None
    host_outputs: dict[DatasetArray, NDArray[Any]] = field(default_factory=dict)
    host_error: InputError | None = None  # Why the host cannot run the model.
    memory: MemoryFacts | None = None  # From the user's own file.
    st_networks: tuple[GeneratedNetwork, ...] = ()  # One of them may be the board's.
    warnings: tuple[str, ...] = ()

    def accuracy_stimuli(self, limit: int | None, *, real: bool = False) -> list[Stimulus]:
        """`real` is for firmware that takes float32 values and quantises them itself."""
        if (dataset := self.dataset) is None:
            return []
        read = dataset.real_inputs if real else dataset.inputs
        order = list(self.order[:limit])
        continues = [False] * len(order)
        if self.streams and dataset.recordings is not None:
            continues[1:] = (np.diff(dataset.recordings[order]) == 0).tolist()
        rows = zip(order, dataset.targets.labels[order].tolist(), continues, strict=True)
        return [Stimulus(partial(read, row[0]), *row) for row in rows]

    def timing_stimuli(self, *, real: bool = False) -> list[Stimulus]:
        tensors = [replace(each, dtype="float32") if real else each for each in self.model.inputs]
        return self.accuracy_stimuli(TIMED_INPUTS, real=real) or [random_stimulus(tensors)]

    @property
    def stores_errors(self) -> bool:
        """An autoencoder's output is a copy of its input, so a session keeps only the error."""
        if self.dataset is None or self.dataset.facts.task is not Task.ANOMALY or self.keeps_inputs:
            return False
        return 1 < math.prod(self.model.outputs[0].shape) == math.prod(self.model.inputs[0].shape)

    @property
    def kept_bytes(self) -> int:
        """The size of the inputs that a session embeds."""
        if self.dataset is None or not self.keeps_inputs:
            return 0
        return len(self.dataset) * self.dataset.inputs(0)[0].nbytes

    def stored_output(self, stimulus: Stimulus, output: NDArray[Any]) -> NDArray[Any]:
        """Return what a session keeps of the first output. MLPerf firmware gives only the error."""
        if not self.stores_errors or output.size == 1:
            return output
        real = [
            values if values.dtype.kind == "f" else dequantize(values, tensors[0])
            for values, tensors in (
                (stimulus.values[0], self.model.inputs),
                (output, self.model.outputs),
            )
        ]
        return np.array([reconstruction_error(*real)], np.float32)


def random_stimulus(tensors: Sequence[TensorFacts]) -> Stimulus:
    return Stimulus(lambda: tuple(map(_random_values, tensors)))


def _random_values(tensor: TensorFacts) -> NDArray[Any]:
    """Zeros would toggle fewer bits than real data, and so draw less current."""
    generator = np.random.default_rng(0)
    if tensor.dtype == "float32":
        return generator.standard_normal(tensor.shape, np.float32)
    if tensor.dtype in ("bool", "int32", "int64"):  # An index must stay inside its table.
        return generator.integers(0, 2, tensor.shape).astype(tensor.dtype)
    limits = np.iinfo(tensor.dtype)
    values = generator.integers(limits.min, limits.max, tensor.shape, endpoint=True)
    return values.astype(tensor.dtype)
