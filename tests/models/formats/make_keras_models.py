"""Run in the Keras environment: saves models of both versions, and what each gives for an input."""

import sys
from pathlib import Path

import keras as keras_3
import numpy as np
import tf_keras as keras_2


def two_ended(keras):
    """The names sort against the order, which the converter would then change."""
    layers = keras.layers
    motion, picture = keras.Input((6, 3), name="z_motion"), keras.Input((8, 8, 3), name="a_picture")
    seen = layers.Conv2D(4, 3, activation="relu", kernel_regularizer="l2")(picture * 0.5)
    seen = layers.GlobalAveragePooling2D()(layers.BatchNormalization()(seen))
    felt = layers.GRU(4)(layers.LSTM(5, return_sequences=True)(motion))
    both = layers.Dropout(0.5)(seen + felt)
    outputs = [layers.Dense(3, "softmax", name="z")(both), layers.Dense(2, name="a")(both)]
    return keras.Model([motion, picture], outputs)


def plain(keras):
    layers = keras.layers
    stack = [layers.Conv1D(4, 3, activation="relu"), layers.Flatten(), layers.Dense(2, "softmax")]
    return keras.Sequential([keras.Input((16, 3)), *stack])


folder, random = Path(sys.argv[1]), np.random.default_rng(1)
for name, keras, build in (
    ("two_ended_2.h5", keras_2, two_ended),
    ("two_ended_3.keras", keras_3, two_ended),
    ("plain_2.keras", keras_2, plain),
    ("plain_3.h5", keras_3, plain),
):
    model = build(keras)
    model.compile("adam", "mse")
    model.save(folder / name)
    inputs = [random.normal(size=(1, *end.shape[1:])).astype("float32") for end in model.inputs]
    outputs = model(inputs) if len(inputs) > 1 else [model(inputs[0])]
    np.savez(folder / f"{name}.npz", *inputs, *outputs)

sign = str(folder / "it_ran.npy")
signing = keras_2.layers.Lambda(
    lambda x, path: __import__("numpy").save(path, 1) or x, arguments={"path": sign}
)
keras_2.Sequential([keras_2.Input((4,)), signing]).save(folder / "lambda_2.h5")
Path(sign).unlink()
