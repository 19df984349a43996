import h5py
import numpy as np

from recordings.storage.runs import RunFinder


def test_the_runs_of_any_range_are_found_while_the_table_grows(tmp_path):
    random = np.random.default_rng(0)
    edges = np.cumsum(random.integers(1, 4, 2000)).reshape(-1, 2)
    runs = np.column_stack((edges, np.ones(len(edges), int)))
    with h5py.File(tmp_path / "runs.h5", "w") as file:
        dataset = file.create_dataset("runs", (0, 3), "i8", maxshape=(None, 3))
        finder = RunFinder(dataset)
        for count in (0, 1, 256, 257, 1000):
            dataset.resize(count, axis=0)
            dataset[:] = runs[:count]
            near_pages = edges[[0, 255, 256, 511, 512, 999]].ravel()
            ends = random.choice(near_pages, (100, 2)) + random.integers(-1, 2, (100, 2))
            for start, stop in ends.tolist():
                touching = [it for it in runs[:count].tolist() if it[1] > start and it[0] < stop]
                assert finder.touching(start, stop).tolist() == (touching if start < stop else [])
