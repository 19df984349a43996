"""Compiles a whole model for the built-in runtime."""

from collections.abc import Callable
from dataclasses import dataclass

from core.errors import InputError
from core.workload import ModelFacts
from firmware.compiler import (
    activations,
    arithmetic,
    conditions,
    conversions,
    filters,
    normalizing,
    recurrent,
    reductions,
    refusals,
    resizing,
    shapes,
    variables,
)
from firmware.compiler.arena import plan_arena, word_aligned
from firmware.compiler.blob import BlobWriter
from firmware.compiler.operands import UnsupportedError, require
from firmware.compiler.steps import Layer
from firmware.messages import MAX_TENSORS
from models.graph import Graph, model_facts
from models.graph_nodes import Operator

MAX_LAYERS = 4000
MAX_ARENA_BYTES = 2**30

OPERATORS: dict[str, Callable[[Operator], Layer]] = {
    **dict.fromkeys(activations.BOUNDS, activations.relu),
    **dict.fromkeys(activations.FLOAT_FUNCTIONS, activations.function),
    **dict.fromkeys(arithmetic.FLOAT_ARITHMETIC, arithmetic.arithmetic),
    **dict.fromkeys(conditions.COMPARISONS, conditions.comparison),
    **dict.fromkeys(("ARG_MAX", "ARG_MIN", "MEAN", "SUM"), reductions.reduction),
    **dict.fromkeys(("REDUCE_MAX", "REDUCE_MIN"), reductions.reduction),
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), reductions.pool),
    **dict.fromkeys(("ASSIGN_VARIABLE", "READ_VARIABLE"), variables.access),
    **dict.fromkeys(("CALL_ONCE", "VAR_HANDLE"), variables.set_up_on_the_pc),
    **dict.fromkeys(("CONCATENATION", "PACK"), shapes.join),
    **dict.fromkeys(("DEPTH_TO_SPACE", "SPACE_TO_DEPTH"), shapes.depth_and_space),
    **dict.fromkeys(("EMBEDDING_LOOKUP", "GATHER"), shapes.gather),
    **dict.fromkeys(("EXPAND_DIMS", "RESHAPE", "SQUEEZE"), shapes.reshape),
    **dict.fromkeys(("LOG_SOFTMAX", "SOFTMAX"), normalizing.softmax),
    **dict.fromkeys(("PAD", "PADV2"), shapes.pad),
    **dict.fromkeys(("SELECT", "SELECT_V2"), conditions.select),
    **dict.fromkeys(("SPLIT", "SPLIT_V", "UNPACK"), shapes.split),
    "BATCH_MATMUL": filters.matrix_product,
    "BATCH_TO_SPACE_ND": shapes.batch_to_space,
    "BROADCAST_TO": shapes.broadcast,
    "CAST": conversions.cast,
    "CONV_2D": filters.convolution,
    "DEPTHWISE_CONV_2D": filters.depthwise_convolution,
    "DEQUANTIZE": conversions.dequantize,
    "FULLY_CONNECTED": filters.fully_connected,
    "L2_NORMALIZATION": normalizing.l2_normalization,
    "MIRROR_PAD": shapes.mirror_pad,
    "QUANTIZE": conversions.quantize,
    "RESIZE_BILINEAR": resizing.bilinear,
    "RESIZE_NEAREST_NEIGHBOR": resizing.nearest_neighbor,
    "REVERSE_V2": shapes.reverse,
    "SLICE": shapes.plain_slice,
    "SPACE_TO_BATCH_ND": shapes.space_to_batch,
    "STRIDED_SLICE": shapes.strided_slice,
    "SVDF": recurrent.svdf,
    "TILE": shapes.tile,
    "TRANSPOSE": shapes.transpose,
    "TRANSPOSE_CONV": filters.transposed_convolution,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": recurrent.lstm,
}


@dataclass(frozen=True)
class CompiledModel:
    blob: bytes  # Goes into flash at mj_blob_start.
    facts: ModelFacts
    weights_bytes: int  # The part of the blob that is weights, biases, scales and tables.
    activations_bytes: int  # Every tensor that changes, the state, and the kernels' scratch space.
    input_copy_bytes: int  # The harness's spare inputs, which a product would not need.
    sources: frozenset[str]  # The stems of the files in firmware/runtime that this model runs.

    @property
    def arena_bytes(self) -> int:
        """The RAM that must be free from mj_arena_start on."""
        return self.activations_bytes + self.input_copy_bytes


def compile_model(graph: Graph) -> CompiledModel:
    """Raises InputError, with advice, for a model that the built-in runtime cannot run."""
    refusals.refuse_old_quantization(graph)
    kinds = {operator.kind for operator in graph.operators if not _is_constant(operator)}
    if unknown := kinds.difference(OPERATORS):
        raise refusals.unknown_operators(graph, unknown)
    facts = model_facts(graph)
    _check_counts(graph)
    layers = _layers(graph)
    arena = plan_arena(layers, graph.inputs, graph.outputs)
    if arena.size_bytes > MAX_ARENA_BYTES:
        raise InputError(f"{graph.path} needs {arena.size_bytes:,} bytes of RAM: no board has it.")
    state = dict.fromkeys(tensor for layer in layers for tensor in layer.variables)
    resets = [variables.reset_step(variable) for variable in state]
    writer = BlobWriter(graph, layers, resets, arena)
    kernels = {step.kernel for step in (*resets, *(s for layer in layers for s in layer.steps))}
    return CompiledModel(
        blob=writer.finish(facts.macs),
        facts=facts,
        weights_bytes=writer.weights_bytes,
        activations_bytes=arena.size_bytes,
        input_copy_bytes=word_aligned(sum(tensor.size_bytes for tensor in graph.inputs)),
        sources=frozenset({"blob", "model"}.union(*(kernel.sources for kernel in kernels))),
    )


def _is_constant(operator: Operator) -> bool:
    """Reading the graph has worked such outputs out already."""
    return bool(operator.outputs) and all(tensor.constant for tensor in operator.outputs)


def _check_counts(graph: Graph) -> None:
    counts = {
        "layers": (len(graph.operators), MAX_LAYERS),
        "inputs": (len(graph.inputs), MAX_TENSORS),
        "outputs": (len(graph.outputs), MAX_TENSORS),
    }
    for name, (count, most) in counts.items():
        if not 0 < count <= most:
            raise InputError(
                f"{graph.path} has {count:,} {name}, "
                f"and the built-in runtime takes from 1 to {most:,}."
            )


def _layers(graph: Graph) -> list[Layer]:
    layers = []
    computed = set(graph.inputs)
    for number, operator in enumerate(variables.with_variables(graph), 1):
        try:
            layer = Layer() if _is_constant(operator) else OPERATORS[operator.kind](operator)
            require(computed.issuperset(layer.inputs), "reads a tensor that nothing has written")
            require(computed.isdisjoint(operator.outputs), "writes a tensor for a second time")
            require(set(operator.inputs).isdisjoint(operator.outputs), "reads its own output")
        except UnsupportedError as error:
            raise refusals.unsupported_layer(graph, number, operator, error) from error
        layers.append(layer)
        computed.update(layer.renames or layer.written)
    read = {tensor for layer in layers for tensor in layer.inputs}
    if read.isdisjoint(graph.inputs) or not computed.issuperset(graph.outputs):
        raise InputError(f"{graph.path} does not compute its outputs from its inputs.")
    return layers
