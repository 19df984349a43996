"""Reads a board's text from a serial port, and says when each line began."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from core.samples import TextLine
from instruments.links.link import BITS_PER_BYTE, LinkError, SerialLink

_READ_S = 0.005
_USB_DELAY_S = 0.016  # An FTDI bridge's latency timer, the longest in common use.
_PAUSE_S = 0.5  # After this, text with no line ending is a line.
_LONGEST_LINE_BYTES = 1000
_REOPEN_S = 0.5
_PIECE = re.compile(rb"[^\r\n]{1,%d}|[\r\n]" % _LONGEST_LINE_BYTES)
_NOT_TEXT = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")  # Colours and controls.


@dataclass(frozen=True)
class Arrival:
    """Bytes that were read at `time_s` on the waveform's axis, up to `late_s` after they came."""

    data: bytes
    time_s: float
    late_s: float


class LineSplitter:
    """Dates each line by its first byte, counting back from the end of the bytes it came with."""

    def __init__(self, baud: int) -> None:
        self._byte_s = BITS_PER_BYTE / baud
        self._text = b""
        self._began_s = self._uncertainty_s = self._last_s = 0.0

    def split(self, arrival: Arrival) -> Iterator[TextLine]:
        """Give it empty arrivals too, so that it can end a line after a pause."""
        if arrival.time_s - self._last_s > _PAUSE_S:
            yield from self.end_line()
        for piece in _PIECE.finditer(arrival.data):
            self._last_s, is_ending = arrival.time_s, piece[0] in b"\r\n"
            if is_ending or len(self._text) >= _LONGEST_LINE_BYTES:
                yield from self.end_line()
            if is_ending:
                continue
            if not self._text:
                sending_s = (len(arrival.data) - piece.start()) * self._byte_s
                self._began_s = max(self._began_s, arrival.time_s - sending_s)
                self._uncertainty_s = arrival.late_s + _USB_DELAY_S
            self._text += piece[0]

    def end_line(self) -> Iterator[TextLine]:
        text, self._text = _NOT_TEXT.sub("", self._text.decode(errors="replace")).rstrip(), b""
        if text:
            yield TextLine(self._began_s, text, self._uncertainty_s)


class SerialLog:
    """Reads in a thread of its own. A port that goes away, as at a reset, is opened again."""

    def __init__(
        self,
        open_link: Callable[[], SerialLink],
        baud: int,
        axis_time_s: Callable[[float], float],
        sample_s: float,
        on_line: Callable[[TextLine], None],
        on_problem: Callable[[str], None],
    ) -> None:
        """`axis_time_s` places a moment of `time.perf_counter` on the waveform's time axis."""
        self._open_link, self._on_line, self._on_problem = open_link, on_line, on_problem
        self._splitter = LineSplitter(baud)
        self._link = open_link()
        self._stopping = threading.Event()
        self._thread = threading.Thread(
            target=self._read, args=(axis_time_s, sample_s), name="serial log", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()
        self._link.close()

    def _read(self, axis_time_s: Callable[[float], float], sample_s: float) -> None:
        asked_s = time.perf_counter()
        while not self._stopping.is_set():
            try:
                data = self._link.read(_READ_S)
            except LinkError as error:
                self._on_problem(f"Text from the board may be missing. {error}")
                self._reopen()
                continue
            now_s = time.perf_counter()
            arrival = Arrival(data, axis_time_s(now_s), now_s - asked_s + 2 * sample_s)
            asked_s = now_s
            for line in self._splitter.split(arrival):
                self._on_line(line)
        for line in self._splitter.end_line():
            self._on_line(line)

    def _reopen(self) -> None:
        self._link.close()
        while not self._stopping.wait(_REOPEN_S):
            with suppress(LinkError):
                self._link = self._open_link()
                return
