"""`microjoule report` with start-up, on a small session, on large ones and at 5,000 classes.

python -m benchmarks.report [small|wide|many]...
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

from analysis.session import MAX_CLASSES
from benchmarks.processes import ROOT, run_python
from recordings.contents import DatasetArray
from tests.analysis.sessions import softmax_outputs, write_session

SESSIONS, INFERENCES, TIMED, RUNS = 10, 100_000, 400, 3
REPORT = (ROOT / "main.py", "report")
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
    return median(run_python(folder, *arguments).wall_s for _ in range(RUNS))


def small(folder: Path) -> None:
    labels = np.arange(1000) % 2
    timed = {"latencies_s": [0.003] * TIMED, "power_w": 0.023, "flash_bytes": 50_000}
    write_session(
        folder / "small.h5", labels=labels, outputs=softmax_outputs(labels, 2, 2), **timed
    )
    floor_s = time_s(folder, "-c", "import h5py, numpy, pydantic.main, typer")
    text_s = time_s(folder, *REPORT, "small.h5")
    print(f"small: {text_s:.2f} s (target: under 1 s)")
    print(f"  {text_s / floor_s:.1f} times the loading of its libraries")
    print(f"  with its PDF: {time_s(folder, *REPORT, 'small.h5', '--pdf', 'small.pdf'):.2f} s")


def wide(folder: Path) -> None:
    labels = np.arange(10 * MAX_CLASSES) % MAX_CLASSES
    answers = np.where(np.arange(len(labels)) % 7, labels, labels[::-1])
    classes = map(str, range(MAX_CLASSES))
    write_session(folder / "wide.h5", classes=classes, labels=labels, answers=answers)
    print(f"{MAX_CLASSES:,} classes as JSON: {time_s(folder, *REPORT, 'wide.h5', '--json'):.1f} s")


def many(folder: Path) -> None:
    (folder / "requirements.toml").write_text(REQUIREMENTS, "utf-8")
    for class_count in (2, 12):
        (folder / str(class_count)).mkdir()
        paths = write_sessions(folder / str(class_count), class_count)
        options = ("--requirements", "requirements.toml", "--pdf", "report.pdf")
        spent_s = time_s(folder, *REPORT, *paths, *options)
        title = f"{SESSIONS} × {INFERENCES:,}, {class_count} classes, PDF"
        print(f"{title}: {spent_s:.1f} s (target: under 10 s)")


def main() -> None:
    benchmarks = {each.__name__: each for each in (small, wide, many)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name](Path(folder))


if __name__ == "__main__":
    main()
