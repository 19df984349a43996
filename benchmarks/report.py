"""`microjoule report` with start-up, on a small session, on large ones and at 5,000 classes.

python -m benchmarks.report
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from analysis.session import MAX_CLASSES
from recordings.contents import DatasetArray
from tests.analysis.sessions import softmax_outputs, write_session

SESSIONS, INFERENCES, TIMED, RUNS = 10, 100_000, 400, 3
REQUIREMENTS = """
positive = "class 1"
default_error_cost = 10
decisions_per_day = 100
cost."class 1"."class 0" = 500
limits."latency.p50" = "<= 1 s"
"""


def write_sessions(folder: Path, class_count: int) -> list[str]:
    """Each has scores at two levels, a waveform with 400 timed windows, layers and memory."""
    random = np.random.default_rng(0)
    labels = random.integers(class_count, size=INFERENCES)
    paths = []
    for index in range(SESSIONS):
        outputs = softmax_outputs(labels, class_count, 2 + index / 10, index)
        path = write_session(
            folder / f"model-{index}.h5",
            classes=[f"class {number}" for number in range(class_count)],
            labels=labels,
            outputs=outputs,
            arrays={DatasetArray.QUANTIZED_OUTPUTS: outputs},
            latencies_s=(0.02 + index / 1000) * (1 + random.exponential(0.01, TIMED)),
            power_w=0.023,
            macs=2_000_000,
            flash_bytes=50_000 * (index + 1),
        )
        paths.append(str(path))
    return paths


def time_s(folder: Path, *arguments: object) -> float:
    command = [sys.executable, *map(str, arguments)]
    times_s = []
    for _ in range(RUNS):
        start_s = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        times_s.append(time.perf_counter() - start_s)
    return median(times_s)


def main() -> None:
    report = (Path(__file__).parents[1] / "main.py", "report")
    with tempfile.TemporaryDirectory() as name:
        folder, labels = Path(name), np.arange(1000) % 2
        outputs = softmax_outputs(labels, 2, 2)
        small = {"latencies_s": [0.003] * TIMED, "power_w": 0.023, "flash_bytes": 50_000}
        write_session(folder / "small.h5", labels=labels, outputs=outputs, **small)
        floor_s = time_s(folder, "-c", "import h5py, numpy, pydantic.main, typer")
        text_s, pdf_s = (
            time_s(folder, *report, "small.h5", *more) for more in ((), ("--pdf", "small.pdf"))
        )
        print(f"small: {text_s:.2f} s, {text_s / floor_s:.1f} times the loading of its libraries")
        print(f"small, with its PDF: {pdf_s:.2f} s")

        labels = np.arange(10 * MAX_CLASSES) % MAX_CLASSES
        answers = np.where(np.arange(len(labels)) % 7, labels, labels[::-1])
        classes = map(str, range(MAX_CLASSES))
        write_session(folder / "wide.h5", classes=classes, labels=labels, answers=answers)
        print(
            f"{MAX_CLASSES:,} classes as JSON: {time_s(folder, *report, 'wide.h5', '--json'):.1f} s"
        )

        (folder / "requirements.toml").write_text(REQUIREMENTS, "utf-8")
        for class_count in (2, 12):
            (folder / str(class_count)).mkdir()
            paths = write_sessions(folder / str(class_count), class_count)
            options = ("--requirements", "requirements.toml", "--pdf", "report.pdf")
            spent_s = time_s(folder, *report, *paths, *options)
            print(f"{SESSIONS} × {INFERENCES:,}, {class_count} classes, PDF: {spent_s:.1f} s")


if __name__ == "__main__":
    main()
