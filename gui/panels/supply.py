"""The supply: what is typed, beside what the supply says."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout

from bench.state import Activity, Connection, Output, SupplyState
from core.units import format_quantity
from gui.dialogs.keys import OFF_KEY
from gui.state.bench_link import BenchLink
from gui.state.workspace import Workspace
from gui.widgets.controls import MARGIN, button, column, row
from gui.widgets.fields import QuantityField
from gui.widgets.panel import Panel
from gui.widgets.text import Label, Readout, reading
from gui.widgets.wording import reporting


def output_in_words(rail: SupplyState) -> tuple[str, str]:
    """The state of the output, and the look that goes with it."""
    if rail.tripped:
        return "▲ Protection tripped", "bad"
    if rail.output is Output.UNKNOWN:
        return "? Output unknown", "warning"
    if rail.output is Output.OFF:
        return "○ Output off", "muted"
    if rail.constant_current:
        return "▲ Output on, CC: at the current limit", "bad"
    return "● Output on" + ("" if rail.constant_current is None else ", CV"), "good"


class SupplyPanel(Panel):
    def __init__(self, workspace: Workspace, bench: BenchLink) -> None:
        super().__init__("Supply", bench.state_changed)
        self._workspace = workspace
        self._bench = bench
        self._accepted = ("", "")  # The bench's voltage and limit, as the fields show them.
        self.voltage = QuantityField("Voltage", "V")
        self.limit = QuantityField("Current limit", "A")
        self._set_voltage, self._set_limit = Readout(right=True), Readout(right=True)
        self.measured_voltage, self.measured_current = Readout(right=True), Readout(right=True)
        self.status = Readout()
        self.set_button = button("Set", self._send, "primary")
        self.on_button = button("Switch on", self._switch_on)
        self.on_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A stray Space must not press it.
        self.off_button = button(f"Off ({OFF_KEY})", bench.switch_off, "danger")
        grid = QGridLayout()
        grid.setSpacing(4)
        headings = [Readout("muted", right=True) for _ in range(2)]
        for place, title in enumerate(("Read back", "Measured")):
            headings[place].setText(title)
            grid.addWidget(headings[place], 0, 2 + place)
        for line, (title, *widgets) in enumerate(
            (
                ("Voltage", self.voltage, self._set_voltage, self.measured_voltage),
                ("Limit", self.limit, self._set_limit, self.measured_current),
            ),
            1,
        ):
            grid.addWidget(Label(title, "muted"), line, 0)
            for place, widget in enumerate(widgets, 1):
                grid.addWidget(widget, line, place)
                grid.setColumnStretch(place, 1)
        buttons = row(self.set_button, (self.on_button, 3), (self.off_button, 2))
        self.setLayout(column(grid, self.status, buttons, None, margin=MARGIN))
        for field in (self.voltage, self.limit):
            field.textEdited.connect(self.invalidate)
            field.returnPressed.connect(self._send)

    @property
    def _edited(self) -> bool:
        return (self.voltage.text(), self.limit.text()) != self._accepted

    def refresh(self) -> None:
        state, rail = self._bench.state, self._bench.state.rail
        settings = state.settings.supply if state.settings else None
        accepted = ("", "")
        if settings is not None:
            accepted = (
                format_quantity(settings.voltage, "V", 6),
                format_quantity(settings.current_limit, "A", 6),
            )
            ceilings = (
                format_quantity(settings.max_voltage, "V"),
                format_quantity(settings.max_current, "A"),
            )
            self.setToolTip("This bench allows at most {} and {}.".format(*ceilings))
        if accepted != self._accepted:
            self._accepted = accepted
            self._revert()
        self._set_voltage.setText(reading(rail.set_voltage_v, "V"))
        self._set_limit.setText(reading(rail.set_current_limit_a, "A"))
        self.measured_voltage.setText(reading(rail.voltage_v, "V"))
        self.measured_current.setText(reading(rail.current_a, "A"))
        absent = state.supply.connection is Connection.ABSENT
        self.status.say(
            *(("No supply is connected.", "muted") if absent else output_in_words(rail))
        )
        free = state.supply.connection is Connection.CONNECTED and state.activity is Activity.IDLE
        for control in (self.voltage, self.limit):
            control.setEnabled(free)
        self.set_button.setEnabled(free and self._edited)
        # What is switched on is what the button says, never a value that was only typed.
        self.on_button.setText(f"Switch on at {accepted[0]}" if settings else "Switch on")
        self.on_button.setEnabled(free and not self._edited and rail.output is not Output.ON)

    def _revert(self) -> None:
        self.voltage.setText(self._accepted[0])
        self.limit.setText(self._accepted[1])
        self.invalidate()

    def _send(self) -> None:
        if not self._edited:
            return
        with reporting(self._bench.failed):
            voltage_v, limit_a = self.voltage.required_value(), self.limit.required_value()
            self._revert()  # Until the bench confirms the new values.
            self._bench.watch(self._bench.client.set_supply(voltage_v, limit_a))

    def _switch_on(self) -> None:
        self._workspace.watch_live()
        self._bench.watch(self._bench.client.supply_on())
