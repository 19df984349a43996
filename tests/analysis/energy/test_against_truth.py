"""The virtual bench's electrical model knows what the load really drew."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.energy.figures import analyse_energy
from instruments.virtual.chip.activity import ChipActivity, ChipState, Work
from instruments.virtual.options import Calibration, MeterKind, VirtualOptions
from instruments.virtual.simulation import simulate
from recordings.contents import Origin, Phase, Setup, Span
from recordings.rows import new_rows
from recordings.session import open_session
from recordings.writer import SessionWriter

ASLEEP = ChipState(Work.SLEEP, clock_hz=160e6, voltage_range=1, smps=True, instruction_cache=True)
LAYERS_S = (2.0e-3, 3.1e-3, 0.02e-3, 2.4e-3, 4.3e-3)
IDLE_S, WINDOWS = 0.02, 8


def measure(path, options):
    """The analysis of one simulated recording, and the truth of one of its inferences."""
    inference = [
        ChipActivity(duration_s, replace(ASLEEP, work=Work.INFERENCE, marker=True, layer=layer))
        for layer, duration_s in enumerate(LAYERS_S)
    ]
    timeline = [
        ChipActivity(IDLE_S, ASLEEP),
        *[*inference, ChipActivity(2.1037e-3, ASLEEP)] * WINDOWS,
    ]
    bench = simulate(options, timeline, 1e6 if options.meter is MeterKind.SCOPE else 1e5)
    samples = replace(bench.samples, current_a=bench.samples.current_a - np.float32(bench.zero_a))
    edges = np.flatnonzero(np.diff(samples.marker)) + 1
    cycles = np.rint(np.array(LAYERS_S) * ASLEEP.clock_hz).astype(int)
    rows = new_rows(WINDOWS, Phase.TIMING, start=edges[::2], stop=edges[1::2], cycles=cycles.sum())
    # The timeline is the truth here, so the emulator's error must stay out of the margins.
    setup = Setup(Origin.MEASURED, meter=bench.meter, rail=bench.rail, quiet_s=1e-3)
    with SessionWriter(path, setup) as writer:
        writer.add_samples(samples)
        writer.add_span(Span(Phase.IDLE, 0, int(0.9 * IDLE_S * bench.meter.rate_hz)))
        writer.add_inferences(rows, layer_cycles=np.tile(cycles, (WINDOWS, 1)))
    with open_session(path) as session:
        return analyse_energy(session), bench.pulses[0]


@pytest.mark.slow
@pytest.mark.parametrize("meter", [MeterKind.PPK2, MeterKind.SCOPE])
def test_the_interval_holds_the_truth_and_is_not_padded(tmp_path, meter):
    errors, half_widths = np.empty(200), np.empty(200)
    for seed in range(200):
        options = VirtualOptions(meter, seed=seed, calibration=Calibration.SPECIFIED)
        analysis, truth = measure(tmp_path / f"{seed}.h5", options)
        energy = analysis.figures["energy.per_inference"]
        errors[seed], half_widths[seed] = abs(energy.value - truth.energy_j), energy.uncertainty
    coverage = np.mean(errors <= half_widths)
    padding = 1 / np.quantile(errors / half_widths, 0.95)
    print(f"{meter}: covers {coverage:.1%}, {padding:.2f} times as wide as it needs to be")
    assert coverage >= 0.93
    assert padding <= 2


@pytest.mark.parametrize("meter", [MeterKind.PPK2, MeterKind.SCOPE])
@pytest.mark.parametrize("seed", range(3))
def test_each_layers_energy_and_share_hold_the_truth(tmp_path, meter, seed):
    analysis, truth = measure(tmp_path / "run.h5", VirtualOptions(meter, seed=seed))
    first, second, short, third, fourth = truth.layer_energies_j
    assert [layer.grouped for layer in analysis.layers] == [False, False, True, False]
    for layer, true_j in zip(analysis.layers, (first, second, short + third, fourth), strict=True):
        true_share = true_j / truth.energy_j
        assert abs(layer.energy.value - true_j) <= layer.energy.uncertainty
        assert abs(layer.share.value - true_share) <= layer.share.uncertainty < 0.05 * true_share
        # The limit of about 10 % on a PPK2's gain alone makes 12 % of this.
        assert layer.energy.uncertainty < (0.05 if meter is MeterKind.SCOPE else 0.13) * true_j


@pytest.mark.parametrize("meter", [MeterKind.PPK2, MeterKind.SCOPE])
def test_with_exact_instruments_the_method_itself_is_good_to_a_few_parts_in_1000(tmp_path, meter):
    options = VirtualOptions(meter, calibration=Calibration.EXACT)
    analysis, truth = measure(tmp_path / "run.h5", options)
    assert analysis.figures["energy.per_inference"].value == pytest.approx(truth.energy_j, 2e-3)
    assert analysis.layers[0].energy.value == pytest.approx(truth.layer_energies_j[0], 5e-3)


@pytest.mark.parametrize("seed", range(5))
def test_a_ppk2_measures_3_3_microamperes(tmp_path, seed):
    options = VirtualOptions(seed=seed, calibration=Calibration.SPECIFIED, resistor_ohm=1e6)
    bench = simulate(options, [ChipActivity(0.1, ASLEEP)])
    setup = Setup(Origin.SIMULATED, meter=bench.meter, rail=bench.rail)
    with SessionWriter(tmp_path / "a.h5", setup) as writer:
        writer.add_samples(bench.samples)
    with open_session(tmp_path / "a.h5") as session:
        mean = analyse_energy(session).figures["waveform.mean_current"]
    assert abs(mean.value - 3.3e-6) <= mean.uncertainty < 0.25 * mean.value
