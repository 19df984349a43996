"""Everything that one picture of the waveform needs, read at once."""

import math
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller

import numpy as np
from numpy.typing import NDArray

from analysis.energy.ranges import RangeSummary, range_summary
from bench.process.live_waveform import read_together
from core.samples import Channel, Envelope, Gap, Waveform

LANE_CHANNELS = (Channel.CURRENT, Channel.POWER, Channel.VOLTAGE)


@dataclass(frozen=True)
class Frame:
    start_s: float
    stop_s: float
    read_until_s: float  # A live view reads ahead, so that it can move on without a new read.
    rate_hz: float
    envelopes: dict[Channel, Envelope]
    pulses: NDArray[np.int64]
    gaps: list[Gap]
    lines: dict[str, NDArray[np.int64]]  # When each logic input, the marker's apart, was high.

    def moved_toward(self, start_s: float, stop_s: float) -> "Frame":
        """Move on to a later view of the same span, as far as what was read allows."""
        span_s = stop_s - start_s
        if stop_s <= self.stop_s or not math.isclose(span_s, self.stop_s - self.start_s):
            return self
        stop_s = min(stop_s, self.read_until_s)
        return replace(self, start_s=stop_s - span_s, stop_s=stop_s)


def sample_range(waveform: Waveform, start_s: float, stop_s: float) -> tuple[int, int]:
    """The samples between two times, which are taken to be at the nearest sample's start."""
    count, rate_hz = waveform.sample_count, waveform.rate_hz
    return min(max(round(start_s * rate_hz), 0), count), min(round(stop_s * rate_hz), count)


def read_frame(
    waveform: Waveform,
    channels: list[Channel],
    start_s: float,
    stop_s: float,
    ahead_s: float,
    width_px: int,
) -> Frame:
    rate_hz, until_s = waveform.rate_hz, stop_s + ahead_s
    columns = round(width_px * (until_s - start_s) / (stop_s - start_s))
    stop = min(math.ceil(until_s * rate_hz), waveform.sample_count)
    start = math.floor(start_s * rate_hz)
    if stop <= start:
        return Frame(start_s, stop_s, until_s, rate_hz, {}, np.empty((0, 2), np.int64), [], {})
    inputs = [line.input for line in waveform.lines if not line.is_marker]
    reads = [
        methodcaller("pulses", start, stop),
        methodcaller("gaps", start, stop),
        *(methodcaller("envelope", channel, start, stop, columns) for channel in channels),
        *(methodcaller("line_high", line, start, stop) for line in inputs),
    ]
    pulses, gaps, *rest = read_together(waveform, reads)
    envelopes = dict(zip(channels, rest[: len(channels)], strict=True))
    lines = dict(zip(inputs, rest[len(channels) :], strict=True))
    return Frame(start_s, stop_s, until_s, rate_hz, envelopes, pulses, gaps, lines)


def merged(ranges: NDArray[np.int64], resolution: float) -> NDArray[np.int64]:
    """Sorted (start, stop) ranges, joined wherever less than `resolution` lies between them."""
    if len(ranges) < 2:
        return ranges
    kept = np.ones(ranges.shape, bool)
    kept[1:, 0] = kept[:-1, 1] = ranges[1:, 0] - ranges[:-1, 1] >= resolution
    return ranges[kept].reshape(-1, 2)


def read_summaries(waveform: Waveform, *ranges: tuple[int, int]) -> list[RangeSummary]:
    """Of a live recording, in one round trip, since frames wait for the same pipe."""
    return read_together(waveform, [partial(range_summary, start=a, stop=b) for a, b in ranges])
