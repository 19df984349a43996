"""A few prepared inputs with the host's answers, to see before a run that the data fits."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.progress import OnProgress, ignore_progress
from core.workload import DatasetFacts, Task
from models.datasets.loading import Dataset, load_dataset
from models.datasets.options import DatasetOptions
from models.datasets.stored import spread
from models.formats.loading import load_model
from models.host import HostModel
from models.quantization import dequantize, reconstruction_error

_FILES_READ = 50  # Enough to judge the range of the values. A run checks them all.
_VALUES_SHOWN = 4


@dataclass(frozen=True)
class PreviewItem:
    name: str
    values: NDArray[np.float32]  # The model's first input: real values, in its shape.
    label: str | None
    answer: str


@dataclass(frozen=True)
class Preview:
    facts: DatasetFacts  # Its size and hash are those of the sample that was read.
    items: tuple[PreviewItem, ...]


def preview_dataset(
    model_path: Path,
    data_path: Path,
    options: DatasetOptions | None = None,
    count: int = 6,
    on_progress: OnProgress = ignore_progress,
) -> Preview:
    model = load_model(model_path, on_progress)
    dataset = load_dataset(data_path, model.facts, options, on_progress, max(count, _FILES_READ))
    host, items = HostModel(model.path), []
    by_class = np.argsort(dataset.targets.labels, kind="stable")
    for index in by_class[spread(len(dataset), count)].tolist():
        inputs = dataset.inputs(index)
        real = dequantize(inputs[0], model.facts.inputs[0])
        output = dequantize(host.run(inputs)[0], model.facts.outputs[0])
        answer = _answer(real, output, dataset.facts)
        items.append(PreviewItem(dataset.name_of(index), real, _label(dataset, index), answer))
    return Preview(dataset.facts, tuple(items))


def _label(dataset: Dataset, index: int) -> str | None:
    targets = dataset.targets
    if targets.values is not None:
        return _numbers(targets.values[index])
    return targets.classes[label] if (label := targets.labels[index]) >= 0 else None


def _answer(real: NDArray[Any], output: NDArray[Any], facts: DatasetFacts) -> str:
    if facts.task is Task.ANOMALY and output.size == real.size:
        return f"error {reconstruction_error(real, output):.3g}"
    if facts.task is not Task.CLASSIFICATION or (output.size == 1 and not facts.classes):
        return _numbers(output)
    if output.size == 1:
        return f"{facts.classes[-1]}: {output[0]:.3g}"
    best = int(output.argmax())
    return f"{facts.classes[best] if best < len(facts.classes) else best} ({output[best]:.3g})"


def _numbers(values: NDArray[Any]) -> str:
    shown = ", ".join(f"{value:.4g}" for value in values[:_VALUES_SHOWN])
    return shown + (", ..." if len(values) > _VALUES_SHOWN else "")
