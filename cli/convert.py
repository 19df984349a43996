"""`microjoule convert`: writes any model as a .tflite file."""

from pathlib import Path
from typing import Annotated

import typer

from cli.dataset_options import (
    HopOption,
    PreprocessOption,
    ResizeOption,
    ScalingOption,
    WindowOption,
)


def convert(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A Keras, ONNX or .tflite file, or a C array.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT.tflite", help="The new file.")],
    quantize: Annotated[
        str | None, typer.Option(metavar="int8|int16", help="Quantise a float model.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Typical inputs, to quantise on.")
    ] = None,
    scaling: ScalingOption = None,
    resize: ResizeOption = None,
    window: WindowOption = None,
    hop: HopOption = None,
    preprocess: PreprocessOption = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace another model.")] = False,
) -> None:
    """Convert a model to .tflite, check it against the original, and quantise it if asked."""
    from cli.progress import progress_on_stderr
    from models.convert import convert_model
    from models.datasets.options import DatasetOptions

    options = DatasetOptions.from_table(
        {
            "scaling": scaling,
            "resize": resize,
            "window": window,
            "hop": hop,
            "preprocess": preprocess,
        },
        "The command line",
    )
    with progress_on_stderr() as on_progress:
        facts = convert_model(model, out, quantize, data, options, overwrite, on_progress)
    typer.echo(f"Wrote {out}, {out.stat().st_size:,} bytes.")
    for title, tensors in (("Input", facts.inputs), ("Output", facts.outputs)):
        for tensor in tensors:
            coding = f", scale {tensor.scale:g}, zero point {tensor.zero_point}"
            is_real = tensor.dtype == "float32"
            typer.echo(f"  {title:<8} {tensor.shape} {tensor.dtype}{'' if is_real else coding}")
    typer.echo(f"  {'SHA-256':<8} {facts.sha256}")
    if facts.calibration:
        typer.echo(f"It was calibrated on {facts.calibration}. Measure its accuracy on others.")
