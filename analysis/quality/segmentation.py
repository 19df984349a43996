"""A segmentation model's outputs against the dataset's masks."""

import math

import numpy as np
from numpy.typing import NDArray

from analysis.quality.predictions import has_output, per_input, read_outputs
from metrics.segmentation import Overlap, overlap
from models.quantization import dequantize
from recordings.contents import DatasetArray
from recordings.session import Session


def analyse_masks(
    session: Session, rows: NDArray[np.intp], host: DatasetArray | None = None
) -> Overlap | None:
    """Each pixel has a score for each class, or one value: its class, or the odds of class 1."""
    rows = rows[has_output(session)[rows]]
    if rows.size == 0 or session.setup.dataset is None:
        return None
    found, masks = read_outputs(session, rows, host), per_input(session, DatasetArray.MASKS, rows)
    if found is None or masks is None or found[0].size % masks.size:
        return None
    class_count = len(session.setup.dataset.classes)
    outputs = found[0].reshape(len(rows), math.prod(masks.shape[1:]), -1)
    if outputs.shape[2] > 1:
        return overlap(masks, outputs.argmax(axis=2), max(class_count, outputs.shape[2]))
    real = dequantize(outputs, found[1])
    if class_count > 2:
        return overlap(masks, np.rint(real), class_count)
    return overlap(masks, real >= (0.5 if real.min() >= 0 and real.max() <= 1 else 0), 2)
