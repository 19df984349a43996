"""The fused layers that keep state: LSTM and SVDF."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware.compiler.activations import FUSED_TANH, fused_activation, sigmoid_scale
from firmware.compiler.filters import dense_step
from firmware.compiler.fixed_point import Multiplier
from firmware.compiler.operands import (
    checked,
    constant_values,
    ends,
    operand,
    option,
    optional_operand,
    require,
    require_shape,
    temporary,
)
from firmware.compiler.steps import Kernel, Layer, Step, TensorView
from firmware.compiler.tables import sigmoid_table
from firmware.compiler.weights import FilterBank, packed_matrix
from firmware.compiler.windows import for_each_image
from models.graph_nodes import Operator, Tensor

_GATES = 4
_GATE_SCALE = 2.0**-12
_ACTIVATED_SCALE = 2.0**-15
# The positions of an LSTM's operands.
_INPUT_WEIGHTS, _RECURRENT_WEIGHTS, _BIASES, _LAST_OUTPUT, _CELL = 1, 5, 12, 18, 19
_EXTRAS = {
    "peephole connections": (9, 10, 11),
    "a projection": (16, 17),
    "layer normalisation": (20, 21, 22, 23),
}


def _state(*first_values: NDArray[Any]) -> TensorView:
    """A variable that holds these arrays, each from a whole word on."""
    content = b"".join(part.tobytes() + bytes(-part.nbytes % 4) for part in first_values)
    data = np.frombuffer(content, np.uint8)
    return TensorView(Tensor("state", data.shape, "uint8", variable=True, data=data))


def _at_rest(tensor: Tensor, count: int) -> NDArray[Any]:
    return np.full(count, tensor.zero_point if tensor.dtype == "int8" else 0, tensor.dtype)


def _for_each_sequence(
    step: Step, source: Tensor, output: Tensor, count: int, *first_values: NDArray[Any]
) -> list[Step]:
    steps = for_each_image(step, source, output, count)
    return [replace(each, state=_state(*first_values)) for each in steps]


def lstm(operator: Operator) -> Layer:
    source, output = ends(operator)
    for extra, positions in _EXTRAS.items():
        require(not any(optional_operand(operator, at) for at in positions), f"has {extra}")
    require(option(operator, "fusedActivationFunction") == FUSED_TANH, "has no tanh in its cell")
    require(len(source.shape) == len(output.shape) == 3, "has an input that is not a sequence")
    sequences, length, inputs = source.shape
    if option(operator, "timeMajor"):
        require(length == 1, "has several sequences with time as the first axis")
        sequences, length = length, sequences
    units, is_float = output.shape[2], source.dtype == "float32"
    require_shape(output, (*source.shape[:2], units))
    gates = [
        FilterBank.read(
            source, operand(operator, _INPUT_WEIGHTS + n), operand(operator, _BIASES + n), 2
        )
        for n in range(_GATES)
    ]
    feedback = [
        FilterBank.read(source, operand(operator, _RECURRENT_WEIGHTS + n), None, 2)
        for n in range(_GATES)
    ]
    for banks, width in ((gates, inputs), (feedback, units)):
        require(
            all(b.weights.shape == (units, width) for b in banks), "has weights of another size"
        )
    last = checked(operand(operator, _LAST_OUTPUT), [source.dtype])
    cell = checked(operand(operator, _CELL), ["float32" if is_float else "int16"])
    clip = float(option(operator, "cellClip"))
    limit = clip if clip > 0 else math.inf
    if is_float:
        matrices = (np.concatenate([b.weights for b in banks]) for banks in (gates, feedback))
        step = Step(
            Kernel.LSTM_F32,
            (limit,),
            second=np.concatenate([packed_matrix(m, "float32") for m in matrices]),
            channels=np.concatenate([bank.biases for bank in gates]),
            scratch_bytes=4 * _GATES * units,
        )
    else:
        step = _integer_lstm_step(gates, feedback, source, last, cell, limit)
    step = replace(step, parameters=(length, inputs, units, *step.parameters))
    at_rest = (_at_rest(cell, units), _at_rest(last, units))
    return Layer(tuple(_for_each_sequence(step, source, output, sequences, *at_rest)))


def _by_unit(gates: list[NDArray[Any]]) -> NDArray[Any]:
    """Joins the gates' rows so that a unit's four are neighbours."""
    return np.stack(gates, axis=1).reshape(-1, *gates[0].shape[1:])


def _integer_lstm_step(
    gates: list[FilterBank],
    feedback: list[FilterBank],
    source: Tensor,
    last: Tensor,
    cell: Tensor,
    limit: float,
) -> Step:
    sides = ((gates, source), (feedback, last))
    require(
        all(len(bank.scales) == 1 for bank in gates + feedback), "has weights scaled by channel"
    )
    require(min(cell.scale, last.scale) > 4 * _ACTIVATED_SCALE**2, "has too fine a scale")
    channels = [
        _by_unit([bank.folded_biases(tensor.zero_point) for bank in banks])
        if source.dtype == "int8"
        else _by_unit([bank.wide_channels(tensor.scale, _GATE_SCALE) for bank in banks]).ravel()
        for banks, tensor in sides
    ]
    matrices = [_by_unit([bank.weights for bank in banks]) for banks, _ in sides]
    multipliers = [
        *(bank.multipliers(t.scale, _GATE_SCALE)[0] for banks, t in sides for bank in banks),
        Multiplier.of(_ACTIVATED_SCALE),
        Multiplier.of(_ACTIVATED_SCALE**2 / cell.scale),
        Multiplier.of(_ACTIVATED_SCALE**2 / last.scale),
    ]
    coarser = round(math.log2(cell.scale / _GATE_SCALE))  # The converter gives a power of two.
    require(abs(coarser) < 15, "has a cell of an unusual scale")
    highest = int(min(limit / cell.scale, 2**15 - 1))
    parameters = (
        *(source.element_bytes, last.zero_point),
        *(word for multiplier in multipliers for word in multiplier.words),
        *sigmoid_scale(3 << max(coarser, 0), max(-coarser, 0)),
        *(-highest if limit < math.inf else -(2**15), highest),
    )
    units, inputs = gates[0].weights.shape
    return Step(
        Kernel.LSTM,
        parameters,
        second=np.concatenate([packed_matrix(matrix, source.dtype) for matrix in matrices]),
        channels=np.concatenate([part.view(np.uint32) for part in (sigmoid_table(), *channels)]),
        scratch_bytes=4 * _GATES * units + (0 if source.dtype == "int8" else 4 * -(-inputs // 2)),
    )


def svdf(operator: Operator) -> Layer:
    source, output = ends(operator, ("int8", "float32"))
    is_float, rank = source.dtype == "float32", option(operator, "rank")
    bank = FilterBank.read(source, operand(operator, 1), None, 2)
    state = checked(operand(operator, 4), ["float32"] if is_float else ["int8", "int16"])
    time_weights = constant_values(operand(operator, 2), "weights", [state.dtype])
    filters, inputs = bank.weights.shape
    require(rank > 0 and filters % rank == 0 and source.size % inputs == 0, "has an invalid rank")
    require(time_weights.ndim == 2 and len(time_weights) == filters, "has weights of another size")
    rows, units = source.size // inputs, filters // rank
    require_shape(output, (rows, units))
    biases = np.zeros(units, "float32" if is_float else "int32")
    if given := optional_operand(operator, 3):
        require_shape(given, [units])
        biases = constant_values(given, "biases", [biases.dtype.name])
    scale = Multiplier.of(state.scale * operand(operator, 2).scale / output.scale)
    features = temporary(state, (rows, filters), "float32" if is_float else "int16")
    weighing = dense_step(bank, source, replace(features, zero_points=()))
    parameters = (
        *(units, rank, time_weights.shape[1], state.element_bytes),
        *(state.zero_point, output.zero_point, *scale.words),
    )
    step = Step(Kernel.SVDF, parameters, second=time_weights, channels=biases)
    return Layer(
        (
            *for_each_image(weighing, source, features, rows),
            *_for_each_sequence(step, features, output, rows, _at_rest(state, time_weights.size)),
            # TFLM applies no activation to integers. The converter's range does that.
            *(fused_activation(operator, output) if is_float else ()),
        )
    )
