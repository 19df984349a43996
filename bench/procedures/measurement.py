"""The measurement: from a request's files to one session for each point of its plan."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bench.plan import Plan
from bench.procedures.board_model import check_model, model_on_board
from bench.procedures.command_line import measure_command
from bench.procedures.contents import describe_workload, memory_facts
from bench.procedures.loading import load_workload
from bench.procedures.preflight import Preflight
from bench.procedures.runner import Runner, Series
from bench.procedures.sleep import record_sleep
from bench.procedures.startup import flash_board, image_for, image_to_flash, shake_hands
from bench.procedures.trial import Trial
from bench.procedures.workload import Workload
from bench.requests import MeasureRequest
from bench.state import LogKind
from bench.station.recording import Destination, Recording, record_run
from bench.station.safety import allowed_rail
from bench.station.station import Station
from core.errors import InputError, Setting
from core.files import TFLITE
from core.output_files import OutputFile
from core.progress import Progress
from core.units import format_quantity
from core.workload import ModelFacts
from firmware.image import FirmwareImage
from instruments.boards.board import Abilities
from instruments.boards.connect import board_abilities
from instruments.supplies.supply import Rail
from models.formats.loading import load_model
from recordings.contents import Inference, Phase
from recordings.writer import estimate_size_bytes

_START_S = 2.0  # Zeroing, and starting the board.
_ROW_BYTES = 200  # With its output and its layers' cycles, for a usual classifier.


@dataclass(frozen=True)
class _Point:
    plan: Plan
    rail: Rail | None
    destination: Destination


def measure(station: Station, request: MeasureRequest) -> list[Path]:
    if not (station.settings.addresses or request.data):
        advice = ("Give ", Setting("bench"), ", or ", Setting("data"), " for accuracy alone.")
        raise InputError("There is nothing to measure. ", *advice)
    points = _points(station, request)
    # Quantising again may give another model, so a variant is kept beside its session.
    variant = OutputFile(
        request.out.with_suffix(".tflite"), TFLITE, request.overwrite, request.inputs
    )
    if request.precision:
        variant.check()
    board_model = None if request.model else _ask_for_model(station, request, points[0].rail)
    workload = load_workload(request, board_model, station.show_progress)
    if workload.host_error and not station.has_board:
        raise workload.host_error
    image = image_to_flash(station.settings, workload.model_path, request.flash)
    for point in points:
        _measure_point(station, point, workload, image)
        image = None
    if request.precision and workload.model_path:
        variant.write(workload.model_path.read_bytes())
    return [point.destination.path for point in points]


def flash_model(station: Station, model: Path) -> None:
    """Flash, power-cycle and verify the hash. The supply ends off."""
    rail = allowed_rail(station.settings)
    image = image_for(station.settings, load_model(model, station.show_progress).path)
    station.begin_step("Flashing")
    with _powered(station, rail):
        flash_board(station, rail, image)
        check_model(shake_hands(station, Plan()), image.model)


def _points(station: Station, request: MeasureRequest) -> list[_Point]:
    """Every point is checked before the first is measured."""
    points = []
    for plan, tags in request.plan.points():
        if plan.chip_settings and not _abilities(station).takes_settings:
            raise InputError(
                "The plan sets the clock, regulator or cache, which needs a board that runs "
                "Microjoule's harness."
            )
        path = request.session_path(tags)
        tags = {"sweep": request.out.stem, **tags} if tags else {}
        destination = Destination(
            path,
            request.overwrite,
            tags=request.tags | tags,
            command=measure_command(request, station.settings, plan, path),
            inputs=request.inputs,
        )
        destination.check()
        points.append(_Point(plan, allowed_rail(station.settings, plan.voltage), destination))
    return points


def _abilities(station: Station) -> Abilities:
    board = station.settings.board
    return board_abilities(board.protocol) if board else Abilities()


@contextmanager
def _powered(station: Station, rail: Rail | None) -> Iterator[None]:
    # The meter runs too, since some pass no current until they do.
    with record_run(station, rail):
        if station.power and rail:
            station.power.switch_on(rail)
        yield


def _ask_for_model(station: Station, request: MeasureRequest, rail: Rail | None) -> ModelFacts:
    if not _abilities(station).describes_model:
        raise InputError("Name the model's file: this bench has no board that can describe it.")
    for path in (request.data, request.float_model, request.memory):
        if path and not path.exists():
            raise InputError(f"{path} does not exist.")
    station.begin_step("Asking the board for its model")
    with _powered(station, rail):
        handshake = shake_hands(station, Plan())
    if request.data and not handshake.quantization_known:
        raise InputError(
            "The board's runtime does not tell its tensors' scales, without which a dataset "
            "cannot be used. Name the model's file too."
        )
    return model_on_board(handshake)


def _measure_point(
    station: Station, point: _Point, workload: Workload, image: FirmwareImage | None
) -> None:
    plan = point.plan
    preflight = Preflight(station, plan, point.rail)
    with preflight.noting_failure():
        trial = preflight.rehearse(workload, image)
        series = _series(station, plan, workload, trial) if trial else []
        expected_bytes = _expected_bytes(station, plan, trial, series) + workload.kept_bytes
        station.observer.on_size_estimate(expected_bytes)
        destination = replace(point.destination, expected_bytes=expected_bytes)
        size = format_quantity(expected_bytes, "B", 2)
        station.log(f"Recording {destination.path}, which will take about {size}.")
        memory = memory_facts(station.settings, workload, trial.handshake if trial else None, image)
        with record_run(station, point.rail, destination) as recording:
            describe_workload(recording, workload, plan, trial)
            recording.update_setup(memory=memory, board=trial.handshake.facts if trial else None)
            runner = preflight.begin(recording, trial)
            problems = [str(each) for each in preflight.findings.all if each.is_problem]
            if error := workload.host_error:
                problems.append(f"The board's outputs cannot be compared with the host's. {error}")
            recording.warn(*workload.warnings, *problems)
            if runner and trial:
                check_model(runner.handshake, workload.model)
                _run(recording, runner, plan, trial, series)
            else:
                stimuli = workload.accuracy_stimuli(plan.inputs)  # For the host's outputs.
                recording.add_rows(
                    [Inference(Phase.ACCURACY, 1, each.index, each.label) for each in stimuli]
                )
            # Not `begin_step`: a stop that comes this late must not spoil a complete run.
            station.observer.on_progress(Progress("Saving the session", 0, 0))


def _series(station: Station, plan: Plan, workload: Workload, trial: Trial) -> list[Series]:
    schedule, real = trial.schedule, trial.handshake.takes_real_inputs
    timed = workload.timing_stimuli(real=real)
    labelled = workload.accuracy_stimuli(plan.inputs, real=real)
    # Only after a power cycle is the first inference cold, and MLPerf firmware cannot time one.
    cold_rows = 1 if station.power and trial.handshake.abilities.times_each_inference else 0
    series = [
        Series("Cold start", Phase.COLD, timed[:1], cold_rows),
        Series("Warming up", Phase.WARMUP, timed[:1], plan.warmups),
        Series("Timing", Phase.TIMING, timed, schedule.timed_rows, schedule.timed_count),
        Series("Bursts", Phase.BURST, timed, schedule.burst_rows, schedule.burst_count),
        Series("Accuracy", Phase.ACCURACY, labelled, len(labelled)),
    ]
    return [
        replace(each, windowed=each.phase in schedule.windowed, workload=workload)
        for each in series
        if each.rows
    ]


def _expected_bytes(station: Station, plan: Plan, trial: Trial | None, series: list[Series]) -> int:
    meter, sampled_s = station.meter, _START_S + plan.idle + 2 * plan.sleep
    if trial and trial.capture_s:
        sampled_s = trial.capture_s * sum(each.rows for each in series if each.windowed)
    elif trial:
        for each in series:
            sampled_s += each.rows * (trial.row_s + (each.count - 1) * trial.inference_s)
            sampled_s += len(each.stimuli) * trial.input_s
    facts = meter.describe(zeroed=False) if meter else None
    return estimate_size_bytes(facts, sampled_s) + _ROW_BYTES * sum(each.rows for each in series)


def _run(
    recording: Recording, runner: Runner, plan: Plan, trial: Trial, series: list[Series]
) -> None:
    station = recording.station
    recording.update_setup(
        board=runner.handshake.facts,
        quiet_s=runner.quiet_s,
        window_method=runner.window_method if station.meter else None,
    )
    for each in series:
        runner.record(each)
    with station.talking_to("board"):
        stack_bytes = station.board.peak_stack_bytes()
    if memory := recording.writer.setup.memory:
        recording.update_setup(memory=replace(memory, stack_bytes=stack_bytes))
    if plan.reference_loads and runner.handshake.abilities.idles and runner.marked:
        station.begin_step("Reference loads")
        runner.record_reference_loads(trial.load_s)
    if runner.rows_without_window:
        message = (
            f"{runner.rows_without_window:,} rows could not be found in the waveform, and have no "
            "energy. Check the marker wire and the meter's cable."
        )
        station.log(message, LogKind.WARNING)
        recording.warn(message)
    # Last, since it empties the cache, and a chip that fails to wake needs a power cycle.
    if plan.sleep and station.meter and runner.handshake.abilities.sleeps:
        record_sleep(recording, plan.sleep)
