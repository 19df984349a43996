"""The text commands of ST's power monitors, and their acknowledgements."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass

from core.equipment import Identity
from core.errors import BenchError
from instruments.links.link import SerialLink
from instruments.supplies.meter_output import OutputLimits

READ_STEP_S = 0.02  # The longest that reading keeps a command waiting.
_MAX_TEXT_BYTES = 4096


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


class _RefusedError(BenchError):
    """The meter answered a command with an error."""


class PowerShieldConsole:
    """Only one thread may use it at a time."""

    def __init__(self, link: SerialLink, model: PowerShieldModel, timeout_s: float) -> None:
        self._link = link
        self._model = model
        self._timeout_s = timeout_s
        self._text = b""  # Received, and not yet used.

    def take_control(self, least_version: tuple[int, ...]) -> Identity:
        self.send("stop")  # An earlier program may have left it streaming.
        deadline_s = time.monotonic() + self._timeout_s
        while self._link.read(0.1) and time.monotonic() < deadline_s:
            pass
        try:
            self.command("htc")
        except _RefusedError:
            self.command("htc")  # The first is often refused.
        try:
            self.confirm_no_error()
            serial = self.command(self._model.identify, answered_as=r"\S+").rpartition(" ")[2]
            firmware = self._read_version(least_version) if self._model.is_documented else ""
        except BenchError:
            with suppress(BenchError):
                self.send("hrc")
            raise
        return Identity("STMicroelectronics", self._model.name, serial, firmware)

    def _read_version(self, least: tuple[int, ...]) -> str:
        found = re.search(r"\d+\.\d+\.\d+", self.command("version"))
        if found and tuple(map(int, found[0].split("."))) < least:
            raise BenchError(
                f"The {self._model.name} has firmware {found[0]}, which is too old. "
                "Update it to 1.0.6 or later, with ST's package STM32-LPM01-XN."
            )
        return found[0] if found else ""

    def confirm_no_error(self) -> None:
        """Asking for the status also clears an error, such as an earlier over-current."""
        for _ in range(2):
            with suppress(_RefusedError):
                if "error" not in self.command("status").lower():
                    return
        raise BenchError(
            f"The {self._model.name} stays in its error state. Disconnect the board, look for "
            "a short, and press the meter's reset button."
        )

    def read_until(self, pattern: re.Pattern[bytes], timeout_s: float) -> bytes:
        """Return what came before the pattern, or all that came in time."""
        deadline_s = time.monotonic() + timeout_s
        while not (found := pattern.search(self._text)) and time.monotonic() < deadline_s:
            self._text += self._link.read(READ_STEP_S)
        start, end = found.span() if found else (len(self._text),) * 2
        before, self._text = self._text[:start], self._text[end:]
        return before

    def command(self, command: str, answered_as: str | None = None) -> str:
        """The acknowledgement's text. What comes before it, such as a summary, is passed over."""
        word = command.split()[0]
        reply = re.compile(
            rf"\b(?:ack ((?!stop){answered_as or word}.*)|err\w* ({word}.*))\n".encode()
        )
        self._text = b""
        self.send(command)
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

    def send(self, command: str) -> None:
        self._link.write(command.encode() + self._model.line_end)

    def read_stream(self) -> bytes:
        """The first samples may have arrived together with the acknowledgement of "start"."""
        data, self._text = self._text or self._link.read(READ_STEP_S), b""
        return data

    def close(self) -> None:
        self._link.close()
