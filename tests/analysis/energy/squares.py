"""Square waveforms, whose energy can be worked out on paper."""

import numpy as np

from core.equipment import Identity, MeterFacts, RailFacts
from recordings.contents import Phase, Span
from recordings.rows import new_rows

METER = MeterFacts(
    Identity("Any", "meter", "1"), 1e5, gain_tolerance=0.1, offset_tolerance_a=1e-5, step_a=1e-6
)
RAIL = RailFacts(2.0, tolerance_v=0.001)
STARTS = np.array([1000, 5000, 9000])
IDLE = Span(Phase.IDLE, 0, 900)


def square_a(active_a=0.0425, idle_a=0.01, length=3200):
    current_a = np.full(13000, idle_a)
    for start in STARTS:
        current_a[start : start + length] = active_a
    return current_a


def timed(length=3200, phase=Phase.TIMING, **columns):
    return new_rows(3, phase, start=STARTS, stop=STARTS + length, **columns)
