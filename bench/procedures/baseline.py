"""Records what a meter reads with no current, and with the board idle."""

import math

from bench.acquisition.base import hold_without_gap
from bench.acquisition.matching import Window
from bench.state import Finding, Outcome
from bench.station.recording import Recording
from bench.station.safety import amperes
from core.equipment import MeterFacts
from core.errors import BenchError
from recordings.contents import Phase, Span

_STEP = "Zero"
_LARGEST_LEAK_A = 3e-4  # With the supply off. More is no rail that is still draining.


def zero_with_supply_off(recording: Recording) -> Finding | None:
    """Look for current that should not flow. Returns None if this meter cannot see it now."""
    assert recording.acquisition
    window = recording.acquisition.zero_with_supply_off()
    if window is None:
        return None
    reading, meter = recording.statistics(window), recording.writer.setup.meter
    assert meter
    return judge_leak(meter, reading.mean, reading.count)


def zero_with_supply_on(recording: Recording) -> Finding | None:
    """Returns None if this meter is not zeroed at this point."""
    assert recording.acquisition
    window = recording.acquisition.zero_with_supply_on(recording.station.prompter)
    if window is None:
        return None
    recording.zero_a = recording.statistics(window).mean
    recording.writer.add_span(Span(Phase.ZERO, *window))
    recording.describe_meter(zeroed=True)
    message = f"{amperes(recording.zero_a)} with the tips together is subtracted."
    return Finding(_STEP, Outcome.PASSED, message)


def judge_leak(meter: MeterFacts, zero_a: float, sample_count: int) -> Finding:
    """Nothing is subtracted: it may be a real leak, and it says nothing of the higher ranges."""
    if abs(zero_a) > _LARGEST_LEAK_A:
        raise BenchError(
            f"With the supply off, {amperes(zero_a)} still flows through the meter. Something "
            "else feeds the board: remove the IDD jumper, and check the UART and debug lines."
        )
    lowest = meter.range_at(0)
    noise_a = (lowest.noise_a or 0) / math.sqrt(sample_count)
    offset_a = (lowest.offset_tolerance_a or 0) + 3 * noise_a
    if abs(zero_a) > offset_a:
        message = (
            f"{amperes(zero_a)} flows with the supply off, which is more than the meter's offset. "
            "The UART or debug lines may be feeding the board."
        )
        return Finding(_STEP, Outcome.WARNING, message)
    message = f"With the supply off, the meter reads zero to within {amperes(offset_a)}."
    return Finding(_STEP, Outcome.PASSED, message)


def record_idle(recording: Recording, duration_s: float) -> Window:
    assert recording.acquisition
    assert recording.writer.waveform
    window = hold_without_gap(recording.acquisition, recording.writer.waveform, duration_s)
    recording.verify()
    recording.writer.add_span(Span(Phase.IDLE, *window))
    return window
