"""Every feature's time and memory, on a usual input and on one ten times its size, as Markdown.

python -m benchmarks.features [--usual] [NAME]...

Each figure is of a new process, from its start to its end. A NAME chooses the rows that have it in
their first two columns, such as `import` or `window`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from bench.demo import SAMPLE_FOLDER
from bench.plan import Plan
from benchmarks import application, datasets, importing
from benchmarks.processes import ROOT, Usage, run_python
from recordings.importers.files import import_files
from tests.analysis.sessions import softmax_outputs, write_session
from tests.models.builder import write_classifier
from tests.models.formats.onnx_files import write_onnx
from tests.recordings.importers.test_power_tools import write_zip

WIDTH = 256  # Of an input, as in the sample dataset.


def write_table(columns: Callable, folder: Path, rows: int) -> Path:
    importing.write_table(folder / "table.csv", columns, rows)
    return folder / "table.csv"


def write_imported(table: str, folder: Path, rows: int) -> Path:
    import_files([made(table, rows, folder.parent)], folder / "imported.h5")
    return folder / "imported.h5"


def write_ppk2(folder: Path, samples: int) -> Path:
    records = np.zeros(samples, "<f4, >u2")
    records["f0"] = 4 * np.random.default_rng(0).integers(1990, 2010, samples)
    records["f1"] = 0x5555  # Every logic line is low.
    metadata = '{"metadata": {"samplesPerSecond": 100000}}'
    members = {"metadata.json": metadata, "session.raw": records.tobytes()}
    return write_zip(folder / "capture.ppk2", members)


def write_measured(folder: Path, inputs: int, seed: int = 0) -> Path:
    """Twelve classes with scores, and four timed windows for every ten inputs."""
    labels, random = np.arange(inputs) % 12, np.random.default_rng(seed)
    return write_session(
        folder / f"model-{seed}.h5",
        classes=[f"class {number}" for number in range(12)],
        labels=labels,
        outputs=softmax_outputs(labels, 12, 2, seed),
        latencies_s=(0.02 + seed / 10_000) * (1 + random.exponential(0.01, inputs * 4 // 10)),
        power_w=0.023,
        macs=2_000_000,
        flash_bytes=50_000 + 1000 * seed,
    )


def write_night(folder: Path, sessions: int) -> Path:
    for seed in range(sessions):
        write_measured(folder, 1000, seed)
    return folder


def write_application(folder: Path, wakes: int) -> Path:
    application.record_wakes(folder / "node.h5", wakes, period_samples=864)
    return folder / "node.h5"


def write_model(dtype: str, folder: Path, weights: int) -> Path:
    return write_classifier(folder / "model.tflite", WIDTH, 2, (weights // WIDTH,), dtype)


def write_c_array(folder: Path, weights: int) -> Path:
    values = ", ".join(map(hex, write_model("int8", folder, weights).read_bytes()))
    (folder / "model.cc").write_text(f"const unsigned char model[] = {{{values}}};")
    return folder / "model.cc"


def write_onnx_model(folder: Path, weights: int) -> Path:
    body, units = "a = MatMul(x, v) b = Relu(a) y = MatMul(b, w)", weights // WIDTH
    return write_onnx(folder / "model.onnx", (1, WIDTH), body, v=(WIDTH, units), w=(units, 2))


def write_inputs(folder: Path, count: int) -> Path:
    with np.load(SAMPLE_FOLDER / "vibration.npz") as sample:
        picks = np.random.default_rng(0).integers(len(sample["y"]), size=count)
        np.savez(folder / "inputs.npz", x=sample["x"][picks], y=sample["y"][picks])
    return folder / "inputs.npz"


def write_plan(folder: Path, count: int) -> Path:
    Plan(repeats=count, inputs=count).save(folder / "plan.toml")
    return folder / "plan.toml"


def write_map(folder: Path, symbols: int) -> Path:
    lines = [
        "Memory Configuration\n",
        "FLASH 0x08000000 0x00200000 xr\nRAM 0x20000000 0x000c0000 xrw\n*default* 0x0 0xffffffff\n",
        f".text 0x08000000 {32 * symbols:#x}",
        *(f" .text.f{n} {0x08000000 + 32 * n:#x} 0x20 part{n // 50}.o" for n in range(symbols)),
        "OUTPUT(program.elf elf32-littlearm)\n",
    ]
    (folder / "program.map").write_text("\n".join(lines))
    return folder / "program.map"


# What a command's {word} stands for, given a folder of its own and the size.
MAKERS: dict[str, Callable[[Path, int], object]] = {
    "waveform": partial(write_table, importing.power_profiler),
    "log": partial(write_table, importing.uneven_log),
    "predictions": partial(write_table, importing.predictions),
    "ppk2": write_ppk2,
    "samples": partial(write_imported, "waveform"),
    "answers": partial(write_imported, "predictions"),
    "session": write_measured,
    "night": write_night,
    "last_night": write_night,
    "application": write_application,
    "int8": partial(write_model, "int8"),
    "float": partial(write_model, "float32"),
    "c_array": write_c_array,
    "onnx": write_onnx_model,
    "inputs": write_inputs,
    "plan": write_plan,
    "map": write_map,
    "pictures": lambda folder, count: datasets.write_pictures(folder, count)[0],
    "archive": lambda folder, count: datasets.write_archive(folder, count)[0],
    "sounds": lambda folder, count: datasets.write_sounds(folder, count)[0],
    "rows": lambda folder, count: datasets.write_table(folder, count)[0],
    "count": lambda folder, count: count,
    "demo": lambda folder, count: SAMPLE_FOLDER,
}
REQUIREMENTS = {
    "battery.toml": '[battery]\ncapacity = "220 mAh"\n',
    "limits.toml": '[limits]\n"latency.p50" = "<= baseline + 3 %"\n',
}


@dataclass(frozen=True)
class Feature:
    title: str
    usual: int
    unit: str
    command: str  # Arguments of `microjoule`, or a step of feature_scripts.py and its arguments.

    @property
    def route(self) -> str:
        return {"api": "API", "window": "window"}.get(self.command.partition("_")[0], "command")


FEATURES = (
    Feature("Import a waveform table", 300_000, "rows", "import {waveform} -o out.h5"),
    Feature("Import a waveform table", 300_000, "rows", "api_import {waveform}"),
    Feature("Import a waveform table", 300_000, "rows", "window_import {waveform}"),
    Feature("Import an uneven log", 100_000, "rows", "import {log} -o out.h5"),
    Feature("Import a .ppk2", 1_000_000, "samples", "import {ppk2} -o out.h5 --voltage 3V"),
    Feature("Import predictions", 100_000, "rows", "import {predictions} -o out.h5"),
    Feature("Export samples", 300_000, "samples", "export {samples} --samples -o out.csv"),
    Feature("Export inferences", 100_000, "rows", "export {answers} -o out.csv"),
    Feature("Export inferences", 1000, "inputs", "window_export {session}"),
    Feature("Edit", 300_000, "samples", "edit {samples} --tag lid=closed --voltage 3.25V"),
    Feature("Report as text", 1000, "inputs", "report {session}"),
    Feature("Report as JSON", 1000, "inputs", "report {session} --json"),
    Feature("Report as PDF", 1000, "inputs", "report {session} --pdf out.pdf"),
    Feature("Report as PDF and JSON", 1000, "inputs", "api_report {session}"),
    Feature("Report as PDF", 1000, "inputs", "window_pdf {session}"),
    Feature("Report on many, as PDF", 3, "sessions", "report {night} --pdf out.pdf"),
    Feature(
        "Report against a baseline folder",
        3,
        "pairs",
        "report {night} --baseline {last_night} --requirements ../limits.toml --junit out.xml",
    ),
    Feature(
        "Report on an application and its battery",
        10_000,
        "wakes",
        "report {application} --requirements ../battery.toml",
    ),
    Feature("Open a session", 1000, "inputs", "window_open {session}"),
    Feature("Open an application", 10_000, "wakes", "window_open {application}"),
    Feature("Open and compare many", 3, "sessions", "window_open {night}"),
    Feature("List a folder in the Sessions panel", 3, "sessions", "window_list {night}"),
    Feature("Convert ONNX", 100_000, "weights", "convert {onnx} -o out.tflite"),
    Feature("Convert a C array", 100_000, "weights", "convert {c_array} -o out.tflite"),
    Feature(
        "Quantise to int8",
        100_000,
        "weights",
        "convert {float} -o out.tflite --quantize int8 --data {demo}/vibration.npz",
    ),
    Feature("Quantise to int8", 100_000, "weights", "window_quantise {float} {demo}/vibration.npz"),
    Feature("Load a dataset of JPEG files", 1000, "pictures", "api_dataset {pictures} pictures"),
    Feature("Load a dataset in a .npz", 1000, "pictures", "api_dataset {archive} pictures"),
    Feature("Load a dataset of WAV files", 100, "files of 10 s", "api_dataset {sounds} sounds"),
    Feature("Load a dataset in a CSV", 1000, "rows", "api_dataset {rows} rows"),
    Feature("Make firmware", 100_000, "weights", "firmware {int8} -o out.bin"),
    Feature("Make firmware", 100_000, "weights", "window_firmware {int8}"),
    Feature("Write the harness", 100_000, "weights", "harness . --runtime tflm --model {int8}"),
    Feature("Read the memory of a linker map", 5000, "symbols", "memory {map}"),
    Feature(
        "Measure with no bench",
        1000,
        "inputs",
        "measure {demo}/medium.tflite --data {inputs} -o out.h5",
    ),
    Feature("Measure with no bench", 1000, "inputs", "api_measure {demo}/medium.tflite {inputs}"),
    Feature(
        "Measure on the virtual bench",
        40,
        "timed runs, and as many inputs",
        "measure {demo}/medium.tflite --data {demo}/vibration.npz --plan {plan} --bench virtual "
        "-o out.h5",
    ),
    Feature(
        "Measure on the virtual bench",
        40,
        "timed runs, and as many inputs",
        "window_measure {demo}/medium.tflite {demo}/vibration.npz {plan}",
    ),
    Feature(
        "Record on the virtual bench",
        1,
        "s",
        "record --bench virtual-application -o out.h5 --duration {count}s --line D1=sensor "
        "--line D2=features --line D3=radio --log board",
    ),
    Feature("Record on the virtual bench", 1, "s", "window_record {count}s"),
    Feature(
        "Check the virtual bench",
        100_000,
        "weights",
        "check --bench virtual --model {int8} --flash",
    ),
)


@cache
def made(word: str, count: int, root: Path) -> object:
    folder = root / f"{word}-{count}"
    folder.mkdir()
    return MAKERS[word](folder, count)


def run_feature(feature: Feature, count: int, root: Path) -> Usage:
    values = {word: made(word, count, root) for word in MAKERS if f"{{{word}}}" in feature.command}
    arguments = [word.format(**values) for word in feature.command.split()]
    is_command = feature.route == "command"
    program = (ROOT / "main.py",) if is_command else ("-m", "benchmarks.feature_scripts")
    with tempfile.TemporaryDirectory(dir=root) as folder:
        os.environ["XDG_CACHE_HOME"] = folder  # Or a model would be converted only once.
        return run_python(Path(folder), *program, *arguments)


def cells(feature: Feature, count: int, root: Path) -> list[str]:
    try:
        usage = run_feature(feature, count, root)
    except subprocess.CalledProcessError as error:
        print(error, error.stderr, sep="\n", file=sys.stderr)
        return ["failed"] * 3
    return [f"{usage.wall_s:.1f}", f"{usage.cpu_s:.1f}", f"{usage.peak_bytes / 2**20:,.0f}"]


def warm_up(root: Path) -> None:
    """The first start compiles Python and lists the fonts, which no later one does."""
    os.environ["MPLCONFIGDIR"] = str(root / "fonts")
    run_python(root, "-m", "compileall", "-q", "-x", r"[/\\]\.venv", ROOT)
    run_python(root, "-c", "import matplotlib.font_manager")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", type=str.lower)
    parser.add_argument("--usual", action="store_true", help="leave out the larger inputs")
    options = parser.parse_args()
    titles = ["Feature", "Through", "Usual input", "Wall s", "CPU s", "MiB"]
    if not options.usual:
        titles += ["× 10: wall s", "CPU s", "MiB"]
    print("| " + " | ".join(titles) + " |\n" + "|---" * 3 + "|--:" * (len(titles) - 3) + "|")
    has_failed = False
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for name, text in REQUIREMENTS.items():
            (root / name).write_text(text)
        warm_up(root)
        for feature in FEATURES:
            row = [feature.title, feature.route, f"{feature.usual:,} {feature.unit}"]
            if options.names and not any(it in " ".join(row[:2]).lower() for it in options.names):
                continue
            for factor in (1,) if options.usual else (1, 10):
                row += cells(feature, factor * feature.usual, root)
            print("| " + " | ".join(row) + " |", flush=True)
            has_failed |= "failed" in row
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
