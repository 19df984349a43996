"""Layers with weights or a sliding window. Each kernel's C file gives the layout it reads."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firmware.compiler.activations import fused_activation
from firmware.compiler.fixed_point import Multiplier
from firmware.compiler.operands import (
    MAX_IMAGES,
    constant_values,
    ends,
    operand,
    option,
    optional_operand,
    require,
    require_same_scale,
    require_shape,
)
from firmware.compiler.steps import Kernel, Layer, Step, TensorView
from models.graph_nodes import Operator

MAX_REACH = 2**24
CONV_TILE_PIXELS = 4
DENSE_GROUP_UNITS = 4
_SAME, _VALID = 0, 1


class _Axis(NamedTuple):
    """The runtime's mj_axis."""

    input: int
    output: int
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    padding: int = 0

    @property
    def reach(self) -> int:
        """From the first tap of the first output to the last of the last."""
        return (self.output - 1) * self.stride + (self.taps - 1) * self.dilation + 1

    @property
    def padded_length(self) -> int:
        return max(self.reach, self.padding + self.input)


def _axis(operator: Operator, letter: str, length: int, taps: int) -> _Axis:
    stride, padding = option(operator, f"stride{letter}"), option(operator, "padding")
    dilation = operator.options.get(f"dilation{letter}Factor", 1)
    require(min(taps, stride, dilation) > 0 and padding in (_SAME, _VALID), "has no valid window")
    starts = length if padding == _SAME else length - (taps - 1) * dilation
    axis = _Axis(length, -(-starts // stride), taps, stride, dilation)
    require(max(length, axis.output * stride, taps * dilation) < MAX_REACH, "has too wide a window")
    return axis._replace(padding=max(axis.reach - length, 0) // 2)


def _axes(operator: Operator, taps: tuple[int, ...], channels: int) -> tuple[_Axis, _Axis]:
    source, output = ends(operator)
    require(len(source.shape) == 4, "has an input that is not a batch of images")
    images, height, width, _ = source.shape
    require(height * width < MAX_REACH, "has too large an image")
    require(images <= MAX_IMAGES, f"has a batch of more than {MAX_IMAGES:,}")
    y, x = _axis(operator, "H", height, taps[0]), _axis(operator, "W", width, taps[1])
    require_shape(output, (images, y.output, x.output, channels))
    return y, x


def _sliding_layer(operator: Operator, y: _Axis, x: _Axis, step: Step) -> Layer:
    """Puts the window before the step's own parameters, and repeats it for each image."""
    source, output = ends(operator)
    images = source.shape[0]
    steps = [
        replace(
            step,
            parameters=(*y, *x, source.shape[3], output.shape[3], *step.parameters),
            input=TensorView(source, image * source.size_bytes // images),
            output=TensorView(output, image * output.size_bytes // images),
        )
        for image in range(images)
    ]
    return Layer((*steps, *fused_activation(operator, output)), output)


def _weights(operator: Operator, rank: int) -> NDArray[Any]:
    dtype, tensor = ends(operator)[0].dtype, operand(operator, 1)
    require(
        (dtype, tensor.dtype) != ("float32", "int8"),
        "has int8 weights but float32 activations (dynamic-range quantisation)",
    )
    weights = constant_values(tensor, "weights", [dtype])
    require(weights.ndim == rank, f"has weights of shape {list(weights.shape)}")
    return weights


def _biases(operator: Operator, channels: int) -> NDArray[Any]:
    dtype = "float32" if operator.outputs[0].dtype == "float32" else "int32"
    tensor = optional_operand(operator, 2)
    if tensor is None:
        return np.zeros(channels, dtype)
    require(tensor.size == channels, f"has {tensor.size} biases for {channels} channels")
    return constant_values(tensor, "biases", [dtype]).ravel()


def _scales(operator: Operator, channel_axis: int) -> NDArray[np.int64]:
    """The runtime's mj_scale from sum to output: one for all channels, or one each."""
    (source, output), weights = ends(operator), operand(operator, 1)
    count = len(weights.scales)
    per_channel = count == weights.shape[channel_axis] and weights.quantized_axis == channel_axis
    require(count == 1 or per_channel, "has weights that are not scaled by output channel")
    require(not any(weights.zero_points), "has weights whose zero point is not 0")
    multipliers = (source.scale * scale / output.scale for scale in weights.scales)
    return np.array([Multiplier.of(real).words for real in multipliers], np.int64)


def _folded_biases(operator: Operator, weights: NDArray[np.int8]) -> NDArray[np.int64]:
    """For kernels that multiply stored inputs, zero point and all. Channels come first."""
    sums: NDArray[np.int64] = weights.reshape(len(weights), -1).sum(axis=1, dtype=np.int64)
    return _biases(operator, len(weights)).astype(np.int64) - operand(operator, 0).zero_point * sums


def _channels(operator: Operator, channel_axis: int, biases: NDArray[Any]) -> NDArray[np.int32]:
    """The runtime's mj_channel of each output channel."""
    scales = np.broadcast_to(_scales(operator, channel_axis), (len(biases), 2))
    return np.column_stack([biases, scales]).astype(np.int32)


def _padded(values: NDArray[Any], axis: int, multiple: int) -> NDArray[Any]:
    widths = [(0, 0)] * values.ndim
    widths[axis] = (0, -values.shape[axis] % multiple)
    return np.pad(values, widths)


def convolution(operator: Operator) -> Layer:
    source, output = ends(operator)
    weights = _weights(operator, 4)
    channels, height, width, depth = weights.shape
    y, x = _axes(operator, (height, width), channels)
    require(depth == source.shape[3], "is a grouped convolution")
    if all((axis.taps, axis.stride) == (1, 1) for axis in (y, x)):
        pixels = y.input * x.input  # As one long row, so that no tile straddles two.
        y, x = _Axis(1, 1), _Axis(pixels, pixels)
    if source.dtype == "float32":
        step = Step(Kernel.CONV_F32, second=weights, channels=_biases(operator, channels))
        return _sliding_layer(operator, y, x, step)
    rows = _padded(_padded(weights.reshape(channels, height, -1), 2, 4), 0, 2)
    row_bytes = rows.shape[2]
    # Pairs of channels, quads, and within a quad the even weights before the odd.
    interleaved = rows.reshape(len(rows) // 2, 2, -1, 2, 2).transpose(0, 2, 4, 3, 1)
    step = Step(
        Kernel.CONV_S8,
        (source.zero_point, output.zero_point),
        second=interleaved,
        channels=_padded(_channels(operator, 0, _biases(operator, channels)), 0, 2),
        scratch_bytes=CONV_TILE_PIXELS * height * row_bytes * 2 + row_bytes,
    )
    return _sliding_layer(operator, y, x, step)


def depthwise_convolution(operator: Operator) -> Layer:
    source, output = ends(operator)
    weights = _weights(operator, 4)
    channels = weights.shape[3]
    y, x = _axes(operator, weights.shape[1:3], channels)
    require(len(weights) == 1 and channels % source.shape[3] == 0, "has weights of another depth")
    by_channel = weights[0].transpose(2, 0, 1)
    if source.dtype == "float32":
        step = Step(Kernel.DEPTHWISE_F32, second=by_channel, channels=_biases(operator, channels))
        return _sliding_layer(operator, y, x, step)
    step = Step(
        Kernel.DEPTHWISE_S8,
        (source.zero_point, output.zero_point),
        second=by_channel,
        channels=_channels(operator, 3, _folded_biases(operator, by_channel)),
        scratch_bytes=y.padded_length * x.padded_length * 2,
    )
    layer = _sliding_layer(operator, y, x, step)
    return replace(layer, may_overwrite=(source,)) if source.shape == output.shape else layer


def pool(operator: Operator) -> Layer:
    source, output = ends(operator)
    require_same_scale(source, output)
    taps = option(operator, "filterHeight"), option(operator, "filterWidth")
    y, x = _axes(operator, taps, source.shape[-1] if source.shape else 0)
    kernel = Kernel.POOL_F32 if source.dtype == "float32" else Kernel.POOL_S8
    return _sliding_layer(operator, y, x, Step(kernel, (int(operator.kind == "MAX_POOL_2D"),)))


def fully_connected(operator: Operator) -> Layer:
    source, output = ends(operator)
    weights = _weights(operator, 2)
    require(option(operator, "weightsFormat") == 0, "has shuffled weights")
    units, inputs = weights.shape
    rows, remainder = divmod(source.size, inputs)
    require(
        remainder == 0 and output.size == rows * units and rows < MAX_REACH,
        f"has weights of shape {[units, inputs]}, which suit neither its input nor its output",
    )
    if source.dtype == "float32":
        window = (*_Axis(1, 1), *_Axis(rows, rows), inputs, units)
        step = Step(Kernel.CONV_F32, window, second=weights, channels=_biases(operator, units))
    else:
        step = _dense_step(operator, weights, rows)
    step = replace(step, input=TensorView(source), output=TensorView(output))
    return Layer((step, *fused_activation(operator, output)), output)


def _dense_step(operator: Operator, weights: NDArray[np.int8], rows: int) -> Step:
    units, inputs = weights.shape
    scales = _scales(operator, 0)
    biases = _folded_biases(operator, weights)
    padded = _padded(weights, 1, 4)
    grouped = units - units % DENSE_GROUP_UNITS
    groups = padded[:grouped].reshape(-1, DENSE_GROUP_UNITS, padded.shape[1] // 4, 4)
    return Step(
        Kernel.DENSE_S8,
        (rows, inputs, units, len(scales), operator.outputs[0].zero_point),
        second=np.concatenate([groups.swapaxes(1, 2).ravel(), padded[grouped:].ravel()]),
        channels=np.concatenate([biases, scales.ravel()]).astype(np.int32),
    )
