"""Exact statistics of any stretch of a waveform."""

import math
from dataclasses import dataclass

from core.samples import Channel, RangeStatistics, Waveform


@dataclass(frozen=True)
class RangeSummary:
    """Everything is of the samples present, so a total is shown with its `coverage`."""

    duration_s: float
    current: RangeStatistics
    rms_current_a: float | None
    mean_voltage_v: float | None
    mean_power_w: float | None
    charge_c: float | None
    energy_j: float | None

    @property
    def coverage(self) -> float:
        """The share of the time that has samples."""
        return self.current.count / max(self.current.count + self.current.missing, 1)


def range_summary(waveform: Waveform, start: int, stop: int) -> RangeSummary:
    current = waveform.statistics(Channel.CURRENT, start, stop)
    present = current.count > 0
    voltage = power = None
    if present and Channel.POWER in waveform.channels:
        voltage = waveform.statistics(Channel.VOLTAGE, start, stop)
        power = waveform.statistics(Channel.POWER, start, stop)
    return RangeSummary(
        duration_s=(stop - start) / waveform.rate_hz,
        current=current,
        rms_current_a=math.hypot(current.mean, current.deviation) if present else None,
        mean_voltage_v=voltage.mean if voltage and voltage.count else None,
        mean_power_w=power.mean if power and power.count else None,
        charge_c=current.total / waveform.rate_hz if present else None,
        energy_j=power.total / waveform.rate_hz if power and power.count else None,
    )
