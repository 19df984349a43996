"""The contents of a session that is being written, laid out in its HDF5 file."""

import json
import math
import time
from dataclasses import asdict
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from core.samples import Channel, TextLine
from recordings.annotations import Annotations, LineState
from recordings.contents import (
    INFERENCE_DTYPE,
    DatasetArray,
    Event,
    Phase,
    Setup,
    Span,
    Status,
    SupplyReading,
)
from recordings.storage.layout import (
    ANNOTATIONS,
    DATASET,
    FORMAT,
    HAS_OUTPUT,
    INFERENCES,
    LAYER_CYCLES,
    LOG,
    SETUP,
    SPAN_DTYPE,
    SPANS,
    SUPPLY,
    SUPPLY_DTYPE,
    TEXT,
    TEXT_TIME_DTYPE,
    TEXT_TIMES,
    VERSION,
    WAVEFORM,
    outputs_name,
    write_document,
)
from recordings.storage.levels import StoredChannels
from recordings.storage.summaries import COUNT, SUM
from recordings.storage.tables import GrowingTable
from recordings.storage.waveform import View
from recordings.storage.waveform_writer import WaveformWriter

_ROW_UNITS = {
    "cycles": "cycles",
    "window_cycles": "cycles",
    "duration_s": "s",
    "start": "sample",
    "stop": "sample",
    "unix_time_s": "s",
}
_MAX_REASON_CHARACTERS = 4000  # An attribute holds 64 KiB at most.


def write_status(hdf5: h5py.File, status: Status, reason: str) -> None:
    text = reason[:_MAX_REASON_CHARACTERS].encode(errors="replace")
    stored = np.array(text, h5py.string_dtype(length=len(text) + 1))
    hdf5.attrs.update(status=np.bytes_(status), reason=stored)


def write_array(hdf5: h5py.File, which: DatasetArray, array: NDArray[Any]) -> None:
    name = f"{DATASET}/{which}"
    if name in hdf5:
        del hdf5[name]
    is_text = array.dtype.kind in "UOT"
    if is_text:
        encoded = np.array([str(text).encode(errors="replace") for text in array], "S")
        array = encoded.astype(h5py.string_dtype(length=max(encoded.itemsize, 1)))
    hdf5.create_dataset(name, data=array).attrs["units"] = "text" if is_text else "raw"


class SessionTables:
    """Knows nothing of threads, commits or failures, which are SessionWriter's job."""

    def __init__(self, hdf5: h5py.File, setup: Setup) -> None:
        self._hdf5 = hdf5
        hdf5.attrs.update(format=np.bytes_(FORMAT), format_version=VERSION)
        # What a reader finds if nobody gets to say otherwise.
        write_status(hdf5, Status.INTERRUPTED, "The program ended before the recording did.")
        row_units = ", ".join(_ROW_UNITS.get(name, "1") for name in INFERENCE_DTYPE.names or ())
        self.rows = GrowingTable(hdf5, INFERENCES, INFERENCE_DTYPE, row_units)
        self._has_output = GrowingTable(hdf5, HAS_OUTPUT, "u1", "1")
        self._beside_rows = {HAS_OUTPUT: self._has_output}
        self._spans = GrowingTable(hdf5, SPANS, SPAN_DTYPE, "1, sample, sample")
        self._supply = GrowingTable(hdf5, SUPPLY, SUPPLY_DTYPE, "s, V, A")
        self._log = GrowingTable(hdf5, LOG, "u1", "bytes of UTF-8: a JSON object on each line")
        self._text_times = GrowingTable(hdf5, TEXT_TIMES, TEXT_TIME_DTYPE, "s, s")
        self._text = GrowingTable(hdf5, TEXT, "u1", "bytes of UTF-8: a line for each of the times")
        self._zero_span: Span | None = None  # Until its samples have all arrived.
        self.waveform: WaveformWriter | None = None
        self.set_annotations(Annotations())
        self.set_setup(setup)

    def set_setup(self, setup: Setup) -> None:
        self.setup = setup
        write_document(self._hdf5, SETUP, setup)
        if self.waveform and self.waveform.length:
            return
        if self.waveform:
            del self._hdf5[WAVEFORM]
        self.waveform = WaveformWriter(self._hdf5, setup.meter) if setup.meter else None
        if self.waveform and setup.meter:
            self._levels = StoredChannels(self._hdf5, setup.meter, growing=True)
            for line in setup.meter.lines:
                if line.name and not line.is_marker:
                    state = LineState(line.name, line.input)
                    self.set_annotations(self.annotations.with_state(state))

    def set_annotations(self, annotations: Annotations) -> None:
        self.annotations = annotations
        write_document(self._hdf5, ANNOTATIONS, annotations)

    def add_rows(
        self,
        rows: NDArray[np.void],
        outputs: list[NDArray[Any]],
        layer_cycles: NDArray[np.int64] | None,
    ) -> None:
        for position, values in enumerate(outputs):
            self._put_beside_rows(outputs_name(position), values, "raw", fill=0)
        if outputs:
            self._has_output.put(self.rows.length, np.ones(len(rows), np.uint8))
        if layer_cycles is not None:
            self._put_beside_rows(LAYER_CYCLES, layer_cycles, "cycles", fill=-1)
        self.rows.append(rows)

    def fits_beside_rows(self, name: str, values: NDArray[Any]) -> bool:
        table = self._beside_rows.get(name)
        return table is None or (table.row_shape, table.dtype) == (values.shape[1:], values.dtype)

    def _put_beside_rows(self, name: str, values: NDArray[Any], units: str, fill: int) -> None:
        if name not in self._beside_rows:
            table = GrowingTable(self._hdf5, name, values.dtype, units, values.shape[1:], fill)
            self._beside_rows[name] = table
        self._beside_rows[name].put(self.rows.length, values)

    def add_span(self, span: Span) -> None:
        self._spans.append(np.array([(span.phase, span.start, span.stop)], SPAN_DTYPE))
        if span.phase is Phase.ZERO:
            self._zero_span = span
            self._settle_waveform()

    def add_supply_reading(self, reading: SupplyReading) -> None:
        row = (reading.time_s, reading.voltage_v, reading.current_a)
        self._supply.append(np.array([row], SUPPLY_DTYPE))

    def add_text(self, line: TextLine) -> None:
        self._text_times.append(np.array([(line.time_s, line.uncertainty_s)], TEXT_TIME_DTYPE))
        text = line.text.replace("\n", " ") + "\n"
        self._text.append(np.frombuffer(text.encode(errors="replace"), np.uint8))

    def log(self, kind: str, text: str) -> None:
        line = json.dumps(asdict(Event(time.time(), kind, text)), ensure_ascii=False) + "\n"
        self._log.append(np.frombuffer(line.encode(errors="replace"), np.uint8))

    def set_array(self, which: DatasetArray, array: NDArray[Any]) -> None:
        write_array(self._hdf5, which, array)

    def view(self) -> View:
        self._settle_waveform()
        return View(self._levels, self.setup)

    def settle(self) -> None:
        """Hand HDF5 everything that waits in memory."""
        self._settle_waveform()
        for table in (
            self.rows,
            self._spans,
            self._supply,
            self._log,
            self._text_times,
            self._text,
        ):
            table.store()
        for table in self._beside_rows.values():
            table.store(self.rows.length)

    def finish(self, status: Status, reason: str) -> None:
        self.settle()
        if self.waveform:
            self.waveform.settle(final=True)
        write_status(self._hdf5, status, reason)

    def _settle_waveform(self) -> None:
        if self.waveform is None:
            return
        self.waveform.settle()
        self._levels.length = self.waveform.length
        if self._zero_span and self._zero_span.stop <= self.waveform.length:
            span, self._zero_span = self._zero_span, None
            row = self._levels.summary(Channel.CURRENT, max(span.start, 0), span.stop)
            if not math.isnan(row[COUNT]):
                self._levels.zero_a = row[SUM] / row[COUNT]
                self.waveform.set_zero(self._levels.zero_a)
