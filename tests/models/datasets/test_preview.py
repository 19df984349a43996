import numpy as np

from models.datasets.preview import preview_dataset
from tests.models.builder import write_classifier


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


def test_a_preview_says_that_it_read_only_a_sample(tmp_path):
    for number in range(90):
        np.save(tmp_path / f"{'abc'[number % 3]}.{number}.npy", np.eye(16)[number % 3])
    preview = preview_dataset(write_classifier(tmp_path / "net.tflite"), tmp_path)
    assert preview.facts.preparation == "a sample of the 90 files"
