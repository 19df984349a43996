"""The board around the emulated chip: its serial port, its power, and the ST-LINK's drive."""

import queue
import socket
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from instruments.virtual.chip.activity import ChipActivity
from instruments.virtual.chip.bus import ChipError
from instruments.virtual.chip.chip import VirtualChip
from instruments.virtual.chip.pins import with_transmit_line
from instruments.virtual.circuit import Circuit
from instruments.virtual.options import Fault, MarkerSource
from instruments.virtual.port import receive

_DRIVE_POLL_S = 0.05
_LONGEST_LEAD_S = 1.0  # Of the emulator over the meter, for firmware that runs unasked.


class VirtualBoard:
    """The emulator runs a request ahead while the meter shows idle, and then it is played."""

    def __init__(self, circuit: Circuit, chip: VirtualChip) -> None:
        self._circuit = circuit
        self._chip = chip
        self._host: socket.socket | None = None
        # The power cycle in which something happened, its time, and the bytes or None to boot.
        self._events: queue.SimpleQueue[tuple[int, float, bytes | None]] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[tuple[int, float, bytes]] = queue.SimpleQueue()
        circuit.on_power_cycle = self._on_power_cycle
        self._on_power_cycle()
        for work in (self._run, self._send_replies):
            threading.Thread(target=work, daemon=True).start()

    def serve(self, connection: socket.socket) -> None:
        self._host = connection
        try:
            while data := receive(connection):
                if Fault.SILENT_BOARD not in self._circuit.faults:
                    self._events.put((self._circuit.power_cycle, self._circuit.now_s, data))
        finally:
            self._host = None

    def watch_drive(self, drive: Path) -> None:
        """Flash each .bin file that is copied into the folder, for as long as it exists."""
        sizes: dict[Path, int] = {}
        while drive.is_dir():
            time.sleep(_DRIVE_POLL_S)
            with suppress(OSError):  # On Windows, a file that is still being written is locked.
                earlier = sizes
                sizes = {path: path.stat().st_size for path in drive.glob("*.[bB][iI][nN]")}
                for path, size in sizes.items():
                    if size and earlier.get(path) == size:
                        self._flash(path)

    def _flash(self, path: Path) -> None:
        failure = path.with_name("FAIL.TXT")
        try:
            if not self._circuit.chip_powered:
                raise ValueError("The target has no power.")
            self._chip.program(path.read_bytes())
        except ValueError as error:
            failure.write_text(str(error), "utf-8")
        else:
            failure.unlink(missing_ok=True)
            with self._circuit.changing():
                self._circuit.faults.add(Fault.BOARD_RESET)
        path.unlink()

    def _on_power_cycle(self) -> None:
        self._chip.power_off()
        if self._circuit.chip_powered:
            self._events.put((self._circuit.power_cycle, self._circuit.now_s, None))

    def _run(self) -> None:
        circuit, chip = self._circuit, self._chip
        power_cycle, lead_s = 0, 0.0
        while True:
            goes_on = chip.has_timed_work and power_cycle == circuit.power_cycle
            wait_s = max(circuit.played_until_s - lead_s - circuit.now_s, 0.0)
            try:
                event = self._events.get(timeout=wait_s if goes_on else None)
            except queue.Empty:
                event = (power_cycle, 0.0, b"")
            power_cycle, time_s, data = event
            if power_cycle != circuit.power_cycle or not circuit.chip_powered:
                continue
            try:
                circuit.emulating_since_s = circuit.now_s if data else None
                activities = chip.power_on() if data is None else chip.receive(data)
                self._play(activities, time_s, power_cycle)
            except ChipError as error:
                print(error, file=sys.stderr)  # The host sees only silence, as it really would.
                continue
            finally:
                circuit.emulating_since_s = None
            lead_s = min(sum(activity.duration_s for activity in activities), _LONGEST_LEAD_S)

    def _play(self, activities: list[ChipActivity], from_s: float, power_cycle: int) -> None:
        circuit, then = self._circuit, self._chip.state
        if circuit.options.marker_source is MarkerSource.TRANSMIT:
            activities, then = with_transmit_line(activities), replace(then, marker=True)
        # The work may lie in the past, but no byte can be sent there.
        silent_s = 0.0
        for activity in activities:
            silent_s += activity.duration_s
            if activity.sent:
                from_s = max(from_s, circuit.now_s - silent_s)
                break
        for due_s, reply in circuit.play(activities, then, from_s, power_cycle):
            self._replies.put((power_cycle, due_s, reply))

    def _send_replies(self) -> None:
        while True:
            power_cycle, due_s, reply = self._replies.get()
            if self._wait_until(due_s, power_cycle):
                self._send(reply)

    def _wait_until(self, due_s: float, power_cycle: int) -> bool:
        """False if the power went first."""
        while power_cycle == self._circuit.power_cycle:
            remaining_s = due_s - self._circuit.now_s
            if remaining_s <= 0:
                return True
            time.sleep(min(remaining_s, 0.02))
        return False

    def _send(self, reply: bytes) -> None:
        host = self._host
        if host and Fault.SILENT_BOARD not in self._circuit.faults:
            damaged = bytearray(reply)
            damaged[len(reply) // 2] ^= self._circuit.take(Fault.DAMAGED_REPLY)
            with suppress(OSError):
                host.sendall(damaged)
