"""A regression: its errors, and predicted against true."""

from gui.state.workspace import Workspace
from gui.widgets.chart import Charts
from gui.widgets.controls import MARGIN, Placeholder, column, holding, row
from gui.widgets.panel import Panel
from gui.widgets.tiles import FigureTiles
from reports.plots.quality import regression_plots

_FIGURES = {
    "regression.mae": "Mean absolute error",
    "regression.rmse": "RMS error",
    "regression.r2": "R²",
}


class RegressionPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Regression", workspace.evaluation_changed, workspace.shown_changed)
        self._workspace = workspace
        self.figures = FigureTiles(_FIGURES)
        self.charts = Charts("Predicted against true", row())
        self._content = Placeholder(holding(column(self.figures, (self.charts, 1), margin=MARGIN)))
        self.setLayout(column(self._content))

    def is_blank(self) -> bool:
        session = self._workspace.shown_evaluation
        return session is None or session.figures["regression.mae"].value is None

    def refresh(self) -> None:
        session = self._workspace.shown_evaluation
        self._content.explain(
            "This needs a session with real-valued labels." if self.is_blank() else None
        )
        if session is not None and not self.is_blank():
            self.figures.show_figures(session.figures)
            self.charts.show_plots(regression_plots([session]))
