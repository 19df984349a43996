"""`microjoule harness`: puts the harness into a firmware project of the user's own."""

from pathlib import Path
from typing import Annotated

import typer

from firmware.drop_in import (
    DEFAULT_NETWORK_NAME,
    Runtime,
    harness_sources,
    next_steps,
    write_harness,
)


def harness(
    project: Annotated[Path, typer.Argument(help="An STM32CubeIDE or CMake project's folder.")],
    runtime: Annotated[Runtime, typer.Option(help="What runs the model in your firmware.")],
    model: Annotated[
        Path | None, typer.Option(help="For tflm: a .tflite, Keras or ONNX file, or a C array.")
    ] = None,
    name: Annotated[
        str, typer.Option(help="The network's name in ST's generator.")
    ] = DEFAULT_NETWORK_NAME,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", "--force", help="Replace files that you have changed.")
    ] = False,
) -> None:
    """Write the harness and an adapter into your firmware project, to measure what you ship."""
    sources = harness_sources(runtime, model, name)
    folder = write_harness(project, sources, overwrite, keep=model)
    typer.echo(f"Wrote {len(sources)} files to {folder}.")
    typer.echo(next_steps(runtime))
