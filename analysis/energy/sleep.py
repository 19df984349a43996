"""The board's power in Stop 2, and the energy of waking from it."""

import numpy as np

from analysis.energy.budget import meter_budget, with_emulated_time
from analysis.energy.figure_set import FigureSet
from analysis.energy.steady_power import below_noise_floor, level_estimate, measure_level
from core.samples import Channel, Waveform
from metrics.energy import standard_error
from metrics.estimate import Source
from metrics.uncertainty import charge_by_range
from recordings.contents import Phase, Setup, Span

_NAMES = ("power.sleep", "energy.wake")


def add_sleep(found: FigureSet, waveform: Waveform, spans: tuple[Span, ...], setup: Setup) -> None:
    meter, level = setup.meter, measure_level(waveform, spans, Phase.STOP)
    assert meter is not None
    if level is None:
        reason = "the board's sleep was not measured"
        found.add_unknown(_NAMES, reason if meter.streaming else "a scope cannot see microamperes")
        return
    if below := below_noise_floor(setup, level.current_a, level.sample_count):
        found.add_unknown(_NAMES, f"this meter cannot see the board's sleep: {below}")
        return
    found.add("power.sleep", level_estimate(level, setup), level.sample_count)

    wakes = np.array([(s.start, s.stop) for s in spans if s.phase is Phase.WAKE], np.int64)
    sums = waveform.windows(Channel.POWER, *wakes.reshape(-1, 2).T)
    whole = (sums.missing == 0) & (sums.count > 0)
    energies_j = (sums.total - level.power_w * sums.count)[whole] / waveform.rate_hz
    if not whole.any() or energies_j.mean() <= 0:
        found.add_unknown(["energy.wake"], "no whole wake was recorded")
        return
    current_a = waveform.samples(Channel.CURRENT, *wakes[whole][0])
    budget = meter_budget(
        setup,
        float(current_a.mean()),
        len(current_a) / waveform.rate_hz,
        by_range=charge_by_range(meter, current_a),
    ).without({Source.EDGE_TIMING})
    scatter_j = standard_error(energies_j) or 0.0
    mean = with_emulated_time(budget, setup).estimate(float(energies_j.mean()))
    estimate = mean.with_scatter(scatter_j)
    found.add("energy.wake", estimate, len(energies_j), "above sleep, up to the full clock")
