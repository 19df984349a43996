"""Reads and checks everything that a measurement is given, before the board is powered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.requests import MeasureRequest
from core.errors import InputError, Setting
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

    values: tuple[NDArray[Any], ...]  # An array for each of the model's inputs.
    index: int = -1
    label: int = -1
    continues: bool = False  # It follows the one before in a stream, so the state is kept.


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

    def accuracy_stimuli(self, limit: int | None, *, real: bool = False) -> list[Stimulus]:
        """The whole dataset in its order, or a seeded draw: datasets are often sorted by class."""
        if self.dataset is None:
            return []
        inputs = self.dataset.real_inputs if real else self.dataset.inputs
        labels = self.dataset.labels
        drawn = np.sort(np.random.default_rng(0).permutation(len(inputs))[:limit])
        return [Stimulus((inputs[index],), index, int(labels[index])) for index in drawn.tolist()]

    def timing_stimuli(self, *, real: bool = False) -> list[Stimulus]:
        """`real` is for firmware that takes float32 values and quantises them itself."""
        tensors = [replace(each, dtype="float32") if real else each for each in self.model.inputs]
        return self.accuracy_stimuli(_TIMED_INPUTS, real=real) or [random_stimulus(tensors)]

    def stored_output(self, stimulus: Stimulus, output: NDArray[Any]) -> NDArray[Any]:
        """Return what a session keeps of the board's first output."""
        return output


def random_stimulus(tensors: Sequence[TensorFacts]) -> Stimulus:
    return Stimulus(tuple(map(_random_values, tensors)))


def _random_values(tensor: TensorFacts) -> NDArray[Any]:
    """Zeros would toggle fewer bits than real data, and so draw less current."""
    generator = np.random.default_rng(0)
    if tensor.dtype == "float32":
        return generator.standard_normal(tensor.shape, np.float32)
    limits = np.iinfo(tensor.dtype)
    values = generator.integers(limits.min, limits.max, tensor.shape, endpoint=True)
    return values.astype(tensor.dtype)


def load_workload(
    request: MeasureRequest, board_model: ModelFacts | None, on_progress: OnProgress
) -> Workload:
    """`board_model` is what the board says of itself, for a request that names no model."""
    model = read_model_facts(request.model) if request.model else board_model
    assert model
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
        raise InputError(
            "A float model is compared on a dataset, so it also needs ", Setting("data"), "."
        )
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
