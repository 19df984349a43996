"""Every SCPI supply does the same things, over a loopback socket."""

from contextlib import closing, contextmanager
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
from instruments.virtual.supply_panel import SupplyPanel
from tests.instruments.drivers.rig import eventually, exact_circuit
from tests.instruments.drivers.standin_supplies import STAND_INS, UNKNOWN_PROFILE

RAIL = Rail(3.3, 0.1, 3.6)


@contextmanager
def connected(family, timeout="30 s"):
    build, channels = STAND_INS[family]
    circuit = exact_circuit(meter=MeterKind.NONE, resistor_ohm=330)
    channel = min(channels, 2)
    panel = SupplyPanel(circuit, channels, wired_channel=channel)
    instrument = build(circuit, panel)
    instrument.errors.clear()
    with closing(Port(instrument.serve, serial=False)) as port:
        profile = UNKNOWN_PROFILE if family == "profile" else None
        connection = SupplyConnection(
            resource=port.address, channel=channel, timeout=timeout, profile=profile
        )
        with closing(open_supply(connection, Ports(), operator=None)) as supply:
            yield SimpleNamespace(
                supply=supply, circuit=circuit, panel=panel, port=port, instrument=instrument
            )
    assert not panel.other_channels_touched


@pytest.fixture(params=STAND_INS)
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
    assert (output.protection_on and output.protection_v == 3.6) != (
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
        supply.configure(Rail(1.8, 0.1, 2.0))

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
        None if "trip" in limitations or "no over-voltage" in limitations else True
    )
    with pytest.raises(BenchError, match="did not come on"):
        supply.switch_on()


def test_refused_setting_is_an_error(rig):
    with pytest.raises(BenchError, match="was set to 5 A, but answers"):
        rig.supply.configure(Rail(3.3, 5.0, 3.6))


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
    siglent = STAND_INS["Siglent SPD3303X"][0](circuit, SupplyPanel(circuit, 2))
    siglent.answer("*IDN?")
    for _ in range(1000):
        siglent.answer("CH1:VOLT 1")
    assert "Too fast" in siglent.errors[-1]
