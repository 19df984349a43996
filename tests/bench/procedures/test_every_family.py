"""Each family of supply and meter goes through a whole measurement, against its stand-in."""

import sys
from contextlib import ExitStack, closing
from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest

from analysis.evaluate import evaluate
from bench.events import Observer, StopToken
from bench.procedures.measurement import measure
from bench.settings import BenchSettings
from bench.station.station import Station
from firmware.image import build_image
from instruments.manual_steps import ManualStep
from instruments.virtual.board import VirtualBoard
from instruments.virtual.chip.chip import EmulatedChip
from instruments.virtual.options import MeterKind
from instruments.virtual.port import Port
from instruments.virtual.ppk2 import VirtualPpk2
from instruments.virtual.scope_panel import ScopePanel
from instruments.virtual.supply_panel import SupplyFrontPanel
from recordings.contents import Status
from recordings.session import open_session
from tests.bench.rig import QUICK
from tests.instruments.meters import standin_scopes
from tests.instruments.meters.standin_meters import JoulescopeDriver, StPowerMonitor
from tests.instruments.rig import exact_circuit
from tests.instruments.supplies import standin_supplies

PLAN = QUICK.model_copy(update={"repeats": 3, "warmups": 1, "bursts": 3, "reference_loads": False})
PATIENCE = {"timeout": "30 s"}
SUPPLIES = standin_supplies.STAND_INS | {"Korad": standin_supplies.VARIANTS["Korad"]}
POWERED_FROM_OUTSIDE = (*standin_scopes.STAND_INS, "ppk2", "js110", "js220", "js320")
BENCHES = [
    *zip(POWERED_FROM_OUTSIDE, cycle(SUPPLIES)),
    *((meter, "meter") for meter in ("ppk2", "lpm01a", "lpm01a with D7", "stlink-v3pwr")),
]


def test_the_benches_hold_every_family_of_supply():
    assert {supply for _, supply in BENCHES} >= set(SUPPLIES)


def serve(stack, instrument, serial=False):
    return stack.enter_context(closing(Port(instrument.serve, serial=serial))).address


def supply_table(stack, circuit, name):
    table = {"resource": "meter", "voltage": "3.3 V", "current_limit": "40 mA"}
    if name != "meter":
        build, channels = SUPPLIES[name]
        table["resource"] = serve(stack, build(circuit, SupplyFrontPanel(circuit, channels)))
        if profile := standin_supplies.PROFILES.get(name):
            table |= {"profile": profile, "tolerance": "20 mV"}
    return table | PATIENCE


def meter_table(stack, circuit, name, monkeypatch):
    if name in standin_scopes.STAND_INS:
        build, divisions = standin_scopes.STAND_INS[name]
        return {"resource": serve(stack, build(ScopePanel(circuit, divisions), 0)), "shunt": "2ohm"}
    if name.startswith("js"):
        vendor = SimpleNamespace(Driver=lambda: JoulescopeDriver(circuit, [f"u/{name}/001"]))
        monkeypatch.setitem(sys.modules, "pyjoulescope_driver", vendor)
        return {"resource": "joulescope"}
    model, *with_marker = name.split()
    device = VirtualPpk2(circuit) if model == "ppk2" else StPowerMonitor(circuit, "v3" in model)
    table = {"resource": serve(stack, device, serial=True), "model": model}
    return table | {"marker": 7} if with_marker else table


class ProbeMover:
    def __init__(self, circuit):
        self._circuit = circuit

    def ask(self, step, instruction):
        self._circuit.tips_shorted = step is ManualStep.SHORT_PROBE_TIPS


@pytest.mark.slow
@pytest.mark.parametrize(("meter", "supply"), BENCHES)
def test_a_whole_measurement_finds_the_true_power(meter, supply, files, tmp_path, monkeypatch):
    # Only the PPK2's circuit has its switch and its burden. ST's monitors supply through none.
    kind = MeterKind.PPK2 if meter == "ppk2" else MeterKind.NONE
    circuit = exact_circuit(meter=MeterKind.SCOPE if meter in standin_scopes.STAND_INS else kind)
    chip = EmulatedChip()
    chip.program(build_image(files.model).data)
    with ExitStack() as stack:
        board = serve(stack, VirtualBoard(circuit, chip), serial=True)
        tables = {
            "supply": supply_table(stack, circuit, supply),
            "meter": meter_table(stack, circuit, meter, monkeypatch) | PATIENCE,
            "board": {"port": board, "timeout": "4 s"},
        }
        settings = BenchSettings.from_table(tables, "test")
        station = Station(settings, ProbeMover(circuit), Observer(), StopToken(), tmp_path)
        stack.callback(station.close)
        station.open()
        (path,) = measure(station, files.request(tmp_path / "out.h5", plan=PLAN))
        assert circuit.rail_v == 0
    assert circuit.highest_rail_v == 3.3
    with open_session(path) as session:
        assert session.status is Status.COMPLETE
        figures = evaluate([session]).sessions[0].figures
    inferences = [pulse for pulse in circuit.true_pulses() if pulse.layer_energies_j]
    true_w = np.median([pulse.energy_j / pulse.duration_s for pulse in inferences])
    assert figures["accuracy.top1"].value == 1
    assert figures["power.mean"].value == pytest.approx(true_w, rel=0.03), figures["power.mean"]
