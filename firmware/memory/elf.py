"""Reads the sections and symbols of a linked Arm program."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.construct.core import ConstructError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Section as ElfSection
from elftools.elf.sections import Symbol as ElfSymbol
from elftools.elf.sections import SymbolTableSection

from core.errors import InputError
from core.files import read_bytes
from firmware.memory.program import (
    MAX_PROGRAM_BYTES,
    Program,
    ProgramSection,
    Symbol,
    is_harness_name,
)

_DAMAGE = (
    *(ELFError, ConstructError, struct.error, AssertionError, AttributeError),
    *(LookupError, OverflowError, RecursionError, TypeError, ValueError),
)


def read_elf(path: Path) -> Program:
    try:
        elf = ELFFile(BytesIO(read_bytes(path, MAX_PROGRAM_BYTES)))
        if elf["e_machine"] != "EM_ARM":
            raise InputError(
                f"{path} is a program for {elf.get_machine_arch()}, not for a Cortex-M. "
                "Give the ELF file that you flash."
            )
        table = elf.get_section_by_name(".symtab")
        symbols = list(table.iter_symbols()) if isinstance(table, SymbolTableSection) else []
        sections = tuple(_sections(elf, symbols))
        if elf["e_type"] != "ET_EXEC" or not sections:
            raise InputError(
                f"{path} is not a linked program with sections. Give the ELF file that you flash."
            )
        return Program(
            sections, tuple(_symbols(symbols)), stack_bytes=_stack_bytes(sections, symbols)
        )
    except _DAMAGE as error:
        raise InputError(f"{path} is a damaged or incomplete ELF file. Build it again.") from error


def _sections(elf: ELFFile, symbols: list[ElfSymbol]) -> Iterator[ProgramSection]:
    headers = list(elf.iter_sections())
    for index, header in enumerate(headers):
        flags, stored = header["sh_flags"], header["sh_type"] != "SHT_NOBITS"
        # Each thread has its own copy of .tbss, in its stack. The linker gives it no memory.
        is_tbss = flags & SH_FLAGS.SHF_TLS and not stored
        if not (flags & SH_FLAGS.SHF_ALLOC and header["sh_size"]) or is_tbss:
            continue
        address, size_bytes = header["sh_addr"], header["sh_size"]
        section = ProgramSection(
            header.name, address, size_bytes, _load_address(elf, header) if stored else None
        )
        if section.load_address not in (None, address):
            # Keil compresses the first values of RAM, and gives the section their compressed size.
            # In RAM it reaches to its last symbol, or to the zeroed section of the same name.
            ends = [
                s["st_value"] + s["st_size"]
                for s in symbols
                if s["st_shndx"] == index and s["st_info"]["type"] == "STT_OBJECT"
            ]
            ends += [h["sh_addr"] for h in headers[index + 1 : index + 2] if h.name == header.name]
            if (ram_bytes := max(ends, default=0) - address) > size_bytes:
                section = replace(section, size_bytes=ram_bytes, compressed_bytes=size_bytes)
        yield section


def _stack_bytes(sections: tuple[ProgramSection, ...], symbols: list[ElfSymbol]) -> int | None:
    """As IAR's, Keil's and ST's start-up files set it aside."""
    named = {symbol.name: symbol for symbol in symbols}
    if "CSTACK$$Base" in named and "CSTACK$$Limit" in named:
        return int(named["CSTACK$$Limit"]["st_value"] - named["CSTACK$$Base"]["st_value"])
    if "STACK" in named:
        return int(named["STACK"]["st_size"])
    if "_Min_Stack_Size" in named and any("stack" in section.name for section in sections):
        return int(named["_Min_Stack_Size"]["st_value"])
    return None


def _load_address(elf: ELFFile, section: ElfSection) -> int:
    for segment in elf.iter_segments("PT_LOAD"):
        offset = section["sh_offset"] - segment["p_offset"]
        if 0 <= offset < segment["p_filesz"]:
            return int(segment["p_paddr"] + offset)
    return int(section["sh_addr"])


def _symbols(symbols: list[ElfSymbol]) -> Iterator[Symbol]:
    """One for each address: weak handlers, for one, are many names of the same code."""
    source_file, addresses = "", set()
    for symbol in symbols:
        kind, is_local = symbol["st_info"]["type"], symbol["st_info"]["bind"] == "STB_LOCAL"
        address = symbol["st_value"] & ~1 if kind == "STT_FUNC" else symbol["st_value"]
        if kind == "STT_FILE":  # A file's local symbols follow its name.
            source_file = symbol.name.replace("\\", "/").rpartition("/")[2]
        elif kind in ("STT_FUNC", "STT_OBJECT") and symbol["st_size"] and address not in addresses:
            addresses.add(address)
            owner = source_file if is_local else symbol.name
            yield Symbol(symbol.name, address, symbol["st_size"], is_harness_name(owner))
