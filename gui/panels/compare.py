"""All open sessions together: the verdicts, the Pareto plot and their averaged inferences."""

from dataclasses import replace

from PySide6.QtWidgets import QBoxLayout, QTabBar

from analysis.requirements import PRIORITIES
from analysis.results import Evaluation
from gui.panels.baseline_list import BaselineList
from gui.state.workspace import Workspace
from gui.widgets.chart import Chart
from gui.widgets.controls import MARGIN, Placeholder, column, holding, row, split
from gui.widgets.document import Document
from gui.widgets.fields import Ticks
from gui.widgets.panel import Panel
from gui.widgets.text import Label
from reports.contents import report_sections
from reports.plots.application import wake_overlay_plot
from reports.plots.comparison import comparison_plot, point_labels
from reports.plots.current import overlay_plot
from reports.plots.data import PlotSeries
from reports.sections.summary import summary_section

_PLOTS, _FULL = "Plots", "Full report"
_PAGES = ("Decision", _PLOTS, _FULL)


class ComparePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Compare", workspace.evaluation_changed, workspace.shown_changed)
        self._workspace = workspace
        self.extent = QTabBar(expanding=False)
        for page in _PAGES:
            self.extent.addTab(page)
        self.baseline = BaselineList(workspace)
        self.priorities = Ticks("Priorities", PRIORITIES, "the usual")
        self.priorities.setToolTip(
            "Tick them in their order. A tie within the uncertainty falls to the next."
        )
        self.document = Document("Comparison")
        self.pareto = Chart("Pareto plot")
        self.overlay = Chart("Averaged inferences")
        self._ranking = holding(row(Label("Priorities", "muted"), (self.priorities, 1)))
        baseline = row(Label("Baseline", "muted"), (self.baseline, 1))
        tools = row(self.extent, None, (self._ranking, 2), (baseline, 2), spacing=MARGIN)
        tools.setContentsMargins(0, 4, MARGIN, 0)
        self._chart_box = column((self.pareto, 3), (self.overlay, 2), margin=MARGIN // 2)
        self._charts = holding(self._chart_box)
        pages = split((self.document, 69), (self._charts, 31))
        self._content = Placeholder(holding(column(tools, (pages, 1), spacing=0)))
        self.setLayout(column(self._content))
        self.extent.currentChanged.connect(self.invalidate)
        self.priorities.changed.connect(
            lambda: workspace.amend_requirements(priorities=self.priorities.ticked or None)
        )
        for chart in (self.pareto, self.overlay):
            chart.session_clicked.connect(workspace.show_named)

    def refresh(self) -> None:
        evaluation = self._workspace.evaluation
        self._content.explain(None if evaluation else self._workspace.why_no_results())
        if evaluation is None:
            return
        page = _PAGES[self.extent.currentIndex()]
        self.document.show_blocks(
            report_sections(evaluation) if page == _FULL else summary_section(evaluation).blocks
        )
        self._ranking.setVisible(len(evaluation.sessions) > 1)
        self.priorities.set(evaluation.requirements.priorities or ())
        has_plots = self._draw(evaluation, has_room=page == _PLOTS)
        self.extent.setTabVisible(_PAGES.index(_PLOTS), has_plots)
        self._charts.setVisible(has_plots and page != _FULL)
        self.document.setVisible(page != _PLOTS or not has_plots)

    def _draw(self, evaluation: Evaluation, has_room: bool) -> bool:
        """Tell whether there is any plot."""
        directions = QBoxLayout.Direction
        self._chart_box.setDirection(directions.LeftToRight if has_room else directions.TopToBottom)
        shown, comparison = self._workspace.shown_evaluation, evaluation.comparison
        prominent = (shown.name if shown else None, comparison.recommended, comparison.baseline)
        plots = {
            self.pareto: comparison_plot(evaluation) if len(evaluation.sessions) > 1 else None,
            self.overlay: overlay_plot(evaluation.sessions)
            or wake_overlay_plot(evaluation.sessions),
        }
        labels = point_labels(evaluation)  # Numbers, as in the table, where names would crowd.
        names = {label: name for name, label in labels.items()}

        def relabelled(series: PlotSeries) -> PlotSeries:
            if has_room:
                return replace(series, labels=tuple(names.get(it, it) for it in series.labels))
            return replace(series, name=labels.get(series.name, series.name))

        for chart, plot in plots.items():
            chart.setVisible(plot is not None)
            if plot is not None:
                series = tuple(map(relabelled, plot.series))
                chart.show_plot(replace(plot, series=series), prominent)
        return any(plots.values())
