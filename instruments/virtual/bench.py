"""Starts the virtual bench as a child process, and controls it from any process."""

import multiprocessing
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Client
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from core.errors import BenchError, InputError
from core.processes import start_child
from instruments.manual_steps import ManualStep
from instruments.settings import MeterConnection, SupplyConnection
from instruments.virtual.options import Fault, VirtualOptions
from instruments.virtual.truth import TruePulse, TrueRail

_START_TIMEOUT_S = 120.0
_STOP_TIMEOUT_S = 10.0


@dataclass(frozen=True)
class VirtualBench:
    """The addresses of a running bench, and its `Prompter`. It can be pickled."""

    supply: SupplyConnection | None
    meter: MeterConnection | None
    board_port: str | None
    drive: Path  # Stands for the ST-LINK's drive. As on a real one, flashing needs the rail on.
    control_port: int
    control_key: bytes = field(repr=False)

    def ask(self, step: ManualStep, instruction: str = "") -> None:
        self._call("do_step", step)

    def inject(self, fault: Fault) -> None:
        self._call("inject", fault)

    def clear(self, fault: Fault) -> None:
        self._call("clear", fault)

    def true_rail(self) -> TrueRail:
        """What the supply really does, whether or not it can be reached."""
        return cast(TrueRail, self._call("true_rail"))

    def true_pulses(self) -> list[TruePulse]:
        """What the load really drew in each marker pulse so far, oldest first."""
        return cast(list[TruePulse], self._call("true_pulses"))

    def _call(self, name: str, *arguments: object) -> Any:
        try:
            with Client(("127.0.0.1", self.control_port), authkey=self.control_key) as connection:
                # Otherwise the request waits 40 ms for the handshake's acknowledgement.
                with socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as raw:
                    raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connection.send((name, arguments))
                return connection.recv()
        except (OSError, EOFError) as error:
            raise BenchError("The virtual bench has stopped. Start it again.") from error


@contextmanager
def start_virtual_bench(options: VirtualOptions) -> Iterator[VirtualBench]:
    """Run a bench for the length of the block. It also ends if this process dies."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with TemporaryDirectory(prefix="microjoule-", ignore_cleanup_errors=True) as folder, ours:
        key = secrets.token_bytes(32)
        process = context.Process(
            target=_serve, args=(options, Path(folder), key, theirs), daemon=True
        )
        start_child(process)
        theirs.close()
        try:
            try:
                if not ours.poll(_START_TIMEOUT_S):
                    raise EOFError
                addresses = ours.recv()
            except (EOFError, OSError) as error:
                raise BenchError("The virtual bench did not start.") from error
            if isinstance(addresses, str):
                raise InputError(f"The virtual bench cannot start: {addresses}")
            supply, meter, board_port, drive, control_port = addresses
            yield VirtualBench(supply, meter, board_port, drive, control_port, key)
        finally:
            process.kill()  # It holds nothing that needs saving.
            process.join(_STOP_TIMEOUT_S)


def _serve(*arguments: Any) -> None:
    # Only the child loads the emulator, which is GPLv2 and must not share a process with Qt.
    from instruments.virtual.process import serve

    serve(*arguments)
