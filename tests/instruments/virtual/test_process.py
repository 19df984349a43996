"""The whole virtual bench in its own process, through the production drivers."""

import pickle
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import psutil
import pytest

from core.equipment import BoardFacts, Identity, MeterFacts, RailFacts
from core.errors import BenchError, InputError
from firmware.image import build_image
from firmware.targets import DEFAULT_TARGET
from instruments.boards.board import BoardResetError, OperatingPoint, SilentBoardError
from instruments.boards.connect import open_board
from instruments.boards.flashing import flash
from instruments.connect import open_meter, open_supply
from instruments.links.ports import Ports
from instruments.manual_steps import ManualStep
from instruments.simulated import is_simulated
from instruments.supplies.supply import Rail
from instruments.virtual.bench import start_virtual_bench
from instruments.virtual.options import Calibration, Fault, MeterKind, SupplyKind, VirtualOptions
from tests.instruments.rig import eventually, joined
from tests.models.builder import write_classifier

RAIL = Rail(3.3, 0.1)
QUIET_S = 0.001


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.tflite"
    return build_image(write_classifier(path, hidden=(256, 256)))


def power_up(stack, bench):
    meter = bench.meter and stack.enter_context(closing(open_meter(bench.meter, Ports())))
    supply = stack.enter_context(closing(open_supply(bench.supply, Ports(), bench, meter)))
    board = stack.enter_context(closing(open_board(Ports(), bench.board_port, timeout_s=10)))
    supply.switch_off()
    supply.configure(RAIL)
    supply.switch_on()
    return supply, meter, board


def prepare(board):
    facts = board.handshake().facts
    board.configure(OperatingPoint())
    board.load_input(np.zeros(16, np.int8))
    return facts


def window_energy_j(current_a, marker, facts):
    """The window, plus the quiet time after it above idle."""
    current_a = current_a.astype(float)
    power_w = current_a * (RAIL.voltage_v - facts.burden_ohm * current_a)
    start, stop = np.flatnonzero(np.diff(marker))[:2] + 1
    tail = round(0.8 * QUIET_S * facts.rate_hz)
    idle_w = power_w[start - tail : start - 1].mean()
    return (power_w[start : stop + tail].sum() - idle_w * tail) / facts.rate_hz


@pytest.mark.parametrize(
    "supply_kind", [SupplyKind.DP800, pytest.param(SupplyKind.METER, marks=pytest.mark.slow)]
)
def test_streamed_energy_of_real_firmware_is_the_truth(image, supply_kind):
    options = VirtualOptions(supply=supply_kind, calibration=Calibration.EXACT, image=image.data)
    with start_virtual_bench(options) as bench, ExitStack() as stack:
        supply, meter, board = power_up(stack, bench)
        meter.start(RAIL.voltage_v)
        board_facts = prepare(board)
        run = board.run(20, QUIET_S)
        blocks = []

        def has_pulse_and_tail():
            blocks.extend(filter(None, [meter.read(0.1)]))
            marker = joined(blocks).marker if blocks else np.zeros(1)
            return marker.any() and not marker[-200:].any()

        eventually(has_pulse_and_tail)
        meter.stop()
        samples, facts = joined(blocks), meter.describe(zeroed=False)
        (truth,) = bench.true_pulses()
        rail = bench.true_rail()

    assert window_energy_j(samples.current_a, samples.marker, facts) == pytest.approx(
        truth.energy_j, rel=0.003
    )
    assert truth.duration_s == pytest.approx(run.window_cycles / 160e6, rel=1e-3)
    assert truth.energy_j / truth.duration_s == pytest.approx(0.023, rel=0.1)
    assert len(truth.layer_energies_j) == len(run.layer_cycles)
    assert rail.highest_voltage_v == pytest.approx(3.3)
    assert not rail.other_channels_touched
    assert all(map(is_simulated, (supply.identity, facts, board_facts)))


def test_scope_energy_is_the_truth_once_zeroed(image):
    options = VirtualOptions(meter=MeterKind.SCOPE, image=image.data)
    with start_virtual_bench(options) as bench, ExitStack() as stack:
        _, scope, board = power_up(stack, bench)
        prepare(board)
        duration_s = board.run(20, QUIET_S).window_cycles / 160e6
        scope.configure(duration_s + 2 * QUIET_S, QUIET_S, RAIL.voltage_v, RAIL.current_limit_a)
        scope.fit_range(lambda: board.run(20, QUIET_S))

        def capture(trigger):
            scope.arm()
            trigger()
            assert scope.wait(30)
            return scope.fetch()

        bench.ask(ManualStep.SHORT_PROBE_TIPS)
        zero_a = capture(scope.force).current_a.mean()
        bench.ask(ManualStep.RESTORE_PROBE_TIPS)
        samples = capture(lambda: board.run(20, QUIET_S))
        facts, truth = scope.describe(zeroed=True), bench.true_pulses()[-1]

    assert abs(zero_a) > 50e-6
    assert window_energy_j(samples.current_a - zero_a, samples.marker, facts) == pytest.approx(
        truth.energy_j, rel=0.01
    )
    assert is_simulated(facts)


def test_board_is_flashed_through_its_drive_and_suffers_its_faults(image):
    with start_virtual_bench(VirtualOptions(meter=MeterKind.NONE)) as bench, ExitStack() as stack:
        bench = pickle.loads(pickle.dumps(bench))
        with pytest.raises(BenchError, match="no power"):
            flash(image.data, DEFAULT_TARGET, bench.drive)
        supply, _, board = power_up(stack, bench)
        assert not board.answers(0.05)
        with pytest.raises(BenchError, match="not a firmware image"):
            flash(b"a text file", DEFAULT_TARGET, bench.drive)
        flash(image.data, DEFAULT_TARGET, bench.drive)
        assert prepare(board).model_sha256 == image.model.sha256

        bench.inject(Fault.DAMAGED_REPLY)
        assert board.run(1, QUIET_S).cycles > 0
        assert len(bench.true_pulses()) == 1

        bench.inject(Fault.CHANGED_SETPOINT)
        assert supply.read_status().voltage_setpoint_v == 2.97

        bench.inject(Fault.BOARD_RESET)
        with pytest.raises(BoardResetError):
            board.run(1, QUIET_S)

        supply.switch_off()
        assert not board.answers(0.05)
        bench.inject(Fault.OUTPUT_LEFT_ON)
        bench.inject(Fault.TRIP)
        assert supply.read_status().tripped
        bench.clear(Fault.TRIP)
        assert not supply.read_status().tripped
        assert not bench.true_rail().output_on

        bench.inject(Fault.BACK_POWERING)
        board.handshake()
        assert supply.read_status().voltage_v > 2

        bench.inject(Fault.BOARD_UNPLUGGED)
        with pytest.raises(BenchError, match="connection to"):
            board.handshake()
        bench.clear(Fault.BOARD_UNPLUGGED)
        bench.inject(Fault.SILENT_BOARD)
        silent = open_board(Ports(), bench.board_port, timeout_s=0.05)
        with closing(silent), pytest.raises(SilentBoardError):
            silent.handshake()
        bench.clear(Fault.SILENT_BOARD)
        with closing(open_board(Ports(), bench.board_port, timeout_s=10)) as replugged:
            assert replugged.handshake().facts.model_sha256 == image.model.sha256


def test_real_equipment_is_not_taken_for_simulated():
    real = Identity("RIGOL TECHNOLOGIES", "DP832", "DP8C164750001")
    board = BoardFacts(name="nucleo-u575zi-q", chip_uid="0" * 24)
    assert not is_simulated(None, real, RailFacts(3.3), MeterFacts(real, 1e5), board)


@pytest.mark.slow
def test_mlperf_stand_in_says_that_it_is_simulated():
    options = VirtualOptions(MeterKind.NONE, SupplyKind.NONE, mlperf_model="kws01")
    with (
        start_virtual_bench(options) as bench,
        closing(open_board(Ports(), bench.board_port, "mlperf", timeout_s=10)) as board,
    ):
        assert is_simulated(board.handshake().facts)


@pytest.mark.slow
def test_an_image_that_cannot_be_flashed_stops_the_start():
    with pytest.raises(InputError, match="not a firmware image"):
        start_virtual_bench(VirtualOptions(image=b"nonsense")).__enter__()


def test_bench_dies_with_its_parent_and_leaves_no_folder():
    script = (
        "from instruments.virtual.bench import start_virtual_bench\n"
        "from instruments.virtual.options import VirtualOptions\n"
        "import sys\n"
        "with start_virtual_bench(VirtualOptions()) as bench:\n"
        "    print(bench.drive, 'unicorn' in sys.modules, sep='\\n', flush=True)\n"
        "    input()\n"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as parent:
        drive = Path(parent.stdout.readline().strip())
        assert parent.stdout.readline() == "False\n"
        children = psutil.Process(parent.pid).children()
        assert drive.is_dir()
        parent.kill()

    def has_ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert children
    eventually(lambda: all(map(has_ended, children)))
    assert not drive.parent.exists()
