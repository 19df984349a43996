"""Turns labels as they are stored into indices of the model's outputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError, Setting, suggest


def class_indices(
    labels: NDArray[Any], classes: tuple[str, ...] | None, class_count: int, first_input: int = 0
) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    """The labels as indices, and the classes' names. `class_count` is the model's."""
    if classes is not None and not len(classes) == len(set(classes)) == class_count:
        raise InputError(
            f"The dataset has {len(set(classes))} classes, but the model tells {class_count} apart."
        )
    if labels.dtype.kind == "U":
        labels = np.strings.strip(labels)
        _refuse_missing((labels == "") | (labels == "nan"))
        if not np.strings.isdecimal(labels).all() or set(labels.flat) <= set(classes or ()):
            return _from_names(labels, classes, class_count)
        if classes is None:
            _refuse_two_orders(labels)
    numbers = labels.astype(np.float64)
    _refuse_missing(np.isnan(numbers))
    if classes and all(name.isdecimal() for name in classes):  # Such as --classes 1,2,3.
        distinct, positions = np.unique(numbers, return_inverse=True)
        names = np.array([f"{number:.15g}" for number in distinct])
        if set(names) <= set(classes):
            return _from_names(names[positions], classes, class_count)
    wrong = (numbers != np.rint(numbers)) | (numbers < 0) | (numbers >= class_count)
    if wrong.any():
        place = np.argwhere(wrong)[0]
        raise InputError(
            f"Input {first_input + place[0]} has the label {numbers[tuple(place)]:g}, but the "
            f"model's classes are 0 to {class_count - 1}."
        )
    return numbers.astype(np.int32), classes or tuple(map(str, range(class_count)))


def from_one_hot(labels: NDArray[Any]) -> NDArray[np.int64]:
    _refuse_missing(((labels == 1).sum(axis=-1) != 1) | ((labels != 0).sum(axis=-1) != 1))
    return np.asarray(labels.argmax(axis=-1), np.int64)


def _refuse_missing(missing: NDArray[np.bool_]) -> None:
    if missing.any():
        raise InputError(
            f"Input {np.argwhere(missing)[0][0]} (counting from 0) has no single label. "
            "Label it or remove it."
        )


def _refuse_two_orders(labels: NDArray[np.str_]) -> None:
    names = np.unique(labels).tolist()
    if names != sorted(names, key=int):
        raise InputError(
            'The classes are numbers written as text, which Keras sorts with "10" before "2". '
            "List them in the order of the model's outputs with ",
            Setting("classes"),
            ".",
        )


def _from_names(
    labels: NDArray[np.str_], classes: tuple[str, ...] | None, class_count: int
) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    distinct, positions = np.unique(labels, return_inverse=True)
    names = distinct.tolist()
    if classes is None:
        # Keras and scikit-learn train with sorted classes. One stray capital must not move a
        # class, so case is ignored, and a class is spelt as most of its labels spell it.
        by_count = np.argsort(np.bincount(positions.ravel()), kind="stable")
        spellings = {names[index].casefold(): names[index] for index in by_count}
        classes = tuple(spellings[key] for key in sorted(spellings))
        if len(classes) != class_count:
            raise InputError(
                f"The dataset has {len(classes)} classes, but the model tells {class_count} apart. "
                f"They begin {', '.join(map(repr, classes[:12]))}. "
                "List the model's classes in order with ",
                Setting("classes"),
                ".",
            )
    index_of = {name.casefold(): index for index, name in enumerate(classes)}
    index_of |= {name: index for index, name in enumerate(classes)}
    indices = []
    for name in names:
        if (index := index_of.get(name, index_of.get(name.casefold()))) is None:
            raise InputError(f'The label "{name}" is not a class. {suggest(name, classes)}')
        indices.append(index)
    return np.array(indices, np.int32)[positions], classes
