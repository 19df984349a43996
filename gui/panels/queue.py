"""The measurements that wait their turn, and how those before them ended."""

from gui.state.runs import Job, JobState, Runs
from gui.state.workspace import Workspace
from gui.widgets.controls import MARGIN, button, column, row
from gui.widgets.grid import Grid
from gui.widgets.panel import Panel
from gui.widgets.text import Readout
from gui.widgets.wording import explain
from reports.document import Cell, Tone

_COLUMNS = ("Session", "Model", "Dataset", "State")
_TONES = {JobState.WAITING: Tone.MUTED, JobState.DONE: Tone.GOOD, JobState.FAILED: Tone.BAD}


class QueuePanel(Panel):
    def __init__(self, workspace: Workspace, runs: Runs) -> None:
        super().__init__("Queue", runs.changed)
        self._runs = runs
        self._jobs: list[Job] = []
        self.table = Grid("Queue", text_columns=len(_COLUMNS))
        self.table.select_whole_rows(several=True)
        self._summary = Readout("muted")
        remove = button("Remove", self._remove, tip="Take the selected runs off the list")
        clear = button("Clear", lambda: runs.remove(runs.jobs), tip="Their sessions stay")
        self.setLayout(column(row((self._summary, 1), remove, clear), self.table, margin=MARGIN))
        self.table.doubleClicked.connect(lambda at: workspace.open(self._jobs[at.row()].paths))

    def is_blank(self) -> bool:
        return len(self._runs.jobs) < 2 and not self._runs.waiting

    def refresh(self) -> None:
        jobs = self._jobs = list(self._runs.jobs)
        self.table.fill(_COLUMNS, len(jobs), lambda line, column: _cells(jobs[line])[column])
        self.table.stretch(len(_COLUMNS) - 1)
        counts = {state: sum(job.state is state for job in jobs) for state in JobState}
        summary = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
        self._summary.setText(summary or "Add runs in the Run panel, or drop several models here.")

    def _remove(self) -> None:
        self._runs.remove([self._jobs[line] for line in self.table.selected_rows()])
        self.table.clearSelection()


def _cells(job: Job) -> list[Cell]:
    request = job.request
    names = (
        request.out.stem,
        *(path.name if path else "" for path in (request.model, request.data)),
    )
    state = (
        f"failed: {explain(job.error)}" if job.error and job.state is JobState.FAILED else job.state
    )
    return [*map(Cell, names), Cell(state, _TONES.get(job.state, Tone.PLAIN))]
