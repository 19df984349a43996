"""The MLPerf Tiny models in the emulated image, against TensorFlow Lite Micro."""

import csv

import numpy as np
import pytest
from scipy.ndimage import zoom

from models.flatbuffer import pack_model, unpack_model
from models.graph import read_graph, read_model_facts
from tests.firmware.runtime.oracle import (
    assert_same_as_tflm,
    emulated_outputs,
    emulated_runs,
    noise,
    tflm_outputs,
)

INT8_MODELS = ("ad01_int8", "kws_ref_model", "pretrainedResnet_quant", "vww_96_int8")


def first_layers(path, count, folder):
    model = unpack_model(path.read_bytes())
    graph = model.subgraphs[0]
    graph.operators = graph.operators[:count]
    graph.outputs = graph.operators[-1].outputs
    (folder / path.name).write_bytes(pack_model(model))
    return folder / path.name


def blotches(path, count):
    """Noise at many sizes of grain. White noise alone draws one answer from an image model."""
    random, inputs = np.random.default_rng(0), []
    for values in noise(path, random, count):
        grain = random.choice([1, 2, 4, 8, 16])
        coarse = values[(slice(None, None, grain),) * min(values.ndim, 2)].astype(float)
        smooth = zoom(coarse, np.divide(values.shape, coarse.shape), order=1)
        inputs.append(np.round(smooth * random.uniform(0.2, 1)).astype(np.int8))
    return inputs


@pytest.mark.parametrize("count", [2, pytest.param(8, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", INT8_MODELS)
def test_model_is_bit_exact_before_and_after_its_softmax(public_data, tmp_path, name, count):
    path = public_data / "models" / f"{name}.tflite"
    inputs = blotches(path, count)
    assert_same_as_tflm(path, inputs)
    if read_graph(path).operators[-1].kind == "SOFTMAX":
        logits = assert_same_as_tflm(first_layers(path, -1, tmp_path), inputs)
        assert len(np.unique(logits, axis=0)) > count / 2


@pytest.mark.slow
@pytest.mark.parametrize("name", INT8_MODELS)
def test_every_layer_is_bit_exact(public_data, tmp_path, name):
    path = public_data / "models" / f"{name}.tflite"
    for count in range(1, len(read_graph(path).operators)):
        assert_same_as_tflm(
            first_layers(path, count, tmp_path), blotches(path, 1), f"layer {count}"
        )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ad01_fp32", "pretrainedResnet", "vww_96_float"])
def test_float_model_agrees(public_data, name):
    path = public_data / "models" / f"{name}.tflite"
    assert_same_as_tflm(path, noise(path, np.random.default_rng(0), 1))


@pytest.mark.slow
def test_keyword_spotting_equals_tflm_which_gets_901_right(public_data):
    """Every fifth input is emulated here. The test of `measure` runs them all."""
    path, folder = public_data / "models/kws_ref_model.tflite", public_data / "datasets/kws01"
    rows = list(csv.reader((folder / "y_labels.csv").read_text().splitlines()))
    inputs = [np.fromfile(folder / name, np.int8) for name, _, _ in rows]
    outputs = tflm_outputs(path, inputs)
    assert np.array_equal(emulated_outputs(path, inputs[::5]), outputs[::5])
    assert np.sum(outputs.argmax(axis=1) == [int(label) for _, _, label in rows]) == 901


def test_board_stamps_each_layer_of_the_model(public_data):
    path = public_data / "models/kws_ref_model.tflite"
    (run,) = emulated_runs(path, blotches(path, 1))
    layers = read_model_facts(path).layers
    assert len(run.layer_cycles) == len(layers) == 13
    for layer, instructions in zip(layers, run.layer_cycles, strict=True):
        assert instructions > layer.macs / 2  # No instruction does more than two.
        assert (instructions < 200) == (layer.operator == "RESHAPE")
