"""VISA instruments through pyvisa: the vendor's library if one is installed, else pyvisa-py."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from pyvisa import ResourceManager, rname
from pyvisa.constants import StatusCode
from pyvisa.errors import Error, VisaIOError
from pyvisa.resources import MessageBasedResource, SerialInstrument

from instruments.links.link import LinkError
from instruments.links.traffic import Direction, Exchange, OnTraffic

_MESSAGE_BYTES = 2**20  # In one request: more than the largest block of a Rigol.
_QUIET_MS = 30
_MAX_UNMARKED_BYTES = 256


class VisaResource:
    def __init__(
        self, address: str, timeout_s: float, baud: int | None, on_traffic: OnTraffic
    ) -> None:
        self.address = address
        self._timeout_s = timeout_s
        self._baud = baud
        self._on_traffic = on_traffic
        self._resource = self._open()

    def write(self, data: bytes) -> None:
        self._on_traffic(Exchange(self.address, Direction.SENT, data))
        with self._explaining():
            self._resource.write_raw(data)

    def read_line(self) -> bytes:
        with self._explaining():
            return self._received(self._resource.read_raw())

    def read_exactly(self, count: int) -> bytes:
        with self._reading_binary():
            return self._received(self._resource.read_bytes(count))

    def read_message(self) -> bytes:
        with self._reading_binary():
            return self._received(self._resource.read_raw(_MESSAGE_BYTES))

    def read_until_quiet(self) -> bytes:
        with self._reading_binary():
            data = self._resource.read_bytes(1)
            self._resource.timeout = _QUIET_MS
            with suppress(VisaIOError):  # A link that is lost fails at its next use.
                while len(data) < _MAX_UNMARKED_BYTES:
                    data += self._resource.read_bytes(1)
            self._resource.timeout = round(self._timeout_s * 1000)
            return self._received(data)

    def reconnect(self) -> None:
        self.close()
        self._resource = self._open()

    def close(self) -> None:
        # The manager is shared with every other instrument, so it stays open.
        with suppress(Error, OSError):
            self._resource.close()

    def _open(self) -> MessageBasedResource:
        timeout_ms = round(self._timeout_s * 1000)
        with self._explaining():
            resource = _manager().open_resource(_canonical(self.address), open_timeout=timeout_ms)
            if not isinstance(resource, MessageBasedResource):
                resource.close()
                raise ValueError("it does not take text commands")
            if self._baud and isinstance(resource, SerialInstrument):
                resource.baud_rate = self._baud
            resource.timeout = timeout_ms
            resource.read_termination = "\n"
        return resource

    def _received(self, data: bytes) -> bytes:
        self._on_traffic(Exchange(self.address, Direction.RECEIVED, data))
        return data

    @contextmanager
    def _reading_binary(self) -> Iterator[None]:
        with self._explaining():
            # With termination on, every 0x0A in the data ends a read: up to 500 times slower.
            self._resource.read_termination = None
            try:
                yield
            finally:
                self._resource.read_termination = "\n"

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # pyvisa-py's back ends raise all kinds, bare Exception too.
            if isinstance(error, VisaIOError) and error.error_code == StatusCode.error_timeout:
                problem = f"{self.address} did not answer within {self._timeout_s:g} s"
            else:
                cause = getattr(error, "strerror", None) or " ".join(str(error).split())
                problem = f"Cannot reach {self.address}: {cause.rstrip('.')}"
            message = f"{problem}. Check the address, the cable and the instrument's power."
            self._on_traffic(Exchange(self.address, Direction.FAILED, message.encode()))
            raise LinkError(message) from error


@cache  # Each new one searches for a vendor's library, which takes a third of a second.
def _manager() -> ResourceManager:
    return ResourceManager()


def _canonical(address: str) -> str:
    """pyvisa takes a lower-case "socket" or "instr" for part of the device's name."""
    head, _, suffix = address.rpartition("::")
    if suffix.upper() in ("SOCKET", "INSTR"):
        address = f"{head}::{suffix.upper()}"
    return rname.to_canonical_name(address)
