"""Reads pictures, and gives them the size, colour and layout of a model's input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError, Setting
from models.datasets.arrays import read_npy
from models.datasets.options import Resize

PICTURE_SUFFIXES = {
    *(".avif", ".bmp", ".dib", ".gif", ".jfif", ".jif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm"),
    *(".pgm", ".pjpeg", ".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp"),
}
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


class FileValues:
    """Pictures or .npy files, each read when it is asked for: photographs would fill the memory."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> NDArray[Any]:
        path = self._paths[index]
        return read_npy(path) if path.suffix.lower() == ".npy" else _read_picture(path)


def _read_picture(path: Path) -> NDArray[np.uint8]:
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as image:
            if image.mode.startswith(("I", "F")):
                raise InputError(f"{path} has more than 8 bits a channel. Save it as a .npy file.")
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode in _MODES.values():
                return np.asarray(image)
            return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{path} is not a picture that can be read ({error}). Convert it or remove it."
        ) from error


def in_colour(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(_image(pixels).convert("RGB"))


def _image(pixels: NDArray[Any]) -> Any:
    from PIL import Image

    is_shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in _MODES)
    if pixels.dtype != np.uint8 or not is_shaped:
        raise InputError(
            f"is {pixels.dtype} of shape {pixels.shape}. Only pictures can be resized: bytes "
            "(uint8) by row, column and colour."
        )
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


@dataclass(frozen=True)
class _PixelLayout:
    height: int
    width: int
    channels: int
    channels_first: bool = False


def fit_picture(
    pixels: NDArray[Any], shape: tuple[int, ...], resize: Resize | None
) -> NDArray[np.uint8]:
    """An error's message continues a sentence that begins with the picture's name."""
    from PIL import Image, ImageOps

    image = _image(pixels)
    layout = _layout(shape, image.height, image.width)
    image, size = image.convert(_MODES[layout.channels]), (layout.width, layout.height)
    if image.size != size:
        if resize is None:
            # Resizing changes accuracy, and only the user knows how the product does it.
            raise InputError(
                f"is {image.width} x {image.height} pixels, but the model takes {size[0]} x "
                f"{size[1]}. Say how your product resizes: ",
                Setting("resize", Resize.CROP),
                ", stretch or pad.",
            )
        methods: dict[Resize, Any] = {Resize.CROP: ImageOps.fit, Resize.PAD: ImageOps.pad}
        image = methods.get(resize, Image.Image.resize)(image, size, Image.Resampling.BILINEAR)
    fitted = np.asarray(image).reshape(layout.height, layout.width, layout.channels)
    return fitted.transpose(2, 0, 1) if layout.channels_first else fitted


def _layout(shape: tuple[int, ...], height: int, width: int) -> _PixelLayout:
    if max(shape) == (size := math.prod(shape)):  # Flat: the picture's own size, or a square.
        sides = [(height, width, 1), (height, width, 3)]
        sides += [(side := math.isqrt(size // colours), side, colours) for colours in (1, 3)]
        if found := [each for each in sides if math.prod(each) == size]:
            return _PixelLayout(*found[0])
    elif len(shape) == 2:
        return _PixelLayout(shape[0], shape[1], 1)
    elif len(shape) == 3 and shape[2] in _MODES:
        return _PixelLayout(shape[0], shape[1], shape[2])
    elif len(shape) == 3 and shape[0] in _MODES:
        return _PixelLayout(shape[1], shape[2], shape[0], channels_first=True)
    raise InputError(
        f"is a picture, but the model's input is {shape}. Make that input from it with ",
        Setting("preprocess"),
        ".",
    )
