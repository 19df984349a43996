"""The Waveform of a session, stored or still being recorded."""

import math
from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.equipment import LogicLine
from core.errors import InputError
from core.samples import Channel, Envelope, Gap, RangeStatistics, SegmentTotals, WindowStatistics
from recordings.contents import Setup
from recordings.storage.conversion import Conversion, conversions
from recordings.storage.layout import GAP_CAUSES, GAPS, MARKER, line_name
from recordings.storage.levels import StoredChannels
from recordings.storage.runs import KIND, stretches
from recordings.storage.summaries import M2, NARROW, WIDE

_SCAN_SAMPLES = 2**14  # Below this, many windows are quicker read than summarised one by one.
_BATCH_SAMPLES = 2**17

Result = TypeVar("Result")


class View:
    """A waveform group, with the set-up and the corrections through which it is seen."""

    def __init__(self, levels: StoredChannels, setup: Setup, current_factor: float = 1.0) -> None:
        assert setup.meter
        self.levels = levels
        meter = setup.meter
        self.rate_hz = meter.rate_hz
        self.lines = meter.lines
        rail_v = setup.rail.voltage_v if setup.rail else None
        self.conversions = conversions(
            meter.measures_voltage, levels.zero_a, current_factor, rail_v, meter.burden_ohm
        )

    def conversion(self, channel: Channel) -> Conversion:
        if channel not in self.conversions:
            raise InputError(
                f"The {channel} is unknown, since this session has no voltage. "
                'Give it one with "microjoule edit SESSION --voltage 3.3V".'
            )
        return self.conversions[channel]

    def clamp(self, start: int, stop: int) -> tuple[int, int]:
        start = min(max(int(start), 0), self.levels.length)
        return start, min(max(int(stop), start), self.levels.length)

    def samples(self, channel: Channel, start: int, stop: int) -> NDArray[np.float64]:
        conversion = self.conversion(channel)
        return conversion.apply(self._stored(conversion.stored, start, stop))

    def _stored(self, channel: Channel, start: int, stop: int) -> NDArray[np.float64]:
        first, last = self.clamp(start, stop)
        found = self.levels.samples(channel, first, last).astype(np.float64)
        if len(found) >= stop - start:
            return found
        padded = np.full(stop - start, np.nan)
        padded[first - start : first - start + len(found)] = found
        return padded

    def statistics(self, channel: Channel, start: int, stop: int) -> RangeStatistics:
        conversion = self.conversion(channel)
        length = max(int(stop - start), 0)
        start, stop = self.clamp(start, stop)
        width = WIDE if conversion.quadratic else NARROW
        row = self.levels.summary(conversion.stored, start, stop, width)
        count, stored_total, low, high = row[:M2]
        if math.isnan(count):
            return RangeStatistics(0, length, 0.0, math.nan, math.nan, math.nan, math.nan)
        moments = [moment / count for moment in row[M2:]]
        mean = conversion.apply(stored_total / count) + conversion.quadratic * moments[0]
        minimum, maximum = sorted((conversion.apply(low), conversion.apply(high)))
        if low < conversion.turning_point < high:
            maximum = self._maximum_at_turn(channel, start, stop)
        deviation = conversion.deviation(stored_total / count, moments)
        present = int(count)
        return RangeStatistics(
            present, length - present, mean * count, mean, deviation, minimum, maximum
        )

    def _maximum_at_turn(self, channel: Channel, start: int, stop: int) -> float:
        """The most power is not at the most current, once the burden takes half of the rail."""
        if stop - start <= _BATCH_SAMPLES:
            return float(np.nanmax(self.samples(channel, start, stop)))
        middle = (start + stop) // 2
        halves = self.statistics(channel, start, middle), self.statistics(channel, middle, stop)
        return max(half.maximum for half in halves if half.count)

    def envelope(self, channel: Channel, start: int, stop: int, columns: int) -> Envelope:
        conversion = self.conversion(channel)
        start, stop = self.clamp(start, stop)
        if start == stop:
            return Envelope(np.array([start]), np.empty(0), np.empty(0), np.empty(0))
        edges, stored = self.levels.columns(
            conversion.stored, start, stop, max(columns, 1), bool(conversion.quadratic)
        )
        low, mean, high = conversion.apply(stored[:3])
        if conversion.quadratic or conversion.linear < 0:
            low, high = np.minimum(low, high), np.maximum(low, high)
            turn = conversion.turning_point
            high[(stored[0] < turn) & (turn < stored[2])] = conversion.apply(turn)
            mean += conversion.quadratic * stored[3]
        return Envelope(edges, low, mean, high)

    def windows(
        self, channel: Channel, starts: NDArray[np.int64], stops: NDArray[np.int64]
    ) -> WindowStatistics:
        conversion, lengths = self.conversion(channel), np.maximum(stops - starts, 0)
        counts, totals = np.zeros(len(starts), np.int64), np.zeros(len(starts))
        minima, maxima = np.full((2, len(starts)), np.nan)
        for index in np.flatnonzero(lengths > _SCAN_SAMPLES):
            one = self.statistics(channel, starts[index], stops[index])
            counts[index], totals[index] = one.count, one.total
            minima[index], maxima[index] = one.minimum, one.maximum
        for batch, stored, cuts in self._short_windows(conversion.stored, starts, stops):
            values = conversion.apply(stored)
            minima[batch] = np.fmin.reduceat(values, cuts)[::2]
            maxima[batch] = np.fmax.reduceat(values, cuts)[::2]
            counts[batch], totals[batch] = _count_and_add(values, cuts)
        return WindowStatistics(counts, lengths - counts, totals, minima, maxima)

    def totals(self, edges: NDArray[np.int64]) -> SegmentTotals:
        starts, stops = edges[:-1], edges[1:]
        power = self.conversions.get(Channel.POWER)
        if power is None or power.stored is not Channel.CURRENT:
            measured = self.windows(Channel.POWER, starts, stops).total if power else None
            current = self.windows(Channel.CURRENT, starts, stops)
            return SegmentTotals(current.count, current.total, measured)
        # The power follows from the current and its square, so the samples are read only once.
        counts, (sums, squares) = np.zeros(len(starts), np.int64), np.zeros((2, len(starts)))
        for index in np.flatnonzero(stops - starts > _SCAN_SAMPLES):
            count, total, _, _, m2 = self.levels.summary(power.stored, starts[index], stops[index])
            if count > 0:
                counts[index], sums[index] = count, total - count * power.zero
                squares[index] = m2 + sums[index] ** 2 / count
        for batch, values, cuts in self._short_windows(power.stored, starts, stops):
            if power.zero:
                values -= power.zero
            counts[batch], sums[batch] = _count_and_add(values, cuts)
            squares[batch] = np.add.reduceat(np.square(values, out=values), cuts)[::2]
        current_totals = sums * self.conversions[Channel.CURRENT].linear
        return SegmentTotals(
            counts, current_totals, sums * power.linear + squares * power.quadratic
        )

    def _short_windows(
        self, stored: Channel, starts: NDArray[np.int64], stops: NDArray[np.int64]
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.int64]]]:
        """Neighbouring windows, their stored samples, and each one's start and stop in those."""
        short = np.flatnonzero((stops > starts) & (stops - starts <= _SCAN_SAMPLES))
        short = short[np.argsort(starts[short], kind="stable")]
        batch_starts = np.flatnonzero(np.diff(starts[short] // _BATCH_SAMPLES)) + 1
        for batch in np.split(short, batch_starts) if len(short) else ():
            first = starts[batch[0]]
            # One sample more, since reduceat takes no index past the last.
            values = self._stored(stored, first, stops[batch].max() + 1)
            yield batch, values, np.column_stack((starts[batch], stops[batch])).ravel() - first


def _count_and_add(
    values: NDArray[np.float64], cuts: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The samples present in each window, and their sum. Lost ones are set to zero."""
    counts, sums = cuts[1::2] - cuts[::2], np.add.reduceat(values, cuts)[::2]
    if np.isnan(sums).any():
        lost = np.isnan(values)
        values[lost] = 0
        counts = counts - np.add.reduceat(lost, cuts, dtype=np.int64)[::2]
        sums = np.add.reduceat(values, cuts)[::2]
    return counts, sums


class UseView(Protocol):
    """Calls `use` with the view, while nothing changes it."""

    def __call__(self, use: Callable[[View], Result]) -> Result: ...


class SessionWaveform:
    """Implements core.samples.Waveform. Each call sees one consistent view of the file."""

    def __init__(self, use_view: UseView) -> None:
        self._use = use_view

    @property
    def rate_hz(self) -> float:
        return self._use(lambda view: view.rate_hz)

    @property
    def sample_count(self) -> int:
        return self._use(lambda view: view.levels.length)

    @property
    def channels(self) -> tuple[Channel, ...]:
        return self._use(lambda view: tuple(view.conversions))

    def samples(self, channel: Channel, start: int, stop: int) -> NDArray[np.float64]:
        """NaN inside gaps, and beyond either end of the time axis."""
        return self._use(lambda view: view.samples(channel, start, stop))

    def statistics(self, channel: Channel, start: int, stop: int) -> RangeStatistics:
        """What lies beyond either end of the time axis counts as missing."""
        return self._use(lambda view: view.statistics(channel, start, stop))

    def windows(self, channel: Channel, starts: ArrayLike, stops: ArrayLike) -> WindowStatistics:
        """The statistics of many ranges at once."""
        edges = np.asarray(starts, np.int64), np.asarray(stops, np.int64)
        return self._use(lambda view: view.windows(channel, *edges))

    def totals(self, edges: NDArray[np.int64]) -> SegmentTotals:
        """Of the stretches between rising edges, which must lie on the time axis."""
        return self._use(lambda view: view.totals(edges))

    def envelope(self, channel: Channel, start: int, stop: int, columns: int) -> Envelope:
        """Of the part of the range that lies on the time axis."""
        return self._use(lambda view: view.envelope(channel, start, stop, int(columns)))

    def pulses(self, start: int, stop: int) -> NDArray[np.int64]:
        runs = self._use(lambda view: view.levels.runs(MARKER, start, stop))
        return runs[runs[:, KIND] == 1, :KIND]

    def marker_high(self, start: int, stop: int) -> NDArray[np.int64]:
        """As `pulses`, with those too that a gap or an end of the recording cuts off."""
        return self._use(lambda view: view.levels.runs(MARKER, start, stop)[:, :KIND])

    @property
    def lines(self) -> tuple[LogicLine, ...]:
        return self._use(lambda view: view.lines)

    def line_high(self, line: str, start: int, stop: int) -> NDArray[np.int64]:
        """As `marker_high`, for the logic input of this name."""
        name = line_name([each.input for each in self.lines].index(line))
        return self._use(lambda view: view.levels.runs(name, start, stop)[:, :KIND])

    def stretches(self, start: int, stop: int, least_gap: int) -> list[tuple[int, int]]:
        """The parts of a range that lie between gaps of at least this length."""
        start, stop = self._use(lambda view: view.clamp(start, stop))
        gaps = self._use(lambda view: view.levels.runs(GAPS, start, stop))
        return list(stretches(gaps, start, stop, least_gap))

    def gaps(self, start: int, stop: int) -> list[Gap]:
        """Each gap that touches the range, whole."""
        return self._use(
            lambda view: [
                Gap(first, last, GAP_CAUSES[cause])
                for first, last, cause in view.levels.runs(GAPS, start, stop).tolist()
            ]
        )
