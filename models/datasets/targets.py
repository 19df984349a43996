"""What each input should give, in the terms of the model's output."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError, Setting
from core.workload import ModelFacts, Task, TensorFacts
from models.datasets.labels import class_indices, from_one_hot
from models.datasets.options import DatasetOptions
from models.datasets.stored import StoredDataset, blocks, fits_shape, long_axes

_ANOMALY_CLASSES = ("normal", "anomaly")
_VOID_PIXEL = 255  # In a mask, by the custom of Pascal VOC and Cityscapes: not scored.


@dataclass(frozen=True)
class Targets:
    task: Task
    classes: tuple[str, ...]
    labels: NDArray[np.int32]  # -1 for an input that has no class.
    masks: NDArray[np.signedinteger[Any]] | None = None
    values: NDArray[np.float32] | None = None  # For regression: a row for each input.
    order_assumed: bool = False


def read_targets(stored: StoredDataset, model: ModelFacts, options: DatasetOptions) -> Targets:
    labels, output = stored.labels, model.outputs[0]
    if labels is not None and (labels.ndim == 0 or len(labels) != len(stored)):
        raise InputError(f"There are {len(stored)} inputs but {len(np.atleast_1d(labels))} labels.")
    task = options.task or _evident_task(labels, model)
    classes, no_labels = options.classes or stored.classes, np.full(len(stored), -1, np.int32)
    if labels is None or task is Task.DETECTION:
        return Targets(
            task, classes or (_ANOMALY_CLASSES if task is Task.ANOMALY else ()), no_labels
        )
    if labels.dtype.kind not in ("fiub" if task is Task.SEGMENTATION else "fiubU"):
        raise InputError(f"The labels are {labels.dtype}, not the numbers of classes.")
    if task is Task.REGRESSION:
        return Targets(task, (), no_labels, values=_real_values(labels, stored, output))
    # The file's own names in another order move the labels; other names only rename them.
    reordered = classes and sorted(classes) == sorted(stored.classes or ())
    named = stored.classes if reordered else classes
    if task is Task.SEGMENTATION:
        indices, found = _masks(labels, named, output)
    else:
        indices, found = _classes(labels, named, output, task)
    if classes and reordered and classes != found:
        indices = np.array([*map(classes.index, found), -1], indices.dtype)[indices]
    if task is Task.SEGMENTATION:
        return Targets(task, classes or found, no_labels, masks=indices)
    is_sorted = not classes and task is Task.CLASSIFICATION and not all(map(str.isdecimal, found))
    return Targets(task, classes or found, indices, order_assumed=is_sorted)


def _evident_task(labels: NDArray[Any] | None, model: ModelFacts) -> Task:
    size = math.prod(model.outputs[0].shape)
    reconstructs = size == math.prod(model.inputs[0].shape) and size > 2
    if labels is None:
        return Task.ANOMALY if reconstructs else Task.CLASSIFICATION
    if len(long_axes(labels.shape[1:])) >= 2:
        return Task.SEGMENTATION
    if labels.dtype.kind == "f" and labels[0].size == size and (labels % 1 > 0).mean() > 0.5:
        are_probabilities = size > 1 and np.allclose(labels.reshape(-1, size).sum(axis=1), 1)
        return Task.CLASSIFICATION if are_probabilities else Task.REGRESSION
    two_classes = reconstructs and len(np.unique(labels, axis=0)) <= 2
    return Task.ANOMALY if two_classes else Task.CLASSIFICATION


def _real_values(
    labels: NDArray[Any], stored: StoredDataset, output: TensorFacts
) -> NDArray[np.float32]:
    if not fits_shape(labels.shape[1:], output.shape):
        raise _wrong_shape(labels, output)
    try:
        with np.errstate(over="ignore"):
            values = labels.astype(np.float32).reshape(len(labels), -1)
    except ValueError as error:
        raise InputError(f"Regression needs labels that are numbers: {error}.") from error
    if not (finite := np.isfinite(values)).all():
        raise InputError(f"{stored.name_of(np.argwhere(~finite)[0][0])} has no finite label.")
    return values


def _classes(
    labels: NDArray[Any], classes: tuple[str, ...] | None, output: TensorFacts, task: Task
) -> tuple[NDArray[Any], tuple[str, ...]]:
    size = math.prod(output.shape)
    class_count = 2 if task is Task.ANOMALY else max(size, 2)  # One score tells two classes apart.
    if task is Task.ANOMALY:
        classes = classes or _anomaly_classes(labels)
    labels = _one_label_each(labels, (), class_count, output)
    if task is Task.CLASSIFICATION and size == 1 and (count := len(np.unique(labels))) > 4:
        raise InputError(
            f"The labels have {count} values, but one output tells only two classes apart. If "
            "the model predicts that value, say ",
            Setting("task", Task.REGRESSION),
            ".",
        )
    return class_indices(labels, classes, class_count)


def _masks(
    labels: NDArray[Any], classes: tuple[str, ...] | None, output: TensorFacts
) -> tuple[NDArray[Any], tuple[str, ...]]:
    shape, class_count = long_axes(output.shape[:-1]), max(output.shape[-1], 2)
    masks = np.empty((len(labels), *shape), np.min_scalar_type(-class_count))
    for start, block in blocks(labels):
        block = _one_label_each(block, shape, class_count, output)
        void = (block == _VOID_PIXEL) & (class_count <= _VOID_PIXEL)
        indices, found = class_indices(np.where(void, 0, block), classes, class_count, start)
        masks[start : start + len(block)] = np.where(void, -1, indices)
    return masks, found


def _one_label_each(
    labels: NDArray[Any], shape: tuple[int, ...], class_count: int, output: TensorFacts
) -> NDArray[Any]:
    """`shape` is that of one input's labels: none for a class, rows and columns for a mask."""
    if long_axes(labels.shape[1:]) == (*shape, class_count):
        return from_one_hot(labels.reshape(len(labels), *shape, class_count))
    if long_axes(labels.shape[1:]) != shape:
        raise _wrong_shape(labels, output)
    return labels.reshape(len(labels), *shape)


def _wrong_shape(labels: NDArray[Any], output: TensorFacts) -> InputError:
    return InputError(
        f"Each label has the shape {labels.shape[1:]}, but the model gives {output.shape}."
    )


def _anomaly_classes(labels: NDArray[Any]) -> tuple[str, ...]:
    """Class 0 must be the normal one, which sorting "anomaly" and "normal" would reverse."""
    names = {
        name.strip().casefold(): name.strip() for name in np.unique(labels).astype(str).tolist()
    }
    if labels.dtype.kind != "U" or all(map(str.isdecimal, names)):
        return _ANOMALY_CLASSES
    if "normal" not in names:
        raise InputError(
            "Name the normal class first, then the other, with ", Setting("classes"), "."
        )
    return (names.pop("normal"), *(names.values() or _ANOMALY_CLASSES[1:]))
