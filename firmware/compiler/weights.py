"""A layer's weights, biases and scales, and the orders in which the kernels read them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firmware.compiler.fixed_point import Multiplier
from firmware.compiler.operands import constant_values, require
from models.graph_nodes import Tensor

GROUP_UNITS = 4
_BIAS_TYPES = {"int8": "int32", "int16": "int64", "float32": "float32"}


@dataclass(frozen=True)
class FilterBank:
    weights: NDArray[Any]  # The first axis is the output channel.
    biases: NDArray[Any]
    scales: tuple[float, ...]  # Of the weights: one for all channels, or one each.

    @classmethod
    def read(
        cls, source: Tensor, weights: Tensor, biases: Tensor | None, rank: int, axis: int = 0
    ) -> Self:
        """`axis` is that of the weights' output channels."""
        is_float = source.dtype == "float32"
        values = constant_values(weights, "weights", ["float32" if is_float else "int8"])
        require(values.ndim == rank and values.size, f"has weights of shape {list(values.shape)}")
        channels, count = values.shape[axis], len(weights.scales)
        if not is_float:
            per_channel = count == channels and weights.quantized_axis == axis
            require(count == 1 or per_channel, "has weights that are not scaled by output channel")
            require(not any(weights.zero_points), "has weights whose zero point is not 0")
        bias_values = np.zeros(channels, _BIAS_TYPES[source.dtype])
        if biases:
            require(biases.size == channels, f"has {biases.size} biases for {channels} channels")
            bias_values = constant_values(biases, "biases", [_BIAS_TYPES[source.dtype]]).ravel()
        return cls(np.moveaxis(values, axis, 0), bias_values, weights.scales)

    def __len__(self) -> int:
        return len(self.weights)

    def part(self, channels: slice) -> Self:
        scales = self.scales[channels] if len(self.scales) > 1 else self.scales
        return type(self)(self.weights[channels], self.biases[channels], scales)

    def with_weights(self, weights: NDArray[Any]) -> Self:
        return replace(self, weights=weights)

    def folded_biases(self, zero_point: int) -> NDArray[np.int32]:
        """For the int8 kernels that multiply stored inputs, zero point and all."""
        sums = self.weights.reshape(len(self), -1).sum(axis=1, dtype=np.int64)
        biases: NDArray[np.int32] = (self.biases - zero_point * sums).astype(np.int32)
        return biases

    def multipliers(self, source_scale: float, output_scale: float) -> list[Multiplier]:
        return [Multiplier.of(source_scale * scale / output_scale) for scale in self.scales]

    def channels(self, source_scale: float, output_scale: float) -> NDArray[np.int32]:
        """The runtime's mj_channel of each output channel."""
        words = [multiplier.words for multiplier in self.multipliers(source_scale, output_scale)]
        scales = np.broadcast_to(words, (len(self), 2))
        return np.column_stack([self.biases, scales]).astype(np.int32)

    def wide_channels(self, source_scale: float, output_scale: float) -> NDArray[np.uint32]:
        """The runtime's mj_wide_channel of each output channel."""
        multipliers = self.multipliers(source_scale, output_scale)
        multipliers *= len(self) // len(multipliers)
        words = map(Multiplier.wide_words, multipliers, self.biases.tolist())
        return np.array(list(words), np.uint32)


def _padded(values: NDArray[Any], axis: int, multiple: int) -> NDArray[Any]:
    widths = [(0, 0)] * values.ndim
    widths[axis] = (0, -values.shape[axis] % multiple)
    return np.pad(values, widths)


def row_terms(length: int, dtype: str) -> int:
    """The words that a row of this many inputs takes in a patch."""
    if dtype == "int8":
        return 2 * -(-length // 4) - (length % 4 == 1)
    return length if dtype == "float32" else -(-length // 2)


def packed_matrix(matrix: NDArray[Any], dtype: str) -> NDArray[Any]:
    """Weights of [unit, input] for inputs of this type, as dense.h lays them out."""
    if dtype == "int16":
        return packed_filters(matrix[:, np.newaxis], dtype)
    words = matrix if dtype == "float32" else _padded(matrix, 1, 4).copy().view(np.uint32)
    grouped = len(words) - len(words) % GROUP_UNITS
    groups = words[:grouped].reshape(-1, GROUP_UNITS, words.shape[1]).swapaxes(1, 2)
    return np.concatenate([groups.ravel(), words[grouped:].ravel()])


def packed_filters(rows: NDArray[Any], dtype: str) -> NDArray[Any]:
    """Weights of [channel, row, input] for inputs of this type, as products.h lays them out."""
    channels, height, length = rows.shape
    if dtype == "float32":
        return packed_matrix(rows.reshape(channels, -1), dtype)
    rows = _padded(_padded(rows, 0, 2), 2, 4)
    if dtype == "int8":  # A quad a b c d of inputs is widened to a c and b d.
        rows = rows.reshape(len(rows), height, -1, 2, 2).swapaxes(3, 4)
    terms = rows.reshape(len(rows), height, -1, 2)[:, :, : row_terms(length, dtype)]
    return terms.reshape(len(rows) // 2, 2, -1).swapaxes(1, 2).ravel()
