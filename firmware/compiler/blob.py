"""Writes the blob that firmware/runtime/blob.h describes."""

import struct
import zlib
from collections.abc import Iterable, Sequence

from firmware.compiler.arena import ArenaPlan, word_aligned
from firmware.compiler.steps import Layer, Operand, TensorView
from models.graph import Graph
from models.graph_nodes import Tensor

MAGIC = b"MJBL"
VERSION = 1
HEADER_BYTES = 100
STEP_BYTES = 48
CHECKSUM_BYTES = 4
IN_BLOB = 0x8000_0000
_DTYPE_CODES = {"int8": 0, "uint8": 1, "float32": 3}


def _words(values: Iterable[int | float]) -> bytes:
    return b"".join(
        struct.pack("<f", value) if isinstance(value, float) else struct.pack("<I", value % 2**32)
        for value in values
    )


class BlobWriter:
    def __init__(self, layers: Sequence[Layer], arena: ArenaPlan) -> None:
        self._arena = arena
        steps = [step for layer in layers for step in layer.steps]
        self._step_count = len(steps)
        self._constants_start = HEADER_BYTES + sum(
            STEP_BYTES + 4 * len(step.parameters) for step in steps
        )
        self._constants = bytearray()
        self._constant_offsets: dict[bytes, int] = {}
        self._steps = b"".join(map(self._encode_layer, layers, arena.scratch_offsets))

    @property
    def weights_bytes(self) -> int:
        return len(self._constants)

    def finish(self, graph: Graph, macs: int | None) -> bytes:
        size_bytes = self._constants_start + self.weights_bytes + CHECKSUM_BYTES
        header = (
            *(VERSION, size_bytes, self._step_count, self._arena.size_bytes, self.weights_bytes),
            macs if macs and macs < 2**32 else 0,
            *self._describe(graph.inputs[0]),
            *self._describe(graph.outputs[0]),
        )
        body = MAGIC + _words(header) + bytes.fromhex(graph.sha256) + self._steps + self._constants
        return body + _words([zlib.adler32(body)])

    def _describe(self, tensor: Tensor) -> tuple[int | float, ...]:
        scaling = (1.0, 0) if tensor.dtype == "float32" else (tensor.scale, tensor.zero_point)
        return self._arena.offsets[tensor], tensor.size_bytes, _DTYPE_CODES[tensor.dtype], *scaling

    def _encode_layer(self, layer: Layer, scratch_offset: int) -> bytes:
        encoded = b""
        for number, step in enumerate(layer.steps, 1):
            encoded += _words((step.kernel, number == len(layer.steps)))
            for operand in (step.input, step.second, step.channels, step.output):
                encoded += _words(self._span(operand))
            encoded += _words((scratch_offset, step.scratch_bytes, *step.parameters))
        return encoded

    def _span(self, operand: Operand) -> tuple[int, int]:
        if operand is None:
            return 0, 0
        if not isinstance(operand, TensorView):
            return self._store(operand.tobytes()), operand.nbytes
        tensor = operand.tensor
        if tensor.data is None:
            start = self._arena.offsets[tensor]
        else:
            start = self._store(tensor.data.tobytes())
        return start + operand.offset_bytes, word_aligned(tensor.size_bytes) - operand.offset_bytes

    def _store(self, content: bytes) -> int:
        """Equal constants are stored once."""
        if content not in self._constant_offsets:
            self._constant_offsets[content] = self._constants_start + len(self._constants)
            self._constants += content.ljust(word_aligned(len(content)), b"\0")
        return IN_BLOB | self._constant_offsets[content]
