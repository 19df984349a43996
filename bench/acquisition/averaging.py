"""Lowers a meter's rate for long recordings, and keeps its charge exact."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.equipment import MeterFacts
from core.errors import InputError, Setting
from core.samples import SampleBlock
from core.units import format_quantity

_LOWEST_RATE_HZ = 10.0
_MEANS = ("current_a", "voltage_v")
_FLAGS = ("marker", "clipped", "lines")  # High if high in any sample, so short pulses survive.


class Averager:
    """Each sample that it gives is the mean of `factor` samples, or is lost if one of them is."""

    def __init__(self, meter_rate_hz: float, wanted_rate_hz: float) -> None:
        if not _LOWEST_RATE_HZ <= wanted_rate_hz <= meter_rate_hz:
            lowest, highest = (format_quantity(hz, "Hz") for hz in (_LOWEST_RATE_HZ, meter_rate_hz))
            raise InputError(Setting("rate"), f" must be from {lowest} to the meter's {highest}.")
        self.factor = round(meter_rate_hz / wanted_rate_hz)
        self._rest: SampleBlock | None = None  # The first samples of the next mean.

    def describe(self, meter: MeterFacts) -> MeterFacts:
        def quieter(noise_a: float | None) -> float | None:
            return noise_a and noise_a / math.sqrt(self.factor)

        ranges = tuple(replace(each, noise_a=quieter(each.noise_a)) for each in meter.ranges)
        return replace(
            meter,
            rate_hz=meter.rate_hz / self.factor,
            averaged_samples=self.factor,
            noise_a=quieter(meter.noise_a),
            ranges=ranges,
        )

    def average(self, block: SampleBlock) -> SampleBlock | None:
        """Return the means that this block completes."""
        if self._rest and self._rest.stop == block.start:
            block = _joined(self._rest, block)
        first, stop = -(-block.start // self.factor), block.stop // self.factor
        self._rest = _cut(block, max(stop * self.factor, block.start), block.stop)
        if stop <= first:
            return None
        whole = _arrays(_cut(block, first * self.factor, stop * self.factor))
        groups = {name: values.reshape(-1, self.factor) for name, values in whole.items()}
        means = {
            name: np.bitwise_or.reduce(values, axis=1)
            if name in _FLAGS
            else values.mean(axis=1, dtype=np.float64).astype(np.float32)
            for name, values in groups.items()
        }
        return SampleBlock(first, **means)


def _arrays(block: SampleBlock) -> dict[str, NDArray[Any]]:
    arrays = {name: getattr(block, name) for name in (*_MEANS, *_FLAGS)}
    return {name: values for name, values in arrays.items() if values is not None}


def _cut(block: SampleBlock, start: int, stop: int) -> SampleBlock:
    part = slice(start - block.start, stop - block.start)
    return SampleBlock(start, **{name: values[part] for name, values in _arrays(block).items()})


def _joined(first: SampleBlock, second: SampleBlock) -> SampleBlock:
    """A driver may leave a flag out of a block in which it is never set."""
    head, tail = _arrays(first), _arrays(second)
    joined = {
        name: np.concatenate(
            (
                head.get(name, np.zeros(len(first.current_a), values.dtype)),
                tail.get(name, np.zeros(len(second.current_a), values.dtype)),
            )
        )
        for name, values in (head | tail).items()
    }
    return SampleBlock(first.start, **joined)
