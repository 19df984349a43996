"""The recording in progress, in the shape of a session, so that panels draw both alike."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bench.state import RecordingState
from core.samples import TextLine, Waveform
from recordings.annotations import Marker
from recordings.contents import INFERENCE_DTYPE, Setup, SupplyReading

_READING_DTYPE = np.dtype([("time_s", "f8"), ("voltage_v", "f8"), ("current_a", "f8")])


class _GrowingTable:
    """Adding rows costs the same however many there already are."""

    def __init__(self, dtype: np.dtype[np.void]) -> None:
        self._store: NDArray[np.void] = np.empty(0, dtype)
        self.rows = self._store

    def extend(self, rows: NDArray[np.void]) -> None:
        start, stop = len(self.rows), len(self.rows) + len(rows)
        if stop > len(self._store):
            self._store = np.concatenate((self.rows, np.empty(stop, rows.dtype)))
        self._store[start:stop] = rows
        self.rows = self._store[:stop]


class LiveRecording:
    def __init__(self, state: RecordingState) -> None:
        self.state = state
        self.waveform: Waveform | None = None
        self.text_lines: list[TextLine] = []
        self.markers: tuple[Marker, ...] = ()
        self._rows = _GrowingTable(INFERENCE_DTYPE)
        self._readings = _GrowingTable(_READING_DTYPE)

    @property
    def name(self) -> str:
        return self.state.path.stem if self.state.path else "not saved"

    @property
    def setup(self) -> Setup:
        return self.state.setup

    @property
    def inferences(self) -> NDArray[np.void]:
        return self._rows.rows

    @property
    def supply_readings(self) -> NDArray[np.void]:
        return self._readings.rows

    def extend(self, rows: NDArray[np.void], readings: Sequence[SupplyReading]) -> None:
        self._rows.extend(rows)
        values = [(each.time_s, each.voltage_v, each.current_a) for each in readings]
        self._readings.extend(np.array(values, _READING_DTYPE))

    def add_marker(self, marker: Marker) -> None:
        self.markers += (marker,)

    def remove_marker(self, marker: Marker) -> None:
        self.markers = tuple(each for each in self.markers if each != marker)

    def replace_marker(self, old: Marker, new: Marker) -> None:
        self.markers = tuple(new if each == old else each for each in self.markers)
