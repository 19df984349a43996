"""Compiles a whole model for the built-in runtime."""

from collections.abc import Callable
from dataclasses import dataclass

from core.errors import InputError
from core.workload import ModelFacts
from firmware.compiler import activations, arithmetic, filters, shapes
from firmware.compiler.arena import plan_arena, word_aligned
from firmware.compiler.blob import BlobWriter
from firmware.compiler.operands import UnsupportedError, require
from firmware.compiler.steps import Kernel, Layer, Step
from models.graph import Graph, model_facts
from models.graph_nodes import Operator

MAX_LAYERS = 2000
MAX_ARENA_BYTES = 2**30

OPERATORS: dict[str, Callable[[Operator], Layer]] = {
    "ADD": arithmetic.add_or_multiply,
    "AVERAGE_POOL_2D": filters.pool,
    "BATCH_TO_SPACE_ND": shapes.batch_to_space,
    "CONCATENATION": shapes.concatenation,
    "CONV_2D": filters.convolution,
    "DEPTHWISE_CONV_2D": filters.depthwise_convolution,
    "DEQUANTIZE": activations.dequantize,
    "EXPAND_DIMS": shapes.reshape,
    "FULLY_CONNECTED": filters.fully_connected,
    "LOGISTIC": activations.logistic,
    "MAX_POOL_2D": filters.pool,
    "MEAN": arithmetic.mean,
    "MUL": arithmetic.add_or_multiply,
    "PAD": shapes.pad,
    "PADV2": shapes.pad,
    "QUANTIZE": activations.quantize,
    "RELU": activations.relu,
    "RELU6": activations.relu,
    "RESHAPE": shapes.reshape,
    "SOFTMAX": activations.softmax,
    "SPACE_TO_BATCH_ND": shapes.space_to_batch,
    "SQUEEZE": shapes.reshape,
}

_ADAPTERS = (
    "To measure it as it is, run it with ST Edge AI or TensorFlow Lite Micro: "
    '"microjoule harness" writes an adapter for either into your project.'
)


@dataclass(frozen=True)
class CompiledModel:
    blob: bytes  # Goes into flash at mj_blob_start.
    facts: ModelFacts
    weights_bytes: int  # The part of the blob that is weights, biases, scales and tables.
    activations_bytes: int  # Every tensor that changes, and the kernels' scratch space.
    input_copy_bytes: int  # The harness's spare input, which a product would not need.
    sources: frozenset[str]  # The stems of the files in firmware/runtime that this model runs.

    @property
    def arena_bytes(self) -> int:
        """The RAM that must be free from mj_arena_start on."""
        return self.activations_bytes + self.input_copy_bytes


def compile_model(graph: Graph) -> CompiledModel:
    """Raises InputError, naming them, for operators that the built-in runtime lacks."""
    _refuse_unknown_operators(graph)
    facts = model_facts(graph)
    if facts.other_inputs or facts.other_outputs:
        raise InputError(f"{graph.path} has several inputs or outputs. " + _ADAPTERS)
    layers = _layers(graph)
    arena = plan_arena(layers, graph.inputs[0], graph.outputs[0])
    if arena.size_bytes > MAX_ARENA_BYTES:
        raise InputError(f"{graph.path} needs {arena.size_bytes:,} bytes of RAM: no board has it.")
    writer = BlobWriter(layers, arena)
    kernels = {step.kernel for layer in layers for step in layer.steps}
    return CompiledModel(
        blob=writer.finish(graph, facts.macs),
        facts=facts,
        weights_bytes=writer.weights_bytes,
        activations_bytes=arena.size_bytes,
        input_copy_bytes=word_aligned(graph.inputs[0].size_bytes),
        sources=frozenset({"blob", "model"}.union(*(kernel.sources for kernel in kernels))),
    )


def _only_computes_a_shape(operator: Operator) -> bool:
    """Reading the graph has worked such outputs out already."""
    return bool(operator.outputs) and all(
        tensor.constant and tensor.dtype in ("int32", "int64") for tensor in operator.outputs
    )


def _refuse_unknown_operators(graph: Graph) -> None:
    kinds = {operator.kind for operator in graph.operators if not _only_computes_a_shape(operator)}
    if unknown := sorted(kinds.difference(OPERATORS)):
        raise InputError(
            f"{graph.path} uses {', '.join(unknown)}, which the built-in runtime does not have. "
            + _ADAPTERS
        )


def _layers(graph: Graph) -> list[Layer]:
    if not 0 < len(graph.operators) <= MAX_LAYERS:
        raise InputError(
            f"{graph.path} has {len(graph.operators):,} layers, "
            f"and the built-in runtime takes from 1 to {MAX_LAYERS:,}."
        )
    layers = []
    computed = set(graph.inputs)
    for number, operator in enumerate(graph.operators, 1):
        if _only_computes_a_shape(operator):
            layers.append(Layer((Step(Kernel.NOTHING),)))
            continue
        try:
            layer = OPERATORS[operator.kind](operator)
            require(computed.issuperset(layer.inputs), "reads a tensor that nothing has written")
            require(computed.isdisjoint(operator.outputs), "writes a tensor for a second time")
            require(layer.output not in operator.inputs, "reads its own output")
        except UnsupportedError as error:
            raise InputError(
                f"The built-in runtime cannot run {graph.path}: layer {number} ({operator.kind}) "
                f"{error}. Convert the model to full int8 or plain float32, with fixed shapes. "
                + _ADAPTERS
            ) from error
        layers.append(layer)
        computed.update(operator.outputs)
    read = {tensor for layer in layers for tensor in layer.inputs}
    if graph.inputs[0] not in read or graph.outputs[0] not in computed:
        raise InputError(f"{graph.path} does not compute its output from its input.")
    return layers
