"""Reads the map files of Keil's armlink and IAR's ILINK, which both state their own totals."""

import re
from pathlib import Path

from core.errors import InputError
from firmware.memory.program import Program, ProgramSection, Region, Symbol, is_harness_name

KEIL_MAP = re.compile(
    r"(?m)^.*Tool: armlink|^ARM Linker, |^ *(Load Region \S+ \(Base|Total ROM Size)"
)
IAR_MAP = re.compile(r"(?m)^# *IAR ELF Linker")

_HEX = r"0x([0-9a-fA-F']+)"
_KEIL_REGION = re.compile(
    rf"(?m)^ *(Load|Execution) Region (\S+) \((?:Exec b|B)ase: {_HEX},.*?Size: {_HEX}, Max: {_HEX}"
    rf"(?:.*COMPRESSED\[{_HEX}\])?"
)
_KEIL_SYMBOL = re.compile(rf"(?m)^ +(\S.*?) +{_HEX} +(?:Data|\w+ Code) +([1-9]\d*) +([^\s(]+)")
_KEIL_STACK = re.compile(r"(?m)^ +STACK +0x\w+ +Section +(\d+)")
# A long name stands alone on its line, so whitespace after a name may hold a line break.
_IAR_SYMBOL = re.compile(rf"(?m)^(\S.*?)\s+{_HEX} +{_HEX} +(?:Code|Data) +\w+ +(\S+)")
_IAR_TOTAL = re.compile(r"(?m)^ *(\d[\d ',]*) bytes of (readonly|readwrite) +(?:code|data) memory")
_IAR_STACK = re.compile(rf"(?m)^ +CSTACK +{_HEX} +{_HEX} +<Block>")


def _number(digits: str) -> int:
    return int(digits.replace("'", ""), 16)


def parse_keil_map(text: str, path: Path) -> Program:
    totals = [re.search(rf"Total {name} +Size \(.*?\) +(\d+)", text) for name in ("ROM", "RW")]
    if not (totals[0] and totals[1]):
        raise InputError(
            f"The linker map {path} is incomplete. Link again with Totals Info in its listing."
        )
    regions, sections = [], []
    for kind, name, base, size, capacity, compressed in _KEIL_REGION.findall(text):
        address = _number(base)
        # A load region is all that flash holds, the compressed first values of RAM included.
        if kind == "Load":
            sections.append(ProgramSection(name, address, _number(compressed or size), address))
        elif not any(
            s.address <= address <= s.address + s.size_bytes
            for s in sections
            if s.load_address is not None
        ):
            sections.append(ProgramSection(name, address, _number(size), None))
        else:
            continue
        regions.append(Region(name, address, _number(capacity)))
    symbols = {
        _number(address): Symbol(name, _number(address), int(size), is_harness_name(owner))
        for name, address, size, owner in _KEIL_SYMBOL.findall(text)
    }
    stack = _KEIL_STACK.search(text)
    return Program(
        tuple(sections),
        tuple(symbols.values()),
        tuple(regions),
        stated_totals=(int(totals[0][1]), int(totals[1][1])),
        stack_bytes=int(stack[1]) if stack else None,
    )


def parse_iar_map(text: str, path: Path) -> Program:
    totals = {"readonly": 0, "readwrite": 0}
    for digits, kind in _IAR_TOTAL.findall(text):
        totals[kind] += int(re.sub(r"\D", "", digits))
    if not totals["readonly"] or not re.search(r"(?m)^Errors: none", text):
        raise InputError(f"The linker map {path} is incomplete. Link the program again.")
    symbols = {
        _number(address): Symbol(name, _number(address), _number(size), is_harness_name(owner))
        for name, address, size, owner in _IAR_SYMBOL.findall(text.partition("ENTRY LIST")[2])
    }
    stack = _IAR_STACK.search(text)
    return Program(
        (),
        tuple(symbols.values()),
        stated_totals=(totals["readonly"], totals["readwrite"]),
        stack_bytes=_number(stack[2]) if stack else None,
    )
