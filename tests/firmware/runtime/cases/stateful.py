"""Layers that keep state."""

import math

import numpy as np

from tests.models.builder import (
    NO_ACTIVATION,
    RELU,
    TANH,
)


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
