"""Decodes a PPK2's calibration and its sample stream.

A sample is a little-endian word: bits 0-13 ADC, 14-16 range, 18-23 counter, 24-31 logic
inputs. There is no sync byte, so the counter is the only sign of a lost sample or byte.
"""

import math
import zlib
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from core.errors import BenchError
from core.meter_accuracy import PPK2_RANGES
from core.samples import SampleBlock

NOMINAL_SHUNTS_OHM = tuple(each.burden_ohm for each in PPK2_RANGES)
VOLTS_PER_CODE = 4 * 1.8 / 163840
COUNTER_PERIOD = 64
_CODES = 2**14
_SYNC_SAMPLES = 16  # This many counters in sequence prove the alignment.
_HELD_SAMPLES = 16  # After a lost byte, the next few counters may fit by chance.
_MAX_UNSYNCED_BYTES = 2**14
_SPIKE_SAMPLES = 3  # After a change of range. Nordic's application hides as many.
_CONTEXT_SAMPLES = 32  # Reach back past a spike in each range, to a settled sample.
_RANGE_LIMITS_A = np.array([-np.inf, *(each.top_a for each in PPK2_RANGES)])
_READING_BITS = 8 * _CODES - 1  # The ADC and the range.


def read_constant(metadata: Mapping[str, str], key: str, default: float) -> float:
    try:
        value = float(metadata.get(key, "nan"))
    except ValueError:
        return default
    return value if math.isfinite(value) else default


def is_calibrated(metadata: Mapping[str, str]) -> bool:
    """Whether every range has its own shunt value and gain."""
    keys = [f"{name}{index}" for name in ("R", "GI") for index in range(len(NOMINAL_SHUNTS_OHM))]
    return all(read_constant(metadata, key, 0) > 0 for key in keys)


def calibration_id(metadata: Mapping[str, str]) -> str:
    """Tells units apart, which their HW field is not known to do."""
    constants = sorted(item for item in metadata.items() if item[0][-1].isdecimal())
    return f"{zlib.crc32(repr(constants).encode()):08x}"


def current_table_a(metadata: Mapping[str, str], supply_v: float) -> NDArray[np.float32]:
    """The current for each value of a sample's range and ADC bits."""
    ranges = []
    for index, nominal_ohm in enumerate(NOMINAL_SHUNTS_OHM):
        shunt_ohm, gain, user_gain = (
            read_constant(metadata, f"{name}{index}", default) or default
            for name, default in (("R", nominal_ohm), ("GI", 1), ("UG", 1))
        )
        offset, gain_slope, per_volt_a, bias_a = (
            read_constant(metadata, f"{name}{index}", 0) for name in ("O", "GS", "S", "I")
        )
        raw_a = (np.arange(_CODES) - offset / 4) * VOLTS_PER_CODE / shunt_ohm
        gained_a = raw_a * (gain_slope * raw_a + gain)
        ranges.append(user_gain * (gained_a + per_volt_a * supply_v + bias_a))
    return np.concatenate(ranges).astype(np.float32)


def _words(data: bytes, offset: int) -> NDArray[np.uint32]:
    return np.frombuffer(data, "<u4", (len(data) - offset) // 4, offset)


def _counters(words: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return np.asarray(words >> 18 & COUNTER_PERIOD - 1, np.uint32)


def _is_in_range(words: NDArray[np.uint32]) -> NDArray[np.bool_]:
    return words >> 14 & 7 < len(NOMINAL_SHUNTS_OHM)


def _unsettled(ranges: NDArray[np.int8]) -> NDArray[np.bool_]:
    """Return which samples follow a change of range too closely to be trusted.

    A short visit to a lower range keeps its last sample, so that a current which wavers between
    two ranges is still measured.
    """
    steps = np.diff(ranges, prepend=ranges[:1])
    starts = np.flatnonzero(steps)
    unsettled = np.zeros(len(ranges), np.bool_)
    unsettled[np.minimum(starts[:, None] + np.arange(_SPIKE_SAMPLES), len(ranges) - 1)] = True
    lasts = np.append(starts, len(ranges))[1:] - 1
    unsettled[lasts[steps[starts] < 0]] = False
    return unsettled


def _find_sync(data: bytes) -> int | None:
    """The first byte from which the counters run in sequence."""
    found = []
    for offset in range(min(4, len(data))):
        words = _words(data, offset)
        steps = np.diff(_counters(words)) % COUNTER_PERIOD == 1
        good = steps & _is_in_range(words[:-1])
        if (index := good.tobytes().find(b"\1" * _SYNC_SAMPLES)) >= 0:
            found.append(offset + 4 * index)
    return min(found, default=None)


class Ppk2Decoder:
    def __init__(self, table_a: NDArray[np.float32], marker_input: int | None) -> None:
        self.table_a = table_a
        self._marker_input = marker_input
        self._unread = b""
        self._earlier = np.empty(0, np.uint32)  # The last samples given out: a spike may go on.
        self._counter: int | None = None  # Of the next sample.
        self._skipped_bytes: int | None = 0  # None while in sync.
        self.count = 0  # Includes lost samples, short of whole turns of the counter.

    def convert(
        self, words: NDArray[np.uint32], start: int, part: slice = slice(None)
    ) -> SampleBlock:
        """Return a part of the samples, which begins at `start`, without their spikes.

        A spike would count as charge. Its samples follow a straight line between their settled
        neighbours, held within the range that the meter chose for each.
        """
        current_a, ranges = self.table_a[words & _READING_BITS], (words >> 14 & 7).astype(np.int8)
        unsettled = _unsettled(ranges)
        if len(spikes := np.flatnonzero(unsettled)):
            line_a = np.interp(spikes, np.flatnonzero(~unsettled), current_a[~unsettled])
            chosen = ranges[spikes]
            current_a[spikes] = line_a.clip(_RANGE_LIMITS_A[chosen], _RANGE_LIMITS_A[chosen + 1])
        words = words[part]
        lines = (words >> 24).astype(np.uint8)
        marker = None if self._marker_input is None else lines & 1 << self._marker_input != 0
        clipped = (words & _CODES - 1 == _CODES - 1) & ~unsettled[part]
        return SampleBlock(start, current_a[part], None, marker, clipped, lines)

    def feed(self, data: bytes) -> list[SampleBlock]:
        self._unread += data
        blocks = []
        while self._skipped_bytes is None or self._resynchronise(self._skipped_bytes):
            words = _words(self._unread, 0)
            expected = np.arange(len(words), dtype=np.uint32) + np.uint32(self._counter or 0)
            good = (_counters(words) == expected % COUNTER_PERIOD) & _is_in_range(words)
            sound = len(words) if good.all() else int(good.argmin())
            if (taken := sound - _HELD_SAMPLES) > 0:
                raw = np.concatenate([self._earlier, words[:sound]])
                new = slice(len(self._earlier), len(self._earlier) + taken)
                blocks.append(self.convert(raw, self.count, new))
                self._earlier = raw[: new.stop][-_CONTEXT_SAMPLES:]
                self.count += taken
                self._counter = int(expected[taken]) % COUNTER_PERIOD
                self._unread = self._unread[4 * taken :]
            if sound == len(words):
                break
            # The sample at the break may be a splice whose counter fits the run after it.
            self._skipped_bytes = 4 * (min(sound, _HELD_SAMPLES) + 1)
            self._unread = self._unread[self._skipped_bytes :]
        return blocks

    def _resynchronise(self, skipped_bytes: int) -> bool:
        offset = _find_sync(self._unread[:_MAX_UNSYNCED_BYTES])
        if offset is None:
            if len(self._unread) >= _MAX_UNSYNCED_BYTES:
                raise BenchError(
                    "The PPK2's data is garbled. Check that no other program has its port open, "
                    "then unplug it and connect again."
                )
            return False
        self._unread = self._unread[offset:]
        counter = int(_counters(_words(self._unread, 0)[:1])[0])
        if self._counter is not None:
            at_least = (skipped_bytes + offset) // 4
            self.count += at_least + (counter - self._counter - at_least) % COUNTER_PERIOD
        self._counter, self._skipped_bytes = counter, None
        return True
