import json

import numpy as np
import pytest

from core.errors import InputError
from models.datasets.loading import load_dataset
from models.formats.loading import load_model
from models.graph import read_graph
from models.host import HostModel, Kernels, is_streaming


@pytest.fixture(scope="module")
def keywords(public_data):
    model = load_model(public_data / "models" / "kws_ref_model.tflite")
    return model, load_dataset(public_data / "datasets" / "kws01", model.facts)


def test_the_delegate_gives_all_1000_outputs_of_sts_board(keywords, public_data):
    model, dataset = keywords
    log = public_data / "mlperf" / "v1.3" / "kws" / "accuracy" / "results.json"
    printed = {run["file"]: run["infer"]["results"] for run in json.loads(log.read_text())}
    on_board = np.rint(np.array([printed[name] for name in dataset.names]) * 256) - 128
    host = HostModel(model.path, Kernels.DELEGATE)
    on_host = [host.run(dataset.inputs(index))[0] for index in range(len(dataset))]
    assert len(on_host) == 1000
    assert np.array_equal(on_host, on_board)


def test_the_reference_kernels_are_the_nearer_to_tflite_micro(keywords):
    """Not always equal: LiteRT's fully connected layer rounds once, and TFLM's twice."""
    micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    model, dataset = keywords
    hosts = {kernels: HostModel(model.path, kernels) for kernels in Kernels}
    oracle, equal = micro.Interpreter.from_file(model.path), dict.fromkeys(Kernels, 0)
    for inputs in map(dataset.inputs, range(40)):
        oracle.set_input(inputs[0][None], 0)
        oracle.invoke()
        for kernels, host in hosts.items():
            equal[kernels] += np.array_equal(host.run(inputs)[0], oracle.get_output(0)[0])
    assert equal[Kernels.REFERENCE] >= 36 > equal[Kernels.DELEGATE]


def test_an_early_file_with_a_wrong_quantised_axis_runs(public_data):
    micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    path = public_data / "users-models" / "person_detect.tflite"
    picture = np.random.default_rng(0).integers(-128, 128, (1, 96, 96, 1), np.int8)
    oracle = micro.Interpreter.from_file(path)
    oracle.set_input(picture, 0)
    oracle.invoke()
    (scores,) = HostModel(path, Kernels.REFERENCE).run((picture,))
    assert scores.tolist() == oracle.get_output(0).ravel().tolist()


def test_a_model_that_would_crash_litert_is_refused(public_data):
    with pytest.raises(InputError, match="SVDF has an 8-bit state"):
        HostModel(public_data / "users-models" / "keyword_svdf.tflite")


@pytest.mark.parametrize(
    ("name", "streams"), [("mnist_lstm_float", False), ("dtln", True), ("voice_activity", True)]
)
def test_state_is_reset_unless_an_input_continues_a_stream(public_data, name, streams):
    model = load_model(public_data / "users-models" / f"{name}.tflite")
    tensor, host = model.facts.input, HostModel(model.path, Kernels.REFERENCE)
    noise = np.random.default_rng(0).random((40, *tensor.shape))
    inputs = [
        ((each if tensor.dtype == "float32" else each * 127).astype(tensor.dtype),)
        for each in noise
    ]

    def outputs(continues):
        return [
            host.run(each, continues and number > 0)[0].tolist()
            for number, each in enumerate(inputs)
        ]

    fresh = [HostModel(model.path, Kernels.REFERENCE).run(each)[0].tolist() for each in inputs]
    assert outputs(continues=True) != fresh
    assert outputs(continues=False) == fresh
    assert is_streaming(read_graph(model.path)) == streams
