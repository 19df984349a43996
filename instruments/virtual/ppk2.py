"""A Nordic PPK2 in series with the load, with the marker on D0 and other lines on D1 to D7."""

import socket
import threading
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from instruments.simulated import SIMULATED_SERIAL
from instruments.virtual.circuit import PPK2_RANGE_TOPS_A, PPK2_SHUNTS_OHM, Circuit
from instruments.virtual.options import Fault
from instruments.virtual.port import receive

_PERIOD_S = 1e-5
_PACKET_INTERVAL_S = 0.01
_MAX_PACKET_SAMPLES = 50_000
_DROPPED_SAMPLES = 5_000
_USB_PACKET_SAMPLES = 128
_ADC_VOLTS = 1.8 / 163840
# This unit's calibration is not nominal, so a driver that ignores it reads wrongly.
_CALIBRATION = {
    "R": np.array(PPK2_SHUNTS_OHM),
    "GS": np.zeros(5),
    "GI": np.array([1.0, 0.97, 0.96, 0.98, 0.95]),
    "O": np.array([112.0, 76.0, 64.0, 52.0, 88.0]),
    "S": np.array([4e-8, 6e-7, 5e-6, 6e-5, 2e-3]),
    "I": np.array([-2e-7, -1e-6, 3e-5, -4e-4, -9e-3]),
    "UG": np.ones(5),
}
_GAIN_LIMITS = np.array([0.10, 0.10, 0.10, 0.10, 0.15])
_OFFSET_LIMITS_A = np.array([0.2e-6, 0.5e-6, 5e-6, 50e-6, 1e-3])
# What the first samples in a higher range read, as multiples of the truth. Nordic's application
# hides three such samples. Their size is assumed.
_SPIKE = (8.0, 3.0, 1.5)
_ARGUMENT_BYTES = {0x0C: 1, 0x0D: 2, 0x11: 1}


class VirtualPpk2:
    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._noise = np.random.default_rng([circuit.options.seed, 1])
        # As its last user left it: streaming, and set to source 5 V.
        self.mode, self.millivolts, self._left_streaming = 2, 5000, True
        self._streamer: threading.Thread | None = None
        self._stopping = threading.Event()

    def metadata(self) -> dict[str, str]:
        constants = {
            f"{name}{index}": f"{value:.12f}"
            for name, values in _CALIBRATION.items()
            for index, value in enumerate(values)
        }
        serial = f"{SIMULATED_SERIAL}-{self._circuit.options.seed}"
        state = {"VDD": str(self.millivolts), "HW": serial, "mode": str(self.mode), "IA": "56"}
        return {"Calibrated": "0", **constants, **state}

    def words(self, zero_s: float, start: int, stop: int) -> NDArray[np.uint32]:
        """Samples of a stream that began at `zero_s`."""
        errors = self._circuit.errors
        earlier = len(_SPIKE)  # A spike may have begun in the packet before.
        indices = np.arange(start - earlier, stop + 1)
        true_a, lines = self._circuit.sample(zero_s + indices * _PERIOD_S * errors.period_factor)
        ranges = np.searchsorted(PPK2_RANGE_TOPS_A, true_a)
        gains = 1 + _GAIN_LIMITS * errors.range_gains
        read_a = true_a * gains[ranges] + errors.offset * _OFFSET_LIMITS_A[ranges]
        switches = np.flatnonzero(np.diff(ranges) > 0) + 1
        for delay, factor in enumerate(_SPIKE):
            spiking = switches[switches + delay < len(ranges)]
            read_a[spiking[ranges[spiking + delay] == ranges[spiking]] + delay] *= factor
        bias_a = _CALIBRATION["S"] * self.millivolts / 1000 + _CALIBRATION["I"]
        codes_per_a = _CALIBRATION["R"] / _CALIBRATION["GI"] / _ADC_VOLTS / 4
        codes = (read_a - bias_a[ranges]) * codes_per_a[ranges] + _CALIBRATION["O"][ranges] / 4
        codes = np.rint(codes + self._noise.standard_normal(len(codes))).clip(0, 0x3FFF)
        words = codes.astype(int) | ranges << 14 | indices[:-1] % 64 << 18 | lines.astype(int) << 24
        return np.asarray(words[earlier:], "<u4")

    def serve(self, connection: socket.socket) -> None:
        try:
            if self._left_streaming:
                self._left_streaming = False
                self._start(connection)
            for command, argument in _commands(connection):
                self._obey(connection, command, argument)
        finally:
            with self._circuit.changing():
                self._circuit.path_closed = False
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)  # Frees a streamer that is blocked.
            self._stop()

    def _obey(self, connection: socket.socket, command: int, argument: int) -> None:
        if command == 0x06:
            self._start(connection)
        elif command == 0x07:
            self._stop()
        elif command == 0x19:
            lines = [f"{key}: {value}\n" for key, value in self.metadata().items()]
            connection.sendall("".join([*lines, "END\n"]).encode())
        elif command in _ARGUMENT_BYTES:
            with self._circuit.changing():
                if command == 0x0C:
                    self._circuit.path_closed = bool(argument)
                elif command == 0x0D:
                    self.millivolts = argument
                else:
                    self.mode = argument
                self._circuit.source_v = self.millivolts / 1000 if self.mode == 2 else None

    def _start(self, connection: socket.socket) -> None:
        self._stop()
        self._stopping.clear()
        self._streamer = threading.Thread(
            target=self._stream, args=(connection, self._circuit.now_s), daemon=True
        )
        self._streamer.start()

    def _stop(self) -> None:
        self._stopping.set()
        if self._streamer:
            self._streamer.join()

    def _stream(self, connection: socket.socket, zero_s: float) -> None:
        period_s = _PERIOD_S * self._circuit.errors.period_factor
        sent, stopping = 0, False
        with suppress(OSError):
            while not stopping:
                stopping = self._stopping.wait(_PACKET_INTERVAL_S)
                if self._circuit.take(Fault.DROPPED_SAMPLES):
                    sent += _DROPPED_SAMPLES
                until_s = self._circuit.now_s if stopping else self._circuit.sampled_until_s
                due = int((until_s - zero_s) / period_s)
                while sent < due:
                    stop = min(due, sent + _MAX_PACKET_SAMPLES)
                    connection.sendall(self._packet(zero_s, sent, stop))
                    sent = stop

    def _packet(self, zero_s: float, start: int, stop: int) -> bytes:
        words = self.words(zero_s, start, stop)
        if Fault.HALVED_STREAM in self._circuit.faults:
            words = words[np.arange(start, stop) // _USB_PACKET_SAMPLES % 2 == 0]
        data = words.tobytes()
        return data[:1] + data[2:] if self._circuit.take(Fault.LOST_BYTE) else data


def _commands(connection: socket.socket) -> Iterator[tuple[int, int]]:
    unread = b""
    while data := receive(connection):
        unread += data
        while unread and len(unread) > (length := _ARGUMENT_BYTES.get(unread[0], 0)):
            yield unread[0], int.from_bytes(unread[1 : 1 + length], "big")
            unread = unread[1 + length :]
