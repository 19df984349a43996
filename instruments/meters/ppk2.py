"""Nordic's Power Profiler Kit II, as an ammeter or as the board's supply.

It acknowledges nothing. Its metadata, which it gives only between streams, is the read-back.
"""

import re
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from core.equipment import Identity, MeterFacts
from core.errors import BenchError, InputError
from core.meter_accuracy import PPK2_RANGES, with_ranges
from core.samples import SampleBlock
from instruments.links.link import Links, SerialLink, closed_on_failure
from instruments.meters.meter import logic_lines
from instruments.meters.ppk2_stream import (
    COUNTER_PERIOD,
    Ppk2Decoder,
    calibration_id,
    current_table_a,
    is_calibrated,
    read_constant,
)
from instruments.meters.stream_clock import StreamClock
from instruments.settings import MeterConnection
from instruments.supplies.meter_output import MeterOutput, OutputLimits

RATE_HZ = 100_000.0
OUTPUT_LIMITS = OutputLimits(
    0.8,
    5.0,
    tolerance=0.02,  # Assumed.
    limitations=("A PPK2 with firmware before 1.2.4 sets its voltage wrongly. Update it.",),
)

_BAUD = 115_200  # A USB device, which takes any.
_START, _STOP, _METADATA = b"\x06", b"\x07", b"\x19"
_SWITCH, _VOLTAGE, _MODE = b"\x0c", b"\x0d", b"\x11"
_AMMETER, _SOURCE = 1, 2
_QUIET_S = 0.05
_LOSS_WATCH_S = 0.3
_METADATA_BYTES = 4096
_LOGIC_INPUTS = 8
# Its readings depend on the rail. One that is not stated is taken as the usual 3.3 V, and may be
# as low as the chip's 1.71 V.
_USUAL_MILLIVOLTS, _UNKNOWN_RAIL_V = 3300, 1.6


def ppk2_facts(
    identity: Identity,
    metadata: Mapping[str, str],
    marker_input: int | None,
    rail_tolerance_v: float = 0.0,
) -> MeterFacts:
    """A zero reading is taken in the lowest range, so it cannot help with the others' offsets."""
    ranges = [
        replace(
            nominal,
            gain_tolerance=nominal.gain_tolerance if is_calibrated(metadata) else None,
            offset_tolerance_a=(nominal.offset_tolerance_a or 0)
            + abs(read_constant(metadata, f"S{index}", 0)) * rail_tolerance_v,
            burden_ohm=read_constant(metadata, f"R{index}", 0) or nominal.burden_ohm,
        )
        for index, nominal in enumerate(PPK2_RANGES)
    ]
    lines = logic_lines(_LOGIC_INPUTS, marker_input)
    facts = MeterFacts(identity, RATE_HZ, has_marker=marker_input is not None, lines=lines)
    return with_ranges(facts, ranges)


def open_ppk2(connection: MeterConnection, links: Links) -> "Ppk2":
    with closed_on_failure(links.open_serial(connection.resource, _BAUD)) as link:
        return Ppk2(link, connection)


class Ppk2:
    streams: Literal[True] = True

    def __init__(self, link: SerialLink, connection: MeterConnection) -> None:
        self._marker_input = connection.marker_input(0)
        if self._marker_input is not None and self._marker_input >= _LOGIC_INPUTS:
            raise InputError("The PPK2's logic inputs are 0 to 7.")
        if connection.rate not in (None, RATE_HZ):
            raise InputError("The PPK2 samples at 100 kHz only. Leave the meter's rate out.")
        self._link = link
        self._timeout_s = connection.timeout
        self._lock = threading.RLock()  # Over commands. Reading the stream needs none.
        self._output: MeterOutput | None = None
        self._stream: _TimedStream | None = None
        self._metadata: dict[str, str] = {}
        self._rail_is_known = True
        self._halt()
        serial = f"{self._metadata.get('HW', '')}/{calibration_id(self._metadata)}"
        self.identity = Identity("Nordic Semiconductor", "PPK2", serial)

    @property
    def limitations(self) -> tuple[str, ...]:
        limitations = [
            "The PPK2 is typically accurate to 10 %. Calibrating it with a resistor improves that.",
            "The PPK2 passes no current to the board once its port closes.",
        ]
        if not is_calibrated(self._metadata):
            limitations.append("This PPK2 has lost its calibration, so its accuracy is unknown.")
        return tuple(limitations)

    def describe(self, *, zeroed: bool) -> MeterFacts:
        rail_tolerance_v = 0.0 if self._rail_is_known else _UNKNOWN_RAIL_V
        return ppk2_facts(self.identity, self._metadata, self._marker_input, rail_tolerance_v)

    def as_supply(self) -> MeterOutput:
        self._output = self._output or MeterOutput(self, OUTPUT_LIMITS, RATE_HZ)
        return self._output

    def set_output_voltage(self, millivolts: int) -> None:
        with self._lock:
            self.switch_output(False)
            self._set_mode(_SOURCE, millivolts)

    def switch_output(self, on: bool) -> None:
        with self._lock:
            self._link.write(_SWITCH + bytes([on]))

    def start(self, rail_v: float | None) -> None:
        with self._lock:
            self.stop()
            if self._output is None:
                if self._metadata.get("mode") != str(_AMMETER):
                    self.switch_output(False)
                # The mode is confirmed first: as a source it would apply its last voltage.
                self._set_mode(_AMMETER, round(rail_v * 1000) if rail_v else _USUAL_MILLIVOLTS)
                self._rail_is_known = bool(rail_v)
                self.switch_output(True)
            table_a = current_table_a(self._metadata, self._millivolts / 1000)
            clock = StreamClock("PPK2", RATE_HZ, self._timeout_s)
            self._stream = _TimedStream(Ppk2Decoder(table_a, self._marker_input), clock)
            self._link.write(_START)

    def read(self, timeout_s: float) -> SampleBlock | None:
        if (stream := self._stream) is None:
            raise BenchError("The PPK2 has not been started.")
        if not stream.ready:
            stream.feed(self._link.read(timeout_s))
        if not stream.ready:
            return None
        block = stream.ready.popleft()
        if self._output:
            self._output.watch(block)
        return block

    def stop(self) -> None:
        with self._lock:
            stream, self._stream = self._stream, None
            if stream:
                elapsed_s = stream.clock.elapsed_s
                stream.check_total(self._halt(), elapsed_s)

    def close(self) -> None:
        with self._lock, suppress(BenchError):
            self._stream = None
            self.switch_output(False)
            self._link.write(_STOP)
        self._link.close()

    @property
    def _millivolts(self) -> int:
        text = self._metadata.get("VDD", "")
        return int(text) if text.isdecimal() else 0

    def _set_mode(self, mode: int, millivolts: int) -> None:
        self._link.write(_MODE + bytes([mode]))
        self._link.write(_VOLTAGE + millivolts.to_bytes(2, "big"))
        if self._stream:
            self._stream.decoder.table_a = current_table_a(self._metadata, millivolts / 1000)
            return
        self._read_metadata()
        if (self._metadata.get("mode"), self._millivolts) != (str(mode), millivolts):
            raise BenchError(
                f"The PPK2 was set to mode {mode} at {millivolts} mV, but reports mode "
                f"{self._metadata.get('mode')} at {self._millivolts} mV. Unplug it and try again."
            )

    def _halt(self) -> int:
        """Stop the stream, and return about how many bytes of it were still on their way."""
        self._link.write(_STOP)
        deadline_s = time.monotonic() + self._timeout_s
        drained_bytes = 0
        while (data := self._link.read(_QUIET_S)) and time.monotonic() < deadline_s:
            drained_bytes += len(data)
        return drained_bytes + self._read_metadata()

    def _read_metadata(self) -> int:
        self._link.write(_METADATA)
        deadline_s = time.monotonic() + self._timeout_s
        tail, total_bytes = b"", 0
        while not re.search(rb"\nEND\s", tail):
            data = self._link.read(max(deadline_s - time.monotonic(), 0))
            if not data or time.monotonic() > deadline_s + self._timeout_s:
                raise BenchError(
                    f"{self._link.address} does not answer as a PPK2. If it has two ports, use "
                    "the first. For another meter, name its model in the bench file."
                )
            tail, total_bytes = (tail + data)[-_METADATA_BYTES:], total_bytes + len(data)
        self._metadata = dict(re.findall(r"(?m)^(\w+): *(\S+)\s*$", tail.decode("latin-1")))
        return total_bytes


class _TimedStream:
    """Keeps time true across a loss, whose length the counter gives only modulo 64.

    The samples after one wait until the computer's clock has told how many turns went by.
    """

    def __init__(self, decoder: Ppk2Decoder, clock: StreamClock) -> None:
        self.decoder = decoder
        self.clock = clock
        self.ready: deque[SampleBlock] = deque()
        self._waiting: list[SampleBlock] = []
        self._decoded_stop = 0
        self._shift = 0

    def feed(self, data: bytes) -> None:
        blocks = self.decoder.feed(data)
        if not blocks:
            self.clock.note_silence()
            return
        for block in blocks:
            if self._waiting or block.start != self._decoded_stop:
                self._waiting.append(block)
            else:
                self._release(block)
            self._decoded_stop = block.stop
        self.clock.note_count(self.decoder.count + self._shift, after_loss=bool(self._waiting))
        if self._waiting and (lost := self.clock.estimate_loss(_LOSS_WATCH_S)) is not None:
            self._shift += round(lost / COUNTER_PERIOD) * COUNTER_PERIOD
            for block in self._waiting:
                self._release(block)
            self._waiting.clear()

    def check_total(self, unread_bytes: int, elapsed_s: float) -> None:
        if not self._waiting:  # Otherwise the loss is known, and nothing after it was delivered.
            self.clock.check_total(self.decoder.count + self._shift + unread_bytes // 4, elapsed_s)

    def _release(self, block: SampleBlock) -> None:
        self.ready.append(replace(block, start=block.start + self._shift))
