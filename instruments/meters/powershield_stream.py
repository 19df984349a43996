"""Decodes the binary stream of ST's power monitors (manual UM2269, section 4).

A sample is two bytes, high first: 12 bits of amperes, over 16 to the power of the top four.
A top nibble of 0xF starts a record, which may have an odd length and may contain FF FF.
"""

import re

import numpy as np

from core.errors import BenchError
from core.samples import SampleBlock

SAMPLES_PER_TIMESTAMP = 1000
_RECORD = 0xF0
_ERROR, _INFORMATION, _TIMESTAMP, _END, _OVERLOAD, _POWER_DOWN = range(0xF1, 0xF7)
_RECORD_BYTES = {0xF3: 9, 0xF4: 4, 0xF5: 8, 0xF6: 4, 0xF7: 6, 0xF8: 6, 0xF9: 5, 0xFA: 4, 0xFB: 4}
_CLOSING = b"\xff\xff"
_MAX_TEXT_BYTES = 1024
_SCAN_SAMPLES = 2048
# An LPM01A sends a record within this many. An STLINK-V3PWR may send none, but out of step its
# changing low bytes soon read as a broken one.
_HELD_SAMPLES = 1024
_CODES = np.arange(2**16)
_TABLE_A = ((_CODES & 0xFFF) / 16.0 ** (_CODES >> 12)).astype(np.float32)


def parse_number(text: str) -> float | None:
    """ST's notation, in which 6409-07 is 6409e-7."""
    match = re.fullmatch(r"(\d+)([+-]\d\d)", text)
    return float(f"{match[1]}e{match[2]}") if match else None


def stream_failure(name: str, problem: str) -> BenchError:
    return BenchError(
        f"The recording from the {name} failed: {problem}. "
        "Check the board's current and the USB cable, and connect again."
    )


class PowerShieldDecoder:
    """Samples are given out once a sound record, or a long sound stretch, proves their alignment.

    `is_documented` says that its records are as in the LPM01A's manual.
    """

    def __init__(self, name: str, rate_hz: float, *, is_documented: bool) -> None:
        self._name = name
        self._rate_hz = rate_hz
        self._is_documented = is_documented
        self._begun = False
        self._unread = b""
        self._unproved_a = np.empty(0, np.float32)
        self._last_timestamp: tuple[int, int] | None = None  # Milliseconds, and the count then.
        self._last_record: tuple[bytes, int] | None = None  # Likewise, in an unknown unit.
        self.count = 0
        self.ended = False

    def feed(self, data: bytes) -> SampleBlock:
        if not self._begun:
            data = data.lstrip(b"\r\n\0")  # An empty line may follow the reply to "start".
            self._begun = bool(data)
        data, position = self._unread + data, 0
        proved = [np.empty(0, np.float32)]
        while not self.ended and (count := min((len(data) - position) // 2, _SCAN_SAMPLES)):
            words = np.frombuffer(data, ">u2", count, position)
            if words[0] >> 8 < _RECORD:
                is_record = words >= _RECORD << 8
                samples = int(is_record.argmax()) or count
                unproved_a = np.concatenate([self._unproved_a, _TABLE_A[words[:samples]]])
                proved.append(unproved_a[:-_HELD_SAMPLES])
                self._unproved_a = unproved_a[-_HELD_SAMPLES:]
                self.count += samples
                position += 2 * samples
            elif length := self._read_record(data[position : position + _MAX_TEXT_BYTES]):
                proved.append(self._unproved_a)
                self._unproved_a = self._unproved_a[:0]
                position += length
            else:
                break
        self._unread = data[position:]
        current_a = np.concatenate(proved)
        return SampleBlock(self.count - len(self._unproved_a) - len(current_a), current_a)

    def _read_record(self, data: bytes) -> int:
        """The record's length, or 0 if it has not all arrived."""
        kind = data[1]
        if data[0] != _RECORD or not _ERROR <= kind <= max(_RECORD_BYTES):
            raise self._garbled()
        if kind == _OVERLOAD and self._is_documented:
            raise self._failed("it reports an overload")  # On the LPM01A, of unknown length.
        if kind in (_ERROR, _INFORMATION):
            text, closing, _ = data[2:].partition(_CLOSING)
            if not closing and len(data) == _MAX_TEXT_BYTES:
                raise self._garbled()
            if closing and kind == _ERROR:
                raise self._failed(text.decode("latin-1").strip("\0\r\n ."))
            return len(text) + 4 if closing else 0
        length = _RECORD_BYTES[kind]
        if len(data) < length:
            return 0
        if data[length - 2 : length] != _CLOSING:
            raise self._garbled()
        if kind == _POWER_DOWN:
            raise self._failed("it has powered the board down")
        if kind == _TIMESTAMP and self._is_documented:
            self._check_count(int.from_bytes(data[2:6], "big"))
        elif kind == _TIMESTAMP:
            self._check_no_gap(data[2:6])
        self.ended = kind == _END
        return length

    def _check_count(self, milliseconds: int) -> None:
        rate_hz = self._rate_hz
        if self._last_timestamp:
            earlier_ms, earlier_count = self._last_timestamp
            due = (milliseconds - earlier_ms) % 2**31 * rate_hz / 1000  # The top bit is overflow.
            received = self.count - earlier_count
            # Timestamps come every 1000 samples, so each stretch must be whole thousands too.
            if abs(received - due) > rate_hz / 1000 + 1 or received % SAMPLES_PER_TIMESTAMP:
                raise self._failed(f"{received:,} samples arrived where {due:,.0f} were due")
        self._last_timestamp = milliseconds, self.count

    def _check_no_gap(self, number: bytes) -> None:
        """A V3PWR's record is either a time, or the id of the next sample after a gap."""
        if self._last_record is None and not self.count:
            self._last_record = number, 0
        earlier, earlier_count = self._last_record or (bytes(4), 0)
        received, per_ms = self.count - earlier_count, self._rate_hz / 1000
        steps = (
            int.from_bytes(number, "big") - int.from_bytes(earlier, "big"),
            int.from_bytes(number, "little") - int.from_bytes(earlier, "little"),
        )
        if not any(step == received or abs(step * per_ms - received) <= per_ms for step in steps):
            raise self._failed("it left samples out, as it does when it calibrates itself")
        self._last_record = number, self.count

    def _garbled(self) -> BenchError:
        return self._failed("its data is garbled")

    def _failed(self, problem: str) -> BenchError:
        return stream_failure(self._name, problem)
