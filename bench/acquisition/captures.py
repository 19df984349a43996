"""Acquisition from a scope: one capture per window, each placed at the time that it was taken."""

import time
from collections.abc import Callable
from dataclasses import replace

from bench.acquisition.alignment import place_run
from bench.acquisition.base import ZERO_S, Marking, hold_without_gap, width_mismatch
from bench.acquisition.matching import Window
from bench.connections import Connections
from core.errors import BenchError
from core.samples import SampleBlock, Waveform
from instruments.boards.board import MarkerStyle
from instruments.manual_steps import ManualStep, Prompter
from instruments.meters.meter import Scope
from instruments.supplies.supply import Rail
from recordings.writer import SessionWriter

_LATE_CAPTURE_S = 5.0
_MARGIN = 1.2  # Other inputs may take longer than the trial's.
_UNMARKED_MARGIN = 2.0  # A capture with no trigger must also cover the host's delays.
_USUAL_RAIL = Rail(3.3, 0.1)


class CaptureAcquisition:
    """The scope must be prepared, and the session told its rate, before the first capture."""

    def __init__(
        self,
        scope: Scope,
        writer: SessionWriter,
        connections: Connections,
        on_samples: Callable[[int], None],
    ) -> None:
        self._scope, self._writer = scope, writer
        self._connections, self._on_samples = connections, on_samples
        self._rail, self._window_s, self._quiet_s = _USUAL_RAIL, 0.0, 0.0
        self._began_s = time.perf_counter()
        self._triggered_s: float | None = None  # Known only when the marker is not the trigger.
        self._captures: list[tuple[Window, float | None, float | None]] = []
        self.placing_error_s = 0.0

    @property
    def elapsed_s(self) -> float:
        return time.perf_counter() - self._began_s

    @property
    def capture_s(self) -> float:
        return self._scope.capture_s

    def axis_time_s(self, moment_s: float) -> float:
        return moment_s - self._began_s

    def prepare(self, rail: Rail | None, window_s: float, quiet_s: float) -> None:
        self._rail, self._window_s, self._quiet_s = rail or _USUAL_RAIL, window_s, quiet_s
        self._configure(_MARGIN * window_s)

    def fit(self, run: Callable[[], float | None], marking: Marking, *, resize: bool) -> float:
        marked = marking.style is MarkerStyle.HIGH
        if resize or not marked:
            began_s = time.monotonic()
            width_s = run()
            took_s = time.monotonic() - began_s
            self._window_s = max(self._window_s, width_s or took_s)
            self._configure(_MARGIN * self._window_s if marked else _UNMARKED_MARGIN * took_s)

        def cause_current() -> None:
            if not marked:
                self._scope.force()
            run()

        with self._connections.talking_to("meter"):
            self._scope.fit_range(cause_current)
        return self._window_s

    def zero_with_supply_off(self) -> None:
        """That would miss the probe's common-mode error."""

    def zero_with_supply_on(self, prompter: Prompter) -> Window:
        prompter.ask(
            ManualStep.SHORT_PROBE_TIPS,
            "To zero the scope, put both tips of the current probe on the supply's end of the "
            "shunt. The rail stays on.",
        )
        window = hold_without_gap(self, self._waveform, ZERO_S)
        prompter.ask(ManualStep.RESTORE_PROBE_TIPS, "Put the probe's tips back across the shunt.")
        return window

    def keep_sampling(self) -> None:
        self.hold(self.capture_s)

    def catch_up(self) -> None:
        """A scope holds nothing from before it was armed."""

    def advance(self) -> None:
        self._writer.skip_to(int(self.elapsed_s * self._waveform.rate_hz))
        self._on_samples(self._writer.sample_count)

    def hold(self, duration_s: float) -> Window:
        """One capture, whatever its length: a span across several would hold their dead time."""
        self._arm(at_once=True)
        return self._fetch(self.elapsed_s)

    def marker_is_high(self) -> bool:
        """This capture is not kept, since the scope's rate may still change."""
        self._arm(at_once=True)
        marker = self._read_capture().marker
        return marker is not None and bool(marker.any())

    def expect(self, marking: Marking) -> None:
        self._arm(at_once=marking.style is not MarkerStyle.HIGH)

    def finish(self, width_s: float | None, ended_s: float | None = None) -> None:
        self._captures.append((self._fetch(self.elapsed_s - (width_s or 0)), width_s, ended_s))

    def collect(self, marking: Marking) -> list[Window | None]:
        captures, self._captures = self._captures, []
        return [self._find(marking, *capture) for capture in captures]

    def raise_if_failed(self) -> None:
        """A scope fails in the call that uses it."""

    def stop(self) -> None:
        """A scope stops by itself after each capture."""

    @property
    def _waveform(self) -> Waveform:
        assert self._writer.waveform is not None
        return self._writer.waveform

    def _configure(self, duration_s: float) -> None:
        rail, quiet_s = self._rail, self._quiet_s
        with self._connections.talking_to("meter"):
            self._scope.configure(
                duration_s + 1.5 * quiet_s, quiet_s / 2, rail.voltage_v, rail.current_limit_a
            )

    def _arm(self, *, at_once: bool) -> None:
        with self._connections.talking_to("meter"):
            self._scope.arm()
            if at_once:
                self._scope.force()
        self._triggered_s = self.elapsed_s if at_once else None

    def _read_capture(self) -> SampleBlock:
        with self._connections.talking_to("meter"):
            if not self._scope.wait(self._scope.capture_s + _LATE_CAPTURE_S):
                raise BenchError(
                    "The scope did not trigger. Check the wire from the board's marker pin."
                )
            return self._scope.fetch()

    def _fetch(self, marker_rose_s: float) -> Window:
        block = self._read_capture()
        start = round((self._triggered_s or marker_rose_s) * self._waveform.rate_hz)
        if self._triggered_s is None and block.marker is not None:
            start -= int(block.marker.argmax())
        # Some dead time is always left, so that two captures never read as one.
        block = replace(block, start=max(start, self._writer.sample_count + 1))
        self._writer.add_samples(block)
        self._on_samples(block.stop)
        return block.start, block.stop

    def _find(
        self, marking: Marking, capture: Window, width_s: float | None, ended_s: float | None
    ) -> Window | None:
        waveform = self._waveform
        rate_hz = waveform.rate_hz
        if marking.style is not MarkerStyle.HIGH:
            end_s = ended_s and self.axis_time_s(ended_s)
            placed = place_run(waveform, capture, marking, width_s, end_s)
            if placed is None:
                return None
            self.placing_error_s = max(self.placing_error_s, placed.error_s)
            return placed.window
        pulses = waveform.pulses(*capture).tolist()
        if len(pulses) != 1:
            return None
        start, stop = pulses[0]
        if width_s is not None:
            tolerance = marking.width_tolerance(width_s, rate_hz)
            if abs(stop - start - width_s * rate_hz) > tolerance:
                raise width_mismatch(width_s, (stop - start) / rate_hz)
        return start, stop
