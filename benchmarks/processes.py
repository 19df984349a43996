"""The time and the memory of a command, with every process that it starts. Linux only."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
_POLL_S = 0.02


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float
    peak_bytes: int


def peak_bytes(pid: int) -> int:
    """The most that a process has held so far. getrusage would count its parent's peak too."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def run_python(folder: Path, *arguments: object) -> Usage:
    """Run as an installed program does, which keeps its bytecode. The peaks are added up."""
    environment = os.environ | {"PYTHONPATH": str(ROOT), "QT_QPA_PLATFORM": "offscreen"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command, peaks_bytes = [sys.executable, *map(str, arguments)], {}
    with tempfile.TemporaryFile("w+") as errors:
        before_s, began_s = _children_cpu_s(), time.perf_counter()
        child = psutil.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        while child.poll() is None:
            with suppress(psutil.Error, OSError, IndexError):  # A process can end at any moment.
                for process in (child, *child.children(recursive=True)):
                    peaks_bytes[process.pid] = peak_bytes(process.pid)
            time.sleep(_POLL_S)
        wall_s = time.perf_counter() - began_s
        if child.returncode:
            errors.seek(0)
            raise subprocess.CalledProcessError(child.returncode, command, stderr=errors.read())
    return Usage(wall_s, _children_cpu_s() - before_s, sum(peaks_bytes.values()))


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
