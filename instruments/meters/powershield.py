"""ST's X-NUCLEO-LPM01A and STLINK-V3PWR, which measure the current that they supply.

An acquisition runs only while the output is on. Starting one can power the board, and commands
are not known to be acknowledged inside one. While the output is off, the samples are NaN.
"""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Literal

import numpy as np

from core.equipment import LogicLine, MeterFacts
from core.errors import BenchError, InputError
from core.meter_accuracy import st_monitor_ranges, with_ranges
from core.samples import SampleBlock
from instruments.links.link import Links, SerialLink, closed_on_failure
from instruments.meters.powershield_console import READ_STEP_S, PowerShieldConsole, PowerShieldModel
from instruments.meters.powershield_stream import PowerShieldDecoder, parse_number
from instruments.meters.powershield_text import PowerShieldTextDecoder
from instruments.meters.stream_clock import StreamClock
from instruments.settings import MeterConnection
from instruments.supplies.meter_output import MeterOutput, OutputLimits

_RATE_WORDS = {1e3: "1k", 2e3: "2k", 5e3: "5k", 1e4: "10k", 2e4: "20k", 5e4: "50k", 1e5: "100k"}
_BAUD = 3_686_400  # ST's figure.
# What may follow "stop". Which of these come, and in what order, is not documented.
_STOPPED = re.compile(rb"\xf0\xf4\xff\xff|\nend\s|ack stop")
_COMPLETED = re.compile(rb"(?i)acquisition completed")
_COMPLETION_WAIT_S = 0.5
_MARKER_PIN = 7
_MARKER_RATE_HZ = 1e3  # Events are proven only at this rate, which MLPerf Tiny uses.
# From this rate an LPM01A needs the mode that keeps time, and that starts at 30 µA.
_FAST_RATE_HZ, _FAST_LEAST_A = 50e3, 30e-6
_VERSION_WITH_POWER_SWITCH, _VERSION_WITH_EVENTS = (1, 0, 2), (1, 0, 6)


LPM01A = PowerShieldModel(
    "X-NUCLEO-LPM01A",
    OutputLimits(
        1.8,
        3.3,
        tolerance=0.01,
        limitations=("The X-NUCLEO-LPM01A measures up to 50 mA, and trips near 59 mA.",),
    ),
    line_end=b"\n",
    identify="powershield",
    output="",
    settle_s=1.5,
    is_documented=True,
)
STLINK_V3PWR = PowerShieldModel(
    "STLINK-V3PWR",
    OutputLimits(1.6, 3.6, tolerance=0.02, step_mv=100),
    line_end=b"\r\n",
    identify="whoami",
    output=" vout",
    settle_s=1.0,
    is_documented=False,
)


_Acquisition = tuple[PowerShieldDecoder | PowerShieldTextDecoder, StreamClock]


def open_powershield(
    model: PowerShieldModel, connection: MeterConnection, links: Links
) -> "PowerShield":
    with closed_on_failure(links.open_serial(connection.resource, _BAUD)) as link:
        return PowerShield(link, connection, model)


class PowerShield:
    streams: Literal[True] = True

    def __init__(
        self, link: SerialLink, connection: MeterConnection, model: PowerShieldModel
    ) -> None:
        self._has_marker = connection.marker not in (None, "none")
        if self._has_marker and not model.is_documented:
            raise InputError(f"The {model.name} records no marker. Leave the meter's marker out.")
        if self._has_marker and (
            connection.marker != _MARKER_PIN or connection.rate not in (None, _MARKER_RATE_HZ)
        ):
            raise InputError(
                f"The {model.name} records a marker only on its pin D7, at 1 kHz. "
                "Write marker = 7, and leave the meter's rate out."
            )
        self._rate_hz = connection.rate or (_MARKER_RATE_HZ if self._has_marker else 1e5)
        if self._rate_hz not in _RATE_WORDS:
            rates = ", ".join(f"{word[:-1]} kHz" for word in _RATE_WORDS.values())
            raise InputError(f"The {model.name} samples at one of {rates}.")
        self._console = PowerShieldConsole(link, model, connection.timeout)
        self._model = model
        self._timeout_s = connection.timeout
        self._lock, self._turn = threading.Lock(), threading.Lock()
        self._output: MeterOutput | None = None
        self._output_on = False
        self._started_s: float | None = None
        self._next_sample = 0
        self._acquisition: _Acquisition | None = None
        self._stream_failure: BenchError | None = None
        self._voltage_v = 0.0
        self._needs_calibration = False
        least_version = _VERSION_WITH_EVENTS if self._has_marker else _VERSION_WITH_POWER_SWITCH
        self.identity = self._console.take_control(least_version)

    @property
    def limitations(self) -> tuple[str, ...]:
        name = self._model.name
        found = [f"The {name} measures only while its output is on, so it cannot be zeroed."]
        if not self._has_marker:
            found.append(f"The {name} has no marker, so windows are found by their known timing.")
        if self._is_in_fast_mode:
            found.append(
                f"At this rate the {name} cannot measure under 30 µA. For sleep currents, "
                "choose a rate of 20 kHz or less."
            )
        return tuple(found)

    def describe(self, *, zeroed: bool) -> MeterFacts:
        lines = (LogicLine(f"D{_MARKER_PIN}", is_marker=True),) * self._has_marker
        facts = MeterFacts(
            self.identity,
            self._rate_hz,
            has_marker=self._has_marker,
            marker_edges_only=self._has_marker,
            lines=lines,
        )
        ranges = st_monitor_ranges(_FAST_LEAST_A) if self._is_in_fast_mode else st_monitor_ranges()
        return with_ranges(facts, ranges)

    def as_supply(self) -> MeterOutput:
        self._output = self._output or MeterOutput(self, self._model.limits, self._rate_hz)
        return self._output

    def set_output_voltage(self, millivolts: int) -> float | None:
        self.switch_output(False)
        with self._holding_link():
            self._console.command(f"volt{self._model.output} {millivolts}m")
            time.sleep(self._model.settle_s)
            self._voltage_v = millivolts / 1000
            if not self._model.is_documented:
                self._needs_calibration = True  # A V3PWR calibrates only with its output on.
                return None
            # The answer is a measurement, so it is only as close as the output is.
            reply = self._console.command("volt get")
            number = re.search(r"\d+[+-]\d\d", reply)
            reported_v = parse_number(number[0]) if number else None
            allowed_v = self._model.limits.tolerance * self._voltage_v + 0.001
            if reported_v is None or abs(reported_v - self._voltage_v) > allowed_v:
                raise BenchError(
                    f'The {self._model.name} was set to {millivolts} mV, but says "{reply}".'
                )
            self._voltage_v = reported_v
            self._calibrate()
            return reported_v

    def switch_output(self, on: bool) -> None:
        with self._holding_link():
            self._output_on = False
            try:
                self._end_acquisition()
            except BenchError as error:
                self._stream_failure = error  # For the reader: it must not hold up switching off.
            self._console.command(f"pwr{self._model.output} on" if on else "pwr off")
            if on and self._needs_calibration:
                time.sleep(self._model.settle_s)
                self._calibrate()
            self._output_on = on
            self._begin_acquisition()

    def start(self, rail_v: float | None) -> None:
        if self._output is None:
            raise InputError(
                f"The {self._model.name} measures only what it supplies. "
                'Give the supply\'s resource as "meter".'
            )
        self.stop()
        with self._holding_link():
            for command in self._set_up_commands():
                self._console.command(command)
            self._started_s, self._next_sample = time.monotonic(), 0
            self._begin_acquisition()

    def read(self, timeout_s: float) -> SampleBlock | None:
        deadline_s = time.monotonic() + timeout_s
        while True:
            with self._holding_link():
                block = self._read_block()
            if block and self._output:
                self._output.watch(block)
            if block or time.monotonic() >= deadline_s:
                return block

    def stop(self) -> None:
        with self._holding_link():
            self._started_s = None
            self._end_acquisition()
            self._raise_stream_failure()

    def close(self) -> None:
        with suppress(BenchError):
            self.switch_output(False)
        with suppress(BenchError), self._holding_link():
            self._console.command("hrc")
        self._console.close()

    @property
    def _is_in_fast_mode(self) -> bool:
        return self._model.is_documented and self._rate_hz >= _FAST_RATE_HZ

    def _set_up_commands(self) -> list[str]:
        """Every setting that an earlier program may have changed."""
        commands = ["pwrend on", "acqtime inf", "trigsrc sw", "trigdelay 0"]
        if self._model.is_documented:
            commands += [
                "acqmode dyn",
                "funcmode high" if self._is_in_fast_mode else "funcmode optim",
            ]
        if self._has_marker:
            # Energy is summed over each period, so that a slow rate loses no charge.
            commands += ["eventsrc d7 fal", "output energy", "format ascii_dec"]
        else:
            commands += ["output current", "format bin_hexa"]
        return [*commands, f"freq {_RATE_WORDS[self._rate_hz]}"]

    def _calibrate(self) -> None:
        self._console.command("calib")
        time.sleep(self._model.settle_s)
        self._console.confirm_no_error()
        self._needs_calibration = False

    @contextmanager
    def _holding_link(self) -> Iterator[None]:
        with self._turn:  # Without it, the reading thread would take the lock straight back.
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()

    def _raise_stream_failure(self) -> None:
        failure, self._stream_failure = self._stream_failure, None
        if failure:
            raise failure

    def _read_block(self) -> SampleBlock | None:
        self._raise_stream_failure()
        if self._started_s is None:
            raise BenchError(f"The {self._model.name} has not been started.")
        if self._acquisition:
            decoder, clock = self._acquisition
            data = self._console.read_stream()
            block = replace(decoder.feed(data), start=self._next_sample)
            if decoder.ended:
                self._acquisition = None
                raise BenchError(
                    f"The {self._model.name} stopped by itself, as it does when the computer "
                    "reads too slowly. Lower the meter's rate, or close other busy programs."
                )
            if data:
                clock.note_count(decoder.count)
            else:
                clock.note_silence()
        else:
            time.sleep(READ_STEP_S)
            due = round((time.monotonic() - self._started_s) * self._rate_hz)
            current_a = np.full(max(due - self._next_sample, 0), np.nan, np.float32)
            block = SampleBlock(self._next_sample, current_a)
        self._next_sample = block.stop
        return block if len(block.current_a) else None

    def _begin_acquisition(self) -> None:
        if self._started_s is None or not self._output_on:
            return
        due = round((time.monotonic() - self._started_s) * self._rate_hz)
        self._next_sample = max(self._next_sample, due) if self._next_sample else 0
        name, documented = self._model.name, self._model.is_documented
        clock = StreamClock(name, self._rate_hz, self._timeout_s + 1000 / self._rate_hz)
        if self._has_marker:
            self._acquisition = PowerShieldTextDecoder(name, self._rate_hz, self._voltage_v), clock
        else:
            self._acquisition = (
                PowerShieldDecoder(name, self._rate_hz, is_documented=documented),
                clock,
            )
        self._console.command("start")

    def _end_acquisition(self) -> None:
        if self._acquisition:
            (decoder, clock), self._acquisition = self._acquisition, None
            elapsed_s = clock.elapsed_s
            self._console.send("stop")
            # Text may come among the last samples, so they are counted and not decoded.
            last_samples = self._console.read_until(_STOPPED, self._timeout_s)
            sample_bytes = len("6409-07\r\n") if self._has_marker else 2
            if self._model.is_documented:  # It takes no command until its summary has gone.
                self._console.read_until(_COMPLETED, _COMPLETION_WAIT_S)
            clock.check_total(decoder.count + len(last_samples) // sample_bytes, elapsed_s)
