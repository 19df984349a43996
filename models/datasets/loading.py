"""Reads a dataset of any kind and fits it to a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.progress import OnProgress, ignore_progress
from core.workload import DatasetFacts, ModelFacts, TensorFacts
from models.datasets.identity import dataset_sha256, picture_likeness
from models.datasets.options import DatasetOptions
from models.datasets.preparation import prepare_inputs
from models.datasets.reading import read_dataset
from models.datasets.scaling import ScaledInput, scale_input
from models.datasets.stored import StoredDataset
from models.datasets.targets import Targets, read_targets
from models.host import Tensors


@dataclass(frozen=True)
class Dataset:
    facts: DatasetFacts
    scaled: tuple[ScaledInput, ...]  # One for each of the model's inputs.
    targets: Targets
    names: tuple[str, ...] | None
    recordings: NDArray[np.int32] | None  # Which recording each window was cut from.
    warnings: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.targets.labels)

    def inputs(self, index: int) -> Tensors:
        """In the model's shapes and types, ready to send."""
        return tuple(
            each.coded(each.values[index].reshape(each.tensor.shape)) for each in self.scaled
        )

    def real_inputs(self, index: int) -> Tensors:
        """What a float twin of the model takes."""
        return tuple(
            each.real(each.values[index].reshape(each.tensor.shape)) for each in self.scaled
        )

    def name_of(self, index: int) -> str:
        return f"Input {index}" if self.names is None else self.names[index]

    def for_variant(self, tensors: Sequence[TensorFacts]) -> Self:
        """Return the same real values, for a quantised variant of the float model."""
        pairs = zip(self.scaled, tensors, strict=True)
        scaled = tuple(replace(each, tensor=tensor) for each, tensor in pairs)
        return replace(self, facts=_with_scaling(self.facts, scaled), scaled=scaled)


def load_dataset(
    path: Path,
    model: ModelFacts,
    options: DatasetOptions | None = None,
    on_progress: OnProgress = ignore_progress,
    most_files: int | None = None,
) -> Dataset:
    """`model` needs its input and output. With `most_files`, only a sample of a folder is read."""
    if model.input is None or model.output is None:
        raise InputError(f"The input and output of {model.name} are unknown.")
    options = options or DatasetOptions()
    stored = read_dataset(path, model, options, on_progress, most_files=most_files)
    if stored is None:
        raise InputError(f"{path} holds no inputs.")
    return fit_dataset(stored, path, model, options, on_progress)


def fit_dataset(
    stored: StoredDataset,
    path: Path,
    model: ModelFacts,
    options: DatasetOptions,
    on_progress: OnProgress,
) -> Dataset:
    try:
        _check_counts(stored)
        targets = read_targets(stored, model, options)
        prepared = prepare_inputs(stored, model.inputs, options, on_progress)
        pairs = zip(prepared.values, model.inputs, strict=True)
        scaled = tuple(scale_input(values, tensor, options.scaling) for values, tensor in pairs)
    except InputError as error:
        raise InputError(f"{path}: ", error.problem) from error
    picture_size, picture_levels = picture_likeness(stored)
    facts = DatasetFacts(
        name=path.resolve().stem,
        classes=targets.classes,
        task=targets.task,
        size=len(stored),
        sha256=dataset_sha256(stored, targets),
        synthetic=stored.synthetic,
        preparation="; ".join((*stored.notes, *prepared.notes)) or None,
        resize=options.resize and options.resize.value,
        window=options.window,
        hop=options.hop or options.window,
        preprocessed=options.preprocess is not None,
        class_order_assumed=targets.order_assumed,
        picture_size=picture_size,
        picture_levels=picture_levels,
    )
    return Dataset(
        _with_scaling(facts, scaled),
        scaled,
        targets,
        stored.names,
        stored.recordings,
        stored.warnings,
    )


def _check_counts(stored: StoredDataset) -> None:
    if len(stored) == 0:
        raise InputError("There are no inputs.")
    if len(counts := {len(values) for values in stored.values}) > 1:
        raise InputError(f"Its arrays of inputs differ in length: {min(counts)} and {max(counts)}.")
    if stored.names is not None and len(stored.names) != len(stored):
        raise InputError(f"There are {len(stored)} inputs but {len(stored.names)} names.")


def _with_scaling(facts: DatasetFacts, scaled: Sequence[ScaledInput]) -> DatasetFacts:
    return replace(
        facts,
        scaling="; ".join(each.description() for each in scaled),
        clipped_fraction=max(each.clipped_fraction() for each in scaled),
    )
