"""A small model's facts, and inputs for it, for the tests of datasets."""

import numpy as np

from core.workload import ModelFacts, TensorFacts


def model(shape=(4,), output=(3,), dtype="int8", scale=0.5, zero_point=10):
    return ModelFacts(
        "model",
        input=TensorFacts(shape, dtype, scale, zero_point),
        output=TensorFacts(output, "int8"),
    )


X = np.array([[0, 0.25, -0.25, 1], [2, 3, 4, 5], [-1, -2, -3, -4.2]], np.float32)
X_CODES = [[10, 11, 9, 12], [14, 16, 18, 20], [8, 6, 4, 2]]
Y = np.array([2, 0, 1])
PIXELS = model((2, 3, 3), (2,), scale=1 / 255, zero_point=-128)


def float_model(shape, output=(2,)):
    return model(shape, output, "float32", 1.0, 0)


def inputs_of(dataset):
    return np.array([dataset.inputs(index)[0] for index in range(len(dataset))])
