"""Detection: boxes from a COCO results file, or from raw outputs through the user's decoder."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError

from analysis.quality.predictions import has_output, per_input, read_outputs
from core.errors import InputError
from core.figure import Figure
from core.files import read_text
from core.user_function import UserFunction
from metrics.detection import box_precision
from models.quantization import dequantize
from recordings.contents import DatasetArray, Phase
from recordings.session import Session

MAX_COCO_BYTES = 2**30

_Parsed = TypeVar("_Parsed")


class _Box(BaseModel):
    image_id: int
    category_id: int
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class _Truth(_Box):
    iscrowd: int = 0


class _Detection(_Box):
    score: FiniteFloat


class _Image(BaseModel):
    id: int
    file_name: str = ""
    width: int = 0
    height: int = 0


class _Annotations(BaseModel):
    images: list[_Image]
    annotations: list[_Truth]


@dataclass(frozen=True)
class BoxTruth:
    """A COCO annotations file, which scores a model's boxes as `accuracy.map` and `.map50`."""

    path: Path
    contents: _Annotations

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(path, _read(path, TypeAdapter(_Annotations), "COCO annotations"))

    def score_results(self, path: Path) -> dict[str, Figure]:
        """Over every image of the annotations."""
        detections = _read(path, TypeAdapter(list[_Detection]), "COCO results")
        images = {image.id for image in self.contents.images}
        if strays := {box.image_id for box in detections} - images:
            raise InputError(f"{path} has boxes in image {min(strays)}, which {self.path} lacks.")
        return self._score(images, detections)

    def score_outputs(self, session: Session, decoder: UserFunction) -> dict[str, Figure]:
        """Over the images that the board ran, which are found by their file names."""
        rows = np.flatnonzero((session.inferences["phase"] == Phase.ACCURACY) & has_output(session))
        found = read_outputs(session, rows, None) if rows.size else None
        names = per_input(session, DatasetArray.NAMES, rows) if found else None
        if found is None or names is None:
            raise InputError(f"{session.name} holds no outputs of named images to decode.")
        outputs, shape = dequantize(*found), found[1].shape
        if shape and math.prod(shape) == outputs[0].size:  # A board sends its tensor flat.
            outputs = outputs.reshape(-1, *shape)
        detections = {}
        for name, output in zip(names, outputs, strict=True):
            image = self._image_named(PureWindowsPath(str(name)), session)
            detections[image.id] = _decode(decoder, output, image)
        return self._score(set(detections), [box for one in detections.values() for box in one])

    @cached_property
    def _by_stem(self) -> dict[str, list[_Image]]:
        found = defaultdict(list)
        for image in self.contents.images:
            found[PureWindowsPath(image.file_name).stem].append(image)
        return found

    def _image_named(self, name: PureWindowsPath, session: Session) -> _Image:
        """By its stem, since pictures are often converted. Among several, by its whole path."""
        images = self._by_stem.get(name.stem, [])
        if not images:
            raise InputError(f'{self.path} has no image "{name.name}", which {session.name} ran.')
        if len(images) > 1:
            images = [one for one in images if PureWindowsPath(one.file_name) == name]
        if len(images) != 1:
            raise InputError(f'{self.path} has several images named "{name.stem}". Rename them.')
        if not (images[0].width and images[0].height):
            raise InputError(f"{self.path} gives no width and height for {images[0].file_name}.")
        return images[0]

    def _score(self, images: set[int], detections: list[_Detection]) -> dict[str, Figure]:
        truths = [box.model_dump() for box in self.contents.annotations if box.image_id in images]
        if all(truth["iscrowd"] for truth in truths):
            raise InputError(f"{self.path} has no box in any image that was run.")
        precision = box_precision(sorted(images), truths, [box.model_dump() for box in detections])
        return {"accuracy.map": precision.over_thresholds, "accuracy.map50": precision.at_half}


def load_decoder(reference: str) -> UserFunction:
    """It takes one real-valued output and the image's width and height, and gives COCO boxes."""
    if not reference.rpartition(":")[0].endswith(".py"):
        raise InputError(f'"{reference}" does not name a decoder. Write it like boxes.py:decode.')
    return UserFunction(reference)


def _decode(decoder: UserFunction, output: NDArray[np.float32], image: _Image) -> list[_Detection]:
    with decoder.running(f"The decoder failed on {image.file_name}"):
        found = decoder.call(output, image.width, image.height)
        boxes = [{**box, "image_id": image.id} for box in found]
    try:
        return [_Detection.model_validate(box) for box in boxes]
    except ValidationError as error:
        raise InputError(f"The decoder gave a bad box: {_first_fault(error)}.") from error


def _read(path: Path, shape: TypeAdapter[_Parsed], kind: str) -> _Parsed:
    try:
        return shape.validate_json(read_text(path, MAX_COCO_BYTES))
    except ValidationError as error:
        raise InputError(f"{path} does not hold {kind}: {_first_fault(error)}.") from error


def _first_fault(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
