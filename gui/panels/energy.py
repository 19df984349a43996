"""Where an inference's energy goes, layer by layer, and how well it is known."""

from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtWidgets import QTabWidget

from gui.state.workspace import Workspace
from gui.widgets.chart import Chart
from gui.widgets.controls import MARGIN, Placeholder, column, holding, split
from gui.widgets.document import Document
from gui.widgets.panel import Panel
from gui.widgets.wording import with_field_names
from reports.document import Block, Paragraph, Table, Tone, section
from reports.plots.current import average_plot
from reports.sections.energy import budget_table, layer_blocks, split_blocks

_PAGES = ("By layer", "Uncertainty", "Power split")


class EnergyPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Energy", workspace.evaluation_changed, workspace.shown_changed)
        self._workspace = workspace
        self.documents = {title: Document(title) for title in _PAGES}
        self.pages = QTabWidget()
        for title, document in self.documents.items():
            self.pages.addTab(document, title)
        self.chart = Chart("Averaged inference by layer")
        self._chart_place = Placeholder(self.chart)
        beside = holding(column(self._chart_place, margin=MARGIN // 2))
        self._content = Placeholder(split((self.pages, 66), (beside, 34)))
        self.setLayout(column(self._content))

    def is_blank(self) -> bool | None:
        session = self._workspace.shown_evaluation
        return None if session is None else session.figures["energy.per_inference"].value is None

    def refresh(self) -> None:
        session = self._workspace.shown_evaluation
        if session is None:
            self._content.explain(self._workspace.why_no_results())
            return
        reason = session.figures["energy.per_inference"].reason
        self._content.explain(
            reason and f"The energy of an inference is unknown: {with_field_names(reason)}."
        )
        energy = session.analysis.energy
        method = Paragraph(energy.method, Tone.MUTED) if energy.method else None
        pages: tuple[Iterable[Block | None], ...] = (
            layer_blocks([session]),
            (budget_table([session]), method),
            split_blocks([session]),
        )
        for title, page in zip(_PAGES, pages, strict=True):
            blocks = [_without_title(block, title) for block in section(title, page).blocks]
            self.documents[title].show_blocks(blocks)
            self.pages.setTabVisible(_PAGES.index(title), bool(blocks))
        self._chart_place.explain(None if energy.average else "There is no waveform to average.")
        if energy.average is not None:
            self.chart.show_plot(average_plot(energy.average, energy.layers))


def _without_title(block: Block, title: str) -> Block:
    """Its tab says it already."""
    return replace(block, title="") if isinstance(block, Table) and block.title == title else block
