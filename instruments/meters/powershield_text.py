"""Decodes the LPM01A's text stream, the only one that is known to report events on pin D7.

A sample is a line such as 6409-07, the joules of one period. An event is a line between two
samples, such as "event 03 ris". MLPerf Tiny's runner reads the same stream.
"""

import re

import numpy as np

from core.samples import SampleBlock
from instruments.meters.powershield_stream import (
    SAMPLES_PER_TIMESTAMP,
    parse_number,
    stream_failure,
)

_EVENT = re.compile(r"event (\d+) (?:ris|fal)")  # It says "ris" even when set to "fal".
_OTHER_TEXT = re.compile(r"(PowerShield >|ack |pwr o|$)")
_MAX_LINE_BYTES = 1024


class PowerShieldTextDecoder:
    """Only an event's time is known, so the marker is high, and low for one sample at each."""

    def __init__(self, name: str, rate_hz: float, voltage_v: float) -> None:
        self._name = name
        self._amperes_per_joule = rate_hz / voltage_v
        self._unread = b""
        self._last_event: int | None = None
        self._event_is_due = False
        self._count_at_timestamp: int | None = None
        self.count = 0
        self.ended = False

    def feed(self, data: bytes) -> SampleBlock:
        *lines, self._unread = (self._unread + data).replace(b"\0", b"").split(b"\n")
        if len(self._unread) > _MAX_LINE_BYTES:
            raise stream_failure(self._name, "its data is garbled")
        start, energies_j, events = self.count, [], []
        for line in (each.decode("latin-1").strip() for each in lines):
            if self.ended:
                break
            if len(line) == len("6409-07") and (energy_j := parse_number(line)) is not None:
                energies_j.append(energy_j)
                events.append(self._event_is_due)
                self._event_is_due = False
                self.count += 1
            else:
                self._read_text(line)
        current_a = (np.array(energies_j) * self._amperes_per_joule).astype(np.float32)
        marker = ~np.array(events, np.bool_)
        return SampleBlock(start, current_a, marker=marker, lines=marker.view(np.uint8))

    def _read_text(self, line: str) -> None:
        if event := _EVENT.fullmatch(line):
            number = int(event[1])
            # Where its counter wraps is not known, so zero is accepted after any number.
            if self._last_event is not None and number not in (0, self._last_event + 1):
                raise stream_failure(self._name, f"an event before number {number} was lost")
            self._last_event, self._event_is_due = number, True
        elif line.lower().startswith("timestamp"):
            earlier, self._count_at_timestamp = self._count_at_timestamp, self.count
            if earlier is not None and self.count - earlier != SAMPLES_PER_TIMESTAMP:
                problem = f"{self.count - earlier:,} samples arrived where 1,000 were due"
                raise stream_failure(self._name, problem)
        elif line == "end":
            self.ended = True
        elif "error" in line.lower():
            raise stream_failure(self._name, line.rstrip("."))
        elif not _OTHER_TEXT.match(line):
            raise stream_failure(self._name, "its data is garbled")
