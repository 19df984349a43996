"""An MLPerf Tiny benchmark folder, with whichever of its three runs are there."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from core.equipment import BoardFacts, Identity, MeterFacts, RailFacts
from core.errors import InputError, Setting
from core.samples import SampleBlock
from core.units import parse_quantity
from core.workload import ModelFacts
from models.datasets.mlperf import CLASS_NAMES
from recordings.contents import Origin, Phase, Setup, WindowMethod
from recordings.importers.imported_file import (
    BLOCK_SAMPLES,
    ImportContext,
    ImportedFile,
    ImportedRows,
)
from recordings.importers.mlperf.accuracy import read_accuracy
from recordings.importers.mlperf.runs import EnergyTrace, MlperfRun, RunMode, read_json, read_run
from recordings.importers.options import AmbiguousError
from recordings.importers.signals import listing
from recordings.rows import new_rows


def read_mlperf(folders: list[Path], context: ImportContext) -> list[ImportedFile]:
    """The folders are one benchmark's, or those of its runs."""
    runs = _find_runs(folders)
    if all(run.mode is RunMode.ENERGY and run.trace is None for run in runs.values()):
        raise InputError(
            f"The energy run in {runs[RunMode.ENERGY].folder} has no trace of samples."
        )
    roots = {run.folder.resolve().parent for run in runs.values()}
    logged = {run.benchmark for run in runs.values() if run.benchmark}
    if len(logged) > 1 or len(roots) > 1:
        found = sorted(logged if len(logged) > 1 else map(str, roots))
        raise InputError(
            f"These runs are of different benchmarks: {' and '.join(found)}. A session holds one."
        )
    root = roots.pop()
    if [run.folder for run in runs.values()] == folders[:1]:  # A lone run may lie in it directly.
        alone = folders[0].resolve()
        root = root if alone.name.lower() in tuple(RunMode) else alone
    by_folder = f"{root.name.lower()}01"
    benchmark = logged.pop() if logged else by_folder if by_folder in CLASS_NAMES else root.name
    setup = Setup(
        Origin.IMPORTED,
        started=min((run.started for run in runs.values() if run.started), default=None),
        board=_read_board(root),
        model=ModelFacts(benchmark),
    )
    parts = []
    if run := runs.get(RunMode.PERFORMANCE):
        parts.append(_performance(run))
    if run := runs.get(RunMode.ENERGY):
        parts.append(_energy(run, context))
    if run := runs.get(RunMode.ACCURACY):
        parts.append(read_accuracy(run, benchmark, context.options.labels))
    elif stream := next((run.stream for run in runs.values() if run.stream), None):
        setup = replace(setup, conditions=stream.conditions(), warnings=(stream.summary(),))
    else:
        warning = "Accuracy is unknown, since there is no log of an accuracy run."
        setup = replace(setup, warnings=(warning,))
    return [ImportedFile("MLPerf Tiny benchmark", setup), *parts]


def _find_runs(folders: list[Path]) -> dict[RunMode, MlperfRun]:
    runs: dict[RunMode, MlperfRun] = {}
    for run in (run for folder in folders for run in _runs_in(folder)):
        if (other := runs.setdefault(run.mode, run)) is not run:
            raise InputError(
                f"{other.folder} and {run.folder} both hold a run of {run.mode}. "
                "Name the folders of the runs that you want, one of each kind."
            )
    return runs


def _runs_in(folder: Path) -> list[MlperfRun]:
    children = sorted(child for child in folder.iterdir() if child.is_dir())
    if runs := list(filter(None, map(read_run, (folder, *children)))):
        return runs
    inside = [child.name for child in children if any((child / mode).is_dir() for mode in RunMode)]
    raise InputError(
        f"{folder} holds no log.txt or results.json of an MLPerf Tiny run. "
        + (f"Import one benchmark in it: {listing(inside)}." if inside else "")
        + ("" if inside else "Name a benchmark's folder, or the files to import.")
    )


def _performance(run: MlperfRun) -> ImportedFile:
    trials = [trial for trial in run.trials if trial.duration_s > 0 and trial.count > 0]
    rows = new_rows(
        len(trials),
        Phase.TIMING,
        count=[trial.count for trial in trials],
        duration_s=[trial.duration_s for trial in trials],
    )
    return ImportedFile(
        "MLPerf Tiny performance run",
        Setup(Origin.IMPORTED, warnings=_left_out(run, len(trials))),
        rows=[ImportedRows(rows)],
    )


def _energy(run: MlperfRun, context: ImportContext) -> ImportedFile:
    kind, trace = "MLPerf Tiny energy run", run.trace
    if trace is None:
        warning = f"Energy is unknown: the run in {run.folder.name}/ has no trace of samples."
        return ImportedFile(kind, Setup(Origin.IMPORTED, warnings=(warning,)))
    voltage_v = trace.voltage_v or context.options.voltage
    if voltage_v is None or voltage_v < 0:
        raise AmbiguousError(
            f"The energy run in {run.folder} gives no voltage. State it, as in ",
            Setting("voltage", "1.8V"),
            ".",
        )
    whole = [
        (trial.count, *trial.window)
        for trial in run.trials
        if trial.count > 0
        and trial.window
        and 0 <= trial.window[0] < trial.window[1] <= len(trace.joules)
    ]
    counts, starts, stops = np.array(whole, np.int64).reshape(-1, 3).T
    setup = Setup(
        Origin.IMPORTED,
        meter=MeterFacts(Identity("", "MLPerf's energy monitor"), trace.rate_hz, has_marker=True),
        rail=RailFacts(voltage_v),
        window_method=WindowMethod.MARKER,
        warnings=_left_out(run, len(whole)),
    )
    return ImportedFile(
        kind,
        setup,
        used_options=() if trace.voltage_v else ("voltage",),
        blocks=_blocks(trace, voltage_v, whole),
        sample_count=len(trace.joules),
        rows=[
            ImportedRows(new_rows(len(whole), Phase.BURST, count=counts, start=starts, stop=stops))
        ],
    )


def _left_out(run: MlperfRun, kept: int) -> tuple[str, ...]:
    count = len(run.trials)
    if kept == count:
        return ()
    return (
        f"{count - kept} of the {count} windows of the {run.mode} run are cut short: left out.",
    )


def _blocks(
    trace: EnergyTrace, voltage_v: float, windows: list[tuple[int, int, int]]
) -> Iterator[SampleBlock]:
    for first in range(0, len(trace.joules), BLOCK_SAMPLES):
        joules = trace.joules[first : first + BLOCK_SAMPLES].astype(np.float64) * trace.scale
        marker = np.zeros(len(joules), bool)
        for _, start, stop in windows:
            marker[max(start - first, 0) : max(stop - first, 0)] = True
        current_a = (joules * trace.rate_hz / voltage_v).astype(np.float32)
        yield SampleBlock(first, current_a, marker=marker)


def _read_board(root: Path) -> BoardFacts | None:
    """From system.json beside the benchmark, or where a submission keeps it."""
    system_folder = root.parent
    places = (
        root / "system.json",
        system_folder / "system.json",
        system_folder.parent.parent / "systems" / f"{system_folder.name}.json",
    )
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        return None
    system = {
        key.strip(): str(text).strip() for key, text in read_json(path, dict[str, Any]).items()
    }
    clock_hz = None
    with suppress(InputError):  # The field is free text.
        clock_hz = parse_quantity(system.get("Processor(s) Frequencies", ""), "Hz")
    regulators = set(re.findall(r"\b(smps|ldo)\b", system.get("Hardware Notes", "").lower()))
    return BoardFacts(
        name=system.get("Board Name") or None,
        protocol="mlperf",
        chip=system.get("SoC Name") or None,
        clock_hz=clock_hz,
        regulator=regulators.pop() if len(regulators) == 1 else None,
        runtime=system.get("Inference Framework") or None,
        flash_capacity_bytes=_capacity(system, "SoC storage capacity"),
        ram_capacity_bytes=_capacity(system, "SoC Memory capacity"),
    )


def _capacity(system: dict[str, str], key_start: str) -> int | None:
    text = next((text for key, text in system.items() if key.startswith(key_start)), "")
    found = re.fullmatch(r"(\d{1,6}) ?([KM])i?B", text, re.I)  # A chip's KB is 1,024 bytes.
    return int(found[1]) * {"K": 2**10, "M": 2**20}[found[2].upper()] if found else None
