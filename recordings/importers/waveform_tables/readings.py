"""Reads the chosen columns of a waveform table, row by row, into scratch files."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.errors import InputError, Setting
from core.samples import SampleBlock
from core.tables.cells import is_summary, looks_cut, tidy
from core.tables.table_file import TableFile
from recordings.importers.imported_file import BLOCK_SAMPLES, ImportContext
from recordings.importers.options import AmbiguousError
from recordings.importers.spool import Spool
from recordings.importers.waveform_tables.channels import Channels, LineColumn
from recordings.importers.waveform_tables.clipping import OVER_RANGE
from recordings.importers.waveform_tables.columns import TableColumn, read_column
from recordings.importers.waveform_tables.layout import TableLayout
from recordings.importers.waveform_tables.logic import SchmittTrigger, find_levels
from recordings.importers.waveform_tables.times import TimeReader


@dataclass(frozen=True)
class Readings:
    """In order of time. What the table does not have is None."""

    times: Spool | None
    signal: Spool  # The current or the power, in SI units.
    voltage_v: Spool | None
    lines: Spool | None  # A bit for each.
    clipping_level: float = np.inf  # Of the signal.

    def block(self, start: int, stop: int) -> SampleBlock:
        signal = self.signal.read(start, stop)
        voltage_v = self.voltage_v.read(start, stop) if self.voltage_v else None
        clipped = (np.abs(signal) > OVER_RANGE) | (signal >= self.clipping_level)
        if voltage_v is not None:
            clipped |= np.abs(voltage_v) > OVER_RANGE
        lines = self.lines.read(start, stop) if self.lines else None
        return SampleBlock(start, signal, voltage_v, clipped=clipped, lines=lines)


def read_rows(
    file: TableFile,
    layout: TableLayout,
    key: TableColumn | None,
    time_reader: TimeReader,
    channels: Channels,
    scale: float,
    context: ImportContext,
) -> Readings:
    """`key` is the column of times or of row numbers. `scale` turns the signal into SI units."""
    times, signal, voltage_v = (Spool(context, dtype) for dtype in ("f8", "f4", "f4"))
    levels = [Spool(context, "f4") for _ in channels.lines]
    order = _TimeOrder(file)
    has_value = False
    for chunk in file.chunks(layout.samples[0].line, layout.width, looks_cut):
        context.report(file.path, file.position_bytes, file.size_bytes)
        chunk = _only_samples(file, chunk, layout, key, channels.current)
        if chunk.empty:
            continue
        if time_reader.columns:
            times.append(order.checked(chunk, time_reader.read(chunk, time_reader.columns)))
        elif key and key.is_index:
            read_column(file, chunk, key)  # It refuses a row of text, which is no sample.
        values = read_column(file, chunk, channels.current)
        has_value = has_value or bool(np.isfinite(values).any())
        signal.append(values * scale)
        if (voltage := channels.voltage) and voltage.unit:
            voltage_v.append(read_column(file, chunk, voltage) * voltage.unit.scale)
        for line, spool in zip(channels.lines, levels, strict=True):
            spool.append(_levels(file, chunk, line))
        if context.is_preview:
            break
    if signal.length < 2 or not has_value:
        raise InputError(f'{file.path} holds under two samples of "{channels.current.name}".')

    def in_order(spool: Spool) -> Spool:
        return spool.reversed() if order.descends else spool

    has_lines = channels.lines and not context.is_preview
    return Readings(
        in_order(times) if times.length else None,
        in_order(signal),
        in_order(voltage_v) if voltage_v.length else None,
        in_order(_as_bits(file, channels.lines, levels, context)) if has_lines else None,
    )


def _only_samples(
    file: TableFile,
    chunk: pd.DataFrame,
    layout: TableLayout,
    key: TableColumn | None,
    signal: TableColumn,
) -> pd.DataFrame:
    """Leave out empty rows, repeated headers and totals. A time with no value is a lost sample."""
    if chunk[0].dtype.kind == "O":
        chunk = chunk.drop(_lines_of_text(file, chunk, layout, key))
    main = chunk[(key or signal).number]
    if not (no_key := _is_blank(main)).any():
        return chunk
    rest = chunk[no_key]
    is_empty = np.all([_is_blank(rest[n]) for n in ([signal.number] if key else rest.columns)], 0)
    if key and not is_empty.all():
        raise InputError(
            f'{file.path}, line {rest.index[~is_empty][0]}: "{key.name}" is missing. '
            "Fill it in or, if that row is no sample, remove the row."
        )
    return chunk.drop(rest.index[is_empty])


def _lines_of_text(
    file: TableFile, chunk: pd.DataFrame, layout: TableLayout, key: TableColumn | None
) -> list[int]:
    """Those of totals, and of the header where a logger wrote it again."""
    headers = {row.cell(0) for row in layout.headers} - {""}
    worded = chunk[_first_characters(chunk[0]) > "9"]
    others = [
        cell
        for cell in worded[0].dropna().unique()
        if tidy(cell) in headers or is_summary(tidy(cell))
    ]
    rows = worded[worded[0].isin(others)]
    if key and key.number:  # A column of notes may say "max" too, but then the row has a time.
        rows = rows[~np.char.isdigit(_first_characters(rows[key.number]))]
    for line, word in zip(rows.index, map(tidy, rows[0]), strict=True):
        if word not in headers:
            file.note_summary_row(line, word)
    return list(rows.index)


def _first_characters(cells: "pd.Series[Any]") -> NDArray[np.str_]:
    """A quick way to find the few cells that need a closer look."""
    return np.asarray(cells, object).astype("U1")


def _is_blank(cells: "pd.Series[Any]") -> NDArray[np.bool_]:
    blank = np.array(cells.isna())
    if cells.dtype.kind == "O":
        spaced = _first_characters(cells) <= " "
        blank[spaced] = [not cell.strip() for cell in cells[spaced]]
    return blank


class _TimeOrder:
    """Checks that the times run one way. Some scopes and databases write the newest first."""

    def __init__(self, file: TableFile) -> None:
        self._path = file.path
        self._last: list[float] = []
        self.descends = False

    def checked(self, chunk: pd.DataFrame, times: NDArray[np.float64]) -> NDArray[np.float64]:
        is_known = np.abs(times) < OVER_RANGE
        if not is_known.all():
            raise InputError(
                f"{self._path}, line {chunk.index[~is_known][0]}: the time is missing."
            )
        steps = np.diff(times, prepend=self._last or times[:1])
        if not self._last:
            self.descends = bool(np.sign(steps).sum() < 0)
        if (is_wrong := steps > 0 if self.descends else steps < 0).any():
            raise AmbiguousError(
                f"{self._path}, line {chunk.index[is_wrong][0]}: the time goes back. Correct the "
                "table or, if its rows are evenly spaced, give their rate with ",
                Setting("rate"),
                ".",
            )
        self._last = [times[-1]]
        return times


def _levels(file: TableFile, chunk: pd.DataFrame, line: LineColumn) -> NDArray[np.float64]:
    """Nordic writes X where a line changed within a sample, and - where it is unknown."""
    column, cells = line.column, chunk[line.column.number]
    if cells.dtype.kind == "O" and line.is_digital:
        codes, found = pd.factorize(cells)
        texts = [str(cell).strip() for cell in found]
        if line.digit is not None:
            texts = [text.zfill(8)[-1 - line.digit] for text in texts]
        levels = [{"0": 0, "1": 1, "0.0": 0, "1.0": 1}.get(text, np.nan) for text in texts]
        return np.array([*levels, np.nan])[codes]
    values = read_column(file, chunk, column)
    if line.digit is not None:
        # Whole numbers divide many times as fast.
        digits = np.nan_to_num(values).astype(np.int32) // 10**line.digit
        return np.where(np.isnan(values), np.nan, digits & 1)
    return values * column.unit.scale if column.unit else values


def _as_bits(
    file: TableFile, lines: list[LineColumn], levels: list[Spool], context: ImportContext
) -> Spool:
    triggers = [_trigger(file, line, spool) for line, spool in zip(lines, levels, strict=True)]
    dtype = np.min_scalar_type(2 ** len(lines) - 1)
    packed = Spool(context, dtype)
    for start in range(0, levels[0].length, BLOCK_SAMPLES):
        states = (
            trigger.read(spool.read(start, start + BLOCK_SAMPLES)).astype(dtype) << bit
            for bit, (trigger, spool) in enumerate(zip(triggers, levels, strict=True))
        )
        packed.append(np.bitwise_or.reduce(list(states)))
    return packed


def _trigger(file: TableFile, line: LineColumn, levels: Spool) -> SchmittTrigger:
    found = (0.0, 1.0) if line.is_digital else find_levels(levels)
    if found is None:
        raise AmbiguousError(
            f'{file.path}: "{line.column.name}" does not switch between two clear levels, as a '
            "logic line does. Choose another column with ",
            Setting("marker" if line.line.is_marker else "line"),
            ", or leave that option out.",
        )
    return SchmittTrigger(*found)
