"""Timing on a board, from the report of `stedgeai validate` or the text of SystemPerformance."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from core.equipment import BoardFacts
from core.errors import InputError
from core.files import read_text
from core.workload import LayerFacts, MemoryFacts, MemoryScope, ModelFacts
from firmware.memory.read import MAX_TEXT_BYTES, plain_lines, read_memory
from recordings.contents import Origin, Phase, Setup
from recordings.importers.imported_file import ImportedFile, ImportedRows
from recordings.rows import new_rows

_VALIDATE = re.compile(r"Exec/report summary \(validate")
_ON_A_BOARD = re.compile(r"mode=TARGET|ON-DEVICE STM32 execution|Proto-buffer driver", re.I)
_RESULTS = re.compile(r'Results for "(?P<name>[^"\n]*)", (?P<count>\d{1,9}) inferences?(.*)')
# An index, then the type among other columns, then milliseconds and a share.
_NODE = re.compile(
    r"^ *(\d+) +(?:\d+ +)?([A-Za-z]\w*).*? (\d+[.,]\d+) +\d+[.,]\d+ ?%(?:.*\[ *([\d,]+) *\])?", re.M
)


@dataclass(frozen=True)
class _Batch:
    count: int
    mean_s: float
    mean_cycles: int | None
    stack_bytes: int | None
    nodes: list[tuple[str, float, int | None]]  # Each one's type, seconds and cycles.


def is_profile(head: str) -> bool:
    is_application = _RESULTS.search(head) or "AI system performance" in head
    return bool(_VALIDATE.search(head) or is_application)


def read_profile(path: Path) -> ImportedFile:
    text = plain_lines(read_text(path, MAX_TEXT_BYTES))
    return _read_report(path, text) if _VALIDATE.search(text) else _read_application(path, text)


def _read_report(path: Path, text: str) -> ImportedFile:
    kind, memory = "Report of ST's validation", read_memory(path)
    model = ModelFacts(memory.network or path.stem, macs=memory.macs)
    setup = Setup(Origin.IMPORTED, model=model, memory=memory)
    start = _ON_A_BOARD.search(text)
    batch = start and _batch(text[start.start() :], _count(text[start.start() :]))
    if not batch:
        warning = f"Latency is unknown: {path.name} holds no run on a board."
        return ImportedFile(kind, replace(setup, warnings=(warning,)))
    return _timed(kind, setup, text, [batch])


def _count(text: str) -> int:
    found = re.search(r"nb sample\(?s?\)? *: *(\d{1,9})|Results for (\d{1,9}) inference", text)
    return int(found[1] or found[2]) if found else 1


def _read_application(path: Path, text: str) -> ImportedFile:
    starts = list(_RESULTS.finditer(text))
    if len(names := sorted({start["name"] for start in starts})) > 1:
        raise InputError(f"{path} times several networks: {', '.join(names)}. Keep one's results.")
    stops = [*(start.start() for start in starts[1:]), len(text)]
    found = (
        _batch(text[start.start() : stop], int(start["count"]))
        for start, stop in zip(starts, stops, strict=False)
    )
    if not (batches := list(filter(None, found))):
        raise InputError(f'{path} ends before its first "Results for". Save more of the text.')
    if len({start[3].strip() for start in starts[: len(batches)]}) > 1:
        raise InputError(f"The results in {path} differ in their clock or network. Keep one run's.")
    macs = _whole(r"complexity *: *([\d,]+) MACC", text)
    memory = MemoryFacts(
        path.name,
        weights_bytes=_whole(r"^ *(?:weights|params) *: *([\d,]+) bytes", text),
        activations_bytes=_whole(r"^ *activations? *: *([\d,]+) bytes", text),
        macs=macs,
        scope=MemoryScope.NETWORK,
        network=names[0],
    )
    setup = Setup(Origin.IMPORTED, model=ModelFacts(names[0], macs=macs), memory=memory)
    return _timed("Text of ST's SystemPerformance", setup, text, batches)


def _whole(pattern: str, text: str) -> int | None:
    found = re.search(pattern, text, re.M | re.I)
    return int(found[1].replace(",", "")[:18] or 0) if found else None


def _batch(text: str, count: int) -> _Batch | None:
    duration = re.search(r"^ *duration *: *(\d+(?:[.,]\d+)?) ?ms", text, re.M)
    if not duration or not count:
        return None
    table = text.partition("Inference time")[2].partition("Statistic per tensor")[0]
    nodes: list[tuple[str, float, int | None]] = []
    for index, kind, time_ms, cycles in _NODE.findall(table):
        if int(index) != len(nodes):  # Another table has begun.
            break
        nodes.append((kind, _seconds(time_ms), int(cycles.replace(",", "")) if cycles else None))
    return _Batch(
        count,
        _seconds(duration[1]),
        _whole(r"^ *CPU cycles *: *\[? *(\d[\d,]*)", text),
        _whole(r"^ *used stack(?:/heap)? *: *(\d+)", text),
        nodes,
    )


def _seconds(milliseconds: str) -> float:
    return float(milliseconds.replace(",", ".")) / 1e3


def _timed(kind: str, setup: Setup, text: str, batches: list[_Batch]) -> ImportedFile:
    clock_mhz = _whole(r"@(\d+)(?:MHz)?/\d+MHz", text)
    chip = re.search(r"\b(STM32[A-Z]\d[\w/]*)[^\n]*(?:@|rev)", text)
    board = BoardFacts(
        chip=chip and chip[1], clock_hz=clock_mhz and clock_mhz * 1e6, runtime="ST Edge AI"
    )
    rows = new_rows(
        len(batches),
        Phase.TIMING,
        count=[batch.count for batch in batches],
        duration_s=[batch.count * batch.mean_s for batch in batches],
        cycles=[batch.count * batch.mean_cycles if batch.mean_cycles else -1 for batch in batches],
    )
    stack_bytes = max(batch.stack_bytes or 0 for batch in batches) or None
    memory = setup.memory and replace(setup.memory, stack_bytes=stack_bytes)
    setup, layer_cycles = replace(setup, board=board, memory=memory), None
    nodes = batches[0].nodes
    if (
        setup.model
        and board.clock_hz
        and nodes
        and all(len(b.nodes) == len(nodes) for b in batches)
    ):
        layers = tuple(
            LayerFacts(f"{n} {node[0].lower()}", node[0]) for n, node in enumerate(nodes, 1)
        )
        setup = replace(setup, model=replace(setup.model, layers=layers))
        layer_cycles = np.array(
            [[cycles or round(s * board.clock_hz) for _, s, cycles in b.nodes] for b in batches]
        )
    return ImportedFile(kind, setup, rows=[ImportedRows(rows, layer_cycles=layer_cycles)])
