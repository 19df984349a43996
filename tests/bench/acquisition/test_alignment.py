import numpy as np
import pytest

from bench.acquisition.alignment import align_burst


@pytest.mark.parametrize("burst_a", [0.013, 0.007])
@pytest.mark.parametrize("start", [50, 700, 2900])
def test_burst_is_found_above_or_below_idle(burst_a, start):
    current_a = np.random.default_rng(0).normal(0.010, 0.0005, 5000)
    current_a[start : start + 2000] += burst_a - 0.010
    assert align_burst(current_a, 2000) == (start, start + 2000)


@pytest.mark.parametrize(
    ("start", "stop"), [(0, 0), (0, 1500), (3500, 5000), (1000, 1900)], ids=str
)
def test_burst_that_is_absent_cut_off_or_too_short_is_not_found(start, stop):
    current_a = np.random.default_rng(0).normal(0.010, 0.0005, 5000)
    current_a[start:stop] += 0.003
    assert align_burst(current_a, 2000) is None
