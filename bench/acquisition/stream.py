"""Acquisition from a streaming meter, which a thread of its own reads without pause."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from bench.acquisition.alignment import place_run, pulses_from
from bench.acquisition.base import ZERO_S, Marking, hold_without_gap, width_mismatch
from bench.acquisition.matching import Expected, Window, match_pulses
from bench.acquisition.sample_clock import SampleClock
from bench.connections import Connections
from bench.events import StopToken
from core.errors import BenchError
from core.samples import Channel, GapCause, SampleBlock, Waveform
from instruments.boards.board import MarkerStyle
from instruments.manual_steps import Prompter
from instruments.meters.meter import StreamingMeter
from instruments.supplies.supply import Rail
from recordings.writer import SessionWriter

_STALL_S = 30.0  # Drivers report a silent meter well before this.
_FLANK_S = 0.01  # Of idle current on each side of a burst that has no marker.


@dataclass(frozen=True)
class _RunTimes:
    asked_s: float
    answered_s: float
    width_s: float | None
    ended_s: float | None


class StreamAcquisition:
    capture_s = None

    def __init__(
        self,
        meter: StreamingMeter,
        rail_v: float | None,
        writer: SessionWriter,
        connections: Connections,
        stop: StopToken,
        on_samples: Callable[[int], None],
        convert: Callable[[SampleBlock], SampleBlock | None] | None = None,
    ) -> None:
        assert writer.waveform is not None
        self._meter, self._writer, self._convert = meter, writer, convert
        self._connections, self._stop, self._on_samples = connections, stop, on_samples
        self._waveform: Waveform = writer.waveform
        self._rate_hz = self._waveform.rate_hz
        self._clock = SampleClock(self._rate_hz, time.perf_counter())
        self._arrivals = SampleClock(self._rate_hz, time.perf_counter())
        with connections.talking_to("meter"):
            meter.start(rail_v)
        self._arrived = threading.Condition()
        self._position = 0
        self._failure: Exception | None = None
        self._stopping = threading.Event()
        self._runs: list[_RunTimes] = []
        self._asked_s = 0.0
        self.placing_error_s = 0.0
        self._cursor = 0  # No pulse that starts before this belongs to a run still to collect.
        self._thread = threading.Thread(target=self._read, name="meter", daemon=True)
        self._thread.start()

    @property
    def elapsed_s(self) -> float:
        return self._position / self._rate_hz

    def axis_time_s(self, moment_s: float) -> float:
        """By the block that reached the computer with the least delay."""
        return max(self._arrivals.earliest(moment_s), 0) / self._rate_hz

    def prepare(self, rail: Rail | None, window_s: float, quiet_s: float) -> None:
        """A stream holds a window of any length."""

    def fit(self, run: Callable[[], float | None], marking: Marking, *, resize: bool) -> float:
        """These meters choose their own range."""
        return math.inf

    def zero_with_supply_off(self) -> Window | None:
        """Returns None for a meter that takes no samples while its own output is off."""
        window = self.hold(ZERO_S)
        reading = self._waveform.statistics(Channel.CURRENT, *window)
        if not reading.count:
            return None
        return hold_without_gap(self, self._waveform, ZERO_S) if reading.missing else window

    def zero_with_supply_on(self, prompter: Prompter) -> None:
        """The board's current would flow through the meter."""

    def keep_sampling(self) -> None:
        """The meter's thread does so."""

    def catch_up(self) -> None:
        self._cursor = math.ceil(self._clock.latest(time.perf_counter()))
        self._await_sample(self._cursor)

    def advance(self) -> None:
        """The stream does so."""

    def hold(self, duration_s: float) -> Window:
        self.catch_up()
        start = self._cursor
        stop = start + math.ceil(duration_s * self._rate_hz)
        self._await_sample(stop, self._stop.raise_if_requested)
        return start, stop

    def marker_is_high(self) -> bool:
        assert self._writer.waveform is not None
        return len(self._writer.waveform.marker_high(*self.hold(_FLANK_S))) > 0

    def expect(self, marking: Marking) -> None:
        if marking.style is MarkerStyle.NONE:
            time.sleep(_FLANK_S)
        self._clock.had_reached(self._position, time.perf_counter())
        self._asked_s = time.perf_counter()

    def finish(self, width_s: float | None, ended_s: float | None = None) -> None:
        self._runs.append(_RunTimes(self._asked_s, time.perf_counter(), width_s, ended_s))

    def collect(self, marking: Marking) -> list[Window | None]:
        runs, self._runs = self._runs, []
        if marking.style is MarkerStyle.HIGH:
            return self._match(runs, marking)
        if marking.style is MarkerStyle.NONE:
            time.sleep(_FLANK_S)
        (run,) = runs
        start = self._cursor
        self.catch_up()
        end_s = run.ended_s and self.axis_time_s(run.ended_s)
        placed = place_run(self._waveform, (start, self._cursor), marking, run.width_s, end_s)
        if placed is None:
            return [None]
        self.placing_error_s = max(self.placing_error_s, placed.error_s)
        return [placed.window]

    def raise_if_failed(self) -> None:
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self.raise_if_failed()

    def _match(self, runs: list[_RunTimes], marking: Marking) -> list[Window | None]:
        expected = [self._expected(run, marking) for run in runs]
        end = math.ceil(expected[-1].latest_stop) + 1
        self._await_sample(int(self._clock.earliest(runs[-1].answered_s)))
        while True:
            position = self._position
            windows = match_pulses(
                expected, pulses_from(self._waveform, (self._cursor, self._position))
            )
            if None not in windows or position >= end:
                break
            self._await_sample(position + 1)
        if None in windows:
            return self._salvage(expected, end)
        for run, window in zip(runs, filter(None, windows), strict=True):
            self._clock.had_not_passed(window[0] + 1, run.asked_s)
            self._clock.had_reached(window[1] - 1, run.answered_s)
            self._cursor = window[1]
        return windows

    def _salvage(self, expected: list[Expected], end: int) -> list[Window | None]:
        """What is certain among runs of which some have no pulse."""
        pulses = pulses_from(self._waveform, (self._cursor, self._position))
        gaps = self._waveform.gaps(self._cursor, end)
        lost_from = min((gap.start for gap in gaps if gap.cause is GapCause.LOST), default=None)
        self._clock.forget(after_loss=lost_from is not None)
        self.catch_up()
        if lost_from is not None:
            # A gap's length may be an estimate, so time says nothing of the pulses after it.
            return match_pulses(expected, [pulse for pulse in pulses if pulse[1] <= lost_from])
        if len(pulses) == len(expected) and not any(map(Expected.has_width_of, expected, pulses)):
            start, stop = pulses[0]
            raise width_mismatch(expected[0].width / self._rate_hz, (stop - start) / self._rate_hz)
        windows = match_pulses(expected, pulses)
        # Samples that vanish unseen would move each later pulse into an earlier run's place,
        # and so leave the last run with none.
        return windows if windows[-1] else [None] * len(expected)

    def _expected(self, run: _RunTimes, marking: Marking) -> Expected:
        width_s = run.width_s or 0.0
        return Expected(
            self._clock.earliest(run.asked_s) - 1,
            self._clock.latest(run.answered_s) + 1,
            width_s * self._rate_hz,
            marking.width_tolerance(width_s, self._rate_hz),
        )

    def _await_sample(self, index: int, on_wait: Callable[[], None] = lambda: None) -> None:
        with self._arrived:
            while self._position < index:
                self.raise_if_failed()
                on_wait()
                if not self._arrived.wait(_STALL_S):
                    raise BenchError("The meter has stopped sending samples. Check its cable.")

    def _read(self) -> None:
        try:
            while not self._stopping.is_set():
                self._take_block()
        except Exception as error:
            self._fail(error)
        try:
            with self._connections.talking_to("meter"):
                self._meter.stop()
        except Exception as error:
            self._fail(error)

    def _take_block(self) -> None:
        try:
            block = self._meter.read(timeout_s=0.05)
        except BenchError as error:
            self._connections.fail("meter", error)
            raise
        arrived_s = time.perf_counter()
        if block is not None and self._convert:
            block = self._convert(block)
        if block is not None:
            self._arrivals.had_reached(block.stop, arrived_s)
            self._writer.add_samples(block)
            self._on_samples(block.stop)
            with self._arrived:
                self._position = block.stop
                self._arrived.notify_all()

    def _fail(self, error: Exception) -> None:
        with self._arrived:
            self._failure = self._failure or error
            self._arrived.notify_all()
