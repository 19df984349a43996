import json
import re

import numpy as np
import pytest

from analysis.energy.figures import analyse_energy
from bench.plan import Plan
from core.errors import InputError
from firmware.image_files import read_image
from instruments.virtual.options import MarkerSource
from recordings.contents import Phase, WindowMethod
from recordings.session import open_session
from tests.bench.rig import QUICK
from tests.models.builder import write_classifier
from tests.st_images import st_image

INFERENCE_S = 0.029  # Of the stand-in, whose scores are the first 12 bytes of its input.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("baud", "wiring", "method"),
    [
        (9_600, {}, WindowMethod.TIMING),  # Its pulses are too short for the meter.
        (9_600, {"marker_source": MarkerSource.TRANSMIT}, WindowMethod.MARKER),
        (115_200, {}, WindowMethod.TIMING),
    ],
)
def test_mlperf_firmware_is_measured_in_batches(other_rig, files, tmp_path, baud, wiring, method):
    rig = other_rig(mlperf_model="kws01", mlperf_energy_mode=baud == 9_600, **wiring)
    rig.connect(board={"protocol": "mlperf", "baud": baud})
    model = write_classifier(tmp_path / "model.tflite", inputs=16, classes=12)
    np.savez(tmp_path / "data.npz", x=np.eye(16, dtype=np.float32)[[7, 2]], y=[7, 2])
    plan = QUICK.model_copy(update={"repeats": 2, "warmups": 0})
    request = files.request(tmp_path / "run.h5", model=model, data=tmp_path / "data.npz", plan=plan)
    with open_session(rig.measure(request)[0]) as session:
        rows = session.inferences
        timed = rows[rows["phase"] == Phase.TIMING]
        assert timed["duration_s"] / timed["count"] == pytest.approx(INFERENCE_S, rel=0.02)
        assert session.outputs[rows["phase"] == Phase.ACCURACY].argmax(axis=1).tolist() == [7, 2]
        assert session.setup.window_method is method
        energy_j = analyse_energy(session).figures["energy.per_inference"].value
        assert energy_j == pytest.approx(0.023 * INFERENCE_S, rel=0.15)
        assert any("no hash" in warning for warning in session.setup.warnings)


def outputs_on_silicon(public_data, version):
    """By the name of each input's file, from ST's published accuracy run."""
    folder = public_data / "mlperf" / version / "kws" / "accuracy"
    if version == "v1.3":
        runs = json.loads((folder / "results.json").read_text())
        return {run["file"]: run["infer"]["results"] for run in runs}
    log = (folder / "log.txt").read_text(errors="replace")
    found = re.findall(r"(?s)Command .bload .*?(tst_\w+\.bin).*?dut: m-results-\[(.+?)\]", log)
    return {name: json.loads(f"[{scores}]") for name, scores in found}


@pytest.mark.st_images
@pytest.mark.parametrize(
    ("version", "name", "baud"),
    [
        ("v1.2", "KWS01-Performance.bin", 115_200),
        ("v1.2", "KWS01-Energy.bin", 9_600),
        ("v1.3", "KWS_u575zi_Performance_962100.hex", 921_600),
        ("v1.3", "KWS_u575zi_Energy_9600.hex", 9_600),
    ],
)
def test_sts_own_images_repeat_their_results_from_silicon(
    other_rig, files, public_data, tmp_path, version, name, baud
):
    rig = other_rig(image=read_image(st_image(name)))
    rig.connect(board={"protocol": "mlperf", "baud": baud, "timeout": "30 s"})
    request = files.request(
        tmp_path / "run.h5",
        model=public_data / "models" / "kws_ref_model.tflite",
        data=public_data / "datasets" / "kws01",
        plan=QUICK.model_copy(update={"repeats": 2, "warmups": 0, "inputs": 10}),
    )
    with open_session(rig.client.measure(request).result(600)[0]) as session:
        rows, energy = session.inferences, analyse_energy(session).figures["energy.per_inference"]
        timed, scored = rows[rows["phase"] == Phase.TIMING], rows["phase"] == Phase.ACCURACY
        latencies_s = timed["duration_s"] / timed["count"]
        print(f"{name}: {latencies_s} s, {energy.value} J")
        assert latencies_s == pytest.approx(29.06e-3, rel=0.05)
        assert energy.value == pytest.approx(656e-6, rel=0.1)
        silicon = outputs_on_silicon(public_data, version)
        names = sorted(silicon)
        expected = np.array(
            [silicon[names[index]] for index in rows["input_index"][scored]], np.float32
        )
        assert expected.shape == (10, 12)
        np.testing.assert_array_equal(session.outputs[scored], expected)


def test_what_mlperf_firmware_cannot_do_is_refused_before_power(rig, files, tmp_path):
    rig.connect(board={"protocol": "mlperf"})
    for changes, message in (
        ({"plan": Plan(regulator="ldo")}, "needs a board that runs"),
        ({"flash": True}, "would replace"),
        ({"model": None}, "Name the model"),
    ):
        with pytest.raises(InputError, match=message):
            rig.measure(files.request(tmp_path / "run.h5", **changes))
