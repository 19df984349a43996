from dataclasses import replace

from PIL import Image

from models.datasets.loading import load_dataset
from models.datasets.lookup import read_input
from models.datasets.options import DatasetOptions
from tests.models.datasets.fitting import float_model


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
