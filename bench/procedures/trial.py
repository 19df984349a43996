"""Trial inferences, which size a run's windows and a scope's captures, and prove the marker."""

import math
import time
from dataclasses import dataclass, replace

from bench.acquisition.matching import Window
from bench.plan import Plan
from bench.procedures.runner import Runner
from bench.procedures.schedule import Schedule, burst_count, schedule_batches, schedule_inferences
from bench.procedures.workload import Stimulus
from bench.station.recording import Recording
from instruments.boards.board import Handshake, Run
from instruments.meters.meter import Scope
from instruments.supplies.supply import Rail

_SHORTEST_CAPTURE_S = 0.003  # The reference loads must fit, and outlast the decoupling's delay.
_LOAD_S = 0.02
_CAPTURE_MARGIN = 1.2  # Other inputs may take longer than the trial's.
_UNMARKED_MARGIN = 2.0  # A capture with no trigger must also cover the host's delays.
_BATCH_TRIAL_S = 0.2
_ATTEMPTS = 3
_SETTLED_FRACTION = 0.02
_FEWEST_SETTLING_SAMPLES = 4
_USUAL_RAIL = Rail(3.3, 0.1, 3.5)


@dataclass(frozen=True)
class Trial:
    handshake: Handshake
    schedule: Schedule
    inference_s: float
    row_s: float  # What one row takes in all, with the traffic for its input and output.
    output_size: int
    quiet_s: float
    load_s: float  # How long each reference load can be.
    counted_s: float | None = None  # A trial window, by the board's clock.
    seen_s: float | None = None  # The same by the meter's. None if it was not found.
    current_a: float | None = None  # Its mean, before any zeroing.
    settled: bool = True  # Whether the current was back at idle within the quiet time.


def configure_scope(scope: Scope, rail: Rail | None, window_s: float, quiet_s: float) -> None:
    rail = rail or _USUAL_RAIL
    scope.configure(window_s + 1.5 * quiet_s, quiet_s / 2, rail.voltage_v, rail.current_limit_a)


def run_trial(
    recording: Recording, runner: Runner, stimulus: Stimulus, plan: Plan, rail: Rail | None
) -> Trial:
    began_s = time.monotonic()
    runner.load(stimulus)
    loaded_s = time.monotonic()
    run = runner.infer(1)
    row_s = time.monotonic() - began_s
    inference_s = run.duration_s or row_s - (loaded_s - began_s)
    if not runner.handshake.controllable:
        batch = runner.infer(math.ceil(_BATCH_TRIAL_S / inference_s))
        inference_s = batch.duration_s / batch.count if batch.duration_s else inference_s

    meter, load_s = recording.station.meter, _LOAD_S
    if isinstance(meter, Scope):
        with recording.station.reporter.talking_to("meter"):
            schedule, window_s = _fit_scope(meter, runner, plan, rail, inference_s)
        count, load_s = schedule.longest_count, min(load_s, window_s)
    else:
        rate_hz = meter.describe(zeroed=False).rate_hz if meter else None
        schedule = _schedule(runner, plan, inference_s, rate_hz, streaming=True)
        count = burst_count(inference_s, rate_hz, marked=runner.marked) if rate_hz else 1
    trial = Trial(
        runner.handshake, schedule, inference_s, row_s, run.output.size, runner.quiet_s, load_s
    )
    if meter is None:
        return trial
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


def _schedule(
    runner: Runner, plan: Plan, inference_s: float, rate_hz: float | None, *, streaming: bool
) -> Schedule:
    if not runner.handshake.controllable:
        error_s = runner.handshake.timing_error_s
        return schedule_batches(plan, inference_s, error_s, metered=rate_hz is not None)
    return schedule_inferences(
        plan, inference_s, rate_hz, marked=runner.marked, streaming=streaming
    )


def _fit_scope(
    scope: Scope, runner: Runner, plan: Plan, rail: Rail | None, inference_s: float
) -> tuple[Schedule, float]:
    """The schedule, and the longest window that a capture is sure to hold."""
    window_s = max(inference_s, _SHORTEST_CAPTURE_S)
    configure_scope(scope, rail, _CAPTURE_MARGIN * window_s, runner.quiet_s)
    rate_hz = scope.describe(zeroed=False).rate_hz
    schedule = _schedule(runner, plan, inference_s, rate_hz, streaming=False)
    count = schedule.longest_count
    if count > 1 or not runner.marked:
        began_s = time.monotonic()
        width_s = runner.width_s(runner.infer(count))
        took_s = time.monotonic() - began_s
        window_s = max(window_s, width_s or took_s)
        capture_s = _CAPTURE_MARGIN * window_s if runner.marked else _UNMARKED_MARGIN * took_s
        configure_scope(scope, rail, capture_s, runner.quiet_s)

    def cause_current() -> None:
        if not runner.marked:
            scope.force()
        runner.infer(count)

    scope.fit_range(cause_current)
    return schedule, window_s


def _observe(recording: Recording, runner: Runner, count: int) -> tuple[Run, Window | None]:
    """A gap in the samples may hide one window, but hardly several."""
    acquisition = recording.acquisition
    assert acquisition
    for _ in range(_ATTEMPTS):
        acquisition.catch_up()
        acquisition.expect(runner.marking)
        run = runner.infer(count)
        acquisition.finish(runner.width_s(run))
        (window,) = acquisition.collect(runner.marking)
        if window:
            break
    acquisition.catch_up()  # With the quiet time after it.
    return run, window
