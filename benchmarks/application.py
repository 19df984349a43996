"""How long a day's recording at 1 kS/s takes to open with its table of states."""

import tempfile
import time
from pathlib import Path

import numpy as np

from analysis.evaluate import evaluate
from analysis.requirements import Requirements
from core.equipment import Identity, LogicLine, MeterFacts, RailFacts
from core.meter_accuracy import PPK2_RANGES, with_ranges
from core.samples import SampleBlock
from recordings.contents import Origin, Phase, Setup
from recordings.rows import new_rows
from recordings.session import open_session
from recordings.writer import SessionWriter
from reports.sections.application import state_table

TARGET_S, TARGET_RATIO = 3, 12
DAY_SAMPLES = 86_400_000
BLOCK_WAKES = 1000
LINES = (LogicLine("D0", is_marker=True), LogicLine("D1", "sensor"), LogicLine("D2", "radio"))


def record_wakes(path: Path, wakes: int, period_samples: int) -> None:
    """Each wake reads a sensor and infers, and every tenth transmits."""
    lines = np.zeros((BLOCK_WAKES, period_samples), np.uint8)
    lines[:, 10:30], lines[:, 30:36], lines[::10, 36:44] = 2, 1, 4
    levels_a = np.array([4e-6, 7e-3, 0.8e-3, 0, 45e-3], np.float32)[lines.ravel()]
    current_a = levels_a * np.random.default_rng(0).normal(1, 0.01, lines.size).astype(np.float32)
    meter = with_ranges(MeterFacts(Identity("", "meter"), 1000.0, lines=LINES), PPK2_RANGES)
    with SessionWriter(path, Setup(Origin.SIMULATED, meter=meter, rail=RailFacts(3.3))) as writer:
        for start in range(0, wakes * lines.shape[1], lines.size):
            marker = lines.ravel() == 1
            writer.add_samples(SampleBlock(start, current_a, marker=marker, lines=lines.ravel()))
        starts = np.arange(wakes) * lines.shape[1] + 30
        writer.add_inferences(new_rows(wakes, Phase.TIMING, start=starts, stop=starts + 6))


def opening_s(path: Path, wakes: int) -> float:
    table = {"battery": {"capacity": "220 mAh"}}
    started_s = time.process_time()
    with open_session(path) as session:
        (evaluated,) = evaluate([session], Requirements.from_table(table, "benchmark")).sessions
    state_table(evaluated)
    assert evaluated.figures["application.wakes"].value == wakes
    return time.process_time() - started_s


def main() -> None:
    times_s = []
    for wakes in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            record_wakes(Path(folder) / "day.h5", wakes, DAY_SAMPLES // wakes)
            times_s.append(opening_s(Path(folder) / "day.h5", wakes))
    print(f"100,000 wakes: {times_s[0]:.2f} s of CPU time (target: under {TARGET_S} s)")
    print(f"Ten times the wakes: {times_s[1] / times_s[0]:.1f} times that (target: {TARGET_RATIO})")


if __name__ == "__main__":
    main()
