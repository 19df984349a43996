"""Starts the recorder process, and is its first code: light, so that signals are set up early."""

import multiprocessing
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing import resource_tracker
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING

from bench.process.signals import ending_signals, watching_console
from core.processes import start_child

if TYPE_CHECKING:
    from bench.process.messages import Pipe


@dataclass(frozen=True)
class RecorderProcess:
    process: BaseProcess
    commands: "Pipe"
    waveform_queries: "Pipe"
    scratch: Path

    def clean_up(self) -> None:
        """Once the process has ended."""
        self.process.join()
        shutil.rmtree(self.scratch, ignore_errors=True)


@contextmanager
def children_ignoring_ctrl_c() -> Iterator[None]:
    """A child cannot ignore Ctrl+C until its imports are done, so it starts with it blocked."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # Starting it would lift the block.
            earlier = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, earlier)
        yield


def start_recorder(*, live: bool) -> RecorderProcess:
    context = multiprocessing.get_context("spawn")
    commands, their_commands = context.Pipe()
    queries, their_queries = context.Pipe()
    scratch = Path(mkdtemp(prefix="microjoule-"))
    # Not a daemon: Windows would kill one at our exit, before it could switch the supply off.
    process = context.Process(
        target=_main, args=(their_commands, their_queries, scratch, live), name="recorder"
    )
    with children_ignoring_ctrl_c():
        start_child(process)
    their_commands.close()
    their_queries.close()
    return RecorderProcess(process, commands, queries, scratch)


def _main(commands: "Pipe", queries: "Pipe", scratch: Path, live: bool) -> None:
    # Ctrl+C reaches every process of a terminal. The client acts on it, so that order is kept.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        # In a group of its own, it still guards the supply when the client's job is suspended
        # with Ctrl+Z, or killed.
        os.setpgid(0, 0)
    terminated, ended = threading.Event(), threading.Event()
    for number in ending_signals():
        signal.signal(number, lambda *_: terminated.set())

    def shut_down() -> None:
        terminated.set()
        ended.wait()

    # By default, each reply from the board may wait 5 ms for its turn.
    sys.setswitchinterval(0.001)
    from bench.process.server import Recorder

    recorder = Recorder(commands, scratch, live=live)
    threading.Thread(target=recorder.serve_waveform, args=(queries,), daemon=True).start()
    with watching_console(shut_down):
        try:
            recorder.run(terminated)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)  # The client may be dead.
            ended.set()
