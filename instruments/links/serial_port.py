"""Serial ports, and serial ports served over TCP, through pyserial."""

import socket
import sys
import time
from contextlib import suppress

import serial
from serial.urlhandler import protocol_socket

from instruments.links.link import LinkError
from instruments.links.traffic import Direction, Exchange, OnTraffic

# Changing a port's timeout reconfigures the port, so reads wait in fixed short steps.
_READ_STEP_S = 0.01
_WRITE_TIMEOUT_S = 10.0
_BUFFER_BYTES = 2**20


class _SocketPort(protocol_socket.Serial):
    """pyserial's own counts at most one waiting byte, and sleeps for 0.3 s on closing."""

    _socket: socket.socket

    def open(self) -> None:
        super().open()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    @property
    def in_waiting(self) -> int:
        try:
            return len(self._socket.recv(_BUFFER_BYTES, socket.MSG_PEEK))
        except BlockingIOError:
            return 0

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            # Closing over unread bytes resets the connection, and may lose the last command.
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)
                self._socket.recv(_BUFFER_BYTES)
            self._socket.close()


class SerialPort:
    def __init__(self, address: str, baud: int, on_traffic: OnTraffic) -> None:
        self.address = address
        self._on_traffic = on_traffic
        opener = _SocketPort if address.startswith("socket://") else serial.serial_for_url
        try:
            self._port = opener(
                address, baud, timeout=_READ_STEP_S, write_timeout=_WRITE_TIMEOUT_S, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise self._failure(
                f"Cannot open {address}: {_cause(error)}. Check the name and the cable, that no "
                "other program has the port open, and on Linux that you are in the dialout group."
            ) from error
        if sys.platform == "win32" and isinstance(self._port, serial.Serial):
            self._port.set_buffer_size(rx_size=_BUFFER_BYTES)  # The default holds 10 ms of samples.

    def write(self, data: bytes) -> None:
        self._on_traffic(Exchange(self.address, Direction.SENT, data))
        try:
            self._port.write(data)
        except OSError as error:
            raise self._lost(error) from error

    def read(self, timeout_s: float) -> bytes:
        deadline_s = time.monotonic() + timeout_s
        try:
            while True:
                # Tested before the read, so that a stalled process still gets a last look.
                last_try = time.monotonic() >= deadline_s
                data = self._port.read(0 if last_try else 1)
                data += self._port.read(self._port.in_waiting)
                if data or last_try:
                    break
        except OSError as error:
            raise self._lost(error) from error
        if data:
            self._on_traffic(Exchange(self.address, Direction.RECEIVED, data))
        return data

    def set_baud(self, baud: int) -> None:
        try:
            self._port.baudrate = baud
        except (OSError, ValueError) as error:
            raise LinkError(f"{self.address} refuses {baud:,} baud: {_cause(error)}.") from error

    def close(self) -> None:
        # Closing may discard queued output, such as a power-off command. Draining a port that
        # has been unplugged fails with errors that differ by platform.
        with suppress(Exception):
            self._port.flush()
        with suppress(OSError):
            self._port.close()

    def _lost(self, error: OSError) -> LinkError:
        return self._failure(
            f"The connection to {self.address} was lost: {_cause(error)}. "
            "Check the cable, and connect again."
        )

    def _failure(self, message: str) -> LinkError:
        self._on_traffic(Exchange(self.address, Direction.FAILED, message.encode()))
        return LinkError(message)


def _cause(error: BaseException) -> str:
    """The system's own words, without pyserial's wrapping."""
    while isinstance(error, serial.SerialException) and error.__context__:
        error = error.__context__
    return getattr(error, "strerror", None) or str(error)
