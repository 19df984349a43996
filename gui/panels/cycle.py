"""An application's plots: one cycle, its charge by state, and battery life against the rate."""

from dataclasses import replace

from gui.state.workspace import Workspace
from gui.widgets.chart import Charts
from gui.widgets.controls import MARGIN, Placeholder, column, row
from gui.widgets.panel import Panel
from reports.plots.application import charge_plot, cycle_plots, life_plot
from reports.plots.data import PlotData


class CyclePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Cycle and life", workspace.evaluation_changed, workspace.shown_changed)
        self._workspace = workspace
        self.charts = Charts("Cycle and life", row(margin=MARGIN // 2))
        self._content = Placeholder(self.charts)
        self.setLayout(column(self._content))

    def is_blank(self) -> bool:
        session = self._workspace.shown_evaluation
        return not (
            session and (session.analysis.application.example or session.field.life_by_rate)
        )

    def refresh(self) -> None:
        plots: list[PlotData | None] = []
        if (session := self._workspace.shown_evaluation) is not None:
            if session.analysis.application.example:
                plots = [replace(cycle_plots(session)[-1], title=""), charge_plot(session)]
            plots.append(life_plot([session]))
        self.charts.show_plots([plot for plot in plots if plot])
        self._content.explain(None if any(plots) else "This needs a recorded cycle, or a battery.")
