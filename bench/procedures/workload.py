"""Reads and checks everything that a measurement is given, before the board is powered."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.requests import MeasureRequest
from core.errors import InputError
from core.progress import OnProgress, Progress
from core.workload import MemoryFacts, ModelFacts, TensorFacts
from firmware.memory.read import read_memory
from models.datasets.loading import Dataset, load_dataset
from models.graph import read_model_facts
from models.host import run_on_host

_TIMED_INPUTS = 20  # Enough to show any dependence on the data; each costs time on the wire.


@dataclass(frozen=True)
class Stimulus:
    """One input for the board. -1 where it is not from the dataset."""

    values: NDArray[Any]
    index: int = -1
    label: int = -1


@dataclass(frozen=True)
class Workload:
    model: ModelFacts
    model_path: Path | None = None
    dataset: Dataset | None = None
    float_model: ModelFacts | None = None
    quantized_outputs: NDArray[Any] | None = None
    float_outputs: NDArray[Any] | None = None
    memory: MemoryFacts | None = None  # From the user's own file.
    warnings: tuple[str, ...] = ()

    def accuracy_stimuli(self, limit: int | None) -> list[Stimulus]:
        """The whole dataset in its order, or a seeded draw: datasets are often sorted by class."""
        if self.dataset is None:
            return []
        inputs, labels = self.dataset.inputs, self.dataset.labels
        drawn = np.sort(np.random.default_rng(0).permutation(len(inputs))[:limit])
        return [Stimulus(inputs[index], index, int(labels[index])) for index in drawn.tolist()]

    def timing_stimuli(self) -> list[Stimulus]:
        assert self.model.input
        return self.accuracy_stimuli(_TIMED_INPUTS) or [random_stimulus(self.model.input)]


def random_stimulus(tensor: TensorFacts) -> Stimulus:
    """Zeros would toggle fewer bits than real data, and so draw less current."""
    generator = np.random.default_rng(0)
    if tensor.dtype == "float32":
        return Stimulus(generator.standard_normal(tensor.shape, np.float32))
    limits = np.iinfo(tensor.dtype)
    values = generator.integers(limits.min, limits.max, tensor.shape, endpoint=True)
    return Stimulus(values.astype(tensor.dtype))


def load_workload(request: MeasureRequest, model: ModelFacts, on_progress: OnProgress) -> Workload:
    """`model` is read from the request's file, or else is what the board says of itself."""
    memory = read_memory(request.memory) if request.memory else None
    float_model = _read_float_twin(request, model)
    if request.data is None:
        return Workload(model, request.model, memory=memory)
    on_progress(Progress(f"Reading {request.data.name}", 0, 0))
    dataset = load_dataset(request.data, model, request.dataset_options)
    quantized_outputs = float_outputs = None
    warnings = []
    if request.float_model:
        float_outputs = run_on_host(request.float_model, dataset.real_inputs, on_progress)
    if request.model:
        try:
            quantized_outputs = run_on_host(request.model, dataset.inputs, on_progress)
        except InputError as error:  # The user's runtime may have operators that the host lacks.
            warnings.append(f"The board's outputs cannot be compared with the host's. {error}")
    return Workload(
        model,
        request.model,
        dataset,
        float_model,
        quantized_outputs,
        float_outputs,
        memory,
        tuple(warnings),
    )


def _read_float_twin(request: MeasureRequest, model: ModelFacts) -> ModelFacts | None:
    path = request.float_model
    if path is None:
        return None
    if request.data is None:
        raise InputError("A float model is compared on a dataset, so it also needs --data.")
    twin = read_model_facts(path)
    for role, ours, theirs in (
        ("input", model.input, twin.input),
        ("output", model.output, twin.output),
    ):
        if theirs and theirs.dtype != "float32":
            raise InputError(f"{path} is not a float model: its {role} is {theirs.dtype}.")
        if ours and theirs and math.prod(ours.shape) != math.prod(theirs.shape):
            raise InputError(
                f"{path} is not a twin of {model.name}: its {role} has the shape "
                f"{theirs.shape}, not {ours.shape}."
            )
    return twin
