"""Commands, queries and binary blocks over a VISA link."""

import math
import re
import time
from collections.abc import Callable
from string import ascii_letters

from core.equipment import Identity
from core.errors import BenchError
from instruments.links.link import VisaLink

_IDENTIFY_PAUSE_S = 0.03  # Enough for any family, since it is not yet known.
_MAX_STALE_LINES = 8
_MAX_BLOCK_PREFIX_BYTES = 64
_MAX_BLOCK_BYTES = 2**28
_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?) ?(?:V|A|[sS]|Sa/s)?")
_OVERLOAD = 9e37  # SCPI's stand-ins for infinity and NaN start here.


def parse_identity(reply: str) -> Identity | None:
    fields = [field.strip() for field in reply.removeprefix("*IDN ").split(",")]
    if len(fields) < 2 or not fields[0][:1].isalpha():
        return None
    model = re.sub(r"(?i)^MODEL ", "", fields[1])
    return Identity(fields[0], model, "".join(fields[2:3]), ",".join(fields[3:]))


class Scpi:
    """One conversation. An answer that comes late is never taken for the next one."""

    def __init__(
        self, link: VisaLink, *, line_feeds: bool = True, any_identity: bool = False
    ) -> None:
        """`any_identity` is for an instrument whose identity may lack SCPI's commas."""
        self._link = link
        self._line_feeds = line_feeds
        self._any_identity = any_identity
        self._broken = False  # An exchange was cut short, by a timeout or by Ctrl+C.
        self._stale = False  # Its answer may still arrive.
        self._identity_reply = ""
        self.pause_s = _IDENTIFY_PAUSE_S  # After each message, for instruments that need pacing.
        self.waits_for_settings = False  # For instruments that drop a command while busy.
        self.identity = self._identify()

    def write(self, command: str) -> None:
        self._reconnect_if_broken()
        self._send(command)
        self._broken = False

    def write_block(self, header: str, data: bytes) -> None:
        self.write(f"{header} #9{len(data):09d}{data.decode('latin-1')}")

    def set(self, command: str) -> None:
        """Write a setting, and wait until it is applied if the instrument needs that."""
        self.write(command)
        if self.waits_for_settings:
            self.query("*OPC?")

    def query(self, command: str) -> str:
        self._ask(command)
        reply = self._read_line()
        while reply == self._identity_reply:  # Left over from catching up twice.
            reply = self._read_line()
        self._broken = False
        return reply

    def query_number(self, command: str) -> float:
        reply = self.query(command)
        # A Korad may add a stray letter, left over from its identity.
        match = _NUMBER.fullmatch(reply if self._line_feeds else reply.rstrip(ascii_letters))
        value = float(match[1]) if match else math.inf
        if abs(value) >= _OVERLOAD:
            raise self.nonsense(command, reply)
        return value

    def query_byte(self, command: str) -> int:
        """An answer that is one raw byte, whichever its value."""
        self._ask(command)
        reply = self._link.read_exactly(1 + self._line_feeds)
        self._broken = False
        return reply[0]

    def query_block(self, command: str, words: int | None = None) -> bytes:
        """A definite-length block. Some Siglent firmware announces its `words`, not its bytes."""
        self._ask(command)
        read = self._block_reader()
        prefix = b""
        while not prefix.endswith(b"#"):
            prefix += read(1)
            if len(prefix) > _MAX_BLOCK_PREFIX_BYTES:
                raise self.nonsense(command, prefix.decode("latin-1"))
        digits = read(1)
        length = read(int(digits)) if digits in b"123456789" else digits
        if not length.isdigit() or int(length) > _MAX_BLOCK_BYTES:
            raise self.nonsense(command, "#" + length.decode("latin-1"))
        count = int(length) * (2 if int(length) == words else 1)
        block = read(count + 1)[:-1]
        self._broken = False
        return block

    def nonsense(self, command: str, reply: str) -> BenchError:
        """The error for a reply that makes no sense. The next exchange starts afresh."""
        self._broken = True
        return BenchError(
            f'The {self.identity} answered "{command}" with {reply[:60]!r}, which makes no sense. '
            "Check that no other program is talking to it."
        )

    def close(self) -> None:
        self._link.close()

    def _block_reader(self) -> Callable[[int], bytes]:
        if re.match(r"(?i)ASRL|.*::SOCKET$", self._link.address):
            return self._link.read_exactly
        # On USB each read is a request, and a DS1000Z starts its answer again at the second.
        unread = bytearray()

        def read(count: int) -> bytes:
            while len(unread) < count:
                unread.extend(self._link.read_message())
            data = bytes(unread[:count])
            del unread[:count]
            return data

        return read

    def _identify(self) -> Identity:
        self._send("*IDN?")
        for _ in range(_MAX_STALE_LINES):  # An earlier program may have left answers unread.
            self._identity_reply = self._read_line()
            identity = parse_identity(self._identity_reply)
            if (
                not identity
                and self._any_identity
                and re.match("[A-Za-z]{4}", self._identity_reply)
            ):
                maker, _, model = self._identity_reply.partition(" ")
                identity = Identity(maker, model)
            if identity:
                self._broken = False
                return identity
        raise BenchError(f"{self._link.address} does not identify itself as a SCPI instrument.")

    def _ask(self, command: str) -> None:
        self._reconnect_if_broken()
        if self._stale:
            self._send("*IDN?")
            if not any(self._read_line() == self._identity_reply for _ in range(_MAX_STALE_LINES)):
                raise self.nonsense("*IDN?", "another identity")
            self._stale = False
        self._send(command)

    def _reconnect_if_broken(self) -> None:
        # That is enough for a socket. On a serial port the late answer still comes.
        if self._broken:
            self._stale = True
            time.sleep(self.pause_s)
            self._link.reconnect()

    def _send(self, command: str) -> None:
        self._broken = True
        self._link.write(command.encode("latin-1") + b"\n" * self._line_feeds)
        if self.pause_s:
            time.sleep(self.pause_s)

    def _read_line(self) -> str:
        """Skips empty lines: a Siglent may end a block with a second line feed."""
        read = self._link.read_line if self._line_feeds else self._link.read_until_quiet
        for _ in range(_MAX_STALE_LINES):
            if line := read().decode("latin-1").strip("\0\r\n\t "):
                return line
        raise BenchError(f"{self._link.address} answers with empty lines only.")
