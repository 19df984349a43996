import hashlib
import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from core.errors import InputError
from core.workload import Task, TensorFacts
from models.datasets.loading import load_dataset
from models.datasets.options import DatasetOptions
from models.graph import read_model_facts
from tests.models.datasets.fitting import PIXELS, X_CODES, X, Y, inputs_of, model


@pytest.fixture
def load_npz(tmp_path):
    def load(facts=None, options=None, **arrays):
        np.savez(tmp_path / "data.npz", **arrays)
        return load_dataset(
            tmp_path / "data.npz", facts or model(), DatasetOptions(**options or {})
        )

    return load


def test_real_values_are_quantised_and_the_scaling_is_recorded(load_npz):
    dataset = load_npz(x=X, y=Y)
    assert inputs_of(dataset).tolist() == X_CODES
    assert dataset.targets.labels.tolist() == [2, 0, 1]
    assert dataset.facts.scaling == "real values, quantised with scale 0.5 and zero point 10"


def test_int8_values_go_unchanged_and_give_a_float_twin_real_ones(load_npz):
    dataset = load_npz(x=np.array(X_CODES, np.int8), y=Y)
    assert inputs_of(dataset).tolist() == X_CODES
    assert dataset.real_inputs(1)[0].tolist() == [2, 3, 4, 5]


def test_one_dataset_has_one_hash_for_every_model(load_npz):
    first = load_npz(x=X, y=Y).facts.sha256
    assert load_npz(model(scale=0.25), x=X, y=Y).facts.sha256 == first
    assert load_npz(x=X, y=Y[::-1]).facts.sha256 != first


def test_the_test_split_is_taken(load_npz):
    assert len(load_npz(x=X[:1], y=Y[:1], X_test=X, Y_test=Y)) == 3


@pytest.mark.parametrize(
    ("arrays", "classes"),
    [
        ({"y": np.eye(3)[Y]}, ("0", "1", "2")),
        ({"y": Y.reshape(3, 1).astype(float)}, ("0", "1", "2")),
        ({"y": ["c", "a", "b"]}, ("a", "b", "c")),
        ({"y": [b"c", b"a", b"b"]}, ("a", "b", "c")),
        ({"y": [name.encode() for name in "鱼狗猫"]}, ("狗", "猫", "鱼")),
        ({"y": Y + 1, "classes": [1, 2, 3]}, ("1", "2", "3")),
        ({"y": [0, 2, 1], "options": {"classes": ["2", "1", "0"]}}, ("2", "1", "0")),
        ({"y": Y, "classes": [*"abc"], "options": {"classes": [*"xyz"]}}, ("x", "y", "z")),
        ({"y": [1, 2, 0], "classes": [*"abc"], "options": {"classes": [*"cab"]}}, ("c", "a", "b")),
        ({"y": Y, "y_test": Y[::-1]}, ("0", "1", "2")),
        ({"y": ["Cat ", "dog", "猫"], "classes": ["dog", "猫", "cat"]}, ("dog", "猫", "cat")),
    ],
)
def test_labels_in_every_usual_form(load_npz, arrays, classes):
    dataset = load_npz(x=X, **arrays)
    assert (dataset.targets.labels.tolist(), dataset.facts.classes) == ([2, 0, 1], classes)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": X[:, :3], "y": Y}, r"shape \(3,\), but the model takes \(4,\)"),
        ({"x": X, "truth": Y}, 'no labels for "x". If "truth" holds them'),
        ({"x_test": X, "y": Y}, 'no labels for "x_test"'),
        ({"x": X, "y": np.zeros(3, "i4,i4")}, "not the numbers of classes"),
        ({"x": X, "y": ["a", "nan", "b"]}, "Input 1 .* no single label"),
        ({"x": X, "y": ["0", "2", "10"]}, '"10" before "2".*--classes'),
        ({"x": X.astype(float) * 1e300, "y": Y}, "Input 0 has a missing or infinite"),
        ({"x": X, "y": Y[:2]}, "3 inputs but 2 labels"),
        ({"x": X, "y": [0, np.nan, 1]}, "Input 1 .* no single label"),
        ({"x": X, "y": [1, 2, 3]}, "label 3, but the model's classes are 0 to 2"),
        ({"x": X, "y": ["a", "b", "a"]}, "2 classes, but the model tells 3 apart.*--classes"),
        ({"x": X, "y": ["a", "b", "cc"], "classes": ["a", "b", "c"]}, 'Did you mean "c"'),
        ({"x": X, "y": np.array(["a", "b", "c"], object)}, "astype"),
        ({"x": np.where(X == 3, np.nan, X), "y": Y}, "Input 1 has a missing"),
        ({"x": X[:0], "y": Y[:0]}, "no inputs"),
        ({"signals": X, "y": Y}, "It holds: signals, y"),
        ({"x": X * 255, "y": Y}, "run from -1071 to 1275, but the model takes -69 to 58.5"),
        ({"x": np.linspace(0, 0.1, 40).reshape(10, 4), "y": [0] * 10}, "run from 0 to 0.1"),
        ({"x": np.array(X_CODES), "y": Y}, "real or quantised.*--scaling"),
        ({"x": np.array(X_CODES, np.uint8), "y": Y}, "bytes.*--scaling"),
    ],
)
def test_a_dataset_that_does_not_fit_is_refused_with_its_cause(load_npz, arrays, cause):
    with pytest.raises(InputError, match=cause):
        load_npz(**arrays)


def test_the_scaling_option_settles_whole_numbers(load_npz):
    codes = np.array(X_CODES)
    assert inputs_of(load_npz(options={"scaling": "quantized"}, x=codes, y=Y)).tolist() == X_CODES
    assert inputs_of(load_npz(options={"scaling": "real"}, x=codes, y=Y))[0, 0] == 30


def test_channels_first_images_are_refused(load_npz):
    with pytest.raises(InputError, match=r"\(3, 2, 3\), but the model takes \(2, 3, 3\)"):
        load_npz(PIXELS, x=np.zeros((1, 3, 2, 3), np.uint8), y=[0])


def test_an_autoencoder_is_an_anomaly_task_with_normal_first(load_npz):
    dataset = load_npz(model(output=(4,)), x=X, y=["anomaly", "normal", "normal"])
    assert (dataset.facts.task, dataset.targets.labels.tolist()) == (Task.ANOMALY, [1, 0, 0])


def test_masks_make_a_segmentation_task_and_255_is_not_scored(load_npz):
    dataset = load_npz(model(output=(2, 2, 3)), x=X[:1], y=[[[0, 2], [255, 1]]])
    assert (dataset.facts.task, dataset.targets.masks.tolist()) == (
        Task.SEGMENTATION,
        [[[0, 2], [-1, 1]]],
    )


def test_an_archive_that_declares_too_much_is_refused_unread(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": (10**13, 4)}
    )
    with zipfile.ZipFile(tmp_path / "data.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    with pytest.raises(InputError, match="not a readable"):
        load_dataset(tmp_path / "data.npz", model())


@pytest.fixture
def image_folder(tmp_path):
    for name, level in (("猫 cat", 255), ("dog", 64)):
        (tmp_path / name).mkdir()
        Image.new("L", (3, 2), level).save(tmp_path / name / "1.PNG")
        (tmp_path / name / "._1.PNG").write_bytes(b"resource fork")
        (tmp_path / name / ".ipynb_checkpoints").mkdir()
        Image.new("L", (3, 2)).save(tmp_path / name / ".ipynb_checkpoints" / "1.png")
    return tmp_path


def test_a_folder_per_class_of_images_takes_the_models_range(image_folder):
    dataset = load_dataset(image_folder, PIXELS)
    assert dataset.facts.classes == ("dog", "猫 cat")
    assert inputs_of(dataset).tolist() == [[[[code] * 3] * 3] * 2 for code in (-64, 127)]
    assert dataset.facts.scaling.startswith("bytes mapped to 0..1")


def test_a_float_model_must_be_told_the_range_of_pixels(image_folder):
    facts = model((2, 3, 3), (2,), "float32", 1.0, 0)
    with pytest.raises(InputError, match="--scaling"):
        load_dataset(image_folder, facts)
    inputs = inputs_of(load_dataset(image_folder, facts, DatasetOptions(scaling="-1..1")))
    assert inputs[:, 0, 0, 0].tolist() == pytest.approx([64 / 127.5 - 1, 1])


def test_an_image_of_another_size_or_with_no_class_is_refused(image_folder):
    Image.new("RGB", (4, 4)).save(image_folder / "dog" / "2.png")
    with pytest.raises(InputError, match="4 x 4 pixels, but the model takes 3 x 2"):
        load_dataset(image_folder, PIXELS)
    (image_folder / "dog" / "2.png").rename(image_folder / "2.png")
    with pytest.raises(InputError, match=r"2\.png has no label"):
        load_dataset(image_folder, PIXELS)


def test_splits_are_not_taken_for_classes(image_folder):
    (image_folder / "dog").rename(image_folder / "train")
    (image_folder / "猫 cat").rename(image_folder / "Val")
    with pytest.raises(InputError, match="splits, not classes"):
        load_dataset(image_folder, PIXELS)


def test_a_folder_per_class_of_arrays(tmp_path):
    for values, name in zip(X, "abc", strict=True):
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "0.npy", values)
    dataset = load_dataset(tmp_path, model())
    assert (inputs_of(dataset).tolist(), dataset.names) == (
        X_CODES,
        ("a/0.npy", "b/0.npy", "c/0.npy"),
    )


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c,d,label\n0,0.25,-0.25,1,z\n2,3,4,5,x\n-1,-2,-3,-4.2,y\n",
        "Pump 3\n\nLabel;a;b;c;d\r\nz;0;0,25;-0,25;1\r\n;;;;\r\nx;2;3;4;5\r\ny;-1;-2;-3;-4,2\r\n",
    ],
)
def test_a_table(tmp_path, text):
    (tmp_path / "data.csv").write_bytes(text.encode())
    dataset = load_dataset(tmp_path / "data.csv", model())
    assert (inputs_of(dataset).tolist(), dataset.targets.labels.tolist()) == (X_CODES, [2, 0, 1])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2,3,4,5,", "line 3: the label is missing"),
        ("2,3,4,5,#N/A", "line 3: the label is missing"),
        ("2,3,,5,1", 'line 3: "c" is missing'),
        ("2,3,high,5,1", 'line 3: "high" in column "c"'),
        ("\n2.0,3,4,5,1", "real or quantised"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, row, cause):
    (tmp_path / "data.csv").write_text(f"a,b,c,d,label\n0,1,0,1,0\n{row}\n1,1,1,1,2\n")
    with pytest.raises(InputError, match=cause):
        load_dataset(tmp_path / "data.csv", model())


@pytest.fixture
def load_mlperf(tmp_path):
    def load(labels, facts=None):
        for name, codes in zip("abc", X_CODES, strict=True):
            (tmp_path / f"{name}.bin").write_bytes(bytes(codes))
        (tmp_path / "y_labels.csv").write_bytes(labels.encode())
        return load_dataset(tmp_path, facts or model())

    return load


@pytest.mark.parametrize(
    "labels",
    [
        "a.bin,3,2\nb.bin,3,0\nc.bin,3,1\n",
        '\ufefffile;classes;label\r\n"a.bin";3;2\r\n;;\r\nb.bin; 3; 0\r\nc.bin;3;1;\r\n',
    ],
)
def test_an_mlperf_folder(load_mlperf, labels):
    dataset = load_mlperf(labels)
    assert (inputs_of(dataset).tolist(), dataset.targets.labels.tolist()) == (X_CODES, [2, 0, 1])


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("a.bin,3,\nb.bin,3,0\nc.bin,3,1", "line 1: the label is missing"),
        ("a.bin,3,2\nb.bin,3,0", r"no label for c\.bin"),
        ("a.bin,3,2\nb.bin,3,3\nc.bin,3,1", "line 2: label 3"),
        ("a.bin,3,2\nb.bin,3,0\nc.bin,3,1\nd.bin,3,1", r"Cannot read .*d\.bin"),
    ],
)
def test_an_mlperf_folder_with_a_wrong_list_is_refused(load_mlperf, labels, cause):
    with pytest.raises(InputError, match=cause):
        load_mlperf(labels)


def test_mlperf_images_are_bytes_less_128(tmp_path, public_data):
    (tmp_path / "y_labels.csv").write_text("a.bin,10,3")
    (tmp_path / "a.bin").write_bytes(bytes(range(256)) * 12)
    facts = read_model_facts(public_data / "models" / "pretrainedResnet_quant.tflite")
    assert inputs_of(load_dataset(tmp_path, facts)).ravel().tolist() == list(range(-128, 128)) * 12


def test_one_capital_letter_does_not_move_a_class(load_npz):
    for first in ("normal", "Normal", "NORMAL"):
        dataset = load_npz(
            model(output=(2,)), x=X[[0, 1, 2, 0]], y=[first, "normal", "fault", "normal"]
        )
        assert dataset.facts.classes == ("fault", "normal")
        assert dataset.targets.labels.tolist() == [1, 1, 0, 1]
        assert dataset.facts.class_order_assumed


def test_a_stated_order_of_classes_is_not_called_assumed(load_npz):
    assert not load_npz(x=X, y=[*"abc"], options={"classes": [*"cab"]}).facts.class_order_assumed
    assert not load_npz(x=X, y=Y).facts.class_order_assumed


def test_arrays_keep_the_hash_that_the_first_release_gave_them(load_npz):
    expected = hashlib.sha256(X.tobytes() + Y.astype(np.int32).tobytes()).hexdigest()
    assert load_npz(x=X, y=Y).facts.sha256 == expected


def test_inputs_alone_are_unlabelled(load_npz, tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.savetxt(tmp_path / "x.csv", X, delimiter=",")
    for dataset in (
        load_npz(x=X),
        *(load_dataset(tmp_path / name, model()) for name in ("x.npy", "x.csv")),
    ):
        assert (inputs_of(dataset).tolist(), dataset.targets.labels.tolist()) == (X_CODES, [-1] * 3)


def test_real_labels_make_a_regression(load_npz):
    dataset = load_npz(model(output=(1,)), x=X, y=[0.5, -1.25, 3])
    assert dataset.facts.task is Task.REGRESSION
    assert dataset.targets.values.tolist() == [[0.5], [-1.25], [3]]
    assert load_npz(model(output=(1,)), x=X, y=[0.5, -1.25, 4]).facts.sha256 != dataset.facts.sha256


def test_whole_labels_are_a_regression_only_if_that_is_said(load_npz):
    arrays = {"x": np.tile(X, (2, 1)), "y": [20, 31, 45, 52, 67, 70]}
    with pytest.raises(InputError, match="--task regression"):
        load_npz(model(output=(1,)), **arrays)
    dataset = load_npz(model(output=(1,)), {"task": "regression"}, **arrays)
    assert dataset.targets.values[:, 0].tolist() == arrays["y"]


def test_smoothed_one_hot_labels_are_not_taken_for_a_regression(load_npz):
    with pytest.raises(InputError, match="no single label"):
        load_npz(x=X, y=np.eye(3)[Y] * 0.7 + 0.1)


TWO_INPUTS = replace(
    model(),
    input=TensorFacts((4,), "int8", 0.5, 10, "serving_default_sound:0"),
    other_inputs=(TensorFacts((4,), "float32", name="serving_default_motion:0"),),
)


@pytest.mark.parametrize(
    "names", [("sound", "motion"), ("x1", "x2"), ("x_9", "x_10"), ("x_test_0", "x_test_1")]
)
def test_several_inputs_are_found_by_name_or_number(load_npz, names):
    labels = {"y_test" if "test" in names[0] else "y": Y}
    sound, motion = load_npz(TWO_INPUTS, **{names[1]: -X, names[0]: X}, **labels).inputs(1)
    assert (sound.tolist(), motion.tolist()) == (X_CODES[1], [-2, -3, -4, -5])


def test_a_missing_input_is_named(load_npz):
    with pytest.raises(InputError, match='"x1", "x2", one for each input'):
        load_npz(TWO_INPUTS, x=X, y=Y)
    with pytest.raises(InputError, match="differ in length"):
        load_npz(TWO_INPUTS, x1=X, x2=X[:2], y=Y)


def test_the_colour_axis_moves_where_that_is_plain(load_npz):
    pictures = np.random.default_rng(0).random((3, 6, 5, 3), np.float32)
    dataset = load_npz(model((3, 6, 5), dtype="float32"), x=pictures, y=Y)
    assert dataset.inputs(2)[0][1, 4, 3] == pictures[2, 4, 3, 1]
    assert "colour axis" in dataset.facts.preparation


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("# label,a,b,c,d\n0.000e+00,1.0e-01,2,3,4\n1.000e+00,5.0e-01,1,2,3\n", [0, 1]),
        (",a,b,c,d,label\n0,0.5,2,3,4,1.10\n1,1,2,3,4,1.1\n", [1, 0]),
        ("a,b,c,d,y\n0.5,2,3,4,1\n1,2,3,4,0\n", [1, 0]),
        ("0,1,2,3\n0.5,2,3,4\n", [-1]),
    ],
)
def test_tables_as_numpy_and_pandas_save_them(tmp_path, text, labels):
    (tmp_path / "data.csv").write_text(text)
    assert load_dataset(tmp_path / "data.csv", model(output=(2,))).targets.labels.tolist() == labels


def test_a_column_of_remarks_is_left_out_by_name(tmp_path):
    (tmp_path / "data.csv").write_text("who,a,b,c,d,label\nAnn,0,0.25,-0.25,1,2\n")
    dataset = load_dataset(tmp_path / "data.csv", model())
    assert inputs_of(dataset).tolist() == X_CODES[:1]
    assert dataset.warnings == ('data.csv: the column "who" was left out.',)


@pytest.mark.slow
def test_a_table_that_is_read_in_parts(tmp_path):
    rows = [
        f"{n}.0000000000000,1.50000000000000,2,3.000000000000,{'ab'[n % 2]}" for n in range(320_000)
    ]
    (tmp_path / "data.csv").write_text("\n".join(["a,b,c,d,label", *rows, ""]))
    dataset = load_dataset(tmp_path / "data.csv", model(output=(2,), dtype="float32"))
    assert (tmp_path / "data.csv").stat().st_size > 2**24
    assert np.array_equal(dataset.scaled[0].values[:, 0], np.arange(320_000))
    assert np.array_equal(dataset.targets.labels, np.arange(320_000) % 2)


def test_a_table_of_several_real_targets(tmp_path):
    (tmp_path / "data.csv").write_text("a,b,c,d,target_x,target_y\n0.5,2,3,4,0.25,7.5\n")
    assert load_dataset(tmp_path / "data.csv", model(output=(2,))).targets.values.tolist() == [
        [0.25, 7.5]
    ]


@pytest.mark.parametrize("dtype", [bool, np.int64, np.float32])
def test_a_model_may_take_flags(load_npz, dtype):
    flags = model(dtype="bool", scale=1.0, zero_point=0)
    dataset = load_npz(flags, x=np.array([[1, 0, 0, 1]], dtype), y=[0])
    assert inputs_of(dataset).dtype == bool
    assert inputs_of(dataset).tolist() == [[True, False, False, True]]
