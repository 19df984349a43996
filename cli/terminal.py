"""What the commands that drive a bench share: its client, its progress and its prompts."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from cli.progress import progress_on_stderr
from core.errors import CancelledError, MicrojouleError
from core.files import TEXT
from core.output_files import OutputFile
from core.progress import Progress

if TYPE_CHECKING:
    from bench.client import BenchClient
    from bench.state import BenchState

T = TypeVar("T")

BENCH_HELP = 'A bench file, "virtual", "virtual-scope" or "virtual-application".'
BenchOption = Annotated[str, typer.Option("--bench", metavar="BENCH", help=BENCH_HELP)]
TagOption = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Label the session; repeatable.")
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace an existing session.")]
TrafficOption = Annotated[
    Path | None,
    typer.Option(metavar="OUT.jsonl", help="Save the wire traffic, for a bug report."),
]


@contextmanager
def bench_client(
    save_traffic: Path | None = None, *, live: bool = False, keep: Sequence[Path | None] = ()
) -> Iterator["BenchClient"]:
    """A client that switches off on leaving, and for which every signal is as Ctrl+C."""
    from bench.client import BenchClient
    from bench.process.signals import ending_signals

    if save_traffic:
        OutputFile(save_traffic, TEXT, keep=tuple(keep)).check()
    earlier = {each: signal.signal(each, signal.default_int_handler) for each in ending_signals()}
    try:
        with BenchClient(live=live) as client:
            try:
                yield client
            except BaseException:
                client.stop()  # Saving waits its turn, and a run may still be going.
                with suppress(MicrojouleError):  # The first error is the one to tell.
                    _save_traffic(client, save_traffic)
                raise
            _save_traffic(client, save_traffic)
    except KeyboardInterrupt as interrupt:
        raise CancelledError("Stopped.") from interrupt
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _save_traffic(client: "BenchClient", path: Path | None) -> None:
    if path and client.state.settings:
        attend(client, client.save_traffic(path), warnings=False)


def attend(
    client: "BenchClient",
    future: Future[T],
    *,
    warnings: bool = True,
    status: Callable[["BenchState"], str | None] = lambda state: None,
) -> T:
    """Wait for a command, showing its progress, warnings and prompts on standard error.

    `status` gives a line that changes often, which only a terminal is shown.
    """
    from bench.blocking import ask_on_terminal
    from bench.state import LogKind

    def show_warnings() -> None:
        for line in client.poll().log:
            if warnings and line.kind is LogKind.WARNING:
                print(f"Note: {line.text}", file=sys.stderr)

    with progress_on_stderr(lambda: status(client.state)) as show_progress:

        def on_progress(progress: Progress) -> None:
            show_warnings()
            show_progress(progress)

        try:
            return client.wait(future, on_progress, ask_on_terminal)
        finally:
            show_warnings()
