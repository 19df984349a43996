"""Random small models of each operator. Each function adds its layers to a Case."""

import math

import numpy as np

from tests.models.builder import NO_ACTIVATION, RELU, RELU6, RELU_N1_TO_1, SAME, TANH, ModelBuilder


class Case(ModelBuilder):
    def __init__(self, seed, dtype):
        super().__init__()
        self.random, self.dtype = np.random.default_rng(seed), dtype
        self.inputs, self.outputs = [0], None

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def between(self, lowest, highest):
        return int(self.random.integers(lowest, highest + 1))

    def shape(self, lowest_rank=1, highest_rank=4):
        return [self.between(1, 7) for _ in range(self.between(lowest_rank, highest_rank))]

    def spread(self, centre, factor, size=None):
        return centre * factor ** self.random.uniform(-1, 1, size)

    def scaling(self, scale=0.05):
        """`scale` is for int8. int16 spans the same range in finer steps."""
        if self.dtype == "int16":
            return self.spread(scale, 3) / 256, 0
        return self.spread(scale, 3), self.pick(
            -128, 0, self.between(-128, 127), self.between(-40, 40)
        )

    def unit_scaling(self, steps, zero_point):
        """Of a function that stays within -1 and 1."""
        return (1 / 32768, 0) if self.dtype == "int16" else (1 / steps, zero_point)

    def flowing(self, shape, scaling):
        return self.tensor(shape, self.dtype, *scaling)

    def values(self, shape, scaling, dtype=None):
        if self.dtype == "float32":
            return self.constant(self.random.normal(0, 1, shape).astype(np.float32))
        limits = np.iinfo(dtype or self.dtype)
        values = self.random.integers(limits.min, limits.max, shape, limits.dtype, endpoint=True)
        return self.constant(values, *scaling)

    def integers(self, values):
        return self.constant(np.array(values, np.int32))

    def activation(self):
        code = self.pick(NO_ACTIVATION, NO_ACTIVATION, RELU, RELU6, RELU_N1_TO_1)
        return {"fusedActivationFunction": code}

    def weighted(self, source_scale, shape, axis):
        """Weights and biases, and an output scaling that leaves most outputs unsaturated."""
        channels, fan_in = shape[axis], math.prod(shape) // shape[axis]
        if self.dtype == "float32":
            return [self.values(shape, ()), self.values([channels], ())], ()
        # Weights of 1 or so make multipliers above a half, which take another path.
        largest = self.pick(127, 127, 127, 1)
        typical = 1 / largest / math.sqrt(fan_in)
        scales = np.float32(self.spread(typical, 4, self.pick(channels, channels, 1)))
        weights = self.random.integers(-largest, largest + 1, shape, np.int8)
        finer, bias_type = (256, np.int64) if self.dtype == "int16" else (1, np.int32)
        biases = finer * self.random.integers(-40 * largest, 40 * largest, channels, bias_type)
        if len(scales) > 1 and self.pick(True, False, False):  # A channel that training killed.
            scales[0] *= 2.0 ** -self.between(12, 30)
            biases[0] = self.between(-(2**30), 2**30)
        operands = [
            self.constant(weights, scales, axis=axis),
            self.constant(biases, scales * np.float32(source_scale)),
        ]
        return operands, self.scaling(2 * source_scale * finer)

    def window(self, taps, dilates):
        """The input's and the output's height and width, and the options."""
        padding, options, inputs, outputs = self.pick(SAME, SAME, 1), {}, [], []
        for letter, count in zip("HW", taps, strict=True):
            stride, dilation = self.pick(1, 1, 2, 3), self.pick(1, 1, 1, 2, 3) if dilates else 1
            lost = 0 if padding == SAME else (count - 1) * dilation
            inputs.append(lost + self.pick(1, self.between(1, 10), self.between(1, 10), 14))
            outputs.append(math.ceil((inputs[-1] - lost) / stride))
            options[f"stride{letter}"] = stride
            if dilates:
                options[f"dilation{letter}Factor"] = dilation
        return inputs, outputs, {"padding": padding, **options, **self.activation()}

    def taps(self):
        return self.pick((3, 3), (3, 3), (1, 1), (5, 5), (self.between(1, 4), self.between(1, 6)))


def convolution(case):
    taps, channels = case.taps(), case.pick(2, 4, 8, case.between(1, 13))
    depth = case.pick(1, case.between(1, 9), case.between(1, 9), 61)
    inputs, outputs, options = case.window(taps, dilates=True)
    images, scaling = case.pick(1, 1, 1, 2), case.scaling()
    groups = case.pick(1, 1, 1, 1, 2) if channels % 2 == 0 else 1
    source = case.flowing([images, *inputs, depth * groups], scaling)
    operands, scaling = case.weighted(scaling[0], [channels, *taps, depth], 0)
    output = case.flowing([images, *outputs, channels], scaling)
    case.operator("CONV_2D", [source, *operands], output, "Conv2D", **options)


def depthwise(case):
    taps, depth, multiplier = case.taps(), case.between(1, 11), case.pick(1, 1, 2, 3)
    inputs, outputs, options = case.window(taps, dilates=case.pick(True, False))
    images, scaling = case.pick(1, 1, 1, 2), case.scaling()
    source = case.flowing([images, *inputs, depth], scaling)
    operands, scaling = case.weighted(scaling[0], [1, *taps, depth * multiplier], 3)
    output = case.flowing([images, *outputs, depth * multiplier], scaling)
    options["depthMultiplier"] = multiplier
    case.operator("DEPTHWISE_CONV_2D", [source, *operands], output, "DepthwiseConv2D", **options)


def fully_connected(case):
    rows, units = case.pick(1, 1, 2, 5), case.between(1, 23)
    inputs = case.pick(case.between(1, 70), case.between(1, 70), case.between(490, 1100))
    scaling = case.scaling()
    source = case.flowing([rows, inputs], scaling)
    (weights, biases), scaling = case.weighted(scaling[0], [units, inputs], 0)
    operands = [source, weights, case.pick(biases, biases, -1)]
    output = case.flowing([rows, units], scaling)
    case.operator("FULLY_CONNECTED", operands, output, "FullyConnected", **case.activation())


def _pool(case, kind):
    taps, depth, scaling = (
        case.pick(*[case.taps()] * 7, (17, 16)),
        case.between(1, 9),
        case.scaling(),
    )
    inputs, outputs, options = case.window(taps, dilates=False)
    images = case.pick(1, 1, 2)
    source = case.flowing([images, *inputs, depth], scaling)
    output = case.flowing([images, *outputs, depth], scaling)
    options.update(filterHeight=taps[0], filterWidth=taps[1])
    case.operator(kind, [source], output, "Pool2D", **options)


def average_pool(case):
    _pool(case, "AVERAGE_POOL_2D")


def max_pool(case):
    _pool(case, "MAX_POOL_2D")


def _operands(case, scaling=None):
    """Two that broadcast, and the shape of the result."""
    shape = case.shape()
    own, other = ([case.pick(length, length, 1) for length in shape] for _ in range(2))
    other = case.pick(own, other, other[case.between(0, len(shape) - 1) :])
    source, origin = case.flowing(own, scaling or case.scaling()), case.between(0, 3)
    if origin == 0:
        return [source, source], own
    second = (case.flowing if origin == 1 else case.values)(other, scaling or case.scaling())
    case.inputs += [second] * (origin == 1)
    return [source, second][:: case.pick(1, -1)], np.broadcast_shapes(own, other)


def _arithmetic(case, kind, output_scale):
    operands, shape = _operands(case)
    output = case.flowing(shape, case.scaling(output_scale))
    case.operator(kind, operands, output, kind.capitalize(), **case.activation())


def add(case):
    _arithmetic(case, "ADD", 0.1)


def sub(case):
    _arithmetic(case, "SUB", 0.1)


def mul(case):
    _arithmetic(case, "MUL", 0.3)


def div(case):
    _arithmetic(case, "DIV", 1)


def squared_difference(case):
    operands, shape = _operands(case)
    case.operator("SQUARED_DIFFERENCE", operands, case.flowing(shape, case.scaling(1)))


def extremes(case):
    scaling = case.scaling()
    operands, shape = _operands(case, scaling)
    case.outputs = [
        case.operator(kind, operands, case.flowing(shape, scaling))
        for kind in ("MAXIMUM", "MINIMUM")
    ]


def prelu(case):
    shape = [1, *case.shape(3, 3)]
    source = case.flowing(shape, case.scaling())
    shared = [case.pick(1, length) for length in shape[1:]]
    slopes = case.values(shared, (case.spread(0.005, 3), case.between(-128, 127)), "int8")
    case.operator("PRELU", [source, slopes], case.flowing(shape, case.scaling()))


def _reduction(case, kinds, rescales):
    shape, scaling, keeps = case.shape(2), case.scaling(), case.pick(True, False)
    axes = case.random.permutation(len(shape))[: case.between(1, len(shape))].tolist()
    source = case.flowing(shape, scaling)
    reduced = np.zeros(shape).mean(tuple(axes), keepdims=keeps).shape
    written = case.integers([axis - case.pick(0, len(shape)) for axis in axes])
    case.outputs = []
    for kind in kinds:
        wider = case.scaling(0.2 if kind == "SUM" else 0.03)
        output = case.flowing(reduced, case.pick(scaling, wider) if rescales else scaling)
        case.outputs += [case.operator(kind, [source, written], output, "Reducer", keepDims=keeps)]


def mean_and_sum(case):
    _reduction(case, ("MEAN", "SUM"), rescales=True)


def reduce_extremes(case):
    _reduction(case, ("REDUCE_MAX", "REDUCE_MIN"), rescales=False)


def arg_extremes(case):
    shape = case.shape(2)
    axis = case.between(-len(shape), len(shape) - 1)
    shape[axis] = case.between(20, 90)
    operands = [case.flowing(shape, case.scaling()), case.integers(axis)]
    case.outputs = [case.tensor(np.delete(shape, axis), "int32") for _ in range(2)]
    case.operator("ARG_MAX", operands, case.outputs[0], "ArgMax", outputType=2)
    case.operator("ARG_MIN", operands, case.outputs[1], "ArgMin", outputType=2)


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


def transposed_convolution(case):
    taps, depth, channels = case.taps(), case.between(1, 9), case.between(1, 9)
    outputs, inputs, options = case.window(taps, dilates=False)
    images, scaling = case.pick(1, 1, 2), case.scaling()
    source = case.flowing([images, *inputs, depth], scaling)
    (weights, biases), scaling = case.weighted(scaling[0], [channels, *taps, depth], 0)
    shape = [images, *outputs, channels]
    operands = [case.integers(shape), weights, source, biases]
    output = case.flowing(shape, scaling)
    case.operator("TRANSPOSE_CONV", operands, output, "TransposeConv", **options)


def matrix_product(case):
    batch, (rows, columns), depth = case.shape(1, 2), case.shape(2, 2), case.between(1, 20)
    swaps = {"adjX": case.pick(True, False), "adjY": case.pick(True, False)}
    left = case.flowing([*batch, *[rows, depth][:: -1 if swaps["adjX"] else 1]], case.scaling())
    matrix = [depth, columns][:: -1 if swaps["adjY"] else 1]
    if case.pick(True, False, False):
        right = case.values(matrix, (case.scaling()[0], 0))
    else:
        right = case.flowing([*(case.pick(1, n) for n in batch), *matrix], case.scaling())
        case.inputs.append(right)
    output = case.flowing([*batch, rows, columns], case.scaling(1))
    case.operator("BATCH_MATMUL", [left, right], output, "BatchMatMul", **swaps)


def l2_normalization(case):
    source, shape = _scores(case)
    case.operator("L2_NORMALIZATION", [source], case.flowing(shape, (1 / 128, 0)), "L2Norm")


def _choose(case, comparisons, kind, shapes):
    scaling = case.scaling()
    source, other = case.flowing(shapes[0], scaling), case.values(shapes[1], case.scaling())
    case.outputs = []
    for comparison in comparisons:
        condition = case.operator(comparison, [source, other], case.tensor(shapes[0], "bool"))
        operands = [condition, source, case.values(shapes[1], scaling)]
        case.outputs.append(case.operator(kind, operands, case.flowing(shapes[0], scaling)))


def compare_and_select(case):
    shape = [*case.shape(1, 3), 30]
    shapes = (shape, [case.pick(1, length) for length in shape])
    _choose(
        case, ("LESS", "LESS_EQUAL", "EQUAL", "NOT_EQUAL", "GREATER_EQUAL"), "SELECT_V2", shapes
    )


def plain_select(case):
    _choose(case, ["GREATER"], "SELECT", [case.shape(3)] * 2)


def _scores(case):
    shape = [case.between(1, 20), case.pick(1, 2, 10, 12, 100)]
    return case.flowing(shape, case.scaling(case.spread(0.05, 10))), shape


def softmax(case):
    source, shape = _scores(case)
    output = case.flowing(shape, case.unit_scaling(256, -128))
    if case.dtype == "int8" and case.pick(True, False, False):
        output = case.tensor(shape, "int16", 1 / 65536, -32768)
    case.operator("SOFTMAX", [source], output, "Softmax", beta=case.pick(1.0, 1.0, 0.4))


def log_softmax(case):
    source, shape = _scores(case)
    case.operator("LOG_SOFTMAX", [source], case.flowing(shape, (1 / 16, 127)))


def _function(case, kind, output_scaling, *options, **fields):
    scaling = case.scaling(case.spread(0.05, 10))
    if case.dtype == "int16":
        scaling = case.pick(scaling, scaling, (2**-12, 0), (2**-11, 0))
    source = case.flowing([1, 600], scaling)
    wider = case.scaling(scaling[0] * (256 if case.dtype == "int16" else 1))
    output = case.flowing([1, 600], output_scaling or case.pick(scaling, wider, wider))
    case.operator(kind, [source], output, *options, **fields)


def logistic(case):
    _function(case, "LOGISTIC", case.unit_scaling(256, -128))


def tanh(case):
    _function(case, "TANH", case.unit_scaling(128, 0))


def leaky_relu(case):
    _function(case, "LEAKY_RELU", None, "LeakyRelu", alpha=case.pick(0.01, 0.2, 0.3, -0.5))


def absolute(case):
    _function(case, "ABS", None)


def elu(case):
    _function(case, "ELU", None)


def gelu(case):
    _function(case, "GELU", None, "Gelu", approximate=case.pick(True, False))


def hard_swish(case):
    _function(case, "HARD_SWISH", None)


def relu(case):
    _function(case, "RELU", None)


def relu6(case):
    scaling = case.scaling(0.08)
    source = case.flowing([1, 600], scaling)
    case.operator("RELU6", [source], case.flowing([1, 600], scaling))


def other_relus(case):
    source = case.flowing([1, 600], case.scaling(0.01))
    case.outputs = [
        case.operator(kind, [source], case.flowing([1, 600], case.scaling(0.01)))
        for kind in ("RELU_N1_TO_1", "RELU_0_TO_1")
    ]


def inverse_square_root(case):
    source = case.flowing([1, 600], (case.spread(0.05, 30), -128))
    case.operator("RSQRT", [source], case.flowing([1, 600], (case.spread(0.01, 3), -128)))


def exponential_and_logarithm(case):
    source = case.flowing([1, 600], case.scaling(0.02))
    power = case.operator("EXP", [source], case.flowing([1, 600], case.scaling()))
    logarithm = case.operator("LOG", [power], case.flowing([1, 600], case.scaling(0.02)))
    case.outputs = [power, logarithm]


def float_functions(case):
    source = case.flowing([1, 300], ())
    case.outputs = [
        case.operator(kind, [source], case.flowing([1, 300], ()))
        for kind in ("SQRT", "CEIL", "FLOOR", "NEG", "ROUND", "SQUARE")
    ]


def _stored(case, dtype):
    scale, zero_point = case.spread(0.05, 3), case.between(-128, 127)
    if dtype in ("int16", "int32"):
        return case.tensor([1, 600], dtype, scale / 256)
    return case.tensor([1, 600], dtype, scale, zero_point + 128 * (dtype == "uint8"))


def quantize(case):
    pairs = {
        "float32": [("float32", "int8"), ("float32", "int16")],
        "int8": [("int8", "int8"), ("uint8", "int8"), ("int8", "uint8"), ("int8", "int16")],
        "int16": [("int16", "int8"), ("int16", "int16"), ("int16", "int32")],
    }
    source, output = (_stored(case, dtype) for dtype in case.pick(*pairs[case.dtype]))
    case.operator("QUANTIZE", [source], output)


def dequantize(case):
    source = _stored(case, "uint8" if case.dtype == "float32" else case.dtype)
    case.operator("DEQUANTIZE", [source], case.tensor([1, 600], "float32"))


def cast(case):
    source = case.tensor([1, 100], case.dtype)
    whole = case.operator("CAST", [source], case.tensor([1, 100], "int32"))
    case.outputs = [whole, case.operator("CAST", [whole], case.tensor([1, 100], "float32"))]


def lstm(case):
    sequences, length = case.pick(1, 1, 2), case.between(1, 6)
    inputs, units, time_major = case.between(1, 20), case.between(1, 13), case.pick(True, False)
    leading = [length, 1] if time_major else [sequences, length]
    source_scaling = case.scaling(0.02)
    scaling = case.unit_scaling(case.pick(128, 150), case.between(-9, 9))
    source = case.flowing([*leading, inputs], source_scaling)

    def matrix(width):
        if case.dtype == "float32":
            return case.constant(case.random.normal(0, 0.2, (units, width)).astype(np.float32))
        return case.values([units, width], (case.spread(0.01 / math.sqrt(width), 2),), "int8")

    def biases():
        if case.dtype == "float32":
            return case.values([units], ())
        dtype, size = (np.int32, 5000) if case.dtype == "int8" else (np.int64, 10**6)
        return case.constant(case.random.integers(-size, size, units, dtype), 1e-4)

    weights = [matrix(width) for width in (inputs, units) for _ in range(4)]
    state = [leading[time_major], units]
    cell_type = "float32" if case.dtype == "float32" else "int16"
    cell = case.variable(state, cell_type, 2.0 ** -case.between(9, 15))
    operands = [source, *weights, -1, -1, -1, *(biases() for _ in range(4)), -1, -1]
    operands += [case.variable(state, case.dtype, *scaling), cell, -1, -1, -1, -1]
    case.operator(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        operands,
        case.flowing([*leading, units], scaling),
        "UnidirectionalSequenceLSTM",
        fusedActivationFunction=TANH,
        cellClip=case.pick(0.0, 10.0, 0.7),
        timeMajor=time_major,
    )


def svdf(case):
    rows, inputs, units = case.pick(1, 1, 2), case.between(1, 30), case.between(3, 12)
    rank, memory = case.between(1, 3), case.between(1, 5)
    source = case.flowing([rows, inputs], case.scaling())
    state_type = "float32" if case.dtype == "float32" else case.pick("int8", "int16")
    finer = 256 if state_type == "int16" else 1
    state_scaling = (0.1 / finer, case.between(-9, 9) if state_type == "int8" else 0)
    features = case.values([units * rank, inputs], (0.01 / math.sqrt(inputs),))
    time_weights = case.values([units * rank, memory], (0.004 / finer,), state_type)
    biases = case.values([units], ())
    if case.dtype == "int8":
        biases = case.constant(case.random.integers(-999, 999, units, np.int32), 4e-4 / finer**2)
    state = case.variable([rows, units * rank * memory], state_type, *state_scaling)
    case.operator(
        "SVDF",
        [source, features, time_weights, biases, state],
        case.flowing([rows, units], case.scaling()),
        "SVDF",
        rank=rank,
        fusedActivationFunction=case.pick(RELU, NO_ACTIVATION),
    )


def ring_buffer(case):
    """As a streaming model keeps its last frames."""
    kept, width, scaling = case.between(1, 5), case.between(3, 9), case.scaling()
    source = case.flowing([1, 1, width], scaling)

    def handle():
        tensor = case.tensor([], "resource")
        return case.operator("VAR_HANDLE", [], tensor, "VarHandle", sharedName="past")

    with case.set_up():
        case.operator("ASSIGN_VARIABLE", [handle(), case.values([1, kept, width], scaling)], [])
    variable = handle()
    past = case.operator("READ_VARIABLE", [variable], case.flowing([1, kept, width], scaling))
    frames = case.flowing([1, kept + 1, width], scaling)
    case.outputs = [case.operator("CONCATENATION", [past, source], frames, "Concatenation", axis=1)]
    bounds = map(case.integers, ([0, 1, 0], [1, kept + 1, width], [1, 1, 1]))
    latest = case.flowing([1, kept, width], scaling)
    case.operator("STRIDED_SLICE", [frames, *bounds], latest, "StridedSlice")
    case.operator("ASSIGN_VARIABLE", [variable, latest], [])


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


ALL_TYPES = ("int8", "int16", "float32")
_TYPES_OF = {
    **dict.fromkeys(
        (
            *(convolution, depthwise, fully_connected, transposed_convolution, lstm, ring_buffer),
            *(average_pool, max_pool, mean_and_sum, reduce_extremes, softmax, pad, concatenation),
            *(add, sub, mul, squared_difference, extremes, prelu, quantize, dequantize, cast),
            *(logistic, tanh, leaky_relu, absolute, relu, relu6, conv1d_and_flatten),
            *(strided_slice, transpose, split, resize_nearest, resize_bilinear, branching_network),
            *(matrix_product, exponential_and_logarithm),
        ),
        ALL_TYPES,
    ),
    **dict.fromkeys(
        (
            *(dilated_convolution, svdf, arg_extremes, log_softmax, other_relus),
            *(elu, hard_swish, inverse_square_root, embedding),
            *(plain_slice, reverse, broadcast, tile, depth_and_space, unpack_and_pack),
            *(mirror_pad, gather, gelu, l2_normalization, compare_and_select, plain_select),
        ),
        ("int8", "float32"),
    ),
    **dict.fromkeys((div, float_functions), ("float32",)),
}
INTRICATE = (convolution, depthwise, fully_connected, average_pool, max_pool, branching_network)
CASES = [(add_layers, dtype) for add_layers, dtypes in _TYPES_OF.items() for dtype in dtypes]


def write_case(path, add_layers, dtype, seed):
    case = Case(seed, dtype)
    add_layers(case)
    return case.write(path, case.inputs, case.outputs)
