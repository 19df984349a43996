"""Plays a transcript in the instruments' place, so that a bug report becomes a test."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable

from instruments.links.link import LinkError
from instruments.links.traffic import Direction, Exchange


class ReplayError(AssertionError):
    """The driver departed from the transcript. No driver handles this as a bench fault."""


class ReplayLink:
    """Serves as a serial link or as a VISA link."""

    def __init__(self, address: str, exchanges: deque[Exchange]) -> None:
        self.address = address
        self._exchanges = exchanges
        self._unread = bytearray()

    def write(self, data: bytes) -> None:
        while self._take_received():  # What arrived earlier waits in the port's buffer.
            pass
        self.fail_if_recorded()
        sent = Exchange(self.address, Direction.SENT, data)
        expected = self._exchanges.popleft() if self._exchanges else "nothing more"
        if sent != expected:
            raise ReplayError(f"The driver sent: {sent}\nThe transcript has: {expected}")

    def read(self, timeout_s: float) -> bytes:
        if not self._unread and not self._take_received():
            self.fail_if_recorded()
            time.sleep(min(timeout_s, 0.001))  # A caller that polls must not spin.
        return self.read_exactly(len(self._unread))

    def read_line(self) -> bytes:
        while b"\n" not in self._unread:
            self._require_received()
        return self.read_exactly(self._unread.index(b"\n") + 1)

    def read_exactly(self, count: int) -> bytes:
        while len(self._unread) < count:
            self._require_received()
        data = bytes(self._unread[:count])
        del self._unread[:count]
        return data

    def read_message(self) -> bytes:
        if not self._unread:
            self._require_received()
        return self.read_exactly(len(self._unread))

    read_until_quiet = read_message

    def set_baud(self, baud: int) -> None:
        """A transcript holds bytes, which are the same at any rate."""

    def reconnect(self) -> None:
        self.fail_if_recorded()

    def close(self) -> None:
        self._unread.clear()

    def fail_if_recorded(self) -> None:
        if self._exchanges and self._exchanges[0].direction is Direction.FAILED:
            raise LinkError(self._exchanges.popleft().data.decode())

    def _take_received(self) -> bool:
        if not self._exchanges or self._exchanges[0].direction is not Direction.RECEIVED:
            return False
        self._unread += self._exchanges.popleft().data
        return True

    def _require_received(self) -> None:
        self.fail_if_recorded()
        if not self._take_received():
            raise ReplayError(f"The driver awaits a reply that {self.address} never gave.")


class Replay:
    """Stands in for `Ports`. Each address plays its own exchanges in their order."""

    def __init__(self, exchanges: Iterable[Exchange]) -> None:
        self._by_address: defaultdict[str, deque[Exchange]] = defaultdict(deque)
        self._usb_ids: dict[str, tuple[int, int]] = {}
        for exchange in exchanges:
            if exchange.direction is Direction.USB_ID:
                vendor, product = exchange.data.split(b":")
                self._usb_ids[exchange.address] = int(vendor, 16), int(product, 16)
            else:
                self._by_address[exchange.address].append(exchange)

    def open_serial(self, address: str, baud: int) -> ReplayLink:
        return self._open(address)

    def open_visa(self, address: str, timeout_s: float, baud: int | None = None) -> ReplayLink:
        return self._open(address)

    def usb_id(self, address: str) -> tuple[int, int] | None:
        return self._usb_ids.get(address)

    def unplayed(self) -> list[Exchange]:
        """Empty once the drivers have done all that the transcript holds."""
        return [exchange for waiting in self._by_address.values() for exchange in waiting]

    def _open(self, address: str) -> ReplayLink:
        link = ReplayLink(address, self._by_address[address])
        link.fail_if_recorded()
        return link
