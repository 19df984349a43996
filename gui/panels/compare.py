"""All open sessions together: the verdicts, the Pareto plot and their averaged inferences."""

from PySide6.QtWidgets import QSplitter, QTabBar

from analysis.results import Evaluation
from gui.state.workspace import Workspace
from gui.widgets.chart import Chart
from gui.widgets.controls import MARGIN, Choice, Placeholder, column, holding, row
from gui.widgets.document import Document
from gui.widgets.panel import Panel
from gui.widgets.text import Label
from reports.contents import report_sections
from reports.plots.comparison import comparison_plot
from reports.plots.current import overlay_plot
from reports.sections.summary import summary_section


class ComparePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Compare", workspace.evaluation_changed, workspace.shown_changed)
        self._workspace = workspace
        self.extent = QTabBar(expanding=False)
        self.extent.addTab("Decision")
        self.extent.addTab("Full report")
        self.baseline = Choice(characters=8)
        self.baseline.setToolTip("The full report gives each figure's change from this session.")
        self.document = Document("Comparison")
        self.pareto = Chart("Pareto plot")
        self.overlay = Chart("Averaged inferences")
        tools = row(self.extent, None, Label("Baseline", "muted"), self.baseline)
        tools.setContentsMargins(0, 4, MARGIN, 0)
        self._charts = holding(column((self.pareto, 1), (self.overlay, 1), margin=MARGIN))
        splitter = QSplitter(childrenCollapsible=False)
        splitter.addWidget(holding(column(tools, self.document, spacing=0)))
        splitter.addWidget(self._charts)
        splitter.setSizes([6000, 4000])
        self._content = Placeholder(splitter)
        self.setLayout(column(self._content))
        self.extent.currentChanged.connect(self.invalidate)
        self.baseline.textActivated.connect(workspace.set_baseline)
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
        self.baseline.offer(each.name for each in evaluation.sessions)
        self.baseline.setCurrentText(evaluation.comparison.baseline or "")
        self._draw(evaluation)

    def _draw(self, evaluation: Evaluation) -> None:
        shown, comparison = self._workspace.shown_evaluation, evaluation.comparison
        prominent = (shown.name if shown else None, comparison.recommended, comparison.baseline)
        plots = {
            self.pareto: comparison_plot(evaluation) if len(evaluation.sessions) > 1 else None,
            self.overlay: overlay_plot(evaluation.sessions),
        }
        for chart, plot in plots.items():
            chart.setVisible(plot is not None)
            if plot is not None:
                chart.show_plot(plot, prominent)
        self._charts.setVisible(any(plots.values()))
