"""What the compiler refuses, and how much RAM it plans."""

from pathlib import Path

import numpy as np
import pytest

from core.errors import InputError
from firmware.compiler.model import OPERATORS, compile_model
from firmware.compiler.refusals import NOT_IN_TFLM, ONLY_IN_TFLM
from models.graph import read_graph
from tests.firmware.runtime.cases import (
    networks,
)
from tests.firmware.runtime.cases.case import Case, write_case
from tests.firmware.runtime.cases.catalogue import CASES
from tests.firmware.runtime.oracle import started_board, tflm_outputs
from tests.models.builder import TANH, write_classifier, write_unsupported


def compiled(path):
    return compile_model(read_graph(path))


def test_operator_that_only_tflm_has_is_refused_with_a_pointer_to_it(tmp_path):
    path = write_unsupported(tmp_path / "model.tflite")
    with pytest.raises(InputError, match=r"uses CUMSUM, .*microjoule harness --runtime tflm"):
        compiled(path)
    assert tflm_outputs(path, np.ones((1, 16), np.int8))[0, -1] == 16 / 64 * 8


def test_advice_knows_which_operators_tflm_has():
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    library = next(Path(runtime.__file__).parent.glob("_runtime*")).read_bytes()
    known = {*OPERATORS, *ONLY_IN_TFLM, *NOT_IN_TFLM}
    missing = {kind for kind in known if f"Register_{kind}Ev".encode() not in library}
    assert missing == NOT_IN_TFLM
    assert ONLY_IN_TFLM.isdisjoint(OPERATORS)


@pytest.mark.parametrize(
    ("kinds", "advice"),
    [
        (("SIN", "POW"), "uses POW, SIN, .*Replace those layers"),
        (("SIN", "GELU"), "uses SIN, .*Replace those layers"),
        (("DENSIFY",), "uses DENSIFY, .*without the optimisation for sparsity"),
        (("WHILE", "SIN"), "uses SIN, WHILE, .*the Keras file itself"),
    ],
)
def test_all_unknown_operators_are_named_and_tflm_is_not_offered(tmp_path, kinds, advice):
    case = Case(0, "float32")
    source = case.flowing([1, 4], ())
    for kind in kinds:
        source = case.operator(kind, [source], case.flowing([1, 4], ()))
    with pytest.raises(InputError, match=advice) as refusal:
        compiled(case.write(tmp_path / "model.tflite"))
    assert "tflm" not in refusal.value.message.partition(" uses ")[2]


def write_convolution(path, dtype="int8", depth=4, weight_zero=0, width=5, **options):
    case = Case(0, dtype)
    source = case.flowing([1, 5, 5, 4], (0.1, 0))
    weights = case.constant(np.ones((2, 3, 3, depth), np.int8), 0.01, weight_zero)
    output = case.flowing([1, 5, width, 2], (0.1, 0))
    options = {"strideH": 1, "strideW": 1, **options}
    case.operator("CONV_2D", [source, weights], output, "Conv2D", **options)
    return case.write(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"depth": 3}, "weights of another depth"),
        ({"weight_zero": 3}, "zero point is not 0"),
        ({"width": 4}, r"\[1, 5, 4, 2\] where \[1, 5, 5, 2\]"),
        ({"fusedActivationFunction": TANH}, "fused TANH"),
        ({"strideW": 0}, "no valid window"),
    ],
)
def test_layer_that_the_kernels_would_get_wrong_is_refused(tmp_path, change, cause):
    with pytest.raises(InputError, match=rf"layer 1 \(CONV_2D\) .*{cause}.*microjoule harness"):
        compiled(write_convolution(tmp_path / "model.tflite", **change))


@pytest.mark.parametrize(("dtype", "cause"), [("float32", "dynamic-range"), ("uint8", "in uint8")])
def test_quantisation_that_tflm_rejects_too_is_sent_to_convert(tmp_path, dtype, cause):
    advice = rf"{cause}.*microjoule convert .* --quantize int8 --data PATH"
    with pytest.raises(InputError, match=advice) as refusal:
        compiled(write_convolution(tmp_path / "model.tflite", dtype))
    assert "microjoule harness" not in str(refusal.value)


def test_layers_out_of_order_are_refused(tmp_path):
    case = Case(0, "int8")
    networks.conv1d_and_flatten(case)
    operators = case.graph.operators
    operators[0], operators[1] = operators[1], operators[0]
    with pytest.raises(InputError, match="nothing has written"):
        compiled(case.write(tmp_path / "model.tflite"))


@pytest.mark.parametrize("rounds", [2, pytest.param(12, marks=pytest.mark.slow)])
def test_damaged_model_is_compiled_or_refused_but_never_crashes(tmp_path, rounds):
    random, path, refused = np.random.default_rng(0), tmp_path / "model.tflite", 0
    for add_layers, dtype in CASES:
        content = np.frombuffer(write_case(path, add_layers, dtype, 0).read_bytes(), np.uint8)
        for _ in range(rounds):
            damaged = content.copy()
            damaged[random.integers(len(content))] = random.choice([0, 1, 2, 9, 127, 128, 255])
            path.write_bytes(damaged.tobytes())
            try:
                compiled(path)
            except InputError:
                refused += 1
    assert refused > len(CASES) * rounds / 10


def test_chain_needs_only_its_two_largest_neighbours(tmp_path):
    model = compiled(write_classifier(tmp_path / "model.tflite", 100, 4, hidden=(40, 200, 8, 120)))
    assert model.activations_bytes == 40 + 200
    assert model.arena_bytes == 240 + 100
    assert model.sources == {"blob", "model", "dense_s8", "clamp", "softmax_s8"}


@pytest.mark.parametrize(
    ("name", "live_bytes"),
    [
        ("ad01_int8", 640 + 128),
        ("kws_ref_model", 2 * 25 * 5 * 64),
        ("pretrainedResnet_quant", 3 * 32 * 32 * 16),
        ("vww_96_int8", 48 * 48 * (8 + 16)),
    ],
)
def test_arena_is_within_4_percent_of_what_is_live_at_once(public_data, name, live_bytes):
    model = compiled(public_data / "models" / f"{name}.tflite")
    assert live_bytes <= model.activations_bytes <= 1.04 * live_bytes


def test_shape_only_layers_are_stamped_too(tmp_path):
    path = write_case(tmp_path / "model.tflite", networks.conv1d_and_flatten, "int8", 0)
    board, facts = started_board(path), compiled(path).facts
    board.load_input(np.zeros(facts.input.shape, np.int8))
    counts = board.run(1, 0).layer_cycles
    assert len(counts) == len(facts.layers) == 7
    assert facts.layers[counts.argmax()].operator == "CONV_2D"
