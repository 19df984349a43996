"""Convolutions and matrix products. The kernel is chosen by the layer's shape and type."""

import math
from dataclasses import replace
from itertools import product, takewhile

import numpy as np

from firmware.compiler.activations import UNBOUNDED, clamp_step, fused_activation, fused_bounds
from firmware.compiler.fixed_point import Multiplier
from firmware.compiler.operands import (
    MAX_IMAGES,
    NUMBERS,
    checked,
    ends,
    only_output,
    operand,
    option,
    optional_operand,
    require,
    require_batch,
    require_shape,
    temporary,
)
from firmware.compiler.steps import Kernel, Layer, Step, TensorView
from firmware.compiler.views import StridedView, copy_into, copy_step, zeroing_step
from firmware.compiler.weights import FilterBank, packed_filters, packed_matrix, row_terms
from firmware.compiler.windows import MAX_REACH, WindowAxis, for_each_image, window_axes
from models.graph_nodes import Operator, Tensor

TILE_PIXELS = 4
MAX_INT16_DEPTHWISE_TAPS = 496  # More could overflow the kernel's int32 sum.

_Bounds = tuple[float, float]


def _filter_bank(operator: Operator, source: Tensor, rank: int, axis: int = 0) -> FilterBank:
    return FilterBank.read(source, operand(operator, 1), optional_operand(operator, 2), rank, axis)


def dense_step(bank: FilterBank, source: Tensor, output: Tensor) -> Step:
    """For one row of inputs. int8 inputs may give int16 outputs."""
    matrix = bank.weights.reshape(len(bank), -1)
    inputs, weights = matrix.shape[1], packed_matrix(matrix, source.dtype)
    if source.dtype == "float32":
        return Step(Kernel.DENSE_F32, (inputs, len(bank)), second=weights, channels=bank.biases)
    if source.dtype == "int16":
        wide = bank.wide_channels(source.scale, output.scale)
        sizes = (row_terms(inputs, "int16"), len(bank))
        return Step(Kernel.DENSE_S16, sizes, second=weights, channels=wide)
    scales = [multiplier.words for multiplier in bank.multipliers(source.scale, output.scale)]
    channels = np.concatenate([bank.folded_biases(source.zero_point), np.ravel(scales)])
    parameters = (inputs, len(bank), len(scales), output.element_bytes, output.zero_point)
    return Step(Kernel.DENSE_S8, parameters, second=weights, channels=channels.astype(np.int32))


def _trimmed(
    bank: FilterBank, y: WindowAxis, x: WindowAxis
) -> tuple[FilterBank, WindowAxis, WindowAxis]:
    (y, rows), (x, columns) = y.trimmed(), x.trimmed()
    return bank.with_weights(bank.weights[:, rows, columns]), y, x


def _convolution_steps(
    bank: FilterBank, y: WindowAxis, x: WindowAxis, source: Tensor, output: Tensor, bounds: _Bounds
) -> list[Step]:
    """For weights of [channel, row, column, depth]. Only float32 outputs are kept in `bounds`."""
    bank, y, x = _trimmed(bank, y, x)
    images = source.size // (y.input * x.input * bank.weights.shape[3])
    if y.is_pointwise and x.is_pointwise:  # As one long row, so that no tile straddles two.
        pixels, images = source.size // bank.weights.shape[3], 1
        require(pixels < MAX_REACH, "has too large an input")
        y, x = WindowAxis(), WindowAxis(pixels, pixels)
    elif x.takes_all_at_once:  # Each row of the image is then one pixel of a single row.
        bank = bank.with_weights(bank.weights.reshape(len(bank), 1, y.taps, -1))
        y, x = WindowAxis(), y
    if images == 1 and y.takes_all_at_once and x.takes_all_at_once:
        steps = for_each_image(dense_step(bank, source, output), source, output, 1)
        if output.dtype == "float32" and bounds != UNBOUNDED:
            steps.append(clamp_step(bounds, output, output))
        return steps
    steps = []
    if _is_worth_padding(y, x, bank.weights.shape[3], len(bank)):
        view = StridedView.of(source, (images, y.input, x.input, bank.weights.shape[3]))
        source = temporary(source, (images, y.padded_length, x.padded_length, view.shape[3]))
        inside = (slice(axis.padding, axis.padding + axis.input) for axis in (y, x))
        steps = [zeroing_step(source), copy_step(view, StridedView.of(source)[:, *inside])]
        y, x = (axis._replace(input=axis.padded_length, padding=0) for axis in (y, x))
    step = _patches_step(bank, y, x, source, output, bounds)
    return [*steps, *for_each_image(step, source, output, images)]


def _is_worth_padding(y: WindowAxis, x: WindowAxis, depth: int, channels: int) -> bool:
    """Windows that overhang are slow to lay out. A thin input is cheap to copy with a border."""
    plain_share = y.inner_outputs * x.inner_outputs / (y.output * x.output)
    padded_size = y.padded_length * x.padded_length * depth
    return plain_share < 0.9 and padded_size <= y.output * x.output * channels / 4


def _patches_step(
    bank: FilterBank, y: WindowAxis, x: WindowAxis, source: Tensor, output: Tensor, bounds: _Bounds
) -> Step:
    rows = bank.weights.reshape(len(bank), y.taps, -1)
    parameters: tuple[float, ...]
    if source.dtype == "float32":
        kernel, parameters, channels = Kernel.CONV_F32, bounds, bank.biases
    elif source.dtype == "int16":
        kernel, parameters = Kernel.CONV_S16, ()
        channels = bank.wide_channels(source.scale, output.scale)
    else:
        kernel, channels = Kernel.CONV_S8, bank.channels(source.scale, output.scale)
        quick_channels = len(list(takewhile(lambda power: power < 0, channels[:, 2])))
        parameters = (source.zero_point, output.zero_point, quick_channels // 2)
    # Each patch has a term to spare, and room to gather a row that is not one run of the input.
    words = y.taps * row_terms(rows.shape[2], source.dtype) + 1
    if y.overhangs or x.overhangs or x.dilation > 1:
        words += -(-rows.shape[2] * source.element_bytes // 4)
    return Step(
        kernel,
        (*y, *x, bank.weights.shape[3], len(bank), *parameters),
        second=packed_filters(rows, source.dtype),
        channels=channels,
        scratch_bytes=4 * words * (1 if y.output * x.output < TILE_PIXELS else TILE_PIXELS),
    )


def _activated(operator: Operator, steps: list[Step], *may_overwrite: Tensor) -> Layer:
    """The float32 kernels have applied the activation themselves."""
    output = only_output(operator)
    activation = () if output.dtype == "float32" else fused_activation(operator, output)
    return Layer((*steps, *activation), may_overwrite=may_overwrite)


def convolution(operator: Operator) -> Layer:
    source, output = ends(operator)
    bank, bounds = _filter_bank(operator, source, 4), fused_bounds(operator)
    y, x = window_axes(operator, source, output, bank.weights.shape[1:3], len(bank))
    depth = bank.weights.shape[3]
    groups, remainder = divmod(source.shape[3], depth)
    require(remainder == 0 and len(bank) % groups == 0, "has weights of another depth")
    if groups == 1:
        return _activated(operator, _convolution_steps(bank, y, x, source, output, bounds))
    width, steps = len(bank) // groups, []
    taken = temporary(source, (*source.shape[:3], depth))
    given = temporary(output, (*output.shape[:3], width))
    for group in range(groups):
        inputs, channels = (slice(group * n, (group + 1) * n) for n in (depth, width))
        steps.append(copy_into(StridedView.of(source)[..., inputs], taken))
        steps += _convolution_steps(bank.part(channels), y, x, taken, given, bounds)
        steps.append(copy_step(StridedView.of(given), StridedView.of(output)[..., channels]))
    return _activated(operator, steps)


def _phase(forward: WindowAxis, phase: int) -> tuple[WindowAxis, list[int]]:
    """The outputs of a transposed convolution whose position is `phase` modulo the stride.

    They are a plain convolution of the input. Returns its axis, and which of the filter's taps it
    uses, in order. A tap past the filter's end stands for a weight of zero.
    """
    ahead, first_tap = divmod(phase + forward.padding, forward.stride)
    count = max(len(range(first_tap, forward.taps, forward.stride)), ahead + 1)
    taps = [min(first_tap + n * forward.stride, forward.taps) for n in reversed(range(count))]
    outputs = len(range(phase, forward.input, forward.stride))
    return WindowAxis(forward.output, outputs, count, padding=count - 1 - ahead), taps


def transposed_convolution(operator: Operator) -> Layer:
    source = checked(operand(operator, 2), NUMBERS)
    output, bounds = checked(only_output(operator), [source.dtype]), fused_bounds(operator)
    bank = FilterBank.read(source, operand(operator, 1), optional_operand(operator, 3), 4)
    # It undoes the geometry of a convolution from its output to its input.
    y, x = window_axes(operator, output, source, bank.weights.shape[1:3], bank.weights.shape[3])
    require_shape(output, (*output.shape[:3], len(bank)))
    rows, columns = min(y.stride, y.input), min(x.stride, x.input)
    require(rows * columns <= MAX_IMAGES, "has too long a stride")
    weights = np.pad(bank.weights, [(0, 0), (0, 1), (0, 1), (0, 0)])
    images, steps = source.shape[0], []
    phases: dict[tuple[int, ...], Tensor] = {}
    for row, column in product(range(rows), range(columns)):
        (phase_y, y_taps), (phase_x, x_taps) = _phase(y, row), _phase(x, column)
        shape = (images, phase_y.output, phase_x.output, len(bank))
        given = phases.setdefault(shape, temporary(output, shape))
        phase_bank = bank.with_weights(weights[:, y_taps][:, :, x_taps])
        steps += _convolution_steps(phase_bank, phase_y, phase_x, source, given, bounds)
        places = StridedView.of(output)[:, row :: y.stride, column :: x.stride]
        steps.append(copy_step(StridedView.of(given), places))
    return _activated(operator, steps)


def depthwise_convolution(operator: Operator) -> Layer:
    source, output = ends(operator)
    bank, bounds = _filter_bank(operator, source, 4, axis=3), fused_bounds(operator)
    y, x = window_axes(operator, source, output, bank.weights.shape[2:], len(bank))
    depth = source.shape[3]
    require(bank.weights.shape[1] == 1 and len(bank) % depth == 0, "has weights of another depth")
    bank = bank.with_weights(bank.weights[:, 0, :, :, np.newaxis])
    if depth == 1 and len(bank) > 1:  # Every filter then sees the whole input.
        return _activated(operator, _convolution_steps(bank, y, x, source, output, bounds))
    if (y.taps, x.taps) != (3, 3):  # That size has a quicker kernel.
        bank, y, x = _trimmed(bank, y, x)
    # A column is stored as a row is, and the kernels are quickest along rows.
    if x == WindowAxis():
        bank, y, x = bank.with_weights(bank.weights.swapaxes(1, 2)), x, y
    step = _planes_step(bank, y, x, source, output, bounds)
    steps = for_each_image(step, source, output, source.shape[0])
    return _activated(operator, steps, *[source] * (source.shape == output.shape))


def _planes_step(
    bank: FilterBank, y: WindowAxis, x: WindowAxis, source: Tensor, output: Tensor, bounds: _Bounds
) -> Step:
    # An int16 plane with rows of whole words, and an offset and a pair of weights for each word.
    words = y.padded_length * -(-x.padded_length // 2)
    words += 2 * y.taps * (x.taps if x.dilation > 1 else -(-x.taps // 2))
    parameters: tuple[float, ...]
    if source.dtype == "float32":
        kernel, parameters, channels = Kernel.DEPTHWISE_F32, bounds, bank.biases
        words = y.padded_length * x.padded_length
    elif source.dtype == "int16":
        require(y.taps * x.taps <= MAX_INT16_DEPTHWISE_TAPS, "has too large a filter for int16")
        kernel, parameters = Kernel.DEPTHWISE_S16, ()
        channels = bank.wide_channels(source.scale, output.scale)
    else:
        kernel, parameters = Kernel.DEPTHWISE_S8, (source.zero_point, output.zero_point)
        folded = replace(bank, biases=bank.folded_biases(source.zero_point))
        channels = folded.channels(source.scale, output.scale)
    parameters = (*y, *x, source.shape[3], len(bank), *parameters)
    return Step(kernel, parameters, second=bank.weights, channels=channels, scratch_bytes=4 * words)


def _product_steps(
    bank: FilterBank, source: Tensor, output: Tensor, bounds: _Bounds = UNBOUNDED
) -> list[Step]:
    """Each row of the input, times weights of [unit, input]."""
    units, inputs = bank.weights.shape
    rows, remainder = divmod(source.size, inputs)
    require(
        remainder == 0 and output.size == rows * units,
        f"has weights of shape {[units, inputs]}, which suit neither its input nor its output",
    )
    filters = bank.with_weights(bank.weights.reshape(units, 1, 1, inputs))
    return _convolution_steps(filters, WindowAxis(), WindowAxis(), source, output, bounds)


def fully_connected(operator: Operator) -> Layer:
    source, output = ends(operator)
    require(option(operator, "weightsFormat") == 0, "has shuffled weights")
    bank = _filter_bank(operator, source, 2)
    return _activated(operator, _product_steps(bank, source, output, fused_bounds(operator)))


def matrix_product(operator: Operator) -> Layer:
    """BATCH_MATMUL. The kernel wants the summed axis last in both operands."""
    source, output = ends(operator)
    second, steps = operand(operator, 1), []
    require(min(len(source.shape), len(second.shape)) >= 2, "has an operand that is no matrix")

    def summed_axis_last(tensor: Tensor, swaps: bool) -> Tensor:
        if not swaps:
            return tensor
        rank = len(tensor.shape)
        view = StridedView.of(tensor).transposed(*range(rank - 2), rank - 1, rank - 2)
        swapped = temporary(tensor, view.shape)
        steps.append(copy_into(view, swapped))
        return swapped

    left = summed_axis_last(source, option(operator, "adjX"))
    swaps_right = not option(operator, "adjY")
    is_weights = second.constant and second.dtype != "int16" and not any(second.zero_points)
    if is_weights and len(second.shape) == 2:
        bank = FilterBank.read(source, second, None, 2, axis=int(swaps_right))
        return Layer((*steps, *_product_steps(bank, left, output)))
    right = summed_axis_last(checked(second, [source.dtype]), swaps_right)
    (rows, depth), columns, batch = left.shape[-2:], right.shape[-2], output.shape[:-2]
    require_shape(output, (*batch, rows, columns))
    require_batch(math.prod(batch))
    require(right.shape[-1] == depth, "has operands that do not match")
    tensors = (left, output, right)
    views = [StridedView.of(t).broadcast((*batch, *t.shape[-2:])) for t in tensors]
    scale = Multiplier.of(left.scale * right.scale / output.scale)
    wide = scale.wide_words(0) if output.dtype == "int16" else (0, 0, 0, 0)
    zero_points = (left.zero_point, right.zero_point, output.zero_point)
    parameters = (rows, columns, depth, output.element_bytes, *zero_points, *scale.words, *wide)
    for index in np.ndindex(*batch):
        a, c, b = (TensorView(v.tensor, v[index].offset * output.element_bytes) for v in views)
        steps.append(Step(Kernel.MATMUL, parameters, a, c, b))
    return Layer(tuple(steps))
