"""Real models from public projects, in the emulated image, against TensorFlow Lite Micro."""

import numpy as np
import pytest

from models.graph import read_model_facts
from tests.firmware.runtime.oracle import ROOMIEST, assert_same_as_tflm, noise

QUICK = ("hello_world_int8", "keyword_svdf", "lstm_unrolled", "mnist_lstm_int8", "voice_activity")
OTHERS = (
    *("audio_example", "cifar10_float", "cifar10_int16", "dtln", "fingerprint"),
    *("hello_world_float", "image_example", "keywords_mobilenetv2", "lenet_log_softmax"),
    *("magic_wand_float", "magic_wand_int8", "mcunet_detection", "mcunet_vww", "micro_kws_float"),
    *("micro_kws_int8", "micro_speech", "micro_speech_lstm", "mnist_lstm_float", "okay_nabu_v1"),
    *("okay_nabu_v2", "on_off_tenet", "people_counter", "person_detect", "rnnoise"),
    *("rock_paper_scissors", "text_class"),
)


@pytest.mark.parametrize(
    "name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)]
)
def test_model_equals_tflm(public_data, name):
    path = public_data / "users-models" / f"{name}.tflite"
    facts = read_model_facts(path)
    streams = facts.stateful and facts.macs < 100_000  # Their memory spans many inferences.
    inputs = noise(path, np.random.default_rng(0), 60 if streams else 2 if facts.stateful else 1)
    if name == "text_class":  # Its inputs are the numbers of words.
        inputs = np.abs(100 * inputs)
    assert_same_as_tflm(path, inputs, target=ROOMIEST)
