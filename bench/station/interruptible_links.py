"""Lets a wait for the board be broken off. A slow model's timeouts would last for minutes."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from instruments.links.link import SerialLink
from instruments.links.ports import Ports

_SILENCE_S = 0.3


@dataclass(frozen=True, kw_only=True)
class InterruptiblePorts(Ports):
    on_silence: Callable[[], None]  # Raises if there is no point in waiting longer.

    def open_serial(self, address: str, baud: int) -> SerialLink:
        return _InterruptibleLink(super().open_serial(address, baud), self.on_silence)


class _InterruptibleLink:
    def __init__(self, link: SerialLink, on_silence: Callable[[], None]) -> None:
        self.address = link.address
        self._link, self._on_silence = link, on_silence

    def write(self, data: bytes) -> None:
        self._link.write(data)

    def read(self, timeout_s: float) -> bytes:
        deadline_s = time.monotonic() + timeout_s
        while (left_s := deadline_s - time.monotonic()) > _SILENCE_S:
            if data := self._link.read(_SILENCE_S):
                return data
            self._on_silence()
        return self._link.read(max(left_s, 0))

    def set_baud(self, baud: int) -> None:
        self._link.set_baud(baud)

    def close(self) -> None:
        self._link.close()
