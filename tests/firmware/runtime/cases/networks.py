"""Several operators together."""

import math

import numpy as np


def conv1d_and_flatten(case):
    """As the converter writes them when the batch size is left open."""
    length, depth, channels = case.between(3, 30), case.between(1, 5), case.between(1, 8)
    scaling = case.scaling()
    source = case.flowing([1, length, depth], scaling)
    image = case.flowing([1, 1, length, depth], scaling)
    case.operator("EXPAND_DIMS", [source, case.integers(-3)], image, "ExpandDims")
    operands, scaling = case.weighted(scaling[0], [channels, 1, 3, depth], 0)
    filtered = case.flowing([1, 1, length, channels], scaling)
    case.operator("CONV_2D", [image, *operands], filtered, "Conv2D", strideH=1, strideW=1)
    series = case.flowing([1, length, channels], scaling)
    case.operator("SQUEEZE", [filtered], series, "Squeeze", squeezeDims=[1])
    shape = case.operator("SHAPE", [series], case.tensor([3], "int32"), "Shape", outType=2)
    bounds = [case.integers([value]) for value in (0, 1, 1)]
    batch = case.tensor([], "int32")
    case.operator("STRIDED_SLICE", [shape, *bounds], batch, "StridedSlice", shrinkAxisMask=1)
    parts = [batch, case.integers(length * channels)]
    flat_shape = case.operator("PACK", parts, case.tensor([2], "int32"), "Pack", valuesCount=2)
    flat = case.flowing([1, length * channels], scaling)
    case.operator("RESHAPE", [series, flat_shape], flat, "Reshape")


def dilated_convolution(case):
    """As the converter writes it, over a batch of phases. TFLM would pad these with garbage."""
    block, depth = [case.between(1, 4) for _ in range(case.between(1, 2))], case.between(1, 4)
    images, phases = math.prod(block), [case.between(3, 6) for _ in block]
    extent, scaling = np.multiply(phases, block), case.scaling()
    source = case.flowing([1, *extent, depth], scaling)
    operands = [source, case.integers(block), case.integers([[0, 0]] * len(block))]
    batch = case.operator(
        "SPACE_TO_BATCH_ND", operands, case.flowing([images, *phases, depth], scaling)
    )
    if len(block) == 1:
        image = case.flowing([images, 1, *phases, depth], scaling)
        batch = case.operator("EXPAND_DIMS", [batch, case.integers(-3)], image, "ExpandDims")
    operands, scaling = case.weighted(scaling[0], [2, 1, 2, depth], 0)
    phases[-1] -= 1
    filtered = case.flowing([images, *[1, *phases][-2:], 2], scaling)
    case.operator(
        "CONV_2D", [batch, *operands], filtered, "Conv2D", padding=1, strideH=1, strideW=1
    )
    shape = [images, *phases, 2]
    batch = case.operator(
        "RESHAPE", [filtered, case.integers([-1, *shape[1:]])], case.flowing(shape, scaling)
    )
    crops = [[case.between(0, step - 1), case.between(0, 1)] for step in block]
    output = case.flowing([1, *(np.multiply(phases, block) - np.sum(crops, axis=1)), 2], scaling)
    case.operator("BATCH_TO_SPACE_ND", [batch, case.integers(block), case.integers(crops)], output)


def branching_network(case):
    """Layers that read any earlier tensor, to catch two live tensors that share bytes."""
    shape, scaling = [1, case.between(1, 5), case.between(1, 5), 4], case.scaling()
    tensors = [case.flowing(shape, scaling)]
    unit_stride = {"strideH": 1, "strideW": 1}
    for _ in range(case.between(4, 14)):
        first, second = case.pick(*tensors[-3:]), case.pick(*tensors)
        filters = {"CONV_2D": ("Conv2D", 4, 0), "DEPTHWISE_CONV_2D": ("DepthwiseConv2D", 1, 3)}
        kind, output = (
            case.pick(*filters, "ADD", "ADD", "RESHAPE", "RELU"),
            case.flowing(shape, scaling),
        )
        if kind in filters:
            options, count, axis = filters[kind]
            operands, _ = case.weighted(scaling[0], [count, 3, 3, 4], axis)
            fields = {**unit_stride, "depthMultiplier": 1} if axis else unit_stride
            case.operator(kind, [first, *operands], output, options, **fields)
        elif kind == "ADD":
            case.operator(kind, [first, second], output, "Add")
        else:
            case.operator(kind, [first, case.integers(shape)][: 1 + (kind == "RESHAPE")], output)
        tensors.append(output)
    parts = [tensors[-1], case.pick(*tensors), case.pick(*tensors)]
    case.operator("CONCATENATION", parts, case.flowing([3, *shape[1:]], scaling), "Concatenation")
