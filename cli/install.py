"""`microjoule install`: fetches a part that is too large to come with Microjoule."""

from enum import StrEnum
from typing import Annotated

import typer


class Installable(StrEnum):
    KERAS = "keras"


def install(
    part: Annotated[
        Installable, typer.Argument(help="keras: TensorFlow, to convert Keras models.")
    ],
) -> None:
    """Download TensorFlow (1.5 GB) into an environment of its own, for Keras models."""
    from cli.progress import progress_on_stderr
    from models.formats.keras_environment import install_keras, keras_folder

    with progress_on_stderr() as on_progress:
        install_keras(on_progress)
    typer.echo(f"Keras models can now be used. To free the space, delete {keras_folder()}.")
