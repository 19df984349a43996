"""Operators that move values, or only rename them, and compute nothing."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, product

import numpy as np

from core.workload import DTYPES
from firmware.compiler.activations import fused_activation
from firmware.compiler.operands import (
    MAX_IMAGES,
    checked_axis,
    constant_integers,
    constant_values,
    only_output,
    operand,
    option,
    optional_operand,
    require,
    require_same_scale,
    require_shape,
    well_formed,
)
from firmware.compiler.steps import Kernel, Layer, Operand, Step, TensorView, mapping_step
from firmware.compiler.views import (
    ALL,
    StridedView,
    copy_into,
    copy_step,
    fill_step,
    repeated_word,
    zeroing_step,
)
from models.graph_nodes import Operator, Tensor
from models.graph_shapes import slice_index, strided_slice_index


def _alike(source: Tensor, output: Tensor) -> Tensor:
    """The output, if it is of the source's type. Values are moved as stored, as in TFLM."""
    return well_formed(output, [well_formed(source, DTYPES).dtype])


def moved_ends(operator: Operator) -> tuple[Tensor, Tensor]:
    source = operand(operator, 0)
    return source, _alike(source, only_output(operator))


def taking(view: StridedView, output: Tensor) -> Layer:
    """The layer whose output holds the values of the view."""
    source, step = view.tensor, copy_into(view, output)
    if view.is_whole and not (source.constant or source.variable):
        return Layer(renames=(source, output))
    return Layer((step,))


def reshape(operator: Operator) -> Layer:
    """The file gives the new shape with the output, so the operator's own is not needed."""
    source, output = moved_ends(operator)
    require(source.size == output.size, "has a shape that is only known at run time")
    return taking(StridedView.of(source), output)


def strided_slice(operator: Operator) -> Layer:
    source, output = moved_ends(operator)
    bounds = [np.array(constant_integers(operator, position, "bounds")) for position in (1, 2, 3)]
    option(operator, "offset")
    require(len(set(map(len, bounds))) == 1, "has bounds of different lengths")
    return taking(StridedView.of(source)[strided_slice_index(bounds, operator.options)], output)


def plain_slice(operator: Operator) -> Layer:
    source, output = moved_ends(operator)
    starts, sizes = (np.array(constant_integers(operator, at, "bounds")) for at in (1, 2))
    require(len(starts) == len(sizes), "has bounds of different lengths")
    return taking(StridedView.of(source)[slice_index(starts, sizes)], output)


def transpose(operator: Operator) -> Layer:
    source, output = moved_ends(operator)
    order = (checked_axis(a, len(source.shape)) for a in constant_integers(operator, 1, "axes"))
    return taking(StridedView.of(source).transposed(*order), output)


def reverse(operator: Operator) -> Layer:
    source, output = moved_ends(operator)
    view = StridedView.of(source)
    for axis in constant_integers(operator, 1, "axes"):
        view = view.along(checked_axis(axis, len(source.shape)), slice(None, None, -1))
    return taking(view, output)


def broadcast(operator: Operator) -> Layer:
    source, output = moved_ends(operator)
    return taking(StridedView.of(source).broadcast(output.shape), output)


def tile(operator: Operator) -> Layer:
    source, output = moved_ends(operator)
    counts = constant_integers(operator, 1, "multiples")
    require(len(counts) == len(source.shape), "has multiples for other axes than its input's")
    view = StridedView.of(source)[(None, ALL) * len(counts)]
    shape = [length for pair in zip(counts, source.shape, strict=True) for length in pair]
    return taking(view.broadcast(shape), output)


def depth_and_space(operator: Operator) -> Layer:
    source, output = moved_ends(operator)
    block, to_space = option(operator, "blockSize"), operator.kind == "DEPTH_TO_SPACE"
    deep = source if to_space else output
    require(len(deep.shape) == 4 and block > 0, "has an invalid block")
    images, height, width, depth = deep.shape
    middle = (width, block) if to_space else (block, width)
    view = StridedView.of(source, (images, height, *middle, depth // block))
    return taking(view.transposed(0, 1, 3, 2, 4), output)


def split(operator: Operator) -> Layer:
    """SPLIT, SPLIT_V and UNPACK. The outputs' own shapes say how much each takes."""
    source = operand(operator, 1 if operator.kind == "SPLIT" else 0)
    if operator.kind == "UNPACK":
        axes = [option(operator, "axis")]
    else:
        axes = constant_integers(operator, 0 if operator.kind == "SPLIT" else 2, "axis")
    require(len(axes) == 1 and operator.outputs, "does not split one axis")
    axis = checked_axis(axes[0], len(source.shape))
    outputs = [_alike(source, output) for output in operator.outputs]
    parts = _parts(source, axis, outputs)
    if len(outputs) == 1:
        return taking(parts[0], outputs[0])
    return Layer(tuple(map(copy_into, parts, outputs)))


def join(operator: Operator) -> Layer:
    """CONCATENATION and PACK."""
    output = only_output(operator)
    sources = [operand(operator, position) for position in range(len(operator.inputs) or 1)]
    for source in sources:
        require_same_scale(source, _alike(source, output))
    parts = _parts(output, checked_axis(option(operator, "axis"), len(output.shape)), sources)
    steps = [
        copy_step(StridedView.of(source, part.shape), part)
        for source, part in zip(sources, parts, strict=True)
    ]
    return Layer((*steps, *fused_activation(operator, output)))


def _parts(whole: Tensor, axis: int, tensors: Sequence[Tensor]) -> list[StridedView]:
    """Where these tensors lie in the whole, one after another along the axis."""
    lengths = [tensor.size * whole.shape[axis] // whole.size for tensor in tensors]
    require(sum(lengths) == whole.shape[axis], "has parts that do not add up to the whole")
    view = StridedView.of(whole)
    return [view.along(axis, slice(*ends)) for ends in pairwise(accumulate(lengths, initial=0))]


def _placed_in_margins(operator: Operator) -> tuple[Step, list[list[int]]]:
    source, output = moved_ends(operator)
    widths = constant_values(operand(operator, 1), "paddings", ["int32", "int64"])
    require(widths.shape == (len(source.shape), 2) and widths.min() >= 0, "has invalid paddings")
    require_shape(output, (widths.sum(axis=1, dtype=np.int64) + source.shape).tolist())
    margins = widths.tolist()
    inside = tuple(slice(before, -after or None) for before, after in margins)
    return copy_step(StridedView.of(source), StridedView.of(output)[inside]), margins


def pad(operator: Operator) -> Layer:
    step, _ = _placed_in_margins(operator)
    output = only_output(operator)
    given = optional_operand(operator, 2)
    if given is None:
        return Layer((zeroing_step(output), step))
    require(given.size == 1 and output.dtype != "int64", "has an invalid value to pad with")
    value = constant_values(given, "padding value", [output.dtype]).item()
    return Layer((fill_step(output, repeated_word(value, output.dtype)), step))


def mirror_pad(operator: Operator) -> Layer:
    """Mirrors one axis after another. Each also puts right the corners that the last copied."""
    step, margins = _placed_in_margins(operator)
    steps, whole = [step], StridedView.of(only_output(operator))
    skip = int(option(operator, "mode") == 0)  # REFLECT does not repeat the edge.
    for axis, (before, after) in enumerate(margins):
        inside = whole.along(axis, slice(before, -after or None))
        backwards = slice(None, None, -1)
        if before:
            edge = inside.along(axis, slice(skip, skip + before)).along(axis, backwards)
            steps.append(copy_step(edge, whole.along(axis, slice(before))))
        if after:
            edge = inside.along(axis, backwards).along(axis, slice(skip, skip + after))
            steps.append(copy_step(edge, whole.along(axis, slice(-after, None))))
    return Layer(tuple(steps))


def gather_step(source: Tensor, axis: int, indices: Operand, count: int, output: Tensor) -> Step:
    outer, length = math.prod(source.shape[:axis]), source.shape[axis]
    require(output.size * length == source.size * count, f"has an output of {list(output.shape)}")
    parameters = (outer, length, source.size_bytes // outer // length, count)
    return mapping_step(Kernel.GATHER, parameters, source, output, indices)


def gather(operator: Operator) -> Layer:
    """GATHER, and EMBEDDING_LOOKUP, which has its operands the other way round."""
    source, indices, axis = operand(operator, 0), operand(operator, 1), 0
    if operator.kind == "GATHER":
        axis = option(operator, "axis")
        require(option(operator, "batchDims") == 0, "gathers by batch")
    else:
        source, indices = indices, source
    output = only_output(operator)
    _alike(source, output)
    view = TensorView(well_formed(indices, ["int32"]))
    axis = checked_axis(axis, len(source.shape))
    return Layer((gather_step(source, axis, view, indices.size, output),))


def _phases(
    operator: Operator, space: Tensor, batch: Tensor
) -> Iterator[tuple[StridedView, StridedView]]:
    """Every nth position of an image, and where they lie in the batch.

    A dilated convolution is converted into a plain one over a batch of its input's phases.
    """
    block = constant_integers(operator, 1, "block shape")
    margins = constant_values(operand(operator, 2), "margins", ["int32"])
    require(
        0 < len(block) == len(space.shape) - 2
        and margins.shape == (len(block), 2)
        and min(block) > 0
        and margins.min() >= 0,
        "has an invalid block",
    )
    require(math.prod(block) <= MAX_IMAGES, f"has a block of more than {MAX_IMAGES:,}")
    images, *extent, depth = space.shape
    padded = margins.sum(axis=1, dtype=np.int64) + extent
    require_shape(batch, [images * math.prod(block), *(padded / block).tolist(), depth])
    for number, phase in enumerate(product(*map(range, block))):
        in_space = StridedView.of(space)
        in_batch = StridedView.of(batch).along(0, slice(number * images, (number + 1) * images))
        for axis, (own, step) in enumerate(zip(phase, block, strict=True), 1):
            # Position p of the space is position (p + margin) // step of phase (p + margin) % step.
            margin = int(margins[axis - 1, 0])
            start = (own - margin) % step
            in_space = in_space.along(axis, slice(start, None, step))
            first = (start + margin) // step
            in_batch = in_batch.along(axis, slice(first, first + in_space.shape[axis]))
        if 0 not in in_space.shape:
            yield in_space, in_batch


def space_to_batch(operator: Operator) -> Layer:
    source, output = moved_ends(operator)
    copies = (copy_step(space, batch) for space, batch in _phases(operator, source, output))
    return Layer((zeroing_step(output), *copies))


def batch_to_space(operator: Operator) -> Layer:
    source, output = moved_ends(operator)
    phases = _phases(operator, output, source)
    return Layer(tuple(copy_step(batch, space) for space, batch in phases))
