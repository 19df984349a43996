"""Convolutions and matrix products."""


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
