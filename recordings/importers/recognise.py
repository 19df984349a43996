"""Tells what a file is by its content, and hands it to its importer.

Each importer is loaded when it is needed, since some take half a second to load.
"""

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from core.errors import InputError, Message, Setting
from core.files import HDF5_SIGNATURE, ZIP_SIGNATURE, EncodingError, first_bytes
from core.tables.archive import open_archive
from firmware.memory.read import is_memory_file, plain_lines, read_memory
from models.formats.loading import is_model_file, load_model
from recordings.contents import Origin, Setup
from recordings.importers.imported_file import ImportContext, ImportedFile
from recordings.importers.mlperf.runs import run_folder
from recordings.importers.st_tools import profiles, validation

_HEAD_BYTES = 2**16
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_MOST_CONTROL_BYTES = 0.05  # Of a text file's.
_NOT_IMPORTED = {
    HDF5_SIGNATURE: (
        "is an HDF5 file. A session needs no import. If a scope saved it, save CSV on the scope"
    ),
    b"\xd3tagfmt": "is a JLS file of version 1. Convert it with Joulescope's software first",
    b"\xd0\xcf\x11\xe0": "is an old or encrypted Excel workbook. Save it as .xlsx or CSV",
}


def read_parts(paths: Sequence[Path], context: ImportContext) -> list[tuple[Path, ImportedFile]]:
    """Each part with the path that it came from."""
    for path in (*paths, *context.options.files):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
    if context.options.voltage and context.options.voltage_channel:
        raise InputError(
            "Give either ", Setting("voltage"), " or ", Setting("voltage_channel"), ", not both."
        )
    parts = []
    folders: dict[Path, None] = {}
    for path in paths:
        with _importing(path):
            head = b"" if path.is_dir() else first_bytes(path, _HEAD_BYTES)
            if folder := path if path.is_dir() else run_folder(path, head):
                folders[folder] = None
            else:
                parts.append((path, _read_file(path, head, paths, context)))
    if first := next(iter(folders), None):  # Together, since they must be one benchmark's runs.
        from recordings.importers.mlperf.folder import read_mlperf

        with _importing(first):
            parts += [(first, part) for part in read_mlperf(list(folders), context)]
    model_path = next((part.tflite_path for _, part in parts if part.tflite_path), None)
    for path, part in parts:
        if part.setup.memory and model_path:
            from firmware.memory.matching import check_network

            check_network(part.setup.memory, path, load_model(model_path))
    return parts


@contextmanager
def _importing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot import {path}: {error.strerror or error}.") from error


def _read_file(
    path: Path, head: bytes, together: Sequence[Path], context: ImportContext
) -> ImportedFile:
    if is_model_file(path):
        loaded = load_model(path, context.on_progress)
        # Imported scores are in the file's own units, so the model's scaling must not apply.
        model = replace(loaded.facts, output=None, other_outputs=())
        return ImportedFile("Model", Setup(Origin.IMPORTED, model=model), tflite_path=loaded.path)
    for signature, cause in _NOT_IMPORTED.items():
        if head.startswith(signature):
            raise InputError(f"{path} {cause}.")
    if head.startswith(b"jlsfmt"):
        from recordings.importers.power_tools.jls import read_jls

        return read_jls(path, context)
    if head.startswith(ZIP_SIGNATURE):
        return _read_archive(path, together, context)
    is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = plain_lines(head.decode("utf-16" if is_utf16 else "utf-8-sig", "replace"))
    if profiles.is_profile(text):
        return profiles.read_profile(path)
    if is_memory_file(text):
        return ImportedFile("Memory figures", Setup(Origin.IMPORTED, memory=read_memory(path)))
    validation.refuse_partial_table(path, text)
    if not is_utf16 and not context.options.encoding and _is_binary(head):
        raise InputError(
            f"{path} is a binary file of a kind that Microjoule does not read. If a scope or a "
            "meter saved it, save the waveform as CSV on the instrument or in its maker's software."
        )
    return _read_table(path, context)


def _is_binary(head: bytes) -> bool:
    """An instrument's header is mostly zeros, and its samples may look like any text."""
    content = head.rstrip(b"\0")  # A logger that loses power leaves zeros at the end.
    return any(
        len(_CONTROL_BYTE.findall(part)) > _MOST_CONTROL_BYTES * len(part) + 1
        for part in (content[:1024], content)
    )


def _read_archive(path: Path, together: Sequence[Path], context: ImportContext) -> ImportedFile:
    archive = context.cleanup.enter_context(open_archive(path))
    names = archive.namelist()
    if "session.raw" in names:
        from recordings.importers.power_tools.ppk2 import read_ppk2

        return read_ppk2(path, archive, context)
    if any(name.endswith("RawLog.xml") for name in names):
        from recordings.importers.power_tools.stpm import read_stpm

        return read_stpm(path, archive, context)
    if any(name.startswith("c_outputs") for name in names):
        return validation.read_validation(path, together, context)
    if any(name.startswith("xl/") for name in names):
        return _read_table(path, context)
    raise InputError(
        f"{path} is a ZIP file, but not a .ppk2, .stpm, .xlsx or the .npz of ST's validation. "
        "Unpack it first."
    )


def _read_table(path: Path, context: ImportContext) -> ImportedFile:
    from core.tables.table_file import TableFile
    from recordings.importers.predictions.columns import holds_predictions
    from recordings.importers.predictions.counts import holds_counts, read_counts
    from recordings.importers.predictions.table import read_predictions
    from recordings.importers.waveform_tables.table import read_waveform_table

    options, file = context.options, None
    try:
        file = TableFile.streamed(path, options.encoding)
        if holds_counts(file):
            part = read_counts(file, context)
        elif holds_predictions(file, options):
            file = file if file.is_in_memory else TableFile.whole(path, options.encoding)
            part = read_predictions(file, context)
        else:
            part = read_waveform_table(file, context)
    except EncodingError as error:
        advice = (" Or give its encoding, as in ", Setting("encoding", "cp1251"), ".")
        raise InputError(error.problem, *advice) from error
    except InputError as error:
        for note in _encoding_notes(path, file.legacy_encoding if file else None, options.encoding):
            error.problem = Message(error.problem, " ", note)
        raise
    notes = _encoding_notes(path, file.legacy_encoding, options.encoding)
    cells = {cell for row in file.head for cell in row.cells}
    is_simulated = {"origin", Origin.SIMULATED} <= cells  # Our own export: it stays marked.
    setup = replace(
        part.setup,
        origin=Origin.SIMULATED if is_simulated else part.setup.origin,
        warnings=(*notes, *file.warnings, *part.setup.warnings),
    )
    return replace(part, setup=setup, used_options=(*part.used_options, "encoding"))


def _encoding_notes(path: Path, taken: str | None, stated: str | None) -> list[Message]:
    note = (
        f"{path.name} is not Unicode, and was read as {taken}. If its text looks wrong, give its "
    )
    return [Message(note, Setting("encoding"), ".")] if taken and not stated else []
