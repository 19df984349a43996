"""The threshold's slider, over the cost that each of its positions gives."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider, QWidget

from analysis.results import SessionEvaluation
from gui.state.workspace import Workspace
from gui.widgets.chart import Chart
from gui.widgets.controls import Placeholder, column, row, tool
from gui.widgets.fields import entry
from gui.widgets.text import Label, as_html
from reports.plots.data import PlotAxis
from reports.plots.quality import threshold_plot

_STEPS = 1000


class Threshold(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._range = (0.0, 1.0)
        self._cheapest: float | None = None
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(_STEPS)
        self.slider.setPageStep(_STEPS // 20)
        self.slider.setAccessibleName("Threshold")
        self.value = entry("Threshold")
        self.value.setMaximumWidth(76)
        self.default_button = tool("Default", "Decide as the model does")
        self.cheapest_button = tool("Cheapest")
        self.chart = Chart("Cost against threshold")
        self._content = Placeholder(self.chart)
        tools = row(
            Label("Threshold", "muted"), self.value, None, self.default_button, self.cheapest_button
        )
        self.setLayout(column(tools, self.slider, (self._content, 1), spacing=3))
        self.slider.valueChanged.connect(self._slide)
        self.value.editingFinished.connect(self._type)
        self.default_button.clicked.connect(lambda: self._set(None))
        self.cheapest_button.clicked.connect(lambda: self._set(self._cheapest))
        self.chart.clicked.connect(lambda x, y: self._set(f"{x:.4g}"))

    def show_session(self, session: SessionEvaluation) -> None:
        assert session.quality is not None
        scoring, in_force = session.quality.scoring, session.quality.threshold
        stated = self._workspace.requirements.threshold
        self._cheapest = session.figures["threshold.cheapest"].value
        self.cheapest_button.setEnabled(self._cheapest is not None)
        self.default_button.setEnabled(stated is not None)
        self.value.setText("" if stated is None else f"{stated:.6g}")
        self.value.setPlaceholderText("" if in_force is None else f"{in_force:.6g}")
        self.setVisible(scoring is not None)  # A large matrix needs the room.
        if scoring is None:
            return
        low, high = self._range = scoring.low, scoring.high
        self.slider.setToolTip(as_html(f"On {scoring.meaning}. It applies to every open session."))
        if not self.slider.isSliderDown() and not self._workspace.busy:
            place = np.interp(low if in_force is None else in_force, (low, high), (0, _STEPS))
            self.slider.blockSignals(True)
            self.slider.setValue(round(place))
            self.slider.blockSignals(False)
        plot = threshold_plot(session)
        self._content.explain(None if plot else "Enter prices to see the cost of each threshold.")
        if plot is not None:
            self.chart.show_plot(replace(plot, x=PlotAxis("", span=self._range)))

    def _slide(self, place: int) -> None:
        self._set(f"{np.interp(place, (0, _STEPS), self._range):.6g}")

    def _type(self) -> None:
        if self.value.isModified():
            self.value.setModified(False)
            self._set(self.value.text().strip() or None)

    def _set(self, threshold: float | str | None) -> None:
        self._workspace.amend_requirements(threshold=threshold)
