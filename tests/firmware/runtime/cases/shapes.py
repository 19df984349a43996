"""Operators that move values, and resizing."""

import numpy as np


def pad(case):
    shape, scaling = case.shape(), case.scaling()
    widths = case.random.integers(0, 3, (len(shape), 2))
    operands = [case.flowing(shape, scaling), case.integers(widths)]
    output = case.flowing(widths.sum(axis=1) + shape, scaling)
    if case.pick(True, False):
        case.operator("PAD", operands, output, "Pad")
    else:
        case.operator("PADV2", [*operands, case.values([1], scaling)], output, "PadV2")


def concatenation(case):
    shape, scaling = case.shape(), case.scaling()
    axis, extra = case.between(-len(shape), len(shape) - 1), case.between(1, 5)
    source = case.flowing(shape, scaling)
    other, joined = list(shape), list(shape)
    other[axis], joined[axis] = extra, 2 * shape[axis] + extra
    parts = case.random.permutation([source, source, case.values(other, scaling)]).tolist()
    case.operator("CONCATENATION", parts, case.flowing(joined, scaling), "Concatenation", axis=axis)


def _moving(case, shape):
    """The input, and a function that makes an output of some shape."""
    scaling = case.scaling()
    return case.flowing(shape, scaling), lambda result: case.flowing(result, scaling)


def strided_slice(case):
    shape, index, bounds = case.shape(2), [], []
    masks = dict.fromkeys(("beginMask", "endMask", "shrinkAxisMask"), 0)
    source, output = _moving(case, shape)
    for axis, length in enumerate(shape):
        stride, first = case.pick(1, 1, 2, -1, -3), case.between(0, length - 1)
        end = (
            case.between(first + 1, length + 2) if stride > 0 else first - length - case.pick(1, 4)
        )
        begin, mask = first - case.pick(0, length), case.pick("", "", *masks)
        if mask == "shrinkAxisMask" and axis:
            index.append(begin)
            bounds.append((begin, begin + 1, 1))
        else:
            mask = "" if mask == "shrinkAxisMask" else mask
            ends = (None if mask == "beginMask" else begin, None if mask == "endMask" else end)
            index.append(slice(*ends, stride))
            bounds.append((begin, end, stride))
        if mask:
            masks[mask] |= 1 << axis
    operands = [source, *map(case.integers, np.transpose(bounds))]
    result = output(np.zeros(shape)[tuple(index)].shape)
    case.operator("STRIDED_SLICE", operands, result, "StridedSlice", **masks)


def plain_slice(case):
    shape = [length + 2 for length in case.shape(2)]
    source, output = _moving(case, shape)
    starts = [case.between(0, 2) for _ in shape]
    sizes = [case.pick(-1, case.between(1, length - 2)) for length in shape]
    result = output(np.where(np.less(sizes, 0), np.subtract(shape, starts), sizes))
    case.operator("SLICE", [source, case.integers(starts), case.integers(sizes)], result)


def transpose(case):
    shape = case.shape(2)
    (source, output), order = _moving(case, shape), case.random.permutation(len(shape))
    case.operator("TRANSPOSE", [source, case.integers(order)], output(np.take(shape, order)))


def reverse(case):
    shape = case.shape(2)
    source, output = _moving(case, shape)
    axis = case.integers([case.between(0, len(shape) - 1)])
    case.operator("REVERSE_V2", [source, axis], output(shape))


def broadcast(case):
    shape = case.shape(3)
    source, output = _moving(case, [case.pick(1, length, length) for length in shape[1:]] + [9])
    case.operator("BROADCAST_TO", [source, case.integers([*shape, 9])], output([*shape, 9]))


def tile(case):
    shape = case.shape(2, 3)
    (source, output), counts = _moving(case, shape), [1, *(case.between(1, 3) for _ in shape[1:])]
    case.operator("TILE", [source, case.integers(counts)], output(np.multiply(shape, counts)))


def depth_and_space(case):
    (height, width, depth), block = case.shape(3, 3), case.between(2, 3)
    deep, wide = [1, height, width, depth * block**2], [1, height * block, width * block, depth]
    source, output = _moving(case, deep)
    spread = case.operator(
        "DEPTH_TO_SPACE", [source], output(wide), "DepthToSpace", blockSize=block
    )
    back = case.operator("SPACE_TO_DEPTH", [spread], output(deep), "SpaceToDepth", blockSize=block)
    case.outputs = [spread, back]


def split(case):
    shape = case.shape(2)
    axis, count = case.between(-len(shape), len(shape) - 1), case.between(1, 3)
    even, sizes = shape[axis], [1, shape[axis] * (count + 1) - 1]

    def lengthened(length):
        return [length if at == axis % len(shape) else own for at, own in enumerate(shape)]

    source, output = _moving(case, lengthened(sum(sizes)))
    equal = [output(lengthened(even)) for _ in range(count + 1)]
    case.operator("SPLIT", [case.integers(axis), source], equal, "Split", numSplits=len(equal))
    unequal = [output(lengthened(size)) for size in sizes]
    operands = [source, case.integers([1, -1]), case.integers(axis)]
    case.operator("SPLIT_V", operands, unequal, "SplitV", numSplits=2)
    case.outputs = [*equal, *unequal]


def unpack_and_pack(case):
    shape = case.shape(2)
    axis, new_axis = (case.between(-len(shape), len(shape) - 1) for _ in range(2))
    (source, output), count, rest = _moving(case, shape), shape[axis], np.delete(shape, axis)
    parts = [output(rest) for _ in range(count)]
    case.operator("UNPACK", [source], parts, "Unpack", num=count, axis=axis)
    packed = output(np.insert(rest, new_axis % len(shape), count))
    case.operator("PACK", parts[::-1], packed, "Pack", valuesCount=count, axis=new_axis)


def mirror_pad(case):
    shape = [length + 2 for length in case.shape(2)]
    (source, output), widths = _moving(case, shape), case.random.integers(0, 3, (len(shape), 2))
    result = output(widths.sum(axis=1) + shape)
    operands = [source, case.integers(widths)]
    case.operator("MIRROR_PAD", operands, result, "MirrorPad", mode=case.pick(0, 1))


def gather(case):
    shape = case.shape(2)
    (source, output), axis = _moving(case, shape), case.between(0, len(shape) - 1)
    indices = case.random.integers(0, shape[axis], case.between(1, 9))
    result = output(np.zeros(shape).take(indices, axis).shape)
    case.operator("GATHER", [source, case.integers(indices)], result, "Gather", axis=axis)


def embedding(case):
    """As Keras has it: the tokens arrive as floats."""
    count, width, scaling = case.between(1, 30), case.between(2, 11), case.scaling()
    tokens = case.tensor([count], "float32")
    positive = case.operator("ABS", [tokens], case.tensor([count], "float32"))
    indices = case.operator("CAST", [positive], case.tensor([count], "int32"))
    table = case.values([30, width], scaling)
    case.outputs = [case.flowing([count, width], scaling) for _ in range(2)]
    case.operator("GATHER", [table, indices], case.outputs[0], "Gather")
    case.operator("EMBEDDING_LOOKUP", [indices, table], case.outputs[1])


def _resize(case, kind, options):
    images, (height, width, depth) = case.pick(1, 1, 2), case.shape(3, 3)
    source, output = _moving(case, [images, height, width, depth])
    size = case.pick([2 * height, 3 * width], [case.between(1, 15), case.between(1, 15)])
    centring = case.pick({}, {"alignCorners": True}, {"halfPixelCenters": True})
    result = output([images, *size, depth])
    case.operator(kind, [source, case.integers(size)], result, options, **centring)


def resize_nearest(case):
    _resize(case, "RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")


def resize_bilinear(case):
    _resize(case, "RESIZE_BILINEAR", "ResizeBilinear")
