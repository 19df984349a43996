"""The open instruments of one bench."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from bench.connections import ROLES, Connections
from bench.events import Observer, StopToken
from bench.settings import BenchSettings
from bench.state import Connection, InstrumentState, LogKind, LogLine, SupplyState
from bench.station.interruptible_links import InterruptiblePorts
from bench.station.power import Power
from bench.station.safety import UnknownOutputError, unknown_output
from core.equipment import BoardFacts, Identity, MeterFacts, RailFacts
from core.errors import BenchError, InputError, MicrojouleError, Role
from core.progress import Progress
from core.samples import Waveform
from instruments.boards.board import Board
from instruments.boards.connect import open_board
from instruments.connect import open_meter, open_supply
from instruments.links.ports import Ports
from instruments.links.traffic import Exchange, Transcript
from instruments.locks import lock_instruments
from instruments.manual_steps import Prompter
from instruments.meters.meter import AnyMeter
from instruments.simulated import is_simulated
from instruments.supplies.supply import Rail


class Station:
    """One thread opens, uses and closes it. Every procedure takes a station and a request."""

    def __init__(
        self,
        settings: BenchSettings,
        prompter: Prompter,
        observer: Observer,
        stop: StopToken,
        scratch: Path,
    ) -> None:
        self.settings = settings
        self.prompter = prompter
        self.observer = observer
        self.stop = stop
        self.scratch = scratch  # A folder for recordings that are not kept.
        self.connections = Connections(observer)
        self.talking_to = self.connections.talking_to
        self.transcript = Transcript()
        self.simulated = False
        self.power: Power | None = None
        self.meter: AnyMeter | None = None
        # The latest recording sets these two.
        self.read_waveform: Callable[[int, Callable[[Waveform], Any]], Any] | None = None
        self.save_log_line: Callable[[LogLine], None] | None = None
        self._board: Board | None = None
        self._links = Ports(self._note_traffic)
        self._locks = ExitStack()
        self._progress: Progress | None = None

    @property
    def board(self) -> Board:
        if self._board is None:
            if self.settings.board:
                raise InputError("The board's port is in use for the recording's log.")
            raise InputError("This needs a board, and the bench has no [board].")
        return self._board

    @property
    def has_board(self) -> bool:
        return self._board is not None

    @property
    def needs_reopening(self) -> bool:
        return any(map(self.connections.has_failed, ROLES))

    def lock(self) -> None:
        """Keep other programs away until `unlock`. Raises BenchError if one of them came first."""
        addresses = {str(role): address for role, address in self.settings.addresses.items()}
        self._locks.enter_context(lock_instruments(addresses))

    def unlock(self) -> None:
        self._locks.close()

    def open(self) -> None:
        """Open all that can be reached, so that the supply can be switched off in any case."""
        openers: dict[Role, Callable[[], InstrumentState]] = {
            "meter": self._open_meter,
            "supply": self._open_supply,
            "board": self._open_board,
        }
        if not self.settings.meter_is_supply:
            openers["meter"] = openers.pop("meter")
        roles = [role for role in openers if role in self.settings.addresses]
        for role in roles:
            self.connections[role] = InstrumentState(Connection.CONNECTING)
        errors = []
        for role in roles:
            try:
                instrument = self.connections[role] = openers[role]()
            except MicrojouleError as error:
                self.connections.fail(role, error)
                errors.append(error)
            else:
                self.log(f"Connected to {instrument.name}.", source=role)
                for limitation in instrument.limitations:
                    self.log(limitation, source=role)
        if errors:
            raise errors[0]
        if self.power:
            self.power.verify()

    def close(self) -> None:
        """Release every instrument, without switching the supply."""
        instruments = self.power, self.meter, self._board
        self.power = self.meter = self._board = None
        for instrument in instruments:
            if instrument:
                instrument.close()
        for role in ROLES:
            self.connections[role] = InstrumentState()
        self.observer.on_supply(SupplyState())

    @contextmanager
    def board_released(self) -> Iterator[None]:
        """Close the board's port for the length of the block, so that it can be read as text."""
        board, self._board = self.board, None
        board.close()
        try:
            yield
        finally:
            try:
                self._open_board()
            except BenchError as error:  # The next command opens it afresh.
                self.connections.fail("board", error)

    def switch_off(self) -> None:
        if self.power:
            self.power.make_safe()

    def switch_off_after(self, error: Exception) -> Exception:
        """Switch off, and return the error to raise: it also says so if that could not be done."""
        try:
            if not isinstance(error, UnknownOutputError):  # Each try costs the link's timeouts.
                self.switch_off()
        except BenchError:
            return unknown_output(error)
        return error

    def describe_rail(self, rail: Rail | None) -> RailFacts | None:
        if rail is None or self.power is None:
            return None
        return self.power.describe(rail, self.settings.board.rail if self.settings.board else None)

    def note_origin(self, *equipment: Identity | MeterFacts | BoardFacts | None) -> None:
        if is_simulated(*equipment):
            self.simulated = True
            self.observer.on_simulated()

    def log(self, text: str, kind: LogKind = LogKind.EVENT, source: str = "bench") -> None:
        """Tell the observer, and the session that is being recorded. Any thread may call it."""
        line = LogLine(time.time(), kind, source, text)
        self.observer.on_log(line)
        if save := self.save_log_line:
            save(line)

    def show_progress(self, progress: Progress) -> None:
        """Raises CancelledError once the user has stopped the work."""
        self.stop.raise_if_requested()
        if progress.begins_after(self._progress):
            self.log(progress.step)
        self._progress = progress
        self.observer.on_progress(progress)

    def begin_step(self, step: str) -> None:
        self.show_progress(Progress(step, 0, 0))

    def _open_supply(self) -> InstrumentState:
        assert self.settings.supply
        supply = open_supply(self.settings.supply, self._links, self.prompter, self.meter)
        self.power = Power(supply, self.connections, self.stop, self.observer.on_supply, self.log)
        self.note_origin(supply.identity)
        name = str(supply.identity or "Hand-set supply")
        return InstrumentState(Connection.CONNECTED, name, limitations=supply.limitations)

    def _open_meter(self) -> InstrumentState:
        assert self.settings.meter
        meter = self.meter = open_meter(self.settings.meter, self._links)
        self.note_origin(meter.identity)
        name = str(meter.identity)
        return InstrumentState(Connection.CONNECTED, name, limitations=meter.limitations)

    def _open_board(self) -> InstrumentState:
        board = self.settings.board
        assert board
        self._board = open_board(
            InterruptiblePorts(self._note_traffic, on_silence=self._raise_if_run_is_over),
            board.port,
            board.protocol,
            baud=board.baud,
            timeout_s=board.timeout,
        )
        return InstrumentState(Connection.CONNECTED, board.port)

    def _raise_if_run_is_over(self) -> None:
        self.stop.raise_if_requested()
        if self.power:
            self.power.raise_if_faulted()
        if self.connections.has_failed("meter"):
            raise BenchError(self.connections["meter"].problem or "", instrument="meter")

    def _note_traffic(self, exchange: Exchange) -> None:
        self.transcript.add(exchange)
        roles = {address: role for role, address in self.settings.addresses.items()}
        self.observer.on_traffic(roles.get(exchange.address, "meter"), exchange)
