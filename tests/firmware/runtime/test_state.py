"""State is reset between independent inputs, and kept along a stream."""

import numpy as np
import pytest

from tests.firmware.runtime.cases import (
    stateful,
)
from tests.firmware.runtime.cases.case import write_case
from tests.firmware.runtime.oracle import noise, started_board, tflm_outputs


@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize("add_layers", [stateful.lstm, stateful.svdf, stateful.ring_buffer])
def test_each_independent_input_meets_a_fresh_model(tmp_path, add_layers, dtype):
    path = write_case(tmp_path / "model.tflite", add_layers, dtype, 0)
    inputs = noise(path, np.random.default_rng(0), 3)
    fresh = [tflm_outputs(path, [values])[0] for values in inputs]
    assert not np.allclose(fresh, tflm_outputs(path, inputs)), "the state would not matter"
    board = started_board(path)
    for values, expected in zip(inputs, fresh, strict=True):
        board.load_input(values)
        np.testing.assert_allclose(board.run(2, 0).output, expected, 1e-5, 1e-6)
