"""Makes the demo's synthetic vibration data and trains its three fault detectors.

Run it with `uv run --group train tools/train_demo.py`. It rewrites recordings/sample/.
The application there, sensor-node.h5, comes from `record`. Its report gives the command.
"""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

SAMPLE_FOLDER = Path(__file__).parents[1] / "recordings" / "sample"
RATE_HZ = 4000
WINDOW_SAMPLES = 256
FULL_SCALE_G = 4.0
TEST_SIZE, TEST_FAULTS = 1000, 100
TRAINING_SIZE, TRAINING_FAULTS = 24_000, 8000
# Each convolution's filters, kernel length and stride.
CONVOLUTIONS = {
    "small": [(4, 8, 4)],
    "medium": [(8, 12, 4), (12, 8, 2), (12, 8, 2)],
    "large": [(16, 16, 2), (24, 8, 4), (32, 8, 2), (32, 8, 2)],
}


def vibration_g(random: np.random.Generator, faulty: bool) -> NDArray[np.float64]:
    """One window from an accelerometer on a motor's bearing.

    A damaged race rings the housing once per passing ball. A healthy machine is knocked too, but
    at random, so that telling them apart takes a model that can see rhythm.
    """
    time_s = np.arange(WINDOW_SAMPLES) / RATE_HZ
    shaft_hz = random.uniform(24, 30)
    signal_g = random.normal(0, random.uniform(0.1, 0.2), WINDOW_SAMPLES)
    for harmonic in (1, 2, 3, 12):
        phase = random.uniform(0, 2 * np.pi)
        amplitude_g = random.uniform(0.1, 0.6) / harmonic**0.5
        signal_g += amplitude_g * np.sin(2 * np.pi * harmonic * shaft_hz * time_s + phase)
    if faulty:
        period_s = 1 / (3.6 * shaft_hz)
        impacts_s = np.arange(random.uniform(0, period_s), time_s[-1], period_s)
    else:
        impacts_s = random.uniform(0, time_s[-1], random.poisson(2))
    ring_hz, strength_g = random.uniform(900, 1300), random.uniform(0.35, 1.5)
    for impact_s in impacts_s:
        since_s = np.maximum(time_s - impact_s, 0)
        ring = np.exp(-since_s / 1.5e-3) * np.sin(2 * np.pi * ring_hz * since_s)
        signal_g += strength_g * random.uniform(0.7, 1.3) * ring
    return np.clip(signal_g, -FULL_SCALE_G, FULL_SCALE_G)


def make_windows(seed: int, size: int, faults: int) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    random = np.random.default_rng(seed)
    labels = random.permutation(np.arange(size) < faults).astype(np.uint8)
    windows = np.stack([vibration_g(random, bool(label)) for label in labels])
    return windows.astype(np.float16).reshape(size, 1, WINDOW_SAMPLES, 1), labels


def train(name: str, windows: NDArray[np.float32], labels: NDArray[np.uint8]) -> Any:
    tf.keras.utils.set_random_seed(1)
    layers = tf.keras.layers
    source = features = layers.Input(windows.shape[1:])
    for filters, length, stride in CONVOLUTIONS[name]:
        convolve = layers.Conv2D(filters, (1, length), (1, stride), "same", activation="relu")
        features = convolve(features)
    pooled = layers.AveragePooling2D(features.shape[1:3])(features)
    model = tf.keras.Model(source, layers.Dense(2, "softmax")(layers.Flatten()(pooled)))
    epochs, batch = 20, 64
    rate = tf.keras.optimizers.schedules.CosineDecay(5e-3, epochs * len(labels) // batch)
    model.compile(tf.keras.optimizers.Adam(rate), "sparse_categorical_crossentropy")
    model.fit(windows, labels, batch, epochs, verbose=0)
    # With a batch of one the converter leaves no shape arithmetic in the model.
    single = layers.Input(windows.shape[1:], batch_size=1)
    return tf.keras.Model(single, model(single))


def convert(model: Any, calibration: NDArray[np.float32] | None) -> bytes:
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if calibration is not None:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([window[None]] for window in calibration)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def main() -> None:
    test_windows, test_labels = make_windows(0, TEST_SIZE, TEST_FAULTS)
    np.savez_compressed(
        SAMPLE_FOLDER / "vibration.npz",
        x=test_windows,
        y=test_labels,
        classes=np.array(["normal", "fault"]),
        synthetic=np.array(True),
    )
    stored, labels = make_windows(1, TRAINING_SIZE, TRAINING_FAULTS)
    windows = stored.astype(np.float32)
    for name in CONVOLUTIONS:
        model = train(name, windows, labels)
        (SAMPLE_FOLDER / f"{name}-float.tflite").write_bytes(convert(model, None))
        (SAMPLE_FOLDER / f"{name}.tflite").write_bytes(convert(model, windows[:1000]))


if __name__ == "__main__":
    main()
