"""Checks that a converted model gives what its original gives."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from models.host import HostModel, Tensors

_SIZES = (0.1, 1.0, 1.0, 1.0, 10.0, 100.0)  # Models take inputs of any of these sizes.
_PROBE_LENGTH = 65_521  # A prime, so that no image has a row or a channel that repeats.
_TOLERANCE = 1e-3  # Of the largest output. Sums in another order differ by about 1e-6.
_SMALLEST_PROBABILITY = 1e-12


def probe_values() -> NDArray[np.float32]:
    """A row of seeded random values for each trial, to be repeated to the size of an input."""
    values = np.random.default_rng(0).standard_normal((len(_SIZES), _PROBE_LENGTH), np.float32)
    values[1::2] = np.abs(values[1::2]) / 2  # Like pixels.
    return values * np.array(_SIZES, np.float32)[:, None]


def check_conversion(
    source: Path,
    converted: Path,
    trials: Sequence[tuple[Tensors, Tensors]],
    is_stream: bool = False,
) -> None:
    """Each trial is the original's inputs and outputs. With `is_stream`, state is carried on."""
    host = HostModel(converted)
    for inputs, expected in trials:
        for wanted, found in zip(expected, host.run(inputs, is_stream), strict=True):
            if not floats_agree(wanted, found):
                raise differing_conversion(source)


def differing_conversion(source: Path) -> InputError:
    return InputError(
        f"The conversion of {source} gives other outputs than the original, so it is not used. "
        "Convert the model to .tflite with the tool that trained it."
    )


def floats_agree(wanted: NDArray[Any], found: NDArray[Any]) -> bool:
    if wanted.size != found.size:
        return False
    wanted, found = wanted.ravel().astype(np.float64), found.ravel().astype(np.float64)
    largest = np.abs(wanted).max(initial=0, where=np.isfinite(wanted))
    if not np.allclose(found, wanted, rtol=0, atol=_TOLERANCE * largest + 1e-6, equal_nan=True):
        return False
    if wanted.size == 1 or wanted.min() < 0 or not np.isclose(wanted.sum(), 1):
        return True
    # On noise a softmax is often sure of one class, and a fault shows only in the small scores.
    return bool(np.allclose(found, wanted, rtol=0.05, atol=_SMALLEST_PROBABILITY))
