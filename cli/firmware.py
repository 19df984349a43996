"""`microjoule firmware`: makes the image for a model."""

from pathlib import Path
from typing import Annotated

import typer

from core.errors import InputError
from core.files import FIRMWARE
from core.output_files import OutputFile
from core.units import format_quantity
from firmware.targets import DEFAULT_BAUD, DEFAULT_TARGET, TARGETS, find_target


def firmware(
    model: Annotated[Path, typer.Argument(help="A .tflite, Keras or ONNX file, or a C array.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="OUT.bin", help="The image to write.")
    ],
    board: Annotated[str, typer.Option(help=f"One of {', '.join(TARGETS)}.")] = DEFAULT_TARGET.name,
    baud: Annotated[int, typer.Option(help="Or 115200, for a slow link.")] = DEFAULT_BAUD,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace another image.")] = False,
) -> None:
    """Join a model and the prebuilt firmware into an image to flash. No compiler is needed."""
    from firmware.image import build_image
    from models.formats.loading import load_model

    target = find_target(board)
    # An ST-LINK's drive goes by the suffix.
    if out.suffix.lower() != ".bin":
        raise InputError(f"The image is a raw binary, so its name must end in .bin, unlike {out}.")
    output = OutputFile(out, FIRMWARE, overwrite, keep=(model,))
    output.check()
    image = build_image(load_model(model).path, target, baud)
    output.write(image.data)

    memory = image.memory
    typer.echo(f"Wrote {out} for the {target.name}, at {baud:,} baud.")
    for label, size_bytes, capacity_bytes in (
        ("Model's flash", memory.flash_bytes, target.flash_bytes),
        ("Model's RAM", memory.ram_bytes, target.chip.ram_bytes),
        ("Harness's flash", memory.harness_flash_bytes, None),
        ("Unused kernels", memory.unused_kernel_bytes, None),
    ):
        share = f" of {format_quantity(capacity_bytes, 'B')}" if capacity_bytes else ""
        typer.echo(f"  {label:<16} {size_bytes:>9,} B{share}")
    typer.echo(f"  {'Model SHA-256':<16} {image.model.sha256}")
    typer.echo(f"To flash it, copy it to the drive {target.drive_label}.")
