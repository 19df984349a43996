"""The virtual bench's own process: it wires the instruments up, and serves their ports."""

import multiprocessing
import shutil
import signal
import sys
import threading
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection, Listener
from pathlib import Path

from firmware.image_files import smallest_target
from firmware.targets import DEFAULT_TARGET
from instruments.manual_steps import ManualStep
from instruments.settings import FROM_METER, HAND_SET, MeterConnection, SupplyConnection
from instruments.virtual.board import VirtualBoard
from instruments.virtual.chip.chip import EmulatedChip, VirtualChip
from instruments.virtual.chip.machine import ChipOptions
from instruments.virtual.chip.mlperf import MlperfChip
from instruments.virtual.chip.st_validation import StValidationChip
from instruments.virtual.circuit import SHUNT_TOLERANCE, Circuit
from instruments.virtual.dho800 import VirtualDho800
from instruments.virtual.dp800 import VirtualDp800
from instruments.virtual.load import APPLICATION_PARTS_A
from instruments.virtual.options import Fault, MeterKind, SupplyKind, VirtualOptions
from instruments.virtual.port import Port
from instruments.virtual.ppk2 import VirtualPpk2
from instruments.virtual.scope_panel import ScopePanel
from instruments.virtual.supply_panel import SupplyFrontPanel
from instruments.virtual.truth import TruePulse, TrueRail


class Instruments:
    """The public methods are what a `VirtualBench` calls from outside."""

    def __init__(self, options: VirtualOptions, drive: Path) -> None:
        self._options = options
        self._circuit = Circuit(options)
        self._supply_panel = SupplyFrontPanel(self._circuit, channels=3)
        self._plugs: dict[Fault, Port] = {}
        self.supply = self._connect_supply()
        self.meter = self._connect_meter()
        self.board_port = None if options.resistor_ohm else self._connect_board(drive)
        for fault in sorted(options.faults):
            self.inject(fault)

    def do_step(self, step: ManualStep) -> None:
        with self._circuit.changing():
            if step in (ManualStep.SHORT_PROBE_TIPS, ManualStep.RESTORE_PROBE_TIPS):
                self._circuit.tips_shorted = step is ManualStep.SHORT_PROBE_TIPS
            else:
                self._circuit.output.on = step is ManualStep.SWITCH_SUPPLY_ON

    def inject(self, fault: Fault) -> None:
        circuit = self._circuit
        if fault in self._plugs:
            self._plugs[fault].set_plugged(False)
        with circuit.changing():
            if fault is Fault.CHANGED_SETPOINT:
                circuit.output.voltage_v = round(0.9 * circuit.output.voltage_v, 3)
            elif fault is Fault.OUTPUT_LEFT_ON:
                circuit.output.on, circuit.output.voltage_v = True, self._options.voltage_v
            else:
                circuit.faults.add(fault)

    def clear(self, fault: Fault) -> None:
        if fault in self._plugs:
            self._plugs[fault].set_plugged(True)
        with self._circuit.changing():
            self._circuit.faults.discard(fault)
            if fault is Fault.TRIP:
                self._circuit.output.tripped = False

    def true_rail(self) -> TrueRail:
        circuit = self._circuit
        from_meter = self._options.supply is SupplyKind.METER
        return TrueRail(
            circuit.path_closed if from_meter else circuit.output.on,
            circuit.rail_v,
            circuit.highest_rail_v,
            self._supply_panel.other_channels_touched,
        )

    def true_pulses(self) -> list[TruePulse]:
        return self._circuit.true_pulses()

    def _connect_supply(self) -> SupplyConnection | None:
        match self._options.supply:
            case SupplyKind.DP800:
                port = Port(VirtualDp800(self._circuit, self._supply_panel).serve, serial=False)
                self._plugs[Fault.SUPPLY_UNPLUGGED] = port
                return SupplyConnection(resource=port.address)
            case SupplyKind.HAND_SET:
                return SupplyConnection(resource=HAND_SET)
            case SupplyKind.METER:
                return SupplyConnection(resource=FROM_METER)
            case SupplyKind.NONE:
                return None

    def _connect_meter(self) -> MeterConnection | None:
        options = self._options
        table: dict[str, object] = {} if options.marker_wire else {"marker": "none"}
        match options.meter:
            case MeterKind.PPK2:
                port = Port(VirtualPpk2(self._circuit).serve, serial=True)
            case MeterKind.SCOPE:
                scope = VirtualDho800(ScopePanel(self._circuit, divisions=10), options.seed)
                port = Port(scope.serve, serial=False)
                table |= {"shunt": f"{options.shunt_ohm} ohm", "shunt_tolerance": SHUNT_TOLERANCE}
            case MeterKind.NONE:
                return None
        self._plugs[Fault.METER_UNPLUGGED] = port
        return MeterConnection.model_validate({"resource": port.address, **table})

    def _make_chip(self) -> VirtualChip:
        options = self._options
        if options.mlperf_model:
            return MlperfChip(options.mlperf_model, energy_mode=options.mlperf_energy_mode)
        if options.st_validation:
            return StValidationChip(options.st_validation)
        target = smallest_target(options.image) if options.image else DEFAULT_TARGET
        parts_a = APPLICATION_PARTS_A if options.application else {}
        chip = EmulatedChip(
            ChipOptions(target, parts_a=parts_a, on_unmodelled=_name_unmodelled),
            self._circuit.faults,
        )
        if options.image:
            chip.program(options.image)
        return chip

    def _connect_board(self, drive: Path) -> str:
        board = VirtualBoard(self._circuit, self._make_chip())
        threading.Thread(target=board.watch_drive, args=(drive,), daemon=True).start()
        self._plugs[Fault.BOARD_UNPLUGGED] = port = Port(board.serve, serial=True)
        return port.address


@cache  # Once, however often the chip starts.
def _name_unmodelled(name: str) -> None:
    print(f"Not modelled, but used by the firmware: {name}.", file=sys.stderr, flush=True)


def serve(options: VirtualOptions, folder: Path, key: bytes, parent: Connection) -> None:
    """Send the parent the addresses, or why there are none, and run until the parent ends."""
    # Ctrl+C reaches the whole process group, and the supply must outlive its user.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    drive = folder / "NOD_U575ZI"
    drive.mkdir()
    (drive / "DETAILS.TXT").write_text("Version: simulated\n", "ascii")
    try:
        instruments = Instruments(options, drive)
    except ValueError as error:
        parent.send(str(error))
        return
    control = Listener(("127.0.0.1", 0), backlog=16, authkey=key)
    threading.Thread(target=_obey, args=(control, instruments), daemon=True).start()
    port = int(control.address[1])
    parent.send((instruments.supply, instruments.meter, instruments.board_port, drive, port))
    if owner := multiprocessing.parent_process():
        owner.join()
    shutil.rmtree(folder, ignore_errors=True)


def _obey(control: Listener, instruments: Instruments) -> None:
    while True:
        with (
            suppress(OSError, EOFError, multiprocessing.AuthenticationError),
            control.accept() as connection,
        ):
            name, arguments = connection.recv()
            connection.send(getattr(instruments, name)(*arguments))
