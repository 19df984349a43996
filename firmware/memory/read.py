"""Reads memory figures from whichever kind of file the user has."""

import hashlib
import re
from pathlib import Path

from core.errors import InputError
from core.files import first_bytes, read_bytes, read_text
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
_COMPRESSED = re.compile(rb"compression *: *(low|medium|high|[48])", re.I)


def plain_lines(text: str) -> str:
    """Without the padding, line endings and colours that a terminal or an editor may have added."""
    text = re.sub(r"\x1b\[[\d;]*m", "", text).replace("\u00a0", " ")
    return "\n".join(line.rstrip() for line in text.splitlines())


def is_memory_file(head: str) -> bool:
    """Going by the start of the file."""
    signs = (_SIGNS, DEFAULT_REGION, WEIGHTS_LINE, KEIL_MAP, IAR_MAP)
    return any(sign.search(head) for sign in signs)


def read_memory(path: Path, model_path: Path | None = None) -> MemoryFacts:
    """An ELF, a linker map or an ST Edge AI report, recognised by its content.

    Given the .tflite model that it should describe, a file of another network is refused.
    """
    memory = _read(path)
    if model_path:
        check_network(memory, path, model_path)
    return memory


def check_network(memory: MemoryFacts, path: Path, model_path: Path) -> None:
    """Each runtime stores weights and counts MACs in its own way, so only a clear gap refuses."""
    from models.graph import MAX_MODEL_BYTES, model_facts, read_graph

    model, head = read_bytes(model_path, MAX_MODEL_BYTES), first_bytes(path, 2**16)
    if hashlib.md5(model, usedforsecurity=False).hexdigest().encode() in head:  # ST's model_hash.
        return
    graph = read_graph(model_path)
    tensors = {tensor for operator in graph.operators for tensor in operator.inputs if tensor}
    constants = graph.constants
    weights_bytes = sum(data.nbytes for data in constants)
    # TFLM holds the whole file. ST expands int8 weights that feed float layers.
    has_float = any(tensor.dtype == "float32" and not tensor.constant for tensor in tensors)
    most_bytes = max(len(model), has_float * 4 * sum(data.size for data in constants))
    least_bytes = weights_bytes / 9 if _COMPRESSED.search(head) else weights_bytes
    # ST also counts biases, activations and pooling as MACs.
    macs, elements = model_facts(graph).macs, sum(t.size for t in tensors if not t.constant)
    if (
        memory.weights_bytes
        and not 0.8 * least_bytes - 256 <= memory.weights_bytes <= 1.1 * most_bytes + 256
    ):
        found, expected = f"{memory.weights_bytes:,} bytes of weights", weights_bytes
    elif memory.macs and macs and not 0.8 * macs <= memory.macs <= 1.2 * macs + 10 * elements + 256:
        found, expected = f"{memory.macs:,} MACs", macs
    else:
        return
    raise InputError(
        f"{path} describes another network than {model_path}: it has {found}, and the model has "
        f"{expected:,}. Give the file of this model's build. If ST Edge AI compressed its weights, "
        "give that tool's text report."
    )


def _read(path: Path) -> MemoryFacts:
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
