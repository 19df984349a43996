"""ONNX Runtime is the oracle, on other inputs than those of the converter's own check."""

import numpy as np
import onnxruntime
import pytest
from onnxruntime import quantization

from core.errors import InputError
from firmware.compiler.model import compile_model
from models.formats.loading import load_model
from models.graph import read_graph
from models.host import HostModel
from models.quantization import dequantize, quantize
from tests.models.formats.onnx_files import write_onnx


def floats(*values):
    return np.array(values, np.float32)


def kinds(model):
    return [operator.kind for operator in read_graph(model.path).operators]


UINT8 = quantization.QuantType.QUInt8
IMAGE = ("N", 3, 9, 8)
NORM = {"g": (4,), "s": (4,), "m": (4,), "v": floats(1, 2, 0.5, 3)}
CNN = (
    "a = Conv<pads=[1,1,1,1]>(x, w, b) n = BatchNormalization(a, g, s, m, v) r = Relu(n) "
    "p = MaxPool<kernel_shape=[2,2], strides=[2,2]>(r) f = Flatten(p) "
    "d = Gemm<transB=1>(f, k, c) y = Softmax(d)",
    {"w": (4, 3, 3, 3), "b": (4,), "k": (5, 64), "c": (5,), **NORM},
)
RESIDUAL = (
    "a = Conv<strides=[2,2], pads=[1,1,1,1]>(x, w) r = Clip(a, low, high) "
    "d = Conv<group=4, pads=[1,1,1,1]>(r, e) s = Add(d, r) t = Relu(s) j = Concat<axis=1>(t, r) "
    "p = GlobalAveragePool(j) f = Flatten(p) y = Gemm<transB=1>(f, k)",
    {
        "w": (4, 3, 3, 3),
        "e": (4, 1, 3, 3),
        "k": (6, 8),
        "low": np.float32(0),
        "high": np.float32(6),
    },
)
CONV = "a = Conv(x, w) "
W = {"w": (4, 3, 2, 2)}
CASES = {
    "cnn": (IMAGE, *CNN),
    "residual": (IMAGE, *RESIDUAL),
    "one dimension": (
        (1, 3, 20),
        "a = Conv<dilations=[2], pads=[4,0]>(x, w) t = Tanh(a) "
        "p = AveragePool<kernel_shape=[2], strides=[2]>(t) f = Flatten(p) y = MatMul(f, k)",
        {"w": (4, 3, 3), "k": (40, 2)},
    ),
    "view by the batch": (
        IMAGE,
        CONV + "s = Shape(a) n = Gather(s, zero) t = Concat<axis=0>(n, rest) y = Reshape(a, t)",
        {**W, "zero": [0], "rest": [-1]},
    ),
    "dense then norm": (
        (1, 6),
        "a = Gemm<transB=1, alpha=0.5>(x, k) n = BatchNormalization(a, g, s, m, v) y = Sigmoid(n)",
        {"k": (4, 6), **NORM},
    ),
    "norm after relu": (
        IMAGE,
        CONV + "r = Relu(a) y = BatchNormalization(r, g, s, m, v)",
        W | NORM,
    ),
    "relu beside a reader": (
        IMAGE,
        CONV + "i = Flatten(a) r = Relu(i) j = Flatten(a) y = Sub(r, j)",
        W,
    ),
    "channels last": (
        (1, 8, 8, 3),
        't = Transpose<perm=[0,3,1,2]>(x) a = Conv<auto_pad="SAME_LOWER">(t, w) '
        "y = Transpose<perm=[0,2,3,1]>(a)",
        W,
    ),
    "depth multiplier": (IMAGE, "y = Conv<group=3>(x, w)", {"w": (6, 1, 3, 3)}),
    "padded maximum": (
        IMAGE,
        "y = MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(x)",
        {},
    ),
    "ceiling": (IMAGE, "y = MaxPool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1>(x)", {}),
    "average of zeros": (
        IMAGE,
        "y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad=1>(x)",
        {},
    ),
    "average inside": (IMAGE, "y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)", {}),
    "squeeze and excite": (
        IMAGE,
        CONV + "m = ReduceMean<axes=[2,3]>(a) h = HardSigmoid(m) e = Mul(a, h) y = HardSwish(e)",
        W,
    ),
    "maximum over time": (IMAGE, CONV + "y = ReduceMax<axes=[2], keepdims=0>(a)", W),
    "normalised input": (
        IMAGE,
        "c = Sub(x, m) d = Div(c, s) y = LeakyRelu(d)",
        {"m": (3, 1, 1), "s": floats(2)},
    ),
    "cast": (IMAGE, "c = Cast<to=1>(x) y = Relu(c)", {}),
    "prelu": (IMAGE, CONV + "y = PRelu(a, p)", {**W, "p": (4, 1, 1)}),
    "softmax of pixels": (IMAGE, CONV + "y = Softmax<axis=1>(a)", W),
    "split": (IMAGE, CONV + "l, r = Split<axis=1>(a) e = Elu(r) y = Mul(l, e)", W),
    "slice": (
        IMAGE,
        CONV + "y = Slice(a, b, e, n, s)",
        {**W, "b": [-5], "e": [99], "n": [2], "s": [2]},
    ),
    "last step": (IMAGE, CONV + "y = Gather<axis=3>(a, i)", {**W, "i": np.int64(-1)}),
    "pad": (
        IMAGE,
        CONV + "y = Pad(a, p, v)",
        {**W, "p": [0, 1, 0, 2, 0, 0, 1, 0], "v": np.float32(2)},
    ),
    "upsample": (IMAGE, CONV + 'y = Resize<mode="linear">(a, , s)', {**W, "s": floats(1, 1, 2, 2)}),
    "transposed": (
        IMAGE,
        "y = ConvTranspose<strides=[2,2], pads=[1,1,1,1], output_padding=[1,1]>(x, w, b)",
        {"w": (3, 2, 3, 3), "b": (2,)},
    ),
    "dense over a sequence": (
        (1, 3, 7),
        "a = Conv(x, w) t = Transpose<perm=[0,2,1]>(a) d = MatMul(t, k) y = LogSoftmax(d)",
        {"w": (4, 3, 2), "k": (4, 5)},
    ),
}


def original_output(path, values):
    options = onnxruntime.SessionOptions()  # Its fused int8 kernels saturate on some processors.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options).run(None, {"x": values})[0].ravel()


@pytest.mark.parametrize("name", CASES)
def test_a_float_model_gives_what_onnx_runtime_gives(tmp_path, name):
    shape, body, weights = CASES[name]
    path = write_onnx(tmp_path / "model.onnx", shape, body, **weights)
    values = np.random.default_rng(9).normal(size=(1, *shape[1:])).astype(np.float32)
    (found,) = HostModel(load_model(path).path).run((values,))
    assert found == pytest.approx(original_output(path, values), abs=1e-5)


def test_layers_are_fused_and_only_the_input_is_transposed(tmp_path):
    model = load_model(write_onnx(tmp_path / "cnn.onnx", IMAGE, CNN[0], **CNN[1]))
    assert kinds(model) == [
        *("TRANSPOSE", "CONV_2D", "MAX_POOL_2D", "RESHAPE", "FULLY_CONNECTED", "SOFTMAX")
    ]
    assert (model.facts.input.shape, model.facts.source_name) == ((3, 9, 8), "cnn.onnx")


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, inputs):
        self.feeds = ({"x": values} for values in inputs)

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize(
    ("network", "options"),
    [
        (CNN, {"per_channel": True}),
        (RESIDUAL, {"per_channel": True}),
        (RESIDUAL, {"activation_type": UINT8}),
        (RESIDUAL, {"activation_type": UINT8, "weight_type": UINT8}),
        (RESIDUAL, {"extra_options": {"AddQDQPairToWeight": True, "ActivationSymmetric": True}}),
    ],
)
def test_a_qdq_model_becomes_an_int8_model(tmp_path, network, options):
    source = write_onnx(tmp_path / "float.onnx", IMAGE, network[0], **network[1])
    inputs = np.random.default_rng(9).normal(size=(20, 1, *IMAGE[1:])).astype(np.float32)
    quantization.quant_pre_process(source, source, skip_symbolic_shape=True)
    quantization.quantize_static(source, tmp_path / "qdq.onnx", Calibration(inputs), **options)
    model = load_model(tmp_path / "qdq.onnx")
    assert "DEQUANTIZE" not in kinds(model)
    assert compile_model(read_graph(model.path)).blob
    host, facts = HostModel(model.path), model.facts
    for values in inputs[:5]:
        found = dequantize(host.run((quantize(values, facts.input)[0],))[0], facts.output)
        wanted = original_output(tmp_path / "qdq.onnx", values)
        assert found == pytest.approx(wanted, abs=3.01 * facts.output.scale)


def between_marks(operator, output_scale):
    return (
        "a = QuantizeLinear(x, s, z) b = DequantizeLinear(a, s, z) "
        f"{operator} d = QuantizeLinear(c, t, z) y = DequantizeLinear(d, t, z)",
        {"s": np.float32(0.05), "t": np.float32(output_scale), "z": np.int8(0)},
    )


@pytest.mark.parametrize(
    ("operator", "output_scale"),
    [("c = Softmax(b)", 0.0005), ("c = AveragePool<kernel_shape=[8]>(b)", 0.005)],
)
def test_an_output_in_finer_steps_than_the_int8_kernel_gives_keeps_them(
    tmp_path, operator, output_scale
):
    body, weights = between_marks(operator, output_scale)
    path = write_onnx(tmp_path / "qdq.onnx", (1, 2, 60), body, **weights)
    model = load_model(path)
    values = np.random.default_rng(9).normal(size=(1, 2, 60)).astype(np.float32)
    (codes,) = HostModel(model.path).run((quantize(values, model.facts.input)[0],))
    wanted = original_output(path, values)
    assert dequantize(codes, model.facts.output) == pytest.approx(wanted, abs=1.01 * output_scale)


def test_a_quantised_conversion_that_is_wrong_in_few_values_is_refused(tmp_path):
    """Only one row in 3,000 is taken from the wrong place: under 3 % of the outputs' spread."""
    resize = 'c = Resize<coordinate_transformation_mode="align_corners">(b, , , n)'
    body, weights = between_marks(resize, 0.05)
    path = write_onnx(tmp_path / "qdq.onnx", (1, 1, 2, 9), body, **weights, n=[1, 1, 3001, 9])
    with pytest.raises(InputError, match="gives other outputs than the original"):
        load_model(path)


@pytest.mark.parametrize(
    ("shape", "body", "weights", "cause"),
    [
        (IMAGE, "e = Erf(x) y = Sin(e)", {}, "not supported: Erf, Sin"),
        ((1, 4, 5, 5), "y = Conv<group=2>(x, w)", {"w": (4, 2, 1, 1)}, "Conv in 2 groups"),
        ((1, "T", 3), "y = Relu(x)", {}, "axis of open length"),
        ((1, 4), "y = Gemm(x, k)", {"k": np.ones((4, 2), np.int8)}, "ONNX Runtime does not accept"),
        # TensorFlow Lite rounds the other way here, which only the comparison finds.
        (
            IMAGE,
            'y = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="ceil">(x, , s)',
            {"s": floats(1, 1, 2, 2)},
            "gives other outputs than the original",
        ),
    ],
)
def test_what_cannot_be_converted_is_refused_with_its_cause(tmp_path, shape, body, weights, cause):
    with pytest.raises(InputError, match=cause):
        load_model(write_onnx(tmp_path / "model.onnx", shape, body, **weights))


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    path = write_onnx(tmp_path / "cnn.onnx", IMAGE, CNN[0], **CNN[1])
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(InputError, match="not an ONNX file that can be read"):
        load_model(path)


def test_a_real_network_with_batch_norms(public_data):
    path = public_data / "users-models" / "cifar10.onnx"
    values = np.random.default_rng(9).random((1, 3, 32, 32), np.float32)
    wanted = onnxruntime.InferenceSession(path).run(None, {"modelInput": values})[0].ravel()
    assert HostModel(load_model(path).path).run((values,))[0] == pytest.approx(wanted, abs=1e-5)
