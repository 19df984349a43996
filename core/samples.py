"""Samples as a meter delivers them, and the one interface that reads any waveform."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from core.equipment import LogicLine


@dataclass(frozen=True)
class SampleBlock:
    """Consecutive samples. A block that starts after its predecessor's end leaves a gap."""

    start: int
    current_a: NDArray[np.float32]  # NaN where a sample was lost.
    voltage_v: NDArray[np.float32] | None = None  # At the board.
    marker: NDArray[np.bool_] | None = None
    clipped: NDArray[np.bool_] | None = None
    lines: NDArray[np.unsignedinteger] | None = None  # Bit n is the level of `MeterFacts.lines[n]`.

    @property
    def stop(self) -> int:
        return self.start + len(self.current_a)


@dataclass(frozen=True)
class TextLine:
    """A line of text from the board's serial port, on the waveform's time axis."""

    time_s: float  # When the board began to send it.
    text: str
    uncertainty_s: float = 0.0  # The ± limit of `time_s`.


class Channel(StrEnum):
    CURRENT = "current"
    VOLTAGE = "voltage"
    POWER = "power"


class GapCause(StrEnum):
    LOST = "lost"
    CLIPPED = "clipped"
    DEAD_TIME = "dead time"  # A scope between two captures, or a pause between imported runs.


@dataclass(frozen=True)
class Gap:
    start: int
    stop: int
    cause: GapCause


@dataclass(frozen=True)
class RangeStatistics:
    """Of the samples present in a range. With none present, `total` is 0 and the rest NaN."""

    count: int
    missing: int
    total: float
    mean: float
    deviation: float  # The population's, as numpy's default.
    minimum: float
    maximum: float


@dataclass(frozen=True)
class WindowStatistics:
    """As RangeStatistics, with one entry per window."""

    count: NDArray[np.int64]
    missing: NDArray[np.int64]
    total: NDArray[np.float64]
    minimum: NDArray[np.float64]
    maximum: NDArray[np.float64]


@dataclass(frozen=True)
class SegmentTotals:
    """For each of some adjacent stretches: the samples present, and their sums."""

    count: NDArray[np.int64]
    current: NDArray[np.float64]
    power: NDArray[np.float64] | None


@dataclass(frozen=True)
class Envelope:
    """A range cut into columns for drawing. A column with no sample is NaN."""

    edges: NDArray[np.int64]  # Sample indices, one more than there are columns.
    minimum: NDArray[np.float64]
    mean: NDArray[np.float64]
    maximum: NDArray[np.float64]


class Waveform(Protocol):
    """A live or stored recording, with the zero reading and any correction applied.

    Ranges are half-open sample indices. Voltage and power are at the board: where the meter
    records no voltage, they come from the rail's voltage less the burden.
    """

    @property
    def rate_hz(self) -> float: ...

    @property
    def sample_count(self) -> int:
        """The length of the time axis, gaps included."""

    @property
    def channels(self) -> tuple[Channel, ...]:
        """Current alone, when the voltage is unknown."""

    def samples(self, channel: Channel, start: int, stop: int) -> NDArray[np.float64]:
        """NaN inside gaps."""

    def statistics(self, channel: Channel, start: int, stop: int) -> RangeStatistics: ...

    def windows(
        self,
        channel: Channel,
        starts: NDArray[np.int64],
        stops: NDArray[np.int64],
    ) -> WindowStatistics:
        """Many ranges at once. What lies outside the time axis counts as missing."""

    def envelope(self, channel: Channel, start: int, stop: int, columns: int) -> Envelope:
        """At most about `columns` columns; one per sample when the range is shorter."""

    def pulses(self, start: int, stop: int) -> NDArray[np.int64]:
        """The (first high, first low) sample of each whole marker pulse that touches the range."""

    @property
    def lines(self) -> tuple[LogicLine, ...]: ...

    def line_high(self, line: str, start: int, stop: int) -> NDArray[np.int64]:
        """The (start, stop) of each stretch in which the logic input `line`, as "D1", was high."""

    def gaps(self, start: int, stop: int) -> list[Gap]: ...
