"""Records the chip's current in Stop 2, and one wake from it."""

import time

import numpy as np

from bench.acquisition.matching import Window
from bench.station.recording import Recording
from core.errors import BenchError
from core.samples import Channel, Waveform
from recordings.contents import Phase, Span

_LEAD_S = 0.002  # Of the wake's span, before its pulse or its peak.
_WAKE_CONTRAST = 3.0  # A wake's peak against the median of the sleep around it.
_UNKNOWN = "The sleep current is unknown."


def record_sleep(recording: Recording, duration_s: float) -> None:
    """The board sleeps twice, with a wake between. A sleep that fails costs only a warning."""
    station, acquisition, waveform = recording.station, recording.acquisition, recording.waveform
    assert acquisition
    if acquisition.capture_s is not None:
        recording.warn(
            f"{_UNKNOWN} A scope cannot see microamperes across a shunt. Use a meter that "
            "changes its range, or state sleep_current in the requirements."
        )
        return
    station.begin_step("Sleep")
    acquisition.catch_up()
    first = waveform.sample_count
    try:
        with station.talking_to("board"):
            station.board.sleep(duration_s)
    except BenchError as error:
        recording.verify()  # A fault of the supply or the meter does fail the run.
        recording.warn(f"{_UNKNOWN} {error.problem}")
        return
    last = round(acquisition.axis_time_s(time.perf_counter()) * waveform.rate_hz)
    acquisition.catch_up()
    recording.verify()
    spell, lead = round(duration_s * waveform.rate_hz), round(_LEAD_S * waveform.rate_hz)
    wake = _find_wake(waveform, (first, min(last, waveform.sample_count)), spell)
    if wake is None or waveform.gaps(wake - spell // 2, wake + spell // 2):
        recording.warn(f"{_UNKNOWN} The wake was not found, or samples were lost around it.")
        return
    # The first half of a spell reads low, while the board's capacitors settle.
    recording.writer.add_span(Span(Phase.STOP, wake - spell // 2, wake - lead))
    recording.writer.add_span(Span(Phase.WAKE, wake - lead, wake + spell // 2))


def _find_wake(waveform: Waveform, within: Window, spell: int) -> int | None:
    """By its marker pulse or, with no wire, as the peak where the board was surely asleep."""
    start, stop = within[0] + spell // 2, within[1] - spell // 2
    pulses = waveform.pulses(start, stop)
    if len(pulses) == 1 and pulses[0][1] - pulses[0][0] < spell // 10:
        return int(pulses[0][0])
    if not 0 < stop - start < 1.5 * spell:
        return None  # The computer was too slow to tell when the sleep began.
    current_a = waveform.samples(Channel.CURRENT, start, stop)
    stands_out = current_a.max() > _WAKE_CONTRAST * abs(np.median(current_a))
    return start + int(current_a.argmax()) if stands_out else None
