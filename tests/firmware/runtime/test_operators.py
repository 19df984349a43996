"""Every operator, in the emulated image, against TensorFlow Lite Micro."""

from itertools import product

import numpy as np
import pytest
from scipy.special import ndtr

from firmware.compiler.model import OPERATORS, compile_model
from firmware.targets import DEFAULT_TARGET
from models.graph import read_graph
from tests.firmware.runtime.cases import (
    activations,
    arithmetic,
    reductions,
    shapes,
)
from tests.firmware.runtime.cases.case import Case, write_case
from tests.firmware.runtime.cases.catalogue import CASES, INTRICATE
from tests.firmware.runtime.oracle import (
    assert_outputs_agree,
    assert_same_as_tflm,
    emulated_outputs,
    emulated_runs,
    litert_runs,
    noise,
    tflm_outputs,
    tflm_runs,
)
from tests.models.builder import VALID

DTYPES = ("int8", "float32")
# LiteRT's reference kernels judge these.
NOT_IN_TFLM = {
    *product(
        (activations.other_relus, shapes.tile, activations.gelu, arithmetic.plain_select), DTYPES
    ),
    *product((reductions.reduce_extremes, shapes.resize_bilinear), ["int16"]),
    *product([activations.exponential_and_logarithm], ["int8", "int16"]),
}


def check_seeds(path, add_layers, dtype, seeds):
    """Returns the distinct values of the outputs."""
    oracle = litert_runs if (add_layers, dtype) in NOT_IN_TFLM else tflm_runs
    # The last bit of LiteRT's int16 table follows the C library's float32 exponential.
    steps = int((add_layers, dtype) == (activations.exponential_and_logarithm, "int16"))
    distinct = set()
    for seed in seeds:
        write_case(path, add_layers, dtype, seed)
        inputs = noise(path, np.random.default_rng(seed), 6 if read_graph(path).stateful else 2)
        runs = emulated_runs(path, inputs)
        distinct.update(
            assert_outputs_agree(runs, oracle(path, inputs), f"seed {seed}", steps).flat
        )
    return distinct


@pytest.mark.parametrize(("add_layers", "dtype"), CASES)
def test_operator_matches_tflm(tmp_path, add_layers, dtype):
    count = 3 if add_layers in INTRICATE else 1
    check_seeds(tmp_path / "model.tflite", add_layers, dtype, range(count))


@pytest.mark.slow
@pytest.mark.parametrize(("add_layers", "dtype"), CASES)
def test_operator_matches_tflm_on_many_more_shapes(tmp_path, add_layers, dtype):
    count = 27 if add_layers in INTRICATE else 4
    distinct = check_seeds(tmp_path / "model.tflite", add_layers, dtype, range(3, 3 + count))
    assert len(distinct) > 8, "saturated outputs would agree whatever the kernel did"


def test_the_cases_reach_every_operator_and_every_source_file(tmp_path):
    kinds, sources = set(), set()
    for add_layers, dtype in CASES:
        for seed in range(6 if add_layers in (*INTRICATE, shapes.pad) else 1):
            graph = read_graph(write_case(tmp_path / "model.tflite", add_layers, dtype, seed))
            kinds.update(operator.kind for operator in graph.operators)
            sources.update(compile_model(graph).sources)
    runtime = DEFAULT_TARGET.elf_path.parent.parent / "runtime"
    assert set(OPERATORS) - kinds == set()
    assert sources ^ {source.stem for source in runtime.glob("*.c")} == set()


def test_float_input_saturates_when_quantised_to_uint8(tmp_path):
    case = Case(0, "float32")
    source = case.tensor([1, 8], "float32")
    case.operator("QUANTIZE", [source], case.tensor([1, 8], "uint8", 0.5, 100))
    values = np.float32([[0, 0.25, -0.25, 0.2, 77.5, -50, 1e30, -np.inf]])
    outputs = emulated_outputs(case.write(tmp_path / "model.tflite"), values)
    assert outputs.tolist() == [[100, 101, 99, 100, 255, 0, 255, 0]]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("length", "dilation"), [(16, 2), (13, 4), (3, 5)])
def test_dilated_conv1d_with_an_open_batch_equals_a_dilated_filter(
    tmp_path, dtype, length, dilation
):
    def start():
        case = Case(length, dtype)
        source = case.flowing([1, 1, length, 3], (0.05, 17))
        operands, scaling = case.weighted(0.05, [4, 1, 3, 3], 0)
        return case, source, operands, scaling, case.flowing([1, 1, length, 4], scaling)

    strides = {"strideH": 1, "strideW": 1}
    case, source, operands, _, output = start()
    case.operator(
        "CONV_2D", [source, *operands], output, "Conv2D", dilationWFactor=dilation, **strides
    )
    direct = case.write(tmp_path / "direct.tflite")

    case, source, operands, scaling, output = start()
    extra, block = -length % dilation, case.integers([1, dilation])
    phase = (length + extra) // dilation
    paddings = case.integers([[0, 0], [dilation, dilation + extra]])
    batch = case.flowing([dilation, 1, phase + 2, 3], (0.05, 17))
    case.operator("SPACE_TO_BATCH_ND", [source, block, paddings], batch)
    filtered = case.flowing([dilation, 1, phase, 4], scaling)
    case.operator("CONV_2D", [batch, *operands], filtered, "Conv2D", padding=VALID, **strides)
    case.operator(
        "BATCH_TO_SPACE_ND", [filtered, block, case.integers([[0, 0], [0, extra]])], output
    )
    case.leave_batch_open()
    converted = case.write(tmp_path / "converted.tflite")

    inputs = noise(direct, np.random.default_rng(0), 2)
    np.testing.assert_allclose(
        emulated_outputs(converted, inputs), tflm_outputs(direct, inputs), 1e-5
    )


@pytest.mark.parametrize("scale_count", [1, 200])
@pytest.mark.parametrize("kind", ["FULLY_CONNECTED", "CONV_2D"])
def test_scales_are_combined_at_tflms_precision(tmp_path, kind, scale_count):
    """These biases put the sums on halves, where the last bits of the multiplier decide."""
    case, scales = Case(0, "int8"), np.float32([0.1234567, 0.0007654321, 1000]).tolist()
    pixel = [1, 1, 1] if kind == "CONV_2D" else [1]
    source = case.tensor([*pixel, 1], "int8", scales[0])
    weights = case.constant(np.ones((200, *pixel), np.int8), [scales[1]] * scale_count)
    halves = (np.arange(200) - 99.5) * scales[2] / (scales[0] * scales[1])
    biases = case.constant(halves.round().astype(np.int32), [scales[0] * scales[1]] * scale_count)
    output = case.tensor([*pixel, 200], "int8", scales[2])
    if kind == "CONV_2D":
        case.operator(kind, [source, weights, biases], output, "Conv2D", strideH=1, strideW=1)
    else:
        case.operator(kind, [source, weights, biases], output, "FullyConnected")
    inputs = np.arange(-40, 41, 5, dtype=np.int8).reshape(-1, 1)
    assert_same_as_tflm(case.write(tmp_path / "model.tflite"), inputs)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ADD", "SUB", "MUL"])
def test_every_pair_of_operands(tmp_path, kind):
    every_value = np.arange(-128, 128, dtype=np.int8)
    for seed in range(10):
        case = Case(seed, "int8")
        operands = [
            case.flowing([256, 1], case.scaling()),
            case.constant(every_value, *case.scaling()),
        ]
        case.operator(
            kind, operands, case.flowing([256, 256], case.scaling(0.2)), kind.capitalize()
        )
        assert_same_as_tflm(case.write(tmp_path / "model.tflite"), [every_value], f"seed {seed}")


def test_relu_scales_are_combined_at_tflms_precision(tmp_path):
    case = Case(0, "int8")
    source = case.tensor([1, 256], "int8", 0.11)  # In float32 the ratio would round the other way.
    case.operator("RELU", [source], case.tensor([1, 256], "int8", 0.1))
    assert_same_as_tflm(
        case.write(tmp_path / "model.tflite"), [np.arange(-128, 128, dtype=np.int8)]
    )


def test_relu6_rescales_where_tflm_would_not(tmp_path):
    case = Case(0, "int8")
    source = case.tensor([1, 4], "int8", 0.1, 3)
    case.operator("RELU6", [source], case.tensor([1, 4], "int8", 0.025, -128))
    outputs = emulated_outputs(case.write(tmp_path / "model.tflite"), np.int8([[-7, 3, 33, 100]]))
    assert outputs.tolist() == [[-128, -128, -128 + 120, -128 + 240]]


@pytest.mark.parametrize("stored", ["float16", "int8"])
def test_weights_behind_a_dequantize_are_expanded_on_the_pc(tmp_path, stored):
    case = Case(0, "float32")
    source = case.flowing([1, 2], ())
    weights = case.constant(
        np.array([[1, 2], [3, 4]], stored), [0.5, 2] if stored == "int8" else None
    )
    real = case.operator("DEQUANTIZE", [weights], case.flowing([2, 2], ()))
    case.operator("FULLY_CONNECTED", [source, real], case.flowing([1, 2], ()), "FullyConnected")
    outputs = emulated_outputs(case.write(tmp_path / "model.tflite"), np.float32([[1, 10]]))
    assert outputs.tolist() == [[10.5, 86] if stored == "int8" else [21, 43]]


def test_first_state_of_an_unrolled_layer_is_filled_in_on_the_pc(tmp_path):
    case = Case(0, "float32")
    source = case.flowing([1, 3], ())
    shape = case.operator("SHAPE", [source], case.tensor([2], "int32"), "Shape", outType=2)
    value = case.constant(np.array(2, np.float32))
    twos = case.operator("FILL", [shape, value], case.flowing([1, 1], ()))
    case.operator(
        "CONCATENATION", [twos, source], case.flowing([1, 6], ()), "Concatenation", axis=1
    )
    outputs = emulated_outputs(case.write(tmp_path / "model.tflite"), np.float32([[4, 5, 6]]))
    assert outputs.tolist() == [[2, 2, 2, 4, 5, 6]]


def test_token_outside_the_table_takes_its_nearest_row(tmp_path):
    case = Case(0, "float32")
    tokens, table = case.tensor([1, 3], "int32"), case.constant(np.float32([[10], [20], [30]]))
    case.operator("GATHER", [table, tokens], case.flowing([1, 3, 1], ()), "Gather")
    outputs = emulated_outputs(
        case.write(tmp_path / "model.tflite"), np.int32([[-5, 1, 2**31 - 1]])
    )
    assert outputs.tolist() == [[10, 20, 30]]


@pytest.mark.parametrize("rows", [1, 5])
def test_int16_sum_past_32_bits_is_exact(tmp_path, rows):
    case = Case(0, "int16")
    source = case.flowing([rows, 2000], (1, 0))
    weights = case.constant(np.full((3, 2000), -127, np.int8), 1)
    output = case.flowing([rows, 3], (2**19, 0))
    case.operator("FULLY_CONNECTED", [source, weights], output, "FullyConnected")
    inputs = np.full((1, rows, 2000), -(2**15), np.int16)
    outputs = emulated_outputs(case.write(tmp_path / "model.tflite"), inputs)
    assert outputs.tolist() == [[2000 * 127 // 16] * 3 * rows]


@pytest.mark.parametrize(
    ("kind", "function"),
    [
        ("ELU", lambda x: np.where(x < 0, np.expm1(x), x)),
        ("GELU", lambda x: x * ndtr(x)),
        ("HARD_SWISH", lambda x: x * np.clip(x + 3, 0, 6) / 6),
        ("RSQRT", lambda x: np.abs(x) ** -0.5),
        ("SQRT", lambda x: np.abs(x) ** 0.5),
    ],
)
def test_int16_function_that_tflm_lacks_follows_its_formula(tmp_path, kind, function):
    case, scale = Case(0, "int16"), 2.0**-12
    source = case.flowing([1, 500], (scale, 0))
    case.operator(kind, [source], case.flowing([1, 500], (scale, 0)))
    inputs = np.linspace(2000 if "SQRT" in kind else -32000, 32000, 500).astype(np.int16)
    (outputs,) = emulated_outputs(case.write(tmp_path / "model.tflite"), [inputs])
    np.testing.assert_allclose(outputs, function(inputs * scale) / scale, atol=3)


def test_int8_square_root_rounds_to_the_nearest_step(tmp_path):
    case = Case(0, "int8")
    source = case.tensor([1, 5], "int8", 1, -100)
    case.operator("SQRT", [source], case.tensor([1, 5], "int8", 0.1, -128))
    outputs = emulated_outputs(
        case.write(tmp_path / "model.tflite"), np.int8([[-128, -100, -98, -91, 125]])
    )
    assert (outputs.astype(int) + 128).tolist() == [[0, 0, 14, 30, 150]]
