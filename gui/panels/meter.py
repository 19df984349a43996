"""Large readings of the live recording, as on a multimeter."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QPushButton

from analysis.energy.ranges import RangeSummary
from bench.state import Output
from core.samples import Waveform
from gui.state.bench_link import BenchLink
from gui.state.live import LiveRecording
from gui.state.reader import Reader
from gui.state.workspace import Workspace
from gui.waveform.frame import read_summaries
from gui.widgets.controls import MARGIN, button, column, row
from gui.widgets.panel import Panel
from gui.widgets.text import UNKNOWN, Label, Readout, accumulated, reading
from metrics.uncertainty import noise_floor_a

_AVERAGING_S = 0.25


class MeterPanel(Panel):
    def __init__(self, workspace: Workspace, bench: BenchLink) -> None:
        super().__init__("Meter", workspace.shown_changed)
        self._workspace = workspace
        self._bench = bench
        self._in_hours = False
        self._origin = 0  # The sample from which charge and energy are added up.
        self._reader = Reader(self, self._show, lambda error: None)
        self.readings: dict[str, Readout] = {}
        grid = QGridLayout()
        grid.setVerticalSpacing(0)
        grid.setColumnStretch(1, 1)
        for line, name in enumerate(("Current", "Voltage", "Power", "Charge", "Energy")):
            self.readings[name] = Readout("reading", right=True)
            self.readings[name].setAccessibleName(name)
            grid.addWidget(Label(name, "muted"), line, 0)
            grid.addWidget(self.readings[name], line, 1)
        self.caption = Readout("muted")
        self.hold = QPushButton("Hold")
        self.hold.setCheckable(True)
        self.hold.setToolTip("Keep these readings. Charge and energy go on adding up.")
        self.reset = button("Reset", self._reset, tip="Add up charge and energy from now.")
        self.setLayout(
            column(grid, self.caption, row(self.hold, self.reset), None, margin=MARGIN, spacing=4)
        )
        workspace.shown_grew.connect(self._follow)
        workspace.shown_changed.connect(self._start_over)
        self.hold.toggled.connect(self.invalidate)

    def set_in_hours(self, in_hours: bool) -> None:
        self._in_hours = in_hours
        self.invalidate()

    def is_blank(self) -> bool:
        """The means of a saved session would pass for the board now, or for its results."""
        return self._workspace.session is not None

    def refresh(self) -> None:
        waveform = self._waveform
        for control in (self.hold, self.reset):
            control.setEnabled(waveform is not None)
        if waveform is None or waveform.sample_count <= self._origin:
            for readout in self.readings.values():
                readout.setText(UNKNOWN)
            self.caption.setText("The meter is not running")
        elif not self.hold.isChecked():
            self._reader.ask(partial(_read, waveform, self._origin))

    @property
    def _waveform(self) -> Waveform | None:
        shown = self._workspace.shown
        return shown.waveform if isinstance(shown, LiveRecording) and shown.state.running else None

    def _follow(self) -> None:
        if self._reader.has_rested(_AVERAGING_S):
            self.invalidate()

    def _start_over(self) -> None:
        self._origin = 0
        self._reader.forget()
        self.hold.setChecked(False)

    def _reset(self) -> None:
        if self._waveform is not None:
            self._origin = max(self._waveform.sample_count - 1, 0)
            self.invalidate()

    def _show(self, summaries: tuple[RangeSummary, RangeSummary]) -> None:
        if self.hold.isChecked():
            return
        now, total = summaries
        current_a: float | None = now.current.mean
        voltage_v, power_w = now.mean_voltage_v, now.mean_power_w
        charge_c: float | None = total.charge_c
        energy_j = total.energy_j
        caption = f"Totals over {reading(total.duration_s, 's', 3)}"
        if total.current.missing:
            caption += f", {100 * total.coverage:.4g} % of it sampled"
        rail = self._bench.state.rail
        if now.current.count == 0:
            current_a, voltage_v = rail.current_a, rail.voltage_v
            caption = "The supply's own reading"
        elif rail.output is Output.OFF:
            # Without a voltmeter the waveform assumes the rail's voltage, which is not there now.
            voltage_v, power_w = rail.voltage_v, None
        current = reading(current_a, "A")
        meter = self._workspace.shown.setup.meter if self._workspace.shown else None
        if meter is not None and now.current.count:
            floor_a = noise_floor_a(meter, now.current.count)
            if abs(now.current.mean) < floor_a:
                current, power_w = f"< {reading(floor_a, 'A', 3)}", None
                caption = "Under the meter's noise floor"
            if abs(total.current.mean) < noise_floor_a(meter, max(total.current.count, 1)):
                charge_c = energy_j = None  # They would only add up the meter's offset.
        self.readings["Current"].setText(current)
        self.readings["Voltage"].setText(reading(voltage_v, "V"))
        self.readings["Power"].setText(reading(power_w, "W"))
        self.readings["Charge"].setText(accumulated(charge_c, "C", self._in_hours))
        self.readings["Energy"].setText(accumulated(energy_j, "J", self._in_hours))
        self.caption.setText(caption)


def _read(waveform: Waveform, origin: int) -> tuple[RangeSummary, RangeSummary]:
    """The readings of the moment, and the totals."""
    stop = waveform.sample_count
    start = max(stop - max(round(_AVERAGING_S * waveform.rate_hz), 1), 0)
    now, total = read_summaries(waveform, (start, stop), (origin, stop))
    return now, total
