"""Firmware images as toolchains write them: raw binaries, Intel HEX and ELF files."""

import io
import struct
from pathlib import Path

from core.errors import InputError
from core.files import read_bytes
from firmware.targets import FLASH_ADDRESS, RAM_ADDRESS, TARGETS, Target

ERASED = b"\xff"

_LARGEST_FLASH_BYTES = max(target.flash_bytes for target in TARGETS.values())
_MAX_FILE_BYTES = 256 * 2**20  # An ELF file also holds its debug information.


def read_image(path: Path) -> bytes:
    """The contents of flash, from its start. Raises InputError unless one of our boards runs it."""
    data = read_bytes(path, _MAX_FILE_BYTES)
    try:
        if data.startswith(b"\x7fELF"):
            data = join_segments(elf_segments(data))
        elif data.startswith(b":"):
            data = join_segments(_hex_segments(data))
        smallest_target(data)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    return data


def smallest_target(image: bytes) -> Target:
    """The first board that can hold the image. Raises ValueError if none can."""
    *smaller, largest = TARGETS.values()
    for target in smaller:
        try:
            check_image(image, target)
        except ValueError:
            continue
        return target
    check_image(image, largest)
    return largest


def check_image(image: bytes, target: Target) -> None:
    if len(image) > target.flash_bytes:
        raise ValueError(f"The image is larger than the {target.flash_bytes:,} B flash.")
    stack_top, entry = struct.unpack("<II", image[:8].ljust(8))
    if not (
        RAM_ADDRESS < stack_top <= RAM_ADDRESS + target.chip.ram_bytes
        and FLASH_ADDRESS < entry < FLASH_ADDRESS + len(image)
    ):
        raise ValueError(
            "The file is not a firmware image for this STM32U5: it must begin at "
            f"0x{FLASH_ADDRESS:08X} with its vector table, and be built with TrustZone off."
        )


def elf_segments(data: bytes) -> dict[int, bytes]:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        segments = ELFFile(io.BytesIO(data)).iter_segments("PT_LOAD")
        return {segment["p_paddr"]: segment.data() for segment in segments if segment["p_filesz"]}
    except ELFError as error:
        raise ValueError(f"The ELF file is damaged: {error}.") from error


def join_segments(segments: dict[int, bytes]) -> bytes:
    image = bytearray()
    for address, data in sorted(segments.items()):
        offset = address - FLASH_ADDRESS
        if not 0 <= offset <= _LARGEST_FLASH_BYTES - len(data):
            raise ValueError(
                f"It has contents at 0x{address:08X}, outside the flash of an STM32U5 with "
                "TrustZone off."
            )
        image += ERASED * (offset - len(image))
        image[offset : offset + len(data)] = data
    return bytes(image)


def _hex_segments(data: bytes) -> dict[int, bytes]:
    from intelhex import IntelHex, IntelHexError

    try:
        records = IntelHex(io.StringIO(data.decode("latin-1")))
    except IntelHexError as error:
        raise ValueError(f"The HEX file is damaged: {error}.") from error
    return {start: records.gets(start, stop - start) for start, stop in records.segments()}
