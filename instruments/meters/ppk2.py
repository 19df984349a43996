"""Nordic's Power Profiler Kit II, as an ammeter or as the board's supply.

It acknowledges nothing. Its metadata, which it gives only between streams, is the read-back.
"""

import math
import re
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from core.equipment import Identity, MeterFacts
from core.errors import BenchError, InputError
from core.samples import SampleBlock
from instruments.links.link import Links, SerialLink, closed_on_failure
from instruments.meters.ppk2_stream import (
    COUNTER_PERIOD,
    NOMINAL_SHUNTS_OHM,
    VOLTS_PER_CODE,
    Ppk2Decoder,
    calibration_id,
    current_table_a,
    is_calibrated,
)
from instruments.meters.stream_clock import StreamClock
from instruments.settings import MeterConnection
from instruments.supplies.meter_output import MeterOutput, OutputLimits

RATE_HZ = 100_000.0
OUTPUT_LIMITS = OutputLimits(0.8, 5.0, tolerance=0.02)  # The tolerance is assumed.

_BAUD = 115_200  # A USB device, which takes any.
_START, _STOP, _METADATA = b"\x06", b"\x07", b"\x19"
_SWITCH, _VOLTAGE, _MODE = b"\x0c", b"\x0d", b"\x11"
_AMMETER, _SOURCE = 1, 2
_QUIET_S = 0.05
_LOSS_WATCH_S = 0.3
_METADATA_BYTES = 4096
_ACTIVE_SHUNT_OHM = NOMINAL_SHUNTS_OHM[3]  # The range from 5 to 50 mA.
# Below 5 mA a larger shunt drops up to 50 mV, which one burden cannot correct. It is counted with
# the gain's 10 %, as a share of the lowest rail.
_GAIN_TOLERANCE = math.hypot(0.10, 0.05 / 1.8)


def ppk2_facts(identity: Identity, *, has_marker: bool, calibrated: bool = True) -> MeterFacts:
    step_a = VOLTS_PER_CODE / _ACTIVE_SHUNT_OHM
    return MeterFacts(
        identity,
        RATE_HZ,
        has_marker=has_marker,
        gain_tolerance=_GAIN_TOLERANCE if calibrated else None,
        offset_tolerance_a=step_a,  # A zero reading is taken in another range, and cannot help.
        step_a=step_a,
        noise_a=step_a,
        burden_ohm=_ACTIVE_SHUNT_OHM,
    )


def open_ppk2(connection: MeterConnection, links: Links) -> "Ppk2":
    with closed_on_failure(links.open_serial(connection.resource, _BAUD)) as link:
        return Ppk2(link, connection)


class Ppk2:
    streams: Literal[True] = True

    def __init__(self, link: SerialLink, connection: MeterConnection) -> None:
        self._marker_input = connection.marker_input(0)
        if self._marker_input is not None and self._marker_input > 7:
            raise InputError("The PPK2's logic inputs are 0 to 7.")
        if connection.rate not in (None, RATE_HZ):
            raise InputError("The PPK2 samples at 100 kHz only. Leave the meter's rate out.")
        self._link = link
        self._timeout_s = connection.timeout
        self._lock = threading.RLock()  # Over commands. Reading the stream needs none.
        self._output: MeterOutput | None = None
        self._stream: _Stream | None = None
        self._metadata: dict[str, str] = {}
        self._halt()
        serial = f"{self._metadata.get('HW', '')}/{calibration_id(self._metadata)}"
        self.identity = Identity("Nordic Semiconductor", "PPK2", serial)

    @property
    def limitations(self) -> tuple[str, ...]:
        limitations = [
            "The PPK2 is accurate to about 10 %, and its range switches add spikes to the peak.",
            "The PPK2 passes no current to the board once its port closes.",
        ]
        if not is_calibrated(self._metadata):
            limitations.append("This PPK2 has lost its calibration, so its accuracy is unknown.")
        return tuple(limitations)

    def describe(self, *, zeroed: bool) -> MeterFacts:
        return ppk2_facts(
            self.identity,
            has_marker=self._marker_input is not None,
            calibrated=is_calibrated(self._metadata),
        )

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
                self._set_mode(_AMMETER, round(rail_v * 1000) if rail_v else self._millivolts)
                self.switch_output(True)
            table_a = current_table_a(self._metadata, self._millivolts / 1000)
            clock = StreamClock("PPK2", RATE_HZ, self._timeout_s)
            self._stream = _Stream(Ppk2Decoder(table_a, self._marker_input), clock)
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

    @property
    def lacks(self) -> tuple[str, ...]:
        return self.limitations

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


class _Stream:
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
