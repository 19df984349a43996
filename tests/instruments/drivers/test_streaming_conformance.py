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
from instruments.meters.meter import Scope, StreamingMeter
from instruments.meters.powershield import STLINK_V3PWR, PowerShield
from instruments.settings import MeterConnection, SupplyConnection
from instruments.supplies.supply import Rail
from instruments.virtual.options import Fault, MeterKind
from instruments.virtual.port import Port
from instruments.virtual.ppk2 import VirtualPpk2
from tests.instruments.drivers.rig import eventually, exact_circuit, joined, power, pulse
from tests.instruments.drivers.standin_meters import JoulescopeDriver, StPowerMonitor

POWERING = ("ppk2 as supply", "lpm01a", "stlink-v3pwr")
METERS = ("ppk2", *POWERING, "joulescope")
RAIL = Rail(3.3, 0.1)
ACTIVE_A = 0.023 / 3.3


@contextmanager
def connected(name, timeout="30 s"):
    circuit = exact_circuit(meter=MeterKind.NONE if name == "joulescope" else MeterKind.PPK2)
    rig = SimpleNamespace(circuit=circuit, supply=None, blocks=[])
    with ExitStack() as stack:
        if name == "joulescope":
            driver = JoulescopeDriver(circuit)
            rig.meter = Joulescope(driver, MeterConnection(resource=name, timeout=timeout))
            rig.unplug = driver.unplug
        else:
            model, v3pwr = None if "ppk2" in name else name, name == "stlink-v3pwr"
            rig.device = StPowerMonitor(circuit, v3pwr) if model else VirtualPpk2(circuit)
            port = stack.enter_context(closing(Port(rig.device.serve, serial=True)))
            connection = MeterConnection(resource=port.address, model=model, timeout=timeout)
            if v3pwr:  # Without the second that a real one takes to settle.
                link = Ports().open_serial(port.address, 115_200)
                rig.meter = PowerShield(link, connection, replace(STLINK_V3PWR, settle_s=0))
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
        assert isinstance(meter, StreamingMeter)
        assert not isinstance(meter, Scope)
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
            assert (rig.blocks[0].voltage_v is not None) == facts.measures_voltage
    assert rig.circuit.highest_rail_v == 3.3


@pytest.mark.parametrize("name", ["ppk2", "lpm01a", "joulescope"])
def test_unplugged_meter_is_an_error(name):
    with connected(name, timeout="1 s" if name == "joulescope" else "30 s") as rig:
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
