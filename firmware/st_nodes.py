"""The nodes that ST's generator made of a model, from the report that it leaves in a project."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError
from core.files import read_text
from core.workload import LayerFacts
from firmware.memory.read import MAX_TEXT_BYTES, plain_lines

_REPORTS = ("*_report.txt", "X-CUBE-AI/App/*_report.txt", "st_ai_output/*_report.txt")
_FOLDERS_UP = 3  # As from STM32CubeIDE/Release/app.elf to the project.
_NAME = re.compile(r"(?m)^model_name *: *(\S+)")
_MD5 = re.compile(r"(?m)^model_hash *: *(?:0x)?([0-9a-f]{32})")
# Its index, name, layer, type and MACs, and some lines later the shape of its output.
_NODE = re.compile(
    r"(?m)^\d+ +\S+ +(\d{1,9}) +(\S+) +(\d{1,18}) .*(?:\n +[ISW]: .*)*"
    r"(?:\n +O: \S+ +\w*\((\d{1,9}(?:[x,]\d{1,9})*),?\))?"
)


@dataclass(frozen=True)
class GeneratedNetwork:
    name: str
    md5: str  # Of the model's file. The board tells the same.
    layer_ids: tuple[int, ...]  # The layer of that file behind each node.
    nodes: tuple[LayerFacts, ...]


def networks_near(files: Iterable[Path]) -> tuple[GeneratedNetwork, ...]:
    """Return every network that is reported in the projects of these files."""
    folders = {folder for file in files for folder in file.absolute().parents[:_FOLDERS_UP]}
    reports = {path for folder in folders for name in _REPORTS for path in folder.glob(name)}
    networks = []
    for path in sorted(reports):
        with suppress(InputError):  # Nobody asked for this file, so it stops no run.
            networks.append(_read_network(plain_lines(read_text(path, MAX_TEXT_BYTES))))
    return tuple(filter(None, networks))


def _read_network(text: str) -> GeneratedNetwork | None:
    name, md5 = _NAME.search(text), _MD5.search(text)
    if not (name and md5):
        return None
    rows = _NODE.findall(text.partition("\nC-Layers")[2].strip().partition("\n\n")[0])
    nodes = (
        LayerFacts(
            f"{number} {kind.lower()}",
            kind,
            int(macs),
            output_shape=tuple(map(int, re.findall(r"\d+", shape)))[1:] or None,
        )
        for number, (_, kind, macs, shape) in enumerate(rows, 1)
    )
    return GeneratedNetwork(name[1], md5[1], tuple(int(row[0]) for row in rows), tuple(nodes))
