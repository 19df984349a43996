"""The threshold's slider, over the cost that each of its positions gives."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider, QWidget

from analysis.quality.decisions import ThresholdSource
from analysis.requirements import OWN_RULE
from analysis.results import SessionEvaluation
from gui.state.workspace import Workspace
from gui.widgets.chart import Chart
from gui.widgets.controls import Placeholder, column, row, tool
from gui.widgets.fields import entry
from gui.widgets.text import Label, as_html
from reports.plots.data import PlotAxis
from reports.plots.quality import threshold_plot

_STEPS = 1000
_SOURCES = {
    ThresholdSource.MODEL: "Model's threshold",
    ThresholdSource.STATED: "Your threshold",
    ThresholdSource.TUNED: "Tuned threshold",
}


class Threshold(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._range = (0.0, 1.0)
        self._name = ""
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(_STEPS)
        self.slider.setPageStep(_STEPS // 20)
        self.slider.setAccessibleName("Threshold")
        self.value = entry("Threshold")
        self.value.setMaximumWidth(64)
        self.own_button = tool("Model's own", "Decide as the model does", latches=True)
        self.automatic_button = tool(
            "Automatic", "The cheapest, where its gain on held-out inputs is real", latches=True
        )
        self.source = Label(role="muted")
        self.chart = Chart("Cost against threshold")
        self._content = Placeholder(self.chart)
        tools = row(
            self.source,
            self.value,
            None,
            self.own_button,
            self.automatic_button,
        )
        self.setLayout(column(tools, self.slider, (self._content, 1), spacing=3))
        self.slider.valueChanged.connect(self._slide)
        self.value.editingFinished.connect(self._type)
        self.own_button.clicked.connect(lambda: self._set(OWN_RULE))
        self.automatic_button.clicked.connect(lambda: self._set(None))
        self.chart.clicked.connect(lambda x, y: self._set(f"{x:.4g}"))

    def show_session(self, session: SessionEvaluation) -> None:
        assert session.quality is not None
        scoring, in_force = session.quality.scoring, session.quality.threshold
        self._name, stated = session.name, self._workspace.requirements.threshold_for(session.name)
        self.automatic_button.setChecked(stated is None)
        self.own_button.setChecked(stated == OWN_RULE)
        self.source.setText(_SOURCES[session.quality.threshold_source])
        self.value.setText(f"{stated:.6g}" if isinstance(stated, float) else "")
        self.value.setPlaceholderText("" if in_force is None else f"{in_force:.6g}")
        self.setVisible(scoring is not None)  # A large matrix needs the room.
        if scoring is None:
            return
        low, high = self._range = scoring.low, scoring.high
        self.slider.setToolTip(as_html(f"On {scoring.meaning}."))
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

    def _set(self, threshold: str | None) -> None:
        """For the session in view alone: each model's scores have a scale of their own."""
        evaluation, stated = self._workspace.evaluation, self._workspace.requirements.threshold
        names = [each.name for each in evaluation.sessions] if evaluation else []
        if len(names) < 2 and not isinstance(stated, dict):
            self._workspace.amend_requirements(threshold=threshold)
            return
        others = stated if isinstance(stated, dict) else dict.fromkeys(names, stated)
        every = {**others, self._name: threshold}
        by_name = {name: value for name, value in every.items() if value is not None}
        self._workspace.amend_requirements(threshold=by_name or None)
