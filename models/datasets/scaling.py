"""Turns stored values into a model's input, and says in words how."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError, Message, Setting
from core.workload import TensorFacts
from models.datasets.options import Scaling
from models.datasets.stored import Values, blocks
from models.quantization import dequantize, integer_limits, quantize

_PIXEL_RANGES = {Scaling.UNIT: (0, 1), Scaling.SIGNED_UNIT: (-1, 1), Scaling.BYTE: (0, 255)}
_MOST_CLIPPED = 0.2
_FEWEST_CODES = 4
_ADVICE = Message(
    "Say how they become the model's input with ", Setting("scaling"), f": {', '.join(Scaling)}."
)


@dataclass(frozen=True)
class ScaledInput:
    """One of a model's inputs. Values are scaled as they are used: floats take far more memory."""

    values: Values
    tensor: TensorFacts
    scaling: Scaling
    low: float  # Of the stored values.
    high: float

    def real(self, stored: NDArray[Any]) -> NDArray[np.float32]:
        if self.scaling is Scaling.QUANTIZED:
            return dequantize(stored, self.tensor)
        real = np.asarray(stored, np.float32)
        if self.scaling in _PIXEL_RANGES:
            low, high = _PIXEL_RANGES[self.scaling]
            return np.asarray(real * np.float32((high - low) / 255) + low)
        return real

    def coded(self, stored: NDArray[Any]) -> NDArray[Any]:
        if self.scaling is Scaling.QUANTIZED:
            return stored.astype(self.tensor.dtype)
        return quantize(self.real(stored), self.tensor)[0]

    def clipped_fraction(self) -> float:
        extremes = self.real(np.array([self.low, self.high]))
        if self.scaling is Scaling.QUANTIZED or not quantize(extremes, self.tensor)[1]:
            return 0.0
        clipped = sum(
            quantize(self.real(block), self.tensor)[1] * len(block)
            for _, block in blocks(self.values)
        )
        return clipped / len(self.values)

    def description(self) -> str:
        if self.scaling is Scaling.QUANTIZED:
            return "already quantised, unchanged"
        words = "real values" if self.scaling is Scaling.REAL else f"bytes mapped to {self.scaling}"
        if self.tensor.dtype == "float32":
            return words
        scale, zero_point = self.tensor.scale, self.tensor.zero_point
        return f"{words}, quantised with scale {scale:g} and zero point {zero_point}"


def scale_input(values: Values, tensor: TensorFacts, chosen: Scaling | None) -> ScaledInput:
    extremes = np.array([(block.min(), block.max()) for _, block in blocks(values)])
    low, high = float(extremes.min()), float(extremes.max())

    def fits(dtype: str) -> bool:
        lowest, highest = integer_limits(dtype)
        is_whole = values[0].dtype.kind != "f" or all(
            (block == np.rint(block)).all() for _, block in blocks(values)
        )
        return lowest <= low and high <= highest and is_whole

    fits_tensor = tensor.dtype != "float32" and fits(tensor.dtype)
    scaling = chosen or _evident_scaling(values[0].dtype, tensor, fits_tensor)
    if scaling is Scaling.QUANTIZED and not fits_tensor:
        raise InputError(f"The inputs are not quantised values of the model's {tensor.dtype}.")
    if scaling in _PIXEL_RANGES and not fits("uint8"):
        raise InputError(Setting("scaling", scaling), " is for bytes from 0 to 255; these are not.")
    scaled = ScaledInput(values, tensor, scaling, low, high)
    if chosen is None and scaling is not Scaling.QUANTIZED and tensor.dtype != "float32":
        _check_range_is_used(scaled)
    return scaled


def _real_range(tensor: TensorFacts) -> tuple[float, float]:
    low, high = dequantize(np.array(integer_limits(tensor.dtype)), tensor)
    return float(low), float(high)


def _evident_scaling(dtype: np.dtype[Any], tensor: TensorFacts, fits_tensor: bool) -> Scaling:
    if dtype == tensor.dtype != "float32":
        return Scaling.QUANTIZED
    if dtype == np.uint8:
        for scaling, (low, high) in _PIXEL_RANGES.items():
            if tensor.dtype != "float32" and np.allclose(
                _real_range(tensor), (low, high), atol=0.01 * (high - low)
            ):
                return scaling
        raise InputError("The inputs are bytes, and the model does not give their range. ", _ADVICE)
    if tensor.dtype == "float32":
        may_be_quantized = dtype == np.int8
    else:
        differs = (tensor.scale, tensor.zero_point) != (1, 0)
        may_be_quantized = differs and dtype.kind == "i" and fits_tensor
    if may_be_quantized:
        raise InputError("The inputs are whole numbers that may be real or quantised. ", _ADVICE)
    return Scaling.REAL


def _check_range_is_used(scaled: ScaledInput) -> None:
    """Inputs on another scale than the model's would give a wrong accuracy, with no other sign."""
    extremes = np.array([scaled.low, scaled.high])
    (least, most), (first_code, last_code) = scaled.real(extremes), scaled.coded(extremes).tolist()
    flattened = last_code - first_code < _FEWEST_CODES and any(
        len(np.unique(block)) > 4 * _FEWEST_CODES for _, block in blocks(scaled.values)
    )
    if flattened or scaled.clipped_fraction() > _MOST_CLIPPED:
        low, high = _real_range(scaled.tensor)
        raise InputError(
            f"The inputs run from {least:g} to {most:g}, but the model takes {low:.4g} to "
            f"{high:.4g}. Scale them as in training, or insist with ",
            Setting("scaling", Scaling.REAL),
            ".",
        )
