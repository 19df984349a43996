"""Writes any model as a .tflite file, quantised if that is asked for."""

from pathlib import Path

from core.errors import InputError, Setting
from core.files import TFLITE
from core.output_files import OutputFile
from core.progress import OnProgress, ignore_progress
from core.workload import ModelFacts
from models.datasets.calibration import read_calibration
from models.datasets.options import DatasetOptions
from models.formats.loading import load_model
from models.variants import float_variant, quantized_variant

PRECISIONS = ("int8", "int16")


def convert_model(
    model: Path,
    out: Path,
    quantize: str | None = None,
    data: Path | None = None,
    options: DatasetOptions | None = None,
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> ModelFacts:
    """`data` holds the inputs that set the ranges of a quantised model. It needs no labels."""
    options = options or DatasetOptions()
    if quantize not in (None, *PRECISIONS):
        raise InputError(Setting("quantize"), f' is int8 or int16, and not "{quantize}".')
    if quantize and data is None:
        raise InputError(Setting("quantize"), " needs typical inputs in ", Setting("data"), ".")
    if not quantize and (data or options != DatasetOptions()):
        raise InputError("A dataset is used only with ", Setting("quantize"), ".")
    if out.suffix.lower() != ".tflite":
        raise InputError(f"The name of the converted model must end in .tflite, unlike {out}.")
    output = OutputFile(out, TFLITE, overwrite, keep=(model, data))
    output.check()
    converted = load_model(model, on_progress)
    if quantize and data:
        converted = float_variant(converted)
        calibration = read_calibration(data, converted.facts, options, on_progress)
        converted = quantized_variant(converted, quantize, calibration, on_progress)
    output.write(converted.path.read_bytes())
    return converted.facts
