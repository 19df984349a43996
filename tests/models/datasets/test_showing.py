"""What the window shows of a dataset: before a run, and from a session."""

from dataclasses import replace

import numpy as np
from PIL import Image

from models.datasets.loading import load_dataset
from models.datasets.lookup import read_input
from models.datasets.options import DatasetOptions
from models.datasets.preview import preview_dataset
from tests.models.builder import write_classifier
from tests.models.datasets.fitting import float_model


def test_a_preview_has_each_class_with_the_hosts_answer(tmp_path):
    np.savez(tmp_path / "data.npz", x=np.eye(16)[[0, 1, 1] * 4], y=["ant", "bee", "cow"] * 4)
    preview = preview_dataset(
        write_classifier(tmp_path / "net.tflite"), tmp_path / "data.npz", count=3
    )
    # The softmax of 1, 0 and 0 begins with 0.576, of which 147/256 is the nearest step.
    assert [(item.label, item.answer) for item in preview.items] == [
        ("ant", "ant (0.574)"),
        ("bee", "bee (0.574)"),
        ("cow", "bee (0.574)"),
    ]
    assert preview.items[0].values.tolist() == np.eye(16)[0].tolist()


def test_an_input_is_read_again_without_running_code_unless_it_has_changed(tmp_path):
    for name, level in (("b", 10), ("a", 20)):
        (tmp_path / "data" / name).mkdir(parents=True)
        Image.new("L", (3, 2), level).save(tmp_path / "data" / name / "1.png")
    code = tmp_path / "code.py"
    code.write_text("def f(pixels): return pixels[0, 0]")
    model, options = float_model((3,)), DatasetOptions(preprocess=f"{code}:f", classes=["b", "a"])
    facts = replace(load_dataset(tmp_path / "data", model, options).facts, location="data")
    code.unlink()
    assert read_input(tmp_path / "run.h5", facts, model, 1).tolist() == [[10] * 3] * 2
    assert read_input(tmp_path / "elsewhere" / "run.h5", facts, model, 1) is None
    on_a_server = replace(facts, location=f"/{(tmp_path / 'data').as_posix()}")
    assert read_input(tmp_path / "run.h5", on_a_server, model, 1) is None
    (tmp_path / "data").rename(tmp_path / "edited")
    Image.new("L", (3, 2), 30).save(tmp_path / "edited" / "b" / "1.png")
    assert read_input(tmp_path / "run.h5", replace(facts, location="edited"), model, 1) is None
