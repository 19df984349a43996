"""Every SCPI supply does the same things, over a loopback socket."""

from contextlib import closing, contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest

from core.errors import BenchError
from instruments.connect import open_supply
from instruments.links.ports import Ports
from instruments.settings import SupplyConnection
from instruments.supplies.families import FAMILIES
from instruments.supplies.supply import Rail
from instruments.virtual.options import Fault, MeterKind
from instruments.virtual.port import Port
from instruments.virtual.supply_panel import SupplyFrontPanel
from tests.instruments.rig import eventually, exact_circuit
from tests.instruments.supplies.standin_supplies import PROFILES, STAND_INS, VARIANTS

RAIL = Rail(3.3, 0.1)


@contextmanager
def connected(family, timeout="30 s", **settings):
    build, channels = (STAND_INS | VARIANTS)[family]
    circuit = exact_circuit(meter=MeterKind.NONE, resistor_ohm=330)
    channel = min(channels, 2)
    panel = SupplyFrontPanel(circuit, channels, wired_channel=channel)
    instrument = build(circuit, panel)
    instrument.errors.clear()
    with closing(Port(instrument.serve, serial=False)) as port:
        settings["profile"] = PROFILES.get(family)
        connection = SupplyConnection(
            resource=port.address, channel=channel, timeout=timeout, **settings
        )
        with closing(open_supply(connection, Ports(), operator=None)) as supply:
            yield SimpleNamespace(
                supply=supply, circuit=circuit, panel=panel, port=port, instrument=instrument
            )
        eventually(lambda: not panel.locked, timeout_s=10)
    assert not panel.other_channels_touched


@pytest.fixture(params=STAND_INS | VARIANTS)
def rig(request):
    with connected(request.param) as rig:
        yield rig


def inject(circuit, fault):
    with circuit.changing():
        circuit.faults.add(fault)


def test_every_family_has_a_stand_in():
    assert set(STAND_INS) == {*FAMILIES, "profile"}


def test_rail_is_set_switched_and_measured_on_its_own_channel(rig):
    supply, output = rig.supply, rig.circuit.output
    limitations = " ".join(supply.limitations)
    supply.configure(RAIL)
    assert (output.on, output.voltage_v, output.limit_a) == (False, 3.3, 0.1)
    assert (output.protection_on and 3.6 < output.protection_v < 4) != (
        "no over-voltage" in limitations
    )

    rig.panel.selected = 1  # A hand on the panel.
    supply.switch_on()
    eventually(lambda: rig.circuit.terminals().current_a > 0.00999)
    status = supply.read_status()
    assert (status.output_on, status.voltage_setpoint_v, status.current_limit_a) == (True, 3.3, 0.1)
    assert (status.voltage_v, status.current_a) == pytest.approx((3.3, 0.01))
    assert not status.constant_current
    assert not status.tripped
    with pytest.raises(BenchError, match="Switch it off before"):
        supply.configure(Rail(1.8, 0.1))

    rig.panel.selected = 1
    supply.switch_off()
    assert not output.on
    assert rig.circuit.highest_rail_v == 3.3
    assert not rig.instrument.errors


def test_faults_show_or_are_declared_as_lacking(rig):
    supply, circuit = rig.supply, rig.circuit
    limitations = " ".join(supply.limitations)
    with circuit.changing():
        circuit.output.on, circuit.output.voltage_v, circuit.output.limit_a = True, 2.97, 0.1

    inject(circuit, Fault.CONSTANT_CURRENT)
    status = supply.read_status()
    assert status.voltage_setpoint_v == 2.97
    assert status.voltage_v < 1
    assert status.constant_current is (None if "constant-current" in limitations else True)

    inject(circuit, Fault.STUCK_OUTPUT)
    with pytest.raises(BenchError, match="still on"):
        supply.switch_off()

    inject(circuit, Fault.TRIP)
    status = supply.read_status()
    assert status.output_on is False
    assert status.tripped is (
        None if "report a trip" in limitations or "no over-voltage" in limitations else True
    )
    with pytest.raises(BenchError, match="did not come on"):
        supply.switch_on()


def test_refused_setting_is_an_error(rig):
    with pytest.raises(BenchError, match="was set to 5 A, but answers"):
        rig.supply.configure(Rail(3.3, 5.0))


def test_ignored_setpoint_shows_in_the_measured_voltage():
    with connected("Rigol DP800") as rig:
        inject(rig.circuit, Fault.IGNORED_SETPOINT)
        rig.supply.configure(RAIL)
        rig.supply.switch_on()
        status = rig.supply.read_status()
    assert (status.voltage_setpoint_v, status.voltage_v) == (3.3, 2.785)


def test_trip_is_never_cleared_remotely():
    with connected("Rigol DP800") as rig:
        inject(rig.circuit, Fault.TRIP)
        with pytest.raises(BenchError, match="front panel"):
            rig.supply.configure(RAIL)


@pytest.mark.parametrize("voltage_v", [1.8, 3.3, 3.6])
def test_protection_at_the_low_end_of_its_accuracy_spares_a_good_rail(voltage_v):
    with connected("Rigol DP800") as rig:
        rig.circuit.errors = replace(rig.circuit.errors, protection=-1, supply_voltage=1)
        rig.supply.configure(Rail(voltage_v, 0.1))
        rig.supply.switch_on()
        assert not rig.supply.read_status().tripped
        assert rig.circuit.output.protection_v < voltage_v + 0.65


def test_protection_is_not_claimed_to_save_the_chip():
    with connected("Rigol DP800") as rig:
        # 3.3 V + 28 mV of tolerance + 50 mV of overshoot, and twice (0.5 % + 0.5 V).
        assert "may act as late as 4.42 V" in " ".join(rig.supply.limitations)


def test_the_user_may_choose_the_protection_margin():
    with connected("Rigol DP800", protection_margin="0.2 V") as rig:
        rig.supply.configure(RAIL)
        assert rig.circuit.output.protection_v == 3.5


def test_late_reply_is_not_taken_for_the_next():
    with connected("Rigol DP800", timeout="1 s") as rig:
        rig.supply.configure(RAIL)
        inject(rig.circuit, Fault.LATE_REPLY)
        with pytest.raises(BenchError, match="did not answer within 1 s"):
            rig.supply.read_status()
        status = rig.supply.read_status()
    assert (status.voltage_setpoint_v, status.current_limit_a) == (3.3, 0.1)


def test_output_is_switched_off_through_a_replugged_cable():
    with connected("Rigol DP800", timeout="1 s") as rig:
        rig.supply.configure(RAIL)
        rig.supply.switch_on()
        rig.port.set_plugged(False)
        rig.port.set_plugged(True)
        rig.supply.switch_off()
        assert not rig.circuit.output.on


def test_siglent_stand_in_does_insist_on_pacing():
    circuit = exact_circuit()
    siglent = STAND_INS["Siglent SPD3303"][0](circuit, SupplyFrontPanel(circuit, 2))
    siglent.answer("*IDN?")
    for _ in range(1000):
        siglent.answer("CH1:VOLT 1")
    assert "Too fast" in siglent.errors[-1]
