"""COCO's mean average precision of boxes."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.figure import Figure
from metrics.intervals import bounded_mean

Record = dict[str, Any]

_MOST_GROUPS = 10


class BoxPrecision(NamedTuple):
    over_thresholds: Figure  # IoU from 0.5 to 0.95.
    at_half: Figure


def box_precision(
    images: Sequence[int], truths: Sequence[Record], detections: Sequence[Record]
) -> BoxPrecision:
    """Records have COCO's `image_id`, `category_id` and `bbox`; detections also a `score`.

    The intervals are a jackknife's, which leaves out a tenth of the images in turn.
    """
    try:
        from pycocotools.cocoeval import COCOeval
    except ImportError as error:
        raise InputError(
            "Detection needs pycocotools. In Microjoule's checkout, run: "
            'pip install ".[detection]"'
        ) from error

    categories = sorted({truth["category_id"] for truth in truths})
    with contextlib.redirect_stdout(io.StringIO()):  # pycocotools prints its progress.
        evaluator = COCOeval(
            _index(images, categories, truths), _index(images, categories, detections), "bbox"
        )
        # Only COCO's headline setting: boxes of any size, and up to 100 in an image.
        settings = evaluator.params
        settings.areaRng, settings.maxDets = settings.areaRng[:1], settings.maxDets[-1:]
        evaluator.evaluate()
        matches = evaluator.evalImgs  # For each category, an entry for each image.
        group_count = min(len(images), _MOST_GROUPS)
        groups = np.tile(np.arange(len(images)) % group_count, len(categories))
        whole = _accumulate(evaluator, matches)
        parts = [
            _accumulate(evaluator, _leave_out(matches, groups == left_out))
            for left_out in range(group_count)
        ]
    return BoxPrecision(
        *(_jackknife(*each, len(images)) for each in zip(whole, np.transpose(parts), strict=True))
    )


def _leave_out(matches: Sequence[Record | None], chosen: NDArray[np.bool_]) -> list[Record | None]:
    return [None if is_out else match for match, is_out in zip(matches, chosen, strict=True)]


def _accumulate(evaluator: Any, matches: Sequence[Record | None]) -> tuple[float, float]:
    """Over all thresholds, and at 0.5. NaN if these images hold no true box."""
    evaluator.evalImgs = matches
    evaluator.accumulate()
    precisions = np.ma.masked_less(evaluator.eval["precision"], 0)  # -1 is an absent category.
    if not precisions.count():
        return np.nan, np.nan
    return float(precisions.mean()), float(precisions[0].mean())


def _jackknife(value: float, parts: NDArray[np.float64], image_count: int) -> Figure:
    parts = np.nan_to_num(parts, nan=value)
    influence = (parts.mean() - parts) * (1 - 1 / len(parts))
    figure = bounded_mean(value, influence, image_count, np.arange(len(parts)))
    return replace(figure, n=image_count)


def _index(images: Sequence[int], categories: Sequence[int], boxes: Sequence[Record]) -> Any:
    from pycocotools.coco import COCO

    index = COCO()
    index.dataset = {
        "images": [{"id": image} for image in images],
        "categories": [{"id": category} for category in categories],
        # pycocotools takes the id 0 to mean "no match", so ids start at 1.
        "annotations": [
            {**box, "id": number, "bbox": [x, y, width, height], "area": width * height}
            for number, box in enumerate(boxes, 1)
            for x, y, width, height in [box["bbox"]]
        ],
    }
    index.createIndex()
    return index
