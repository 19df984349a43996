"""A stand-in for ST's validation firmware. It speaks the protocol, and runs no real model."""

import struct
from collections.abc import Generator, Iterator
from dataclasses import replace

from instruments.virtual.chip.activity import ChipActivity, ChipState, Work
from instruments.virtual.chip.chip import VirtualChip
from instruments.virtual.options import ValidationModel

_CLOCK_HZ = 160_000_000
_BYTE_S = 10 / 115_200
_NAME = b"network"
_INT8 = 0x840440
_IDLE, _WAITING, _PROCESSING, _DONE, _ERROR = range(5)
_STACK_BYTES = 1436
_REPORT_DELAY_S = 55e-6  # A real image takes 7,000 instructions to scan its stack and reply.

_Value = int | float | bytes
_Reading = Generator[None, int, dict[int, int | bytes]]


def _varint(number: int) -> bytes:
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + _varint(number // 128)


def _message(*fields: tuple[int, _Value]) -> bytes:
    data = b""
    for number, value in fields:
        if isinstance(value, bytes):
            data += _varint(8 * number + 2) + _varint(len(value)) + value
        elif isinstance(value, float):
            data += _varint(8 * number + 5) + struct.pack("<f", value)
        else:
            data += _varint(8 * number) + _varint(value)
    return data


def _read_varint(data: Iterator[int]) -> int:
    byte = next(data, 0)
    return byte if byte < 128 else byte - 128 + 128 * _read_varint(data)


def _descriptor(count: int, scale: float, zero_point: int, flags: int, channels: int = 1) -> bytes:
    fields: list[tuple[int, _Value]] = [(1, b""), (2, _INT8), (3, count), (4, 1 << 24 | 4)]
    fields += [(5, size) for size in (1, channels, 1, count // channels)]
    return _message(*fields, (6, scale), (7, zero_point), (8, 0x2000_0000), (9, flags))


class StValidationChip(VirtualChip):
    def __init__(self, model: ValidationModel) -> None:
        self.state = ChipState(Work.OFF)
        self._model = model
        # The firmware polls its UART, so it never sleeps.
        self._waiting = ChipState(Work.LOOP, False, _CLOCK_HZ, 1, True, True)
        self._activities: list[ChipActivity] = []
        self._packet = bytearray(33)  # Its padding is whatever an earlier packet left.
        self._request_id = 0
        self._input = b""
        self._program = self._serve()

    def power_on(self) -> list[ChipActivity]:
        self.state, self._activities, self._input = self._waiting, [], b""
        major, minor = divmod(self._model.version, 256)
        self._write(f"\r\n# AI Validation\r\n| Protocol version {major}.{minor}\r\n".encode())
        self._program = self._serve()
        next(self._program)
        return self.receive(b"")

    def receive(self, data: bytes) -> list[ChipActivity]:
        if self.state.work is not Work.OFF:
            if data:
                self._activities.append(ChipActivity(len(data) * _BYTE_S, self._waiting))
            for byte in data:
                self._program.send(byte)
        activities, self._activities = self._activities, []
        return activities

    def _serve(self) -> Generator[None, int, None]:
        model = self._model
        while True:
            request = yield from self._read_message()
            if set(request) != {1, 2, 3, 4, 5}:
                continue  # Every field is required.
            self._request_id = int(request[1])
            match request[2], request[3], request[4]:
                case 0, _, _:
                    self._reply(_IDLE, 10, (1, model.version), (4, 1), (5, 0x01_00_01))
                case 1, _, _:
                    clocks = (2, _CLOCK_HZ), (3, _CLOCK_HZ)
                    self._reply(_IDLE, 11, (1, 0x482), *clocks, (4, 4 << 24 | 1 << 16 | 1 << 9))
                case 10, 0, b"":
                    self._describe()
                case 11, int(mode), name if name == _NAME:
                    yield from self._run(mode)
                case _:
                    self._reply(_ERROR, 12, (1, 4), (2, 4))

    def _describe(self) -> None:
        model = self._model
        input_flags = 1 | 1024 * model.input_among_activations
        self._reply(
            _IDLE,
            22,
            *((1, _NAME), (2, 0x01_00_01), (3, model.signature.encode()), (4, b"today")),
            *((5, 10 << 24 | 1 << 16), (6, 2 << 24 | 1 << 16), (7, 48), (8, len(model.nodes))),
            (10, 1),
            (11, _descriptor(model.inputs, 1 / 64, 0, input_flags, model.channels)),
            *((12, 1), (13, _descriptor(model.outputs, 1 / 256, -128, 2))),
            *((14, 1), (15, _descriptor(7600, 0.0, 0, 8))),
            *((16, 1), (17, _descriptor(108_268, 0.0, 0, 8))),
        )

    def _run(self, mode: int) -> Generator[None, int, None]:
        model = self._model
        self._reply(_WAITING, 12, (1, model.inputs), (2, 0))
        data = (yield from self._read_message()).get(4)
        if not isinstance(data, bytes) or len(data) != (1 if mode & 1024 else model.inputs):
            self._reply(_ERROR, 12, (1, 0), (2, 1))
            return
        if not mode & 1024:
            self._input = data
        self._reply(_PROCESSING, 12, (1, len(data)), (2, 0))
        yield from self._read_message()

        inferring = replace(self._waiting, work=Work.INFERENCE, marker=model.has_marker_pin)
        first = len(self._activities)
        for index, (layer, cycles) in enumerate(model.nodes):
            self._activities.append(ChipActivity(cycles / _CLOCK_HZ, inferring))
            if mode & 2:
                flags = 1 | 2 * (index == len(model.nodes) - 1)
                self._report(flags, layer, cycles, stack_bytes=-1)
                self._send_tensor(_PROCESSING, 4 | 256 | 512, b"")
        whole_s = sum(activity.duration_s for activity in self._activities[first:])
        self._activities.append(ChipActivity(_REPORT_DELAY_S, self._waiting))
        self._report(0, 0, round(whole_s * _CLOCK_HZ), -1 if mode & 2 else _STACK_BYTES)
        self._send_tensor(_DONE, 2 | 256, self._input[: model.outputs])
        if model.input_among_activations:
            self._input = bytes(model.inputs)

    def _report(self, flags: int, layer: int, cycles: int, stack_bytes: int) -> None:
        counters = ((5, 0), (6, cycles % 2**32), (6, cycles >> 32), (7, stack_bytes), (8, -1))
        self._reply(
            _PROCESSING,
            16,
            *((1, b""), (2, flags << 24), (3, layer), (4, 1000 * cycles / _CLOCK_HZ)),
            *(counters if self._model.version > 0x0300 else ()),
        )

    def _send_tensor(self, state: int, flags: int, data: bytes) -> None:
        contents = _message((1, 0xDEAD), (2, len(data)), (3, 0), (4, data))
        self._reply(state, 17, (1, _descriptor(len(data), 0.0, 0, flags)), (2, contents))

    def _read_message(self) -> _Reading:
        data = b""
        while True:
            packet = bytearray()
            while len(packet) < 33:
                packet.append((yield))
            data += packet[1 : 1 + packet[0]]
            rest = iter(data)
            length = _read_varint(rest)
            body = bytes(rest)
            if data and len(body) >= length:
                break
            self._write(b"\xaa")
        fields: dict[int, int | bytes] = {}
        rest = iter(body[:length])
        while key := _read_varint(rest):
            value = _read_varint(rest)
            fields[key // 8] = (
                bytes(b for _, b in zip(range(value), rest, strict=False)) if key % 8 else value
            )
        return fields

    def _reply(self, state: int, payload: int, *fields: tuple[int, _Value]) -> None:
        data = _message((1, self._request_id), (2, state), (payload, _message(*fields)))
        for start in range(0, len(data) + 1, 32):
            part = data[start : start + 32]
            self._packet[: 1 + len(part)] = bytes([len(part) | 0x80 * (len(part) < 32)]) + part
            self._write(bytes(self._packet))

    def _write(self, data: bytes) -> None:
        self._activities.append(ChipActivity(len(data) * _BYTE_S, self._waiting, data, _BYTE_S))
