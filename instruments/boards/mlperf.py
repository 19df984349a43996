"""A board that runs MLPerf Tiny firmware, unchanged. Its protocol is text, with no checksum."""

import re
import time
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.equipment import BoardFacts
from core.errors import BenchError, InputError
from core.workload import TensorFacts
from instruments.boards.board import (
    ARRIVAL_ERROR_S,
    RESET_MESSAGE,
    Abilities,
    Board,
    BoardResetError,
    Handshake,
    MarkerStyle,
    Run,
    RunTimer,
    SilentBoardError,
    require_count,
)
from instruments.links.link import BITS_PER_BYTE, SerialLink

PERFORMANCE_BAUD = 115_200
ENERGY_BAUD = 9_600

_PIECE_BYTES = 31  # As the reference runner sends, so every port has met this length.
_ATTEMPTS = 3
_ERROR = "e-["
_READY = "m-ready"
_NAME = "m-name-dut-"
_STARTED = "m-init-done"
_BATCH_BEGUN, _BATCH_DONE = rb"m-infer-start-\d+\r?\n", rb"m-infer-done\r?\n"
_LONGEST_REPLY_BYTES = 1024
# The first timestamp is printed inside the timed stretch, and a timer tick may be a millisecond.
_LAP_LINE_BYTES = len("m-lap-us-4294967295\r\n")
_COARSEST_TICK_S = 1e-3
_PIXEL_MODELS = ("ic01", "vww01")  # Take bytes from 0 to 255, and convert them on the board.
_REAL_MODELS = ("ad01",)  # Take float32, and quantise it on the board.


class MlperfBoard(Board):
    abilities = Abilities(batches=True)
    default_baud = PERFORMANCE_BAUD

    def __init__(self, link: SerialLink, baud: int, timeout_s: float) -> None:
        self._link = link
        self._baud = baud
        self._timeout_s = timeout_s
        self._unread = b""
        self._arrivals_s: dict[bytes, float] = {}  # Of the lines that begin and end a batch.
        self._model_id: str | None = None
        self._has_timer = False
        self._has_input = False
        self._timer = RunTimer()

    def handshake(self) -> Handshake:
        if not any(self.answers(self._timeout_s) for _ in range(_ATTEMPTS)):
            raise self._silence()
        self._link.write(b"name%")
        for _ in range(_ATTEMPTS + 1):  # Earlier junk words may draw their replies late.
            reply = self._read_reply(self._timeout_s)
            if any(line.startswith(_NAME) for line in reply):
                break
        name = _bracketed(reply, _NAME)
        profile = self._command("profile")
        self._model_id = _bracketed(profile, "m-model-")
        self._has_timer = bool(_laps_us(self._command("timestamp")))
        self._has_input = False
        self._timer = RunTimer()
        lap_error_s = _LAP_LINE_BYTES * BITS_PER_BYTE / self._baud + _COARSEST_TICK_S
        return Handshake(
            facts=BoardFacts(
                name=name, protocol="mlperf", runtime=_bracketed(profile, "m-profile-")
            ),
            marker=MarkerStyle.NONE if self._has_timer else MarkerStyle.LOW_PULSES,
            abilities=self.abilities,
            inputs=(),
            outputs=(TensorFacts((), "float32"),),
            takes_real_inputs=self._model_id in _REAL_MODELS,
            model_name=self._model_id,
            timing_error_s=lap_error_s if self._has_timer else ARRIVAL_ERROR_S,
        )

    def answers(self, timeout_s: float) -> bool:
        self._link.read(0)  # The port may still hold what the board said before its power went.
        self._unread = b""
        # A junk word ends any half-sent command, where a lone % would crash the firmware.
        self._link.write(b"x%")
        deadline_s = time.monotonic() + timeout_s
        with suppress(SilentBoardError):
            while (left_s := deadline_s - time.monotonic()) > 0:
                # A start-up message or a stale reply may come before the complaint about the word.
                if any(line.startswith(_ERROR) for line in self._read_reply(left_s)):
                    return True
        return False

    def load_input(self, *values: NDArray[Any]) -> None:
        if len(values) != 1:
            raise InputError("MLPerf Tiny firmware takes models with one input.")
        data = self._encode(values[0])
        self._has_input = False
        reply = self._command(f"db load {len(data)}")
        # An input that is too large draws no error prefix, and would overrun the buffer.
        if f"m-[Expecting {len(data)} bytes]" not in reply:
            raise BenchError(
                f"The board refused an input of {len(data):,} bytes: {' '.join(reply)}"
            )
        for offset in range(0, len(data), _PIECE_BYTES):
            reply = self._command(f"db {data[offset : offset + _PIECE_BYTES].hex()}")
            if ("m-load-done" in reply) != (offset + _PIECE_BYTES >= len(data)):
                raise BenchError("The board miscounted its input. Check the serial line.")
        self._has_input = True

    def run(self, count: int, quiet_s: float, *, keep_state: bool = False) -> Run:
        require_count(count)
        if not self._has_input:
            raise BenchError("The board has no input to run on. Send one first.")
        self._arrivals_s = {}
        started_s = time.monotonic()
        # With no second number, the firmware would warm up ten times.
        reply = self._command(f"infer {count} 0", self._timer.allowance_s(count))
        self._timer.note(count, time.monotonic() - started_s)
        # Ports complain of an input of the wrong size with no error prefix, and infer regardless.
        for line in reply:
            if "expected" in line.lower():
                raise BenchError(f"The board's model does not take this input: {line}")
        laps_us = _laps_us(reply)
        # The reference port of one model prints a comma after its last score too.
        scores = _bracketed(reply, "m-results-").rstrip(" ,").split(",")
        try:
            output = np.array(scores, np.float32)
        except ValueError as error:
            raise BenchError(f"The board's results are not numbers: {' '.join(reply)}") from error
        if self._has_timer and len(laps_us) != 2:
            raise BenchError(f"The board's reply lacks its two timestamps: {' '.join(reply)}")
        if len(self._arrivals_s) != 2:
            raise BenchError(f"The board's reply does not mark its batch: {' '.join(reply)}")
        # Each line was whole only once its last byte had come.
        last_bytes = len("m-infer-done\r\n") + _LAP_LINE_BYTES * self._has_timer
        ended_s = self._arrivals_s[_BATCH_DONE] - last_bytes * BITS_PER_BYTE / self._baud
        if self._has_timer:
            duration_s = (laps_us[1] - laps_us[0]) % 2**32 * 1e-6
        else:  # An energy image has no timer, so the PC's clock stands in for it.
            duration_s = max(ended_s - self._arrivals_s[_BATCH_BEGUN], 0.0)
        # Either clock may be too coarse for a short batch, and no inference takes no time.
        return Run(count, (output,), duration_s or None, ended_s=ended_s)

    def close(self) -> None:
        self._link.close()

    def _encode(self, values: NDArray[Any]) -> bytes:
        """From the model's own input to what the benchmark's files hold."""
        if self._model_id in _PIXEL_MODELS and values.dtype == np.int8:
            return (values.astype(np.int16) + 128).astype(np.uint8).tobytes()
        if self._model_id in _REAL_MODELS and values.dtype.kind != "f":
            raise InputError(f"The {self._model_id} firmware takes real values, as float32.")
        return values.astype(values.dtype.newbyteorder("<")).tobytes()

    def _command(self, command: str, busy_s: float = 0) -> list[str]:
        self._link.write(f"{command}%".encode())
        reply = self._read_reply(self._timeout_s + busy_s)
        if _STARTED in reply:
            raise BoardResetError(RESET_MESSAGE)
        for line in reply:
            if line.startswith(_ERROR):
                raise BenchError(f'The board refused "{command[:20]}": {line[3:].rstrip("]")}.')
        return reply

    def _read_reply(self, timeout_s: float) -> list[str]:
        wire_s = _LONGEST_REPLY_BYTES * BITS_PER_BYTE / self._baud
        deadline_s = time.monotonic() + timeout_s + wire_s
        while (end := re.search(rf"{_READY}\r?\n".encode(), self._unread)) is None:
            left_s = deadline_s - time.monotonic()
            data = self._link.read(max(left_s, 0))
            self._unread += data
            for line in (_BATCH_BEGUN, _BATCH_DONE):
                if line not in self._arrivals_s and (found := re.search(line, self._unread)):
                    later_s = (len(self._unread) - found.end()) * BITS_PER_BYTE / self._baud
                    self._arrivals_s[line] = time.perf_counter() - later_s
            if not data or left_s < -wire_s:
                raise self._silence()
        reply, self._unread = self._unread[: end.start()], self._unread[end.end() :]
        return reply.decode(errors="replace").splitlines()

    def _silence(self) -> SilentBoardError:
        return SilentBoardError(
            f"The board on {self._link.address} does not answer. Check that it is powered, that "
            f"this is its port, and that it runs MLPerf Tiny firmware at {self._baud:,} baud: "
            f"performance images use {PERFORMANCE_BAUD:,} or 921,600, and energy images "
            f"{ENERGY_BAUD:,}. ST's energy images talk on LPUART1 (Arduino D0 and D1), and so "
            "need a serial adapter."
        )


def _bracketed(reply: list[str], prefix: str) -> str:
    for line in reply:
        if found := re.fullmatch(rf"{prefix}\[(.*)\]", line.strip()):
            return found[1]
    raise BenchError(f'The board\'s reply has no "{prefix}" line: {" ".join(reply)}')


def _laps_us(reply: list[str]) -> list[int]:
    return [int(lap) for lap in re.findall(r"(?m)^m-lap-us-(\d+)$", "\n".join(reply))]
