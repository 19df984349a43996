"""The steps that `check` takes, and that come before every measurement."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from bench.acquisition.base import hold_without_gap
from bench.plan import LONGEST_SETTLING_S, Plan
from bench.procedures.advice import (
    judge_calibration,
    judge_rate,
    judge_shunt,
    judge_uncertainty,
    percent,
)
from bench.procedures.baseline import record_idle, zero_with_supply_off, zero_with_supply_on
from bench.procedures.board_model import check_model, check_state_is_reset, model_on_board
from bench.procedures.runner import Runner
from bench.procedures.startup import flash_board, power_down, shake_hands
from bench.procedures.trial import Trial, run_trial
from bench.procedures.workload import Workload
from bench.state import Finding, LogKind, Outcome
from bench.station.recording import Recording, record_run
from bench.station.safety import amperes, voltage_margin_v, volts
from bench.station.station import Station
from core.errors import BenchError, Message, Setting
from core.samples import Channel
from core.units import format_quantity
from firmware.image import FirmwareImage
from instruments.boards.board import Handshake, MarkerStyle, SilentBoardError
from instruments.boards.connect import board_abilities
from instruments.supplies.supply import Rail
from metrics.uncertainty import noise_floor_a

_HIGHEST_CHIP_IDLE_A = 0.02  # A U5 running flat out on its LDO draws less.
_LEAST_RUNNING_A = 1e-4  # A U5 running at its slowest draws more.
_TYPICAL_RUNNING_A = 0.01
_BOARDLESS_WINDOW_S = 0.1
_START_UP_S = 1.5


class PreflightFindings:
    """What a check has found so far. The observer is told of each change."""

    def __init__(self, station: Station) -> None:
        self._station = station
        self.clear()

    def clear(self) -> None:
        self.all: tuple[Finding, ...] = ()
        self._station.observer.on_findings(self.all)

    def add(self, finding: Finding | None, *, log: bool = True) -> None:
        if finding is None:
            return
        self.all += (finding,)
        self._station.observer.on_findings(self.all)
        if log:
            kind = LogKind.WARNING if finding.is_problem else LogKind.EVENT
            self._station.log(Message(f"{finding.step}: ", finding.message), kind)


class Preflight:
    """`rehearse` keeps nothing and ends with the supply off; `begin` then starts a recording."""

    def __init__(self, station: Station, plan: Plan, rail: Rail | None) -> None:
        self.findings = PreflightFindings(station)
        self._station = station
        self._plan, self._rail = plan, rail
        self._step = ""
        self._quiet_s = plan.settling

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """Show an error inside the block as the outcome of the step that it ended."""
        try:
            yield
        except BenchError as error:
            self.findings.add(Finding(self._step, Outcome.FAILED, error.problem), log=False)
            raise

    def rehearse(self, workload: Workload | None, image: FirmwareImage | None) -> Trial | None:
        """None on a bench with no board, or one that cannot be given an input."""
        trial = self._rehearse(workload, image)
        while trial and not trial.settled:
            self._begin("Settling")
            if self._quiet_s >= LONGEST_SETTLING_S:
                raise BenchError(
                    f"The current is not back at idle {format_quantity(self._quiet_s, 's')} after "
                    "an inference, so some of its energy would be missed. Use a smaller shunt, or "
                    "less capacitance on the board."
                )
            self._quiet_s = min(4 * self._quiet_s, LONGEST_SETTLING_S)
            trial = self._rehearse(workload, image=None)
        if self._quiet_s > self._plan.settling:
            self._begin("Settling")
            quiet = format_quantity(self._quiet_s, "s")
            self._find(Outcome.PASSED, f"The decoupling is slow, so each window is given {quiet}.")
        return trial

    def _rehearse(self, workload: Workload | None, image: FirmwareImage | None) -> Trial | None:
        self.findings.clear()
        self._name_instruments()
        self._begin("Connection")
        with record_run(self._station, self._rail) as recording:
            self._power_up()
            if not self._station.has_board:
                return None
            if image:
                self._begin("Flashing")
                flash_board(self._station, self._rail, image)
                self._find(Outcome.PASSED, f"{image.model.name} is written.")
            handshake = self._shake_hands(workload, flashed=image is not None)
            if not (workload or handshake.inputs):
                self._begin("Trial inference")
                advice = ("This firmware does not tell its input, so it needs ", Setting("model"))
                self._find(Outcome.SKIPPED, Message(*advice, "."))
                return None
            workload = workload or Workload(model_on_board(handshake))
            return self._try_inferences(recording, handshake, workload)

    def begin(self, recording: Recording, trial: Trial | None) -> Runner | None:
        """Zero the meter, start the board afresh and record idle. Returns before any inference."""
        station, rail, meter = self._station, self._rail, self._station.meter
        if meter and trial:
            recording.describe_meter(zeroed=False)  # As the trial has set it up.
        elif meter:
            recording.prepare_meter(_BOARDLESS_WINDOW_S, self._plan.settling)
        self._begin("Zero")
        if station.power and rail:
            power_down(station)
            if meter:
                self.findings.add(zero_with_supply_off(recording))
            station.power.switch_on(rail)
        runner = None
        if trial:
            runner = Runner(recording, shake_hands(station, self._plan), trial.model, trial.quiet_s)
        elif meter:
            time.sleep(_START_UP_S)  # There is no handshake to say that the board has started.
        if meter:
            self.findings.add(zero_with_supply_on(recording))
            self._judge_meter(recording, trial)
        self._step = "Run"
        return runner

    def _begin(self, step: str) -> None:
        self._step = step
        if self._station.settings.addresses:
            self._station.begin_step("Checking the bench" if step != "Flashing" else step)

    def _find(self, outcome: Outcome, message: str) -> None:
        self.findings.add(Finding(self._step, outcome, message))

    def _name_instruments(self) -> None:
        connections = self._station.connections
        power, meter = self._station.power, self._station.meter
        for step, identity, name, loss in (
            ("Supply", power and power.supply.identity, connections["supply"].name, "cold start"),
            (
                "Meter",
                meter and meter.identity,
                connections["meter"].name,
                "current, power or energy",
            ),
        ):
            self._begin(step)
            if not name:
                self._find(Outcome.SKIPPED, f"There is none, so no {loss} is measured.")
            elif identity and identity.serial:
                self._find(Outcome.PASSED, f"{name}, serial number {identity.serial}.")
            else:
                self._find(Outcome.PASSED, f"{name}.")

    def _power_up(self) -> None:
        power, rail = self._station.power, self._rail
        if not (power and rail):
            return
        self._begin("Back-powering")
        power_down(self._station)
        if self._station.has_board:
            self._find(Outcome.PASSED, "With the supply off, the board is silent.")
        self._begin("Rail")
        power.switch_on(rail)
        setting = f"{volts(rail.voltage_v)} with a limit of {amperes(rail.current_limit_a)}"
        measured_v = power.state.voltage_v
        reading = "cannot be read back" if measured_v is None else f"reads {volts(measured_v)}"
        self._find(Outcome.PASSED, f"Set to {setting}, it {reading}.")

    def _shake_hands(self, workload: Workload | None, *, flashed: bool) -> Handshake:
        self._begin("Firmware")
        try:
            handshake = shake_hands(self._station, self._plan)
        except SilentBoardError as error:
            board = self._station.settings.board
            if flashed or (board and not board_abilities(board.protocol).can_be_flashed):
                raise
            advice = ("A new board needs a model and ", Setting("flash"), ".")
            raise error.with_sentence(*advice) from error
        facts = handshake.facts
        clock = f" at {format_quantity(facts.clock_hz, 'Hz')}" if facts.clock_hz else ""
        self._find(Outcome.PASSED, f"{facts.runtime} on {facts.name or facts.chip}{clock}.")
        if facts.clock_locked is False:
            self._find(
                Outcome.WARNING, "The clock is not locked to a crystal: latency is good to 1 %."
            )
        if workload:
            self._begin("Model")
            check_model(handshake, workload.model)
            signed = handshake.model_md5 and workload.model.md5
            if (facts.model_sha256 or signed) and workload.model_path:
                self._find(Outcome.PASSED, f"The board's hash is that of {workload.model.name}.")
            elif workload.model_path:
                self._find(
                    Outcome.WARNING,
                    f"The firmware gives no hash, so nothing proves that it holds "
                    f"{workload.model.name}.",
                )
        return handshake

    def _try_inferences(
        self, recording: Recording, handshake: Handshake, workload: Workload
    ) -> Trial:
        runner = Runner(recording, handshake, workload.model, self._quiet_s)
        stimulus = workload.timing_stimuli(real=handshake.takes_real_inputs)[0]
        self._begin("Marker" if self._station.meter else "Trial inference")
        trial = run_trial(recording, runner, stimulus, self._plan)
        recording.verify()
        if not self._station.meter:
            self._find(Outcome.PASSED, f"It took {format_quantity(trial.inference_s, 's', 3)}.")
        elif not runner.marked:
            self._judge_alignment(trial)
        elif trial.seen_s is None:
            wire = "the board's marker pin (PF13, Arduino D7)"
            if handshake.marker is MarkerStyle.PIN_OR_TRANSMIT:
                wire = "the board's transmit line (PA9), or a pin that is high in each inference,"
            raise BenchError(
                f"The meter sees no pulse on its marker input. Wire {wire} to it, or write "
                'marker = "none" under [meter] to do without.'
            )
        elif runner.marking.style is MarkerStyle.TRANSMIT:
            self._find(Outcome.PASSED, "The board's transmit line shows where each run ends.")
        else:
            seen = f"A pulse of {format_quantity(trial.seen_s, 's')} reaches the meter"
            if trial.counted_s:
                error = percent(abs(trial.seen_s / trial.counted_s - 1))
                seen += f", within {error} of the board's own count"
            self._find(Outcome.PASSED, f"{seen}.")
        if workload.dataset:
            self._begin("Model")
            check_state_is_reset(trial.first_run, runner.infer(1))
        return trial

    def _judge_alignment(self, trial: Trial) -> None:
        if trial.seen_s is None:
            self._find(
                Outcome.WARNING,
                "There is no marker, and a burst of inferences does not stand out in the current, "
                "so energy may be unknown. Wire the marker pin.",
            )
        elif trial.handshake.marker is MarkerStyle.LOW_PULSES:
            self._find(
                Outcome.PASSED,
                "Each batch is found by its two pulses, or by its timing if they are not seen.",
            )
        else:
            self._find(
                Outcome.PASSED,
                "There is none, so energy comes from bursts aligned by their known timing.",
            )

    def _judge_meter(self, recording: Recording, trial: Trial | None) -> None:
        self._begin("Idle current")
        if trial and not trial.handshake.abilities.idles:
            # Such firmware polls its serial port at full speed, which is no idle to report.
            assert recording.acquisition
            idle_window = hold_without_gap(
                recording.acquisition, recording.waveform, self._plan.idle
            )
        else:
            idle_window = record_idle(recording, self._plan.idle)
        idle = recording.statistics(idle_window)
        meter, rail = recording.writer.setup.meter, recording.writer.setup.rail
        assert meter
        floor_a = noise_floor_a(meter, idle.count)
        current_a = idle.mean
        if trial and trial.current_a is not None:
            current_a = trial.current_a - recording.zero_a
        if trial and floor_a < _TYPICAL_RUNNING_A / 10:
            _require_current(current_a, idle.mean if not meter.streaming else None)
        self._judge_idle(idle.mean, floor_a)
        if rail and meter.measures_voltage:
            measured_v = recording.statistics(idle_window, Channel.VOLTAGE).mean
            if abs(measured_v - rail.voltage_v) > voltage_margin_v(rail.voltage_v):
                raise BenchError(
                    f"The meter reads {volts(measured_v)} at the board, but the supply is to give "
                    f"{volts(rail.voltage_v)}. Check the supply and the meter's voltage leads."
                )
        self._begin("Noise")
        self._find(
            Outcome.PASSED,
            f"{amperes(idle.deviation)} RMS at idle. A mean under {amperes(floor_a)} cannot be "
            "told from none.",
        )
        if not current_a > floor_a:
            current_a = _TYPICAL_RUNNING_A
        window_s = _BOARDLESS_WINDOW_S
        if trial:
            self.findings.add(judge_rate(meter, trial.inference_s))
            window_s = trial.inference_s * trial.schedule.longest_count
        if meter.shunt_ohm and rail:
            self.findings.add(judge_shunt(meter, rail.voltage_v, current_a))
        if rail:
            now = datetime.now().astimezone()
            self.findings.add(judge_calibration(meter, rail.voltage_v, current_a, now))
        self.findings.add(judge_uncertainty(meter, rail, current_a, window_s))

    def _judge_idle(self, idle_a: float, floor_a: float) -> None:
        board = self._station.settings.board
        if abs(idle_a) <= floor_a:
            self._find(Outcome.PASSED, f"Under the noise floor of {amperes(floor_a)}.")
        elif board and board.rail == "mcu" and idle_a > _HIGHEST_CHIP_IDLE_A:
            self._find(
                Outcome.WARNING,
                f"{amperes(idle_a)} is more than an idle STM32U5 can draw. Look for a pin that "
                "drives a load, or an attached debugger; if the meter sees the whole board, write "
                'rail = "board".',
            )
        else:
            self._find(Outcome.PASSED, f"{amperes(idle_a)}.")


def _require_current(running_a: float, scope_idle_a: float | None) -> None:
    """A board that answers draws current, so a meter that sees none is not in its path."""
    if running_a < -_LEAST_RUNNING_A:
        raise BenchError(f"The meter reads {amperes(running_a)}. Swap its two leads.")
    if running_a < _LEAST_RUNNING_A:
        raise BenchError(
            "The board runs, but the meter sees no current. Either the current bypasses the "
            "meter, so remove the IDD jumper, or the leads are swapped on a meter that reads "
            "only one direction, such as a PPK2."
        )
    if scope_idle_a is not None and scope_idle_a < _LEAST_RUNNING_A:
        raise BenchError(
            "The scope reads the same at idle as it did for zero. For zero, both probe tips go on "
            "the same end of the shunt; afterwards, one goes on each end."
        )
