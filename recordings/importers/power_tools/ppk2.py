"""The .ppk2 files of Nordic's Power Profiler: a ZIP of the settings and six-byte records."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from core.equipment import Identity, MeterFacts
from core.errors import InputError
from core.samples import SampleBlock
from core.tables.archive import archive_errors
from recordings.contents import Origin, Setup
from recordings.importers.imported_file import BLOCK_SAMPLES, ImportContext, ImportedFile
from recordings.importers.signals import choose_lines

_SAMPLES = "session.raw"
# Each logic line has two bits, D0 lowest: 1 for low, 2 for high, and 3 for both within a sample.
_RECORD = np.dtype([("current_ua", "<f4"), ("logic", ">u2")])
_HIGH = 2
_LINE_COUNT = 8
_MAX_METADATA_BYTES = 2**20


class _Metadata(BaseModel):
    rate_hz: float = Field(alias="samplesPerSecond", gt=0, lt=1e12)
    started_ms: float | None = Field(None, alias="startSystemTime", ge=0, lt=1e13)


class _MetadataFile(BaseModel):
    metadata: _Metadata


def read_ppk2(path: Path, archive: ZipFile, context: ImportContext) -> ImportedFile:
    try:
        with archive_errors(path), archive.open("metadata.json") as file:
            metadata = _MetadataFile.model_validate_json(file.read(_MAX_METADATA_BYTES)).metadata
    except (KeyError, ValidationError) as error:
        raise InputError(f"{path} has no metadata.json that gives the sample rate.") from error
    names = [[f"D{number}"] for number in range(_LINE_COUNT)]
    lines = choose_lines(path, context.options, names, range(_LINE_COUNT))
    meter = MeterFacts(Identity("Nordic", "PPK2"), metadata.rate_hz, lines=tuple(lines.values()))
    started = (
        datetime.fromtimestamp(metadata.started_ms / 1e3, UTC) if metadata.started_ms else None
    )
    return ImportedFile(
        "Nordic Power Profiler recording",
        Setup(Origin.IMPORTED, started=started, meter=meter, rail=context.rail()),
        used_options=("voltage", "marker", "line"),
        blocks=_blocks(path, archive),
        sample_count=archive.getinfo(_SAMPLES).file_size // _RECORD.itemsize,
    )


def _blocks(path: Path, archive: ZipFile) -> Iterator[SampleBlock]:
    codes = np.arange(2**16)
    levels = sum(((codes >> 2 * n) & 3 == _HIGH) << n for n in range(_LINE_COUNT))
    lines_of_code = np.asarray(levels, np.uint8)
    start = 0
    with archive_errors(path), archive.open(_SAMPLES) as file:
        while data := file.read(BLOCK_SAMPLES * _RECORD.itemsize):
            records = np.frombuffer(data, _RECORD, len(data) // _RECORD.itemsize)
            lines = lines_of_code.take(records["logic"])
            yield SampleBlock(start, records["current_ua"] / np.float32(1e6), lines=lines)
            start += len(records)
