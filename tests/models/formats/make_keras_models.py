"""Run in the Keras environment: saves models of both versions, and what each gives for an input."""

import sys
from pathlib import Path

import keras as keras_3
import numpy as np
import tensorflow as tf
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

# The keyword model's features, with TensorFlow's own signal functions and MLPerf's settings.
sound = np.cumsum(random.normal(0, 0.001, 15_000)).astype("float32")
padded = np.pad(sound / sound.max(), (0, 1000))
spectra = tf.abs(tf.signal.stft(padded, frame_length=480, frame_step=320))
bands = spectra @ tf.signal.linear_to_mel_weight_matrix(40, 257, 16_000, 20, 4000)
features = tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(bands + 1e-6))[:, :10]
np.savez(folder / "mfcc.npz", sound=sound, features=features)
