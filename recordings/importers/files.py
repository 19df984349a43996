"""Imports one or more files into one session."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError, Message, Setting
from core.meter_accuracy import ranges_of, with_ranges
from core.output_files import OutputFile
from core.progress import OnProgress, Progress, ignore_progress
from core.units import format_quantity
from recordings.contents import DatasetArray, Origin, Phase, Setup, WindowMethod
from recordings.corrections import check_corrections, corrected_setup
from recordings.importers.imported_file import ImportContext, ImportedFile
from recordings.importers.options import AmbiguousError, ImportOptions, Tolerances
from recordings.importers.recognise import read_parts
from recordings.rows import new_rows
from recordings.writer import SESSION, SessionWriter, estimate_size_bytes

_LEVEL_OPTIONS = {
    "float_predictions": DatasetArray.FLOAT_PREDICTIONS,
    "quantized_predictions": DatasetArray.QUANTIZED_PREDICTIONS,
}
# Of these a session has one, so only one file may bring each.
_EXCLUSIVE: dict[str, Callable[[ImportedFile], object]] = {
    "a waveform": lambda part: part.setup.meter,
    "predictions": lambda part: part.setup.dataset,
    "memory figures": lambda part: part.setup.memory and not part.rows,
    "a model": lambda part: part.tflite_path,
    "latencies": lambda part: (
        part.marker_bit is not None
        or any((rows.rows["phase"] == Phase.TIMING).any() for rows in part.rows)
    ),
}
_NO_OPTIONS = ImportOptions()
_EMPTY = Setup(Origin.IMPORTED)
_PREVIEW_ROWS = 12


def import_files(
    paths: Sequence[Path],
    out: Path,
    options: ImportOptions = _NO_OPTIONS,
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
    tags: Mapping[str, str] | None = None,
) -> None:
    """The session appears whole or not at all. What was assumed or left out is in its warnings."""
    output = OutputFile(out, SESSION, overwrite, (*paths, *options.files))
    with output.writing() as scratch, ExitStack() as cleanup:
        parts = read_parts(paths, ImportContext(options, on_progress, cleanup, out.parent))
        setup = _joined_setup(paths, parts, options)
        names = [path.resolve().name for path in paths]
        setup = replace(setup, command=("import", *names, "-o", out.name, *options.as_arguments()))
        tables = [each.rows for _, part in parts for each in part.rows if part.setup.dataset]
        levels = read_levels(setup, tables[0] if tables else new_rows(0, Phase.ACCURACY), options)
        sample_count = sum(part.sample_count for _, part in parts)
        sampled_s = sample_count / setup.meter.rate_hz if setup.meter else 0
        expected_bytes = estimate_size_bytes(setup.meter, sampled_s)
        # Compressing would take four times as long as all the rest.
        with SessionWriter(scratch, setup, expected_bytes=expected_bytes, packs=False) as writer:
            for key, value in (tags or {}).items():
                writer.set_tag(key, value)
            for path, part in parts:
                _write(writer, path, part, options, on_progress)
            for which, answers in levels.items():
                writer.set_array(which, answers)


@dataclass(frozen=True)
class FilePreview:
    path: Path
    kind: str  # In words, such as "Waveform table".
    facts: Mapping[str, str]  # What would be taken from it, such as "Current": "CH1, in mA".
    first_rows: list[list[str]]  # Of a table, with its header.
    warnings: tuple[str, ...]


def preview_import(
    paths: Sequence[Path], options: ImportOptions = _NO_OPTIONS
) -> list[FilePreview]:
    """What an import would make of the files. It raises the same errors, and writes nothing.

    Only the start of a long table of samples is read, so a fault further down is not found.
    """
    with ExitStack() as cleanup:
        parts = read_parts(paths, ImportContext(options, ignore_progress, cleanup, None, True))
        _joined_setup(paths, parts, options)
    return [
        FilePreview(
            path,
            part.kind,
            {**part.roles, **_facts(part.setup)},
            part.first_rows[:_PREVIEW_ROWS],
            part.setup.warnings,
        )
        for path, part in parts
    ]


def _facts(setup: Setup) -> dict[str, str]:
    facts = {}
    if meter := setup.meter:
        facts["Sample rate"] = format_quantity(meter.rate_hz, "S/s", 6)
        facts["Marker"] = ", ".join(line.input for line in meter.lines if line.is_marker)
        facts["Lines"] = ", ".join(
            f"{line.input}={line.name}" if line.name else line.input for line in meter.lines
        )
    if dataset := setup.dataset:
        facts["Inputs"] = f"{dataset.size or 0:,}"
        facts["Classes"] = ", ".join(dataset.classes[:12]) + ", …" * (len(dataset.classes) > 12)
    if memory := setup.memory:
        sizes = {
            "Flash": memory.flash_bytes,
            "RAM": memory.ram_bytes,
            "Weights": memory.weights_bytes,
        }
        facts |= {name: format_quantity(size, "B") for name, size in sizes.items() if size}
    facts["Model"] = setup.model.name if setup.model else ""
    return {name: text for name, text in facts.items() if text}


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
    setup = _merged([part for _, part in parts])
    used = {*_LEVEL_OPTIONS, *(option for _, part in parts for option in part.used_options)}
    if setup.meter:
        if ranges := ranges_of(str(setup.meter.identity)):
            setup = replace(setup, meter=with_ranges(setup.meter, ranges))
        tolerances = options.as_corrections(setup.meter)
        check_corrections(setup, tolerances)
        setup = corrected_setup(setup, tolerances)
        used |= Tolerances.model_fields.keys()
    if setup.meter and any(part.marker_bit is not None for _, part in parts):
        meter = replace(setup.meter, has_marker=True)
        setup = replace(setup, meter=meter, window_method=WindowMethod.MARKER)
        used.add("cold_start")
    warnings = [warning for _, part in parts for warning in part.setup.warnings]
    warnings += [
        Message(Setting(name), " was not used: it does not apply to these files.")
        for name, value in options
        if value is not None and value is not False and value != () and name not in used
    ]
    simulated = any(part.setup.origin is Origin.SIMULATED for _, part in parts)
    return replace(
        setup,
        origin=Origin.SIMULATED if simulated else Origin.IMPORTED,
        software=f"microjoule {version('microjoule')}",
        sources=tuple(dict.fromkeys(path.resolve().name for path in (*paths, *options.files))),
        warnings=tuple(map(str, warnings)),
    )


def _merged(parts: list[ImportedFile]) -> Setup:
    """Each fact from the first file that states it."""
    # A model's own file, or a memory file, says more than the log of a run does.
    setups = [p.setup for p in sorted(parts, key=lambda p: (not p.tflite_path, bool(p.rows)))]
    setup = _EMPTY
    for name in (field.name for field in fields(Setup)):
        stated = [
            getattr(each, name) for each in setups if getattr(each, name) != getattr(_EMPTY, name)
        ]
        setup = replace(setup, **{name: stated[0]}) if stated else setup
    # But only a run knows its stack, and the layers that it timed.
    for run in (part for part in parts if part.rows):
        if setup.memory and run.setup.memory:
            setup = replace(
                setup, memory=replace(setup.memory, stack_bytes=run.setup.memory.stack_bytes)
            )
        if setup.model and run.setup.model and run.rows[0].layer_cycles is not None:
            setup = replace(setup, model=replace(setup.model, layers=run.setup.model.layers))
    return setup


def read_levels(
    setup: Setup, rows: NDArray[np.void], options: ImportOptions
) -> dict[DatasetArray, NDArray[np.int32]]:
    """Other programs' answers to a session's inputs, from the files that the options name."""
    paths = {
        which: path for name, which in _LEVEL_OPTIONS.items() if (path := getattr(options, name))
    }
    if not paths:
        return {}
    from recordings.importers.predictions.levels import read_level

    return {which: read_level(path, setup.dataset, rows, options) for which, path in paths.items()}


def _write(
    writer: SessionWriter,
    path: Path,
    part: ImportedFile,
    options: ImportOptions,
    on_progress: OnProgress,
) -> None:
    done, bit = 0, part.marker_bit
    for block in part.blocks:
        on_progress(Progress("Writing the session", done, part.sample_count))
        if bit is not None and block.lines is not None:
            block = replace(block, marker=block.lines & (1 << bit) > 0)
        writer.add_samples(block)
        done += len(block.current_a)
    if part.setup.meter and not done:
        raise InputError(f"{path} holds no samples.")
    if bit is not None and writer.waveform:
        starts, stops = writer.waveform.pulses(0, writer.sample_count).T
        if not len(starts):
            raise AmbiguousError(
                f"The marker in {path} has no whole pulse: none rises and then falls. "
                "Choose another signal with ",
                Setting("marker"),
                ", or leave that option out.",
            )
        pulses = new_rows(len(starts), Phase.TIMING, start=starts, stop=stops)
        pulses["phase"][0] = Phase.COLD if options.cold_start else Phase.TIMING
        writer.add_inferences(pulses)
    for rows in part.rows:
        writer.add_inferences(rows.rows, rows.outputs, rows.layer_cycles)
    for which, array in part.arrays.items():
        writer.set_array(which, array)
