"""Square waveforms, whose energy can be worked out on paper."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from analysis.energy.figures import analyse_energy
from analysis.energy.ranges import range_summary
from core.equipment import Identity
from core.workload import LayerFacts, ModelFacts
from recordings.contents import Phase, Span
from tests.analysis.energy.squares import METER, STARTS, square_a, timed


def values(session):
    return {name: figure.value for name, figure in analyse_energy(session).figures.items()}


def test_85_mw_for_32_ms_is_2_72_mj(record):
    found = values(record(square_a()))
    assert found["energy.per_inference"] == pytest.approx(2.72e-3)
    assert found["energy.above_idle"] == pytest.approx(2.08e-3)
    assert found["power.mean"] == found["power.peak"] == pytest.approx(0.085)
    assert found["power.idle"] == pytest.approx(0.020)
    assert found["waveform.energy"] == pytest.approx(3 * 2.72e-3 + 0.034 * 0.020)


def test_the_burden_is_not_the_boards_energy(record):
    session = record(square_a(), meter=replace(METER, burden_ohm=2))
    assert values(session)["power.mean"] == pytest.approx((2 - 0.085) * 0.0425)


def lagged(current_a, lag_samples):
    keep = np.exp(-1 / lag_samples)
    return current_a[0] + lfilter([1 - keep], [1, -keep], current_a - current_a[0])


def test_charge_that_decoupling_delays_is_counted(record):
    current_a = lagged(square_a(length=200), 8)
    whole_j = 0.085 * 0.002
    with_tail = values(record(current_a, timed(200), quiet_s=1e-3))
    assert with_tail["energy.per_inference"] == pytest.approx(whole_j, rel=1e-4)
    assert values(record(current_a, timed(200)))["energy.per_inference"] < 0.98 * whole_j


def test_bursts_give_the_headline_without_the_cost_of_restoring_inputs(record):
    bursts = timed(phase=Phase.BURST, count=100, cycles=900, window_cycles=1000)
    rows = np.concatenate([timed(length=3), bursts])
    assert values(record(square_a(), rows))["energy.per_inference"] == pytest.approx(2.448e-5)


def test_a_lost_sample_voids_its_window_and_leaves_the_total_a_lower_bound(record):
    current_a = square_a()
    current_a[6000] = np.nan
    session = record(current_a)
    figures = analyse_energy(session).figures
    assert (figures["energy.voided_windows"].value, figures["energy.per_inference"].n) == (1, 2)
    assert figures["waveform.energy"].interval[1] == np.inf
    assert analyse_energy(session).row_energies_j == pytest.approx(
        [2.72e-3, np.nan, 2.72e-3], nan_ok=True
    )
    gapped = range_summary(session.waveform, 5000, 8200)
    assert (gapped.coverage, gapped.energy_j) == pytest.approx((3199 / 3200, 3199 * 0.085e-5))
    assert range_summary(session.waveform, 1000, 4200).charge_c == pytest.approx(1.36e-3)


@pytest.mark.parametrize(
    ("current_a", "setup", "name", "reason"),
    [
        (square_a(0.0133, 0.0144), {}, "energy.above_idle", "idle power is not below active"),
        (square_a(idle_a=9e-6), {}, "power.idle", "below the meter's noise floor of 10 µA"),
        (square_a(5e-6, 1e-6), {}, "energy.per_inference", "noise floor"),
        (-square_a(), {}, "energy.per_inference", "backwards"),
        (square_a(), {"rail": None}, "energy.per_inference", "voltage was not recorded"),
    ],
)
def test_what_cannot_be_known_says_why(record, current_a, setup, name, reason):
    figure = analyse_energy(record(current_a, **setup)).figures[name]
    assert figure.value is None
    assert reason in figure.reason


def test_an_unrecorded_tolerance_leaves_the_uncertainty_unknown(record):
    session = record(square_a(), meter=replace(METER, gain_tolerance=None))
    energy = analyse_energy(session).figures["energy.per_inference"]
    assert (energy.value, energy.uncertainty) == (pytest.approx(2.72e-3), None)
    assert "gain" in energy.note


def test_a_short_row_carries_the_uncertainty_of_its_edges(record):
    session = record(square_a(), timed(length=4), meter=replace(METER, gain_tolerance=0))
    half_widths_j = analyse_energy(session).row_uncertainties_j
    assert half_widths_j == pytest.approx([3.4e-6 * 2 / 6**0.5 / 4] * 3, rel=1e-3)


def test_one_meter_tells_apart_what_two_cannot(record):
    first, second = (analyse_energy(record(square_a(a))) for a in (0.0425, 0.0415))
    other_meter = replace(METER, identity=Identity("Any", "meter", "2"))
    elsewhere = analyse_energy(record(square_a(0.0415), meter=other_meter))
    first, second, elsewhere = (
        one.estimates["energy.per_inference"] for one in (first, second, elsewhere)
    )
    assert (first - second).value == pytest.approx(64e-6, rel=1e-4)
    assert (first - second).known_half_width < 10e-6
    assert (first - elsewhere).known_half_width > 400e-6


def test_layers_get_their_own_energy_and_short_ones_are_grouped(record):
    current_a = square_a()
    for start in STARTS:
        current_a[start + 1000 : start + 3000] = 0.02
    names = ("conv", "dense", "reshape", "softmax")
    session = record(
        lagged(current_a, 8),
        timed(cycles=32000, window_cycles=32000),
        layer_cycles=np.tile([10000, 20000, 50, 1950], (3, 1)),
        model=ModelFacts("m", layers=tuple(LayerFacts(name, name, 5000) for name in names)),
        quiet_s=1e-3,
    )
    layers = analyse_energy(session).layers
    assert [(layer.name, layer.grouped) for layer in layers] == [
        ("conv", False),
        ("dense", False),
        ("reshape to softmax", True),
    ]
    assert [layer.energy.value for layer in layers] == pytest.approx([850e-6, 800e-6, 170e-6], 3e-3)
    assert [layer.cycles_per_mac for layer in layers] == [2, 4, 0.2]
    assert layers[1].start_s == pytest.approx(0.010)


def test_reference_loads_split_active_power(record):
    current_a = square_a()
    current_a[12500:] = 0.03
    spans = (Span(Phase.LOAD_SLEEP, 0, 900), Span(Phase.LOAD_ARITHMETIC, 12500, 13000))
    found = values(record(current_a, spans=spans))
    parts_w = [found[f"power.{part}"] for part in ("standing", "compute", "memory_access")]
    assert parts_w == pytest.approx([0.020, 0.040, 0.025])
    current_a[12500:] = 0.05
    assert values(record(current_a, spans=spans))["power.memory_access"] is None
