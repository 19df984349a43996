"""The messages inside frames. docs/development/wire-protocol.md specifies them."""

import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

from core.workload import DTYPES

PROTOCOL_VERSION = 2
MAX_INPUT_PIECE_BYTES = 1024
MAX_WORD = 2**32 - 1
QUANTIZED_DTYPES = ("int8", "uint8", "int16")
MAX_TENSORS = 32  # Inputs, and as many outputs.
LONGEST_STOP_S = 30


class Kind(IntEnum):
    NOTICE = 0  # From the board, and in answer to no request.
    HELLO = 1
    CONFIGURE = 2
    INPUT = 3
    INFER = 4
    LOAD = 5
    STACK = 6
    SLEEP = 7
    BAUD = 8


class ReplyStatus(IntEnum):
    OK = 0
    DAMAGED = 1
    RESET = 2
    OUT_OF_ORDER = 3
    BAD_REQUEST = 4
    NO_INPUT = 5
    MODEL_FAILED = 6
    UNTIMED = 7
    NOT_ASLEEP = 8


class ModelStatus(IntEnum):
    OK = 0
    ABSENT = 1
    DAMAGED = 2
    TOO_LARGE = 3
    FAILED = 4


class ReferenceLoad(IntEnum):
    SLEEP = 0
    LOOP = 1
    ARITHMETIC = 2
    MEMORY = 3


def pack_words(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


class Fields:
    """Reads a message from front to back. Raises ValueError if it is too short."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    def take(self, size_bytes: int) -> bytes:
        start, self._position = self._position, self._position + size_bytes
        if self._position > len(self._data):
            raise ValueError("it is too short")
        return self._data[start : self._position]

    def number(self, size_bytes: int = 4) -> int:
        return int.from_bytes(self.take(size_bytes), "little")

    def array(self, code: str) -> tuple[int, ...]:
        """A count, and that many numbers of one `struct` format."""
        count = self.number()
        return struct.unpack(f"<{count}{code}", self.take(count * struct.calcsize(f"<{code}")))

    def text(self) -> str:
        """Up to a zero byte."""
        length = len(self.rest().partition(b"\0")[0])
        return self.take(length + 1)[:-1].decode(errors="replace")

    def rest(self) -> bytes:
        return self._data[self._position :]


@dataclass(frozen=True)
class Request:
    kind: int
    sequence: int
    payload: bytes = b""

    def pack(self) -> bytes:
        return struct.pack("<BH", self.kind, self.sequence) + self.payload

    @classmethod
    def unpack(cls, message: bytes) -> Self:
        fields = Fields(message)
        return cls(fields.number(1), fields.number(2), fields.rest())


@dataclass(frozen=True)
class Reply:
    kind: int
    sequence: int
    status: int
    payload: bytes

    @classmethod
    def unpack(cls, message: bytes) -> Self:
        fields = Fields(message)
        return cls(fields.number(1), fields.number(2), fields.number(1), fields.rest())


@dataclass(frozen=True)
class PointReport:
    clock_hz: int
    smps: bool
    instruction_cache: bool
    clock_locked: bool
    cache_ways: int

    @classmethod
    def read(cls, fields: Fields) -> Self:
        clock_hz = fields.number()
        if clock_hz == 0:
            raise ValueError("it gives a clock of 0 Hz")
        smps, cache, locked = (bool(fields.number()) for _ in range(3))
        return cls(clock_hz, smps, cache, locked, fields.number())


@dataclass(frozen=True)
class TensorReport:
    size_bytes: int
    dtype: str
    scale: float  # 0 if the runtime cannot tell.
    zero_point: int
    channels: int  # 0 unless the runtime may have moved them to the last axis.

    @classmethod
    def read(cls, fields: Fields) -> Self:
        size_bytes, dtype_index, *others = struct.unpack("<IIfiI", fields.take(20))
        if dtype_index >= len(DTYPES):
            raise ValueError(f"it names tensor type {dtype_index}")
        return cls(size_bytes, DTYPES[dtype_index], *others)


@dataclass(frozen=True)
class HelloReport:
    """All that follows the protocol version. Zeros and empty text stand for unknown."""

    point: PointReport
    id_code: int
    uid: bytes
    flash_bytes: int
    board: str
    firmware_sha256: bytes
    model_status: ModelStatus
    model_sha256: bytes
    inputs: tuple[TensorReport, ...]
    outputs: tuple[TensorReport, ...]
    stateful: bool
    weights_bytes: int
    activations_bytes: int
    macs: int
    model_md5: str
    runtime: str

    @classmethod
    def read(cls, fields: Fields) -> Self:
        return cls(
            point=PointReport.read(fields),
            id_code=fields.number(),
            uid=fields.take(12),
            flash_bytes=fields.number(),
            board=fields.take(24).rstrip(b"\0").decode(errors="replace"),
            firmware_sha256=fields.take(32),
            model_status=ModelStatus(fields.number()),
            model_sha256=fields.take(32),
            inputs=tuple(TensorReport.read(fields) for _ in range(fields.number())),
            outputs=tuple(TensorReport.read(fields) for _ in range(fields.number())),
            stateful=bool(fields.number()),
            weights_bytes=fields.number(),
            activations_bytes=fields.number(),
            macs=fields.number(),
            model_md5=fields.text(),
            runtime=fields.text(),
        )


@dataclass(frozen=True)
class WindowReport:
    cycles: int
    window_cycles: int
    layer_cycles: tuple[int, ...]  # Modulo 2^32.
    operator_indices: tuple[int, ...]  # Empty if the layers are the model file's operators.
    output: bytes  # All the outputs, one after another.

    @classmethod
    def read(cls, fields: Fields) -> Self:
        cycles, window_cycles = fields.number(8), fields.number(8)
        return cls(cycles, window_cycles, fields.array("I"), fields.array("H"), fields.rest())
