"""What changed from the baseline: by layer and by state, with the two waveforms overlaid."""

from gui.panels.baseline_list import BaselineList
from gui.state.workspace import Workspace
from gui.widgets.chart import Charts, plots_in
from gui.widgets.controls import MARGIN, Placeholder, column, holding, row, split
from gui.widgets.document import Document
from gui.widgets.panel import Panel
from gui.widgets.text import Label
from reports.document import section
from reports.sections.changes import change_blocks


class ChangesPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("What changed", workspace.evaluation_changed, workspace.shown_changed)
        self._workspace = workspace
        self.baseline = BaselineList(workspace)
        self.document = Document("What changed", narrow=True)
        self.charts = Charts("Waveforms overlaid", column())
        choice = row(Label("Baseline", "muted"), (self.baseline, 1))
        self._content = Placeholder(self.document)
        beside = holding(column(choice, (self.charts, 99), None, margin=MARGIN // 2))
        self.setLayout(column(split((self._content, 66), (beside, 34))))

    def is_blank(self) -> bool | None:
        if self._workspace.session is not None and self._workspace.busy:
            return None
        return self._workspace.shown_baseline is None

    def refresh(self) -> None:
        session, baseline = self._workspace.shown_evaluation, self._workspace.shown_baseline
        found = change_blocks(session, baseline) if session and baseline else ()
        blocks = section("", found).blocks
        self._content.explain(
            None if blocks else "This needs a session, and another as its baseline."
        )
        # The table of figures goes last, since Results beside it has them too.
        self.document.show_blocks([*blocks[1:], *blocks[:1]])
        self.charts.show_plots(plots_in(blocks))
