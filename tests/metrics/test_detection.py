import numpy as np
import pytest

from metrics.detection import box_precision


def detector(is_found):
    """One box in each image, which is found exactly or not at all."""
    images = range(len(is_found))
    truths = [{"image_id": n, "category_id": 1, "bbox": (0, 0, 9, 9), "iscrowd": 0} for n in images]
    found = [truths[n] | {"score": 0.9} for n in np.flatnonzero(is_found)]
    return box_precision(images, truths, found).at_half


def test_two_images_do_not_prove_a_perfect_detector():
    precision = detector([True, True])
    assert precision.value == pytest.approx(1)
    assert precision.interval[0] < 0.5


def test_the_margin_is_that_of_the_share_of_boxes_found():
    """With no false box, the average precision is the recall. Student's t is 2.26 here."""
    found = np.random.default_rng(0).random((8, 100)) < 0.5
    margins = [detector(each).uncertainty for each in found]
    assert np.mean(margins) == pytest.approx(2.26 * 0.05, rel=0.2)
