"""The boards that the prebuilt firmware runs on, and the settings that it offers."""

from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError, suggest

FLASH_ADDRESS = 0x0800_0000
RAM_ADDRESS = 0x2000_0000
DEFAULT_BAUD = 1_000_000
BAUDS = (DEFAULT_BAUD, 115_200)
FAST_BAUDS = (8_000_000, 4_000_000, 2_000_000)  # For large inputs, if the line carries them.
CLOCKS_HZ = (160_000_000, 80_000_000, 48_000_000, 24_000_000, 16_000_000)


@dataclass(frozen=True)
class Chip:
    name: str
    device_id: int  # DBGMCU_IDCODE, bits 11:0.
    ram_bytes: int  # The contiguous SRAM.


@dataclass(frozen=True)
class Target:
    name: str
    chip: Chip
    flash_bytes: int
    drive_label: str  # Of the ST-LINK's drive.

    @property
    def elf_path(self) -> Path:
        """The prebuilt harness and built-in runtime, linked for this board's memory."""
        return Path(__file__).parent / "prebuilt" / f"{self.name}.elf"


_U575 = Chip("STM32U575/585", 0x482, 768 * 1024)
_U5A5 = Chip("STM32U595/5A5", 0x481, 2496 * 1024)
CHIPS = {chip.device_id: chip for chip in (_U575, _U5A5)}

TARGETS = {
    target.name: target
    for target in (
        Target("nucleo-u575zi-q", _U575, 2 * 2**20, "NOD_U575ZI"),
        Target("b-u585i-iot02a", _U575, 2 * 2**20, "DIS_U585AI"),
        Target("nucleo-u5a5zj-q", _U5A5, 4 * 2**20, "NOD_U5A5ZJ"),
    )
}
DEFAULT_TARGET = TARGETS["nucleo-u575zi-q"]
APPLICATION_ELF_PATH = DEFAULT_TARGET.elf_path.with_name("sensor-node.elf")  # From example/.


def find_target(name: str) -> Target:
    """The board of this name, in any letter case."""
    target = TARGETS.get(name.strip().lower())
    if target is None:
        raise InputError(
            f'There is no prebuilt firmware for a board named "{name}". {suggest(name, TARGETS)} '
            f"The boards are {', '.join(TARGETS)}; for any other, use `microjoule harness`."
        )
    return target
