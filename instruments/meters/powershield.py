"""ST's X-NUCLEO-LPM01A and STLINK-V3PWR, which measure the current that they supply.

An acquisition runs only while the output is on. Starting one can power the board, and commands
are not known to be acknowledged inside one. While the output is off, the samples are NaN.
"""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.equipment import Identity, MeterFacts
from core.errors import BenchError, InputError
from core.samples import SampleBlock
from instruments.links.link import LinkError, Links, SerialLink, closed_on_failure
from instruments.meters.powershield_stream import PowerShieldDecoder, parse_number
from instruments.meters.stream_clock import StreamClock
from instruments.settings import MeterConnection
from instruments.supplies.meter_output import MeterOutput, OutputLimits

_RATE_WORDS = {1e3: "1k", 2e3: "2k", 5e3: "5k", 1e4: "10k", 2e4: "20k", 5e4: "50k", 1e5: "100k"}
_BAUD = 3_686_400  # ST's figure.
_STEP_S = 0.02  # The longest that reading keeps a command waiting.
_MAX_TEXT_BYTES = 4096
# Their order, and whether both come, is not documented.
_STOPPED = re.compile(rb"\xf0\xf4\xff\xff|ack stop")


@dataclass(frozen=True)
class PowerShieldModel:
    name: str
    limits: OutputLimits
    line_end: bytes
    identify: str
    output: str  # What names the output in `volt` and `pwr`.
    set_up: tuple[str, ...]
    after_voltage: tuple[str, ...] = ()
    settle_s: float = 0.0  # After setting the voltage.
    is_documented: bool = False  # Its timestamps and `volt get` are as in the manual.


LPM01A = PowerShieldModel(
    "X-NUCLEO-LPM01A",
    OutputLimits(1.8, 3.3, tolerance=0.01),
    line_end=b"\n",
    identify="powershield",
    output="",
    set_up=("acqmode dyn", "funcmode high", "output current", "pwrend on"),
    after_voltage=("calib",),
    is_documented=True,
)
STLINK_V3PWR = PowerShieldModel(
    "STLINK-V3PWR",
    OutputLimits(1.6, 3.6, tolerance=0.02),
    line_end=b"\r\n",
    identify="whoami",
    output=" vout",
    set_up=(),
    settle_s=1.0,
)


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
        self._rate_hz = connection.rate or max(_RATE_WORDS)
        if self._rate_hz not in _RATE_WORDS:
            rates = ", ".join(f"{word[:-1]} kHz" for word in _RATE_WORDS.values())
            raise InputError(f"The {model.name} samples at one of {rates}.")
        if connection.marker not in (None, "none"):
            raise InputError(f"The {model.name} records no marker. Leave the meter's marker out.")
        self._link = link
        self._model = model
        self._timeout_s = connection.timeout
        self._lock, self._turn = threading.Lock(), threading.Lock()
        self._text = b""
        self._output: MeterOutput | None = None
        self._output_on = False
        self._started_s: float | None = None
        self._next_sample = 0
        self._acquisition: tuple[PowerShieldDecoder, StreamClock] | None = None
        self._stream_failure: BenchError | None = None
        self.identity = Identity("STMicroelectronics", model.name, self._take_control())
        self.limitations = (
            f"The {model.name} records no marker, so windows are found by their known timing.",
            f"The {model.name} measures only while its output is on, so it cannot be zeroed.",
        )

    def describe(self, *, zeroed: bool) -> MeterFacts:
        return MeterFacts(
            self.identity,
            self._rate_hz,
            gain_tolerance=0.02,
            offset_tolerance_a=16.0**-4,  # Assumed: one code.
            step_a=16.0**-4,  # From 4 to 62 mA.
        )

    def as_supply(self) -> MeterOutput:
        self._output = self._output or MeterOutput(self, self._model.limits, self._rate_hz)
        return self._output

    def set_output_voltage(self, millivolts: int) -> None:
        self.switch_output(False)
        with self._holding_link():
            self._command(f"volt{self._model.output} {millivolts}m")
            time.sleep(self._model.settle_s)
            if self._model.is_documented:
                reply = self._command("volt get")
                if abs((parse_number(reply.rpartition(" ")[2]) or 0) - millivolts / 1000) > 0.001:
                    raise BenchError(
                        f'The {self._model.name} was set to {millivolts} mV, but says "{reply}".'
                    )
            for command in self._model.after_voltage:
                self._command(command)

    def switch_output(self, on: bool) -> None:
        with self._holding_link():
            self._output_on = False
            try:
                self._end_acquisition()
            except BenchError as error:
                self._stream_failure = error  # For the reader: it must not hold up switching off.
            self._command(f"pwr{self._model.output} on" if on else "pwr off")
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
            rate = _RATE_WORDS[self._rate_hz]
            common = ("format bin_hexa", f"freq {rate}", "acqtime inf", "trigsrc sw", "trigdelay 0")
            for command in (*self._model.set_up, *common):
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

    @property
    def lacks(self) -> tuple[str, ...]:
        return self.limitations

    def close(self) -> None:
        with suppress(BenchError):
            self.switch_output(False)
            with self._holding_link():
                self._command("hrc")
        self._link.close()

    @contextmanager
    def _holding_link(self) -> Iterator[None]:
        with self._turn:  # Without it, the reading thread would take the lock straight back.
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()

    def _take_control(self) -> str:
        """Returns the serial number."""
        self._send("stop")  # An earlier program may have left it streaming.
        deadline_s = time.monotonic() + self._timeout_s
        while self._link.read(0.1) and time.monotonic() < deadline_s:
            pass
        try:
            self._command("htc")
        except LinkError:
            raise
        except BenchError:
            self._command("htc")  # The first is often refused.
        return self._command(self._model.identify, answered_as=r"\S+").rpartition(" ")[2]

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
            current_a = decoder.feed(data)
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
        return block if len(current_a) else None

    def _begin_acquisition(self) -> None:
        if self._started_s is None or not self._output_on:
            return
        due = round((time.monotonic() - self._started_s) * self._rate_hz)
        self._next_sample = max(self._next_sample, due) if self._next_sample else 0
        name, documented = self._model.name, self._model.is_documented
        clock = StreamClock(name, self._rate_hz, self._timeout_s + 1000 / self._rate_hz)
        self._acquisition = PowerShieldDecoder(name, self._rate_hz if documented else None), clock
        self._command("start")

    def _end_acquisition(self) -> None:
        if self._acquisition:
            (decoder, clock), self._acquisition = self._acquisition, None
            elapsed_s = clock.elapsed_s
            self._send("stop")
            # Text may come among the last samples, so they are counted and not decoded.
            rest, self._text = self._text, b""
            while not _STOPPED.search(rest) and clock.elapsed_s < elapsed_s + self._timeout_s:
                rest += self._link.read(_STEP_S)
            clock.check_total(decoder.count + len(rest) // 2, elapsed_s)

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
            raise BenchError(f'The {self._model.name} refused "{command}". Reset it and try again.')
        return match[1].decode("latin-1").replace("\0", "").strip()

    def _send(self, command: str) -> None:
        self._link.write(command.encode() + self._model.line_end)
