"""Reads a marker that a scope recorded as volts, with its noise and ringing."""

import numpy as np
from numpy.typing import NDArray

from recordings.importers.spool import Spool

_BINS = 256
_LEAST_SWING = 0.1  # Volts or logic levels: 1.8 V through a probe that was left at 10:1 passes.
_LEAST_SWING_IN_NOISE = 5  # Gaussian noise that is cut in two halves reaches 2.7.
_HYSTERESIS = 0.15  # Of the swing, on each side of the middle.


def find_levels(marker: Spool) -> tuple[float, float] | None:
    """The low and the high level by Otsu's method, or None if there are no two clear ones."""
    lowest, highest = np.inf, -np.inf
    for _, block in marker.blocks():
        block = block[np.isfinite(block)]
        lowest = min(lowest, float(block.min(initial=np.inf)))
        highest = max(highest, float(block.max(initial=-np.inf)))
    if not _LEAST_SWING <= highest - lowest < 1e30:
        return None
    counts = np.zeros(_BINS)
    for _, block in marker.blocks():
        bins = (block[np.isfinite(block)] - lowest) * ((_BINS - 1) / (highest - lowest)) + 0.5
        counts += np.bincount(bins.astype(np.uint8), minlength=_BINS)
    values = np.linspace(lowest, highest, _BINS)
    below, below_sum = np.cumsum(counts)[:-1], np.cumsum(counts * values)[:-1]
    above = counts.sum() - below
    lows, highs = below_sum / below, (counts @ values - below_sum) / above
    split = int(np.argmax(below * above * (highs - lows) ** 2))
    low, high = float(lows[split]), float(highs[split])
    errors = values - np.where(np.arange(_BINS) <= split, low, high)
    noise = np.sqrt(counts @ errors**2 / counts.sum())
    return (low, high) if high - low >= max(_LEAST_SWING, _LEAST_SWING_IN_NOISE * noise) else None


class SchmittTrigger:
    def __init__(self, low: float, high: float) -> None:
        self._middle = (low + high) / 2
        self._margin = (high - low) * _HYSTERESIS
        self._state: bool | None = None

    def read(self, values: NDArray[np.float32]) -> NDArray[np.bool_]:
        """The states of the next values. Between the thresholds, the last clear state holds."""
        states = values > self._middle
        is_clear = np.abs(values - self._middle) > self._margin
        if not is_clear[0] and self._state is not None:
            states[0] = self._state
        if not is_clear.all():
            states = states[np.maximum.accumulate(np.arange(len(values)) * is_clear)]
        self._state = bool(states[-1])
        return states
