import json
import shutil
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from core.errors import InputError
from models.datasets.identity import same_dataset
from models.datasets.loading import load_dataset
from models.datasets.options import DatasetOptions
from tests.models.datasets.fitting import float_model, inputs_of


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, np.uint8)).save(path, **options)


def load(path, shape, **options):
    return load_dataset(path, float_model(shape), DatasetOptions(scaling="0..255", **options))


# Eight columns by four rows: a dark quarter, a bright half and a grey quarter.
BANDS = np.tile([40, 40, 200, 200, 200, 200, 100, 100], (4, 1))


@pytest.mark.parametrize(
    ("resize", "expected"),
    [
        ("crop", [[200] * 4] * 4),
        # Halved with a triangle over four pixels: weights 1, 3, 3, 1.
        ("stretch", [[63, 180, 188, 114]] * 4),
        ("pad", [[0] * 4, [63, 180, 188, 114], [63, 180, 188, 114], [0] * 4]),
    ],
)
def test_a_picture_is_resized_as_the_user_says(tmp_path, resize, expected):
    save(tmp_path / "a.png", BANDS)
    dataset = load(tmp_path, (4, 4, 1), resize=resize)
    assert inputs_of(dataset)[0, ..., 0].tolist() == expected
    assert dataset.facts.resize == resize


def test_resizing_is_never_guessed(tmp_path):
    save(tmp_path / "a.png", BANDS)
    with pytest.raises(InputError, match=r"a\.png is 8 x 4 pixels.*--resize crop"):
        load(tmp_path, (4, 4, 1))


def test_pictures_in_an_archive_are_resized_too(tmp_path):
    np.savez(tmp_path / "data.npz", x=BANDS[None].astype(np.uint8), y=[1])
    with pytest.raises(InputError, match="--resize"):
        load(tmp_path / "data.npz", (4, 4, 3))
    assert (inputs_of(load(tmp_path / "data.npz", (4, 4, 3), resize="crop")) == 200).all()


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((12,), [255, 0, 0, 0, 255, 0, 0, 0, 255, 9, 9, 9]),
        ((4,), [76, 150, 29, 9]),  # ITU-R 601: 0.299 R + 0.587 G + 0.114 B.
        ((3, 2, 2), [255, 0, 0, 9, 0, 255, 0, 9, 0, 0, 255, 9]),
    ],
)
def test_flat_grey_and_channels_first_inputs(tmp_path, shape, expected):
    save(tmp_path / "a.png", [[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [9, 9, 9]]])
    assert inputs_of(load(tmp_path, shape)).ravel().tolist() == expected


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned clockwise.
    save(tmp_path / "a.png", [[1, 2]], exif=exif)
    assert inputs_of(load(tmp_path, (2, 1, 1))).ravel().tolist() == [1, 2]


def test_no_picture_is_skipped_whatever_its_suffix(tmp_path):
    for name in ("0.jpg", "1.jfif", "2.JPG", "3.jpe", "4", "5.jpg_large"):
        for label in "ab":
            save(tmp_path / label / name, BANDS, format="JPEG")
    for name in ("Thumbs.db", "0.xml", "0.txt", "README"):
        (tmp_path / "a" / name).write_text("not an input")
    assert len(load(tmp_path, (4, 8))) == 12
    (tmp_path / "b" / "6.heic").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(InputError, match=r"6\.heic is not a picture that can be read"):
        load(tmp_path, (4, 8))


def test_the_test_split_of_a_folder_is_taken(tmp_path):
    for name in ("train/a/1.png", "train/b/2.png", "Test/a/3.png", "Test/b/4.png"):
        save(tmp_path / name, BANDS)
    assert load(tmp_path, (4, 8)).names == ("Test/a/3.png", "Test/b/4.png")


def test_an_archive_is_its_folder_and_leaves_no_copy_behind(tmp_path, monkeypatch):
    folder, scratch = write_pictures(tmp_path / "export", 8, 0), tmp_path / "scratch"
    archive = Path(shutil.make_archive(folder, "zip", tmp_path, "export"))
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert load(archive, (8, 8)).facts == load(folder, (8, 8)).facts
    assert list(scratch.iterdir()) == []


def test_a_class_may_be_named_test(tmp_path):
    for name in ("idle/1.png", "test/2.png"):
        save(tmp_path / name, BANDS)
    assert load(tmp_path, (4, 8)).facts.classes == ("idle", "test")


def test_a_table_may_list_the_files_and_their_labels(tmp_path):
    for name in ("1.png", "2.png"):
        save(tmp_path / "all" / name, BANDS)
    (tmp_path / "labels.csv").write_text("filename,label\nall/1.png,dog\nall\\2.png,cat\n")
    assert load(tmp_path / "labels.csv", (4, 8)).targets.labels.tolist() == [1, 0]


def test_edge_impulses_list_outranks_the_names(tmp_path):
    entries = []
    for category, name, label in (
        ("training", "a", "x"),
        ("testing", "b", "y"),
        ("testing", "c", "x"),
    ):
        path = f"{category}/old.{name}.png.3s47.ingestion-775b.png"
        save(tmp_path / path, BANDS)
        entries.append(
            {"path": path, "category": category, "label": {"type": "label", "label": label}}
        )
    (tmp_path / "info.labels").write_text(json.dumps({"version": 1, "files": entries}))
    dataset = load(tmp_path, (4, 8))
    assert (dataset.facts.classes, dataset.targets.labels.tolist()) == (("x", "y"), [1, 0])


def write_pictures(folder, side, seed):
    for number, coarse in enumerate(np.random.default_rng(seed).integers(0, 256, (12, 4, 4))):
        save(
            folder / "ab"[number % 2] / f"{number}.png", np.kron(coarse, np.ones((side // 4,) * 2))
        )
    return folder


def test_two_resolutions_of_the_same_pictures_are_one_dataset(tmp_path):
    large = load(write_pictures(tmp_path / "large", 32, 0), (32, 32, 3)).facts
    resized = load(tmp_path / "large", (8, 8, 1), resize="stretch").facts
    small = load(write_pictures(tmp_path / "small", 16, 0), (16, 16, 3)).facts
    others = load(write_pictures(tmp_path / "others", 16, 1), (16, 16, 3)).facts
    assert large.sha256 == resized.sha256
    assert same_dataset(large, small)
    assert not same_dataset(large, others)
    assert not same_dataset(small, others)


def test_a_float_model_does_not_multiply_the_memory_of_bytes(tmp_path):
    pixels = np.zeros((400, 96, 96, 3), np.uint8)
    np.savez(tmp_path / "data.npz", x=pixels, y=np.arange(400) % 2)
    tracemalloc.start()
    try:
        load(tmp_path / "data.npz", (96, 96, 3))
        assert tracemalloc.get_traced_memory()[1] < 1.5 * pixels.nbytes
    finally:
        tracemalloc.stop()
