"""A scope's driver, connected to its stand-in."""

from contextlib import closing, contextmanager
from functools import partial
from types import SimpleNamespace

from instruments.connect import open_meter
from instruments.links.ports import Ports
from instruments.settings import MeterConnection
from instruments.virtual.circuit import Circuit
from instruments.virtual.options import Calibration, MeterKind, VirtualOptions
from instruments.virtual.port import Port
from instruments.virtual.scope_panel import ScopePanel
from tests.instruments.meters.standin_scopes import STAND_INS
from tests.instruments.rig import power, pulse

DHO = "Rigol DHO800/900"
PULSE_S, LEAD_S = 0.006, 0.001
ACTIVE_A = 0.023 / 3.3


@contextmanager
def connected(family, calibration=Calibration.EXACT, shunt_ohm=2.0, probes=None, **settings):
    build, divisions = STAND_INS[family]
    options = VirtualOptions(MeterKind.SCOPE, calibration=calibration, shunt_ohm=shunt_ohm)
    circuit = Circuit(options)
    power(circuit)
    panel = ScopePanel(circuit, divisions)
    panel.sensed_probes = probes or {}
    instrument = build(panel, 0)
    with closing(Port(instrument.serve, serial=False)) as port:
        table = {"resource": port.address, "shunt": f"{shunt_ohm} ohm", "timeout": "30 s"}
        with closing(open_meter(MeterConnection(**table | settings), Ports())) as scope:
            scope.configure(PULSE_S + LEAD_S, LEAD_S, 3.3, 0.1)
            infer = partial(pulse, circuit, PULSE_S)
            yield SimpleNamespace(
                scope=scope, circuit=circuit, panel=panel, instrument=instrument, infer=infer
            )
    assert not instrument.errors


def capture(scope, trigger):
    scope.arm()
    trigger()
    assert scope.wait(30)
    return scope.fetch()
