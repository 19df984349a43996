"""How far one distribution of scores lies from another."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from core.figure import Figure
from metrics.intervals import with_interval

_KOLMOGOROV_95 = 1.358


def score_shift(reference: NDArray[np.float64], scores: NDArray[np.float64]) -> Figure:
    """The Kolmogorov-Smirnov distance. Its uncertainty is what chance alone can give."""
    points = np.append(reference, scores)
    before, after = (
        np.searchsorted(np.sort(s), points, "right") / len(s) for s in (reference, scores)
    )
    distance = float(np.abs(before - after).max())
    chance = _KOLMOGOROV_95 * math.sqrt(1 / len(reference) + 1 / len(scores))
    low, high = max(distance - chance, 0), min(distance + chance, 1)
    return replace(with_interval(distance, low, high, "", len(scores)), uncertainty=chance)
