"""The electrical model, with no process and no wall clock."""

import math
from dataclasses import replace

import numpy as np
import pytest

from core.errors import InputError
from instruments.virtual.chip.activity import ChipActivity, Work
from instruments.virtual.circuit import Circuit
from instruments.virtual.history import History
from instruments.virtual.load import chip_current_a
from instruments.virtual.options import Calibration, Fault, MeterKind, SupplyKind, VirtualOptions
from instruments.virtual.simulation import simulate
from tests.instruments.rig import power, state

SLEEP, INFERENCE = state(Work.SLEEP), state(Work.INFERENCE)
TIMELINE = [ChipActivity(0.005, SLEEP), ChipActivity(0.03, INFERENCE), ChipActivity(0.005, SLEEP)]


@pytest.mark.parametrize(
    ("chip", "rail_v", "milliamps"),
    [
        (INFERENCE, 1.8, 23 / 1.8),  # ST's measurement. The rest are the data sheet's.
        (SLEEP, 3.0, 2.5),
        (replace(INFERENCE, smps=False), 3.0, 13.5),
        (replace(INFERENCE, clock_hz=110e6, voltage_range=2), 3.0, 4.4),
        (replace(INFERENCE, clock_hz=55e6, voltage_range=3, smps=False), 3.0, 4.25),
    ],
)
def test_load_is_near_the_real_chips(chip, rail_v, milliamps):
    assert chip_current_a(chip, rail_v) == pytest.approx(milliamps / 1000, rel=0.1)


def test_load_differs_by_layer_and_cache():
    chips = [replace(INFERENCE, layer=layer) for layer in range(12)]
    chips += [INFERENCE, replace(INFERENCE, instruction_cache=False)]
    assert len({round(chip_current_a(chip, 3.3), 6) for chip in chips}) == len(chips)


def test_decoupling_delays_charge_and_loses_none():
    history = History(burden_ohm=2, decoupling_f=20e-6)
    history.append(0.001, replace(INFERENCE, layer=0), 3.3, 0.01)
    history.append(0.002, replace(INFERENCE, layer=1), 3.3, 0.01)
    history.append(0.004, SLEEP, 3.3, 0.0)
    current_a, lines = history.sample(np.arange(6001) * 1e-6)
    assert current_a[1039:1041].mean() == pytest.approx(0.01 * (1 - 1 / math.e), rel=1e-4)
    assert current_a.sum() * 1e-6 == pytest.approx(0.01 * 0.003)
    assert current_a[lines == 1].sum() * 1e-6 == pytest.approx(0.01 * (0.003 - 40e-6))
    (pulse,) = history.pulses(1)
    # The board has 20 mV less than the rail, except while its capacitors make up for that.
    assert pulse.layer_energies_j == pytest.approx((0.01 * (3.28e-3 + 0.02 * 40e-6), 65.6e-6))
    assert pulse.energy_j == pytest.approx(sum(pulse.layer_energies_j))
    assert history.pulses(0.003) == []


@pytest.mark.slow
def test_a_long_run_forgets_only_what_is_long_past():
    history = History(burden_ohm=2, decoupling_f=20e-6)
    for second in range(1, 1_000_001):
        history.append(second, INFERENCE if second % 2 else SLEEP, 3.3, 0.01)
        history.forget_before(second - 60)
    pulses = history.pulses(math.inf)
    assert 100_000 < len(pulses) < 200_000
    assert (pulses[-1].start_s, pulses[-1].duration_s) == (999_999, 1)


class Clock:
    time_s = 0.0

    def __call__(self):
        return self.time_s


@pytest.fixture
def stepped():
    clock = Clock()
    circuit = Circuit(VirtualOptions(MeterKind.NONE, calibration=Calibration.EXACT), clock)
    power(circuit)
    return circuit, clock


def test_work_that_arrives_late_is_played_after_what_the_meter_has_seen(stepped):
    circuit, clock = stepped
    clock.time_s = 1.0
    before, _ = circuit.sample(np.array([0.1, 1.0]))
    sends = circuit.play(
        [*TIMELINE, ChipActivity(0.001, SLEEP, b"ok")], SLEEP, 0.2, circuit.power_cycle
    )
    assert circuit.sample(np.array([0.1, 1.0]))[0] == before
    assert sends == [(pytest.approx(1.041), b"ok")]


def test_a_reading_of_the_supply_does_not_delay_work_that_is_being_emulated(stepped):
    circuit, clock = stepped
    circuit.emulating_since_s, clock.time_s = 0.2, 0.25
    circuit.terminals()
    sends = circuit.play(
        [*TIMELINE, ChipActivity(0.001, SLEEP, b"ok")], SLEEP, 0.2, circuit.power_cycle
    )
    assert sends == [(pytest.approx(0.241), b"ok")]


def test_power_loss_cuts_the_work_short(stepped):
    circuit, clock = stepped
    power_cycle = circuit.power_cycle
    circuit.play(TIMELINE, SLEEP, 0, power_cycle)
    clock.time_s = 0.015
    with circuit.changing():
        circuit.output.on = False
    assert circuit.play([ChipActivity(1, INFERENCE, b"late")], SLEEP, 0, power_cycle) == []
    clock.time_s = 1
    assert [pulse.energy_j for pulse in circuit.true_pulses()] == pytest.approx([230e-6], rel=0.01)
    assert circuit.sample(np.array([0.016, 1]))[0] == 0


def test_protection_trips_and_the_limit_holds(stepped):
    circuit, clock = stepped
    with circuit.changing():
        circuit.output.limit_a = 0.1
        circuit.faults.add(Fault.CONSTANT_CURRENT)
    clock.time_s = 1
    assert (circuit.terminals().current_a, circuit.chip_powered) == (0.1, False)
    with circuit.changing():
        circuit.output.protection_on, circuit.output.protection_v = True, 3.0
    assert (circuit.output.tripped, circuit.rail_v) == (True, 0)


def errors_over_limits(options, zeroed):
    """The errors of the mean active current and of the rail, as shares of what was declared."""
    made = simulate(options, TIMELINE, zeroed=zeroed)
    meter, true_w = made.meter, made.pulses[0].energy_j / made.pulses[0].duration_s
    circuit = Circuit(replace(options, meter=MeterKind.NONE))
    power(circuit)
    true_a = chip_current_a(INFERENCE, circuit.rail_v)
    assert true_w == pytest.approx(true_a * (circuit.rail_v - meter.burden_ohm * true_a), rel=1e-4)
    assert not made.samples.marker[[0, -1]].any()
    read_a = made.samples.current_a[made.samples.marker][100:].mean() - made.zero_a
    limit_a = (meter.gain_tolerance + meter.shunt_tolerance) * true_a
    limit_a += meter.offset_tolerance_a + meter.common_mode_tolerance_a
    return abs(read_a - true_a) / limit_a, abs(circuit.rail_v - 3.3) / made.rail.tolerance_v


@pytest.mark.parametrize(
    ("meter", "zeroed"),
    [(MeterKind.PPK2, False), (MeterKind.SCOPE, True), (MeterKind.SCOPE, False)],
)
def test_errors_fill_what_the_drivers_declare_and_stay_inside_it(meter, zeroed):
    def largest(calibration, seeds):
        options = (VirtualOptions(meter, seed=seed, calibration=calibration) for seed in seeds)
        return np.max([errors_over_limits(each, zeroed) for each in options], axis=0)

    assert largest(Calibration.SPECIFIED, range(40)) == pytest.approx(0.8, abs=0.2)
    assert largest(Calibration.TYPICAL, [0]).max() < 0.25
    assert largest(Calibration.EXACT, [0]).max() < 0.02


def test_a_seed_gives_the_same_bench_again():
    first, again, other = (simulate(VirtualOptions(seed=seed), TIMELINE) for seed in (1, 1, 2))
    assert np.array_equal(first.samples.current_a, again.samples.current_a)
    assert not np.array_equal(first.samples.current_a, other.samples.current_a)


def test_resistor_obeys_ohms_law():
    options = VirtualOptions(MeterKind.SCOPE, calibration=Calibration.EXACT, resistor_ohm=328)
    assert simulate(options, TIMELINE).samples.current_a.mean() == pytest.approx(0.01, rel=1e-3)


def test_impossible_bench_is_refused():
    with pytest.raises(InputError, match="only the PPK2"):
        VirtualOptions(MeterKind.SCOPE, SupplyKind.METER)
