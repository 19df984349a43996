"""Tells what a file is by its content, and hands it to its importer."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from core.errors import InputError
from core.tables.archive import open_archive
from core.tables.table_file import TableFile
from firmware.memory.read import read_memory
from models.graph import read_model_facts
from recordings.contents import Origin, Setup
from recordings.importers.imported_file import ImportContext, ImportedFile
from recordings.importers.mlperf.folder import read_mlperf
from recordings.importers.mlperf.runs import run_folder
from recordings.importers.power_tools.jls import read_jls
from recordings.importers.power_tools.ppk2 import SAMPLES, read_ppk2
from recordings.importers.power_tools.stpm import SETTINGS, read_stpm
from recordings.importers.predictions.table import holds_predictions, read_predictions
from recordings.importers.waveform_tables.table import read_waveform_table

_HEAD_BYTES = 2**16
_MEMORY_FILE = re.compile(
    rb"\A\x7fELF|^(Archive member included|Memory Configuration|Discarded input sections)"
    rb"|^\s*(Neural Network Tools for STM32|ST Edge AI Core)"
    rb'|"(memory_footprint|json_schema_version)"',
    re.M,
)
_NOT_IMPORTED = {
    b"\x89HDF": "is an HDF5 file. A session needs no import, and other HDF5 files are not read",
    b"\xd3tagfmt": "is a JLS file of version 1. Convert it with Joulescope's software first",
    b"\xd0\xcf\x11\xe0": "is an old or encrypted Excel workbook. Save it as .xlsx or CSV",
}


def read_parts(paths: Sequence[Path], context: ImportContext) -> list[tuple[Path, ImportedFile]]:
    """Each part with the path that it came from."""
    parts = []
    folders: dict[Path, None] = {}
    for path in paths:
        with _importing(path):
            head = b"" if path.is_dir() else _head(path)
            if folder := path if path.is_dir() else run_folder(path, head):
                folders[folder] = None
            else:
                parts.append((path, _read_file(path, head, context)))
    if first := next(iter(folders), None):  # Together, since they must be one benchmark's runs.
        with _importing(first):
            parts += [(first, part) for part in read_mlperf(list(folders), context)]
    return parts


@contextmanager
def _importing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot import {path}: {error.strerror or error}.") from error


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _read_file(path: Path, head: bytes, context: ImportContext) -> ImportedFile:
    for magic, cause in _NOT_IMPORTED.items():
        if head.startswith(magic):
            raise InputError(f"{path} {cause}.")
    if head.startswith(b"jlsfmt"):
        return read_jls(path, context)
    if head.startswith(b"PK\x03\x04"):
        return _read_archive(path, context)
    if head[4:8] == b"TFL3":
        # Imported scores are in the file's own units, so the model's scaling must not apply.
        return ImportedFile(
            Setup(Origin.IMPORTED, model=replace(read_model_facts(path), output=None))
        )
    if _MEMORY_FILE.search(head):
        return ImportedFile(Setup(Origin.IMPORTED, memory=read_memory(path)))
    return _read_table(path, context)


def _read_archive(path: Path, context: ImportContext) -> ImportedFile:
    archive = context.cleanup.enter_context(open_archive(path))
    names = archive.namelist()
    if SAMPLES in names:
        return read_ppk2(path, archive, context)
    if any(name.endswith(SETTINGS) for name in names):
        return read_stpm(path, archive, context)
    if any(name.startswith("xl/") for name in names):
        return _read_table(path, context)
    raise InputError(f"{path} is a ZIP file, but not a .ppk2, .stpm or .xlsx. Unpack it first.")


def _read_table(path: Path, context: ImportContext) -> ImportedFile:
    file = TableFile.streamed(path)
    part = (read_predictions if holds_predictions(file) else read_waveform_table)(file, context)
    cells = {cell for row in file.head for cell in row.cells}
    if {"origin", Origin.SIMULATED} <= cells:  # Our own export: simulated stays marked.
        return replace(part, setup=replace(part.setup, origin=Origin.SIMULATED))
    return part
