"""Says which marker pulse belongs to which run of the board, or that it cannot be told."""

from collections.abc import Sequence
from dataclasses import dataclass

Window = tuple[int, int]  # The first high sample, and the first low one.


@dataclass(frozen=True)
class Expected:
    """Where a run's pulse can lie, and how wide it can be. All in samples."""

    earliest_start: float
    latest_stop: float
    width: float
    width_tolerance: float

    def has_width_of(self, pulse: Window) -> bool:
        return abs(pulse[1] - pulse[0] - self.width) <= self.width_tolerance

    def admits(self, pulse: Window) -> bool:
        in_time = self.earliest_start <= pulse[0] and pulse[1] <= self.latest_stop
        return in_time and self.has_width_of(pulse)


def match_pulses(runs: Sequence[Expected], pulses: Sequence[Window]) -> list[Window | None]:
    """Each run's pulse. A run gets one only if every way of pairing them in order agrees."""
    windows: list[Window | None] = [None] * len(runs)
    # A pulse of no run's width is a glitch, or what a gap left of a real one.
    pulses = [pulse for pulse in pulses if any(run.has_width_of(pulse) for run in runs)]
    earliest = _first_fits(runs, pulses)
    latest = _first_fits(runs[::-1], pulses[::-1])
    if earliest is not None and latest is not None:
        for pulse, first, from_end in zip(pulses, earliest, reversed(latest), strict=True):
            if first == len(runs) - 1 - from_end:
                windows[first] = pulse
    return windows


def _first_fits(runs: Sequence[Expected], pulses: Sequence[Window]) -> list[int] | None:
    """The first run that each pulse can have, keeping their order. None if one is left over."""
    remaining = enumerate(runs)
    fits = []
    for pulse in pulses:
        fit = next((index for index, run in remaining if run.admits(pulse)), None)
        if fit is None:
            return None
        fits.append(fit)
    return fits
