import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from firmware.frames import encode_frame
from firmware.image import build_image
from firmware.messages import Kind, Request, pack_words
from firmware.targets import DEFAULT_TARGET
from instruments.simulated import is_simulated
from instruments.virtual.chip.activity import Work
from instruments.virtual.chip.bus import Bus, ChipError
from instruments.virtual.chip.chip import EmulatedChip
from instruments.virtual.chip.core import Core
from instruments.virtual.chip.machine import ChipOptions
from tests.firmware.emulated import board_on, powered_link
from tests.models.builder import write_classifier

HELLO = encode_frame(Request(Kind.HELLO, 1).pack())


@pytest.fixture
def image(tmp_path):
    return build_image(write_classifier(tmp_path / "m.tflite"))


def sent(activities):
    return b"".join(activity.sent for activity in activities)


def bare_image(code):
    return struct.pack("<II", 0x2000_1000, 0x0800_0009) + code + bytes(4)


def test_a_chip_is_silent_when_off_or_blank():
    chip = EmulatedChip()
    assert (chip.receive(HELLO), chip.state.work) == ([], Work.OFF)
    assert (chip.power_on(), chip.receive(HELLO), chip.state.work) == ([], [], Work.SLEEP)


def test_a_new_image_runs_from_the_next_reset_and_survives_a_power_cycle(image, tmp_path):
    other = build_image(write_classifier(tmp_path / "other.tflite", classes=5))
    link = powered_link(image.data)
    board = board_on(link)
    link.chip.program(other.data)
    assert board.handshake().facts.model_sha256 == image.model.sha256
    for _ in range(2):
        link.chip.power_off()
        link.power_on()
        facts = board.handshake().facts
        assert facts.model_sha256 == other.model.sha256
    assert is_simulated(facts)


@pytest.mark.parametrize("data", [b"", b"not an image", bare_image(bytes(2**21))], ids=len)
def test_what_is_no_image_for_this_chip_is_refused(data):
    with pytest.raises(ValueError, match=r"not a firmware image|larger than"):
        EmulatedChip().program(data)


def test_a_request_may_come_a_byte_at_a_time(image):
    chip = powered_link(image.data).chip
    whole = sent(chip.receive(HELLO))
    assert b"".join(sent(chip.receive(bytes([byte]))) for byte in HELLO) == whole != b""


def test_a_core_that_is_too_slow_for_its_uart_loses_bytes(image):
    link = powered_link(image.data, cycles_per_instruction=200)
    damaged = encode_frame(bytes([Kind.NOTICE, 0, 0, 1]))
    long_hello = encode_frame(Request(Kind.HELLO, 1, b"\1" * 200).pack())
    assert sent(link.chip.receive(long_hello) + link.chip.receive(b"\0")) == damaged


def test_switching_off_ends_a_run_that_is_being_emulated(image):
    link = powered_link(image.data)
    board = board_on(link)
    board.handshake()
    board.load_input(np.zeros(16, np.int8))
    endless = encode_frame(Request(Kind.INFER, 9, pack_words(2**31, 0, 0)).pack())
    with ThreadPoolExecutor() as pool:
        running = pool.submit(link.chip.receive, endless)
        with pytest.raises(TimeoutError):
            running.result(0.05)
        link.chip.power_off()
        assert running.result(60) == []
    assert link.chip.state.work is Work.OFF


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("30bf", "nothing to wake it"),  # wfi
        ("4ff08040 0068", "0x40000000, where no register is modelled"),  # A load from there.
        ("4ff04050 0060", "Invalid memory write"),  # A store to 0x30000000.
        ("00de", "near 0x08000008"),  # udf
    ],
)
def test_a_crash_is_reported_once_and_leaves_the_chip_silent(code, complaint):
    chip = EmulatedChip(ChipOptions(strict=True))
    chip.program(bare_image(bytes.fromhex(code)))
    with pytest.raises(ChipError, match=complaint):
        chip.power_on()
    assert chip.receive(HELLO) == []


def test_a_conditional_load_from_a_new_page_does_not_make_later_code_conditional():
    code = (
        "4ff00051"  # mov.w r1, #0x20000000
        "4ff08042"  # mov.w r2, #0x40000000
        "0020 0028"  # movs r0, #0; cmp r0, #0
        "08bf 0b68"  # it eq; ldreq r3, [r1]
        "0128 ffe7"  # cmp r0, #1; b to the next instruction
        "2a20 1060"  # movs r0, #42; str r0, [r2]
        "30bf"  # wfi
    )
    bus, written = Bus(), []
    bus.writers[0x4000_0000] = written.append
    Core(DEFAULT_TARGET, bare_image(bytes.fromhex(code)), bus).run(100)
    assert written == [42]
