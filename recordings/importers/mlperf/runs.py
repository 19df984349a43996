"""One run of an MLPerf Tiny benchmark, from either generation of its runner.

The published results.txt is never read: every figure comes from the raw data.
"""

import re
import struct
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from core.errors import InputError
from core.files import first_bytes, read_bytes, read_text
from recordings.importers.mlperf.streaming import DutyCycle, Stream

MAX_FILE_BYTES = 2**29
_LOG, _TRIALS, _TRACE, _EDGES = (
    "log.txt",
    "results.json",
    "trace1-energy.bin",
    "trace1-timestamps.json",
)
_TRACE_HEADER = struct.Struct("<Bf")
_PYTHON_RUNNER_RATE_HZ = 1000.0  # It sets its energy monitor to this, and does not store it.
_LOG_EVENT = re.compile(
    r'Command "bloadp?(?: dut)? "(?P<file>[^"\r\n]+)"|m-infer-start-(?P<count>\d{1,9})\b'
    r"|m-lap-us-(?P<lap>\d{1,20})\b|m-results-\[(?P<results>[^\]\r\n]*)\]"
)


class RunMode(StrEnum):
    ACCURACY = "accuracy"
    PERFORMANCE = "performance"
    ENERGY = "energy"


@dataclass
class MlperfTrial:
    """One input, inferred `count` times."""

    file: str
    count: int
    duration_s: float = np.nan
    results: list[float] = field(default_factory=list)
    label: int | None = None
    window: tuple[int, int] | None = None


@dataclass(frozen=True)
class EnergyTrace:
    joules: NDArray[Any]  # In each sample, once multiplied by `scale`.
    scale: float
    rate_hz: float
    voltage_v: float | None


@dataclass(frozen=True)
class MlperfRun:
    folder: Path
    mode: RunMode
    trials: list[MlperfTrial]
    benchmark: str | None = None  # Such as kws01.
    started: datetime | None = None
    trace: EnergyTrace | None = None
    stream: Stream | None = None  # Of the streaming wake word benchmark.


def run_folder(path: Path, head: bytes) -> Path | None:
    """The folder of the run that a file belongs to, going by its name or its first bytes."""
    return path.parent if _is_log(head) or path.name.endswith((_TRACE, _EDGES)) else None


def _is_log(head: bytes) -> bool:
    return bool(re.search(rb'm-sequencer-start|\A\s*\[\s*\{.*"infer"', head, re.S))


def read_run(folder: Path) -> MlperfRun | None:
    """None if the folder holds no raw data of a run."""
    if trials := _find(folder, _TRIALS):
        return _read_python_run(trials)
    if log := _find(folder, _LOG):
        return _read_eembc_run(log)
    if _find(folder, _TRACE):
        raise InputError(f"{folder} has an energy trace, but not the {_LOG} of its run.")
    return None


def _find(folder: Path, name: str) -> Path | None:
    """Some submitters put a word in front of each name, as in performance_log.txt."""
    if (folder / name).is_file():
        return folder / name
    files = sorted(path for path in folder.glob("[!.]*") if path.is_file())
    if name in (_LOG, _TRIALS):  # These are known by their content, under any name.
        suffixes = (".txt", ".log") if name == _LOG else (".json",)
        texts = (path for path in files if path.suffix.lower() in suffixes)
        found = [path for path in texts if _is_log(first_bytes(path, 2**16))]
    else:
        found = [path for path in files if path.name.lower().endswith(name)]
    if len(found) > 1:
        raise InputError(
            f"{folder} holds both {found[0].name} and {found[1].name}. "
            "Give each run a folder of its own."
        )
    return found[0] if found else None


def read_json(path: Path, kind: Any) -> Any:
    try:
        return TypeAdapter(kind).validate_json(read_text(path, MAX_FILE_BYTES))
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"[{part}]" for part in first["loc"])
        raise InputError(f"{path}{where} is not as MLPerf writes it: {first['msg']}.") from error


def _read_eembc_run(path: Path) -> MlperfRun:
    folder, log = path.parent, read_text(path, MAX_FILE_BYTES)
    trials = _logged_trials(path, log)
    if not trials:
        raise InputError(f"{path} records no inference of MLPerf's runner.")
    benchmark = re.search(r"m-model-\[(\w+)\]", log)
    started = re.search(r"m-session-start-id\[(\d{14})\]", log)
    trace, trace_path, edges_path = None, _find(folder, _TRACE), _find(folder, _EDGES)
    if "key[runMode]-val[multi]" in log and not trace_path:
        mode = RunMode.ACCURACY
    else:
        mode = (
            RunMode.ENERGY
            if trace_path or "m-timestamp-mode-energy" in log
            else RunMode.PERFORMANCE
        )
    if trace_path and edges_path:
        trace = _read_trace(trace_path, log)
        edges_s = read_json(edges_path, list[FiniteFloat])[1:]  # The first only synchronises.
        if len(edges_s) not in (2 * len(trials), 2 * len(trials) - 1):
            raise InputError(
                f"{edges_path} has {len(edges_s)} edges after the first, but the log has "
                f"{len(trials)} windows, so they cannot be paired."
            )
        for trial, start_s, stop_s in zip(trials, edges_s[::2], edges_s[1::2], strict=False):
            trial.window = round(start_s * trace.rate_hz), round(stop_s * trace.rate_hz)
    return MlperfRun(
        folder, mode, trials, benchmark and benchmark[1], started and _date(started[1]), trace
    )


def _date(digits: str) -> datetime | None:
    try:
        return datetime.strptime(digits, "%Y%m%d%H%M%S").replace(tzinfo=UTC)  # No zone is given.
    except ValueError:
        return None


def _logged_trials(path: Path, log: str) -> list[MlperfTrial]:
    trials: list[MlperfTrial] = []
    file = ""
    laps_us: list[int] | None = None  # Only while an inference is under way.
    for event in _LOG_EVENT.finditer(log):
        if event["file"]:
            file, laps_us = PureWindowsPath(event["file"]).name, None
        elif event["count"]:
            trials.append(MlperfTrial(file, int(event["count"])))
            laps_us = []
        elif event["lap"] and laps_us is not None:
            laps_us.append(int(event["lap"]))
            if len(laps_us) == 2:  # The board's counter has 32 bits.
                trials[-1].duration_s = (laps_us[1] - laps_us[0]) % 2**32 / 1e6
        elif event["results"] and laps_us is not None:
            try:
                values = event["results"].rstrip(", ").split(",")  # Some end in a comma.
                trials[-1].results = [float(value) for value in values]
            except ValueError as error:
                raise InputError(f"{path}: the results for {file} are not numbers.") from error
            laps_us = None
    return trials


def _read_trace(path: Path, log: str) -> EnergyTrace:
    data = read_bytes(path, MAX_FILE_BYTES)
    version, rate_hz = _TRACE_HEADER.unpack_from(data.ljust(_TRACE_HEADER.size, b"\0"))
    if version != 0xF1 or not 0 < rate_hz < 1e9:
        raise InputError(f"{path} is not an energy trace of MLPerf's runner.")
    count = max(len(data) - _TRACE_HEADER.size, 0) // 4
    # The last setting is the one in force; the first is the voltage at which the board booted.
    voltages_mv = re.findall(r"m-voltage-mv\[(\d{1,6})\]", log)
    voltage_v = int(voltages_mv[-1]) / 1e3 if voltages_mv else None
    return EnergyTrace(
        np.frombuffer(data, "<f4", count, _TRACE_HEADER.size), 1e-6, rate_hz, voltage_v
    )


class _Infer(BaseModel):
    iterations: int = Field(lt=2**31)
    elapsed_time: float = np.nan  # In microseconds.
    results: list[float] = []
    detection_windows: list[tuple[FiniteFloat, FiniteFloat]] | None = None  # In seconds.
    detections: list[FiniteFloat] = []  # In milliseconds.
    length_sec: FiniteFloat = 0


class _Power(BaseModel):
    samples: list[float]
    timestamps: list[list[Any]]
    voltage: FiniteFloat | None = None


class _Entry(BaseModel):
    mode: Literal["a", "p", "e"]
    file: str = ""
    label: int | None = Field(None, alias="class")
    infer: _Infer
    power: _Power | None = None
    dutycycle: DutyCycle | None = None


def _read_python_run(path: Path) -> MlperfRun:
    entries: list[_Entry] = read_json(path, list[_Entry])
    if not entries:
        raise InputError(f"{path} holds no trial.")
    trials = []
    joules: list[float] = []
    for entry in entries:
        infer = entry.infer
        name = PureWindowsPath(entry.file).name
        trial = MlperfTrial(
            name, infer.iterations, infer.elapsed_time / 1e6, infer.results, entry.label
        )
        if entry.power:  # Each trial has the samples since the one before.
            edges = [stamp[-1] for stamp in entry.power.timestamps[-2:] if stamp]
            if len(edges) == 2 and all(isinstance(edge, int) for edge in edges):
                trial.window = len(joules) + edges[0], len(joules) + edges[1]
            joules += entry.power.samples
        trials.append(trial)
    voltages_v = {entry.power.voltage for entry in entries if entry.power}
    if len(voltages_v) > 1:
        raise InputError(f"The trials in {path} were run at different voltages.")
    trace = (
        EnergyTrace(np.array(joules), 1, _PYTHON_RUNNER_RATE_HZ, *voltages_v) if joules else None
    )
    mode = next(mode for mode in RunMode if mode.startswith(entries[0].mode))
    run = MlperfRun(path.parent, mode, trials, trace=trace)
    return run if entries[0].infer.detection_windows is None else _as_streaming(path, run, entries)


def _as_streaming(path: Path, run: MlperfRun, entries: list[_Entry]) -> MlperfRun:
    """The runner counts the whole recording as one inference. Ours is one frame of it."""
    infer, frames = entries[0].infer, entries[0].dutycycle
    if len(entries) > 1 or frames is None or not frames.durations_s():
        raise InputError(f"{path} is of the streaming benchmark, but is not one run with frames.")
    stream = Stream(frames, infer.detection_windows or [], infer.detections, infer.length_sec)
    trials = [MlperfTrial("", 1, duration_s) for duration_s in frames.durations_s()]
    if run.mode is RunMode.ENERGY and run.trace:
        start, stop = window = run.trials[0].window or (0, 0)
        trials = [
            MlperfTrial(
                "", round((stop - start) / run.trace.rate_hz / frames.period), window=window
            )
        ]
    return replace(run, trials=trials, benchmark="sww01", stream=stream)
