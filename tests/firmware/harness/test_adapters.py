"""Each adapter as `microjoule harness` writes it, run against a stand-in for its library."""

import hashlib
import re

import numpy as np
import pytest

from core.errors import InputError
from core.workload import TensorFacts
from firmware.compiler.refusals import ONLY_IN_TFLM
from firmware.drop_in import Runtime, harness_sources, write_harness
from firmware.image import read_program
from firmware.targets import DEFAULT_TARGET
from firmware.tflm_sources import resolver_method
from instruments.boards.board import NoModelError
from tests.firmware.emulated import emulated_board
from tests.firmware.harness.adapters import RUNTIMES, compile_in_project
from tests.firmware.harness.command import microjoule
from tests.models.builder import ModelBuilder
from tools.build_firmware import FIRMWARE, link


def write_model(path, dtype="int8", ends=1):
    """With two ends, it also keeps a variable."""
    model = ModelBuilder()
    source = model.tensor((1, 600), dtype, 0.5)
    squashed = model.operator("TANH", [source], model.tensor((1, 600), dtype, 0.5))
    result = model.operator("RESHAPE", [squashed], model.tensor((600,), dtype, 0.5))
    if ends == 1:
        return model.write(path)
    second = model.tensor((1, 3), "float32")
    handle = model.operator("VAR_HANDLE", [], model.tensor((), "resource"), "VarHandle")
    kept = model.operator("ASSIGN_VARIABLE", [handle, second], model.tensor((1,), "float32"))
    return model.write(path, (source, second), (result, kept))


def start(objects, out):
    return emulated_board(read_program(link(objects, DEFAULT_TARGET, FIRMWARE, out)).code)


def start_adapter(harness_objects, tmp_path, runtime, dtype, in_pool=True, ends=1):
    model = write_model(tmp_path / "m.tflite", dtype, ends) if runtime is Runtime.TFLM else None
    folder = write_harness(tmp_path, harness_sources(runtime, model, "fan"))
    adapter = folder.glob("mj_model*.c*")
    objects = compile_in_project(folder, adapter, runtime, dtype, in_pool, tmp_path, ends)
    return start(harness_objects + objects, tmp_path)


@pytest.mark.parametrize(
    ("dtype", "in_pool"),
    [("int8", True), ("uint8", False), ("int16", True), ("int32", True), ("float32", False)],
)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_an_adapter_describes_and_runs_its_model(
    harness_objects, tmp_path, runtime, dtype, in_pool
):
    board = start_adapter(harness_objects, tmp_path, runtime, dtype, in_pool)
    hello = board.handshake()
    quantized = dtype != "float32"
    assert hello.inputs == (TensorFacts((600,), dtype, *[0.5, -3][: 2 * quantized]),)
    assert hello.outputs == (TensorFacts((5,), dtype, *[0.25, 7][: 2 * quantized]),)
    assert hello.quantization_known

    values = np.random.default_rng(0).normal(0, 9000, 600).astype(np.int32).astype(dtype)
    board.load_input(values)
    run = board.run(3, 0)
    np.testing.assert_array_equal(run.output, values[:-6:-1], strict=True)
    assert len(run.layer_cycles) == 2
    assert run.layer_cycles[0] > run.layer_cycles[1] > 0
    assert not hello.stateful

    if runtime is Runtime.TFLM:
        expected = hashlib.sha256((tmp_path / "m.tflite").read_bytes()).hexdigest()
        assert (hello.facts.model_sha256, hello.activations_bytes) == (expected, 4096)
        assert run.layer_ids == ()
    else:
        own_bytes = 0 if in_pool else 605 * values.itemsize
        assert 0 <= hello.activations_bytes - (4096 + own_bytes) < 8  # With padding.
        assert hello.model_md5 == "00112233445566778899aabbccddeeff"
        assert (hello.weights_bytes, hello.macs, run.layer_ids) == (1234, 56789, (0, 2))


@pytest.mark.parametrize("in_pool", [True, False])
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_an_adapter_takes_several_tensors_and_resets_or_keeps_state(
    harness_objects, tmp_path, runtime, in_pool
):
    board = start_adapter(harness_objects, tmp_path, runtime, "int8", in_pool, ends=2)
    hello = board.handshake()
    assert hello.inputs == (TensorFacts((600,), "int8", 0.5, -3), TensorFacts((3,), "float32"))
    assert hello.outputs[1:] == (TensorFacts((1,), "float32"),)
    first = np.arange(600).astype(np.int8)
    board.load_input(first, np.array([0, 0, 0.5], np.float32))
    runs = [board.run(3, 0), board.run(2, 0, keep_state=True), board.run(1, 0)]
    assert all(run.outputs[0].tolist() == first[:-6:-1].tolist() for run in runs)
    # The legacy API has no call for a model's state.
    assert hello.stateful == (runtime is not Runtime.ST_LEGACY)
    assert [run.outputs[1][0] for run in runs] == [1.5, 3.5 if hello.stateful else 1.5, 1.5]


def test_the_legacy_api_gets_an_onnx_input_with_its_channels_last(harness_objects, tmp_path):
    board = start_adapter(harness_objects, tmp_path, Runtime.ST_LEGACY, "int16")
    board.handshake()
    board.load_input(np.arange(600, dtype=np.int16).reshape(3, 10, 20))
    assert board.run(1, 0).output.tolist() == [599, 399, 199, 598, 398]
    assert board._hello.outputs[0].channels == 5


@pytest.mark.parametrize("runtime", RUNTIMES[:2])
def test_another_tensor_type_is_refused_in_the_handshake(harness_objects, tmp_path, runtime):
    with pytest.raises(NoModelError, match="integers or float32"):
        start_adapter(harness_objects, tmp_path, runtime, "uint16").handshake()


def test_the_files_that_the_command_writes_are_all_that_a_project_needs(harness_objects, tmp_path):
    project = tmp_path / "我的 project"
    result = microjoule("harness", project, "--runtime", "st-ai", "--name", "fan")
    assert "mj_harness_run" in result.stdout
    folder = project / "microjoule"
    sources = list(folder.glob("*.c"))
    assert all(source.name in (folder / "CMakeLists.txt").read_text() for source in sources)
    objects = compile_in_project(folder, sources, Runtime.ST_AI, "int8", True, tmp_path)
    startup = [built for built in harness_objects if built.name.startswith("standalone.")]
    assert start(objects + startup, tmp_path).handshake().facts.runtime == "ST Edge AI, st-ai API"


def test_a_users_changes_are_replaced_only_by_force(tmp_path):
    sources = harness_sources(Runtime.TFLM, write_model(tmp_path / "m.tflite"))
    port = write_harness(tmp_path, sources) / "mj_port_stm32u5.c"
    write_harness(tmp_path, sources)
    port.write_text("my own pins")
    legacy = harness_sources(Runtime.ST_LEGACY)
    with pytest.raises(InputError, match=r"mj_port_stm32u5\.c.*overwrite"):
        write_harness(tmp_path, legacy)
    assert port.read_text() == "my own pins"
    assert port.with_name("mj_model_tflm.cpp").exists()
    folder = write_harness(tmp_path, legacy, overwrite=True)
    assert {path.name: path.read_text("utf-8") for path in folder.iterdir()} == legacy


def test_options_that_cannot_work_are_refused(tmp_path):
    with pytest.raises(InputError, match="needs --model"):
        harness_sources(Runtime.TFLM)
    with pytest.raises(InputError, match="no other takes it"):
        harness_sources(Runtime.ST_AI, write_model(tmp_path / "m.tflite"))
    with pytest.raises(InputError, match="not a name in C"):
        harness_sources(Runtime.ST_AI, network_name='a"b')
    with pytest.raises(InputError, match="only you can register"):
        resolver_method("CUSTOM MyFilter")


def test_operators_are_spelt_as_in_tflms_resolver():
    methods = {
        "DEPTHWISE_CONV_2D": "AddDepthwiseConv2D",
        "L2_NORMALIZATION": "AddL2Normalization",
        "BATCH_TO_SPACE_ND": "AddBatchToSpaceNd",
        "RELU6": "AddRelu6",
        "PADV2": "AddPadV2",
        "SELECT_V2": "AddSelectV2",
        "CUMSUM": "AddCumSum",
        "UNIDIRECTIONAL_SEQUENCE_LSTM": "AddUnidirectionalSequenceLSTM",
    }
    assert {kind: resolver_method(kind) for kind in methods} == methods


def test_every_operator_that_the_built_in_runtime_sends_to_tflm_can_be_registered():
    assert all(resolver_method(kind).startswith("Add") for kind in ONLY_IN_TFLM)


def test_a_dynamic_range_model_is_refused_for_tflm_with_advice(tmp_path):
    model = ModelBuilder()
    source = model.tensor((1, 4), "float32")
    weights = model.constant(np.ones((2, 4), np.int8), 0.5)
    model.operator("FULLY_CONNECTED", [source, weights], model.tensor((1, 2), "float32"))
    with pytest.raises(InputError, match=r"dynamic-range.*convert"):
        harness_sources(Runtime.TFLM, model.write(tmp_path / "m.tflite"))


def test_the_operators_inside_a_branch_are_registered_too(tmp_path):
    model = ModelBuilder()
    source = model.tensor((1, 4), "float32")
    model.operator("SIN", [source], model.tensor((1, 4), "float32"))
    model.graph.operators.clear()  # As if it lay in a branch: only the file's list names it.
    model.operator("IF", [source], model.tensor((1, 4), "float32"))
    header = harness_sources(Runtime.TFLM, model.write(tmp_path / "m.tflite"))["mj_model_data.h"]
    assert re.findall(r"Add\w+", header) == ["AddIf", "AddSin"]


def test_an_operator_that_tflm_lacks_is_refused_before_any_compiler_meets_it(tmp_path):
    model = ModelBuilder()
    model.operator("GELU", [model.tensor((1, 4), "float32")], model.tensor((1, 4), "float32"))
    with pytest.raises(InputError, match="GELU, which TensorFlow Lite Micro lacks"):
        harness_sources(Runtime.TFLM, model.write(tmp_path / "m.tflite"))
