"""What a board says of its model, against the model's file."""

from dataclasses import replace

import numpy as np
import pytest

from bench.procedures.board_model import (
    check_model,
    check_state_is_reset,
    inputs_for_board,
    outputs_as_in_file,
    with_board_layers,
)
from core.equipment import BoardFacts
from core.errors import BenchError
from core.workload import LayerFacts, ModelFacts, TensorFacts
from firmware.st_nodes import networks_near
from instruments.boards.board import Abilities, Handshake, MarkerStyle, Run

TENSOR = TensorFacts((4,), "int8", 0.5, 3)
MODEL = ModelFacts("fan", "1" * 64, TENSOR, TENSOR, md5="a" * 32)
BOARD = Handshake(
    BoardFacts(),
    Abilities(describes_model=True),
    MarkerStyle.HIGH,
    (TENSOR,),
    (TENSOR,),
    model_md5="a" * 32,
)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"model_md5": "b" * 32},
            "another model: its signature begins bbbb.*MD5 of fan begins aaaa",
        ),
        (
            {"inputs": (replace(TENSOR, scale=0.25),)},
            "holds fan, but.*Leave the model's file out",
        ),
        ({"model_md5": None, "inputs": (replace(TENSOR, dtype="uint8"),)}, "input is 4 uint8"),
        ({"model_md5": None, "outputs": (TENSOR, TENSOR)}, "another model: its number of outputs"),
    ],
)
def test_a_difference_is_named_with_what_to_do(changes, message):
    check_model(BOARD, MODEL)
    with pytest.raises(BenchError, match=message):
        check_model(replace(BOARD, **changes), MODEL)


def test_a_state_that_leaks_into_the_next_input_is_refused():
    first, same, other = (Run(1, (np.ones(2), np.array([np.nan, n])), None) for n in (1, 1, 2))
    check_state_is_reset(first, same)
    with pytest.raises(BenchError, match=r"does not reset.*without --data"):
        check_state_is_reset(first, other)


def test_types_that_sts_generator_changed_are_converted():
    unsigned, real = TensorFacts((4,), "uint8", 0.5, 131), TensorFacts((4,), "float32")
    board = replace(BOARD, inputs=(unsigned,), outputs=(real,))
    check_model(board, MODEL)
    (sent,) = inputs_for_board((np.int8([-128, 0, 3, 127]),), board, MODEL)
    (kept,) = outputs_as_in_file((np.float32([-65.5, 0, 0.5, 62]),), board, MODEL)
    assert (sent.dtype, sent.tolist()) == ("uint8", [0, 128, 131, 255])
    assert (kept.dtype, kept.tolist()) == ("int8", [-128, 3, 4, 127])


@pytest.mark.parametrize(
    ("shape", "order"), [((2, 1, 3), [0, 2, 4, 1, 3, 5]), ((1, 3, 2), [0, 1, 2, 3, 4, 5])]
)
def test_an_output_whose_channels_were_moved_last_is_put_back(shape, order):
    model = replace(MODEL, output=replace(TENSOR, shape=shape))
    board = replace(BOARD, output_channels=(2,))
    assert outputs_as_in_file((np.arange(6, dtype="i1"),), board, model)[0].tolist() == order


def test_a_runtimes_nodes_are_named_after_the_operators_that_they_came_from():
    operators = tuple(LayerFacts(f"{n + 1} op", "OP", macs=10 * n) for n in range(3))
    model, run = replace(MODEL, layers=operators), Run(1, (), None, layer_ids=(0, 2, 2))
    layers = with_board_layers(model, BOARD, run, ()).layers
    assert [(layer.name, layer.macs) for layer in layers] == [
        ("1 op", 0),
        ("3 op, node 1", None),
        ("3 op, node 2", None),
    ]
    assert with_board_layers(MODEL, BOARD, run, ()).layers[1].name == "node 1 of layer 2"
    assert with_board_layers(model, BOARD, Run(1, (), None), ()) == model


REPORT = f"""model_name : fan_v2
model_hash : 0x{"a" * 32}

C-Layers (2)
c_id  name (*_layer)  id  layer_type  macc  rom  tensors        shape (array id)
0     conv_4          4   Conv2D      960   64   I: input       int8(1x8x3) (2)
                                                 W: weights     int8(4x5x3) (3)
                                                 O: conv_4_out  int8(1x4x4) (1)
----- --------------- --- ----------- ----- ---- -------------- ----------------
1     dense_7         7   Dense       34    40   I: conv_4_out  (1,4,4) (1)
                                                 O: output      (1,2) (0)
"""


@pytest.mark.parametrize(
    ("md5", "ids", "is_used"), [("a", (4, 7), True), ("b", (4, 7), False), ("a", (4, 6), False)]
)
def test_other_nodes_are_named_by_the_projects_report_if_it_is_the_boards(
    tmp_path, md5, ids, is_used
):
    (folder := tmp_path / "X-CUBE-AI" / "App").mkdir(parents=True)
    (folder / "fan_generate_report.txt").write_text(REPORT, newline="\r\n")
    (folder / "other_report.txt").write_bytes(bytes(range(256)))
    networks = networks_near([tmp_path / "Release" / "app.elf"])
    board, run = replace(BOARD, model_md5=md5 * 32), Run(1, (), None, layer_ids=ids)
    model = with_board_layers(ModelFacts("unnamed"), board, run, networks)
    reported = (
        LayerFacts("1 conv2d", "Conv2D", 960, output_shape=(4, 4)),
        LayerFacts("2 dense", "Dense", 34, output_shape=(2,)),
    )
    assert (model.name == "fan_v2", model.layers == reported) == (is_used, is_used)
