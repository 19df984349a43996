"""Requests and replies over a serial line that may damage or lose them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from firmware.frames import FrameReader, encode_frame
from firmware.messages import Kind, Reply, ReplyStatus, Request, pack_words
from firmware.targets import DEFAULT_BAUD, FAST_BAUDS
from instruments.boards.board import RESET_MESSAGE, BoardResetError, SilentBoardError
from instruments.links.link import BITS_PER_BYTE, LinkError, SerialLink

_MAX_SILENCES = 3
_MAX_SENDS = 8
_FEWEST_CYCLES_PER_BIT = 20
# After damage the line must stay quiet for this long, so that one fault causes one repeat.
_SETTLE_S = 0.03


class Exchanger:
    """Sends a request again, under the same sequence number, until its reply arrives whole."""

    def __init__(self, link: SerialLink, baud: int) -> None:
        self._link = link
        self._baud = baud
        self._frames = FrameReader()
        self._sequence = 0
        self._heard = b""  # The last bytes since the request was first sent.
        # A user who chose the slow rate has a line that carries no more.
        self._fast_bauds = list(FAST_BAUDS) if baud == DEFAULT_BAUD else []
        self._fast_baud: int | None = None  # While it is in use.

    @contextmanager
    def at_fast_baud(self, clock_hz: int, timeout_s: float) -> Iterator[None]:
        """For the pieces of one input. The board returns to its usual rate after the last."""
        baud = next((baud for baud in self._fast_bauds if _can_receive(clock_hz, baud)), None)
        if baud and self.ask(Kind.BAUD, pack_words(baud), timeout_s).status == ReplyStatus.OK:
            self._fast_baud = baud
            try:
                self._link.set_baud(baud)
            except LinkError:
                self._give_up_fast_baud()
        try:
            yield
        finally:
            self._slow_down()

    def ask(
        self, kind: Kind, payload: bytes, timeout_s: float, max_silences: int = _MAX_SILENCES
    ) -> Reply:
        self._sequence = (self._sequence + 1) % 2**16
        request = Request(kind, self._sequence, payload)
        frame = encode_frame(request.pack())
        if kind == Kind.HELLO:
            # The port may still hold what the board said before its power last went.
            self._link.read(0)
            self._frames = FrameReader()
        self._heard = b""
        silences = 0
        for _ in range(_MAX_SENDS):
            self._link.write(frame)
            deadline_s = time.monotonic() + timeout_s + len(frame) * BITS_PER_BYTE / self._baud
            if reply := self._await_reply(request, deadline_s):
                return reply
            if self._fast_baud:
                self._give_up_fast_baud()
                continue
            silences += time.monotonic() >= deadline_s
            if silences == max_silences:
                break
        raise self._failure()

    def _give_up_fast_baud(self) -> None:
        """The board hears the usual rate as damage, and then returns to it too."""
        self._fast_bauds = [baud for baud in self._fast_bauds if baud != self._fast_baud]
        self._slow_down()

    def _slow_down(self) -> None:
        if self._fast_baud:
            self._fast_baud = None
            self._link.set_baud(self._baud)

    def _await_reply(self, request: Request, deadline_s: float) -> Reply | None:
        should_repeat = False
        while True:
            left_s = max(deadline_s - time.monotonic(), 0)
            data = self._link.read(min(left_s, _SETTLE_S) if should_repeat else left_s)
            self._heard = (self._heard + data)[-256:]
            for reply in map(_unpack, self._frames.feed(data)):
                if reply and reply.status == ReplyStatus.RESET and request.kind != Kind.HELLO:
                    raise BoardResetError(RESET_MESSAGE)
                if reply is None or reply.kind == Kind.NOTICE:
                    should_repeat = True
                elif (reply.kind, reply.sequence) == (request.kind, request.sequence):
                    return reply
            if not data or left_s == 0:
                return None

    def _failure(self) -> SilentBoardError:
        board = f"The board on {self._link.address}"
        if b"m-ready" in self._heard:
            return SilentBoardError(
                f'{board} runs MLPerf Tiny firmware. Set protocol = "mlperf", or flash it.'
            )
        # A line that falls as its board loses power reads as zeros.
        if self._heard.strip(b"\0"):
            return SilentBoardError(
                f"{board} sends bytes, but no whole reply came at {self._baud:,} baud. Check that "
                "it runs Microjoule's firmware at this rate; on a poor line, use 115,200 baud."
            )
        return SilentBoardError(
            f"{board} does not answer. Check that it is powered, that this is its port, and that "
            f"it runs Microjoule's firmware at {self._baud:,} baud."
        )


def _can_receive(clock_hz: int, baud: int) -> bool:
    return clock_hz % baud == 0 and clock_hz // baud >= _FEWEST_CYCLES_PER_BIT


def _unpack(message: bytes | None) -> Reply | None:
    with suppress(ValueError):
        return Reply.unpack(message or b"")
    return None
