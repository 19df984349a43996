import numpy as np
import pytest

from core.errors import InputError
from core.progress import ignore_progress
from models.datasets.calibration import choose_calibration
from models.datasets.loading import load_dataset
from models.datasets.options import DatasetOptions
from tests.models.datasets.fitting import float_model

X = np.arange(2000, dtype=np.float32).reshape(500, 4)
Y = np.arange(500) >= 450


def choose(path, own=None, output=(2,), **options):
    model, options = float_model((4,), output), DatasetOptions(**options)
    dataset = load_dataset(path, model, options)
    return dataset, choose_calibration(dataset, path, own, model, options, ignore_progress)


def test_a_tenth_of_each_class_is_held_out_and_named(tmp_path):
    np.savez(tmp_path / "data.npz", x=X, y=Y)
    _, chosen = choose(tmp_path / "data.npz")
    indices = [int(values[0] // 4) for (values,) in chosen.inputs]
    assert (np.bincount(Y[indices]).tolist(), set(indices)) == ([45, 5], chosen.held_out)
    assert chosen.names == tuple(f"Input {index}" for index in indices)


def test_a_training_split_leaves_every_test_input_to_be_scored(tmp_path):
    np.savez(tmp_path / "data.npz", x_train=-1 - X, y_train=Y, x_test=X, y_test=Y)
    _, chosen = choose(tmp_path / "data.npz")
    assert (len(chosen.inputs), chosen.held_out) == (200, frozenset())
    assert max(values.max() for (values,) in chosen.inputs) < 0


def test_an_input_that_is_also_in_the_users_own_set_is_not_scored(tmp_path):
    np.savez(tmp_path / "data.npz", x=X, y=Y)
    np.save(tmp_path / "own.npy", [X[7], -X[8]])
    assert choose(tmp_path / "data.npz", tmp_path / "own.npy")[1].held_out == {7}
    np.savez(tmp_path / "data.npz", x=X[7:8], y=Y[:1])
    with pytest.raises(InputError, match="--calibration"):
        choose(tmp_path / "data.npz", tmp_path / "own.npy")


@pytest.mark.parametrize("recordings", [1, 6])
def test_no_scored_window_shares_a_sample_with_calibration(tmp_path, recordings):
    for number, samples in enumerate(np.arange(80 * recordings).reshape(2 * recordings, -1)):
        np.savetxt(tmp_path / f"{'ab'[number % 2]}.{number}.csv", samples)
    dataset, chosen = choose(tmp_path, window=4, hop=1)
    scored = sorted(set(range(len(dataset))) - chosen.held_out)
    assert not np.isin([dataset.inputs(index) for index in scored], chosen.inputs).any()
    assert set(dataset.targets.labels[scored]) == {0, 1}
    assert len(scored) > 0.6 * len(dataset)


def test_the_draw_covers_the_whole_range(tmp_path):
    np.savez(tmp_path / "data.npz", x=X, y=np.sin(X[:, 0]))
    _, chosen = choose(tmp_path / "data.npz", output=(1,))
    assert (np.min(chosen.inputs), np.max(chosen.inputs)) == (0, 1999)
