"""Walks an ONNX graph, and hands each operator to its converter."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from onnx import TensorProto, helper, numpy_helper

from core.errors import InputError
from models.formats.onnx_reader import elementwise, filters, movement
from models.formats.onnx_reader.builder import Constant, FloatGraph, Shape, Value, in_order
from models.formats.onnx_reader.node import Node
from models.graph_nodes import Tensor

CONVERTERS: dict[str, Callable[[Node], Value | Constant | list[Value]]] = {
    "Conv": filters.convolution,
    "ConvTranspose": filters.transposed_convolution,
    **dict.fromkeys(("Gemm", "MatMul"), filters.dense),
    **dict.fromkeys(("AveragePool", "MaxPool"), filters.pooling),
    **dict.fromkeys(("GlobalAveragePool", "GlobalMaxPool"), filters.reduction),
    **dict.fromkeys(("ReduceMax", "ReduceMean", "ReduceSum"), filters.reduction),
    "BatchNormalization": filters.batch_normalization,
    **dict.fromkeys(elementwise.BINARY, elementwise.binary),
    **dict.fromkeys(elementwise.UNARY, elementwise.unary),
    "Clip": elementwise.clip,
    "Elu": elementwise.elu,
    "HardSigmoid": elementwise.hard_sigmoid,
    "LeakyRelu": elementwise.leaky_relu,
    "Relu": elementwise.relu,
    **dict.fromkeys(("LogSoftmax", "Softmax"), elementwise.softmax),
    **dict.fromkeys(("DequantizeLinear", "QuantizeLinear"), elementwise.quantization_mark),
    **dict.fromkeys(("Dropout", "Identity"), movement.identity),
    **dict.fromkeys(("Flatten", "Reshape", "Squeeze", "Unsqueeze"), movement.reshape),
    **dict.fromkeys(("Resize", "Upsample"), movement.resize),
    "Cast": elementwise.cast,
    "Concat": movement.concatenation,
    "Gather": movement.gather,
    "Pad": movement.pad,
    "Slice": movement.slice_,
    "Split": movement.split,
    "Transpose": movement.transpose,
}


def convert_graph(model: Any) -> FloatGraph:
    """An error's message continues a sentence about the model."""
    source, graph = model.graph, FloatGraph()
    if unknown := sorted({node.op_type for node in source.node} - CONVERTERS.keys()):
        is_quantized = any(kind.startswith("QLinear") or "Integer" in kind for kind in unknown)
        advice = " Of quantised models, only the static QDQ format is read." * is_quantized
        raise InputError(f"it has operators that are not supported: {', '.join(unknown)}.{advice}")
    shapes = {
        each.name: _shape(each) for each in (*source.input, *source.value_info, *source.output)
    }
    readers = Counter(name for node in source.node for name in node.input)
    readers.update(end.name for end in source.output)
    values: dict[str, Value | Constant] = {
        each.name: Constant(numpy_helper.to_array(each)) for each in source.initializer
    }
    dequantized = {node.input[0] for node in source.node if node.op_type == "DequantizeLinear"}
    for end in source.input:
        if end.type.tensor_type.elem_type != TensorProto.FLOAT and end.name not in dequantized:
            raise InputError(f'its input "{end.name}" is neither float32 nor quantised.')
        graph.inputs.append(tensor := Tensor(end.name, shapes[end.name], "float32"))
        values[end.name] = Value(tensor, tensor.shape, in_order(tensor.shape))
    opset = max(each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
    for stored in source.node:
        outputs = [name for name in stored.output if readers[name]]
        node = Node(
            graph,
            stored.op_type,
            [values.get(name) for name in stored.input],
            {each.name: helper.get_attribute_value(each) for each in stored.attribute},
            [
                shapes.get(name, (0,))
                for name in (stored.output if stored.op_type == "Split" else outputs)
            ],
            opset,
        )
        for name, value in zip(stored.output, _converted(node), strict=False):
            if isinstance(value, Value) and readers[name] > 1:
                value = replace(value, is_shared=True)
            if isinstance(value, Value) and stored.op_type == "QuantizeLinear":
                graph.marks[name] = value
            values[name] = value
    for end in source.output:
        if not isinstance(value := values[end.name], Value):
            raise InputError(f'its output "{end.name}" does not depend on its inputs.')
        graph.outputs.append(graph.laid_out(value, in_order(value.shape)))
    return graph


def _converted(node: Node) -> list[Value] | list[Value | Constant]:
    if any(0 in shape for shape in node.shapes):
        raise node.unsupported("whose shape is known only as it runs")
    try:
        result = CONVERTERS[node.kind](node)
    except (LookupError, StopIteration, TypeError, ValueError) as error:  # ONNX allows many forms.
        raise node.unsupported("of an unusual form") from error
    return result if isinstance(result, list) else [result]


def _shape(described: Any) -> Shape:
    """An axis whose length is unknown has the length 0."""
    tensor = described.type.tensor_type
    return tuple(axis.dim_value for axis in tensor.shape.dim) if tensor.HasField("shape") else (0,)
