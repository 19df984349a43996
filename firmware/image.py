"""Joins a prebuilt image and a compiled model, so that users need no compiler."""

import hashlib
import struct
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from core.errors import InputError
from core.workload import MemoryFacts, ModelFacts
from firmware.compiler.model import CompiledModel, compile_model
from firmware.image_files import ERASED, elf_segments, join_segments
from firmware.memory.built_in import built_in_memory
from firmware.targets import (
    APPLICATION_ELF_PATH,
    BAUDS,
    DEFAULT_BAUD,
    DEFAULT_TARGET,
    FLASH_ADDRESS,
    TARGETS,
    Target,
)
from models.graph import read_graph

_SETTINGS = struct.Struct("<I24s32s")  # mj_settings
_FLASH_WORD_BYTES = 16  # The chip programs no less at a time, and not every tool fills up the last.


@dataclass(frozen=True)
class LinkedImage:
    """A linked image with no model."""

    code: bytes  # All of its flash, up to where the model's blob begins.
    settings_offset: int
    free_ram_bytes: int

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.code).hexdigest()

    def with_settings(self, board: str, baud: int) -> bytes:
        image = bytearray(self.code)
        sha256 = bytes.fromhex(self.sha256)
        _SETTINGS.pack_into(image, self.settings_offset, baud, board.encode(), sha256)
        return bytes(image)


@dataclass(frozen=True)
class FirmwareImage:
    data: bytes  # For the start of flash.
    model: ModelFacts
    memory: MemoryFacts
    firmware_sha256: str  # Of the code without the model, as the handshake gives it.


def read_program(elf_path: Path) -> LinkedImage:
    with elf_path.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        address = {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}
    code = join_segments(elf_segments(elf_path.read_bytes()))
    return LinkedImage(
        code=code.ljust(address["mj_blob_start"] - FLASH_ADDRESS, ERASED),
        settings_offset=address["mj_image_settings"] - FLASH_ADDRESS,
        free_ram_bytes=address["mj_arena_end"] - address["mj_arena_start"],
    )


@cache
def _prebuilt(target: Target) -> LinkedImage:
    return read_program(target.elf_path)


def build_image(
    model_path: Path, target: Target = DEFAULT_TARGET, baud: int = DEFAULT_BAUD
) -> FirmwareImage:
    """Raises InputError for a model that the built-in runtime cannot run, or that does not fit."""
    if baud not in BAUDS:
        choices = " or ".join(str(choice) for choice in BAUDS)
        raise InputError(f"The firmware runs at {choices} baud, not at {baud}.")
    model = compile_model(read_graph(model_path))
    program = _prebuilt(target)
    if shortages := _shortages(model, program, target):
        roomier = [
            other.name
            for other in TARGETS.values()
            if not _shortages(model, _prebuilt(other), other)
        ]
        advice = f"It fits the {roomier[0]}." if roomier else "Try a smaller model, or int8."
        raise InputError(
            f"{model_path} does not fit the {target.name}: it needs {'; and '.join(shortages)}. "
            + advice
        )
    data = program.with_settings(target.name, baud) + model.blob
    return FirmwareImage(
        data=data + ERASED * (-len(data) % _FLASH_WORD_BYTES),
        model=model.facts,
        memory=built_in_memory(model, target),
        firmware_sha256=program.sha256,
    )


def build_application(model_path: Path) -> bytes:
    """The example of a duty-cycled application around a small int8 model, for the default board."""
    return read_program(APPLICATION_ELF_PATH).code + compile_model(read_graph(model_path)).blob


def _shortages(model: CompiledModel, program: LinkedImage, target: Target) -> list[str]:
    budgets = {
        "flash": (len(model.blob), target.flash_bytes - len(program.code)),
        "RAM": (model.arena_bytes, program.free_ram_bytes),
    }
    return [
        f"{needed:,} bytes of {memory}, where {free:,} are free"
        for memory, (needed, free) in budgets.items()
        if needed > free
    ]
