"""A board that runs the Validation application which STM32CubeMX generates, unchanged.

Messages are protocol buffers, in packets of 33 bytes, with no checksum.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import BenchError
from core.workload import TensorFacts
from firmware.messages import QUANTIZED_DTYPES
from firmware.targets import CHIPS
from instruments.boards.board import (
    RESET_MESSAGE,
    Abilities,
    Board,
    BoardResetError,
    Handshake,
    MarkerStyle,
    NoModelError,
    Run,
    RunTimer,
    SilentBoardError,
    describe_chip,
    input_bytes,
    read_signature,
    require_count,
)
from instruments.boards.st_messages import Decoded, decode_reply, encode, part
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


class _RequestKind(IntEnum):
    SYNC = 0
    SYSTEM = 1
    MODEL = 10
    RUN = 11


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
            major, minor = divmod(sync.version, 256)
            if major != _MAJOR_VERSION:
                raise BenchError(
                    f"The board speaks version {major}.{minor} of ST's validation protocol, and "
                    f"Microjoule only version {_MAJOR_VERSION}. Generate the application with "
                    "X-CUBE-AI 8.1 or later."
                )
            system = part(self._ask(_RequestKind.SYSTEM), "system")
            reply = self._ask(_RequestKind.MODEL)
            if reply.state == _STATE_ERROR:
                raise NoModelError("The board's Validation application could not start a model.")
            self._model = self._describe(sync, system, part(reply, "model"))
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

    def _synchronise(self) -> Decoded:
        """Bytes that came while the board was starting may have left it inside a packet."""
        self._drain()
        with suppress(ValueError, TimeoutError):
            return part(self._ask(_RequestKind.SYNC), "sync")
        self._drain()
        for _ in range(2 * _PACKET_BYTES):
            self._link.write(b"\0")
            if _SEND_MORE in self._link.read(_QUIET_S):
                break
        self._drain()
        return part(self._ask(_RequestKind.SYNC), "sync")

    def _drain(self) -> None:
        deadline_s = time.monotonic() + self._timeout_s
        while self._link.read(_QUIET_S) and time.monotonic() < deadline_s:
            pass
        self._unread = b""

    def _describe(self, sync: Decoded, system: Decoded, model: Decoded) -> _Network:
        configuration, version = system.configuration, model.runtime_version.to_bytes(4)
        if not system.clock_hz:
            raise ValueError("no clock")
        runtime = _RUNTIMES.get(sync.runtime & 0xFF, "ST's validation firmware")
        is_u5 = configuration >> 24 == _SERIES_U5 and system.device in CHIPS
        facts = replace(
            describe_chip(system.device),
            protocol="st-validation",
            protocol_version=_MAJOR_VERSION,
            clock_hz=float(system.clock_hz),
            instruction_cache=bool(configuration >> 9 & 1) if is_u5 else None,
            runtime=f"{runtime} {'.'.join(map(str, version[:3]))}",
        )
        inputs, outputs = [*model.inputs], [*model.outputs]
        handshake = Handshake(
            facts,
            self.abilities,
            MarkerStyle.PIN_OR_TRANSMIT,
            tuple(map(_tensor_facts, inputs)),
            tuple(map(_tensor_facts, outputs)),
            output_channels=tuple(map(_channels, outputs)),
            quantization_known=all(
                tensor.scale > 0 or _tensor_facts(tensor).dtype not in QUANTIZED_DTYPES
                for tensor in inputs + outputs
            ),
            model_name=model.name.decode(errors="replace"),
            model_md5=read_signature(model.signature.decode(errors="replace")),
            weights_bytes=sum(pool.size for pool in model.weights) or None,
            activations_bytes=sum(pool.size for pool in model.activations) or None,
            macs=model.macs or None,
        )
        keeps_input = not any(tensor.flags & _AMONG_ACTIVATIONS for tensor in inputs)
        return _Network(
            model.name,
            handshake,
            [*map(_channels, inputs)],
            keeps_input,
            bool(sync.abilities & _CAN_TIME_LAYERS),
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
            operators: list[Decoded] = []
            outputs: list[bytes] = []
            done = False
            while not done:
                reply = self._receive(
                    self._timeout_s + self._timer.allowance_s(1) * (mode > _PLAIN)
                )
                done = self._checked(reply).state == _STATE_DONE
                if reply.HasField("operator"):
                    operators.append(reply.operator)
                    outputs = []  # The tensors so far were those of a node.
                else:
                    outputs.append(part(reply.tensor, "contents").data)
            self._timer.note(1, time.monotonic() - started_s)
            return self._read_run(model.handshake, operators, outputs, ended_s)

    def _send_inputs(self, model: _Network, mode: int, quiet_s: float) -> None:
        reuses = self._input_on_board and model.keeps_input
        self._input_on_board = False
        self._checked(self._ask(_RequestKind.RUN, mode | _KEEP_INPUT * reuses, model.name))
        for index, (data, facts) in enumerate(
            zip(self._inputs, model.handshake.inputs, strict=True)
        ):
            sent = data[: np.dtype(facts.dtype).itemsize] if reuses else data
            self._send(encode("Contents", size=len(sent), data=sent))
            self._checked(self._receive(self._timeout_s))
            if index == len(self._inputs) - 1:
                time.sleep(quiet_s)  # The next message starts the inference.
            self._send(encode("Acknowledgement"))
        self._input_on_board = True

    def _read_run(
        self, handshake: Handshake, operators: list[Decoded], outputs: list[bytes], ended_s: float
    ) -> Run:
        clock_hz = handshake.facts.clock_hz
        assert clock_hz
        *nodes, whole = operators
        arrays = tuple(
            np.frombuffer(data, np.dtype(facts.dtype).newbyteorder("<")).reshape(facts.shape)
            for data, facts in zip(outputs, handshake.outputs, strict=True)
        )
        if whole.stack_bytes > 0:
            self._stack_bytes = max(self._stack_bytes or 0, whole.stack_bytes)
        layer_cycles = [_cycles(node, clock_hz) for node in nodes if node.type >> 24 & _NODE]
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
            layer_ids=tuple(node.id for node in nodes),
            ended_s=ended_s,
        )

    def _ask(self, command: _RequestKind, parameter: int = 0, name: bytes = b"") -> Decoded:
        self._request_id += 1
        self._send(
            encode("Request", id=self._request_id, command=command, parameter=parameter, name=name)
        )
        return self._receive(self._timeout_s)

    def _checked(self, reply: Decoded) -> Decoded:
        if reply.state == _STATE_ERROR:
            code = part(reply, "acknowledgement").error
            raise BenchError(
                f"The board's Validation application refused the run with error {code}. A byte "
                "may have been lost on the serial line, or the runtime may have failed."
            )
        return reply

    def _send(self, data: bytes) -> None:
        for start in range(0, len(data), _PAYLOAD_BYTES):
            if start and self._take(1, self._timeout_s) != _SEND_MORE:
                raise ValueError("no call for the next packet")
            payload = data[start : start + _PAYLOAD_BYTES]
            self._link.write(bytes([len(payload)]) + payload.ljust(_PAYLOAD_BYTES, b"\0"))

    def _receive(self, timeout_s: float) -> Decoded:
        data, last = bytearray(), False
        while not last:
            self._await(1, self._timeout_s if data else timeout_s)
            self._await(_PACKET_BYTES, self._timeout_s)
            last, count = self._unread[0] >= _LAST_PACKET, self._unread[0] % _LAST_PACKET
            if count > _PAYLOAD_BYTES or not (last or count == _PAYLOAD_BYTES):
                raise ValueError("a wrong header")
            data += self._take(_PACKET_BYTES, 0)[1 : 1 + count]
        reply = decode_reply(bytes(data))
        if reply.id != self._request_id:
            raise ValueError("a wrong id")
        if reply.HasField("log"):
            self._send(encode("Acknowledgement"))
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
                raise BoardResetError(RESET_MESSAGE) from error
            raise SilentBoardError(
                f"The board on {self._link.address} stopped answering, or a byte was lost on the "
                "serial line. ST's protocol cannot recover from that: switch the board off and "
                "on, and check the cable."
            ) from error


def _tensor_facts(tensor: Decoded) -> TensorFacts:
    dtype = _DTYPES.get(tensor.format & 0x01FF_FFFF)
    if dtype is None:
        raise NoModelError(
            f"The board's model has a tensor of format 0x{tensor.format:X}. Generate it with "
            f"inputs and outputs of these types: {', '.join(_DTYPES.values())}."
        )
    return TensorFacts((tensor.size,), dtype, tensor.scale or 1.0, tensor.zero_point)


def _channels(tensor: Decoded) -> int:
    """The legacy layout lists the channels after the batch, and stores them last."""
    is_legacy = tensor.axes >> 24 & 0xF == _LEGACY_LAYOUT and len(tensor.shape) > 1
    return int(tensor.shape[1]) if is_legacy else 0


def _cycles(operator: Decoded, clock_hz: float) -> int:
    """Version 3.0 gives only milliseconds, which it worked out from the cycles."""
    words = operator.counters
    if operator.counter_type == 0 and len(words) == 2:
        return int(words[0] | words[1] << 32)
    return round(float(operator.duration_ms) * clock_hz / 1000)
