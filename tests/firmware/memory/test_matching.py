"""A memory file must describe the model that it is given with."""

import hashlib
from dataclasses import replace

import pytest

from core.errors import InputError
from core.workload import MemoryScope
from firmware.memory.matching import check_network
from firmware.memory.read import read_memory
from models.formats.loading import load_model
from tests.models.builder import write_classifier

# One dense layer of 400 inputs and 10 outputs: 4,000 weights and 10 biases of four bytes.
INT8_BYTES, FLOAT_BYTES, MACS = 4040, 16_040, 4010


def report(tmp_path, weights_bytes, macs, compression="none"):
    (tmp_path / "report.txt").write_text(
        f"compression : {compression}\nmacc : {macs:,}\nweights (ro) : {weights_bytes:,} B\n"
        "activations (rw) : 410 B\nram (total) : 410 B\n"
    )
    return tmp_path / "report.txt"


def checked(path, model_path, **facts):
    memory, model = read_memory(path), load_model(model_path)
    check_network(memory, path, replace(model, facts=replace(model.facts, **facts)))
    return memory


@pytest.mark.parametrize(
    ("dtype", "figures"),
    [
        ("int8", (INT8_BYTES, MACS)),
        ("float32", (FLOAT_BYTES, MACS)),
        ("float32", (5064, MACS, "medium")),
    ],
)
def test_the_models_own_report_is_taken(tmp_path, dtype, figures):
    model = write_classifier(tmp_path / "m.tflite", inputs=400, classes=10, dtype=dtype)
    memory = checked(report(tmp_path, *figures), model)
    assert (memory.weights_bytes, memory.scope) == (figures[0], MemoryScope.NETWORK)


@pytest.mark.parametrize(
    ("dtype", "figures", "cause"),
    [
        ("int8", (FLOAT_BYTES, MACS), "16,040 bytes of weights"),
        ("float32", (INT8_BYTES, MACS), "4,040 bytes of weights"),
        ("int8", (INT8_BYTES, 90_000), "90,000 MACs"),
    ],
)
def test_another_networks_report_is_refused(tmp_path, dtype, figures, cause):
    model = write_classifier(tmp_path / "m.tflite", inputs=400, classes=10, dtype=dtype)
    with pytest.raises(InputError, match=f"another network .* {cause}"):
        checked(report(tmp_path, *figures), model)


def test_the_signature_of_the_users_file_settles_it_wherever_it_stands(tmp_path):
    model = write_classifier(tmp_path / "m.tflite", inputs=400, classes=10)
    path = report(tmp_path, FLOAT_BYTES, MACS)
    path.write_text(path.read_text() + "\n" * 70_000 + hashlib.md5(model.read_bytes()).hexdigest())
    assert checked(path, model).weights_bytes == FLOAT_BYTES


def test_st_may_expand_the_weights_of_an_onnx_file(tmp_path):
    model = write_classifier(tmp_path / "m.tflite", inputs=400, classes=10)
    memory = checked(report(tmp_path, FLOAT_BYTES, MACS), model, source_name="fan.onnx")
    assert memory.weights_bytes == FLOAT_BYTES
    with pytest.raises(InputError, match=r"another network than fan\.onnx:"):
        checked(report(tmp_path, 2 * FLOAT_BYTES, MACS), model, source_name="fan.onnx")
