"""What the bench relies on in every board driver, over a loopback socket."""

import socket
import threading
from contextlib import closing, suppress
from itertools import pairwise

import numpy as np
import pytest

from core.errors import BenchError, InputError
from firmware.image import build_image
from firmware.messages import ReferenceLoad
from instruments.boards.board import (
    BoardResetError,
    MarkerStyle,
    OperatingPoint,
    SilentBoardError,
)
from instruments.boards.connect import open_board
from instruments.drivers import BOARDS
from instruments.links.ports import Ports
from instruments.links.replay import Replay
from instruments.links.traffic import Transcript
from instruments.virtual.chip.activity import Work
from instruments.virtual.chip.chip import EmulatedChip
from instruments.virtual.chip.mlperf import MlperfChip
from instruments.virtual.chip.st_validation import StValidationChip
from instruments.virtual.options import ValidationModel
from tests.models.builder import write_classifier


class ServedChip:
    """A chip behind a loopback port, for one connection."""

    def __init__(self, chip, protocol):
        self.chip, self.protocol = chip, protocol
        self.activities = []
        self.transcript = Transcript()
        self._lock = threading.Lock()
        with socket.create_server(("127.0.0.1", 0)) as server:
            self.url = f"socket://127.0.0.1:{server.getsockname()[1]}"
            self.board = open_board(Ports(self.transcript.add), self.url, protocol, timeout_s=10)
            self._connection, _ = server.accept()
        self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def power_on(self):
        with self._lock:
            self._play(self.chip.power_on())

    def unplug(self):
        self._connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.board.close()
        self._thread.join()
        self._connection.close()

    def _serve(self):
        with suppress(OSError):
            while data := self._connection.recv(4096):
                with self._lock:
                    self._play(self.chip.receive(data))

    def _play(self, activities):
        self.activities += activities
        self._connection.sendall(b"".join(activity.sent for activity in activities))


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return build_image(write_classifier(tmp_path_factory.mktemp("model") / "m.tflite", 100)).data


@pytest.fixture(params=["microjoule", "mlperf performance", "mlperf energy", "st-validation"])
def served(request, image):
    if request.param == "microjoule":
        chip = EmulatedChip()
        chip.program(image)
    elif request.param == "st-validation":
        chip = StValidationChip(ValidationModel(inputs=100))
    else:
        chip = MlperfChip(classes=3, energy_mode=request.param.endswith("energy"))
    with closing(ServedChip(chip, request.param.split()[0])) as served:
        yield served


def input_of_class(index):
    return (np.arange(100) == index).astype(np.int8) * np.int8(100) - np.int8(10)


def started(served):
    served.power_on()
    handshake = served.board.handshake()
    served.board.load_input(input_of_class(0))
    served.activities.clear()
    return handshake


def test_each_input_gets_its_own_output(served):
    handshake = started(served)
    assert handshake.facts.protocol == served.protocol
    for index in (2, 0, 1):
        served.board.load_input(input_of_class(index))
        output = served.board.run(1, 1e-3).output
        assert (output.argmax(), output.shape, output.dtype) == (
            index,
            (3,),
            handshake.outputs[0].dtype,
        )


@pytest.mark.parametrize("count", [1, 6])
def test_a_runs_time_and_marker_are_as_the_handshake_says(served, count):
    handshake = started(served)
    run = served.board.run(count, 1e-3)
    true_s = sum(step.duration_s for step in served.activities if step.state.work is Work.INFERENCE)
    levels = [step.state.marker for step in served.activities]
    falls = sum(before and not after for before, after in pairwise(levels))
    pulses = {MarkerStyle.HIGH: 1, MarkerStyle.LOW_PULSES: 2}
    assert (run.count, falls) == (count, pulses.get(handshake.marker, 0))
    if handshake.marker is MarkerStyle.LOW_PULSES:
        assert true_s == pytest.approx(count * 0.029)  # Only the wall clock could time it.
    else:
        assert run.duration_s == pytest.approx(true_s, abs=handshake.timing_error_s + 1e-7)


def test_a_run_needs_an_input_and_a_count(served):
    served.power_on()
    served.board.handshake()
    with pytest.raises(BenchError, match="no input"):
        served.board.run(1, 0)
    with pytest.raises(InputError, match="not 0"):
        served.board.run(0, 0)


def test_only_a_powered_board_answers(served):
    assert not served.board.answers(0.05)
    served.power_on()
    assert served.board.answers(10)


def test_what_a_board_said_before_its_power_went_is_no_answer(served):
    served.power_on()
    served.chip.power_off()
    assert not served.board.answers(0.05)


def test_a_reset_fails_the_run_and_a_new_handshake_recovers(served):
    started(served)
    served.power_on()
    with pytest.raises(BoardResetError):
        served.board.run(1, 0)
    served.board.handshake()
    served.board.load_input(input_of_class(1))
    assert served.board.run(1, 0).output.argmax() == 1


def test_a_pulled_cable_is_a_bench_error(served):
    started(served)
    served.unplug()
    with pytest.raises(BenchError, match="was lost"):
        served.board.run(1, 0)


def test_settings_and_loads_work_or_are_refused_as_declared(served):
    board = served.board
    if started(served).abilities.takes_settings:
        assert board.configure(OperatingPoint(48e6)).clock_hz == 48e6
        assert board.run_load(ReferenceLoad.SLEEP, 0.5, 0) == 0.5
        assert board.peak_stack_bytes() > 0
    else:
        with pytest.raises(InputError, match="fixes its clock"):
            board.configure(OperatingPoint(48e6))
        with pytest.raises(InputError, match="no reference loads"):
            board.run_load(ReferenceLoad.SLEEP, 0.5, 0)
        assert board.peak_stack_bytes() is None
        with pytest.raises(InputError, match="cannot be told to sleep"):
            board.sleep(0.01)


def test_logged_traffic_replays_to_the_same_result(served):
    handshake = started(served)
    run = served.board.run(2, 0)
    replay = Replay(served.transcript.exchanges)
    board = open_board(replay, served.url, served.protocol)
    assert board.handshake() == handshake
    board.load_input(input_of_class(0))
    replayed = board.run(2, 0)
    assert replayed.outputs[0].tolist() == run.outputs[0].tolist()
    assert handshake.marker is MarkerStyle.LOW_PULSES or replayed.duration_s == run.duration_s
    assert not replay.unplayed()


@pytest.mark.parametrize("protocol", BOARDS)
def test_a_silent_board_is_named_with_what_to_check(protocol):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"socket://127.0.0.1:{server.getsockname()[1]}"
        with (
            closing(open_board(Ports(), url, protocol, timeout_s=0.02)) as board,
            pytest.raises(SilentBoardError, match=f"{url} does not answer.*powered.*baud"),
        ):
            board.handshake()
