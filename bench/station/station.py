"""The open instruments of one bench."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.process.messages import WaveformQuery
from bench.reporter import Reporter, Role
from bench.settings import BenchSettings
from bench.state import Connection, InstrumentState, LogKind, SupplyState
from bench.station.interruptible_links import InterruptiblePorts
from bench.station.power import Power
from bench.station.safety import UnknownOutputError, unknown_output
from core.equipment import BoardFacts, Identity, MeterFacts, RailFacts
from core.errors import BenchError, InputError, MicrojouleError
from core.workload import TensorFacts
from instruments.boards.board import Board
from instruments.boards.connect import open_board
from instruments.connect import open_meter, open_supply
from instruments.links.ports import Ports
from instruments.links.traffic import Direction, Exchange, Transcript
from instruments.manual_steps import Prompter
from instruments.meters.meter import Scope, StreamingMeter
from instruments.simulated import is_simulated
from instruments.supplies.supply import Rail


class Station:
    """Only the recorder's working thread opens, uses and closes it."""

    def __init__(
        self, settings: BenchSettings, operator: Prompter, reporter: Reporter, scratch: Path
    ) -> None:
        self.settings = settings
        self.operator = operator
        self.reporter = reporter
        self.scratch = scratch  # A folder for recordings that are not kept.
        self.transcript = Transcript()
        self.power: Power | None = None
        self.meter: StreamingMeter | Scope | None = None
        self.read_waveform: Callable[[WaveformQuery], Any] | None = None  # The latest recording's.
        self._board: Board | None = None
        self._links = Ports(self._note_traffic)

    @property
    def board(self) -> Board:
        if self._board is None:
            raise InputError("This needs a board, and the bench has no [board].")
        return self._board

    @property
    def has_board(self) -> bool:
        return self._board is not None

    @property
    def needs_reopening(self) -> bool:
        state = self.reporter.state
        instruments = (state.supply, state.meter, state.board)
        return any(instrument.connection is Connection.FAILED for instrument in instruments)

    def open(self) -> None:
        """Open all that can be reached, so that the supply can be switched off in any case."""
        self.reporter.update(settings=self.settings)
        openers: dict[Role, Callable[[], InstrumentState]] = {
            "meter": self._open_meter,
            "supply": self._open_supply,
            "board": self._open_board,
        }
        if not self.settings.meter_is_supply:
            openers["meter"] = openers.pop("meter")
        roles = [role for role in openers if getattr(self.settings, role)]
        self.reporter.update(**dict.fromkeys(roles, InstrumentState(Connection.CONNECTING)))
        errors = []
        for role in roles:
            try:
                instrument = openers[role]()
            except MicrojouleError as error:
                self.reporter.fail_instrument(role, error)
                errors.append(error)
            else:
                self.reporter.update(**{role: instrument})
                self.reporter.log(f"Connected to {instrument.name}.", source=role)
                for lack in instrument.lacks:
                    self.reporter.log(lack, LogKind.WARNING, role)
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
        absent = InstrumentState()
        self.reporter.update(supply=absent, meter=absent, board=absent, rail=SupplyState())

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

    def tell_board_its_input(self, model_input: TensorFacts | None) -> None:
        """MLPerf firmware cannot say what it takes, so its driver is given the model's word."""
        if self.settings.board and self.settings.board.protocol == "mlperf":
            self.board.close()
            with self.reporter.talking_to("board"):
                self._open_board(model_input)

    def describe_rail(self, rail: Rail | None) -> RailFacts | None:
        if rail is None or self.power is None:
            return None
        return self.power.describe(rail, self.settings.board.rail if self.settings.board else None)

    def note_origin(self, *equipment: Identity | MeterFacts | BoardFacts | None) -> None:
        if is_simulated(*equipment):
            self.reporter.update(simulated=True)

    def _open_supply(self) -> InstrumentState:
        assert self.settings.supply
        supply = open_supply(self.settings.supply, self._links, self.operator, self.meter)
        self.power = Power(supply, self.reporter)
        self.note_origin(supply.identity)
        name = str(supply.identity or "Hand-set supply")
        return InstrumentState(Connection.CONNECTED, name, lacks=supply.lacks)

    def _open_meter(self) -> InstrumentState:
        assert self.settings.meter
        meter = self.meter = open_meter(self.settings.meter, self._links)
        self.note_origin(meter.identity)
        return InstrumentState(Connection.CONNECTED, str(meter.identity), lacks=meter.lacks)

    def _open_board(self, model_input: TensorFacts | None = None) -> InstrumentState:
        board = self.settings.board
        assert board
        self._board = open_board(
            InterruptiblePorts(self._note_traffic, on_silence=self._raise_if_run_is_over),
            board.port,
            board.protocol,
            baud=board.baud,
            model_input=model_input,
            timeout_s=board.timeout,
        )
        return InstrumentState(Connection.CONNECTED, board.port)

    def _raise_if_run_is_over(self) -> None:
        self.reporter.raise_if_stopped()
        if self.power:
            self.power.raise_if_faulted()
        if self.reporter.state.meter.connection is Connection.FAILED:
            raise BenchError(self.reporter.state.meter.problem)

    def _note_traffic(self, exchange: Exchange) -> None:
        self.transcript.add(exchange)
        if not self.reporter.live:
            return
        supply, board = self.settings.supply, self.settings.board
        role: Role = "meter"
        if board and exchange.address == board.port:
            role = "board"
        elif supply and exchange.address == supply.resource:
            role = "supply"
        are_samples = role == "meter" and exchange.direction is Direction.RECEIVED
        if not are_samples or exchange.is_text:
            self.reporter.log(str(exchange), LogKind.TRAFFIC, role)
