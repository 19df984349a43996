"""ST's X-NUCLEO-LPM01A and STLINK-V3PWR, which measure the current that they supply.

An acquisition runs only while the output is on. Starting one can power the board, and commands
are not known to be acknowledged inside one. While the output is off, the samples are NaN.
"""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from core.equipment import Identity, LogicLine, MeterFacts
from core.errors import BenchError, InputError
from core.meter_accuracy import st_monitor_ranges, with_ranges
from core.samples import SampleBlock
from instruments.links.link import Links, SerialLink, closed_on_failure
from instruments.meters.powershield_stream import PowerShieldDecoder, parse_number
from instruments.meters.powershield_text import PowerShieldTextDecoder
from instruments.meters.stream_clock import StreamClock
from instruments.settings import MeterConnection
from instruments.supplies.meter_output import MeterOutput, OutputLimits

_RATE_WORDS = {1e3: "1k", 2e3: "2k", 5e3: "5k", 1e4: "10k", 2e4: "20k", 5e4: "50k", 1e5: "100k"}
_BAUD = 3_686_400  # ST's figure.
_STEP_S = 0.02  # The longest that reading keeps a command waiting.
_MAX_TEXT_BYTES = 4096
# Their order, and whether both come, is not documented.
_STOPPED = re.compile(rb"\xf0\xf4\xff\xff|\nend\s|ack stop")
_COMPLETED = re.compile(rb"(?i)acquisition completed")
_COMPLETION_WAIT_S = 0.5
_MARKER_PIN = 7
_MARKER_RATE_HZ = 1e3  # Events are proven only at this rate, which MLPerf Tiny uses.
# From this rate an LPM01A needs the mode that keeps time, and that starts at 30 µA.
_FAST_RATE_HZ, _FAST_LEAST_A = 50e3, 30e-6
_VERSION_WITH_POWER_SWITCH, _VERSION_WITH_EVENTS = (1, 0, 2), (1, 0, 6)


@dataclass(frozen=True)
class PowerShieldModel:
    name: str
    limits: OutputLimits
    line_end: bytes
    identify: str
    output: str  # What names the output in `volt` and `pwr`.
    settle_s: float  # It calibrates itself after each change of voltage.
    # The LPM01A's manual describes its timestamps, modes, events, `version` and `volt get`.
    is_documented: bool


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


class _RefusedError(BenchError):
    """The meter answered a command with an error."""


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
        self._link = link
        self._model = model
        self._timeout_s = connection.timeout
        self._lock, self._turn = threading.Lock(), threading.Lock()
        self._text = b""
        self._output: MeterOutput | None = None
        self._output_on = False
        self._started_s: float | None = None
        self._next_sample = 0
        self._acquisition: _Acquisition | None = None
        self._stream_failure: BenchError | None = None
        self._voltage_v = 0.0
        self._needs_calibration = False
        self.identity = self._take_control()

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
            self._command(f"volt{self._model.output} {millivolts}m")
            time.sleep(self._model.settle_s)
            self._voltage_v = millivolts / 1000
            if not self._model.is_documented:
                self._needs_calibration = True  # A V3PWR calibrates only with its output on.
                return None
            # The answer is a measurement, so it is only as close as the output is.
            reply = self._command("volt get")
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
            self._command(f"pwr{self._model.output} on" if on else "pwr off")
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
                self._command(command)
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
            self._command("hrc")
        self._link.close()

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
        self._command("calib")
        time.sleep(self._model.settle_s)
        self._confirm_no_error()
        self._needs_calibration = False

    def _confirm_no_error(self) -> None:
        """Asking for the status also clears an error, such as an earlier over-current."""
        for _ in range(2):
            with suppress(_RefusedError):
                if "error" not in self._command("status").lower():
                    return
        raise BenchError(
            f"The {self._model.name} stays in its error state. Disconnect the board, look for "
            "a short, and press the meter's reset button."
        )

    @contextmanager
    def _holding_link(self) -> Iterator[None]:
        with self._turn:  # Without it, the reading thread would take the lock straight back.
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()

    def _take_control(self) -> Identity:
        self._send("stop")  # An earlier program may have left it streaming.
        deadline_s = time.monotonic() + self._timeout_s
        while self._link.read(0.1) and time.monotonic() < deadline_s:
            pass
        try:
            self._command("htc")
        except _RefusedError:
            self._command("htc")  # The first is often refused.
        try:
            self._confirm_no_error()
            serial = self._command(self._model.identify, answered_as=r"\S+").rpartition(" ")[2]
            firmware = self._read_version() if self._model.is_documented else ""
        except BenchError:
            with suppress(BenchError):
                self._send("hrc")
            raise
        return Identity("STMicroelectronics", self._model.name, serial, firmware)

    def _read_version(self) -> str:
        found = re.search(r"\d+\.\d+\.\d+", self._command("version"))
        needed = _VERSION_WITH_EVENTS if self._has_marker else _VERSION_WITH_POWER_SWITCH
        if found and tuple(map(int, found[0].split("."))) < needed:
            raise BenchError(
                f"The {self._model.name} has firmware {found[0]}, which is too old. "
                "Update it to 1.0.6 or later, with ST's package STM32-LPM01-XN."
            )
        return found[0] if found else ""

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
            data, self._text = self._text or self._link.read(_STEP_S), b""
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
            time.sleep(_STEP_S)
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
        self._command("start")

    def _end_acquisition(self) -> None:
        if self._acquisition:
            (decoder, clock), self._acquisition = self._acquisition, None
            elapsed_s = clock.elapsed_s
            self._send("stop")
            # Text may come among the last samples, so they are counted and not decoded.
            last_samples = self._read_until(_STOPPED, self._timeout_s)
            sample_bytes = len("6409-07\r\n") if self._has_marker else 2
            if self._model.is_documented:  # It takes no command until its summary has gone.
                self._read_until(_COMPLETED, _COMPLETION_WAIT_S)
            clock.check_total(decoder.count + len(last_samples) // sample_bytes, elapsed_s)

    def _read_until(self, pattern: re.Pattern[bytes], timeout_s: float) -> bytes:
        """Return what came before the pattern, or all that came in time."""
        deadline_s = time.monotonic() + timeout_s
        while not (found := pattern.search(self._text)) and time.monotonic() < deadline_s:
            self._text += self._link.read(_STEP_S)
        start, end = found.span() if found else (len(self._text),) * 2
        before, self._text = self._text[:start], self._text[end:]
        return before

    def _command(self, command: str, answered_as: str | None = None) -> str:
        """The acknowledgement's text. What comes before it, such as a summary, is passed over."""
        word = command.split()[0]
        reply = re.compile(
            rf"\b(?:ack ((?!stop){answered_as or word}.*)|err\w* ({word}.*))\n".encode()
        )
        self._text = b""
        self._send(command)
        deadline_s = time.monotonic() + self._timeout_s
        while not (match := reply.search(self._text)):
            data = self._link.read(max(deadline_s - time.monotonic(), 0))
            if not data or time.monotonic() > deadline_s + self._timeout_s:
                raise BenchError(
                    f'{self._link.address} does not answer "{command}" as an {self._model.name} '
                    "would. Check that this is its control port."
                )
            self._text = self._text[-_MAX_TEXT_BYTES:] + data
        self._text = self._text[match.end() :]
        if match[1] is None:
            raise _RefusedError(
                f'The {self._model.name} refused "{command}". Reset it and try again.'
            )
        return match[1].decode("latin-1").replace("\0", "").strip()

    def _send(self, command: str) -> None:
        self._link.write(command.encode() + self._model.line_end)
