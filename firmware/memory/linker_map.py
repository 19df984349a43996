"""Reads the map file that GNU ld writes for -Map."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, zip_longest
from pathlib import Path

from core.errors import InputError
from firmware.memory.program import Program, ProgramSection, Region, Symbol, is_harness_name

_HEX = r"0x([0-9a-fA-F]+)"
# The headings are translated with the linker's other messages, so rows are known by their form.
_REGION = re.compile(rf"(?m)^(\S+)\s+{_HEX} +{_HEX}(?: +[!a-z ]+)?$")
DEFAULT_REGION = re.compile(r"(?m)^\*default\* +0x")
# A long name stands alone on its line, so whitespace after a name may hold a line break.
_OUTPUT_SECTION = re.compile(rf"(?m)^(\S+)\s+{_HEX} +{_HEX}(?: [^\n]*?{_HEX})?$")
_INPUT_SECTION = re.compile(rf"(?m)^ ([^\s*]\S*)\s+{_HEX} +{_HEX} (.+)$((?:\n +{_HEX} {{8,}}.*$)*)")
_LABEL = re.compile(rf"(?m)^ +{_HEX} +([^\s.=][^=\n]*)$")
_OWN_SECTION = re.compile(r"\.(?:text|rodata|data|bss)\.(?:startup\.)?(.+)")
_NOT_LOADED = re.compile(r"\.(debug|zdebug|comment|stab|ARM\.attributes|gnu\.attributes|line$)")
# Each thread has its own copy of this one, in its stack. The linker gives it no memory.
_THREAD_LOCAL = (".tbss", "tbss")
_STACK_SIZE = re.compile(rf"(?m)^ +{_HEX} +_Min_Stack_Size = ")  # In ST's linker scripts.
_UNINITIALISED = re.compile(r"bss|noinit|noload|heap|stack|COMMON", re.IGNORECASE)


def parse_linker_map(text: str, path: Path) -> Program:
    """`text` holds a match of DEFAULT_REGION, which ends the table of memory regions."""
    head, body = DEFAULT_REGION.split(text, maxsplit=1)
    table = head.rpartition("\n\n")[2]
    regions = tuple(
        Region(name, int(origin, 16), int(length, 16))
        for name, origin, length in _REGION.findall(table)
    )
    if "\nOUTPUT(" not in body:
        raise InputError(f"The linker map {path} is incomplete. Link the program again.")
    if not regions:
        raise InputError(
            f"The linker map {path} names no memory regions, so it is not a microcontroller's. "
            "Give the map of the program that you flash."
        )
    return _program(body, regions)


def _program(body: str, regions: tuple[Region, ...]) -> Program:
    headings = list(_OUTPUT_SECTION.finditer(body))
    has_memory_at_zero = any(region.origin == 0 for region in regions)
    sections: list[ProgramSection] = []
    symbols: list[Symbol] = []
    for heading, following in zip_longest(headings, headings[1:]):
        name, address, size_bytes = heading[1], int(heading[2], 16), int(heading[3], 16)
        takes_memory = size_bytes and not _NOT_LOADED.match(name) and name not in _THREAD_LOCAL
        if not takes_memory or not (address or has_memory_at_zero):
            continue
        load_address = int(heading[4] or heading[2], 16)
        # A NOLOAD section shows a load address too, but the next section shows the same one.
        if sections and _overlaps_in_flash(sections[-1], load_address):
            sections[-1] = replace(sections[-1], load_address=None)
        stop = following.start() if following else len(body)
        inputs = [m for m in _INPUT_SECTION.finditer(body, heading.end(), stop) if int(m[3], 16)]
        is_stored = _has_contents(name, [match[1] for match in inputs])
        sections.append(
            ProgramSection(name, address, size_bytes, load_address if is_stored else None)
        )
        symbols += [symbol for match in inputs for symbol in _symbols(match)]
    stack = _STACK_SIZE.search(body) if any("stack" in each.name for each in sections) else None
    stack_bytes = int(stack[1], 16) if stack else None
    return Program(tuple(sections), tuple(symbols), regions, stack_bytes=stack_bytes)


def _overlaps_in_flash(section: ProgramSection, load_address: int) -> bool:
    start = section.load_address
    return start is not None and start <= load_address < start + section.size_bytes


def _has_contents(name: str, input_names: list[str]) -> bool:
    """A map does not say, so go by the customary names of sections that have none."""
    if _UNINITIALISED.search(name):
        return False
    return not input_names or not all(_UNINITIALISED.match(n.lstrip(".")) for n in input_names)


def _symbols(match: re.Match[str]) -> Iterator[Symbol]:
    """A map gives no symbol's size, so each is taken to reach the next, or its section's end."""
    section, start = match[1], int(match[2], 16)
    stop = start + int(match[3], 16)
    object_file = re.split(r"[/\\(]", match[4].strip().removesuffix(")"))[-1]
    own_section = _OWN_SECTION.fullmatch(section)
    names = {start: own_section[1] if own_section else f"{section} of {object_file}"}
    for address, label in reversed(_LABEL.findall(match[5])):
        if start <= int(address, 16) < stop:
            names[int(address, 16)] = label.strip()
    for address, end in pairwise([*sorted(names), stop]):
        yield Symbol(names[address], address, end - address, is_harness_name(object_file))
