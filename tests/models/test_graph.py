import hashlib

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import BuiltinOperator

from core.errors import InputError
from core.workload import TensorFacts
from models.graph import read_graph, read_model_facts
from tests.firmware.runtime.cases.case import Case
from tests.firmware.runtime.cases.catalogue import CASES
from tests.models.builder import ModelBuilder, write_classifier, write_unsupported

SHAPE_IS_ALWAYS_STATED = {
    getattr(BuiltinOperator, kind)
    for kind in ("EMBEDDING_LOOKUP", "READ_VARIABLE", "SHAPE", "SVDF")
}


def test_facts_of_a_small_model(tmp_path):
    path = write_classifier(tmp_path / "门锁 v2.tflite", 16, 3, hidden=(8,))
    facts = read_model_facts(path)
    assert (facts.name, facts.sha256) == ("门锁 v2", hashlib.sha256(path.read_bytes()).hexdigest())
    assert facts.input == TensorFacts((16,), "int8", 1 / 64, 0)
    assert facts.output == TensorFacts((3,), "int8", 1 / 256, -128)
    assert [(layer.operator, layer.macs) for layer in facts.layers] == [
        ("FULLY_CONNECTED", 16 * 8),
        ("FULLY_CONNECTED", 8 * 3),
        ("SOFTMAX", 0),
    ]
    assert facts.macs == 152


@pytest.mark.parametrize(
    ("name", "macs"),
    [
        ("ad01_int8", 264_192),
        ("kws_ref_model", 2_656_768),
        ("pretrainedResnet_quant", 12_501_632),
        ("vww_96_int8", 7_489_664),
    ],
)
def test_macs_of_the_mlperf_models(public_data, name, macs):
    assert read_model_facts(public_data / "models" / f"{name}.tflite").macs == macs


def test_any_operator_can_be_read(tmp_path):
    assert read_model_facts(write_unsupported(tmp_path / "m.tflite")).layers[0].operator == "CUMSUM"


def test_macs_of_a_recurrent_model_are_unknown_not_zero(tmp_path):
    model = ModelBuilder()
    source, output = model.tensor([1, 5, 4], "float32"), model.tensor([1, 5, 4], "float32")
    model.operator("BIDIRECTIONAL_SEQUENCE_LSTM", [source], output)
    assert read_model_facts(model.write(tmp_path / "m.tflite")).macs is None


def test_dense_layer_over_a_sequence_counts_every_step(tmp_path):
    """Keras works out the rows at run time, and the file says that there is one."""
    model = ModelBuilder()

    def integers(values):
        return model.constant(np.array(values, np.int32))

    def shape_operator(kind, inputs, shape, options, **fields):
        return model.operator(kind, inputs, model.tensor(shape, "int32"), options, **fields)

    source = model.tensor([1, 10, 6], "float32")
    shape = shape_operator("SHAPE", [source], [3], "Shape")
    leading = shape_operator("GATHER", [shape, integers([0, 1])], [2], "Gather")
    rows = shape_operator("REDUCE_PROD", [leading, integers([0])], [], "Reducer")
    flat_shape = shape_operator("PACK", [rows, integers(6)], [2], "Pack", valuesCount=2)
    flat = model.operator("RESHAPE", [source, flat_shape], model.tensor([1, 1], "float32"))
    weights = model.constant(np.ones((8, 6), np.float32))
    dense = model.tensor([1, 8], "float32")
    model.operator("FULLY_CONNECTED", [flat, weights], dense, "FullyConnected")
    model.operator("RESHAPE", [dense, integers([-1, 10, 8])], model.tensor([1, 10, 8], "float32"))
    model.leave_batch_open()
    assert read_model_facts(model.write(tmp_path / "m.tflite")).macs == 10 * 6 * 8


def test_every_input_and_output_is_listed_in_order(tmp_path):
    model = ModelBuilder()
    sources = [model.tensor([1, 4], "float32"), model.tensor([1, 2, 3], "int16", 0.5)]
    outputs = [
        model.operator("RELU", [sources[1]], model.tensor([1, 2, 3], "int16", 0.25)),
        model.operator("CAST", [sources[0]], model.tensor([1, 4], "int32")),
    ]
    facts = read_model_facts(model.write(tmp_path / "m.tflite", sources, outputs))
    assert facts.inputs == (TensorFacts((4,), "float32"), TensorFacts((2, 3), "int16", 0.5))
    assert facts.outputs == (TensorFacts((2, 3), "int16", 0.25), TensorFacts((4,), "int32"))
    assert not facts.stateful


def test_input_of_another_type_is_refused(tmp_path):
    model = ModelBuilder()
    source = model.tensor([1, 4], "float16")
    model.operator("CAST", [source], model.tensor([1, 4], "float32"))
    with pytest.raises(InputError, match=r"input of .* is float16"):
        read_model_facts(model.write(tmp_path / "m.tflite"))


def test_layer_gives_its_shapes_and_its_share_of_zero_weights(tmp_path):
    dense, softmax = read_model_facts(write_classifier(tmp_path / "m.tflite", 16, 3)).layers
    assert (dense.input_shape, dense.output_shape) == ((16,), (3,))
    assert (dense.weights, dense.sparsity) == (48, 45 / 48)
    assert (softmax.weights, softmax.sparsity) == (None, None)


@pytest.mark.parametrize(
    ("name", "macs"),
    [
        ("mnist_lstm_int8", 28 * 4 * 20 * (28 + 20) + 560 * 10),
        ("voice_activity", None),
        ("keyword_svdf", None),
    ],
)
def test_models_that_keep_state(public_data, name, macs):
    facts = read_model_facts(public_data / "users-models" / f"{name}.tflite")
    assert facts.stateful
    assert facts.macs == macs if macs else facts.macs > 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "Keras"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<html>404</html>", "not a TensorFlow Lite model"),
        (b"\x1c\0\0\0TFL3" + bytes(200), "damaged"),
        (b"\xff\xff\xff\xffTFL3" + b"\xff" * 200, "damaged"),
    ],
)
def test_foreign_file_is_named_for_what_it_is(tmp_path, content, cause):
    (tmp_path / "m.tflite").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_graph(tmp_path / "m.tflite")


def test_missing_file_and_folder(tmp_path):
    for path in (tmp_path / "absent.tflite", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read_graph(path)


def test_file_cut_short_anywhere_is_refused(tmp_path):
    path = write_classifier(tmp_path / "m.tflite", hidden=(8,))
    content = path.read_bytes()
    for length in range(8, len(content) - 4, 7):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="damaged or incomplete"):
            read_graph(path)


@pytest.mark.parametrize("add_layers", [case for case, dtype in CASES if dtype == "float32"])
def test_open_lengths_are_worked_out(tmp_path, add_layers):
    def shapes(path):
        return [tensor.shape for op in read_graph(path).operators for tensor in op.outputs]

    case = Case(3, "float32")
    add_layers(case)
    stated = shapes(case.write(tmp_path / "fixed.tflite", case.inputs, case.outputs))
    for operator in case.graph.operators:
        kind = case.model.operatorCodes[operator.opcodeIndex].builtinCode
        for tensor in (case.graph.tensors[index] for index in operator.outputs):
            if kind not in SHAPE_IS_ALWAYS_STATED:
                tensor.shapeSignature, tensor.shape = (
                    [-1] * len(tensor.shape),
                    [1] * len(tensor.shape),
                )
    assert shapes(case.write(tmp_path / "open.tflite", case.inputs, case.outputs)) == stated
