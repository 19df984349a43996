"""The demo: three sizes of a machine-fault detector, to be measured on the virtual bench."""

from dataclasses import dataclass
from pathlib import Path

from bench.requests import MeasureRequest
from bench.settings import Virtual
from core.files import PDF, TEXT, TFLITE, ZIP_SIGNATURE, FileKind, first_bytes
from core.output_files import OutputFile, unused_path, write_together
from recordings.writer import SESSION

SAMPLE_FOLDER = Path(__file__).parents[1] / "recordings" / "sample"
_SIZES = ("small", "medium", "large")
_DATASET = FileKind("an .npz dataset", lambda path: first_bytes(path, 4) == ZIP_SIGNATURE)
_KINDS = {".tflite": TFLITE, ".toml": TEXT, ".h5": SESSION, ".npz": _DATASET}


@dataclass(frozen=True)
class Demo:
    requests: tuple[MeasureRequest, ...]
    requirements: Path
    report: Path


def unused_demo_folder(parent: Path) -> Path:
    """A new folder for each run, so that running the demo again overwrites nothing."""
    return unused_path(parent / "microjoule-demo")


def prepare_demo(folder: Path, overwrite: bool = False) -> Demo:
    """Copy the models, data, requirements and recorded application into the results' folder."""
    requests = tuple(
        MeasureRequest(
            out=folder / f"{size}.h5",
            model=folder / f"{size}.tflite",
            data=folder / "vibration.npz",
            float_model=folder / f"{size}-float.tflite",
            flash=True,
            bench_name=Virtual.METER,
            overwrite=overwrite,
        )
        for size in _SIZES
    )
    demo = Demo(requests, folder / "requirements.toml", folder / "report.pdf")
    OutputFile(demo.report, PDF, overwrite).check()
    for request in requests:
        OutputFile(request.out, SESSION, overwrite).check()
    write_together(
        {
            OutputFile(folder / file.name, _KINDS[file.suffix], overwrite): file.read_bytes()
            for file in SAMPLE_FOLDER.iterdir()
        }
    )
    return demo
