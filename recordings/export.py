"""A session as CSV: a row for each inference, or the raw samples of a range.

orjson turns numbers into text, ten times as fast as pandas or Python's own formatting.
"""

import codecs
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np
import orjson
from numpy.typing import NDArray

from core.errors import InputError, Setting
from core.files import TEXT, is_same_file
from core.output_files import OutputFile
from core.progress import OnProgress, Progress, ignore_progress
from core.samples import Channel
from core.units import format_quantity
from recordings.annotations import LineState
from recordings.contents import DatasetArray, Origin, Phase
from recordings.session import Session
from recordings.storage.waveform import SessionWaveform

SPREADSHEET_ROWS = 1_048_575  # Below the header.

_HEADERS = {Channel.CURRENT: "current_a", Channel.VOLTAGE: "voltage_v", Channel.POWER: "power_w"}
_BLOCK_ROWS = 2**15
_TIME_BYTES, _VALUE_BYTES, _LEVEL_BYTES = 10, 13, 2
_SAMPLE_DIGITS, _FIGURE_DIGITS = 9, 13  # Nine give back every stored sample exactly.


class Inferences(Protocol):
    """What the analysis made of each row. -1 and NaN stand for unknown."""

    @property
    def classes(self) -> tuple[str, ...]: ...
    @property
    def prediction(self) -> NDArray[np.intp]: ...
    @property
    def score(self) -> NDArray[np.float64]: ...
    @property
    def latency_s(self) -> NDArray[np.float64]: ...
    @property
    def energy_j(self) -> NDArray[np.float64]: ...
    @property
    def energy_uncertainty_j(self) -> NDArray[np.float64]: ...


def export_inferences(
    session: Session,
    out: Path,
    table: Inferences,
    overwrite: bool = False,
    keep: Sequence[Path | None] = (),
) -> None:
    """Latency and energy are those of one inference, also where a row is a batch."""
    rows = session.inferences
    if not len(rows):
        raise InputError(
            f"{session.path} holds no inference. Export its samples with ", Setting("samples"), "."
        )
    rate_hz = session.setup.meter.rate_hz if session.setup.meter else np.nan
    names = session.array(DatasetArray.NAMES)
    answers = _real_values(session) or (
        _texts(table.classes, rows["label"]),
        _texts(table.classes, table.prediction),
    )
    columns = {
        "row": np.arange(len(rows)),
        "phase": _texts([phase.name.lower() for phase in Phase], rows["phase"]),
        "count": rows["count"],
        "input_index": _known(rows["input_index"]),
        "input_name": _texts([] if names is None else names.tolist(), rows["input_index"]),
        "label": answers[0],
        "prediction": answers[1],
        "score": table.score,
        "latency_s": table.latency_s,
        "cycles": _known(rows["cycles"]) / np.maximum(rows["count"], 1),
        "energy_j": table.energy_j,
        "energy_uncertainty_j": table.energy_uncertainty_j,
        "start_s": _known(rows["start"]) / rate_hz,
        "stop_s": _known(rows["stop"]) / rate_hz,
        "time": _dates(rows["unix_time_s"]),
        "origin": np.full(len(rows), session.setup.origin.encode(), object),
    }
    with _writing(session, OutputFile(out, TEXT, overwrite, tuple(keep)), list(columns)) as file:
        for first in range(0, len(rows), _BLOCK_ROWS):
            cells = [_cells(column[first : first + _BLOCK_ROWS]) for column in columns.values()]
            file.write(b"\r\n".join(map(b",".join, zip(*cells, strict=True))) + b"\r\n")


def _real_values(session: Session) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """The true and the predicted value of each row, for a regression of one value."""
    targets, outputs, model = (
        session.array(DatasetArray.TARGETS),
        session.outputs,
        session.setup.model,
    )
    if targets is None or outputs is None or outputs[0].size != 1:
        return None
    predicted = outputs.ravel().astype(np.float64)
    if model and model.output:
        predicted = (predicted - model.output.zero_point) * model.output.scale
    true = np.append(targets, np.nan)[session.inferences["input_index"]]
    return _rounded(true, _SAMPLE_DIGITS), np.where(session.has_output, predicted, np.nan)


def _known(values: NDArray[Any]) -> NDArray[np.float64]:
    return np.where(values < 0, np.nan, values)


def _texts(texts: Sequence[str], indices: NDArray[Any]) -> NDArray[Any]:
    cells = np.array([*map(_text_cell, texts), b""], object)
    indices = indices.astype(np.int64)
    return cells[np.where((indices >= 0) & (indices < len(texts)), indices, -1)]


def _text_cell(text: str) -> bytes:
    """A spreadsheet would run text that begins like a formula, so an apostrophe goes first."""
    if re.match(r"\s*[=+@-]|[\t\r]", text) and not re.fullmatch(r"-?[\d.]+", text):
        text = "'" + text
    if re.search(r'[",\r\n]', text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode(errors="replace")


def _dates(unix_times_s: NDArray[np.float64]) -> NDArray[Any]:
    cells = np.full(len(unix_times_s), b"", object)
    known = np.abs(unix_times_s) < 2e11  # Years of four digits.
    dates = np.rint(unix_times_s[known] * 1e3).astype("datetime64[ms]").astype("S23").tolist()
    cells[known] = [date.replace(b"T", b" ") + b"+00:00" for date in dates]
    return cells


def _cells(column: NDArray[Any]) -> list[bytes]:
    if column.dtype.kind == "O":
        return list(column.tolist())
    if np.isnan(column).all():
        return [b""] * len(column)
    return _numbers_text(_rounded(column, _FIGURE_DIGITS))[1:-1].split(b",")


def _rounded(values: NDArray[Any], digits: int) -> NDArray[np.float64]:
    """To significant digits, so that the shortest text of each value has no more."""
    with np.errstate(divide="ignore", invalid="ignore"):
        decimals = digits - 1 - np.floor(np.log10(np.abs(values, dtype=np.float64)))
        scales = 10.0 ** np.arange(40)
        scale = scales[np.clip(np.nan_to_num(decimals), 0, len(scales) - 1).astype(np.intp)]
        return np.asarray(np.rint(values * scale) / scale)


def _numbers_text(values: NDArray[np.float64]) -> bytes:
    """JSON, with nothing for an unknown value, and whole numbers without their ".0"."""
    text = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    if not np.isfinite(values).all():
        text = text.replace(b"null", b"")
    return text.replace(b".0,", b",").replace(b".0]", b"]")


def estimate_samples_csv(session: Session, start: int, stop: int) -> tuple[int, int]:
    """The rows, and about the bytes, that `export_samples` would write."""
    waveform = _waveform(session)
    rows = waveform.statistics(Channel.CURRENT, start, stop).count
    values_bytes = _VALUE_BYTES * len(_channels(session)) + _LEVEL_BYTES * len(waveform.lines)
    return rows, rows * (_TIME_BYTES + values_bytes + len(_line_end(session)))


def export_samples(
    session: Session,
    out: Path,
    start: int,
    stop: int,
    on_progress: OnProgress = ignore_progress,
    overwrite: bool = False,
    keep: Sequence[Path | None] = (),
) -> None:
    """Gaps have no rows: the time jumps over them."""
    waveform = _waveform(session)
    row_count, size_bytes = estimate_samples_csv(session, start, stop)
    if not row_count:
        length = format_quantity(waveform.sample_count / waveform.rate_hz, "s")
        raise InputError(f"{session.path} has no sample in that range. It runs from 0 to {length}.")
    channels, levels = _channels(session), _logic_levels(session, start, stop)
    header = ["time_s", *(_HEADERS[channel] for channel in channels), *levels]
    header += ["origin"] * (session.setup.origin is Origin.SIMULATED)
    line_end = _line_end(session)
    with _writing(session, OutputFile(out, TEXT, overwrite, tuple(keep)), header) as file:
        if (free_bytes := shutil.disk_usage(out.parent).free) < size_bytes:
            raise InputError(
                f"{out} would take about {format_quantity(size_bytes, 'B', 3)}, but its disk has "
                f"{format_quantity(free_bytes, 'B', 3)} free. Export a shorter range."
            )
        done = 0
        for rows in _sample_rows(waveform, start, stop, channels, list(levels.values())):
            on_progress(Progress("Exporting samples", done, row_count))
            if len(rows):
                file.write(_numbers_text(rows)[2:-2].replace(b"],[", line_end) + line_end)
            done += len(rows)


def _channels(session: Session) -> tuple[Channel, ...]:
    return (Channel.POWER,) if session.setup.is_power_only else _waveform(session).channels


def _logic_levels(session: Session, start: int, stop: int) -> dict[str, NDArray[np.int64]]:
    """By header, the edges of the marker and of each other line that is named or ever high."""
    waveform = _waveform(session)
    marker = waveform.marker_high(start, stop).ravel()
    levels = {"marker": marker} if len(marker) else {}
    states = (each for each in session.states if isinstance(each, LineState))
    names = {state.line: f"={state.name}" for state in states if not state.active_low}
    for line in waveform.lines:
        edges = waveform.line_high(line.input, start, stop).ravel()
        if not line.is_marker and (line.input in names or len(edges)):
            levels[f"line {line.input}{names.get(line.input, '')}"] = edges
    return levels


def _line_end(session: Session) -> bytes:
    return b",simulated\r\n" if session.setup.origin is Origin.SIMULATED else b"\r\n"


def _waveform(session: Session) -> SessionWaveform:
    if session.waveform is None:
        raise InputError(f"{session.path} holds no samples.")
    return session.waveform


def _sample_rows(
    waveform: SessionWaveform,
    start: int,
    stop: int,
    channels: Sequence[Channel],
    levels: list[NDArray[np.int64]],
) -> Iterator[NDArray[np.float64]]:
    for stretch_start, stretch_stop in waveform.stretches(start, stop, _BLOCK_ROWS):
        for first in range(stretch_start, stretch_stop, _BLOCK_ROWS):
            last = min(first + _BLOCK_ROWS, stretch_stop)
            indices = np.arange(first, last)
            columns: list[NDArray[Any]] = [indices / waveform.rate_hz]
            columns += [
                _rounded(waveform.samples(c, first, last), _SAMPLE_DIGITS) for c in channels
            ]
            columns += [np.searchsorted(edges, indices, "right") & 1 for edges in levels]
            rows, is_gap = np.column_stack(columns), np.isnan(columns[1])
            yield rows[~is_gap] if is_gap.any() else rows


@contextmanager
def _writing(session: Session, output: OutputFile, header: list[str]) -> Iterator[BinaryIO]:
    out = output.path
    beside = (session.path.parent / name for name in session.setup.sources)
    is_source = out.name in session.setup.sources or any(is_same_file(out, each) for each in beside)
    if out.exists() and is_source:
        raise InputError(f"{session.path} was imported from {out.name}. Choose another name.")
    if out.suffix.lower() in (".xlsx", ".xls", ".h5") and not out.exists():
        raise InputError(f"An export is CSV, so name it {out.with_suffix('.csv')}.")
    with output.writing() as scratch, scratch.open("wb") as file:
        # Excel needs the byte-order mark to read the file as UTF-8.
        file.write(codecs.BOM_UTF8 + b",".join(map(_text_cell, header)) + b"\r\n")
        yield file
