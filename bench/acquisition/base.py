"""What a measurement asks of a meter, whether it streams or captures."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from bench.acquisition.matching import Window
from core.errors import BenchError
from core.samples import Channel, Waveform
from core.units import format_quantity
from instruments.boards.board import MarkerStyle
from instruments.manual_steps import Prompter
from instruments.supplies.supply import Rail

ZERO_S = 0.1
_ATTEMPTS = 3
_EDGE_SAMPLES = 2
_PIN_DELAY_S = 5e-6  # Between reading the cycle counter and moving the pin, at the slowest clock.


@dataclass(frozen=True)
class Marking:
    """How the board's runs show in the waveform."""

    style: MarkerStyle  # NONE also where the pin is not wired to the meter.
    clock_locked: bool
    clock_hz: float | None = None

    def width_tolerance(self, width_s: float, rate_hz: float) -> float:
        """How many samples a pulse may differ by from the width that the board counted."""
        clock_error = 0.005 if self.clock_locked else 0.025
        return (width_s * clock_error + _PIN_DELAY_S) * rate_hz + _EDGE_SAMPLES


def width_mismatch(counted_s: float, seen_s: float) -> BenchError:
    return BenchError(
        f"The board counted {format_quantity(counted_s, 's')}, but its marker was high for "
        f"{format_quantity(seen_s, 's')}. Either the firmware's clock or cycle counter is wrong, "
        "or the meter is not sampling at the rate that it states."
    )


class Acquisition(Protocol):
    """In order: `prepare`, `fit`, both zeros, and then any number of runs.

    Call `expect` before a run and `finish` after it; `collect` then gives its window.
    """

    placing_error_s: float  # The worst ± limit so far of a window's place, beyond one sample.

    @property
    def capture_s(self) -> float | None:
        """How long the meter samples for each window. None if it samples all the time."""

    @property
    def elapsed_s(self) -> float:
        """The present moment on the waveform's time axis."""

    def axis_time_s(self, moment_s: float) -> float:
        """Estimate where a recent moment of `time.perf_counter` lies on that axis."""

    def prepare(self, rail: Rail | None, window_s: float, quiet_s: float) -> None:
        """Set the meter up for windows of this length. This may change its rate."""

    def fit(self, run: Callable[[], float | None], marking: Marking, *, resize: bool) -> float:
        """Fit the meter's range to a trial `run`, and with `resize` its windows' length too.

        `run` returns its width if it knows it. Returns the longest window that will fit.
        """

    def zero_with_supply_off(self) -> Window | None:
        """Record no current, if this meter is zeroed before the board is powered."""

    def zero_with_supply_on(self, prompter: Prompter) -> Window | None:
        """Record no current, if this meter is zeroed once the board is powered."""

    def keep_sampling(self) -> None:
        """Call it often while nothing else uses the meter, so that the waveform goes on."""

    def catch_up(self) -> None:
        """Leave behind all that the board has done so far."""

    def advance(self) -> None:
        """Lengthen the time axis to the present, where no samples do."""

    def hold(self, duration_s: float) -> Window:
        """Record the present state, while the board is left alone."""

    def marker_is_high(self) -> bool:
        """Its level while the board is left alone."""

    def expect(self, marking: Marking) -> None: ...

    def finish(self, width_s: float | None, ended_s: float | None = None) -> None:
        """The run's length, and its end by `time.perf_counter`, as far as they are known."""

    def collect(self, marking: Marking) -> list[Window | None]:
        """The window of each run since the last call. None where it is not certain."""

    def raise_if_failed(self) -> None: ...

    def stop(self) -> None:
        """Raises if what was recorded cannot be trusted."""


def hold_without_gap(acquisition: Acquisition, waveform: Waveform, duration_s: float) -> Window:
    for _ in range(_ATTEMPTS):
        window = acquisition.hold(duration_s)
        if not waveform.statistics(Channel.CURRENT, *window).missing:
            return window
    raise BenchError(
        "The meter keeps losing samples or going off its range. Check its cable, and its leads "
        "at the shunt."
    )
