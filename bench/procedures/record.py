"""Runs the meter while no measurement does: for the live view, or to record any firmware."""

import math
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from bench.plan import Plan
from bench.procedures.baseline import zero_with_supply_off, zero_with_supply_on
from bench.procedures.board_model import model_on_board
from bench.procedures.command_line import record_command
from bench.procedures.runner import Runner, Series
from bench.procedures.startup import power_down, shake_hands
from bench.procedures.workload import random_stimulus
from bench.requests import BOARD_PORT, RecordRequest
from bench.state import LogKind, Output
from bench.station.recording import Destination, record, record_run
from bench.station.safety import allowed_rail
from bench.station.sampling import Sampling
from bench.station.serial_log import SerialLog
from bench.station.station import Station
from core.errors import InputError, Setting
from core.units import format_quantity
from instruments.links.ports import Ports
from instruments.supplies.supply import Rail
from recordings.annotations import TextState, check_state
from recordings.contents import Inference, Phase, WindowMethod
from recordings.writer import estimate_size_bytes

_CAPTURE_S = 0.125
_LIVE_VIEW_BYTES = 2**28  # The live view then starts afresh, so that it never fills a disk.
_SHORTEST_AVERAGED_PULSE = 10  # Samples. Averaging leaves a shorter pulse no usable width.


def present_rail(station: Station) -> Rail | None:
    """Return what feeds the board, or will once it is switched on. None if that is not known.

    An output that was found on outside the bench's limits is switched off.
    """
    power = station.power
    if power is None:
        return None
    if power.rail:
        return power.rail
    found = power.state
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
    """Goes on until `end`, and needs `poll` meanwhile. By itself it serves only the live view."""

    is_kept = False

    def __init__(self, station: Station, rail: Rail | None) -> None:
        self.rail = rail
        self.done: Future[Path] = Future()
        self._station = station
        with ExitStack() as stack:
            self._start(stack)
            self._stack = stack.pop_all()

    @property
    def is_over(self) -> bool:
        meter = self._recording.writer.setup.meter
        return estimate_size_bytes(meter, self._elapsed_s) > _LIVE_VIEW_BYTES

    def poll(self) -> None:
        """Raise any fault, and keep the waveform going."""
        if acquisition := self._recording.acquisition:
            acquisition.raise_if_failed()
            acquisition.keep_sampling()

    def infer(self, count: int) -> None:
        plan, recording = Plan(), self._recording
        if count < 1:
            raise InputError("Ask for one inference or more.")
        handshake = shake_hands(self._station, plan)
        if not handshake.inputs:
            raise InputError("This firmware does not tell its input, so use a measurement.")
        model = model_on_board(handshake)
        runner = Runner(recording, handshake, model, plan.settling)
        recording.update_setup(board=handshake.facts, model=model, quiet_s=runner.quiet_s)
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

    @property
    def _elapsed_s(self) -> float:
        acquisition = self._recording.acquisition
        return acquisition.elapsed_s if acquisition else 0

    def _start(self, stack: ExitStack) -> None:
        self._recording = stack.enter_context(record(self._station, self.rail))
        if self._station.meter:
            self._recording.prepare_meter(_CAPTURE_S, Plan().settling)


class FirmwareRecording(ContinuousRecording):
    """Records whatever the board runs into a session, with its lines, text and marker pulses."""

    is_kept = True

    def __init__(self, station: Station, request: RecordRequest) -> None:
        self._request = request
        self._next_pulse = 0  # Every pulse that starts before this sample has been dealt with.
        self._began_s = 0.0
        super().__init__(station, present_rail(station))

    @property
    def is_over(self) -> bool:
        return self._elapsed_s - self._began_s >= (self._request.duration_s or math.inf)

    def poll(self) -> None:
        self._recording.raise_if_faulted()
        super().poll()
        self._add_pulses()

    def infer(self, count: int) -> None:
        if self._sampling.is_averaged:
            raise InputError("Inferences cannot be run by hand into an averaged recording.")
        self._add_pulses()
        try:
            super().infer(count)
        finally:
            self._next_pulse = self._recording.writer.sample_count  # These have their rows.

    def _start(self, stack: ExitStack) -> None:
        station, request, power = self._station, self._request, self._station.power
        destination = self._checked_destination()
        is_on = power is not None and power.state.output is Output.ON
        switches_on = request.switch_on and power is not None and not is_on
        if switches_on:
            self.rail = allowed_rail(station.settings)
        if request.log_port and self._log_address == station.settings.addresses.get("board"):
            stack.enter_context(station.board_released())
        start = record_run if switches_on else record
        self._recording = recording = stack.enter_context(start(station, self.rail, destination))
        recording.prepare_meter(_CAPTURE_S, Plan().settling)
        self._describe()
        stack.callback(self._add_pulses)
        if request.log_port:
            stack.enter_context(closing(self._start_log()))
        if switches_on:
            self._switch_on()
        elif power and self.rail and is_on:
            power.watch(self.rail)

    @property
    def _log_address(self) -> str:
        port, board = self._request.log_port or "", self._station.settings.board
        if port.casefold() != BOARD_PORT:
            return port
        if board is None:
            raise InputError(Setting("log"), " needs a port's name: this bench has no [board].")
        return board.port

    def _checked_destination(self) -> Destination:
        station, request, duration_s = self._station, self._request, self._request.duration_s
        if station.meter is None or station.settings.meter is None:
            raise InputError("There is nothing to record: this bench has no [meter].")
        if duration_s is not None and not 0 < duration_s < math.inf:
            raise InputError("A recording's duration must be above zero.")
        if request.log_baud <= 0:
            raise InputError("The log's baud rate must be above zero.")
        for state in request.states:
            check_state(state)
            if isinstance(state, TextState) and not request.log_port:
                raise InputError(f'The state "{state.name}" needs text from ', Setting("log"), ".")
        if request.log_port and self._log_address != station.settings.addresses.get("board"):
            Ports().open_serial(self._log_address, request.log_baud).close()  # A wrong name.
        meter, stated = station.meter.describe(zeroed=False), station.settings.meter.marker
        self._sampling = Sampling(meter, request, marker_is_stated=stated is not None)
        expected_bytes = estimate_size_bytes(self._sampling.describe(meter), duration_s or 0)
        station.observer.on_size_estimate(expected_bytes if duration_s else None)
        command = record_command(request)
        destination = Destination(
            request.out, request.overwrite, expected_bytes, request.tags, command
        )
        destination.check()
        return replace(destination, sampling=self._sampling)

    def _describe(self) -> None:
        recording, rate_hz = self._recording, self._recording.waveform.rate_hz
        for state in self._request.states:
            recording.writer.set_state(state)
        if self._sampling.is_averaged:
            recording.update_setup(window_uncertainty_s=1 / rate_hz)
            recording.warn(
                f"The samples are means over {format_quantity(1 / rate_hz, 's')}. Charge is exact, "
                "but a peak is only a lower bound, and only a marker pulse of "
                f"{format_quantity(_SHORTEST_AVERAGED_PULSE / rate_hz, 's')} or more has a row."
            )
        elif recording.acquisition and recording.acquisition.capture_s is not None:
            recording.warn(
                "A scope cannot see microamperes, and is blind between its captures. Battery "
                "life needs a meter that streams."
            )

    def _start_log(self) -> SerialLog:
        recording, address, baud = self._recording, self._log_address, self._request.log_baud
        assert recording.acquisition
        ports = Ports(self._station.transcript.add)
        return SerialLog(
            lambda: ports.open_serial(address, baud),
            baud,
            recording.acquisition.axis_time_s,
            1 / recording.waveform.rate_hz,
            recording.add_text,
            recording.warn,
        )

    def _switch_on(self) -> None:
        recording, power = self._recording, self._station.power
        assert power
        assert self.rail
        power_down(self._station)
        zeros = [zero_with_supply_off(recording)]
        power.switch_on(self.rail)
        zeros.append(zero_with_supply_on(recording))
        recording.warn(*(str(zero) for zero in zeros if zero and zero.is_problem))
        self._began_s = self._elapsed_s

    def _add_pulses(self) -> None:
        """Give each new marker pulse a row, as an import does."""
        recording, waveform = self._recording, self._recording.waveform
        first, meter = self._next_pulse, recording.writer.setup.meter
        if meter is None or meter.marker_edges_only:  # What lies between its events is no pulse.
            return
        pulses = waveform.pulses(first, waveform.sample_count).tolist()
        self._next_pulse = pulses[-1][1] if pulses else first
        rows = [Inference(Phase.TIMING, start=a, stop=b) for a, b in pulses if a >= first]
        if self._sampling.is_averaged:  # Each edge then adds half a sample to the window.
            rows = [
                replace(row, duration_s=(row.stop - row.start - 1) / meter.rate_hz)
                for row in rows
                if row.stop - row.start >= _SHORTEST_AVERAGED_PULSE
            ]
        if rows and recording.writer.setup.window_method is None:
            recording.update_setup(window_method=WindowMethod.MARKER)
        recording.add_rows(rows)
