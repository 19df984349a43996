"""Chooses the inputs on which a model is quantised, apart from those on which it is scored."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError, Setting
from core.files import is_same_file
from core.progress import OnProgress
from core.workload import ModelFacts
from models.datasets.loading import Dataset, fit_dataset
from models.datasets.options import DatasetOptions
from models.datasets.reading import read_dataset
from models.datasets.stored import Split, StoredDataset, Values, blocks, spread
from models.host import Tensors

MOST_INPUTS = 200  # Calibration only finds each tensor's range, which has settled by then.
_FEWEST_INPUTS = 32
_RECORDINGS_TO_SPARE_ONE = 4


@dataclass(frozen=True)
class CalibrationSet:
    inputs: list[Tensors]  # Real values.
    names: tuple[str, ...]
    description: str
    held_out: frozenset[int] = frozenset()  # Inputs of the scored dataset that may not be scored.


def read_calibration(
    path: Path, model: ModelFacts, options: DatasetOptions, on_progress: OnProgress
) -> CalibrationSet:
    """Take a dataset's training split, or all of it if it has none. No labels are needed."""
    for split in (Split.TRAINING, Split.TEST):
        if found := _read_split(path, split, model, options, on_progress):
            return found
    raise InputError(f"{path} holds no inputs.")


def choose_calibration(
    dataset: Dataset,
    data_path: Path,
    own_path: Path | None,
    model: ModelFacts,
    options: DatasetOptions,
    on_progress: OnProgress,
) -> CalibrationSet:
    """Take the user's own set, or else the training split, or else a part of the dataset."""
    if own_path and not is_same_file(own_path, data_path):
        chosen = read_calibration(own_path, model, options, on_progress)
        seen = set(map(_digest, chosen.inputs))
        twins = (i for i in range(len(dataset)) if _digest(dataset.real_inputs(i)) in seen)
        chosen = replace(chosen, held_out=frozenset(twins))
    else:
        found = _read_split(data_path, Split.TRAINING, model, options, on_progress)
        chosen = found or _part_of(dataset, data_path)
    if not chosen.inputs or len(chosen.held_out) == len(dataset):
        raise InputError(
            f"{data_path} has too few inputs to both quantise and score on. Give other inputs in ",
            Setting("calibration"),
            ".",
        )
    if chosen.held_out:
        left_out = f"; {len(chosen.held_out):,} inputs of the dataset are therefore not scored"
        return replace(chosen, description=chosen.description + left_out)
    return chosen


def _digest(inputs: Tensors) -> bytes:
    return hashlib.sha256(b"".join(values.tobytes() for values in inputs)).digest()


@dataclass(frozen=True)
class _Chosen:
    values: Values
    indices: list[int]

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: int) -> NDArray[Any]:
        return self.values[self.indices[index]]


def _read_split(
    path: Path, split: Split, model: ModelFacts, options: DatasetOptions, on_progress: OnProgress
) -> CalibrationSet | None:
    stored = read_dataset(path, model, options, on_progress, split, MOST_INPUTS)
    if not stored:
        return None
    indices = spread(min(map(len, stored.values)), MOST_INPUTS)
    prefix = "Training input" if split is Split.TRAINING else "Input"
    names = tuple(stored.names[i] if stored.names else f"{prefix} {i}" for i in indices)
    sample = StoredDataset(
        tuple(_Chosen(values, indices) for values in stored.values),
        labels=None,
        names=names,
        medium=stored.medium,
        files=stored.files,
        rates_hz=[stored.rates_hz[index] for index in indices] if stored.rates_hz else (),
    )
    dataset = fit_dataset(sample, path, model, options, on_progress)
    source = f"the training split of {path.name}" if split is Split.TRAINING else path.name
    inputs = [dataset.real_inputs(index) for index in range(len(dataset))]
    return CalibrationSet(inputs, names, f"{len(inputs)} inputs from {source}")


def _part_of(dataset: Dataset, path: Path) -> CalibrationSet:
    """Take about a tenth of each class, in whole recordings where the class has enough."""
    count, labels = len(dataset), dataset.targets.labels
    share = np.clip(count / 10, min(count / 4, _FEWEST_INPUTS), MOST_INPUTS) / count
    recordings = np.arange(count) if dataset.recordings is None else dataset.recordings
    rank = np.random.default_rng(0).permutation(recordings.max() + 1)
    # A small draw misses the ends of the range, and a variant would then be blamed for clipping.
    rank[recordings[_extreme_inputs(dataset)]] = -1
    order = np.lexsort((recordings, rank[recordings], labels))
    chosen: list[int] = []
    held_out: list[int] = []
    for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        taken = min(max(round(share * len(members)), 1), len(members) - 1)
        chosen += members[:taken].tolist()
        held_out += members[: taken + _neighbours(dataset, recordings[members], taken)].tolist()
    chosen.sort()
    return CalibrationSet(
        [dataset.real_inputs(index) for index in chosen],
        tuple(map(dataset.name_of, chosen)),
        f"{len(chosen)} inputs drawn from {path.name}",
        frozenset(held_out),
    )


def _neighbours(dataset: Dataset, recordings: NDArray[Any], taken: int) -> int:
    """How many windows after those taken must go too: the recording's rest, or all that overlap."""
    if taken == 0:
        return 0
    rest = int((recordings[taken:] == recordings[taken - 1]).sum())
    if len(np.unique(recordings)) >= _RECORDINGS_TO_SPARE_ONE:
        return rest
    return min(rest, ((dataset.facts.window or 1) - 1) // (dataset.facts.hop or 1))


def _extreme_inputs(dataset: Dataset) -> list[int]:
    """The inputs that hold the least and the greatest value, and those with such a label."""
    extremes = []
    for values in (*(each.values for each in dataset.scaled), dataset.targets.values):
        if values is not None:
            rows = (block.reshape(len(block), -1) for _, block in blocks(values))
            lows, highs = np.hstack([(each.min(axis=1), each.max(axis=1)) for each in rows])
            extremes += [int(lows.argmin()), int(highs.argmax())]
    return extremes
