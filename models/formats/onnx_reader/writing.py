"""Writes a graph as a .tflite file."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from models.flatbuffer import pack_model
from models.formats.onnx_reader.integers import FinishedGraph
from models.graph_nodes import Operator, Tensor

# The schema's table of options for each operator, less its suffix.
_OPTION_TABLES = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), "Pool2D"),
    **dict.fromkeys(("MEAN", "REDUCE_MAX", "SUM"), "Reducer"),
    "CONV_2D": "Conv2D",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2D",
}


def write_model(graph: FinishedGraph) -> bytes:
    used = [each for op in graph.operators for each in (*op.inputs, *op.outputs) if each]
    indices = {tensor: index for index, tensor in enumerate(dict.fromkeys(graph.inputs + used))}
    kinds = sorted({operator.kind for operator in graph.operators})
    buffers = [schema.BufferT()]
    main = schema.SubGraphT(
        tensors=[_tensor(tensor, buffers) for tensor in indices],
        inputs=[indices[tensor] for tensor in graph.inputs],
        outputs=[indices[tensor] for tensor in graph.outputs],
        operators=[_operator(each, kinds.index(each.kind), indices) for each in graph.operators],
    )
    codes = [getattr(schema.BuiltinOperator, kind) for kind in kinds]
    operator_codes = [
        schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code)
        for code in codes
    ]
    return pack_model(schema.ModelT(3, operator_codes, [main], "From ONNX", buffers))


def _tensor(tensor: Tensor, buffers: list[Any]) -> Any:
    stored = schema.TensorT(
        shape=list(tensor.shape),
        type=getattr(schema.TensorType, tensor.dtype.upper()),
        name=tensor.name,
    )
    if tensor.data is not None:
        stored.buffer = len(buffers)
        buffers.append(schema.BufferT(np.frombuffer(tensor.data.tobytes(), np.uint8)))
    if tensor.scales:
        stored.quantization = schema.QuantizationParametersT(
            scale=list(tensor.scales),
            zeroPoint=list(tensor.zero_points),
            quantizedDimension=tensor.quantized_axis,
        )
    return stored


def _operator(operator: Operator, code_index: int, indices: dict[Tensor, int]) -> Any:
    stored = schema.OperatorT(
        opcodeIndex=code_index,
        inputs=[indices[tensor] for tensor in operator.inputs if tensor],
        outputs=[indices[tensor] for tensor in operator.outputs],
    )
    table = _OPTION_TABLES.get(operator.kind, operator.kind.title().replace("_", "")) + "Options"
    if hasattr(schema.BuiltinOptions, table):
        stored.builtinOptionsType = getattr(schema.BuiltinOptions, table)
        stored.builtinOptions = getattr(schema, f"{table}T")(**operator.options)
    return stored
