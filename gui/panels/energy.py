"""Where an inference's energy goes, layer by layer, and how well it is known."""

from collections.abc import Iterable

import pyqtgraph as pg
from PySide6.QtWidgets import QSplitter, QTabWidget

from analysis.energy.results import AveragedInference, EnergyAnalysis
from gui.state.workspace import Workspace
from gui.theme import current_theme, translucent
from gui.widgets.controls import MARGIN, Placeholder, column, holding
from gui.widgets.document import Document
from gui.widgets.panel import Panel
from gui.widgets.plot import Chart
from gui.widgets.text import Readout
from reports.document import Block, Paragraph, Tone, section
from reports.sections.energy import budget_table, layer_blocks, split_blocks

_PAGES = ("By layer", "Uncertainty", "Power split")
_NARROWEST_NAMED_SHARE = 0.04


class EnergyPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Energy", workspace.evaluation_changed, workspace.shown_changed)
        self._workspace = workspace
        self.documents = {title: Document(title) for title in _PAGES}
        self._places = {title: Placeholder(document) for title, document in self.documents.items()}
        self.pages = QTabWidget()
        for title, place in self._places.items():
            self.pages.addTab(place, title)
        self.chart = Chart("Averaged inference by layer")
        self._caption = Readout("muted")
        self._chart_place = Placeholder(self.chart)
        splitter = QSplitter(childrenCollapsible=False)
        splitter.addWidget(self.pages)
        splitter.addWidget(holding(column(self._caption, self._chart_place, margin=MARGIN)))
        splitter.setSizes([6000, 4000])
        self._content = Placeholder(splitter)
        self.setLayout(column(self._content))
        self.chart.restyled.connect(self.invalidate)

    def refresh(self) -> None:
        session = self._workspace.shown_evaluation
        if session is None:
            self._content.explain(self._workspace.why_no_results())
            return
        reason = session.figures["energy.per_inference"].reason
        self._content.explain(reason and f"The energy of an inference is unknown: {reason}.")
        energy = session.analysis.energy
        method = Paragraph(energy.method, Tone.MUTED) if energy.method else None
        pages: tuple[Iterable[Block | None], ...] = (
            layer_blocks([session]),
            (budget_table([session]), method),
            split_blocks([session]),
        )
        for title, page in zip(_PAGES, pages, strict=True):
            blocks = section(title, page).blocks
            self.documents[title].show_blocks(blocks)
            self._places[title].explain(None if blocks else "This was not recorded.")
        self._chart_place.explain(None if energy.average else "There is no waveform to average.")
        self._caption.setText("")
        if energy.average is not None:
            self._draw(energy, energy.average)

    def _draw(self, energy: EnergyAnalysis, average: AveragedInference) -> None:
        theme, has_power = current_theme(), average.power_w is not None
        values = average.current_a if average.power_w is None else average.power_w
        self._caption.setText(f"The mean of {average.windows:,} inferences")
        self.chart.begin("", "s", *(("Power", "W") if has_power else ("Current", "A")))
        for index, layer in enumerate(energy.layers):
            band = pg.LinearRegionItem(
                (layer.start_s, layer.start_s + layer.duration_s),
                brush=translucent(theme.muted, 0.05 if index % 2 else 0.18),
                pen=pg.mkPen(None),
                movable=False,
            )
            self.chart.plot.addItem(band)
            if layer.duration_s > _NARROWEST_NAMED_SHARE * average.duration_s:
                middle_s = layer.start_s + layer.duration_s / 2
                self.chart.note(middle_s, float(values.min()), str(index + 1), (0.5, 1))
        self.chart.line(average.time_s, values, theme.series[1 if has_power else 0])
