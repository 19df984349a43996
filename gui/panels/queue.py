"""The measurements that wait their turn, and how those before them ended."""

from gui.state.runs import Job, JobState, Runs
from gui.state.workspace import Workspace
from gui.widgets.controls import MARGIN, button, column, row
from gui.widgets.grid import Grid
from gui.widgets.panel import Panel
from gui.widgets.text import Label, Readout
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
        self.problem = Label(role="bad", wrap=True)
        self.table.horizontalHeader().setStretchLastSection(True)
        tools = row((self._summary, 1), remove, clear)
        self.setLayout(column(tools, self.problem, self.table, margin=MARGIN))
        self.table.selectionModel().selectionChanged.connect(self._show_problem)
        self.table.doubleClicked.connect(lambda at: workspace.open(self._jobs[at.row()].paths))

    def is_blank(self) -> bool:
        return len(self._runs.jobs) < 2 and not self._runs.waiting

    def refresh(self) -> None:
        jobs = self._jobs = list(self._runs.jobs)
        self.table.fill(_COLUMNS, len(jobs), lambda line, column: _cells(jobs[line])[column])
        self.table.fit_columns()
        self._show_problem()
        counts = {state: sum(job.state is state for job in jobs) for state in JobState}
        summary = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
        self._summary.setText(summary or "Add runs in the Run panel, or drop several models here.")

    def _show_problem(self) -> None:
        """Of the selected run if that failed, or else of the first that did."""
        jobs = (*(self._jobs[line] for line in self.table.selected_rows()), *self._jobs)
        failed = next((job for job in jobs if job.state is JobState.FAILED), None)
        self.problem.setVisible(failed is not None)
        if failed and failed.error:
            self.problem.setText(f"{failed.request.out.stem}: {explain(failed.error)}")

    def _remove(self) -> None:
        self._runs.remove([self._jobs[line] for line in self.table.selected_rows()])
        self.table.clearSelection()


def _cells(job: Job) -> list[Cell]:
    request = job.request
    names = (
        request.out.stem,
        *(path.name if path else "" for path in (request.model, request.data)),
    )
    return [*map(Cell, names), Cell(job.state, _TONES.get(job.state, Tone.PLAIN))]
