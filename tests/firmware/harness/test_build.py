import re
import shutil

import pytest

from firmware.image import read_program
from firmware.targets import DEFAULT_TARGET, TARGETS
from instruments.virtual.chip.bus import ChipError
from tests.firmware.emulated import emulated_board, powered_link
from tools.build_firmware import FIRMWARE, build_images, compile_objects, link


def start_sleep_and_overrun(image):
    board = emulated_board(image)
    board.handshake()
    board.sleep(0.01)
    powered_link(image, cycles_per_instruction=200).write(b"\1" * 100)


@pytest.mark.slow
def test_the_committed_images_rebuild_byte_for_byte_from_another_path(tmp_path):
    elsewhere = tmp_path / "另一个 checkout" / "firmware"
    shutil.copytree(FIRMWARE, elsewhere, ignore=shutil.ignore_patterns("prebuilt", "__pycache__"))
    rebuilt = build_images(elsewhere)
    stale = [path.name for path, elf in rebuilt.items() if elf != path.read_bytes()]
    assert len(rebuilt) == len(TARGETS) + 1
    assert not stale, "Run `python -m tools.build_firmware`, and commit firmware/prebuilt."


@pytest.mark.parametrize(
    ("step", "replacement", "complaint"),
    [
        ("mj_port_enable(&RCC_AHB3ENR, RCC_AHB3ENR_PWREN);", "", "before PWREN"),
        ("PWR_DBPR |= PWR_DBPR_DBP;\n    wait_until_set(&PWR_DBPR, PWR_DBPR_DBP);", "", "DBP"),
        ("MAX_WAIT_STATES 4u", "MAX_WAIT_STATES 3u", "160 MHz with 3 flash wait states"),
        ("1, RANGE_1", "1, RANGE_2", "160 MHz in voltage range 2"),
        ("return wait_until_set(&RCC_CR, RCC_CR_PLL1RDY);", "return true;", "PLL1, which is not"),
        ("BOOSTER_INPUT_BY_4 = 2", "BOOSTER_INPUT_BY_4 = 0", "booster's clock"),
        ("PLL1N, 10 - 1", "PLL1N, 5 - 1", "VCO"),
        ("USART1_CR3 = 0;", "USART1_CR3 = 1u << 12;", "bypasses the receiver's FIFO"),
        ("USART1_ICR = USART1_ICR_ORECF;", "", "overrun flag was left set"),
        ("RCC_SRDAMR |= RCC_SRDAMR_RTCAPBAMEN;", "", "its bit in SRDAMR"),
        ("RTC_WPR = RTC_SECOND_KEY;", "", "while it was locked"),
        ("NVIC_ISER0 = RTC_IRQ_BIT;", "", "no wake-up timer"),
        ("DBGMCU_CR_DBG_STOP | DBGMCU_CR_DBG_STANDBY", "DBGMCU_CR_DBG_STOP", "a debugger's bits"),
        ("FLASH_ACR &= ~FLASH_ACR_PRFTEN;", "", "erratum 2.2.26"),
        ("mj_port_set_cache(false);       /*", "/*", "erratum 2.2.11"),
        ("RCC_CR &= ~(RCC_CR_PLL2ON |", "RCC_CR |= (", "erratum 2.2.5"),
        ("FULL_ACCESS 3u", "FULL_ACCESS 0u", "floating-point unit was never enabled"),
    ],
)
def test_the_emulator_refuses_a_port_with_one_step_wrong(
    harness_objects, probe_objects, tmp_path, step, replacement, complaint
):
    port = FIRMWARE / "ports" / "stm32u5"
    sources = [*port.glob("*.c"), FIRMWARE / "standalone" / "startup.c"]
    (source,) = (path for path in sources if step in path.read_text("utf-8"))
    broken = tmp_path / source.name
    broken.write_text(source.read_text("utf-8").replace(step, replacement), "utf-8")
    group = "harness" if source.parent == port else "standalone"
    objects = compile_objects(group, [broken], [FIRMWARE / "harness", port], ["-O2"], tmp_path)
    objects += [built for built in harness_objects if built.name != objects[0].name]
    elf = link(objects + probe_objects, DEFAULT_TARGET, FIRMWARE, tmp_path)
    with pytest.raises(ChipError, match=re.escape(complaint)):
        start_sleep_and_overrun(read_program(elf).code)
