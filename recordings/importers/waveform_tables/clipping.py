"""Finds where a scope clipped, although its file does not say so."""

import numpy as np
from numpy.typing import NDArray

from recordings.importers.imported_file import BLOCK_SAMPLES
from recordings.importers.spool import Spool

OVER_RANGE = 1e30  # Scopes that do say so write infinity, or SCPI's 9.9e37.
_FEWEST_CLIPPED = 10
_LEAST_HELD_SHARE = 0.8  # Of the highest samples: those that the next sample repeats.
_LEAST_NOISY_SHARE = 0.1


def clipping_level(signal: Spool) -> float | None:
    """The highest value, if a noisy signal stays exactly there. Noise would not stop by itself."""
    top = max(block[block < OVER_RANGE].max(initial=-np.inf) for _, block in signal.blocks())
    count = held = 0
    for _, block in signal.blocks(overlap=1):
        is_top = block == top
        count += int(is_top[1:].sum())
        held += int((is_top[1:] & is_top[:-1]).sum())
    if held < max(_FEWEST_CLIPPED, _LEAST_HELD_SHARE * count):
        return None
    first = signal.read(0, BLOCK_SAMPLES)
    return float(top) if _is_noisy(first[(first < top) & (first > -OVER_RANGE)]) else None


def _is_noisy(values: NDArray[np.float32]) -> bool:
    """Flicker between two codes is not enough: a level in the middle of a code has none."""
    steps = np.diff(values)
    sizes = np.abs(steps)
    is_large = sizes > 1.5 * sizes[sizes > 0].min(initial=np.inf)
    turns = (np.sign(steps[1:]) == -np.sign(steps[:-1])) & is_large[1:]
    return bool(np.count_nonzero(turns) > _LEAST_NOISY_SHARE * len(values))
