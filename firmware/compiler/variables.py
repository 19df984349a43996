"""Resource variables, in which a streaming model keeps its past, and the resetting of all state."""

from dataclasses import replace
from typing import Any

import numpy as np

from core.workload import DTYPES
from firmware.compiler.operands import only_output, operand, require, well_formed
from firmware.compiler.steps import Layer, Step
from firmware.compiler.views import StridedView, copy_into, fill_step
from models.graph import Graph
from models.graph_nodes import Operator, Tensor

_ACCESSES = ("ASSIGN_VARIABLE", "READ_VARIABLE")


def with_variables(graph: Graph) -> list[Operator]:
    """The operators, with each variable's own tensor in place of its handle."""
    names = {
        handle: (operator.options.get("container") or b"", operator.options.get("sharedName"))
        for operator in (*graph.set_up, *graph.operators)
        if operator.kind == "VAR_HANDLE"
        for handle in operator.outputs
    }
    variables: dict[Any, Tensor] = {}

    def resolved(operator: Operator, is_set_up: bool) -> Operator:
        tensors = [tensor for tensor in (*operator.inputs, *operator.outputs) if tensor]
        if operator.kind not in _ACCESSES or len(tensors) != 2 or tensors[0] not in names:
            return operator
        handle, value = tensors
        if is_set_up and operator.kind == "ASSIGN_VARIABLE":
            # Without data, `access` refuses the variable.
            variables[names[handle]] = replace(value, constant=False, variable=True)
        elif names[handle] not in variables and value.dtype in DTYPES:
            zero = np.array(value.zero_point).astype(value.dtype)
            at_rest = np.broadcast_to(zero, value.shape)
            variables[names[handle]] = replace(value, constant=False, variable=True, data=at_rest)
        return replace(operator, inputs=(variables.get(names[handle]), *operator.inputs[1:]))

    for operator in graph.set_up:
        resolved(operator, is_set_up=True)
    return [resolved(operator, is_set_up=False) for operator in graph.operators]


def access(operator: Operator) -> Layer:
    """READ_VARIABLE and ASSIGN_VARIABLE."""
    variable = well_formed(operand(operator, 0), DTYPES)
    require(variable.variable and variable.data is not None, "has no constant first value")
    if operator.kind == "READ_VARIABLE":
        source, target = variable, well_formed(only_output(operator), [variable.dtype])
    else:
        source, target = well_formed(operand(operator, 1), [variable.dtype]), variable
    return Layer((copy_into(StridedView.of(source), target),))


def set_up_on_the_pc(_: Operator) -> Layer:
    """CALL_ONCE and VAR_HANDLE leave nothing for the board to do."""
    return Layer()


def reset_step(variable: Tensor) -> Step:
    content = b"" if variable.data is None else variable.data.tobytes()
    word = (content * 4)[:4]
    if content == (word * len(content))[: len(content)]:
        return fill_step(variable, int.from_bytes(word, "little"))
    return copy_into(StridedView.of(replace(variable, constant=True, variable=False)), variable)
