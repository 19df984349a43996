"""What a driver is handed: a link that moves bytes. Failures are LinkErrors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

from core.errors import BenchError

BITS_PER_BYTE = 10  # On a serial line, with the start and stop bits.


class LinkError(BenchError):
    """The other end cannot be reached, has gone, or did not answer in time."""


class SerialLink(Protocol):
    """A byte stream. One thread may write while another reads."""

    @property
    def address(self) -> str: ...

    def write(self, data: bytes) -> None: ...

    def read(self, timeout_s: float) -> bytes:
        """All that has arrived, as soon as anything has. Empty if nothing came in time."""

    def set_baud(self, baud: int) -> None:
        """A rate that the port refuses raises LinkError, and leaves the link usable."""

    def close(self) -> None: ...


class VisaLink(Protocol):
    """A message-based instrument. A read that times out raises LinkError."""

    @property
    def address(self) -> str: ...

    def write(self, data: bytes) -> None: ...

    def read_line(self) -> bytes:
        """Up to and including the next line feed."""

    def read_exactly(self, count: int) -> bytes: ...

    def read_message(self) -> bytes:
        """One whole message in one request, on a link that has messages: USB, VXI-11 or GPIB."""

    def read_until_quiet(self) -> bytes:
        """An answer that has no end mark."""

    def reconnect(self) -> None: ...

    def close(self) -> None: ...


class Links(Protocol):
    """Opens links: `Ports` opens real ones, and `Replay` plays a transcript."""

    def open_serial(self, address: str, baud: int) -> SerialLink:
        """`address` is a port's name or any pyserial URL."""

    def open_visa(self, address: str, timeout_s: float, baud: int | None = None) -> VisaLink:
        """`baud` is for an instrument on a serial port."""

    def usb_id(self, address: str) -> tuple[int, int] | None:
        """The vendor and product behind a serial port, if it is a USB device."""


_Link = TypeVar("_Link", SerialLink, VisaLink)


@contextmanager
def closed_on_failure(link: _Link) -> Iterator[_Link]:
    """For making a driver, which owns the link only once it has been made."""
    try:
        yield link
    except BaseException:
        link.close()
        raise
