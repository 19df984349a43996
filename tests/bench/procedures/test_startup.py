"""What a board says of its model, against the model's file."""

from dataclasses import replace

import pytest

from bench.procedures.startup import check_model
from core.equipment import BoardFacts
from core.errors import BenchError
from core.workload import LayerFacts, ModelFacts, TensorFacts
from instruments.boards.board import Abilities, Handshake, MarkerStyle, Run, board_layers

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
            {"inputs": (replace(TENSOR, dtype="uint8"),)},
            "holds fan, but.*Leave the model's file out",
        ),
        ({"model_md5": None, "outputs": (TENSOR, TENSOR)}, "another model: its number of outputs"),
    ],
)
def test_a_difference_is_named_with_what_to_do(changes, message):
    check_model(BOARD, MODEL)
    with pytest.raises(BenchError, match=message):
        check_model(replace(BOARD, **changes), MODEL)


def test_a_runtimes_nodes_are_named_after_the_operators_that_they_came_from():
    operators = tuple(LayerFacts(f"{n + 1} op", "OP", macs=10 * n) for n in range(3))
    run = Run(1, (), None, layer_ids=(0, 2, 2))
    assert [(layer.name, layer.macs) for layer in board_layers(run, operators)] == [
        ("1 op", 0),
        ("3 op, node 1", None),
        ("3 op, node 2", None),
    ]
    assert board_layers(run, ())[1].name == "node 1 of layer 2"
    assert board_layers(Run(1, (), None), operators) == operators
