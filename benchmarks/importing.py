"""Importing and exporting tables, each beside pandas on the same file in the same run.

python -m benchmarks.importing
"""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from analysis.evaluate import evaluate
from recordings.export import export_inferences, export_samples
from recordings.importers.files import import_files
from recordings.session import open_session

ROUNDS = 3
BLOCK_ROWS = 100_000


def power_profiler(rows, random):
    return {
        "Timestamp(ms)": rows / 100,
        "Current(uA)": random.normal(8000, 300, len(rows)).round(3),
    }


def uneven_log(rows, random):
    times_ms = 5 * rows + random.integers(0, 4, len(rows))
    return {"ms": times_ms, "Bus Voltage (V)": 3.3, "mA": random.normal(8, 1, len(rows)).round(2)}


def dated_log(rows, random):
    times = np.datetime64("2025-01-06T10:00") + rows * np.timedelta64(50, "ms")
    return {"Timestamp": times.astype(str), "Power (mW)": random.normal(8, 1, len(rows)).round(2)}


def predictions(rows, random):
    labels = random.integers(0, 2, len(rows))
    scores = (labels / 3 + random.uniform(0, 2 / 3, len(rows))).round(4)
    return {"label": labels, "prediction": (scores >= 0.5) * 1, "score": scores}


TABLES = {
    power_profiler: (10**6, 10**7),
    uneven_log: (10**5, 10**6),
    dated_log: (10**5, 10**6),
    predictions: (10**5, 10**6),
}


def write_table(path: Path, columns, count: int) -> None:
    random = np.random.default_rng(0)
    with path.open("w", newline="") as file:
        for first in range(0, count, BLOCK_ROWS):
            block = pd.DataFrame(columns(np.arange(first, first + BLOCK_ROWS), random))
            block.to_csv(file, index=False, header=not first)


def cpu_s(work, *arguments) -> float:
    times_s = []
    for _ in range(ROUNDS):
        before = time.process_time()
        work(*arguments)
        times_s.append(time.process_time() - before)
    return float(np.median(times_s))


def import_table(path: Path) -> None:
    import_files([path], path.with_suffix(".h5"), overwrite=True)


def peak_import_bytes(path: Path) -> int:
    sizes = [0]
    import_files(
        [path],
        path.with_suffix(".h5"),
        overwrite=True,
        on_progress=lambda _: sizes.append(psutil.Process().memory_info().rss),
    )
    return max(sizes)


def export(path: Path, out: Path) -> None:
    with open_session(path) as session:
        if session.waveform:
            export_samples(session, out, 0, session.waveform.sample_count)
        else:
            export_inferences(session, out, evaluate([session]).sessions[0].inferences)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "table.csv"), Path(folder, "export.csv")
        for columns, counts in TABLES.items():
            for count in counts:
                write_table(path, columns, count)
                import_s, read_s = cpu_s(import_table, path), cpu_s(pd.read_csv, path)
                line = (
                    f"{columns.__name__:<15}{count:>11,} rows: import {import_s:.2f} s, "
                    f"{import_s / read_s:.1f} times read_csv"
                )
                if columns is power_profiler:
                    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                        line += f", {fresh.submit(peak_import_bytes, path).result() / 1e6:.0f} MB"
                if columns in (power_profiler, predictions) and count == 10**6:
                    export_s = cpu_s(export, path.with_suffix(".h5"), out)
                    write_s = cpu_s(pd.read_csv(out).to_csv, out.with_stem("pandas"))
                    line += f"; export {export_s:.2f} s, {export_s / write_s:.2f} times to_csv"
                print(line)
    print("Targets: power_profiler within 1.5 times read_csv at ten million rows; exports under 1.")


if __name__ == "__main__":
    main()
