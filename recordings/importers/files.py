"""Imports one or more files into one session."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import InputError
from core.files import replacing
from core.progress import OnProgress, Progress, ignore_progress
from recordings.contents import DatasetArray, Origin, Phase, Setup, WindowMethod
from recordings.importers.imported_file import ImportContext, ImportedFile
from recordings.importers.options import AmbiguousError, ImportOptions, flag
from recordings.importers.recognise import read_parts
from recordings.rows import new_rows
from recordings.writer import SessionWriter, estimate_size_bytes, refuse_existing

# Of these a session has one, so only one file may bring each.
_EXCLUSIVE: dict[str, Callable[[ImportedFile], object]] = {
    "a waveform": lambda part: part.setup.meter,
    "predictions": lambda part: part.setup.dataset,
    "memory figures": lambda part: part.setup.memory,
    "a model": lambda part: part.setup.model and part.setup.model.sha256,
    "latencies": lambda part: (
        part.pulses_are_inferences
        or any((rows.rows["phase"] == Phase.TIMING).any() for rows in part.rows)
    ),
}
_NO_OPTIONS = ImportOptions()


def import_files(
    paths: Sequence[Path],
    out: Path,
    options: ImportOptions = _NO_OPTIONS,
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
    tags: Mapping[str, str] | None = None,
) -> None:
    """The session appears whole or not at all. What was assumed or left out is in its warnings."""
    _check_paths([*paths, *filter(None, [options.labels])], out, overwrite)
    with replacing(out) as scratch, ExitStack() as cleanup:
        scratch.touch()  # So that a folder that cannot be written is not blamed on an input.
        context = ImportContext(options, on_progress, cleanup, out.parent)
        parts = read_parts(paths, context)
        setup = _joined_setup(paths, parts, options)
        sampled_s = sum(part.sample_count for _, part in parts) / (
            setup.meter.rate_hz if setup.meter else 1
        )
        expected_bytes = estimate_size_bytes(setup.meter, sampled_s)
        with SessionWriter(scratch, setup, overwrite=True, expected_bytes=expected_bytes) as writer:
            for key, value in (tags or {}).items():
                writer.set_tag(key, value)
            for path, part in parts:
                _write(writer, path, part, on_progress)


def _check_paths(inputs: list[Path], out: Path, overwrite: bool) -> None:
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        if out.exists() and out.samefile(path):
            raise InputError(f"{out} is one of the files to import. Choose another name.")
    refuse_existing(out, overwrite)


def _joined_setup(
    paths: Sequence[Path], parts: list[tuple[Path, ImportedFile]], options: ImportOptions
) -> Setup:
    for what, holds in _EXCLUSIVE.items():
        sources = [path for path, part in parts if holds(part)]
        if len(sources) > 1:
            raise InputError(
                f"{sources[0]} and {sources[1]} both hold {what}, and a session has room for one. "
                "Import them as two sessions, and give both to the report."
            )
    setups = [part.setup for _, part in parts]
    # A model's own file says more than the name that a log gives it.
    setups.sort(key=lambda setup: not (setup.model and setup.model.sha256))
    joined: dict[str, Any] = {}
    for name in (field.name for field in fields(Setup)):
        values = [getattr(setup, name) for setup in setups]
        joined[name] = next((value for value in values if value is not None), None)
    used = {option for _, part in parts for option in part.used_options}
    unused = [name for name in options.model_dump(exclude_none=True) if name not in used]
    warnings = [warning for setup in setups for warning in setup.warnings]
    warnings += [f"{flag(name)} was not used: it does not apply to these files." for name in unused]
    simulated = any(setup.origin is Origin.SIMULATED for setup in setups)
    setup = replace(
        Setup(**joined),
        origin=Origin.SIMULATED if simulated else Origin.IMPORTED,
        software=f"microjoule {version('microjoule')}",
        sources=tuple(dict.fromkeys(path.resolve().name for path in paths)),
        warnings=tuple(warnings),
    )
    if any(part.pulses_are_inferences for _, part in parts):
        return replace(setup, window_method=WindowMethod.MARKER)
    return setup


def _write(writer: SessionWriter, path: Path, part: ImportedFile, on_progress: OnProgress) -> None:
    done = 0
    for block in part.blocks:
        on_progress(Progress("Writing the session", done, part.sample_count))
        writer.add_samples(block)
        done += len(block.current_a)
    if part.setup.meter and not done:
        raise InputError(f"{path} holds no samples.")
    if part.pulses_are_inferences and writer.waveform:
        starts, stops = writer.waveform.pulses(0, writer.sample_count).T
        if not len(starts):
            raise AmbiguousError(
                f"The marker in {path} has no whole pulse: none rises and then falls. "
                "Choose another signal with --marker, or leave that option out.",
                "marker",
            )
        writer.add_inferences(new_rows(len(starts), Phase.TIMING, start=starts, stop=stops))
    for rows in part.rows:
        writer.add_inferences(rows.rows, rows.outputs)
    if part.input_names:
        writer.set_array(DatasetArray.NAMES, np.array(part.input_names))
