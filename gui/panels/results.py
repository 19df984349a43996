"""The figures and the verdict of the session in view."""

from collections.abc import Iterator

from analysis.catalogue import FIGURES
from analysis.formatting import sentence
from analysis.results import SessionEvaluation, Verdict
from gui.state.workspace import Workspace
from gui.widgets.controls import Placeholder, column
from gui.widgets.document import Document
from gui.widgets.panel import Panel
from recordings.contents import Status
from reports.document import Banner, Block, Cell, Paragraph, Points, Table, Tone
from reports.tables import figure_cell

_HEADLINE = (
    "accuracy.top1",
    "cost.per_decision",
    "latency.p50",
    "latency.p99",
    "energy.per_inference",
    "power.mean",
    "memory.flash",
    "memory.ram",
)
_VERDICTS = {
    Verdict.PASS: ("✓ Meets every limit", Tone.GOOD),
    Verdict.MARGINAL: ("≈ Marginal", Tone.DOUBTFUL),
    Verdict.UNKNOWN: ("? Cannot be judged", Tone.DOUBTFUL),
    Verdict.FAIL: ("✗ Fails a limit", Tone.BAD),
}


class ResultsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Results", workspace.evaluation_changed, workspace.shown_changed)
        self._workspace = workspace
        self.document = Document("Results", narrow=True)
        self._content = Placeholder(self.document)
        self.setLayout(column(self._content))

    def refresh(self) -> None:
        session = self._workspace.shown_evaluation
        self._content.explain(None if session else self._workspace.why_no_results())
        self.document.show_blocks(_blocks(session) if session else ())


def _blocks(session: SessionEvaluation) -> Iterator[Block]:
    if session.analysis.status is not Status.COMPLETE:
        yield Banner("▲ The run did not finish", "", Tone.DOUBTFUL)
    if session.checks:
        words, tone = _VERDICTS[session.verdict]
        yield Banner(words, "", tone)
    for check in session.checks:
        if check.verdict is not Verdict.PASS:
            yield Paragraph(sentence(check.text), _VERDICTS[check.verdict][1])
    known = [name for name in FIGURES if session.figures[name].value is not None]
    if leading := [name for name in _HEADLINE if name in known]:
        yield _table("", session, leading)
    if session.warnings:
        yield Points("Keep in mind", tuple(("", warning) for warning in session.warnings))
    if others := [name for name in known if name not in _HEADLINE]:
        yield _table("More figures" if leading else "", session, others)
    if unknown := [name for name in _HEADLINE if name not in known]:
        reasons = ((f"{FIGURES[name].title}:", session.figures[name].reason) for name in unknown)
        yield Points("Unknown", tuple((title, f"{reason}.") for title, reason in reasons))


def _table(title: str, session: SessionEvaluation, names: list[str]) -> Table:
    rows = tuple(
        (Cell(FIGURES[name].title, Tone.MUTED), figure_cell(session.figures[name], name))
        for name in names
    )
    return Table(title, ("", ""), rows)
