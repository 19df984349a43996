"""All open sessions together: the verdicts, the Pareto plot and their averaged inferences."""

from dataclasses import replace

from PySide6.QtWidgets import QSplitter, QTabBar

from analysis.requirements import PRIORITIES
from analysis.results import Evaluation
from gui.panels.baseline_list import BaselineList
from gui.state.workspace import Workspace
from gui.widgets.chart import Chart
from gui.widgets.controls import MARGIN, Placeholder, column, holding, row
from gui.widgets.document import Document
from gui.widgets.fields import Ticks
from gui.widgets.panel import Panel
from gui.widgets.text import Label
from reports.contents import report_sections
from reports.plots.application import wake_overlay_plot
from reports.plots.comparison import comparison_plot, point_labels
from reports.plots.current import overlay_plot
from reports.sections.summary import summary_section


class ComparePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Compare", workspace.evaluation_changed, workspace.shown_changed)
        self._workspace = workspace
        self.extent = QTabBar(expanding=False)
        self.extent.addTab("Decision")
        self.extent.addTab("Full report")
        self.baseline = BaselineList(workspace)
        self.priorities = Ticks("Priorities", PRIORITIES, "the usual")
        self.priorities.setToolTip(
            "Tick them in their order. A tie within the uncertainty falls to the next."
        )
        self.document = Document("Comparison")
        self.pareto = Chart("Pareto plot")
        self.overlay = Chart("Averaged inferences")
        tools = row(
            self.extent,
            None,
            Label("Priorities", "muted"),
            (self.priorities, 3),
            Label("Baseline", "muted"),
            self.baseline,
        )
        tools.setContentsMargins(0, 4, MARGIN, 0)
        self._charts = holding(column((self.pareto, 1), (self.overlay, 1), margin=MARGIN))
        splitter = QSplitter(childrenCollapsible=False)
        splitter.addWidget(holding(column(tools, self.document, spacing=0)))
        splitter.addWidget(self._charts)
        splitter.setSizes([6900, 3100])
        self._content = Placeholder(splitter)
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
        full = self.extent.currentIndex() == 1
        self.document.show_blocks(
            report_sections(evaluation) if full else summary_section(evaluation).blocks
        )
        self.priorities.set(evaluation.requirements.priorities or ())
        self._draw(evaluation)

    def _draw(self, evaluation: Evaluation) -> None:
        shown, comparison = self._workspace.shown_evaluation, evaluation.comparison
        prominent = (shown.name if shown else None, comparison.recommended, comparison.baseline)
        plots = {
            self.pareto: comparison_plot(evaluation) if len(evaluation.sessions) > 1 else None,
            self.overlay: overlay_plot(evaluation.sessions)
            or wake_overlay_plot(evaluation.sessions),
        }
        labels = point_labels(evaluation)  # Numbers, as in the table, where names would crowd.
        for chart, plot in plots.items():
            chart.setVisible(plot is not None)
            if plot is not None:
                series = (replace(it, name=labels.get(it.name, it.name)) for it in plot.series)
                chart.show_plot(replace(plot, series=tuple(series)), prominent)
        self._charts.setVisible(any(plots.values()))
