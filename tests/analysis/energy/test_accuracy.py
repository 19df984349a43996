"""What a figure may claim: by the meter's range, its calibration, and what it could not see."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from analysis.energy.comparison import layer_changes
from analysis.energy.figures import analyse_energy
from core.equipment import BoardFacts, GainCalibration, Identity, MeterFacts, RailFacts
from core.meter_accuracy import PPK2_RANGES, with_ranges
from core.workload import LayerFacts, ModelFacts
from metrics.estimate import Source
from recordings.contents import Phase, Span
from tests.analysis.energy.squares import METER, STARTS, square_a, timed

PPK2 = with_ranges(MeterFacts(Identity("Nordic", "PPK2", "1"), 1e5), PPK2_RANGES)
ONE_SUPPLY = RailFacts(2.0, 0.001, supply=Identity("Any", "supply", "1"))
CALIBRATION = GainCalibration(
    1.08, 7e-3, 470.0, 0.001, 3.3, 0.033, datetime(2025, 1, 1, tzinfo=UTC)
)


def test_sleep_and_the_energy_of_waking(record):
    current_a = np.full(13000, 3.3e-6)
    current_a[6000:6015] += 6e-3
    spans = (Span(Phase.STOP, 1000, 5000), Span(Phase.WAKE, 5900, 9000))
    figures = analyse_energy(record(current_a, timed()[:0], spans, meter=PPK2)).figures
    sleep = figures["power.sleep"]
    assert sleep.value == pytest.approx(3.3e-6 * (2 - 3.3e-6 * 1031.64), rel=1e-4)
    # 10 % of gain and 0.2 µA of offset.
    assert sleep.uncertainty / sleep.value == pytest.approx(
        2 * np.hypot(0.1, 0.2 / 3.3) / 3**0.5, 0.01
    )
    assert figures["energy.wake"].value == pytest.approx(6e-3 * 2 * 150e-6, rel=0.01)


def test_a_scope_says_that_it_cannot_see_sleep(record):
    session = record(square_a(), meter=replace(METER, streaming=False))
    assert "cannot see microamperes" in analyse_energy(session).figures["power.sleep"].reason


def test_each_range_has_its_own_burden(record):
    figures = analyse_energy(record(square_a(7e-3, 0.45e-3), meter=PPK2)).figures
    assert figures["power.idle"].value == pytest.approx(0.45e-3 * (2 - 0.45e-3 * 101.65))
    assert figures["power.mean"].value == pytest.approx(7e-3 * (2 - 7e-3 * 0.94))


@pytest.mark.parametrize("meter", [PPK2, replace(PPK2, ranges=(), step_a=0, offset_tolerance_a=0)])
def test_gain_cancels_only_within_one_range(record, meter):
    first, near, far = (
        analyse_energy(record(square_a(level_a, 1e-3), meter=meter, rail=ONE_SUPPLY))
        for level_a in (6.9e-3, 6.5e-3, 1.9e-3)
    )
    first, near, far = (one.estimates["energy.per_inference"] for one in (first, near, far))
    assert (first - near).known_half_width < 0.02 * first.value
    apart_j = 2 * 0.1 / 3**0.5 * np.hypot(first.value, far.value)
    assert (first - far).known_half_width == pytest.approx(apart_j, rel=0.01)


def test_a_calibrated_range_carries_the_resistor_and_the_voltage_in_place_of_its_gain(record):
    meter = replace(PPK2, calibrations=(CALIBRATION,))
    started = datetime(2025, 6, 1, tzinfo=UTC)
    here, away = (
        analyse_energy(record(square_a(1.08 * a, 1e-3), meter=meter, started=started))
        for a in (7e-3, 35e-3)
    )
    assert here.figures["power.mean"].value == pytest.approx(7e-3 * (2 - 7e-3 * 0.94))
    terms = here.budget.terms
    assert Source.GAIN not in terms
    assert terms[Source.RESISTOR] == pytest.approx(0.001 / 3**0.5)
    assert terms[Source.CALIBRATION_VOLTAGE] == pytest.approx(0.01 / 3**0.5)
    assert away.budget.terms[Source.CALIBRATION_POINT] > 2 * terms[Source.CALIBRATION_POINT]
    idle = here.figures["power.idle"]
    assert idle.uncertainty > 0.11 * idle.value


def test_an_expired_calibration_no_longer_narrows_the_margin(record):
    meter, started = replace(PPK2, calibrations=(CALIBRATION,)), datetime(2026, 6, 1, tzinfo=UTC)
    found = analyse_energy(record(square_a(7e-3, 1e-3), meter=meter, started=started))
    assert found.budget.terms[Source.GAIN] == pytest.approx(0.1 / 3**0.5)
    assert "2025-01-01" in found.warnings[0]


def test_charge_in_an_uncalibrated_range_keeps_that_ranges_tolerance(record):
    current_a = square_a(12e-3, 1e-3)
    for start in STARTS:
        current_a[start : start + 1600] = 4e-3
    meter = replace(PPK2, calibrations=(replace(CALIBRATION, gain=1.0),))
    budget = analyse_energy(record(current_a, meter=meter)).budget
    assert budget.terms[Source.GAIN] == pytest.approx(0.25 * 0.1 / 3**0.5)


def test_clipped_windows_and_slow_meters_give_lower_bounds(record):
    current_a = square_a()
    current_a[6000], current_a[6001] = np.inf, 0.06
    clipped = analyse_energy(record(current_a)).figures
    assert clipped["power.peak"].value == pytest.approx(0.12)
    for name in ("power.peak", "power.mean", "energy.mean_per_inference", "waveform.mean_power"):
        assert clipped[name].interval[1] == np.inf
    slow = analyse_energy(record(square_a(), meter=replace(METER, rate_hz=2e3))).figures
    assert (slow["power.peak"].interval[1], slow["power.mean"].interval) == (np.inf, None)


@pytest.mark.parametrize(
    ("shunt_ohm", "interval_w"), [(0.01, (0, np.inf)), (0.2, (0.065, 0.105)), (2, None)]
)
def test_a_small_shunt_signal_with_no_tolerances_allows_for_a_scopes_offset(
    record, shunt_ohm, interval_w
):
    meter = MeterFacts(METER.identity, 1e5, shunt_ohm=shunt_ohm)
    mean = analyse_energy(record(square_a(), meter=meter)).figures["power.mean"]
    assert mean.interval == (interval_w and pytest.approx(interval_w, rel=1e-3))


def layered(record, layers):
    """`layers` are each a name, a length in samples and a current."""
    current_a, length = np.full(13000, 0.01), sum(size for _, size, _ in layers)
    for start in STARTS:
        current_a[start : start + length] = np.repeat(*list(zip(*layers, strict=True))[:0:-1])
    cycles = [10 * size for _, size, _ in layers]
    session = record(
        current_a,
        timed(length, cycles=10 * length),
        layer_cycles=np.tile(cycles, (3, 1)),
        model=ModelFacts("m", layers=tuple(LayerFacts(name, name) for name, _, _ in layers)),
        board=BoardFacts(clock_hz=1e6),
        rail=ONE_SUPPLY,
    )
    return analyse_energy(session)


def test_a_pruned_layer_stands_out_though_its_change_is_less_than_its_margin(record):
    before = layered(record, [("conv", 1000, 0.04), ("dense", 2000, 0.03), ("soft", 200, 0.02)])
    after = layered(record, [("conv", 1000, 0.04), ("dense", 1900, 0.03), ("soft", 200, 0.02)])
    conv, dense, _ = layer_changes(after, before)
    assert dense.change.value == pytest.approx(-60e-6, rel=1e-3)
    assert dense.change.uncertainty < 10e-6 < 100e-6 < dense.energy_after.uncertainty
    assert abs(conv.change.value) < conv.change.uncertainty
    assert (dense.before[0].duration_s, dense.after[0].duration_s) == (0.02, 0.019)


def test_layers_that_were_added_or_grouped_are_compared_with_their_like(record):
    before = layered(record, [("conv", 1000, 0.04), ("dense", 500, 0.03), ("soft", 200, 0.02)])
    layers = [("conv", 1000, 0.04), ("pool", 300, 0.02), ("dense", 500, 0.03), ("soft", 4, 0.02)]
    changes = layer_changes(layered(record, layers), before)
    assert [one.name for one in changes] == ["conv", "pool", "dense to soft"]
    assert [one.change.value for one in changes] == pytest.approx([0, 120e-6, -78.4e-6], abs=1e-8)


def test_an_import_below_the_noise_floor_keeps_its_mean_with_a_wider_margin(record):
    session = record(np.full(13000, 5e-6), sources=("leak.stpm",))
    mean = analyse_energy(session).figures["waveform.mean_current"]
    assert mean.uncertainty > mean.value == pytest.approx(5e-6)
    assert "noise floor" in mean.note
