"""Shows the progress of slow work on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from core.progress import OnProgress, Progress


class _StepColumn(bars.ProgressColumn):
    def __init__(self, status: Callable[[], str | None]) -> None:
        super().__init__()
        self._status = status

    def render(self, task: bars.Task) -> Text:
        return Text(self._status() or task.description)


@contextmanager
def progress_on_stderr(status: Callable[[], str | None] = lambda: None) -> Iterator[OnProgress]:
    """A bar on a terminal; in a pipe or a log, one line as each step begins."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    display = bars.Progress(
        _StepColumn(status),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task = display.add_task("", total=None)

    def show(progress: Progress) -> None:
        if progress.step != display.tasks[0].description:
            display.reset(task, description=progress.step)
            if not console.is_terminal:
                console.print(progress.step)
        display.update(task, completed=progress.done, total=progress.total or None)

    with display:
        yield show
