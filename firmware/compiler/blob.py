"""Writes the blob that firmware/runtime/blob.h describes."""

import struct
import zlib
from collections.abc import Iterable, Sequence

from core.workload import DTYPES
from firmware.compiler.arena import ArenaPlan, word_aligned
from firmware.compiler.steps import Layer, Operand, Step, TensorView
from models.graph import Graph
from models.graph_nodes import Tensor

MAGIC = b"MJBL"
VERSION = 2
HEADER_BYTES = 72
TENSOR_BYTES = 20
STEP_BYTES = 56
CHECKSUM_BYTES = 4
IN_BLOB = 0x8000_0000


def _words(values: Iterable[int | float]) -> bytes:
    return b"".join(
        struct.pack("<f", value) if isinstance(value, float) else struct.pack("<I", value % 2**32)
        for value in values
    )


class BlobWriter:
    def __init__(
        self, graph: Graph, layers: Sequence[Layer], resets: Sequence[Step], arena: ArenaPlan
    ) -> None:
        self._graph = graph
        self._arena = arena
        steps = [step for layer in layers for step in layer.steps]
        self._step_counts = len(steps), len(resets)
        self._constants_start = (
            HEADER_BYTES
            + TENSOR_BYTES * (len(graph.inputs) + len(graph.outputs))
            + sum(STEP_BYTES + 4 * len(step.parameters) for step in (*steps, *resets))
        )
        self._constants = bytearray()
        self._constant_offsets: dict[bytes, int] = {}
        self._steps = b"".join(
            self._encode(step, scratch_offset, ends_layer=number == len(layer.steps))
            for layer, scratch_offset in zip(layers, arena.scratch_offsets, strict=True)
            for number, step in enumerate(layer.steps, 1)
        ) + b"".join(self._encode(step, 0, ends_layer=False) for step in resets)

    @property
    def weights_bytes(self) -> int:
        return len(self._constants)

    def finish(self, macs: int | None) -> bytes:
        graph = self._graph
        size_bytes = self._constants_start + self.weights_bytes + CHECKSUM_BYTES
        header = (
            *(VERSION, size_bytes, *self._step_counts, self._arena.size_bytes, self.weights_bytes),
            *(macs if macs and macs < 2**32 else 0, len(graph.inputs), len(graph.outputs)),
        )
        tensors = b"".join(map(self._describe, (*graph.inputs, *graph.outputs)))
        body = MAGIC + _words(header) + bytes.fromhex(graph.sha256) + tensors
        body += self._steps + self._constants
        return body + _words([zlib.adler32(body)])

    def _describe(self, tensor: Tensor) -> bytes:
        scaling = (1.0, 0) if tensor.dtype == "float32" else (tensor.scale, tensor.zero_point)
        offset = self._arena.offsets[tensor]
        return _words((offset, tensor.size_bytes, DTYPES.index(tensor.dtype), *scaling))

    def _encode(self, step: Step, scratch_offset: int, *, ends_layer: bool) -> bytes:
        operands = (step.input, step.second, step.channels, step.output)
        spans = [word for operand in operands for word in self._span(operand)]
        spans += (scratch_offset, step.scratch_bytes, *self._span(step.state))
        return _words((step.kernel, ends_layer, *spans, *step.parameters))

    def _span(self, operand: Operand) -> tuple[int, int]:
        if operand is None:
            return 0, 0
        if not isinstance(operand, TensorView):
            return self._store(operand.tobytes()), operand.nbytes
        tensor = operand.tensor
        if tensor.constant and tensor.data is not None:
            start = self._store(tensor.data.tobytes())
        else:
            start = self._arena.offsets[tensor]
        return start + operand.offset_bytes, word_aligned(tensor.size_bytes) - operand.offset_bytes

    def _store(self, content: bytes) -> int:
        """Equal constants are stored once."""
        if content not in self._constant_offsets:
            self._constant_offsets[content] = self._constants_start + len(self._constants)
            self._constants += content.ljust(word_aligned(len(content)), b"\0")
        return IN_BLOB | self._constant_offsets[content]
