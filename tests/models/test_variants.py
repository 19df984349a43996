import numpy as np
import pytest

from core.errors import InputError
from core.progress import ignore_progress
from models.convert import convert_model
from models.datasets.calibration import CalibrationSet
from models.formats.loading import load_model
from models.graph import read_graph
from models.host import HostModel, Kernels
from models.quantization import dequantize, quantize
from models.variants import float_layers, float_variant, quantized_variant
from tests.models.builder import ModelBuilder, write_classifier

# The library's warnings would reach the terminal.
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
INPUTS = np.random.default_rng(0).random((8, 16), np.float32)


def write_dense(path, weights, bias, weight_scale=None):
    """With an EXPAND_DIMS in front, as Keras puts before a Conv1D."""
    model = ModelBuilder()
    source, axis = model.tensor((1, 16), "float32"), model.constant(np.array(0, np.int32))
    wide = model.operator("EXPAND_DIMS", (source, axis), model.tensor((1, 1, 16), "float32"))
    operands = (wide, model.constant(weights, weight_scale), model.constant(np.float32(bias)))
    model.operator(
        "FULLY_CONNECTED", operands, model.tensor((1, len(bias)), "float32"), "FullyConnected"
    )
    return load_model(model.write(path))


def quantized(model, precision):
    calibration = CalibrationSet([(each,) for each in INPUTS], ("first", "second"), "eight inputs")
    return quantized_variant(model, precision, calibration, ignore_progress)


def real_outputs(model):
    host, facts = HostModel(model.path, Kernels.REFERENCE), model.facts
    outputs = [host.run((quantize(each, facts.input)[0],))[0] for each in INPUTS]
    return dequantize(np.array(outputs), facts.output)


@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_a_variant_is_all_integers_and_close_to_the_float_model(tmp_path, precision):
    weights = np.random.default_rng(1).normal(0, 0.25, (3, 16)).astype(np.float32)
    model = write_dense(tmp_path / "net.tflite", weights, [0.5, -1, 0])
    variant = quantized(model, precision)
    assert {op.outputs[0].dtype for op in read_graph(variant.path).operators} == {precision}
    assert real_outputs(variant) == pytest.approx(INPUTS @ weights.T + [0.5, -1, 0], abs=0.03)
    facts = variant.facts
    assert (facts.name, facts.source_sha256) == (f"net-{precision}", model.facts.sha256)
    assert facts.calibration_inputs == ("first", "second")


@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_a_large_bias_beside_tiny_weights_is_not_clipped(tmp_path, precision):
    weights = np.outer([1e-9, 1e-4, 0.1], np.ones(16)).astype(np.float32)
    variant = quantized(write_dense(tmp_path / "net.tflite", weights, [2, 3, 0]), precision)
    assert real_outputs(variant) == pytest.approx(INPUTS @ weights.T + [2, 3, 0], abs=0.02)


@pytest.mark.parametrize(("precision", "left"), [("int8", []), ("int16", ["REDUCE_MAX"])])
def test_what_the_library_leaves_in_float_is_quantised_too(tmp_path, precision, left):
    model = ModelBuilder()
    source, axis = model.tensor((1, 16), "float32"), model.constant(np.array(1, np.int32))
    halves = [model.tensor((1, 8), "float32") for _ in range(2)]  # Nothing reads the second.
    model.operator("SPLIT", (axis, source), halves, "Split", numSplits=2)
    bent = model.tensor((1, 8), "float32")
    model.operator("LEAKY_RELU", halves[:1], bent, "LeakyRelu", alpha=0.1)
    doubled = model.operator("ADD", (bent, bent), model.tensor((1, 8), "float32"), "Add")
    model.operator("REDUCE_MAX", (doubled, axis), model.tensor((1,), "float32"), "Reducer")
    variant = quantized(load_model(model.write(tmp_path / "net.tflite")), precision)
    assert (float_layers(variant), len(variant.facts.outputs)) == (left, 1)
    assert real_outputs(variant)[:, 0] == pytest.approx(2 * INPUTS[:, :8].max(axis=1), abs=0.02)


def test_the_range_of_calibration_holds_its_largest_value(tmp_path):
    model = load_model(write_classifier(tmp_path / "net.tflite", dtype="float32"))
    inputs = [(INPUTS[0],), (INPUTS[1] * 0 + 51,), (INPUTS[2],)]
    variant = quantized_variant(model, "int8", CalibrationSet(inputs, (), ""), ignore_progress)
    assert variant.facts.input.scale == pytest.approx(51 / 255)


def test_large_weights_stay_where_tflite_micro_finds_them(tmp_path):
    micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    model = load_model(
        write_classifier(tmp_path / "net.tflite", hidden=(600, 600), dtype="float32")
    )
    variant = quantized(model, "int8")
    values = quantize(INPUTS[:1], variant.facts.input)[0]
    oracle = micro.Interpreter.from_file(variant.path)
    oracle.set_input(values, 0)
    oracle.invoke()
    found = dequantize(oracle.get_output(0), variant.facts.output)
    assert found == pytest.approx(real_outputs(model)[:1], abs=0.02)


def test_dynamic_range_weights_are_widened_first(tmp_path):
    weights = np.random.default_rng(1).integers(-127, 128, (3, 16)).astype(np.int8)
    widened = float_variant(write_dense(tmp_path / "net.tflite", weights, [0, 0, 0], 0.01))
    assert real_outputs(widened) == pytest.approx(INPUTS @ weights.T * 0.01, abs=1e-5)


def test_convert_writes_a_variant_from_unlabelled_inputs(tmp_path):
    model, data = write_classifier(tmp_path / "net.tflite", dtype="float32"), tmp_path / "x.npy"
    np.save(data, INPUTS)
    facts = convert_model(model, tmp_path / "out.tflite", "int16", data)
    assert load_model(tmp_path / "out.tflite").facts.input.dtype == "int16"
    assert facts.calibration == "8 inputs from x.npy"
    for arguments, cause in (
        ((model, model, "int8", data), "is an input"),
        ((model, tmp_path / "b.tflite", "int8"), "--data"),
        ((model, tmp_path / "b.tflite", "int4", data), "int8 or int16"),
        ((tmp_path / "out.tflite", tmp_path / "b.tflite", "int8", data), "already quantised"),
    ):
        with pytest.raises(InputError, match=cause):
            convert_model(*arguments)
