"""Lays many inference windows over one another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.energy.results import AveragedInference
from core.samples import Channel, Waveform

# Enough to average the noise away, without reading hours of samples.
_MOST_WINDOWS = 100
_MOST_SAMPLES = 20_000_000
_MARGIN = 0.05


def whole_single_windows(waveform: Waveform, rows: NDArray[Any], tail: int) -> NDArray[np.intp]:
    """The positions in `rows` of an even sample of one-inference windows with no sample missing."""
    chosen = np.flatnonzero((rows["count"] == 1) & (rows["start"] >= 0))
    if len(chosen) == 0:
        return chosen
    longest = int((rows["stop"] - rows["start"])[chosen].max()) + tail
    count = min(len(chosen), _MOST_WINDOWS, _MOST_SAMPLES // max(longest, 1))
    chosen = chosen[np.linspace(0, len(chosen) - 1, count).astype(np.intp)]
    found = waveform.windows(Channel.CURRENT, rows["start"][chosen], rows["stop"][chosen] + tail)
    return chosen.compress((found.missing == 0) & (found.count > 0))


def mean_around(
    waveform: Waveform, channel: Channel, anchors: NDArray[np.int64], before: int, after: int
) -> NDArray[np.float64]:
    """The mean trace around each anchor. NaN where every one of them has a gap."""
    totals, counts = np.zeros(before + after), np.zeros(before + after)
    for anchor in anchors.tolist():
        samples = waveform.samples(channel, anchor - before, anchor + after)
        present = ~np.isnan(samples)
        np.add(totals, samples, out=totals, where=present)
        counts += present
    return np.divide(totals, counts, out=np.full_like(totals, np.nan), where=counts > 0)


def average_inference(
    waveform: Waveform, rows: NDArray[Any], is_power_only: bool
) -> AveragedInference | None:
    rows = rows[whole_single_windows(waveform, rows, tail=0)]
    if len(rows) == 0:
        return None
    length = float((rows["stop"] - rows["start"]).mean())
    before = max(round(_MARGIN * length), 2)
    after = round(length) + 2 * before

    def mean_of(channel: Channel) -> NDArray[np.float64]:
        return mean_around(waveform, channel, rows["start"], before, after)

    return AveragedInference(
        time_s=np.arange(-before, after) / waveform.rate_hz,
        current_a=mean_of(Channel.CURRENT),
        power_w=mean_of(Channel.POWER) if Channel.POWER in waveform.channels else None,
        duration_s=length / waveform.rate_hz,
        windows=len(rows),
        is_power_only=is_power_only,
    )
