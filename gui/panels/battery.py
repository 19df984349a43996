"""The battery's life, beside the settings that it follows from."""

from collections.abc import Iterator

from analysis.formatting import sentence
from analysis.requirements import Battery, Requirements
from analysis.results import SessionEvaluation
from gui.state.workspace import Workspace
from gui.widgets.controls import MARGIN, column, scrolling
from gui.widgets.document import Document
from gui.widgets.form import SettingsForm
from gui.widgets.panel import Panel
from gui.widgets.text import Label
from reports.document import Banner, Block, Paragraph, Tone
from reports.sections.application import model_share_sentence
from reports.tables import TONES, figure_cell

_SHARES = ("usable", "efficiency")
_IN_THE_FIELD = ("decisions_per_day", "rates", "sleep_current", "other_energy", "application")


class BatteryPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Battery", workspace.evaluation_changed, workspace.shown_changed)
        self._workspace = workspace
        self.result = Document("Battery life")
        self.battery = SettingsForm(Battery)
        self.battery.suggest(
            capacity="such as 220 mAh",
            usable="100 %",
            efficiency="100 %",
            self_discharge="such as 1 % per year",
        )
        self.use = SettingsForm(
            Requirements, without=Requirements.model_fields.keys() - _IN_THE_FIELD
        )
        self.use.suggest(
            rates="radio=1 per hour",
            decisions_per_day="as recorded",
            sleep_current="as measured",
            application="a recorded cycle",
        )
        settings = column(
            Label("Battery", "heading"),
            self.battery,
            Label("In the field", "heading"),
            self.use,
            None,
            margin=MARGIN,
            spacing=3,
        )
        self.setLayout(column((self.result, 3), (scrolling(settings), 7), spacing=0))
        self.battery.edited.connect(self._set_battery)
        self.use.edited.connect(self._set_use)
        workspace.requirements_changed.connect(self._show_settings)

    def refresh(self) -> None:
        session = self._workspace.shown_evaluation
        has_battery = self._workspace.requirements.battery is not None
        waiting = [Paragraph(self._workspace.why_no_results(), Tone.MUTED)]
        self.result.show_blocks(_blocks(session, has_battery) if session else waiting)

    def _show_settings(self) -> None:
        table = self._workspace.requirements.to_table()
        if table.get("battery") or "capacity" in self.battery.table():
            battery = table.get("battery", {})
            shares = {name: f"{100 * battery[name]:.12g} %" for name in _SHARES if name in battery}
            self.battery.set_table(battery | shares)
        self.use.set_table(table)

    def _set_battery(self) -> None:
        """The other fields wait for the capacity."""
        table = self.battery.table()
        self._workspace.amend_requirements(battery=table if "capacity" in table else None)

    def _set_use(self) -> None:
        self._workspace.amend_requirements(**dict.fromkeys(_IN_THE_FIELD) | self.use.table())


def _blocks(session: SessionEvaluation, has_battery: bool) -> Iterator[Block]:
    life = session.figures["battery.life"]
    checks = [check for check in session.checks if check.limit.figure == "battery.life"]
    if life.value is None:
        why = sentence(life.reason or "") if has_battery else "Enter the battery's capacity below."
        yield Banner("Battery life is unknown", why, Tone.MUTED)
        return
    tone = TONES[checks[0].verdict] if checks else Tone.STRONG
    shown = figure_cell(life, "battery.life")
    yield Banner(f"Battery life: {shown.text if checks else shown}", "", tone)
    yield from (Paragraph(sentence(check.text), tone) for check in checks)
    yield from (Paragraph(warning, Tone.DOUBTFUL) for warning in session.field.warnings)
    for text in filter(None, (model_share_sentence(session), life.note)):
        yield Paragraph(sentence(text), Tone.MUTED)
