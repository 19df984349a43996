"""The verdict of the session in view, its figures, and how they have changed."""

from collections.abc import Iterator, Mapping

from analysis.catalogue import FIGURES, FRACTION, Group
from analysis.compare.changes import changes_from
from analysis.formatting import format_change, format_difference, sentence
from analysis.results import Change, SessionEvaluation, Verdict
from core.errors import Message
from gui.state.workspace import Workspace
from gui.widgets.controls import Placeholder, column
from gui.widgets.document import Document
from gui.widgets.panel import Panel
from recordings.contents import Status
from reports.document import Banner, Block, Cell, Paragraph, Points, Table, Tone
from reports.tables import figure_cell

_OF_A_MODEL = (
    "accuracy.top1",
    "cost.per_decision",
    "latency.p50",
    "latency.p99",
    "energy.per_inference",
    "power.mean",
    "memory.flash",
    "memory.ram",
)
_HEADLINE = ("battery.life", "application.mean_current", "regression.rmse", *_OF_A_MODEL)
_CHANGE_TONES = {True: Tone.GOOD, False: Tone.BAD, None: Tone.MUTED}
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
        self.document = Document("Results")
        self._content = Placeholder(self.document)
        self.setLayout(column(self._content))

    def refresh(self) -> None:
        session = self._workspace.shown_evaluation
        self._content.explain(None if session else self._workspace.why_no_results())
        self.document.show_blocks(
            _blocks(session, self._workspace.shown_baseline) if session else ()
        )


def _blocks(session: SessionEvaluation, baseline: SessionEvaluation | None) -> Iterator[Block]:
    if session.analysis.status is not Status.COMPLETE:
        yield Banner("▲ The run did not finish", "", Tone.DOUBTFUL)
    if session.checks:
        words, tone = _VERDICTS[session.verdict]
        yield Banner(words, "", tone)
    for check in session.checks:
        if check.verdict is not Verdict.PASS:
            yield Paragraph(sentence(check.text), _VERDICTS[check.verdict][1])
    changes: dict[str, Change] = {}
    if baseline is not None:
        changes = {each.figure: each for each in changes_from(session, baseline).changes}
        yield Paragraph(f"Under each figure is its change from {baseline.name}.", Tone.MUTED)
    known = [name for name, figure in session.figures.items() if figure.value is not None]
    if leading := [name for name in _HEADLINE if name in known]:
        yield _table("", session, leading, changes)
    if session.warnings:
        yield Points("Bear in mind", tuple(("", warning) for warning in session.warnings))
    for group in Group:
        if names := [it for it in known if FIGURES[it].group is group and it not in leading]:
            yield _table(group, session, names, changes)
    if session.analysis.setup.model and (unknown := [it for it in _OF_A_MODEL if it not in known]):
        reasons = ((FIGURES[name].title, session.figures[name].reason) for name in unknown)
        yield Points(
            "Unknown", tuple((title, Message(reason or "", ".")) for title, reason in reasons)
        )


def _table(
    title: str, session: SessionEvaluation, names: list[str], changes: Mapping[str, Change]
) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for name in names:
        rows.append(
            (Cell(FIGURES[name].title, Tone.MUTED), figure_cell(session.figures[name], name))
        )
        if name in changes:
            rows.append((_change_cell(changes[name]),))
    return Table(title, ("", ""), tuple(rows))


def _change_cell(change: Change) -> Cell:
    """It is grey if it may be chance."""
    if change.difference.value == 0:
        return Cell("no change", Tone.MUTED)
    share = ""
    is_fraction = FIGURES[change.figure].measure == FRACTION
    if change.relative is not None and not (is_fraction or change.difference.interval):
        share = f"({format_change(change.relative, change.relative_uncertainty)})"
    return Cell(
        format_difference(change.difference, change.figure), _CHANGE_TONES[change.is_better], share
    )
