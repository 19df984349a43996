"""What ST's validation and its SystemPerformance application write, made here in their shape."""

import numpy as np
import pytest

from analysis.evaluate import evaluate
from core.errors import InputError
from recordings.contents import DatasetArray
from tests.recordings.importers.importing import imported, imported_text

RESULTS = """Results for "fan", 16 inferences @160MHz/160MHz (complexity: 5000 MACC)
 duration     : {ms} ms (average)
 CPU cycles   : 400000 -12/+30 (average,-/+)
 used stack   : 648 bytes

 Inference time by c-node
  kernel  : 2,500ms (time passed in the c-kernel fcts)

 c_id  type                id       time (ms)
 ---------------------------------------------------
 0     CONV2D              0          2.000  80.00 %
 1     DENSE               3          0.500  20.00 %
"""
REPORT = """ST Edge AI Core v2.2.0
Exec/report summary (validate)
weights (ro)       :   900 B (900 B) (1 segment)
activations (rw)   :   100 B (100 B) (1 segment)
ram (total)        :   120 B (120 B) = 100 + 17 + 3
Running the ST.AI c-model (AI RUNNER)...(name=network, mode=X86)
  duration          :   0.011 ms by sample (0.010/0.012/0.000)
 c_outputs_1: (3, 1, 1, 2)/int8, min/max=[-128, 127], scale=0.00390625 zp=-128, out
"""


def figures_of(session):
    return {name: each.value for name, each in evaluate([session]).sessions[0].figures.items()}


def test_system_performance(tmp_path):
    text = "".join(RESULTS.format(ms=ms) for ms in ("2.500", "2.400", "2.700"))
    session = imported_text(tmp_path, f" weights : 900 bytes\r\n{text}Results for")
    figures = figures_of(session)
    assert figures["latency.p50"] == pytest.approx(2.5e-3)
    assert (figures["memory.stack"], figures["memory.weights"]) == (648, 900)
    assert (session.setup.board.clock_hz, session.setup.model.macs) == (160e6, 5000)
    assert session.layer_cycles.tolist() == [[320_000, 80_000]] * 3


@pytest.mark.parametrize(("old", "new"), [('"fan"', '"pump"'), ("@160", "@80")])
def test_results_of_different_runs_are_not_pooled(tmp_path, old, new):
    one = RESULTS.format(ms="2.5")
    with pytest.raises(InputError, match="Keep one"):
        imported_text(tmp_path, one + one.replace(old, new))


def test_a_memory_file_joins_the_timing_and_gets_its_stack(tmp_path):
    (tmp_path / "log.txt").write_text(RESULTS.format(ms="2.5"))
    (tmp_path / "report.txt").write_text(REPORT)
    memory = imported(tmp_path, tmp_path / "log.txt", tmp_path / "report.txt").setup.memory
    assert (memory.source, memory.activations_bytes, memory.stack_bytes) == ("report.txt", 100, 648)


def test_a_real_report_from_a_board(tmp_path, public_data):
    session = imported(tmp_path, public_data / "memory" / "f446_core2.2_validate.txt")
    assert figures_of(session)["latency.p50"] == pytest.approx(9.273e-3)
    assert session.inferences[["count", "cycles"]].tolist() == [(10, 16_691_100)]
    assert (session.layer_cycles.sum(), session.setup.board.chip) == (1_669_110, "STM32F446")


def test_the_time_on_a_computer_is_no_latency(tmp_path):
    session = imported_text(tmp_path, REPORT)
    assert (len(session.inferences), session.setup.memory.weights_bytes) == (0, 900)
    assert "no run on a board" in session.setup.warnings[0]


@pytest.mark.parametrize("with_report", [False, True])
@pytest.mark.parametrize("labels", ["# one-hot\n1,0\n0,1\n0,1\n", "label\n0\n1\n1\n"])
def test_the_outputs_of_a_validation(tmp_path, with_report, labels):
    original = np.array([[0.75, 0.25], [0.25, 0.75], [0.49, 0.51]])
    generated = np.array([[64, -64], [-64, 64], [1, -1]], np.int8).reshape(3, 1, 1, 2)
    np.savez(
        tmp_path / "io.npz", m_inputs_1=np.ones(3), m_outputs_1=original, c_outputs_1=generated
    )
    (tmp_path / "report.txt").write_text(REPORT)
    (tmp_path / "y.csv").write_text(labels)
    paths = [tmp_path / "io.npz", tmp_path / "report.txt"][: 1 + with_report]
    session = imported(tmp_path, *paths, labels=tmp_path / "y.csv")
    figures = figures_of(session)
    assert (figures["accuracy.float"], figures["accuracy.top1"]) == (1, pytest.approx(2 / 3))
    assert session.outputs[0].tolist() == ([0.75, 0.25] if with_report else [64, -64])
    assert session.array(DatasetArray.INPUTS) is None


def test_the_outputs_of_a_regression(tmp_path):
    np.savez(tmp_path / "io.npz", m_outputs_1=[[1.0], [2.0]], c_outputs_1=[[1.5], [2.0]])
    np.save(tmp_path / "y.npy", [1.0, 3.0])
    session = imported(tmp_path, tmp_path / "io.npz", labels=tmp_path / "y.npy", task="regression")
    assert figures_of(session)["regression.mae"] == 0.75
