"""The options that say how a dataset's files become a model's inputs."""

from typing import Annotated

import typer

ScalingOption = Annotated[
    str | None,
    typer.Option(help="What the dataset's values are: real, quantized, 0..1, -1..1 or 0..255."),
]
ResizeOption = Annotated[
    str | None, typer.Option(metavar="crop|stretch|pad", help="For pictures of another size.")
]
WindowOption = Annotated[
    int | None, typer.Option(metavar="N", help="Cut recordings into inputs of N samples.")
]
HopOption = Annotated[
    int | None, typer.Option(metavar="N", help="Samples between windows; by default, a window.")
]
PreprocessOption = Annotated[
    str | None,
    typer.Option(metavar="FILE.py:FUNCTION", help="Your own code that makes the model's input."),
]
