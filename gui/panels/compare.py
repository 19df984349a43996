"""All open sessions together: the verdicts, the Pareto plot and their averaged inferences."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtWidgets import QSplitter, QTabBar

from analysis.catalogue import FIGURES, FRACTION, MONEY
from analysis.compare.recommendation import pareto_axes
from analysis.results import Evaluation, SessionEvaluation, Verdict
from gui.state.workspace import Workspace
from gui.theme import current_theme
from gui.widgets.controls import MARGIN, Choice, Placeholder, column, holding, row
from gui.widgets.document import Document
from gui.widgets.panel import Panel
from gui.widgets.plot import Chart
from gui.widgets.text import Label, Readout
from reports.contents import report_sections
from reports.sections.summary import summary_section


class ComparePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Compare", workspace.evaluation_changed)
        self._workspace = workspace
        self._points: list[tuple[SessionEvaluation, float, float]] = []
        self.extent = QTabBar(expanding=False)
        self.extent.addTab("Decision")
        self.extent.addTab("Full report")
        self.baseline = Choice(characters=8)
        self.baseline.setToolTip("The full report gives each figure's change from this session.")
        self.document = Document("Comparison")
        self.pareto = Chart("Pareto plot")
        self.pareto.setToolTip("Click a session to bring it into view.")
        self.overlay = Chart("Averaged inferences")
        self._pareto_place, self._overlay_place = (
            Placeholder(self.pareto),
            Placeholder(self.overlay),
        )
        self._pareto_key = Readout("muted", right=True)
        tools = row(self.extent, None, Label("Baseline", "muted"), self.baseline)
        tools.setContentsMargins(0, 4, MARGIN, 0)
        charts = column(
            row(Label("Pareto plot", "heading"), (self._pareto_key, 1)),
            (self._pareto_place, 1),
            Label("Averaged inference", "heading"),
            (self._overlay_place, 1),
            margin=MARGIN,
            spacing=4,
        )
        splitter = QSplitter(childrenCollapsible=False)
        splitter.addWidget(holding(column(tools, self.document, spacing=0)))
        splitter.addWidget(holding(charts))
        splitter.setSizes([6700, 3300])
        self._content = Placeholder(splitter)
        self.setLayout(column(self._content))
        self.extent.currentChanged.connect(self.invalidate)
        self.baseline.textActivated.connect(workspace.set_baseline)
        self.pareto.restyled.connect(self.invalidate)
        self.pareto.clicked.connect(self._show_clicked)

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
        self._draw_pareto(evaluation)
        self._draw_overlay(evaluation)

    def _draw_pareto(self, evaluation: Evaluation) -> None:
        axes, theme, chart = pareto_axes(evaluation), current_theme(), self.pareto
        self._points = [
            (each, x, y)
            for each in evaluation.sessions
            if axes
            and (x := each.figures[axes[0]].value) is not None
            and (y := each.figures[axes[1]].value) is not None
        ]
        if axes is None or not self._points:
            self._pareto_place.explain(
                "A Pareto plot needs two known figures, such as cost and latency."
            )
            self._pareto_key.setText("")
            return
        self._pareto_place.explain(None)
        self._pareto_key.setText("★ chosen  ✕ not passed  ○ front")
        chart.begin(*_axis(evaluation, axes[0]), *_axis(evaluation, axes[1]))
        xs, ys = (np.array([point[axis] for point in self._points]) for axis in (1, 2))
        chart.plot.setRange(xRange=_with_room(xs), yRange=_with_room(ys), padding=0)
        across, up = (np.interp(values, _with_room(values), (0, 1)) for values in (xs, ys))
        for index, (session, x, y) in enumerate(self._points):
            recommended = session.name == evaluation.comparison.recommended
            symbol = "star" if recommended else "o" if session.verdict is Verdict.PASS else "x"
            colour = theme.series_colour(_position(evaluation, session))
            chart.dots([x], [y], colour, 13 if recommended else 9, symbol)
            # The names of points that lie together are stacked, toward the middle.
            near = (abs(across - across[index]) < 0.25) & (abs(up - up[index]) < 0.1)
            lines = 0.7 * near[:index].sum() * (1 if up[index] < 0.5 else -1)
            chart.note(x, y, f"  {session.name}  ", (float(across[index] > 0.5), 0.5 + lines))
            if session.name in evaluation.comparison.pareto:
                chart.ring(x, y)
        for limit in evaluation.requirements.parsed_limits():
            if limit.figure in axes:
                chart.rule(limit.bound, 90 if limit.figure == axes[0] else 0, theme.bad, "limit")

    def _draw_overlay(self, evaluation: Evaluation) -> None:
        averages = [
            (each, average)
            for each in evaluation.sessions
            if (average := each.analysis.energy.average) is not None
        ]
        self._overlay_place.explain(
            None if averages else "No session has single inferences to average."
        )
        in_power = all(average.power_w is not None for _, average in averages)
        self.overlay.begin("", "s", *(("Power", "W") if in_power else ("Current", "A")))
        for session, average in averages:
            colour = current_theme().series_colour(_position(evaluation, session))
            values = average.power_w if in_power else average.current_a
            self.overlay.line(average.time_s, values, colour, session.name)
        self.overlay.make_room_for_legend()

    def _show_clicked(self, x: float, y: float) -> None:
        xs, ys = (np.array([point[axis] for point in self._points]) for axis in (1, 2))
        if (nearest := self.pareto.nearest(xs, ys, x, y)) is not None:
            self._workspace.show(self._workspace.find(self._points[nearest][0].analysis.path))


def _position(evaluation: Evaluation, session: SessionEvaluation) -> int:
    return [each.name for each in evaluation.sessions].index(session.name)


def _axis(evaluation: Evaluation, name: str) -> tuple[str, str]:
    """The title and the unit of an axis for a figure."""
    kind = FIGURES[name]
    if kind.measure == MONEY:
        return kind.title, evaluation.requirements.currency
    return kind.title, "%" if kind.measure == FRACTION else kind.unit


def _with_room(values: NDArray[np.float64]) -> tuple[float, float]:
    room = 0.18 * (np.ptp(values) or abs(values[0]) or 1)
    return values.min() - room, values.max() + room
