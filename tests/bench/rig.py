"""Benches for the tests. Each is the real recorder process on the real virtual instruments."""

import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench.client import BenchClient
from bench.plan import Plan
from bench.requests import MeasureRequest
from bench.settings import BenchSettings
from bench.virtual import describe_virtual
from firmware.image import build_image
from instruments.virtual.bench import VirtualBench, start_virtual_bench
from instruments.virtual.options import Calibration, Fault, VirtualOptions

PATIENCE_S = 120
INPUTS = 24
# Its pulse is 10 samples of a PPK2, of which three after each change of range are estimated.
SHAPE = {"inputs": 384, "classes": 24}
QUICK = Plan.from_table(
    {"repeats": 12, "warmups": 2, "bursts": 3, "idle": "50 ms", "sleep": "0 s"}, "test"
)
ENDLESS = QUICK.model_copy(update={"repeats": 100_000})
IMPATIENT = {"timeout": "0.4 s"}  # Only for a board that is never to answer.
BRIEF = {"timeout": "3 s"}  # For a supply that goes silent, which only a timeout shows.
MAIN = [sys.executable, str(Path(__file__).parents[2] / "main.py")]


def microjoule(*arguments):
    command = [*MAIN, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL)


def wait_until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.005)
    return result


@dataclass(frozen=True)
class Files:
    """A model that answers with the largest of its first inputs, and data for it."""

    model: Path
    float_model: Path
    data: Path
    labels: np.ndarray

    def request(self, out, **changes):
        return replace(MeasureRequest(out, self.model, self.data, plan=QUICK), **changes)


@dataclass(frozen=True)
class Rig:
    virtual: VirtualBench
    client: BenchClient
    settings: BenchSettings

    def run(self, future):
        return future.result(PATIENCE_S)

    def connect(self, **tables):
        """With some settings changed, or with a table of None left out."""
        table = self.settings.to_table()
        for name, changes in tables.items():
            table[name] = None if changes is None else table.get(name, {}) | changes
        self.run(self.client.connect(BenchSettings.from_table(table, "test"), self.virtual))

    def measure(self, request):
        return self.run(self.client.measure(request))

    @property
    def is_on(self):
        return self.virtual.true_rail().output_on

    def repair(self):
        for fault in Fault:
            self.virtual.clear(fault)


def virtual_settings(virtual):
    """As a user's bench file would be: nothing is flashed unless that is asked for."""
    settings = describe_virtual(virtual)
    if settings.board is None:
        return settings
    # A request that a fault swallows costs one timeout. A slow board is given three.
    board = settings.board.model_copy(update={"auto_flash": False, "timeout": 4.0})
    return settings.model_copy(update={"board": board})


@contextmanager
def rig_of(client, model=None, **options):
    options = {"calibration": Calibration.EXACT, **options}
    if model:
        options["image"] = build_image(model).data
    with start_virtual_bench(VirtualOptions(**options)) as virtual:
        rig = Rig(virtual, client, virtual_settings(virtual))
        yield rig
        rig.repair()
        rig.run(client.disconnect())


def start_timing(rig, files, out, **changes):
    running = rig.client.measure(files.request(out, data=None, plan=ENDLESS, **changes))
    wait_until(lambda: running.done() or timed_rows(rig))
    return running


def timed_rows(rig):
    progress = rig.client.state.progress
    return progress and progress.step == "Timing" and progress.done
