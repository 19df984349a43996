"""Firmware that is not ours: interrupts, idle loops, timers, the CRC unit and what is missing."""

import zlib
from pathlib import Path

import pytest
from intelhex import IntelHex

from core.errors import InputError
from firmware.image_files import read_image
from firmware.targets import DEFAULT_TARGET
from instruments.virtual.chip.activity import ChipActivity, ChipState, Work
from instruments.virtual.chip.bus import ChipError
from instruments.virtual.chip.pins import with_transmit_line
from tests.firmware.emulated import powered_link
from tools.build_firmware import FIRMWARE, compile_objects, link

SOURCE = Path(__file__).with_name("hal_like.c")


@pytest.fixture(scope="module", params=["interrupts on USART1", "polls LPUART1"])
def elf(request, tmp_path_factory):
    out, second = tmp_path_factory.mktemp("hal"), "LPUART1" in request.param
    flags = ["-O1", f"-DPOLLED={second:d}", f"-DLOW_POWER_UART={second:d}"]
    return link(compile_objects("user", [SOURCE], [], flags, out), DEFAULT_TARGET, FIRMWARE, out)


def answer(link, letter):
    link.write(letter.encode())
    return int.from_bytes(link.read(1), "little")


def test_delays_and_timers_agree_and_bytes_take_their_time(elf):
    named = []
    link = powered_link(read_image(elf), on_unmodelled=named.append)
    assert 48_500 <= answer(link, "d") <= 50_100
    assert answer(link, "b") in (5, 6)
    assert answer(link, "l") in (9, 10)
    byte_s = {activity.byte_s for activity in link.activities if activity.sent}
    assert list(byte_s) == [pytest.approx(10 / 9600, rel=0.001)]
    assert (link.chip.state.work, named) == (Work.LOOP, [])


def test_the_crc_unit_gives_the_published_check_values(elf):
    link = powered_link(read_image(elf))
    assert answer(link, "c") == 0x0376E6E7  # CRC-32/MPEG-2 of "123456789".
    assert answer(link, "z") == zlib.crc32(b"123456789") ^ 0xFFFF_FFFF


@pytest.mark.parametrize(
    ("letter", "complaint"),
    [
        ("i", "endless loop.*not modelled: I2C1, a flag of I2C1 that it waits for"),
        ("s", "SVC.*RTOS"),
    ],
)
def test_what_is_not_modelled_is_named(elf, letter, complaint):
    link = powered_link(read_image(elf))
    with pytest.raises(ChipError, match=complaint):
        answer(link, letter)


def test_the_strict_rules_would_refuse_it(elf):
    with pytest.raises(ChipError, match="no register is modelled"):
        powered_link(read_image(elf), strict=True)


def test_the_three_formats_give_one_image(elf, tmp_path):
    image = read_image(elf)
    (tmp_path / "a.bin").write_bytes(image)
    records = IntelHex()
    records.puts(0x0800_0000, image)
    records.write_hex_file(tmp_path / "a.hex", eolstyle="CRLF")
    assert read_image(tmp_path / "a.bin") == read_image(tmp_path / "a.hex") == image


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b":020000040C00EE\n:0100000000FF\n:00000001FF\n", "0x0C000000.*TrustZone off"),
        (b":0100000000AA\n", "HEX file is damaged"),
        (b"\x7fELF\x01\x01" + bytes(20), "ELF file is damaged"),
        (b"int main() {}", "not a firmware image"),
    ],
)
def test_a_file_that_cannot_boot_is_refused(tmp_path, data, complaint):
    (tmp_path / "image").write_bytes(data)
    with pytest.raises(InputError, match=complaint):
        read_image(tmp_path / "image")


def test_the_transmit_line_carries_each_bit():
    idle = ChipState(Work.LOOP)
    played = with_transmit_line([ChipActivity(3, idle), ChipActivity(10, idle, b"\x0d", 10)])
    levels = [int(a.state.marker) for a in played for _ in range(round(a.duration_s))]
    assert levels == [1, 1, 1, 0, 1, 0, 1, 1, 0, 0, 0, 0, 1]
    assert b"".join(activity.sent for activity in played) == played[-1].sent == b"\x0d"
