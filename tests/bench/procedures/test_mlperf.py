import numpy as np
import pytest

from analysis.energy.figures import analyse_energy
from bench.plan import Plan
from core.errors import InputError
from recordings.contents import Phase, WindowMethod
from recordings.session import open_session
from tests.bench.rig import QUICK
from tests.models.builder import write_classifier

INFERENCE_S = 0.029  # Of the stand-in, whose scores are the first 12 bytes of its input.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("baud", "method"), [(9_600, WindowMethod.MARKER), (115_200, WindowMethod.TIMING)]
)
def test_mlperf_firmware_is_measured_in_batches(other_rig, files, tmp_path, baud, method):
    rig = other_rig(mlperf_model="kws01", mlperf_energy_mode=baud == 9_600)
    rig.connect(board={"protocol": "mlperf", "baud": baud})
    model = write_classifier(tmp_path / "model.tflite", inputs=16, classes=12)
    np.savez(tmp_path / "data.npz", x=np.eye(16, dtype=np.float32)[[7, 2]], y=[7, 2])
    plan = QUICK.model_copy(update={"repeats": 2, "warmups": 0})
    request = files.request(tmp_path / "run.h5", model=model, data=tmp_path / "data.npz", plan=plan)
    with open_session(rig.measure(request)[0]) as session:
        rows = session.inferences
        timed = rows[rows["phase"] == Phase.TIMING]
        assert timed["duration_s"] / timed["count"] == pytest.approx(INFERENCE_S, rel=0.005)
        assert session.outputs[rows["phase"] == Phase.ACCURACY].argmax(axis=1).tolist() == [7, 2]
        assert session.setup.window_method is method
        energy_j = analyse_energy(session).figures["energy.per_inference"].value
        assert energy_j == pytest.approx(0.023 * INFERENCE_S, rel=0.15)
        assert any("no hash" in warning for warning in session.setup.warnings)


def test_what_mlperf_firmware_cannot_do_is_refused_before_power(rig, files, tmp_path):
    rig.connect(board={"protocol": "mlperf"})
    for changes, message in (
        ({"plan": Plan(regulator="ldo")}, "needs a board that runs"),
        ({"flash": True}, "would replace"),
        ({"model": None}, "Name the model"),
    ):
        with pytest.raises(InputError, match=message):
            rig.measure(files.request(tmp_path / "run.h5", **changes))
