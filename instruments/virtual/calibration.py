"""How far one seeded set of instruments is from the truth."""

from dataclasses import dataclass, fields

import numpy as np

from instruments.virtual.options import Calibration, VirtualOptions

_SHARE_OF_LIMIT = {Calibration.EXACT: 0.0, Calibration.TYPICAL: 0.25, Calibration.SPECIFIED: 1.0}


@dataclass(frozen=True)
class Errors:
    """Each is a share of its specified limit, from -1 to 1."""

    supply_voltage: float
    gain: float
    offset: float
    drift: float  # What zeroing does not remove.
    common_mode: float
    shunt: float
    timebase: float
    protection: float  # Of the level at which the supply trips.
    # A PPK2 has a shunt for each range. `gain` is that of the range from 5 to 50 mA.
    gain_to_50ua: float
    gain_to_500ua: float
    gain_to_5ma: float
    gain_to_1a: float

    @property
    def range_gains(self) -> tuple[float, ...]:
        return self.gain_to_50ua, self.gain_to_500ua, self.gain_to_5ma, self.gain, self.gain_to_1a

    @property
    def period_factor(self) -> float:
        """A sample's true period over its nominal one."""
        return 1 + 50e-6 * self.timebase


def draw_errors(options: VirtualOptions) -> Errors:
    shares = np.random.default_rng([options.seed, 0]).uniform(-1, 1, len(fields(Errors)))
    return Errors(*(shares * _SHARE_OF_LIMIT[options.calibration]).tolist())
