"""The port's registers against ST's SVD file."""

import lzma
import re
from xml.etree import ElementTree

import pytest

from tools.build_firmware import FIRMWARE

PORT = FIRMWARE / "ports" / "stm32u5"
HEADER = (PORT / "mj_stm32u5.h").read_text("utf-8")
ARM_BLOCKS = ("SYST", "NVIC", "SCB", "DCB", "DWT")  # The core's own, which ST's file leaves out.


@pytest.fixture(scope="module")
def svd(public_data):
    with lzma.open(public_data / "STM32U575.svd.xz") as file:
        blocks = ElementTree.parse(file).iter("peripheral")
    return {block.findtext("name").upper(): block for block in blocks}


def definitions(svd, block_name):
    """Every register's address and field's bits, under the names that the header gives them."""
    block = svd[block_name]
    base = int(block.findtext("baseAddress"), 0)
    found = {}
    for register in svd[block.get("derivedFrom", block_name).upper()].iter("register"):
        name = re.sub(
            r"^(RCC|PWR|FLASH|ICACHE|GPIO|DBGMCU)_|_enabled$", "", register.findtext("name")
        )
        address = base + int(register.findtext("addressOffset"), 0)
        found[f"{block_name}_{name}"] = f"REGISTER(0x{address:08X})"
        for field in register.iter("field"):
            lowest, width = (int(field.findtext(tag), 0) for tag in ("bitOffset", "bitWidth"))
            found[f"{block_name}_{name}_{field.findtext('name')}"] = f"BITS({lowest}, {width})"
    return found


def test_every_address_and_bit_is_as_in_the_svd(svd):
    ours = dict(re.findall(r"(?m)^#define (\w+) ((?:REGISTER|BITS)\(.*\))$", HEADER))
    ours = {name: text for name, text in ours.items() if not name.startswith(ARM_BLOCKS)}
    theirs = {}
    for block in {name.split("_")[0] for name in ours}:
        theirs |= definitions(svd, block)
    assert len(ours) > 80
    assert ours == {name: theirs.get(name) for name in ours}


@pytest.mark.parametrize("block", ["USART1", "RTC"])
def test_an_interrupt_is_as_in_the_svd(svd, block):
    number = int(svd[block].findtext("interrupt/value"), 10)
    assert f"#define {block}_IRQ {number}u" in HEADER


def test_no_source_has_an_address_of_its_own():
    sources = [*PORT.glob("*.c"), *(FIRMWARE / "standalone").glob("*.c")]
    assert len(sources) == 5
    for source in sources:
        assert not re.search(r"REGISTER\(|BITS\(|0x[4E][0-9A-F]{7}", source.read_text("utf-8"))
