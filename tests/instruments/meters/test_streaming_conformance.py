"""Every streaming meter does the same things, over a loopback port or a stand-in driver."""

from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from threading import Event, Thread
from types import SimpleNamespace

import numpy as np
import pytest

from core.errors import BenchError, InputError
from instruments.connect import open_meter, open_supply
from instruments.links.ports import Ports
from instruments.meters.joulescope import Joulescope
from instruments.meters.powershield import LPM01A, STLINK_V3PWR, PowerShield
from instruments.settings import MeterConnection, SupplyConnection
from instruments.supplies.supply import Rail
from instruments.virtual.chip.activity import ChipActivity, Work
from instruments.virtual.options import Fault, MeterKind
from instruments.virtual.port import Port
from instruments.virtual.ppk2 import VirtualPpk2
from tests.instruments.meters.standin_meters import JoulescopeDriver, StPowerMonitor
from tests.instruments.rig import eventually, exact_circuit, joined, power, pulse, state

POWERING = ("ppk2 as supply", "lpm01a", "stlink-v3pwr")
JOULESCOPES = ("js110", "js220", "js320")
METERS = ("ppk2", *POWERING, *JOULESCOPES)
RAIL = Rail(3.3, 0.1)
ACTIVE_A = 0.023 / 3.3


@contextmanager
def connected(name, timeout="30 s", resistor_ohm=None, device=None, **settings):
    circuit = exact_circuit(
        meter=MeterKind.NONE if name in JOULESCOPES else MeterKind.PPK2, resistor_ohm=resistor_ohm
    )
    rig = SimpleNamespace(circuit=circuit, supply=None, blocks=[])
    with ExitStack() as stack:
        if name in JOULESCOPES:
            driver = JoulescopeDriver(circuit, [f"u/{name}/001"])
            rig.meter = Joulescope(
                driver, MeterConnection(resource="joulescope", timeout=timeout, **settings)
            )
            rig.unplug = driver.unplug
        else:
            model, v3pwr = None if "ppk2" in name else name, name == "stlink-v3pwr"
            rig.device = (
                StPowerMonitor(circuit, v3pwr, **device or {}) if model else VirtualPpk2(circuit)
            )
            port = stack.enter_context(closing(Port(rig.device.serve, serial=True)))
            connection = MeterConnection(
                resource=port.address, model=model, timeout=timeout, **settings
            )
            if model and not device:  # Without the seconds that a real one takes to settle.
                link = Ports().open_serial(port.address, 115_200)
                rig.meter = PowerShield(
                    link, connection, replace(STLINK_V3PWR if v3pwr else LPM01A, settle_s=0)
                )
            else:
                rig.meter = open_meter(connection, Ports())
            rig.unplug = port.close
        stack.callback(rig.meter.close)
        if name in POWERING:
            rig.supply = open_supply(SupplyConnection(resource="meter"), Ports(), None, rig.meter)
        yield rig


def switch_on(rig):
    if rig.supply:
        rig.supply.configure(RAIL)
        rig.supply.switch_on()
    else:
        power(rig.circuit)


def read_until(rig, condition):
    def read():
        rig.blocks.extend(filter(None, [rig.meter.read(0.05)]))
        return rig.blocks and condition(joined(rig.blocks))

    eventually(read)
    return joined(rig.blocks)


def read_pulse(rig, duration_s):
    read_until(rig, lambda samples: rig.circuit.chip_powered)
    pulse(rig.circuit, duration_s)
    return read_until(
        rig, lambda samples: (samples.current_a > 0.005).any() and samples.current_a[-1] < 0.005
    )


@pytest.mark.parametrize("name", METERS)
def test_meter_streams_a_pulse_on_a_true_time_axis(name):
    with connected(name) as rig:
        meter = rig.meter
        assert meter.streams
        facts = meter.describe(zeroed=False)
        switch_on(rig)
        for _ in range(2):
            rig.blocks.clear()
            meter.start(3.3)
            samples = read_pulse(rig, 0.02)
            meter.stop()
            assert rig.blocks[0].start == 0
            assert np.isfinite(samples.current_a).all()
            active_a = samples.current_a[samples.current_a > 0.005]
            assert len(active_a) == pytest.approx(0.02 * facts.rate_hz, abs=3)
            assert active_a[20:-20].mean() == pytest.approx(ACTIVE_A, abs=15e-6)
            assert samples.marker.sum() == pytest.approx(2000 * facts.has_marker, abs=1)
            if facts.has_marker:  # The current rises with the marker, and not samples later.
                assert (samples.current_a > 0.005).argmax() - samples.marker.argmax() in range(4)
            assert (rig.blocks[0].voltage_v is not None) == facts.measures_voltage
    assert rig.circuit.highest_rail_v == 3.3


@pytest.mark.parametrize("name", ["ppk2", "lpm01a", "js220"])
def test_unplugged_meter_is_an_error(name):
    with connected(name, timeout="1 s" if name in JOULESCOPES else "30 s") as rig:
        switch_on(rig)
        rig.meter.start(3.3)
        rig.unplug()
        with pytest.raises(BenchError, match=r"Check (the|its) cable"):
            read_until(rig, lambda samples: False)


@pytest.mark.parametrize("name", POWERING)
def test_meter_powers_the_board_only_when_told_to(name):
    with connected(name) as rig:
        supply, circuit = rig.supply, rig.circuit
        with pytest.raises(BenchError, match="has not been set"):
            supply.switch_on()
        with pytest.raises(InputError, match="supplies"):
            supply.configure(Rail(5.5, 0.1))
        rig.meter.start(3.3)
        read_until(rig, lambda samples: samples.stop > 1000)
        assert circuit.highest_rail_v == 0

        done = Event()
        reader = Thread(target=read_until, args=(rig, lambda samples: done.is_set()))
        reader.start()
        try:
            switch_on(rig)
            eventually(lambda: supply.read_status().current_a)
            assert (supply.read_status().output_on, circuit.rail_v) == (True, 3.3)
            supply.switch_off()
            eventually(lambda: circuit.rail_v == 0)
        finally:
            done.set()
            reader.join()
        rig.meter.stop()


@pytest.mark.parametrize("name", POWERING)
def test_overload_switches_a_powering_meter_off(name):
    with connected(name) as rig:
        rig.supply.configure(Rail(3.3, 0.02))
        rig.meter.start(3.3)
        rig.supply.switch_on()
        with rig.circuit.changing():
            rig.circuit.faults.add(Fault.HIGH_IDLE_CURRENT)
        read_until(rig, lambda samples: rig.supply.read_status().tripped)
        eventually(lambda: rig.circuit.rail_v == 0)
        assert rig.supply.read_status().output_on is False


def test_ppk2_cuts_the_rail_when_its_port_closes_and_says_so():
    with connected("ppk2") as rig:
        switch_on(rig)
        rig.meter.start(3.3)
        eventually(lambda: rig.circuit.rail_v == 3.3)
        rig.unplug()
        eventually(lambda: rig.circuit.rail_v == 0)
        assert "once its port closes" in " ".join(rig.meter.limitations)


@pytest.mark.parametrize(("fault", "lost"), [(Fault.DROPPED_SAMPLES, 5000), (Fault.LOST_BYTE, 0)])
def test_ppk2_loss_leaves_a_gap_and_no_wrong_sample(fault, lost):
    with connected("ppk2") as rig:
        switch_on(rig)
        rig.meter.start(3.3)
        read_until(rig, lambda samples: samples.stop > 20_000)
        rig.circuit.faults.add(fault)
        read_until(rig, lambda samples: np.isnan(samples.current_a).any())
        samples = read_pulse(rig, 0.01)
        rig.meter.stop()
    # The computer's clock sizes a long gap, so a busy one sizes it less well.
    assert lost / 2 < np.isnan(samples.current_a).sum() < lost + 5000
    assert np.nanmax(samples.current_a) < 0.0073
    assert samples.marker.sum() == pytest.approx(1000, abs=1)


def test_ppk2_loss_that_its_counter_hides_fails_the_run():
    with connected("ppk2") as rig:
        rig.meter.start(3.3)
        before = read_until(rig, lambda samples: samples.stop > 1000).stop
        rig.circuit.faults.add(Fault.HALVED_STREAM)
        halved_s = rig.circuit.now_s
        read_until(rig, lambda samples: rig.circuit.now_s > halved_s + 1 and samples.stop > before)
        with pytest.raises(BenchError, match="time axis cannot be trusted"):
            rig.meter.stop()


def test_st_meter_that_keeps_an_old_rate_fails_the_run():
    with connected("lpm01a") as rig:
        rig.device.ignores_rate = True
        rig.device.settings["freq"] = "50k"
        switch_on(rig)
        rig.meter.start(3.3)
        with pytest.raises(BenchError, match="1,000 samples arrived where 2,000 were due"):
            read_until(rig, lambda samples: False)
        rig.supply.switch_off()
        assert rig.circuit.rail_v == 0


@pytest.mark.parametrize(("name", "count"), [("ppk2", 8), ("js110", 2), ("js320", 4)])
def test_every_logic_line_is_kept(name, count):
    with connected(name) as rig:
        switch_on(rig)
        rig.meter.start(3.3)
        read_until(rig, lambda samples: rig.circuit.chip_powered)
        sleep = state(Work.SLEEP)
        timeline = [
            ChipActivity(0.001 * n, replace(sleep, other_lines=1 << n)) for n in range(1, 8)
        ]
        rig.circuit.play(
            [*timeline, ChipActivity(0.002, state(Work.INFERENCE))],
            sleep,
            0,
            rig.circuit.power_cycle,
        )
        read_until(rig, lambda samples: samples.marker.any())
        facts = rig.meter.describe(zeroed=False)
    lines = np.concatenate([block.lines for block in rig.blocks])
    assert [(line.input, line.is_marker) for line in facts.lines[:2]] == [
        ("D0", True),
        ("D1", False),
    ]
    assert len(facts.lines) == count
    for n in range(1, count):
        assert np.count_nonzero(lines >> n & 1) == pytest.approx(100 * n, abs=1)


@pytest.mark.parametrize("name", ["ppk2", "lpm01a", "js220"])
def test_a_sleep_current_is_within_what_its_range_resolves(name):
    rate = {"rate": "10 kHz"} if name == "lpm01a" else {}
    with connected(name, resistor_ohm=1e6, **rate) as rig:
        switch_on(rig)
        rig.meter.start(3.3)
        samples = read_until(rig, lambda samples: samples.stop > 2000)
        low = rig.meter.describe(zeroed=False).range_at(3.3e-6)
    assert samples.current_a[1000:].mean() == pytest.approx(3.3e-6, rel=0.01)
    assert max(low.step_a, low.offset_tolerance_a) <= 0.2e-6


def test_lpm01a_in_its_fast_mode_claims_nothing_under_30_microamperes():
    with connected("lpm01a") as rig:
        assert rig.meter.describe(zeroed=False).range_at(3e-6).offset_tolerance_a == 30e-6


def test_ppk2_range_switches_add_no_charge():
    with connected("ppk2") as rig:
        switch_on(rig)
        rig.meter.start(3.3)
        read_until(rig, lambda samples: rig.circuit.chip_powered)
        sleep, circuit = state(Work.SLEEP), rig.circuit
        bursts = [ChipActivity(0.0005, sleep), ChipActivity(0.0005, state(Work.INFERENCE))] * 20
        circuit.play([ChipActivity(0.01, sleep), *bursts], sleep, 0, circuit.power_cycle)
        samples = read_until(
            rig, lambda got: got.marker.sum() > 990 and not got.marker[-100:].any()
        )
    first = samples.marker.argmax()
    true_a = (ACTIVE_A + samples.current_a[first - 200 : first].mean()) / 2
    assert samples.current_a[first : first + 2000].mean() == pytest.approx(true_a, rel=0.01)


def test_ppk2_burden_is_that_of_each_range():
    with connected("ppk2") as rig:
        facts = rig.meter.describe(zeroed=False)
    assert [facts.range_at(amperes).burden_ohm for amperes in (3e-3, 7e-3)] == [10.27, 0.962]
    assert [facts.range_at(amperes).gain_tolerance for amperes in (7e-3, 0.1)] == [0.10, 0.15]


def test_ppk2_on_an_unstated_rail_ignores_its_stored_voltage_and_widens_its_offset():
    with connected("ppk2") as rig:
        known_a = rig.meter.describe(zeroed=False).offset_tolerance_a
        rig.meter.start(None)
        assert rig.device.millivolts == 3300
        # This unit reads 60 µA more for each volt, and the rail may be as low as 1.71 V.
        assert rig.meter.describe(zeroed=False).offset_tolerance_a - known_a > 60e-6 * 1.59


def test_lpm01a_records_the_voltage_that_it_reads_back():
    with connected("lpm01a") as rig:
        rig.device.output_error = -8 / 3300
        switch_on(rig)
        assert rig.supply.output_v(3.3) == 3.292


def test_lpm01a_with_old_firmware_is_told_to_update_and_released():
    device = StPowerMonitor(exact_circuit(), v3pwr=False, firmware="1.0.1")
    with closing(Port(device.serve, serial=True)) as port:
        with pytest.raises(BenchError, match=r"firmware 1\.0\.1.*Update it to 1\.0\.6"):
            open_meter(MeterConnection(resource=port.address, model="lpm01a"), Ports())
        eventually(lambda: not device.host_has_control, 10)


@pytest.mark.parametrize("name", ["lpm01a", "stlink-v3pwr"])
def test_st_meter_is_cleared_calibrated_and_left_to_settle(name):
    with connected(name, device={"busy_s": 0.9}) as rig:
        switch_on(rig)
        rig.meter.start(3.3)
        rig.meter.stop()
        assert rig.device.calibrated
        assert rig.circuit.rail_v == 3.3  # Whatever `pwrend` its last user left.


def test_v3pwr_refuses_a_voltage_between_its_steps():
    with connected("stlink-v3pwr") as rig, pytest.raises(InputError, match=r"steps of 0\.1 V"):
        rig.supply.configure(Rail(1.85, 0.1))


def test_v3pwr_gap_fails_the_run():
    with connected("stlink-v3pwr") as rig:
        rig.device.skips_samples = 700
        switch_on(rig)
        rig.meter.start(3.3)
        with pytest.raises(BenchError, match="left samples out"):
            read_until(rig, lambda samples: samples.stop > 200_000)


def test_lpm01a_marks_each_event_on_d7_and_keeps_the_charge():
    with connected("lpm01a", marker=7) as rig:
        switch_on(rig)
        rig.meter.start(3.3)
        read_until(rig, lambda samples: rig.circuit.chip_powered)
        # As MLPerf Tiny's firmware: the pin idles high, and drops for 1 µs at each boundary.
        idle, work = state(Work.SLEEP, marker=True), state(Work.INFERENCE)
        stamp = ChipActivity(1e-6, replace(work, marker=False))
        timeline = [ChipActivity(0.02, idle), stamp, ChipActivity(0.1, work), stamp]
        rig.circuit.play(timeline, idle, 0, rig.circuit.power_cycle)
        samples = read_until(rig, lambda samples: (~samples.marker).sum() == 2)
        rig.meter.stop()
    start, stop = np.flatnonzero(~samples.marker)
    assert stop - start == pytest.approx(100, abs=1)
    assert samples.current_a[start + 2 : stop - 1].mean() == pytest.approx(ACTIVE_A, rel=1e-3)
