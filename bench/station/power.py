"""The thread that owns the supply: it switches in a safe order, and watches a live rail."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from bench.connections import Connections
from bench.events import StopToken
from bench.state import Connection, LogKind, Output, SupplyState
from bench.station.safety import amperes, may_be_rising, rail_fault, unknown_output, volts
from core.equipment import RailFacts
from core.errors import BenchError
from instruments.supplies.supply import Rail, Supply, SupplyStatus

_WATCH_INTERVAL_S = 0.25
_RISE_TIME_S = 1.5  # Bench supplies refresh their readings two or three times a second.


class Power:
    """Any thread may call it. Orders are carried out one at a time, in the order given."""

    def __init__(
        self,
        supply: Supply,
        connections: Connections,
        stop: StopToken,
        on_state: Callable[[SupplyState], None],
        log: Callable[[str, LogKind, str], None],
    ) -> None:
        self.supply = supply
        self.state = SupplyState()  # As last read back.
        self.rail: Rail | None = None  # What the output should be delivering; None while off.
        self.on_status: Callable[[SupplyStatus], None] | None = None
        self._connections, self._stop = connections, stop
        self._on_state, self._write_log = on_state, log
        self._fault: Exception | None = None
        self._may_be_on = False  # By our own doing.
        self._orders: SimpleQueue[tuple[Callable[[], None], Future[None]] | None] = SimpleQueue()
        self._ordering = threading.Lock()
        self.closed = False
        self._thread = threading.Thread(target=self._serve, name="supply", daemon=True)
        self._thread.start()

    def describe(self, rail: Rail, name: str | None) -> RailFacts:
        return RailFacts(
            self.supply.output_v(rail.voltage_v),
            self.supply.tolerance_v(rail.voltage_v),
            name,
            self.supply.identity,
            rail.current_limit_a,
        )

    def set_rail(self, rail: Rail) -> None:
        """Switch off, and program the supply."""
        self._order(lambda: self._program(rail)).result()

    def switch_on(self, rail: Rail) -> None:
        self._order(lambda: self._switch_on(rail)).result()

    def make_safe(self) -> None:
        """Switch off, unless the supply is set by hand and we never asked to switch it on."""
        if self._may_be_on or self.supply.identity is not None:
            self.order_off().result()

    def order_off(self) -> Future[None]:
        return self._order(self._switch_off)

    def watch(self, rail: Rail) -> None:
        """Take over an output that was found on."""
        self._fault, self.rail = None, rail
        self.verify()

    def verify(self) -> None:
        """Read the supply now, and raise if it has failed since it was last programmed."""
        if self._fault is None:
            self._order(self._watch).result()
        self.raise_if_faulted()

    def raise_if_faulted(self) -> None:
        if self._fault:
            raise self._fault

    def forget_fault(self) -> None:
        self._fault = None

    def close(self) -> None:
        """Release the supply, without switching it."""
        with self._ordering:
            self.closed = True
            self._orders.put(None)
        self._thread.join()

    def _order(self, action: Callable[[], None]) -> Future[None]:
        done: Future[None] = Future()
        with self._ordering:
            if self.closed:
                done.set_exception(BenchError("The supply has been disconnected."))
            else:
                self._orders.put((action, done))
        return done

    def _serve(self) -> None:
        while True:
            try:
                order = self._orders.get(timeout=_WATCH_INTERVAL_S)
            except Empty:
                # Polling a supply that has gone would keep an order to switch off waiting.
                if not self._connections.has_failed("supply"):
                    self._watch()
                continue
            if order is None:
                break
            action, done = order
            try:
                action()
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)
        self.supply.close()

    def _read(self) -> SupplyStatus:
        try:
            status = self.supply.read_status()
        except BenchError as error:
            self._lose(error)
            raise
        self._set_state(
            SupplyState(
                {True: Output.ON, False: Output.OFF, None: Output.UNKNOWN}[status.output_on],
                status.voltage_setpoint_v,
                status.current_limit_a,
                status.voltage_v,
                status.current_a,
                status.constant_current,
                status.tripped,
            )
        )
        if on_status := self.on_status:
            on_status(status)
        return status

    def _set_state(self, state: SupplyState) -> None:
        self.state = state
        self._on_state(state)

    def _lose(self, error: Exception) -> None:
        self._set_state(SupplyState())
        self._connections.fail("supply", error)

    def _program(self, rail: Rail) -> None:
        self._switch_off()  # A crashed run or a colleague may have left it on.
        self._fault = None
        with self._connections.talking_to("supply"):
            self.supply.configure(rail)
        self._read()

    def _switch_on(self, rail: Rail) -> None:
        self._program(rail)
        # Here, and not in the caller: an order to switch off may have come in since it looked.
        self._stop.raise_if_requested()
        try:
            self._may_be_on = True  # A lost reply may still have switched it on.
            self._set_state(SupplyState())
            self.supply.switch_on()
            self._await_rail(rail)
        except Exception as error:
            raise self._switch_off_after(error) from error
        self.rail = rail
        limit = amperes(rail.current_limit_a)
        self._log(f"On at {volts(rail.voltage_v)}, limited to {limit}.")

    def _await_rail(self, rail: Rail) -> None:
        deadline_s = time.monotonic() + _RISE_TIME_S
        while True:
            is_late = time.monotonic() > deadline_s  # First: the computer may stall after reading.
            fault = rail_fault(rail, status := self._read())
            if fault is None:
                return
            self._stop.raise_if_requested()
            if is_late or not may_be_rising(rail, status):
                raise BenchError(fault)
            time.sleep(0.05)

    def _switch_off(self) -> None:
        was_on, self.rail = self._may_be_on, None
        try:
            self.supply.switch_off()
        except Exception as error:  # Whatever it is, the user must hear of the output.
            self._lose(error)
            raise unknown_output(error) from error
        self._may_be_on = False
        self._set_state(SupplyState(Output.OFF))
        self._connections.update("supply", connection=Connection.CONNECTED, problem=None)
        if was_on:
            self._log("Off.")
        with suppress(Exception):  # It is off, whatever else cannot be read.
            self._read()

    def _switch_off_after(self, error: Exception) -> Exception:
        """The error to raise, once the output is off or known to be beyond reach."""
        try:
            self._switch_off()
        except BenchError:
            return unknown_output(error)
        return error

    def _watch(self) -> None:
        rail = self.rail
        try:
            status = self._read()
            if rail and (fault := rail_fault(rail, status)):
                raise BenchError(fault)
        except Exception as error:
            if rail:
                # Set first, so that it is known as the cause when the board falls silent.
                self._fault = error
                self._fault = self._switch_off_after(error)
            self._log(str(self._fault or error), LogKind.ERROR)

    def _log(self, text: str, kind: LogKind = LogKind.EVENT) -> None:
        self._write_log(text, kind, "supply")
