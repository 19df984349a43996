"""Between a tensor's stored integers and the real values that they stand for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.workload import TensorFacts


def integer_limits(dtype: str) -> tuple[int, int]:
    return (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def dequantize(stored: NDArray[Any], tensor: TensorFacts) -> NDArray[np.float32]:
    return (stored.astype(np.float32) - tensor.zero_point) * np.float32(tensor.scale)


def quantize(real: NDArray[np.float32], tensor: TensorFacts) -> tuple[NDArray[Any], float]:
    """The tensor's values, and the fraction of them that had to be clipped to its range."""
    if tensor.dtype == "float32":
        return real, 0.0
    steps = real / np.float32(tensor.scale)
    # Halves round away from zero, as in TensorFlow Lite's QUANTIZE.
    codes = np.trunc(steps + np.copysign(np.float32(0.5), steps)) + tensor.zero_point
    lowest, highest = integer_limits(tensor.dtype)
    # One code over is the top of a symmetric range, such as +1.0 in steps of 1/128.
    clipped = (codes < lowest - 1) | (codes > highest + 1)
    return np.clip(codes, lowest, highest).astype(tensor.dtype), float(clipped.mean())


def reconstruction_error(real_input: NDArray[Any], real_output: NDArray[Any]) -> float:
    """An autoencoder's anomaly score: the mean squared difference."""
    return float(np.square(real_input.ravel() - real_output.ravel(), dtype=np.float64).mean())
