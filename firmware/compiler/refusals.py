"""Why the built-in runtime cannot run a model, and what the user can do about it."""

from collections.abc import Set

from core.errors import InputError, Message, Setting
from firmware.compiler.operands import UnsupportedError
from models.graph import Graph
from models.graph_nodes import Operator

# TensorFlow Lite Micro has these, and the built-in runtime does not.
ONLY_IN_TFLM = frozenset(
    {
        *("ADD_N", "BROADCAST_ARGS", "COS", "CUMSUM", "DYNAMIC_UPDATE_SLICE", "FILL", "FLOOR_DIV"),
        *("FLOOR_MOD", "GATHER_ND", "IF", "L2_POOL_2D", "LOGICAL_AND", "LOGICAL_NOT", "LOGICAL_OR"),
        *("REDUCE_ALL", "SIN", "ZEROS_LIKE"),
    }
)
# And the other way round.
NOT_IN_TFLM = frozenset({"GELU", "REDUCE_PROD", "RELU_0_TO_1", "RELU_N1_TO_1", "SELECT", "TILE"})
_MULTIPLY_BY_WEIGHTS = {
    *("BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D", "EMBEDDING_LOOKUP", "FULLY_CONNECTED"),
    *("SVDF", "TRANSPOSE_CONV", "UNIDIRECTIONAL_SEQUENCE_LSTM"),
}
_ANOTHER_RUNTIME = (
    'If ST Edge AI accepts the model, "microjoule harness" writes an adapter for it '
    "into your project."
)


def _quantizing(model: str) -> Message:
    command = f'"microjoule convert {model} -o OUT.tflite '
    return Message(command, Setting("quantize", "int8"), " ", Setting("data", "PATH"), '".')


def refuse_old_quantization(graph: Graph) -> None:
    """These kinds run on phones. TensorFlow Lite Micro rejects them too."""
    for operator in graph.operators:
        if operator.kind not in _MULTIPLY_BY_WEIGHTS or not operator.outputs:
            continue
        dtype = operator.outputs[0].dtype
        weights = {tensor.dtype for tensor in operator.inputs if tensor and tensor.constant}
        if dtype == "float32" and weights & {"int8", "uint8"}:
            raise InputError(
                f"{graph.path} has integer weights but float32 activations (dynamic-range "
                "quantisation), which the built-in runtime and TensorFlow Lite Micro cannot run. "
                "Quantise it fully: ",
                _quantizing("MODEL"),
            )
        if dtype == "uint8":
            raise InputError(
                f"{graph.path} computes in uint8, as TensorFlow 1 quantised models. The built-in "
                "runtime and TensorFlow Lite Micro need int8. Quantise the float model again: ",
                _quantizing("FLOAT_MODEL"),
            )


def unknown_operators(graph: Graph, kinds: Set[str]) -> InputError:
    problem = f"{graph.path} uses {', '.join(sorted(kinds))}, which the built-in runtime lacks. "
    if "WHILE" in kinds:
        return InputError(
            problem + "The converter makes such a loop of a recurrent layer. Give Microjoule the "
            "Keras file itself, whose recurrent layers it converts without one."
        )
    if "DENSIFY" in kinds:
        return InputError(
            problem + "Convert the model again without the optimisation for sparsity. A pruned "
            "model runs as it is, with its zeros stored."
        )
    if kinds <= ONLY_IN_TFLM and NOT_IN_TFLM.isdisjoint(each.kind for each in graph.operators):
        return InputError(
            problem + 'TensorFlow Lite Micro has them: "microjoule harness ',
            Setting("runtime", "tflm"),
            '" writes an adapter for it into your project.',
        )
    return InputError(problem + "Replace those layers in the model. " + _ANOTHER_RUNTIME)


def unsupported_layer(
    graph: Graph, number: int, operator: Operator, error: UnsupportedError
) -> InputError:
    return InputError(
        f"The built-in runtime cannot run {graph.path}: layer {number} ({operator.kind}) {error}. "
        "Convert the model again with fixed shapes and the converter's default options, or "
        "replace that layer. " + _ANOTHER_RUNTIME
    )
