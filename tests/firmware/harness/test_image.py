import hashlib

import numpy as np
import pytest

from core.errors import InputError
from firmware.image import build_image
from firmware.targets import DEFAULT_TARGET, TARGETS, find_target
from instruments.boards.board import NoModelError
from tests.firmware.emulated import board_on, emulated_board, powered_link
from tests.firmware.harness.command import microjoule
from tests.models.builder import ModelBuilder, write_classifier, write_unsupported


@pytest.fixture
def model(tmp_path):
    return write_classifier(tmp_path / "模型 one.tflite")


@pytest.mark.parametrize(
    ("name", "flash_kib", "ram_kib"),
    [
        ("nucleo-u575zi-q", 2048, 768),
        ("B-U585I-IOT02A", 2048, 768),
        ("nucleo-u5a5zj-q", 4096, 2496),
    ],
)
def test_each_boards_image_runs_its_model_and_says_what_it_is(model, name, flash_kib, ram_kib):
    target = find_target(name)
    image = build_image(model, target)
    board = emulated_board(image.data, target=target)
    facts = board.handshake().facts
    assert facts.name == name.lower()
    assert facts.model_sha256 == hashlib.sha256(model.read_bytes()).hexdigest()
    assert facts.firmware_sha256 == image.firmware_sha256
    assert (facts.flash_capacity_bytes, facts.ram_capacity_bytes) == (
        flash_kib << 10,
        ram_kib << 10,
    )
    assert (facts.clock_hz, facts.regulator, facts.instruction_cache) == (160e6, "smps", True)
    board.load_input(np.array([5, -9, 100] + [0] * 13, np.int8))
    assert board.run(1, 0).output.argmax() == 2


def test_an_image_ends_on_a_whole_flash_word(tmp_path):
    for classes in (3, 4, 5):
        image = build_image(write_classifier(tmp_path / "m.tflite", classes=classes))
        assert len(image.data) % 16 == 0


def test_the_harness_takes_under_12_kib(model):
    assert 2000 < build_image(model).memory.harness_flash_bytes < 12 * 1024


@pytest.mark.parametrize("baud", [1_000_000, 115_200])
def test_the_baud_rate_is_set_in_the_image(model, baud):
    link = powered_link(build_image(model, baud=baud).data)
    link.activities.clear()
    board_on(link).handshake()
    wire_s = 10 * (len(link.written) + len(link.received)) / baud
    assert sum(step.duration_s for step in link.activities) == pytest.approx(wire_s, rel=0.1)


def test_a_rate_that_the_uart_cannot_make_is_refused(model):
    with pytest.raises(InputError, match="1000000 or 115200 baud, not at 921600"):
        build_image(model, baud=921_600)


def test_an_image_without_its_model_says_so(model):
    image = build_image(model).data
    with pytest.raises(NoModelError, match="damaged"):
        emulated_board(image[:-32]).handshake()


def test_a_model_too_large_for_ram_is_refused_with_the_figures_and_a_board_that_fits(tmp_path):
    builder = ModelBuilder()
    source = builder.tensor((1, 500_000), "int8", 0.1)
    builder.operator("LOGISTIC", [source], builder.tensor((1, 500_000), "int8", 1 / 256, -128))
    path = builder.write(tmp_path / "wide.tflite")
    figures = r"needs 1,[05]00,0\d\d bytes of RAM, where 7[67]\d,\d{3} are free"
    with pytest.raises(InputError, match=rf"wide.tflite does not fit.*{figures}.*nucleo-u5a5zj-q"):
        build_image(path, DEFAULT_TARGET)
    roomy = TARGETS["nucleo-u5a5zj-q"]
    board = emulated_board(build_image(path, roomy).data, target=roomy)
    assert board.handshake().inputs[0].shape == (500_000,)


def test_a_model_too_large_for_any_flash_is_refused(tmp_path):
    path = write_classifier(tmp_path / "heavy.tflite", inputs=2100, hidden=(2100,))
    with pytest.raises(InputError, match=r"4,4\d\d,\d{3} bytes of flash, where 2,0.*smaller model"):
        build_image(path)


def test_the_command_writes_the_image(model, tmp_path):
    result = microjoule("firmware", model, "--board", "b-u585i-iot02a", "-o", tmp_path / "固件.bin")
    assert (tmp_path / "固件.bin").read_bytes() == build_image(
        model, TARGETS["b-u585i-iot02a"]
    ).data
    assert "DIS_U585AI" in result.stdout


def test_the_command_refuses_bad_input_and_writes_nothing(model, tmp_path):
    before, out = model.read_bytes(), tmp_path / "out.bin"
    for arguments, message in [
        ((model, "-o", model), "must end in .bin"),
        ((model, "-o", out, "--board", "nucleo-u575"), 'Did you mean "nucleo-u575zi-q"?'),
        ((write_unsupported(tmp_path / "odd.tflite"), "-o", out), "CUMSUM"),
    ]:
        with pytest.raises(InputError, match=message):
            microjoule("firmware", *arguments)
    assert model.read_bytes() == before
    assert not out.exists()


def test_the_command_replaces_its_own_image_but_not_the_users_unasked(model, tmp_path):
    out = tmp_path / "out.bin"
    microjoule("firmware", model, "-o", out)
    microjoule("firmware", model, "-o", out, "--baud", 115_200)
    out.write_bytes(b"\0my own firmware")
    with pytest.raises(InputError, match="overwrite"):
        microjoule("firmware", model, "-o", out)
    assert out.read_bytes() == b"\0my own firmware"
    microjoule("firmware", model, "-o", out, "--overwrite")
    assert out.read_bytes() == build_image(model).data


def test_the_command_takes_a_c_array(model, tmp_path):
    source = tmp_path / "model.cc"
    source.write_text(f"unsigned char m[] = {{{', '.join(map(hex, model.read_bytes()))}}};")
    microjoule("firmware", source, "-o", tmp_path / "out.bin")
    assert (tmp_path / "out.bin").read_bytes() == build_image(model).data
