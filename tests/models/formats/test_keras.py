import io
import json
import zipfile

import h5py
import numpy as np
import pytest

from core.errors import InputError
from models.datasets.preprocess import Preprocessor
from models.formats.keras_environment import KerasMissingError
from models.formats.keras_file import check_keras_file
from models.formats.loading import is_model_file, load_model
from models.graph import read_graph
from models.host import HostModel
from tests.models.formats.saved_keras import saved_keras_models, write_manuals_mfcc


def write_keras(path, layer, version="2.15.0", add_weights=lambda file: None):
    """Only the description of a model, which is all that is read before TensorFlow starts."""
    model = {"class_name": "Sequential", "config": {"layers": [layer]}}
    if path.suffix == ".keras":
        with h5py.File(weights := io.BytesIO(), "w") as file:
            add_weights(file)
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("metadata.json", json.dumps({"keras_version": version}))
            archive.writestr("config.json", json.dumps(model))
            archive.writestr("model.weights.h5", weights.getvalue())
    else:
        with h5py.File(path, "w") as file:
            file.attrs.update(keras_version=version, model_config=json.dumps(model))
            add_weights(file)
    return path


def layer(name, module="keras.layers", **config):
    return {"class_name": name, "module": module, "registered_name": None, "config": config}


def function(name, module):
    return {"class_name": "function", "module": module, "config": name}


@pytest.mark.parametrize("suffix", [".h5", ".keras"])
@pytest.mark.parametrize(
    ("part", "named"),
    [
        (layer("Lambda", function=["4wEAAAAA", None, None]), "Lambda"),
        (layer("TimeDistributed", layer=layer("Lambda")), "Lambda"),
        (layer("Dense", activation={"class_name": "__lambda__", "config": {}}), "__lambda__"),
        (layer("Dense", activation=function("print", "builtins")), "print"),
        (layer("Dense", activation=function("relu", "my_project.tools")), "my_project.tools"),
        (layer("Dense", activation="my_activation"), "my_activation"),
        (layer("Dense", "my_project.layers"), "my_project.layers"),
        (layer("Dense") | {"registered_name": "Mine>Dense"}, "Mine>Dense"),
        (layer("TFOpLambda", function="io.write_file"), "tf.io.write_file"),
        (layer("TFSMLayer", filepath="saved"), "TFSMLayer"),
    ],
)
def test_a_file_that_names_code_is_refused_before_it_is_loaded(tmp_path, suffix, part, named):
    with pytest.raises(InputError, match=f'uses "{named}", which is not among'):
        load_model(write_keras(tmp_path / f"model{suffix}", part))


@pytest.mark.parametrize("suffix", [".h5", ".keras"])
@pytest.mark.parametrize("way", ["link", "raw", "virtual"])
def test_weights_that_lie_in_another_file_are_refused(tmp_path, suffix, way):
    other = str(tmp_path / "other")

    def add_weights(file):
        if way == "link":
            file["dense/kernel"] = h5py.ExternalLink(other, "kernel")
        elif way == "raw":
            file.create_dataset("dense/kernel", (4,), "f4", external=[(other, 0, 16)])
        else:
            layout = h5py.VirtualLayout((4,), "f4")
            layout[:] = h5py.VirtualSource(other, "kernel", (4,))
            file.create_virtual_dataset("dense/kernel", layout)

    path = write_keras(tmp_path / f"model{suffix}", layer("Dense"), add_weights=add_weights)
    with pytest.raises(InputError, match='takes "dense/kernel" from another file'):
        load_model(path)


def test_the_version_and_the_form_come_from_the_content(tmp_path):
    path = write_keras(tmp_path / "a.keras", layer("Dense", activation="relu"), "3.4.1")
    found = check_keras_file(path.rename(tmp_path / "a.h5"))
    assert (found.major_version, found.suffix) == (3, ".keras")


def test_weights_alone_are_no_model(tmp_path):
    h5py.File(tmp_path / "weights.h5", "w").close()
    assert not is_model_file(tmp_path / "weights.h5")
    assert is_model_file(write_keras(tmp_path / "model.h5", layer("Dense")))
    with pytest.raises(InputError, match=r"model\.save"):
        load_model(tmp_path / "weights.h5")


def test_without_tensorflow_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    for variable in ("XDG_DATA_HOME", "HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(KerasMissingError, match="microjoule install keras"):
        load_model(write_keras(tmp_path / "model.h5", layer("Dense")))


@pytest.fixture(scope="module")
def saved_models(tmp_path_factory):
    return saved_keras_models(tmp_path_factory.getbasetemp())


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["two_ended_2.h5", "two_ended_3.keras", "plain_2.keras", "plain_3.h5"]
)
def test_a_conversion_gives_what_keras_gives_in_keras_order(saved_models, name):
    model = load_model(saved_models / name)
    with np.load(saved_models / f"{name}.npz") as saved:
        arrays = list(saved.values())
    count = len(model.facts.inputs)
    outputs = HostModel(model.path).run(tuple(arrays[:count]))
    for found, wanted in zip(outputs, arrays[count:], strict=True):
        assert found == pytest.approx(wanted.ravel(), abs=1e-5)
    kinds = {operator.kind for operator in read_graph(model.path).operators}
    assert ("UNIDIRECTIONAL_SEQUENCE_LSTM" in kinds) == (name == "two_ended_2.h5")
    assert count == 1 or [each.name for each in model.facts.inputs] == ["z_motion", "a_picture"]


@pytest.mark.slow
def test_a_real_lambda_is_never_run(saved_models):
    """This Lambda makes a file whenever it is called, which tf_keras does as it loads."""
    with pytest.raises(InputError, match='uses "Lambda"'):
        load_model(saved_models / "lambda_2.h5")
    assert not (saved_models / "it_ran.npy").exists()


@pytest.mark.slow
def test_the_manuals_mfcc_is_tensorflows(saved_models, tmp_path):
    mfcc = Preprocessor(write_manuals_mfcc(tmp_path / "features.py"))
    with np.load(saved_models / "mfcc.npz") as saved:
        assert mfcc(saved["sound"][:, None], 16_000)[0] == pytest.approx(
            saved["features"], abs=1e-3
        )
