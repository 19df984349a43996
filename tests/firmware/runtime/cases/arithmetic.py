"""Functions of two operands, comparisons and choices."""

import numpy as np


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
