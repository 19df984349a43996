"""The .stpm files of STM32CubeMonitor-Power: a ZIP of the settings and numbered tables.

Its summary table is thinned and its per-file averages are wrong, so neither is read.
"""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pandas as pd

from core.equipment import Identity, MeterFacts
from core.errors import InputError
from core.samples import SampleBlock
from core.tables.archive import archive_errors
from core.tables.table_file import CheckedText
from core.units import parse_quantity
from recordings.contents import Origin, Setup
from recordings.importers.imported_file import BLOCK_SAMPLES, ImportContext, ImportedFile
from recordings.importers.spool import Spool
from recordings.importers.waveform_tables.time_axis import UnevenError, fit_time_axis, rate_hz

_SETTINGS = "RawLog.xml"
_TABLE = re.compile(r".*rawfile_(\d+)\.csv")
_MAX_SETTINGS_BYTES = 2**24


def read_stpm(path: Path, archive: ZipFile, context: ImportContext) -> ImportedFile:
    config = _read_config(path, archive)
    if config.findtext("Output/Value", "current") != "current":
        raise InputError(
            f"{path} was recorded as energy. Record it with the output set to current."
        )
    stated_hz = _quantity(path, config, "Frequency", "Hz")
    tables = sorted(
        (int(found[1]), name) for name in archive.namelist() if (found := _TABLE.fullmatch(name))
    )
    times_ms, current_a = Spool(context, "f8"), Spool(context, "f4")
    for done, (_, name) in enumerate(tables):
        for rows in _read_table(path, archive, name):
            context.report(path, done, len(tables))
            times_ms.append(rows[:, 0])
            current_a.append(rows[:, 1] * 1e-6)
        if context.is_preview:
            break
    meter = MeterFacts(Identity("ST", "STM32CubeMonitor-Power"), stated_hz)
    return ImportedFile(
        "STM32CubeMonitor-Power recording",
        Setup(
            Origin.IMPORTED, meter=meter, rail=context.rail(_quantity(path, config, "Voltage", "V"))
        ),
        used_options=("voltage",),
        blocks=_blocks(path, times_ms, current_a, stated_hz),
        sample_count=current_a.length,
    )


def _read_config(path: Path, archive: ZipFile) -> ElementTree.Element:
    name = next(name for name in archive.namelist() if name.endswith(_SETTINGS))
    try:
        with archive_errors(path), archive.open(name) as file:
            config = ElementTree.fromstring(file.read(_MAX_SETTINGS_BYTES)).find("Config")
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: {name} is damaged ({error}).") from error
    if config is None:
        raise InputError(f"{path}: {name} holds no settings.")
    return config


def _quantity(path: Path, config: ElementTree.Element, tag: str, unit: str) -> float:
    """A setting's tag stands twice: once around its value, and once around its unit."""
    text = f"{config.findtext(f'{tag}/Value', '')} {config.findtext(f'{tag}/Unit', '')}"
    try:
        if (value := parse_quantity(text, unit)) > 0:
            return value
    except InputError as error:
        raise InputError(f"{path} gives no {tag.lower()}: {error}") from error
    raise InputError(f'{path} gives a {tag.lower()} of "{text}".')


def _read_table(path: Path, archive: ZipFile, name: str) -> Iterator[np.ndarray]:
    try:
        with archive_errors(path), io.TextIOWrapper(archive.open(name), "ascii") as text:
            stream: Any = CheckedText(text, path)
            options: Any = {"names": range(2), "dtype": float, "chunksize": BLOCK_SAMPLES}
            for chunk in pd.read_csv(stream, sep=";", usecols=range(2), **options):
                yield chunk.to_numpy()
    except ValueError as error:
        raise InputError(f"{path}: {name} is not a table of ms;µA ({error}).") from error


def _blocks(
    path: Path, times_ms: Spool, current_a: Spool, stated_hz: float
) -> Iterator[SampleBlock]:
    if current_a.length < 2:
        return
    try:
        axis = fit_time_axis(times_ms)
    except UnevenError as error:
        raise InputError(f"{path} has uneven times near {error.near_time:.6g} ms.") from error
    if not 0.99 < rate_hz(axis.step / 1e3) / stated_hz < 1.01:
        raise InputError(f"The times in {path} do not match its rate of {stated_hz:g} Hz.")
    yield from axis.blocks(lambda start, stop: SampleBlock(start, current_a.read(start, stop)))
