"""The memory and time of loading a dataset, beside the size of its own values.

python -m benchmarks.datasets
"""

import multiprocessing
import os
import tempfile
import time
import wave
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from benchmarks.processes import peak_bytes
from core.errors import InputError
from core.workload import ModelFacts, TensorFacts
from models.datasets.loading import load_dataset
from models.datasets.options import DatasetOptions

SIDE = 96
PICTURE = np.kron(np.random.default_rng(0).integers(0, 256, (12, 12, 3)), np.ones((8, 8, 1)))
FITTINGS = {  # The model's input shape, and how the data is fitted to it.
    "pictures": ((SIDE, SIDE, 3), DatasetOptions(scaling="0..1")),
    "sounds": ((16_000,), DatasetOptions(window=16_000, hop=4000)),
    "rows": ((256,), DatasetOptions()),
}


def link_copies(first: Path, count: int) -> Path:
    folder = first.with_suffix("")
    for label in "ab":
        (folder / label).mkdir(parents=True)
    for number in range(count):
        (folder / "ab"[number % 2] / f"{number}{first.suffix}").symlink_to(first)
    return folder


def write_pictures(folder: Path, count: int) -> tuple[Path, int]:
    Image.fromarray(PICTURE.astype(np.uint8)).save(folder / "pictures.jpg")
    return link_copies(folder / "pictures.jpg", count), count * PICTURE.size


def write_archive(folder: Path, count: int) -> tuple[Path, int]:
    pictures = np.broadcast_to(PICTURE.astype(np.uint8), (count, *PICTURE.shape))
    np.savez(folder / "pictures.npz", x=pictures, y=np.arange(count) % 2)
    return folder / "pictures.npz", pictures.size


def write_sounds(folder: Path, count: int) -> tuple[Path, int]:
    with wave.open(str(folder / "sounds.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(np.random.default_rng(0).bytes(320_000))
    return link_copies(folder / "sounds.wav", count), count * 320_000


def write_table(folder: Path, count: int) -> tuple[Path, int]:
    """Its own size is that of the file."""
    row = ",".join(f"{value:.6f}" for value in np.random.default_rng(0).normal(size=256))
    header = ",".join(f"x{number}" for number in range(256))
    path = folder / "table.csv"
    return path, path.write_text(f"{header},label\n" + f"{row},0\n{row},1\n" * (count // 2))


def load(path: Path, shape: tuple[int, ...], options: DatasetOptions) -> tuple[float, int, str]:
    """Run in a new process. A float model is the hard case: its inputs are four times as large."""
    model = ModelFacts("", input=TensorFacts(shape, "float32"), output=TensorFacts((2,), "float32"))
    before, started = psutil.Process().memory_info().rss, time.process_time()
    try:
        outcome = f"{len(load_dataset(path, model, options)):,} inputs"
    except InputError:
        outcome = "refused"
    return time.process_time() - started, peak_bytes(os.getpid()) - before, outcome


def main() -> None:
    print(f"{'':32}{'own MiB':>8}{'CPU s':>7}{'memory / own':>14}")
    for title, write, kind, counts in (
        ("JPEG files", write_pictures, "pictures", (10_000, 100_000, 160_000)),
        ("pictures in a .npz", write_archive, "pictures", (10_000, 100_000)),
        ("WAV files of 10 s", write_sounds, "sounds", (500, 5000, 14_000)),
        ("rows of a CSV", write_table, "rows", (10_000, 40_000, 100_000)),
    ):
        for count in counts:
            spawning = multiprocessing.get_context("spawn")
            with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawning) as pool:
                path, own_bytes = write(Path(folder), count)
                cpu_s, used_bytes, outcome = pool.submit(load, path, *FITTINGS[kind]).result()
            figures = f"{own_bytes / 2**20:8,.0f}{cpu_s:7.1f}{used_bytes / own_bytes:14.2f}"
            print(f"{count:>8,} {title:23}{figures}  {outcome}", flush=True)


if __name__ == "__main__":
    main()
