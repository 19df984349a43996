"""The bench: which instruments it has, and how they are."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QScrollArea, QWidget

from bench.settings import (
    Bench,
    BenchSettings,
    BoardSettings,
    Conditions,
    MeterSettings,
    SupplySettings,
    Virtual,
)
from bench.state import Activity, Connection, InstrumentState
from core.errors import BenchError, InputError
from firmware.targets import TARGETS
from gui.dialogs.calibration import CalibrationDialog
from gui.dialogs.outputs import Outputs
from gui.panels.bench_check import BenchCheck
from gui.panels.virtual_bench import VirtualBenchFields
from gui.state.bench_link import BenchLink
from gui.state.tasks import Tasks
from gui.state.workspace import Workspace
from gui.widgets.controls import (
    MARGIN,
    Choice,
    button,
    column,
    holding,
    over_footer,
    row,
)
from gui.widgets.fields import AddressField, Fold
from gui.widgets.form import SettingsForm
from gui.widgets.panel import Panel
from gui.widgets.prompts import SETTINGS, choose_file
from gui.widgets.text import Label, Readout, as_html
from gui.widgets.wording import reporting, with_field_names
from instruments.discovery import list_serial_ports, search_visa
from instruments.settings import FROM_METER, HAND_SET, JOULESCOPE

_Addresses = list[tuple[str, str]]  # Each with its description.

_OWN_IMAGE = "Virtual: my own image"
_NO_BENCH = "No bench: accuracy on this computer"
_BENCHES: dict[str, Virtual | None] = {
    "My bench": None,
    "Virtual: streaming meter": Virtual.METER,
    "Virtual: shunt and scope": Virtual.SCOPE,
    "Virtual: example application": Virtual.APPLICATION,
    _OWN_IMAGE: None,
    _NO_BENCH: None,
}
_CONNECTIONS = {
    Connection.ABSENT: ("○ not connected", "muted"),
    Connection.CONNECTING: ("◌ connecting…", "muted"),
    Connection.CONNECTED: ("●", "good"),
    Connection.FAILED: ("▲ failed", "bad"),
}


class _Instrument(QWidget):
    def __init__(self, title: str, form: SettingsForm) -> None:
        super().__init__()
        self.form = form
        self.status = Readout(right=True)
        self.remarks = Label(wrap=True)
        heading = row(Label(title, "heading"), (self.status, 1))
        self.setLayout(column(heading, self.remarks, form, spacing=3))

    def show_state(self, state: InstrumentState) -> None:
        words, look = _CONNECTIONS[state.connection]
        connected = state.connection is Connection.CONNECTED
        self.status.say(f"{words} {state.name}" if connected else words, look)
        self.status.setToolTip(as_html(state.name))
        self.remarks.say(
            with_field_names(state.problem or "") or " ".join(state.limitations),
            "bad" if state.problem else "muted",
        )
        self.remarks.setVisible(bool(self.remarks.text()))


class BenchPanel(Panel):
    def __init__(
        self, workspace: Workspace, bench: BenchLink, tasks: Tasks, outputs: Outputs
    ) -> None:
        super().__init__("Bench", bench.state_changed)
        self._workspace = workspace
        self._bench = bench
        self._tasks = tasks
        self._outputs = outputs
        self._file: Path | None = None
        self._found: _Addresses = []  # By a VISA search.
        self.kind = Choice(_BENCHES)
        self.kind.setAccessibleName("Bench")
        self.addresses = {
            "supply": AddressField("Supply address", self._supply_addresses),
            "meter": AddressField("Meter address", self._meter_addresses),
            "board": AddressField("Board port", serial_ports),
        }
        self.forms = {
            "supply": self._form(SupplySettings, "supply", "resource", "voltage"),
            "meter": self._form(MeterSettings, "meter", "resource", "shunt"),
            "board": self._form(BoardSettings, "board", "port"),
            "conditions": SettingsForm(Conditions),
        }
        self.forms["supply"].suggest(voltage="such as 3.3 V")
        self.forms["meter"].suggest(shunt="for a scope, such as 2 Ω")
        self.own_image = SettingsForm(VirtualBenchFields, first=("image", "protocol", "baud"))
        self.own_image.suggest(image="none: a blank board")
        self.instruments = {
            name: _Instrument(name.capitalize(), self.forms[name]) for name in self.addresses
        }
        self.check = BenchCheck(bench)
        self.connect_button = button("Connect", self.connect_bench, "primary")
        self.disconnect_button = button(
            "Disconnect", self._disconnect, tip="Switches off, and lets you change the bench."
        )
        self.check_button = button("Check", self._check, tip="Is it wired, safe and good enough?")
        self.calibrate_button = button(
            "Calibrate…", self.calibrate, tip="Measure the meter's gain with one resistor."
        )
        self._lay_out()
        self.catch_up()  # Or the buttons that it hides would count toward its least width.
        self.kind.currentIndexChanged.connect(self.invalidate)
        bench.state_changed.connect(self._take_setpoints)

    def _form(self, model: Any, name: str, address: str, *first: str) -> SettingsForm:
        fields = {address: self.addresses[name]}
        return SettingsForm(model, (address, *first), fields=fields, choices={"name": TARGETS})

    def _lay_out(self) -> None:
        search_tip = "Looks for instruments on USB, and broadcasts on your network."
        file_buttons = row(
            button("Search VISA", self._search, tip=search_tip),
            button("Load…", self.choose_file, tip="Load a bench file"),
            button("Save…", self.save, tip="Save a bench file"),
        )
        conditions = Fold("Operator and temperature", column(self.forms["conditions"]))
        self._own_only = holding(column(conditions, file_buttons))
        fields = column(
            self.kind,
            self.own_image,
            *self.instruments.values(),
            self._own_only,
            self.check,
            None,
            margin=MARGIN,
        )
        buttons = row(
            self.connect_button, self.disconnect_button, self.check_button, self.calibrate_button
        )
        self.setLayout(over_footer(fields, buttons))
        (scroller,) = self.findChildren(QScrollArea)
        scroller.verticalScrollBar().rangeChanged.connect(partial(self._follow_check, scroller))

    @property
    def virtual(self) -> Virtual | None:
        return _BENCHES[self.kind.currentText()]

    @property
    def _is_own(self) -> bool:
        return self.kind.currentIndex() == 0

    def pick(self, virtual: Virtual | None) -> None:
        self.kind.setCurrentIndex(list(_BENCHES.values()).index(virtual))

    def kind_table(self) -> dict[str, Any]:
        """Which bench is chosen, to bring back at the next start."""
        return {"kind": self.kind.currentText(), "own_image": self.own_image.table()}

    def set_kind_table(self, table: Mapping[str, Any]) -> None:
        self.kind.setCurrentText(table["kind"])
        self.own_image.set_table(table["own_image"])

    def table(self) -> dict[str, Any]:
        return {name: table for name, form in self.forms.items() if (table := form.table())}

    def set_table(self, table: Mapping[str, Any]) -> None:
        for name, form in self.forms.items():
            form.set_table(table.get(name))

    def load(self, path: Path) -> None:
        with reporting(self._bench.failed):
            if self._bench.connected:
                raise InputError("Disconnect the bench before you load another.")
            self.set_table(BenchSettings.load(path).to_table())
            self._file = path.absolute()
            self.pick(None)

    def choose_file(self) -> None:
        choose_file(self, "Load a bench file", SETTINGS, self.load)

    def save(self) -> None:
        def saved(path: Path) -> None:
            self._file = path

        with reporting(self._bench.failed):
            self._outputs.save_settings("Save the bench", "bench.toml", self._own_settings(), saved)

    @property
    def name(self) -> str | None:
        """As the command line would name this bench."""
        return self.virtual or (str(self._file) if self._file and self._is_own else None)

    def chosen(self) -> Bench:
        """Raises InputError if a field is wrong."""
        if self.kind.currentText() == _NO_BENCH:
            return BenchSettings()
        if self.kind.currentText() == _OWN_IMAGE:
            return VirtualBenchFields.from_table(self.own_image.table(), "Virtual bench").bench()
        return self.virtual or self._own_settings()

    def connect_bench(self, on_connected: Callable[[], object] = lambda: None) -> None:
        with reporting(self._bench.failed):
            connecting = self._bench.client.connect(self.chosen())
            self._workspace.watch_live()
            self._bench.watch(connecting, lambda _: on_connected())

    def when_connected(self, then: Callable[[], object]) -> None:
        """Connect first, if need be. A command opens a failed instrument again by itself."""

        def unless_stopped() -> None:
            if self._bench.stops == stops:
                then()

        stops = self._bench.stops
        fields_may_differ = self._bench.needs_reconnecting and self._is_own
        if self._bench.state.settings is None or fields_may_differ:
            self.connect_bench(unless_stopped)
        else:
            then()

    def refresh(self) -> None:
        state = self._bench.state
        # A field that could be changed while connected would show what the bench does not use.
        editable = not self._bench.connected
        for instrument, instrument_state in zip(
            self.instruments.values(), (state.supply, state.meter, state.board), strict=True
        ):
            instrument.show_state(instrument_state)
            instrument.form.setVisible(editable and self._is_own)
        self._own_only.setVisible(editable and self._is_own)
        self.own_image.setVisible(editable and self.kind.currentText() == _OWN_IMAGE)
        self.kind.setEnabled(editable)
        self.connect_button.setVisible(editable)
        self.disconnect_button.setVisible(state.settings is not None)
        idle = state.activity is Activity.IDLE and not self._bench.saving
        self.connect_button.setText("Reconnect" if self._bench.needs_reconnecting else "Connect")
        self.connect_button.setEnabled(idle)
        self.disconnect_button.setEnabled(idle)
        self.check_button.setEnabled(idle and state.settings is not None)
        self.calibrate_button.setVisible(
            self._bench.connected and state.meter.connection is Connection.CONNECTED
        )
        self.calibrate_button.setEnabled(idle)
        self.check.show_findings(state.findings)

    def _own_settings(self) -> BenchSettings:
        if not self.table().keys() & self.instruments.keys():
            raise InputError("The bench is empty. Give the address of at least one instrument.")
        return BenchSettings.from_table(self.table(), "Bench")

    def _take_setpoints(self) -> None:
        """What is typed in the Supply panel belongs to the bench, and is saved with it."""
        settings = self._bench.state.settings
        if self._bench.ready and self._is_own and settings and settings.supply:
            supply = settings.supply.to_table()
            for name in ("voltage", "current_limit"):
                self.forms["supply"].set_value(name, supply[name])

    def _disconnect(self) -> None:
        self._bench.watch(self._bench.client.disconnect())

    def _check(self) -> None:
        def run() -> None:
            self._workspace.watch_live()
            self.check.run(request)

        with reporting(self._bench.failed):
            request = self.check.request()
            self.when_connected(run)

    def _follow_check(self, scroller: QScrollArea, top: int, bottom: int) -> None:
        if self._bench.state.activity is Activity.CHECKING:
            scroller.verticalScrollBar().setValue(bottom)

    def calibrate(self) -> None:
        with reporting(self._bench.failed):
            CalibrationDialog(self, self._bench)

    def _search(self) -> None:
        def take(addresses: list[str]) -> None:
            self._found = [(address, "") for address in addresses]
            if addresses:
                self.addresses["supply"].showPopup()
            else:
                self._bench.failed.emit(
                    BenchError(
                        "The search found no instrument. Raw sockets are never listed: "
                        "type one as TCPIP0::192.168.1.20::5555::SOCKET."
                    )
                )

        self._tasks.start("Searching for instruments", lambda _: search_visa(), take)

    def _supply_addresses(self) -> _Addresses:
        others = [(FROM_METER, "the meter powers the board"), (HAND_SET, "set by hand")]
        return [*self._found, *others]

    def _meter_addresses(self) -> _Addresses:
        return [*self._found, *serial_ports(), (JOULESCOPE, "on USB")]


def serial_ports() -> _Addresses:
    return [(port.address, port.description) for port in list_serial_ports()]
