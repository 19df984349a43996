from contextlib import ExitStack

import numpy as np
import pytest

from bench.client import BenchClient
from tests.bench.rig import INPUTS, SHAPE, Files, rig_of
from tests.models.builder import write_classifier


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("模型 files")
    labels = np.arange(INPUTS)[::-1]
    inputs = (
        np.random.default_rng(1).uniform(-0.4, 0.4, (INPUTS, SHAPE["inputs"])).astype(np.float32)
    )
    inputs[np.arange(INPUTS), labels] = 1.5
    np.savez(folder / "data.npz", x=inputs, y=labels)
    return Files(
        write_classifier(folder / "model.tflite", **SHAPE),
        write_classifier(folder / "float.tflite", **SHAPE, dtype="float32"),
        folder / "data.npz",
        labels,
    )


@pytest.fixture(scope="session")
def shared_rig(files):
    """Starting the two processes takes longer than most tests do."""
    with BenchClient(live=True) as client, rig_of(client, files.model) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig):
    """A streaming meter, a supply and a board that holds `files.model`, freshly connected."""
    shared_rig.connect()
    shared_rig.client.poll()
    yield shared_rig
    shared_rig.client.stop()
    shared_rig.repair()
    shared_rig.run(shared_rig.client.disconnect())


@pytest.fixture
def other_rig(shared_rig):
    """Starts and connects a virtual bench with other options."""
    with ExitStack() as stack:

        def start(model=None, **options):
            rig = stack.enter_context(rig_of(shared_rig.client, model, **options))
            rig.connect()
            return rig

        yield start


@pytest.fixture
def bench_file(rig, tmp_path):
    rig.run(rig.client.disconnect())
    rig.settings.save(tmp_path / "bench.toml")
    return tmp_path / "bench.toml"
