"""Pooling, and reductions along axes."""

import numpy as np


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
