"""A whole measurement of ST's validation firmware, through its stand-in."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest

from analysis.energy.figures import analyse_energy
from analysis.resources.latency import latency_figures
from core.errors import BenchError
from instruments.virtual.options import Fault, MarkerSource, MeterKind, ValidationModel
from recordings.contents import Phase, WindowMethod
from recordings.session import open_session
from tests.bench.rig import QUICK, start_timing
from tests.models.builder import write_classifier

pytestmark = pytest.mark.slow

PLAN = QUICK.model_copy(update={"repeats": 6, "warmups": 0})


@pytest.fixture
def model(tmp_path):
    return write_classifier(tmp_path / "model.tflite")


def validation_rig(other_rig, model, *, pin, meter=MeterKind.PPK2):
    signature = "0x" + hashlib.md5(model.read_bytes()).hexdigest()
    rig = other_rig(
        meter=meter,
        st_validation=ValidationModel(signature, has_marker_pin=pin),
        marker_source=MarkerSource.PIN if pin else MarkerSource.TRANSMIT,
    )
    rig.connect(board={"protocol": "st-validation", "timeout": "1 s"})
    return rig


@pytest.mark.parametrize(
    ("meter", "pin", "method"),
    [
        (MeterKind.PPK2, True, WindowMethod.MARKER),
        (MeterKind.PPK2, False, WindowMethod.TRANSMIT_LINE),
        (MeterKind.SCOPE, False, WindowMethod.TRANSMIT_LINE),
    ],
)
def test_energy_comes_from_a_pin_or_from_the_transmit_line(
    other_rig, files, model, tmp_path, meter, pin, method
):
    rig = validation_rig(other_rig, model, pin=pin, meter=meter)
    np.savez(tmp_path / "data.npz", x=np.eye(16, dtype=np.float32)[[2, 1]], y=[2, 1])
    # The model's file is optional.
    changes = {"model": model if pin else None, "data": tmp_path / "data.npz", "plan": PLAN}
    with open_session(rig.measure(files.request(tmp_path / "run.h5", **changes))[0]) as session:
        rows, setup, energy = session.inferences, session.setup, analyse_energy(session)
        scored = rows["phase"] == Phase.ACCURACY
        assert session.outputs[scored].argmax(axis=1).tolist() == rows["label"][scored].tolist()
        latency = latency_figures(rows, setup)["latency.p50"]
        assert (latency.value, latency.n) == (0.02, 6)
        assert (setup.window_method, setup.window_uncertainty_s > 0) == (method, not pin)
        # The model's chip draws 23 mW while it infers, and 14.7 mW while it polls.
        assert energy.figures["energy.per_inference"].value == pytest.approx(0.023 * 0.02, rel=0.02)
        assert energy.figures["energy.above_idle"].value is None
        assert session.layer_cycles.max(axis=0).tolist() == [2_400_000, 800_000]
        names = [layer.operator for layer in setup.model.layers]
        assert names == (["FULLY_CONNECTED", "SOFTMAX"] if pin else ["NODE", "NODE"])
        memory = setup.memory
        assert (memory.weights_bytes, memory.activations_bytes) == (108_268, 7600)
        assert memory.stack_bytes == 1436


def test_another_model_and_a_silent_board_are_named_with_the_supply_off(
    other_rig, files, model, tmp_path
):
    rig = validation_rig(other_rig, model, pin=True)
    twin = write_classifier(tmp_path / "twin.tflite", hidden=(4,))
    with pytest.raises(BenchError, match="another model: its signature begins"):
        rig.measure(files.request(tmp_path / "run.h5", model=twin, data=None))
    assert not rig.is_on
    running = start_timing(rig, replace(files, model=model), tmp_path / "run.h5")
    rig.virtual.inject(Fault.SILENT_BOARD)
    with pytest.raises(BenchError, match="stopped answering, or a byte was lost"):
        rig.run(running)
    assert not rig.is_on
