"""What the commands that drive a bench share: its client, its progress and its prompts."""

import signal
import sys
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from cli.progress import progress_on_stderr
from core.errors import CancelledError, MicrojouleError
from core.files import TEXT, OutputFile
from core.progress import Progress

if TYPE_CHECKING:
    from bench.client import BenchClient

T = TypeVar("T")

BenchOption = Annotated[
    str,
    typer.Option("--bench", metavar="BENCH", help='A bench file, "virtual" or "virtual-scope".'),
]
TrafficOption = Annotated[
    Path | None,
    typer.Option(metavar="OUT.jsonl", help="Save the wire traffic, for a bug report."),
]


@contextmanager
def bench_client(
    save_traffic: Path | None = None, *, live: bool = False
) -> Iterator["BenchClient"]:
    """A client that switches off on leaving, and for which every signal is as Ctrl+C."""
    from bench.client import BenchClient
    from bench.process.signals import ending_signals

    if save_traffic:
        OutputFile(save_traffic, TEXT).check()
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


def attend(client: "BenchClient", future: Future[T], *, warnings: bool = True) -> T:
    """Wait for a command, showing its progress, warnings and prompts on standard error."""
    from bench.blocking import ask_on_terminal
    from bench.state import LogKind

    def show_warnings() -> None:
        for line in client.poll().log:
            if warnings and line.kind is LogKind.WARNING:
                print(f"Note: {line.text}", file=sys.stderr)

    with progress_on_stderr() as show_progress:

        def on_progress(progress: Progress) -> None:
            show_warnings()
            show_progress(progress)

        result = client.wait(future, on_progress, ask_on_terminal)
        show_warnings()
    return result
