"""Turns a meter's blocks into the waveform group: samples, summaries, gaps and lines."""

import math
from collections.abc import Iterator

import h5py
import numpy as np
from numpy.typing import NDArray

from core.equipment import MeterFacts
from core.samples import Channel, GapCause, SampleBlock
from recordings.storage.conversion import calibrated
from recordings.storage.layout import BLOCK_SAMPLES, GAP_CAUSES, GAPS, MARKER, WAVEFORM, line_name
from recordings.storage.pyramid import Stage, SummaryLevel, create_sparse
from recordings.storage.runs import (
    START,
    GapTable,
    MarkerTable,
    RunFinder,
    find_runs,
    stretches,
)
from recordings.storage.summaries import CACHED_BLOCKS, NARROW, WIDE, summarise

_UNITS = {Channel.CURRENT: "A", Channel.VOLTAGE: "V", Channel.POWER: "W"}
_STAGE_SAMPLES = 2**18
_CAPTURE_CHUNK_SAMPLES, _LEAST_CHUNK_SAMPLES, _LEAST_CHUNK_ROWS = 4096, 16384, 64


def _chunk_samples(meter: MeterFacts) -> int:
    """Large chunks are quick, but every commit rewrites one, and every capture pads two."""
    if not meter.streaming:
        return _CAPTURE_CHUNK_SAMPLES
    eighth_of_a_second = 2 ** round(math.log2(meter.rate_hz / 8))
    return int(min(max(eighth_of_a_second, _LEAST_CHUNK_SAMPLES), _STAGE_SAMPLES))


class WaveformWriter:
    def __init__(self, hdf5: h5py.File, meter: MeterFacts) -> None:
        self.group = hdf5.create_group(WAVEFORM)
        self.group.attrs.update(rate_hz=float(meter.rate_hz), zero_a=np.nan)
        self._meter = meter
        self.length = 0
        self.zero_a: float | None = None
        self._pause_cause = GapCause.LOST if meter.streaming else GapCause.DEAD_TIME
        self._measures_voltage = meter.measures_voltage
        self._chunk_samples = _chunk_samples(meter)
        sampled = [Channel.CURRENT, Channel.VOLTAGE][: 1 + meter.measures_voltage]
        self._datasets = [
            create_sparse(self.group, channel, (self._chunk_samples,), "<f4", _UNITS[channel])
            for channel in sampled
        ]
        # Power is summarised where voltage is measured; otherwise it follows from the current.
        self._width = NARROW if meter.measures_voltage else WIDE
        summarised = list(Channel) if meter.measures_voltage else sampled
        self._levels = {channel: self._new_level(channel) for channel in summarised}
        self._stage = Stage(self._datasets, _STAGE_SAMPLES, BLOCK_SAMPLES, self._summarise)
        self._gaps = GapTable(self.group, GAPS, "cause (0 lost, 1 clipped, 2 dead time)")
        names = (MARKER, *map(line_name, range(len(meter.lines))))
        self._logic = [MarkerTable(self.group, name) for name in names]
        self._settled_length = 0

    def add(self, block: SampleBlock) -> None:
        if block.start > self.length:
            self.skip_to(block.start)
        channels = [block.current_a]
        present = np.isfinite(block.current_a)
        if self._measures_voltage and block.voltage_v is not None:
            channels.append(block.voltage_v)
            present &= np.isfinite(block.voltage_v)
        stop = block.stop
        clipped = block.clipped if block.clipped is not None and block.clipped.any() else None
        if clipped is None and np.count_nonzero(present) == len(present):
            seen = [[block.start, stop]]
        else:
            clipped = np.zeros_like(present) if clipped is None else clipped
            seen = find_runs(present | clipped, block.start, 0)[:, :2].tolist()
            self._add_gaps(block.start, ~(present | clipped), clipped)
            channels = [np.where(present & ~clipped, channel, np.nan) for channel in channels]
        for table, levels in zip(self._logic, self._logic_levels(block), strict=True):
            if levels is None:
                table.interrupt()
                continue
            for first, last in seen:
                table.add(first, levels[first - block.start : last - block.start])
        self._stage.put(block.start, channels)
        self.length = stop

    def _logic_levels(self, block: SampleBlock) -> Iterator[NDArray[np.bool_] | None]:
        """Of the marker, and then of each line."""
        yield block.marker
        for bit in range(len(self._meter.lines)):
            yield None if block.lines is None else (block.lines & (1 << bit)) != 0

    def skip_to(self, index: int, cause: GapCause | None = None) -> None:
        if index <= self.length:
            return
        cause = cause or self._pause_cause
        self._gaps.add(np.array([[self.length, index, GAP_CAUSES.index(cause)]]))
        if cause is GapCause.DEAD_TIME:
            for table in self._logic:
                table.interrupt()
        self.length = index

    def settle(self, final: bool = False) -> None:
        """Bring the group up to date with everything added so far."""
        if self.length == self._settled_length and not final:
            return
        self._stage.settle(self.length, final)
        for level in self._levels.values():
            level.settle(self.length, final)
        for table in (self._gaps, *self._logic):
            table.store()
        self._settled_length = self.length

    def set_zero(self, zero_a: float) -> None:
        self.settle()
        self.zero_a = self.group.attrs["zero_a"] = zero_a
        if self._measures_voltage:
            self._summarise_power_again()

    def _new_level(self, channel: Channel) -> SummaryLevel:
        chunk = (max(self._chunk_samples // BLOCK_SAMPLES, _LEAST_CHUNK_ROWS), self._width)
        return SummaryLevel(self.group, channel, _UNITS[channel], chunk)

    def _add_gaps(self, start: int, lost: NDArray[np.bool_], clipped: NDArray[np.bool_]) -> None:
        lost_runs = find_runs(lost, start, GAP_CAUSES.index(GapCause.LOST))
        clipped_runs = find_runs(clipped, start, GAP_CAUSES.index(GapCause.CLIPPED))
        runs = np.concatenate((lost_runs, clipped_runs))
        self._gaps.add(runs[np.argsort(runs[:, START])])

    def _summarise(self, first_block: int, blocks: NDArray[np.float32]) -> None:
        channels = (calibrated(blocks[0], self._meter), *blocks[1:])
        for level, channel_blocks in zip(self._levels.values(), channels, strict=False):
            level.put(first_block, summarise(channel_blocks, self._width))
        if self._measures_voltage:
            self._summarise_power(first_block, blocks)

    def _summarise_power(self, first_block: int, blocks: NDArray[np.float32]) -> None:
        rows = []
        for first in range(0, blocks.shape[1], CACHED_BLOCKS):
            current_a, voltage_v = blocks[:, first : first + CACHED_BLOCKS]
            power_w = calibrated(current_a, self._meter).astype(np.float64)
            if self.zero_a:
                power_w -= self.zero_a
            power_w *= voltage_v
            rows.append(summarise(power_w, NARROW))
        self._levels[Channel.POWER].put(first_block, np.concatenate(rows))

    def _summarise_power_again(self) -> None:
        """The extremes of V·(I − zero) cannot be had from those of V·I. Zeroing comes early."""
        level = self._levels[Channel.POWER] = self._new_level(Channel.POWER)
        length = self.length - self.length % BLOCK_SAMPLES
        gaps = RunFinder(self.group[GAPS]).touching(0, length)
        for start, stop in stretches(gaps, 0, length, least_gap=_STAGE_SAMPLES):
            stop += -stop % BLOCK_SAMPLES
            for first in range(start - start % BLOCK_SAMPLES, stop, _STAGE_SAMPLES):
                last = min(first + _STAGE_SAMPLES, stop)
                samples = np.array([dataset[first:last] for dataset in self._datasets])
                self._summarise_power(first // BLOCK_SAMPLES, samples.reshape(2, -1, BLOCK_SAMPLES))
        level.settle(length, final=False)
