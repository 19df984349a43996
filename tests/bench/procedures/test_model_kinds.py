"""Models with several inputs and outputs, or with state, from the wire to the session."""

import numpy as np
import pytest

from bench.demo import SAMPLE_FOLDER
from bench.requests import MeasureRequest
from instruments.virtual.options import MeterKind
from models.datasets.options import DatasetOptions
from recordings.contents import Phase
from recordings.session import open_session
from tests.bench.rig import QUICK, microjoule
from tests.models.builder import ModelBuilder


def write_running_sum(path, *, second_input):
    """The first output is the sum of all first inputs since the reset. The second is doubled."""
    model = ModelBuilder()

    def tensor(size=2):
        return model.tensor((1, size), "float32")

    def handle():
        return model.operator(
            "VAR_HANDLE", [], model.tensor((), "resource"), "VarHandle", sharedName="sum"
        )

    inputs, outputs = [tensor()], []
    with model.set_up():
        zeros = model.constant(np.zeros((1, 2), np.float32))
        model.operator("ASSIGN_VARIABLE", [handle(), zeros], [])
    variable = handle()
    before = model.operator("READ_VARIABLE", [variable], tensor())
    outputs.append(model.operator("ADD", [before, inputs[0]], tensor(), "Add"))
    model.operator("ASSIGN_VARIABLE", [variable, outputs[0]], [])
    if second_input:
        inputs.append(tensor(3))
        outputs.append(model.operator("ADD", [inputs[1], inputs[1]], tensor(3), "Add"))
    return model.write(path, inputs, outputs)


def accuracy_rows(rig, request):
    """Return each output of the accuracy rows, in the dataset's order."""
    with open_session(rig.measure(request)[0]) as session:
        rows = np.flatnonzero(session.inferences["phase"] == Phase.ACCURACY)
        rows = rows[session.inferences["input_index"][rows].argsort()]
        return [outputs[rows].tolist() for outputs in (session.outputs, *session.other_outputs)]


def test_every_output_is_stored_and_state_is_reset_between_inputs(other_rig, tmp_path):
    model = write_running_sum(tmp_path / "sum.tflite", second_input=True)
    first, second = np.float32([[1, 0], [0, 2], [3, 0]]), np.arange(9, dtype="f4").reshape(3, 3)
    np.savez(tmp_path / "data.npz", x0=first, x1=second, y=[0, 1, 0])
    request = MeasureRequest(tmp_path / "run.h5", model, tmp_path / "data.npz", plan=QUICK)
    rig = other_rig(model, meter=MeterKind.NONE)
    assert accuracy_rows(rig, request) == [first.tolist(), (2 * second).tolist()]


@pytest.mark.slow
def test_state_is_kept_along_each_recording(other_rig, tmp_path):
    model = write_running_sum(tmp_path / "sum.tflite", second_input=False)
    for name, values in (("a", [1, 2, 3, 4, 5, 6]), ("b", [10, 20, 30, 40])):
        (tmp_path / "data" / name).mkdir(parents=True)
        (tmp_path / "data" / name / "take.csv").write_text("\n".join(["x", *map(str, values)]))
    options = DatasetOptions(window=2)
    request = MeasureRequest(tmp_path / "run.h5", model, tmp_path / "data", options, plan=QUICK)
    (sums,) = accuracy_rows(other_rig(model, meter=MeterKind.NONE), request)
    assert sums == [[1, 2], [4, 6], [9, 12], [10, 20], [40, 60]]


@pytest.mark.slow
def test_float_model_gives_three_sessions_and_a_pdf_from_one_command(tmp_path):
    QUICK.model_copy(update={"inputs": 20}).save(plan := tmp_path / "plan.toml")
    result = microjoule(
        *("measure", SAMPLE_FOLDER / "small-float.tflite", "--variants", "int8,int16"),
        *("--data", SAMPLE_FOLDER / "vibration.npz", "--bench", "virtual", "--plan", plan),
        *("-o", tmp_path / "out"),
    )
    assert result.returncode == 0, result.stderr
    assert "Change from small-float-float32" in result.stdout
    assert (tmp_path / "out" / "report.pdf").read_bytes().startswith(b"%PDF")
    for precision in ("float32", "int8", "int16"):
        with open_session(tmp_path / "out" / f"small-float-{precision}.h5") as session:
            assert session.tags["precision"] == precision
            assert session.setup.model.sha256 == session.setup.board.model_sha256
