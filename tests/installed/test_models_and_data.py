"""Models and datasets as users have them, from the installed wheel to a PDF."""

import hashlib
import json
import shutil

import numpy as np
import pytest
import soundfile
from PIL import Image
from pypdf import PdfReader

from recordings.session import open_session
from tests.models.builder import write_classifier
from tests.models.formats.onnx_files import write_onnx
from tests.models.formats.saved_keras import saved_keras_models, write_manuals_mfcc

pytestmark = pytest.mark.slow

PLAN = (
    'repeats = 5\nwarmups = 1\nbursts = 2\nidle = "50 ms"\nsleep = "0 s"\nreference_loads = false'
)


@pytest.fixture
def measure(installed, tmp_path):
    """Returns the text of the PDF."""

    def run(*arguments):
        (tmp_path / "plan.toml").write_text(PLAN)
        bench = ("--bench", "virtual", "--plan", "plan.toml", "-o", "runs", "--pdf", "report.pdf")
        installed.run("microjoule", "measure", *arguments, *bench, cwd=tmp_path)
        return " ".join(page.extract_text() for page in PdfReader(tmp_path / "report.pdf").pages)

    return run


@pytest.fixture
def figures(installed, tmp_path):
    def read(name):
        report = installed.run("microjoule", "report", f"runs/{name}.h5", "--json", cwd=tmp_path)
        (session,) = json.loads(report)["sessions"]
        return {name: figure["value"] for name, figure in session["figures"].items()}

    return read


def test_every_format_and_a_table_for_each_recording(
    installed, measure, tmp_path, tmp_path_factory
):
    names = ["plain_2.keras", "plain_3.h5", "torch.onnx", "array.h"]
    for name in names[:2]:
        shutil.copy(saved_keras_models(tmp_path_factory.getbasetemp()) / name, tmp_path)
    installed.run("microjoule", "install", "keras", cwd=tmp_path)
    body = "c = Conv(x, w) r = Relu(c) f = Flatten(r) d = MatMul(f, k) y = Softmax(d)"
    write_onnx(tmp_path / names[2], (1, 3, 16), body, w=(4, 3, 3), k=(56, 2))
    content = write_classifier(tmp_path / "net.tflite", inputs=48, classes=2).read_bytes()
    (tmp_path / names[3]).write_text(f"unsigned char net[] = {{{', '.join(map(hex, content))}}};")
    for number, samples in enumerate(np.random.default_rng(0).normal(0, 0.5, (4, 32, 3))):
        folder = tmp_path / "motion" / ("walk", "run")[number % 2]
        folder.mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / f"{number}.csv", samples, delimiter=",", header="x,y,z", comments="")
    text = measure(*names, "--data", "motion", "--window", 16, "--hop", 8)
    assert [name for name in names if name not in text] == []


def test_wav_files_with_the_manuals_features(measure, figures, public_data, tmp_path):
    for number, hiss in enumerate(np.random.default_rng(0).normal(0, 0.01, (2, 16_000))):
        (tmp_path / "sounds" / "silence").mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / "sounds" / "silence" / f"{number}.wav", hiss, 16_000)
    classes = "down,go,left,no,off,on,right,stop,up,yes,silence,unknown"
    options = ("--preprocess", write_manuals_mfcc(tmp_path / "features.py"), "--classes", classes)
    text = measure(public_data / "models" / "kws_ref_model.tflite", "--data", "sounds", *options)
    assert "features.py:mfcc" in text
    assert figures("kws_ref_model")["accuracy.top1"] == 1


def test_photographs_of_another_size(measure, figures, tmp_path):
    """The model answers with the strongest colour of the first pixel."""
    for name, colour in (("a red", "#c00000"), ("b green", "#00c000"), ("c blue", "#0000c0")):
        (tmp_path / "photos" / name).mkdir(parents=True)
        Image.new("RGB", (640, 480), colour).save(tmp_path / "photos" / name / "1.jfif")
    write_classifier(tmp_path / "colours.tflite", inputs=8 * 8 * 3)
    text = measure("colours.tflite", "--data", "photos", "--resize", "crop", "--scaling", "0..1")
    assert "cropped" in text
    assert figures("colours")["accuracy.top1"] == 1


def test_hello_world_as_a_regression_in_three_precisions(measure, figures, public_data, tmp_path):
    angles = np.linspace(0, 2 * np.pi, 80)
    np.savez(tmp_path / "sine.npz", x=angles, y=np.sin(angles))
    shutil.copy(public_data / "users-models" / "hello_world_float.tflite", tmp_path / "sine.tflite")
    text = measure("sine.tflite", "--data", "sine.npz", "--variants", "int8,int16")
    for name in ("sine-float32", "sine-int8", "sine-int16"):
        assert name in text
        assert figures(name)["regression.rmse"] < 0.05
        with open_session(tmp_path / "runs" / f"{name}.h5") as session:
            kept = (tmp_path / "runs" / f"{name}.tflite").read_bytes()
            assert hashlib.sha256(kept).hexdigest() == session.setup.model.sha256
