"""A session as CSV: a row for each inference, or the raw samples of a range."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TextIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.errors import InputError
from core.files import replacing
from core.progress import OnProgress, Progress, ignore_progress
from core.samples import Channel
from core.units import format_quantity
from recordings.contents import DatasetArray, Origin, Phase
from recordings.session import Session
from recordings.storage.container import is_hdf5
from recordings.storage.waveform import SessionWaveform

SPREADSHEET_ROWS = 1_048_575  # Below the header.

_HEADERS = {Channel.CURRENT: "current_a", Channel.VOLTAGE: "voltage_v", Channel.POWER: "power_w"}
_BLOCK_SAMPLES = 2**16
_TIME_BYTES, _VALUE_BYTES = 10, 13


class Answers(Protocol):
    """What the analysis made of each row. -1 and NaN stand for unknown."""

    @property
    def classes(self) -> tuple[str, ...]: ...
    @property
    def prediction(self) -> NDArray[np.intp]: ...
    @property
    def score(self) -> NDArray[np.float64]: ...
    @property
    def latency_s(self) -> NDArray[np.float64]: ...


def export_rows(
    session: Session,
    out: Path,
    answers: Answers,
    energies_j: NDArray[np.float64],
    uncertainties_j: NDArray[np.float64],
    overwrite: bool = False,
) -> None:
    """Latency and energy are those of one inference, also where a row is a batch."""
    rows = session.inferences
    if not len(rows):
        raise InputError(f"{session.path} holds no inference. Export its samples with --samples.")
    rate_hz = session.setup.meter.rate_hz if session.setup.meter else np.nan
    names = session.array(DatasetArray.NAMES)
    times = pd.to_datetime(rows["unix_time_s"], unit="s", utc=True, errors="coerce")
    table = {
        "row": np.arange(len(rows)),
        "phase": _texts([phase.name.lower() for phase in Phase], rows["phase"]),
        "count": rows["count"],
        "input_index": _known(rows["input_index"]),
        "input_name": _texts([] if names is None else names.tolist(), rows["input_index"]),
        "label": _texts(answers.classes, rows["label"]),
        "prediction": _texts(answers.classes, answers.prediction),
        "score": answers.score,
        "latency_s": answers.latency_s,
        "cycles": np.where(
            rows["cycles"] < 0, np.nan, rows["cycles"] / np.maximum(rows["count"], 1)
        ),
        "energy_j": energies_j,
        "energy_uncertainty_j": uncertainties_j,
        "start_s": np.where(rows["start"] < 0, np.nan, rows["start"] / rate_hz),
        "stop_s": np.where(rows["stop"] < 0, np.nan, rows["stop"] / rate_hz),
        "time": times.round("ms"),
        "origin": session.setup.origin.value,
    }
    with _writing(out, "row,phase,count,", overwrite) as file:
        pd.DataFrame(table).to_csv(file, index=False, float_format="%.15g", lineterminator="\r\n")


def _known(values: NDArray[Any]) -> Any:
    return pd.arrays.IntegerArray(values.astype(np.int64), values < 0)


def _texts(texts: Sequence[str], indices: NDArray[Any]) -> NDArray[Any]:
    """A spreadsheet would run text that begins like a formula, so an apostrophe goes first."""
    safe = [
        "'" + text
        if re.match(r"\s*[=+@-]|[\t\r]", text) and not re.fullmatch(r"-?[\d.]+", text)
        else text
        for text in texts
    ]
    indices = indices.astype(np.int64)
    return np.array([*safe, ""], object)[
        np.where((indices >= 0) & (indices < len(safe)), indices, -1)
    ]


def estimate_samples_csv(session: Session, start: int, stop: int) -> tuple[int, int]:
    """The rows, and about the bytes, that `export_samples` would write."""
    waveform = _waveform(session)
    rows = waveform.statistics(Channel.CURRENT, start, stop).count
    return rows, rows * (
        _TIME_BYTES + _VALUE_BYTES * len(waveform.channels) + len(_line_end(session))
    )


def export_samples(
    session: Session,
    out: Path,
    start: int,
    stop: int,
    on_progress: OnProgress = ignore_progress,
    overwrite: bool = False,
) -> None:
    """Gaps have no rows: the time jumps over them."""
    waveform = _waveform(session)
    row_count, size_bytes = estimate_samples_csv(session, start, stop)
    if not row_count:
        length = format_quantity(waveform.sample_count / waveform.rate_hz, "s")
        raise InputError(f"{session.path} has no sample in that range. It runs from 0 to {length}.")
    has_marker = len(waveform.marker_high(start, stop)) > 0
    header = ["time_s", *(_HEADERS[channel] for channel in waveform.channels)]
    line = "%.15g" + ",%.9g" * len(waveform.channels) + ",%d" * has_marker + _line_end(session)
    header += ["marker"] * has_marker + ["origin"] * (session.setup.origin is Origin.SIMULATED)
    with _writing(out, "time_s,current_a", overwrite) as file:
        if (free_bytes := shutil.disk_usage(out.parent).free) < size_bytes:
            raise InputError(
                f"{out} would take about {format_quantity(size_bytes, 'B', 3)}, but its disk has "
                f"{format_quantity(free_bytes, 'B', 3)} free. Export a shorter range."
            )
        file.write(",".join(header) + "\r\n")
        done = 0
        for rows in _sample_rows(waveform, start, stop, has_marker):
            on_progress(Progress("Exporting samples", done, row_count))
            file.write(line * len(rows) % tuple(rows.ravel().tolist()))
            done += len(rows)


def _line_end(session: Session) -> str:
    return ",simulated\r\n" if session.setup.origin is Origin.SIMULATED else "\r\n"


def _waveform(session: Session) -> SessionWaveform:
    if session.waveform is None:
        raise InputError(f"{session.path} holds no samples.")
    return session.waveform


def _sample_rows(
    waveform: SessionWaveform, start: int, stop: int, has_marker: bool
) -> Iterator[NDArray[np.float64]]:
    for stretch_start, stretch_stop in waveform.stretches(start, stop, _BLOCK_SAMPLES):
        for first in range(stretch_start, stretch_stop, _BLOCK_SAMPLES):
            last = min(first + _BLOCK_SAMPLES, stretch_stop)
            columns: list[NDArray[Any]] = [np.arange(first, last) / waveform.rate_hz]
            columns += [waveform.samples(channel, first, last) for channel in waveform.channels]
            if has_marker:
                edges = waveform.marker_high(first, last).ravel()
                columns.append(np.searchsorted(edges, np.arange(first, last), "right") % 2.0)
            yield np.column_stack(columns)[~np.isnan(columns[1])]


@contextmanager
def _writing(out: Path, own_header: str, overwrite: bool) -> Iterator[TextIO]:
    """An earlier export is replaced, another file only if asked, and a session never."""
    if is_hdf5(out):
        raise InputError(f"{out} is a session, and is never replaced by an export.")
    if out.suffix.lower() in (".xlsx", ".xls", ".h5"):
        raise InputError(f"An export is CSV, so name it {out.with_suffix('.csv')}.")
    with replacing(out) as scratch:
        if out.exists() and not overwrite:
            with out.open("rb") as file:
                if not file.read(64).startswith(own_header.encode("utf-8-sig")):
                    raise InputError(
                        f"{out} already exists, and is no earlier export. "
                        "Choose another name, or pass --overwrite."
                    )
        # Excel needs the byte-order mark to read the file as UTF-8.
        with scratch.open("w", encoding="utf-8-sig", newline="") as file:
            yield file
