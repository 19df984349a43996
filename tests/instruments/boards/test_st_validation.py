"""The driver for ST's validation firmware: recorded bytes, a stand-in, and a real image."""

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from bench.procedures.board_model import check_model
from core.errors import BenchError
from core.workload import TensorFacts
from instruments.boards.board import BoardResetError, SilentBoardError
from instruments.boards.st_validation import StValidationBoard
from instruments.virtual.chip.st_validation import StValidationChip
from instruments.virtual.options import ValidationModel
from models.formats.loading import load_model
from models.host import HostModel, Kernels
from tests.firmware.emulated import ChipLink
from tests.instruments.boards.f429 import F429Link
from tests.st_images import st_image

# A first request and the useful part of its reply, as a real image exchanged them.
SYNC = bytes.fromhex("0b 0a 08 01 10 00 18 00 22 00 28 00").ljust(33, b"\0")
SYNC_REPLY = bytes.fromhex("8f 08 01 10 00 52 09 08 81 06 20 01 28 81 80 04")
VALUES = np.arange(100).astype(np.int8)


class LossyLink(ChipLink):
    """Loses the byte with this number, counted in one direction from the start."""

    lost_written = lost_received = None

    def write(self, data):
        super().write(self._without(data, self.lost_written, len(self.written)))

    def read(self, timeout_s):
        passed = len(self.received)
        return self._without(super().read(min(timeout_s, 0.001)), self.lost_received, passed)

    def _without(self, data, lost, passed):
        if lost is None or not 0 <= lost - passed < len(data):
            return data
        self.lost_written = self.lost_received = None
        return data[: lost - passed] + data[lost - passed + 1 :]


def powered(**model):
    link = LossyLink(StValidationChip(ValidationModel(**{"inputs": 100} | model)))
    link.power_on()
    return StValidationBoard(link, 115_200, timeout_s=1), link


def ready(**model):
    board, link = powered(**model)
    board.handshake()
    board.load_input(VALUES)
    return board, link


def test_the_driver_and_the_stand_in_exchange_the_bytes_of_a_real_image():
    board, link = powered()
    board.handshake()
    assert link.written[33:66] == SYNC
    assert link.received.removeprefix(b"\xaa").partition(b"\xaa")[2].startswith(SYNC_REPLY)


def test_the_handshake_describes_the_board_and_its_model():
    handshake = powered(signature="0x" + "AB" * 16)[0].handshake()
    facts = handshake.facts
    assert (facts.chip, facts.clock_hz, facts.instruction_cache) == ("STM32U575/585", 160e6, True)
    assert (facts.runtime, handshake.model_md5) == ("ST Edge AI 10.1.0", "ab" * 16)
    assert handshake.inputs == (TensorFacts((100,), "int8", 1 / 64, 0),)
    assert handshake.outputs == (TensorFacts((3,), "int8", 1 / 256, -128),)
    assert (handshake.weights_bytes, handshake.activations_bytes) == (108_268, 7600)


@pytest.mark.parametrize("version", [0x0300, 0x0301])
def test_latency_leaves_out_the_time_spent_reporting_layers(version):
    board, _ = ready(version=version, nodes=((0, 2_400_000), (3, 800_000)))
    plain, layers = board.run(1, 0), board.profile_layers()
    assert (plain.cycles, plain.duration_s, len(plain.layer_cycles)) == (3_200_000, 0.02, 0)
    assert (layers.cycles, layers.layer_ids) == (3_200_000, (0, 3))
    assert layers.layer_cycles.tolist() == [2_400_000, 800_000]
    assert board.peak_stack_bytes() == (1436 if version == 0x0301 else None)


@pytest.mark.parametrize(
    ("shape", "first"), [((4, 5, 5), [0, 25, 50]), ((5, 5, 4), [0, 1, 2]), ((100,), [0, 1, 2])]
)
def test_an_input_with_its_channels_first_is_sent_with_them_last(shape, first):
    board, _ = ready(channels=4)
    board.load_input(VALUES.reshape(shape))
    assert board.run(1, 0).outputs[0].tolist() == first


def test_cycles_above_32_bits_are_whole():
    assert ready(nodes=((0, 5 * 10**9),))[0].run(1, 0).cycles == 5 * 10**9


@pytest.mark.parametrize("overwritten", [False, True])
def test_an_input_is_sent_again_only_if_an_inference_may_overwrite_it(overwritten):
    board, link = ready(input_among_activations=overwritten)
    board.run(1, 0)
    link.written.clear()
    assert board.run(1, 0).outputs[0].tolist() == [0, 1, 2]
    assert len(link.written) == 33 * (6 if overwritten else 3)


@pytest.mark.parametrize("outputs", range(1, 34))
def test_a_reply_may_end_anywhere_in_a_packet(outputs):
    assert ready(outputs=outputs)[0].run(1, 0).outputs[0].tolist() == list(range(outputs))


@pytest.mark.parametrize("stray_bytes", [1, 17, 32])
def test_bytes_that_came_while_the_board_started_do_no_harm(stray_bytes):
    board, link = powered()
    link.chip.receive(bytes(stray_bytes))
    assert board.handshake().model_name == "network"


@pytest.mark.parametrize("direction", ["written", "received"])
def test_any_lost_byte_gives_an_error_and_never_a_result(direction):
    board, link = ready()
    before = len(getattr(link, direction))
    board.run(1, 0)
    for lost in range(before, len(getattr(link, direction)), 7):
        board, link = ready()
        setattr(link, f"lost_{direction}", lost)
        with pytest.raises(BenchError, match=r"byte (was|may have been) lost on the serial line"):
            board.run(1, 0)


def test_another_version_a_reset_and_silence_are_each_named():
    with pytest.raises(BenchError, match=r"version 2\.2 of ST's validation protocol.*8\.1"):
        powered(version=0x0202)[0].handshake()
    board, link = ready()
    link.power_on()
    with pytest.raises(BoardResetError):
        board.run(1, 0)
    link.chip.power_off()
    with pytest.raises(SilentBoardError, match="ST's Validation application at 115,200 baud"):
        board.handshake()


@pytest.mark.st_images
def test_a_public_image_gives_the_hosts_outputs_and_proves_its_model(tmp_path):
    elf, model = st_image("STM32F429I-DISC1.elf"), st_image("mobilenet_v2_0.35_128_fft_int8.tflite")
    with elf.open("rb") as file:
        (delay,) = ELFFile(file).get_section_by_name(".symtab").get_symbol_by_name("HAL_Delay")
    board = StValidationBoard(F429Link(elf.read_bytes(), delay["st_value"]), 115_200, 1)
    handshake = board.handshake()
    check_model(handshake, load_model(model).facts)
    (tmp_path / "other.tflite").write_bytes(model.read_bytes() + bytes(4))
    with pytest.raises(BenchError, match="another model: its signature begins b929379f2a07"):
        check_model(handshake, load_model(tmp_path / "other.tflite").facts)
    host, seen = HostModel(model, Kernels.DELEGATE), set()
    for block in (1, 16, 32):
        coarse = np.random.default_rng(block).integers(0, 256, (128 // block,) * 2 + (3,), np.uint8)
        picture = coarse.repeat(block, 0).repeat(block, 1)
        board.load_input(picture)
        first, again = board.run(1, 0), board.run(1, 0)
        assert (
            first.outputs[0] == again.outputs[0] == pytest.approx(host.run((picture,))[0], abs=0.01)
        )
        seen.add(first.outputs[0].item())
    assert len(seen) > 1
    layers = board.profile_layers()
    assert (len(layers.layer_ids), layers.cycles) == (67, pytest.approx(first.cycles, rel=0.01))
    assert 500 < board.peak_stack_bytes() < 2000
