"""The sources that tell the TensorFlow Lite Micro adapter about one model."""

import hashlib
import re
import textwrap
from pathlib import Path

from core.errors import InputError, Setting
from core.files import read_bytes
from firmware.compiler.model import OPERATORS
from firmware.compiler.refusals import NOT_IN_TFLM, ONLY_IN_TFLM, refuse_old_quantization
from firmware.messages import MAX_TENSORS, MAX_WORD
from firmware.targets import TARGETS
from models.graph import Graph, model_facts, read_graph

_MAX_MODEL_BYTES = max(target.flash_bytes for target in TARGETS.values())
# The resolver's methods spell most operators in camel case. These words are the exceptions.
_SPELLINGS = {"2D": "2D", "LSTM": "LSTM", "PADV2": "PadV2", "CUMSUM": "CumSum", "MATMUL": "MatMul"}
_CUSTOM_METHODS = {
    "CUSTOM CIRCULAR_BUFFER": "AddCircularBuffer",
    "CUSTOM TFLite_Detection_PostProcess": "AddDetectionPostprocess",
}
_IN_TFLM = {*OPERATORS, *ONLY_IN_TFLM, "SHAPE", "WHILE"} - NOT_IN_TFLM


def tflm_sources(model_path: Path) -> dict[str, str]:
    """The model's bytes and hash share a file, so that the hash cannot go stale."""
    data = read_bytes(model_path, _MAX_MODEL_BYTES)
    graph = read_graph(model_path)
    _require_runnable(graph)
    operators = graph.operators + graph.set_up
    macs = model_facts(graph).macs or 0
    kinds = {operator.kind for operator in operators}
    if kinds & {"IF", "WHILE"}:
        kinds |= _built_in_kinds(data)
    methods = sorted(map(resolver_method, kinds))
    additions = "".join(f"        (resolver).{method}(); \\\n" for method in methods)
    header = f"""\
/* Written by `microjoule harness` from a model file. */
#ifndef MJ_MODEL_DATA_H
#define MJ_MODEL_DATA_H

#include <stdint.h>

/* A generous guess. Only the part that the board uses is counted as the model's RAM. */
#ifndef MJ_ARENA_BYTES
#define MJ_ARENA_BYTES {_arena_bytes(graph)}u
#endif

#define MJ_MODEL_INPUT_BYTES {sum(tensor.size_bytes for tensor in graph.inputs)}u
#define MJ_MODEL_STATEFUL {graph.stateful:d}
#define MJ_MODEL_VARIABLE_COUNT {sum(each.kind == "VAR_HANDLE" for each in operators)}
#define MJ_MODEL_WEIGHTS_BYTES {sum(values.nbytes for values in graph.constants)}u
#define MJ_MODEL_MACS {macs if macs <= MAX_WORD else 0}u
#define MJ_MODEL_OPERATOR_COUNT {len(methods)}
#define MJ_MODEL_ADD_OPERATORS(resolver) \\
    do {{ \\
{additions}    }} while (0)

#ifdef __cplusplus
extern "C" {{
#endif
extern const uint8_t mj_model_sha256[];
extern const uint8_t mj_model_data[];
#ifdef __cplusplus
}}
#endif

#endif
"""
    source = f"""\
/* Written by `microjoule harness` from a model file. */
#include "mj_model_data.h"

const uint8_t mj_model_sha256[] = {_initializer(hashlib.sha256(data).digest())};

__attribute__((aligned(16))) const uint8_t mj_model_data[] = {_initializer(data)};
"""
    return {"mj_model_data.h": header, "mj_model_data.c": source}


def resolver_method(operator_kind: str) -> str:
    """AddConv2D for CONV_2D."""
    if operator_kind in _CUSTOM_METHODS:
        return _CUSTOM_METHODS[operator_kind]
    if not re.fullmatch(r"(?!CUSTOM)[A-Z0-9_]+", operator_kind):
        raise InputError(
            f"The model has the operator {operator_kind}, which only you can register. Use ",
            Setting("runtime", "custom"),
            ", and implement mj_model.h over your own interpreter.",
        )
    words = operator_kind.split("_")
    return "Add" + "".join(_SPELLINGS.get(word, word.capitalize()) for word in words)


def _built_in_kinds(data: bytes) -> set[str]:
    """From the file's own list, which also covers the operators inside loops and branches."""
    from ai_edge_litert import schema_py_generated as schema

    model = schema.Model.GetRootAs(data)
    codes = (model.OperatorCodes(index) for index in range(model.OperatorCodesLength()))
    used = {max(code.BuiltinCode(), code.DeprecatedBuiltinCode()) for code in codes}
    names = {name for name, number in vars(schema.BuiltinOperator).items() if number in used}
    return names - {"CUSTOM"}


def _require_runnable(graph: Graph) -> None:
    if max(len(graph.inputs), len(graph.outputs)) > MAX_TENSORS:
        raise InputError(f"The harness takes up to {MAX_TENSORS} inputs, and as many outputs.")
    refuse_old_quantization(graph)
    kinds = {each.kind for each in graph.operators if not each.kind.startswith("CUSTOM")}
    if lacking := sorted(kinds - _IN_TFLM):
        raise InputError(
            f"{graph.path} uses {', '.join(lacking)}, which TensorFlow Lite Micro lacks. Replace "
            "those layers in the model, or use another runtime."
        )


def _arena_bytes(graph: Graph) -> int:
    """Three tensors live at once in a residual block, beside the ends and the model's state."""
    operators = graph.operators
    made = {out for each in operators for out in each.outputs if out.dtype != "resource"}
    largest = sorted(tensor.size_bytes for tensor in {*graph.inputs, *made})[-3:]
    state = {tensor for each in operators for tensor in each.inputs if tensor and tensor.variable}
    state |= {each.outputs[0] for each in operators if each.kind == "READ_VARIABLE"}
    lasting = sum(t.size_bytes for t in (*state, *graph.inputs[1:], *graph.outputs[1:]))
    return sum(largest) + 2 * lasting + 1024 * (16 + 2 * len(operators))


def _initializer(data: bytes) -> str:
    rows = (data[start : start + 16] for start in range(0, len(data), 16))
    lines = "\n".join(" ".join(f"0x{byte:02X}," for byte in row) for row in rows)
    return "{\n" + textwrap.indent(lines, "    ") + "\n}"
