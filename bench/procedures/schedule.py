"""Turns a plan and a trial inference into the number and size of a run's windows."""

import math
from dataclasses import dataclass

from bench.plan import Plan
from core.equipment import MeterFacts
from recordings.contents import Phase

GOOD_WINDOW_SAMPLES = 1000  # With fewer, the two edges alone are worth over 0.1 %.
_BURST_SAMPLES = 2000
_UNMARKED_BURST_S = 0.1  # Long beside the decoupling's delay, which shifts an aligned window.
_VISIBLE_PULSE_SAMPLES = 4
_REPEATS_FOR_P99 = 400
_FEWEST_REPEATS = 100
_TIMING_BUDGET_S = 40.0
_BATCHES = 5
_BATCH_S = 1.0
_BATCH_PER_TIMING_ERROR = 200


@dataclass(frozen=True)
class Schedule:
    timed_rows: int
    timed_count: int  # Inferences in each timed row.
    burst_rows: int
    burst_count: int
    windowed: frozenset[Phase]  # The phases whose rows get a window in the waveform.

    @property
    def longest_count(self) -> int:
        """The inferences in each of the windows that give the energy."""
        return self.burst_count if self.burst_rows else self.timed_count


def burst_count(inference_s: float, rate_hz: float, *, marked: bool) -> int:
    """How many inferences make a window whose edges no longer matter."""
    burst_s = max(_BURST_SAMPLES / rate_hz, 0 if marked else _UNMARKED_BURST_S)
    return math.ceil(burst_s / inference_s)


def schedule_inferences(
    plan: Plan, inference_s: float, meter: MeterFacts | None, *, marked: bool, batches: bool
) -> Schedule:
    """For a board that counts the cycles of each inference."""
    affordable = max(_FEWEST_REPEATS, int(_TIMING_BUDGET_S / inference_s))
    repeats = plan.repeats or min(_REPEATS_FOR_P99, affordable)
    if meter is None:
        return Schedule(repeats, 1, 0, 1, frozenset())
    rate_hz, windowed = meter.rate_hz, {Phase.BURST}
    if marked and inference_s * rate_hz >= _VISIBLE_PULSE_SAMPLES:
        windowed |= {Phase.COLD, Phase.TIMING}
        if meter.streaming:  # A scope would have to be read out after each of these.
            windowed |= {Phase.WARMUP, Phase.ACCURACY}
    if not batches:
        return Schedule(repeats, 1, 0, 1, frozenset(windowed | {Phase.TIMING}))
    bursts = plan.bursts if not marked or inference_s * rate_hz < GOOD_WINDOW_SAMPLES else 0
    count = burst_count(inference_s, rate_hz, marked=marked)
    return Schedule(repeats, 1, bursts, count, frozenset(windowed))


def schedule_batches(
    plan: Plan, inference_s: float, timing_error_s: float, *, metered: bool
) -> Schedule:
    """For MLPerf firmware, which can time only a batch that dwarfs the error of its timestamps."""
    rows = min(_BATCHES, plan.repeats or _BATCHES)
    wanted = plan.repeats / rows if plan.repeats else _BATCH_S / inference_s
    count = math.ceil(max(wanted, _BATCH_PER_TIMING_ERROR * timing_error_s / inference_s))
    return Schedule(rows, count, 0, 1, frozenset({Phase.TIMING} if metered else ()))
