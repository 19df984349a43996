"""Records what a meter reads with no current, and with the board idle."""

from bench.acquisition.matching import Window
from bench.state import Outcome
from bench.station.recording import Recording
from bench.station.safety import amperes
from core.equipment import MeterFacts
from core.errors import BenchError
from instruments.manual_steps import ManualStep
from metrics.uncertainty import noise_floor_a
from recordings.contents import Phase, Span

_ZERO_S = 0.1
_LARGEST_LEAK_A = 3e-4  # With the supply off. More is no rail that is still draining.
_ATTEMPTS = 3


def zero_streaming_meter(recording: Recording) -> tuple[float, Outcome, str]:
    """With the supply off. Returns what is subtracted from now on, and what to tell the user."""
    assert recording.acquisition
    if (
        recording.station.settings.meter_is_supply
        and not recording.statistics(recording.acquisition.hold(_ZERO_S)).count
    ):
        return 0.0, Outcome.SKIPPED, "This meter takes no samples while its output is off."
    window = _hold(recording, _ZERO_S)
    reading, meter = recording.statistics(window), recording.writer.setup.meter
    assert meter
    outcome, message = judge_zero(meter, reading.mean, reading.count)
    return _subtract(recording, window) if outcome is Outcome.PASSED else 0.0, outcome, message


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


def zero_scope(recording: Recording) -> float:
    """With the rail on, or the probe's common-mode error would be missed."""
    operator = recording.station.operator
    operator.ask(
        ManualStep.SHORT_PROBE_TIPS,
        "To zero the scope, put both tips of the current probe on the supply's end of the shunt. "
        "The rail stays on.",
    )
    window = _hold(recording, _ZERO_S)
    operator.ask(ManualStep.RESTORE_PROBE_TIPS, "Put the probe's tips back across the shunt.")
    return _subtract(recording, window)


def record_idle(recording: Recording, duration_s: float) -> Window:
    window = _hold(recording, duration_s)
    recording.verify()
    recording.writer.add_span(Span(Phase.IDLE, *window))
    return window


def _subtract(recording: Recording, window: Window) -> float:
    zero_a = recording.statistics(window).mean
    recording.writer.add_span(Span(Phase.ZERO, *window))
    recording.describe_meter(zeroed=True)
    return zero_a


def _hold(recording: Recording, duration_s: float) -> Window:
    assert recording.acquisition
    for _ in range(_ATTEMPTS):
        window = recording.acquisition.hold(duration_s)
        if not recording.statistics(window).missing:
            return window
    raise BenchError(
        "The meter keeps losing samples or going off its range. Check its cable, and its leads "
        "at the shunt."
    )
