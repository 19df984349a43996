"""Trial inferences, which size a run's windows and a scope's captures, and prove the marker."""

import math
import time
from dataclasses import dataclass, replace

from bench.acquisition.alignment import SHORTEST_CLOCK_PLACED_S
from bench.acquisition.matching import Window
from bench.plan import Plan
from bench.procedures.runner import Runner
from bench.procedures.schedule import Schedule, burst_count, schedule_batches, schedule_inferences
from bench.procedures.workload import Stimulus
from bench.station.recording import Recording
from core.equipment import MeterFacts
from core.workload import ModelFacts
from instruments.boards.board import Handshake, Run

_SHORTEST_WINDOW_S = 0.003  # The reference loads must fit, and outlast the decoupling's delay.
_LOAD_S = 0.02
_BATCH_TRIAL_S = 0.2
_LONGEST_TRIAL = 10_000  # Inferences.
_ATTEMPTS = 3
_SETTLED_FRACTION = 0.02
_FEWEST_SETTLING_SAMPLES = 4


@dataclass(frozen=True)
class Trial:
    handshake: Handshake
    model: ModelFacts
    schedule: Schedule
    inference_s: float
    input_s: float  # What sending one input takes.
    row_s: float  # What one row takes, with the traffic for its output.
    first_run: Run
    quiet_s: float
    load_s: float = _LOAD_S  # How long each reference load can be.
    capture_s: float | None = None  # For a meter that samples only around each window.
    counted_s: float | None = None  # A trial window, by the board's clock.
    seen_s: float | None = None  # The same by the meter's. None if it was not found.
    current_a: float | None = None  # Its mean, before any zeroing.
    settled: bool = True  # Whether the current was back at idle within the quiet time.


def run_trial(recording: Recording, runner: Runner, stimulus: Stimulus, plan: Plan) -> Trial:
    began_s = time.monotonic()
    runner.load(stimulus)
    loaded_s = time.monotonic()
    run = runner.infer(1)
    input_s, row_s = loaded_s - began_s, time.monotonic() - loaded_s
    inference_s = run.duration_s or 0.0
    if inference_s <= runner.handshake.timing_error_s:  # The whole exchange is then a safer guess.
        inference_s = row_s
    if not runner.handshake.abilities.times_each_inference:
        batch = runner.infer(math.ceil(_BATCH_TRIAL_S / inference_s))
        while (batch.duration_s or 0.0) < _BATCH_TRIAL_S / 2 and batch.count < _LONGEST_TRIAL:
            batch = runner.infer(4 * batch.count)
        inference_s = batch.duration_s / batch.count if batch.duration_s else inference_s
    if profile := runner.profile_layers():
        run = replace(run, layer_cycles=profile.layer_cycles, layer_ids=profile.layer_ids)
    schedule = _schedule(runner, plan, inference_s, meter=None)
    trial = Trial(
        runner.handshake, runner.model, schedule, inference_s, input_s, row_s, run, runner.quiet_s
    )
    acquisition = recording.acquisition
    if acquisition is None:
        return trial

    meter = recording.prepare_meter(max(inference_s, _SHORTEST_WINDOW_S), runner.quiet_s)
    schedule = _schedule(runner, plan, inference_s, meter)
    count = schedule.longest_count
    if acquisition.capture_s is None and runner.handshake.abilities.batches:
        count = burst_count(inference_s, meter.rate_hz, marked=runner.marked)
        if run.ended_s is not None:  # Long enough for the PC's clock to place it, if need be.
            count = max(count, math.ceil(1.5 * SHORTEST_CLOCK_PLACED_S / inference_s))
    longest_s = acquisition.fit(
        lambda: runner.width_s(runner.infer(count)), runner.marking, resize=count > 1
    )
    trial = replace(
        trial, schedule=schedule, load_s=min(_LOAD_S, longest_s), capture_s=acquisition.capture_s
    )
    rate_hz = recording.describe_meter(zeroed=False).rate_hz
    run, window = _observe(recording, runner, count)
    if window is None:
        return trial
    return replace(
        trial,
        counted_s=runner.width_s(run),
        seen_s=(window[1] - window[0]) / rate_hz,
        current_a=recording.statistics(window).mean,
        settled=_has_settled(recording, window, round(runner.quiet_s * rate_hz)),
    )


def _has_settled(recording: Recording, window: Window, quiet_samples: int) -> bool:
    """Charge that the decoupling still owes when the quiet time ends would be left uncounted."""
    (start, stop), length = window, quiet_samples // 4
    before = recording.statistics((start - 2 * length, start - length))
    after = recording.statistics((stop + 3 * length, stop + 4 * length))
    if min(before.count, after.count) < _FEWEST_SETTLING_SAMPLES:
        return True  # The windows of so slow a meter are too long for the tail to matter.
    step_a = abs(recording.statistics(window).mean - before.mean)
    noise_a = before.deviation * math.sqrt(2 / before.count)
    return abs(after.mean - before.mean) <= max(_SETTLED_FRACTION * step_a, 5 * noise_a)


def _schedule(runner: Runner, plan: Plan, inference_s: float, meter: MeterFacts | None) -> Schedule:
    handshake = runner.handshake
    if not handshake.abilities.times_each_inference:
        error_s = handshake.timing_error_s
        return schedule_batches(plan, inference_s, error_s, metered=meter is not None)
    return schedule_inferences(
        plan,
        inference_s,
        meter,
        marked=meter is not None and runner.marked,
        batches=handshake.abilities.batches,
    )


def _observe(recording: Recording, runner: Runner, count: int) -> tuple[Run, Window | None]:
    """A gap in the samples may hide one window, but hardly several."""
    acquisition = recording.acquisition
    assert acquisition
    for _ in range(_ATTEMPTS):
        acquisition.catch_up()
        acquisition.expect(runner.marking)
        run = runner.infer(count)
        acquisition.finish(runner.width_s(run), run.ended_s)
        (window,) = acquisition.collect(runner.marking)
        if window:
            break
    acquisition.catch_up()  # With the quiet time after it.
    return run, window
