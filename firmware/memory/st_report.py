"""Reads what ST Edge AI (STM32Cube.AI) says of a network: its text report or its c_info.json.

Flash and RAM are known only if the report counts the runtime's own code and data. Weights and
activations alone would understate them, and could pass a limit that the real program fails.
"""

import re
from pathlib import Path

from pydantic import BaseModel, NonNegativeInt, ValidationError

from core.errors import InputError
from core.workload import MemoryFacts, MemoryItem, MemoryScope

_NUMBER = r"(\d[\d,]{0,18})"
_BYTES = r"(?:B|bytes|\([\d.]+ ?[KM]?i?B\))"  # Version 5.0 has only the size in brackets.
WEIGHTS_LINE = re.compile(rf"(?m)^ *weights \(ro\) *: *{_NUMBER} {_BYTES}")
_ACTIVATIONS_LINE = re.compile(rf"(?m)^ *activations \(rw\) *: *{_NUMBER} {_BYTES}")
_RAM_LINE = re.compile(rf"(?m)^ *ram \(total\) *: *{_NUMBER} {_BYTES}")
_MACC_LINE = re.compile(rf"(?m)^ *macc *: *{_NUMBER}")
# The table by section has four columns; only the summary has these two, flash and RAM.
_TOTAL_ROW = re.compile(rf"(?m)^ *TOTAL +{_NUMBER} +{_NUMBER}\n")
_RUNTIME_ROW = re.compile(rf"(?m)^ *RT total +{_NUMBER} +[\d.]+% +{_NUMBER} +[\d.]+%")
_SECTIONS_ROW = re.compile(rf"(?m)^ *TOTAL +{_NUMBER} +{_NUMBER} +{_NUMBER} +{_NUMBER}\n")


def _numbers(pattern: re.Pattern[str], text: str) -> list[int]:
    match = pattern.search(text)
    return [int(group.replace(",", "")) for group in match.groups()] if match else []


def _items(names: tuple[str, ...], sizes: list[int]) -> list[MemoryItem]:
    return [MemoryItem(name, size) for name, size in zip(names, sizes, strict=False)]


def parse_text_report(text: str, path: Path) -> MemoryFacts:
    activations, ram = _numbers(_ACTIVATIONS_LINE, text), _numbers(_RAM_LINE, text)
    if not activations or not ram:
        raise InputError(f"The ST Edge AI report {path} is incomplete. Generate it again.")
    if len(set(WEIGHTS_LINE.findall(text))) > 1:
        raise InputError(f"{path} reports on several networks. Give the report of one.")
    totals = _numbers(_TOTAL_ROW, text)
    name = re.search(r"(?m)^ *model_name *: *(\S+)", text)
    return MemoryFacts(
        path.name,
        flash_bytes=totals[0] if totals else None,
        ram_bytes=totals[1] if totals else None,
        weights_bytes=_numbers(WEIGHTS_LINE, text)[0],
        activations_bytes=activations[0],
        macs=next(iter(_numbers(_MACC_LINE, text)), None),
        sections=(
            *_items((".text", ".rodata", ".data", ".bss"), _numbers(_SECTIONS_ROW, text)),
            *_items(("runtime flash", "runtime RAM"), _numbers(_RUNTIME_ROW, text)),
            MemoryItem("input and output buffers", ram[0] - activations[0]),
        ),
        scope=MemoryScope.NETWORK,
        network=name[1] if name else None,
    )


class _Footprint(BaseModel):
    weights: NonNegativeInt | None = None
    activations: NonNegativeInt | None = None
    io: list[NonNegativeInt] | None = None
    kernel_flash: NonNegativeInt | None = None  # These two include the toolchain's share.
    kernel_ram: NonNegativeInt | None = None


class _CInfo(BaseModel):
    memory_footprint: _Footprint


def _total(*parts: int | None) -> int | None:
    return None if None in parts else sum(part or 0 for part in parts)


def parse_c_info(text: str, path: Path) -> MemoryFacts:
    try:
        footprint = _CInfo.model_validate_json(text).memory_footprint
    except ValidationError as error:
        raise InputError(
            f"{path} is not a whole c_info.json from ST Edge AI: its memory_footprint is missing "
            "or damaged. Generate it again, or give the text report."
        ) from error
    io_bytes = None if footprint.io is None else sum(footprint.io)
    parts = {
        "runtime flash": footprint.kernel_flash,
        "runtime RAM": footprint.kernel_ram,
        "input and output buffers": io_bytes,
    }
    return MemoryFacts(
        path.name,
        flash_bytes=_total(footprint.weights, footprint.kernel_flash),
        ram_bytes=_total(footprint.activations, io_bytes, footprint.kernel_ram),
        weights_bytes=footprint.weights,
        activations_bytes=footprint.activations,
        sections=tuple(MemoryItem(name, size) for name, size in parts.items() if size is not None),
        scope=MemoryScope.NETWORK,
    )
