"""What a PPK2 may miss of a short pulse, while it settles in a higher range."""

import numpy as np
from numpy.typing import NDArray

from analysis.application.segments import Segments, sums
from analysis.application.stretches import true_stretches
from core.equipment import MeterFacts
from core.meter_accuracy import PPK2_RANGES, range_numbers, ranges_of

# Fitted to the worst readings of the virtual PPK2, with 1 to 20 µF of decoupling. A pulse of up to
# this length, with its tail, may hold twice the charge that is read. A longer one soon reads right.
_SHORT_PULSE_S = 160e-6
# From the lowest range it must pass through several, and settle in each.
_LIMIT_FROM_LOWEST_RANGE, _LIMIT_FROM_OTHERS = 1.0, 0.3


def range_change_tolerance(
    segments: Segments, chosen: NDArray[np.bool_], meter: MeterFacts
) -> float:
    """The ± limit that changes of range put on the charge in these segments, as a fraction."""
    if ranges_of(meter.identity.model) is not PPK2_RANGES or meter.rate_hz * _SHORT_PULSE_S < 1:
        return 0.0
    places = true_stretches(chosen)
    charges_c = np.abs(sums(segments.charge_c, places))
    durations_s = np.maximum(sums(segments.duration_s, places), 1 / meter.rate_hz)
    before = range_numbers(PPK2_RANGES, segments.current_a[np.maximum(places[:, 0] - 1, 0)])
    rises = range_numbers(PPK2_RANGES, charges_c / durations_s) > before
    limits = np.where(before == 0, _LIMIT_FROM_LOWEST_RANGE, _LIMIT_FROM_OTHERS) * rises
    limits *= np.minimum(_SHORT_PULSE_S / durations_s, 1) ** 3
    return float(limits @ charges_c / (charges_c.sum() or 1))
