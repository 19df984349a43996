"""Runs the meter while no measurement does: for the live view, or to record whatever it sees."""

from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from bench.plan import Plan
from bench.procedures.runner import Runner, Series
from bench.procedures.startup import model_on_board, shake_hands
from bench.procedures.workload import random_stimulus
from bench.requests import RecordRequest
from bench.state import LogKind, Output
from bench.station.recording import Destination, record
from bench.station.safety import allowed_rail
from bench.station.station import Station
from core.errors import InputError
from instruments.supplies.supply import Rail
from recordings.contents import Phase, WindowMethod
from recordings.writer import estimate_size_bytes

_CAPTURE_S = 0.125
_LIVE_VIEW_BYTES = 2**28  # The live view then starts afresh, so that it never fills a disk.


def present_rail(station: Station) -> Rail | None:
    """What feeds the board, or will once it is switched on. None if that is not known.

    An output that was found on outside the bench's limits is switched off.
    """
    power = station.power
    if power is None:
        return None
    found = power.state
    if power.rail:
        return power.rail
    try:
        if found.output is not Output.ON:
            return allowed_rail(station.settings)
        rail = allowed_rail(station.settings, found.set_voltage_v)
    except InputError as error:
        if found.output is Output.ON:
            power.make_safe()
            station.log(f"The supply was on, and is now off. {error}", LogKind.WARNING)
        return None
    assert rail
    return replace(rail, current_limit_a=found.set_current_limit_a or rail.current_limit_a)


class ContinuousRecording:
    """With a request it is kept as a session. Without one, it serves the live view alone."""

    def __init__(
        self, station: Station, rail: Rail | None, request: RecordRequest | None = None
    ) -> None:
        self.rail = rail
        self.done: Future[Path] = Future()
        self._station, self._request = station, request
        destination = self._destination(request) if request else None
        with ExitStack() as stack:
            self._recording = stack.enter_context(record(station, rail, destination))
            if station.meter:
                self._recording.prepare_meter(_CAPTURE_S, Plan().settling)
            if request and rail and station.power and station.power.state.output is Output.ON:
                station.power.watch(rail)
            self._stack = stack.pop_all()

    @property
    def is_kept(self) -> bool:
        return self._request is not None

    @property
    def is_over(self) -> bool:
        acquisition, meter = self._recording.acquisition, self._recording.writer.setup.meter
        elapsed_s = acquisition.elapsed_s if acquisition else 0
        if self._request:
            duration_s = self._request.duration_s
            return duration_s is not None and elapsed_s >= duration_s
        return estimate_size_bytes(meter, elapsed_s) > _LIVE_VIEW_BYTES

    def poll(self) -> None:
        """Raise any fault, and take a scope's next capture."""
        acquisition = self._recording.acquisition
        if self.is_kept:
            self._recording.raise_if_faulted()
        if acquisition:
            acquisition.raise_if_failed()
            acquisition.keep_sampling()

    def infer(self, count: int) -> None:
        plan, recording = Plan(), self._recording
        if count < 1:
            raise InputError("Ask for one inference or more.")
        handshake = shake_hands(self._station, plan)
        if not handshake.inputs:
            raise InputError("This firmware does not tell its input, so use a measurement.")
        runner = Runner(recording, handshake, plan.settling)
        recording.update_setup(
            board=handshake.facts,
            model=model_on_board(handshake),
            quiet_s=runner.quiet_s,
            window_method=WindowMethod.MARKER if runner.marked else None,
        )
        stimuli = [random_stimulus(handshake.inputs)]
        runner.record(Series("Inferring", Phase.MANUAL, stimuli, count, windowed=runner.marked))

    def end(self, error: Exception | None = None) -> None:
        """With an error, a kept session is marked as failed."""
        try:
            with self._stack:
                if error:
                    raise error
        except Exception as failure:
            self.done.set_exception(failure)
        else:
            self.done.set_result(self._recording.writer.path)

    def _destination(self, request: RecordRequest) -> Destination:
        meter, duration_s = self._station.meter, request.duration_s
        if meter is None:
            raise InputError("There is nothing to record: this bench has no [meter].")
        if duration_s is not None and not 0 < duration_s < float("inf"):
            raise InputError("A recording's duration must be above zero.")
        expected_bytes = estimate_size_bytes(meter.describe(zeroed=False), duration_s or 0)
        self._station.observer.on_size_estimate(expected_bytes if duration_s else None)
        destination = Destination(request.out, request.overwrite, expected_bytes, request.tags)
        destination.check()
        return destination
