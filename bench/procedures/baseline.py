"""Records what a meter reads with no current, and with the board idle."""

from bench.acquisition.base import hold_without_gap
from bench.acquisition.matching import Window
from bench.state import Finding, Outcome
from bench.station.recording import Recording
from bench.station.safety import amperes
from core.equipment import MeterFacts
from core.errors import BenchError
from metrics.uncertainty import noise_floor_a
from recordings.contents import Phase, Span

_STEP = "Zero"
_LARGEST_LEAK_A = 3e-4  # With the supply off. More is no rail that is still draining.


def zero_with_supply_off(recording: Recording) -> Finding | None:
    """Returns None if this meter is not zeroed at this point."""
    assert recording.acquisition
    window = recording.acquisition.zero_with_supply_off()
    if window is None:
        return None
    reading, meter = recording.statistics(window), recording.writer.setup.meter
    assert meter
    outcome, message = judge_zero(meter, reading.mean, reading.count)
    if outcome is Outcome.PASSED:
        _subtract(recording, window)
    return Finding(_STEP, outcome, message)


def zero_with_supply_on(recording: Recording) -> Finding | None:
    """Returns None if this meter is not zeroed at this point."""
    assert recording.acquisition
    window = recording.acquisition.zero_with_supply_on(recording.station.prompter)
    if window is None:
        return None
    _subtract(recording, window)
    message = f"{amperes(recording.zero_a)} with the tips together is subtracted."
    return Finding(_STEP, Outcome.PASSED, message)


def judge_zero(meter: MeterFacts, zero_a: float, sample_count: int) -> tuple[Outcome, str]:
    """Only the meter's own offset may be subtracted: a real current would not last once powered."""
    if abs(zero_a) > _LARGEST_LEAK_A:
        raise BenchError(
            f"With the supply off, {amperes(zero_a)} still flows through the meter. Something "
            "else feeds the board: remove the IDD jumper, and check the UART and debug lines."
        )
    if abs(zero_a) > noise_floor_a(meter, sample_count):
        return Outcome.WARNING, (
            f"{amperes(zero_a)} with the supply off is too much to be the meter's offset, so it is "
            "not subtracted. The UART or debug lines may be feeding the board."
        )
    return Outcome.PASSED, f"{amperes(zero_a)} with the supply off is subtracted."


def record_idle(recording: Recording, duration_s: float) -> Window:
    assert recording.acquisition
    assert recording.writer.waveform
    window = hold_without_gap(recording.acquisition, recording.writer.waveform, duration_s)
    recording.verify()
    recording.writer.add_span(Span(Phase.IDLE, *window))
    return window


def _subtract(recording: Recording, window: Window) -> None:
    recording.zero_a = recording.statistics(window).mean
    recording.writer.add_span(Span(Phase.ZERO, *window))
    recording.describe_meter(zeroed=True)
