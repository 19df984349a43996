"""A board that runs the Validation application which STM32CubeMX generates, unchanged.

Messages are protocol buffers, in packets of 33 bytes, with no checksum. Field numbers are those
of ST's stm32msg.proto, version 3.1.
"""

import re
import struct
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.equipment import BoardFacts
from core.errors import BenchError
from core.workload import TensorFacts
from firmware.messages import QUANTIZED_DTYPES
from firmware.targets import CHIPS
from instruments.boards.board import (
    Abilities,
    Board,
    BoardResetError,
    Handshake,
    MarkerStyle,
    NoModelError,
    Run,
    RunTimer,
    SilentBoardError,
    input_bytes,
    read_signature,
    require_count,
)
from instruments.links.link import SerialLink

_MAJOR_VERSION = 3
_PAYLOAD_BYTES = 32
_PACKET_BYTES = 1 + _PAYLOAD_BYTES
_LAST_PACKET = 0x80
_SEND_MORE = b"\xaa"
_ATTEMPTS = 3
_QUIET_S = 0.05  # Longer than any pause within the banner, and than a USB adapter's delay.
_STATE_DONE, _STATE_ERROR = 3, 4
_PLAIN, _PER_LAYER, _KEEP_INPUT = 1, 2, 1024  # Bits of a run's mode.
_CAN_TIME_LAYERS = 1
_AMONG_ACTIVATIONS = 1024  # A tensor's flag.
_NODE = 1  # An operator's flag.
_SERIES_U5 = 4
_LEGACY_LAYOUT = 1
_DTYPES = {
    0x840440: "int8",
    0x040440: "uint8",
    0x840840: "int16",
    0x841040: "int32",
    0x821040: "float32",
    0x060440: "bool",
}
_RUNTIMES = {1: "ST Edge AI", 2: "TensorFlow Lite Micro", 6: "ST Edge AI, relocatable"}


class _Command(IntEnum):
    SYNC = 0
    SYSTEM = 1
    MODEL = 10
    RUN = 11


class _Payload(IntEnum):
    SYNC = 10
    SYSTEM = 11
    ACKNOWLEDGEMENT = 12
    LOG = 13
    OPERATOR = 16
    TENSOR = 17
    MODEL = 22


def _varint(number: int) -> bytes:
    groups = [number >> shift & 0x7F for shift in range(0, number.bit_length() or 1, 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def _encode(*values: int | bytes) -> bytes:
    """Fields 1, 2 and so on. All are required, so zeros are sent too."""
    return b"".join(
        _varint(field << 3) + _varint(value)
        if isinstance(value, int)
        else _varint(field << 3 | 2) + _varint(len(value)) + value
        for field, value in enumerate(values, 1)
    )


class _Fields:
    """A decoded message. Raises ValueError if it is not a protocol buffer."""

    def __init__(self, data: bytes) -> None:
        self._data, self._position = data, 0
        self.numbers: defaultdict[int, list[int]] = defaultdict(list)
        self.strings: defaultdict[int, list[bytes]] = defaultdict(list)
        while self._position < len(data):
            field, kind = divmod(self._read_varint(), 8)
            if kind == 0:
                self.numbers[field].append(self._read_varint())
            elif kind in (2, 5):
                self.strings[field].append(self._take(self._read_varint() if kind == 2 else 4))
            else:
                raise ValueError(f"wire type {kind}")

    def number(self, field: int) -> int:
        return self.numbers[field][-1] if self.numbers[field] else 0

    def signed(self, field: int) -> int:
        return (self.number(field) + 2**31) % 2**32 - 2**31

    def real(self, field: int) -> float:
        return float(struct.unpack("<f", self.data(field).ljust(4, b"\0")[:4])[0])

    def data(self, field: int) -> bytes:
        return b"".join(self.strings[field][-1:])

    def text(self, field: int) -> str:
        return self.data(field).decode(errors="replace")

    def part(self, field: int) -> "_Fields":
        if not self.strings[field]:
            raise ValueError(f"no field {field}")
        return _Fields(self.data(field))

    def parts(self, field: int) -> list["_Fields"]:
        return [_Fields(data) for data in self.strings[field]]

    def _take(self, count: int) -> bytes:
        start, self._position = self._position, self._position + count
        if self._position > len(self._data):
            raise ValueError("too short")
        return self._data[start : self._position]

    def _read_varint(self) -> int:
        number = shift = 0
        while (byte := self._take(1)[0]) & 0x80:
            number, shift = number | (byte & 0x7F) << shift, shift + 7
        return number | byte << shift


@dataclass(frozen=True)
class _Network:
    name: bytes
    handshake: Handshake
    input_channels: list[int]
    keeps_input: bool  # No inference overwrites it, so it need not be sent again.
    times_layers: bool


class StValidationBoard(Board):
    abilities = Abilities(describes_model=True, times_each_inference=True, profiles_layers=True)
    default_baud = 115_200

    def __init__(self, link: SerialLink, baud: int, timeout_s: float) -> None:
        self._link = link
        self._baud = baud
        self._timeout_s = timeout_s
        self._unread = b""
        self._request_id = 0
        self._model: _Network | None = None
        self._inputs: list[bytes] = []
        self._input_on_board = False
        self._stack_bytes: int | None = None
        self._timer = RunTimer()

    def handshake(self) -> Handshake:
        self._model, self._inputs, self._stack_bytes = None, [], None
        self._timer = RunTimer()
        if not any(self.answers(self._timeout_s) for _ in range(_ATTEMPTS)):
            raise SilentBoardError(
                f"The board on {self._link.address} does not answer. Check that it is powered, "
                "that this is its port, and that it runs ST's Validation application at "
                f"{self._baud:,} baud."
            )
        with self._in_step():
            sync = self._synchronise()
            major, minor = divmod(sync.number(1), 256)
            if major != _MAJOR_VERSION:
                raise BenchError(
                    f"The board speaks version {major}.{minor} of ST's validation protocol, and "
                    f"Microjoule only version {_MAJOR_VERSION}. Generate the application with "
                    "X-CUBE-AI 8.1 or later."
                )
            system = self._ask(_Command.SYSTEM).part(_Payload.SYSTEM)
            reply = self._ask(_Command.MODEL)
            if reply.number(2) == _STATE_ERROR:
                raise NoModelError("The board's Validation application could not start a model.")
            self._model = self._describe(sync, system, reply.part(_Payload.MODEL))
        return self._model.handshake

    def answers(self, timeout_s: float) -> bool:
        self._link.read(0)  # The port may still hold what the board said before its power went.
        self._link.write(bytes(_PACKET_BYTES))  # An empty packet only draws a call for more.
        deadline_s, starting = time.monotonic() + timeout_s, False
        while True:
            left_s = max(deadline_s - time.monotonic(), 0)
            data = self._link.read(min(left_s, _QUIET_S) if starting else left_s)
            if _SEND_MORE in data:
                return True
            if left_s == 0 or not (data or starting):
                return False
            if not data:  # Its banner has ended, so it listens only now.
                self._link.write(bytes(_PACKET_BYTES))
            starting = bool(data)

    def load_input(self, *values: NDArray[Any]) -> None:
        model = self._described()
        self._inputs = input_bytes(values, model.handshake.inputs, model.input_channels)
        self._input_on_board = False

    def run(self, count: int, quiet_s: float, *, keep_state: bool = False) -> Run:
        """Each inference is an exchange of its own, so a run of several has no one window."""
        require_count(count)
        runs = [self._infer(_PLAIN, quiet_s) for _ in range(count)]
        if count == 1:
            return runs[0]
        cycles = sum(run.cycles or 0 for run in runs)
        duration_s = sum(run.duration_s or 0.0 for run in runs)
        return Run(count, runs[-1].outputs, duration_s, cycles or None)

    def profile_layers(self) -> Run | None:
        return self._infer(_PLAIN | _PER_LAYER, 0.0) if self._described().times_layers else None

    def peak_stack_bytes(self) -> int | None:
        return self._stack_bytes

    def close(self) -> None:
        self._link.close()

    def _described(self) -> _Network:
        if self._model is None:
            raise BenchError("The board has not completed its handshake.")
        return self._model

    def _synchronise(self) -> _Fields:
        """Bytes that came while the board was starting may have left it inside a packet."""
        self._drain()
        with suppress(ValueError, TimeoutError):
            return self._ask(_Command.SYNC).part(_Payload.SYNC)
        self._drain()
        for _ in range(2 * _PACKET_BYTES):
            self._link.write(b"\0")
            if _SEND_MORE in self._link.read(_QUIET_S):
                break
        self._drain()
        return self._ask(_Command.SYNC).part(_Payload.SYNC)

    def _drain(self) -> None:
        deadline_s = time.monotonic() + self._timeout_s
        while self._link.read(_QUIET_S) and time.monotonic() < deadline_s:
            pass
        self._unread = b""

    def _describe(self, sync: _Fields, system: _Fields, model: _Fields) -> _Network:
        device_id, configuration = system.number(1), system.number(4)
        chip, version = CHIPS.get(device_id), model.number(5).to_bytes(4)
        if not system.number(3):
            raise ValueError("no clock")
        runtime = _RUNTIMES.get(sync.number(5) & 0xFF, "ST's validation firmware")
        is_u5 = configuration >> 24 == _SERIES_U5 and chip is not None
        facts = BoardFacts(
            protocol="st-validation",
            protocol_version=_MAJOR_VERSION,
            chip=chip.name if chip else f"device 0x{device_id:03X}",
            clock_hz=float(system.number(3)),
            instruction_cache=bool(configuration >> 9 & 1) if is_u5 else None,
            runtime=f"{runtime} {'.'.join(map(str, version[:3]))}",
            ram_capacity_bytes=chip.ram_bytes if chip else None,
        )
        inputs, outputs = model.parts(11), model.parts(13)
        handshake = Handshake(
            facts,
            self.abilities,
            MarkerStyle.PIN_OR_TRANSMIT,
            tuple(map(_tensor_facts, inputs)),
            tuple(map(_tensor_facts, outputs)),
            quantization_known=all(
                tensor.real(6) > 0 or _tensor_facts(tensor).dtype not in QUANTIZED_DTYPES
                for tensor in inputs + outputs
            ),
            model_name=model.text(1),
            model_md5=read_signature(model.text(3)),
            weights_bytes=sum(pool.number(3) for pool in model.parts(17)) or None,
            activations_bytes=sum(pool.number(3) for pool in model.parts(15)) or None,
            macs=model.number(7) or None,
        )
        keeps_input = not any(tensor.number(9) & _AMONG_ACTIVATIONS for tensor in inputs)
        return _Network(
            model.data(1),
            handshake,
            [*map(_channels, inputs)],
            keeps_input,
            bool(sync.number(4) & _CAN_TIME_LAYERS),
        )

    def _infer(self, mode: int, quiet_s: float) -> Run:
        model = self._described()
        if not self._inputs:
            raise BenchError("The board has no input to run on. Send one first.")
        with self._in_step():
            self._send_inputs(model, mode, quiet_s)
            started_s = time.monotonic()
            self._await(1, self._timeout_s + self._timer.allowance_s(1))
            ended_s = time.perf_counter()
            operators: list[_Fields] = []
            outputs: list[bytes] = []
            done = False
            while not done:
                reply = self._receive(
                    self._timeout_s + self._timer.allowance_s(1) * (mode > _PLAIN)
                )
                done = self._checked(reply).number(2) == _STATE_DONE
                if reply.strings[_Payload.OPERATOR]:
                    operators.append(reply.part(_Payload.OPERATOR))
                    outputs = []  # The tensors so far were those of a node.
                else:
                    outputs.append(reply.part(_Payload.TENSOR).part(2).data(4))
            self._timer.note(1, time.monotonic() - started_s)
            return self._read_run(model.handshake, operators, outputs, ended_s)

    def _send_inputs(self, model: _Network, mode: int, quiet_s: float) -> None:
        reuses = self._input_on_board and model.keeps_input
        self._input_on_board = False
        self._checked(self._ask(_Command.RUN, mode | _KEEP_INPUT * reuses, model.name))
        for index, (data, facts) in enumerate(
            zip(self._inputs, model.handshake.inputs, strict=True)
        ):
            sent = data[: np.dtype(facts.dtype).itemsize] if reuses else data
            self._send(_encode(0, len(sent), 0, sent))
            self._checked(self._receive(self._timeout_s))
            if index == len(self._inputs) - 1:
                time.sleep(quiet_s)  # The next message starts the inference.
            self._send(_encode(0, 0))
        self._input_on_board = True

    def _read_run(
        self, handshake: Handshake, operators: list[_Fields], outputs: list[bytes], ended_s: float
    ) -> Run:
        clock_hz = handshake.facts.clock_hz
        assert clock_hz
        *nodes, whole = operators
        arrays = tuple(
            np.frombuffer(data, np.dtype(facts.dtype).newbyteorder("<")).reshape(facts.shape)
            for data, facts in zip(outputs, handshake.outputs, strict=True)
        )
        if whole.signed(7) > 0:
            self._stack_bytes = max(self._stack_bytes or 0, whole.signed(7))
        layer_cycles = [_cycles(node, clock_hz) for node in nodes if node.number(2) >> 24 & _NODE]
        # With layers, the figure for the whole can include the time spent reporting them.
        cycles = sum(layer_cycles) or _cycles(whole, clock_hz)
        if not cycles:
            raise BenchError(
                "The board's cycle counter stood still, so the run has no time. Detach any "
                "debugger, and switch the board off and on."
            )
        return Run(
            count=1,
            outputs=arrays,
            duration_s=cycles / clock_hz,
            cycles=cycles,
            window_cycles=cycles,
            layer_cycles=np.array(layer_cycles, np.int64),
            layer_ids=tuple(node.number(3) for node in nodes),
            ended_s=ended_s,
        )

    def _ask(self, command: _Command, parameter: int = 0, name: bytes = b"") -> _Fields:
        self._request_id += 1
        self._send(_encode(self._request_id, command, parameter, name, 0))
        return self._receive(self._timeout_s)

    def _checked(self, reply: _Fields) -> _Fields:
        if reply.number(2) == _STATE_ERROR:
            code = reply.part(_Payload.ACKNOWLEDGEMENT).number(2)
            raise BenchError(
                f"The board's Validation application refused the run with error {code}. A byte "
                "may have been lost on the serial line, or the runtime may have failed."
            )
        return reply

    def _send(self, message: bytes) -> None:
        data = _varint(len(message)) + message
        for start in range(0, len(data), _PAYLOAD_BYTES):
            if start and self._take(1, self._timeout_s) != _SEND_MORE:
                raise ValueError("no call for the next packet")
            payload = data[start : start + _PAYLOAD_BYTES]
            self._link.write(bytes([len(payload)]) + payload.ljust(_PAYLOAD_BYTES, b"\0"))

    def _receive(self, timeout_s: float) -> _Fields:
        data, last = bytearray(), False
        while not last:
            self._await(1, self._timeout_s if data else timeout_s)
            self._await(_PACKET_BYTES, self._timeout_s)
            last, count = self._unread[0] >= _LAST_PACKET, self._unread[0] % _LAST_PACKET
            if count > _PAYLOAD_BYTES or not (last or count == _PAYLOAD_BYTES):
                raise ValueError("a wrong header")
            data += self._take(_PACKET_BYTES, 0)[1 : 1 + count]
        reply = _Fields(bytes(data))
        if reply.number(1) != self._request_id:
            raise ValueError("a wrong id")
        if reply.strings[_Payload.LOG]:
            self._send(_encode(0, 0))
            return self._receive(timeout_s)
        return reply

    def _await(self, count: int, timeout_s: float) -> None:
        while len(self._unread) < count:
            if not (data := self._link.read(timeout_s)):
                raise TimeoutError
            self._unread += data

    def _take(self, count: int, timeout_s: float) -> bytes:
        self._await(count, timeout_s)
        data, self._unread = self._unread[:count], self._unread[count:]
        return data

    @contextmanager
    def _in_step(self) -> Iterator[None]:
        """The protocol cannot recover from a lost byte, so each way that one shows ends the run."""
        try:
            yield
        except (ValueError, TimeoutError) as error:
            self._model = None
            # Only the banner has lines of text.
            if re.search(rb"[ -~]{12}\r\n", self._unread + self._link.read(_QUIET_S)):
                raise BoardResetError(
                    "The board was reset during the run. Its supply may have dipped or reached "
                    "the current limit, or the firmware may have crashed."
                ) from error
            raise SilentBoardError(
                f"The board on {self._link.address} stopped answering, or a byte was lost on the "
                "serial line. ST's protocol cannot recover from that: switch the board off and "
                "on, and check the cable."
            ) from error


def _tensor_facts(tensor: _Fields) -> TensorFacts:
    dtype = _DTYPES.get(tensor.number(2) & 0x01FF_FFFF)
    if dtype is None:
        raise NoModelError(
            f"The board's model has a tensor of format 0x{tensor.number(2):X}. Generate it with "
            f"inputs and outputs of these types: {', '.join(_DTYPES.values())}."
        )
    return TensorFacts((tensor.number(3),), dtype, tensor.real(6) or 1.0, tensor.signed(7))


def _channels(tensor: _Fields) -> int:
    """The legacy layout lists the channels after the batch, and stores them last."""
    is_legacy = tensor.number(4) >> 24 & 0xF == _LEGACY_LAYOUT and len(tensor.numbers[5]) > 1
    return tensor.numbers[5][1] if is_legacy else 0


def _cycles(operator: _Fields, clock_hz: float) -> int:
    """Version 3.0 gives only milliseconds, which it worked out from the cycles."""
    words = operator.numbers[6]
    if operator.number(5) == 0 and len(words) == 2:
        return words[0] | words[1] << 32
    return round(operator.real(4) * clock_hz / 1000)
