"""Reads memory figures from whichever kind of file the user has."""

import re
from pathlib import Path

from core.errors import InputError
from core.files import first_bytes, read_text
from core.workload import MemoryFacts
from firmware.memory.linker_map import DEFAULT_REGION, parse_linker_map
from firmware.memory.program import program_memory
from firmware.memory.st_report import WEIGHTS_LINE, parse_c_info, parse_text_report
from firmware.memory.vendor_maps import IAR_MAP, KEIL_MAP, parse_iar_map, parse_keil_map

MAX_TEXT_BYTES = 2**26
_WANTED = (
    "Give an ELF file, a linker map of GNU, Keil or IAR, or an ST Edge AI report "
    "(.txt or c_info.json)."
)
_SIGNS = re.compile(
    r"\A\x7fELF|^(Archive member included|Memory Configuration|Discarded input sections)"
    r"|^\s*(Neural Network Tools for STM32|ST Edge AI Core)"
    r'|"(memory_footprint|json_schema_version)"',
    re.M,
)


def plain_lines(text: str) -> str:
    """Without the padding, line endings and colours that a terminal or an editor may have added."""
    text = re.sub(r"\x1b\[[\d;]*m", "", text).replace("\u00a0", " ")
    return "\n".join(line.rstrip() for line in text.splitlines())


def is_memory_file(head: str) -> bool:
    """Going by the start of the file."""
    signs = (_SIGNS, DEFAULT_REGION, WEIGHTS_LINE, KEIL_MAP, IAR_MAP)
    return any(sign.search(head) for sign in signs)


def read_memory(path: Path) -> MemoryFacts:
    """An ELF, a linker map or an ST Edge AI report, recognised by its content."""
    start = first_bytes(path, 8)
    if start.startswith(b"\x7fELF"):
        from firmware.memory.elf import read_elf

        return program_memory(read_elf(path), path.name)
    if start.endswith(b"TFL3"):
        raise InputError(
            f'{path} is a model, whose memory depends on its runtime: "microjoule firmware" '
            f"gives the figures for the built-in one. {_WANTED}"
        )
    try:
        text = plain_lines(read_text(path, MAX_TEXT_BYTES))
    except InputError as error:
        raise InputError(f"{error} {_WANTED}") from error
    if text.lstrip().startswith("{"):
        return parse_c_info(text, path)
    maps = {DEFAULT_REGION: parse_linker_map, KEIL_MAP: parse_keil_map, IAR_MAP: parse_iar_map}
    for sign, parse in maps.items():
        if sign.search(text):
            return program_memory(parse(text, path), path.name)
    if WEIGHTS_LINE.search(text):
        return parse_text_report(text, path)
    raise InputError(f"{path} holds no memory figures that Microjoule can read. {_WANTED}")
