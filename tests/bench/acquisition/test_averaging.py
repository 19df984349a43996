from itertools import pairwise

import numpy as np
import pytest

from bench.acquisition.averaging import Averager
from core.errors import InputError
from core.samples import SampleBlock


def averaged(blocks, factor):
    averager = Averager(100e3, 100e3 / factor)
    return [block for block in map(averager.average, blocks) if block]


def test_charge_is_exact_however_the_blocks_are_cut():
    generator = np.random.default_rng(0)
    current_a = np.full(50_000, 3e-6, np.float32)
    current_a[generator.choice(50_000, 40)] = 0.02  # Each far shorter than a mean.
    cuts = [0, *np.sort(generator.choice(50_000, 900, replace=False)), 50_000]
    blocks = averaged([SampleBlock(a, current_a[a:b]) for a, b in pairwise(cuts)], 100)
    assert [block.start for block in blocks] == [0, *(block.stop for block in blocks[:-1])]
    means_a = np.concatenate([block.current_a for block in blocks])
    assert len(means_a) == 500
    assert means_a.sum(dtype=float) * 100 == pytest.approx(current_a.sum(dtype=float), rel=1e-6)


def test_a_mean_that_lacks_a_sample_is_lost_and_the_rest_keep_their_places():
    ramp = np.arange(60, dtype=np.float32)
    before, after = averaged([SampleBlock(0, ramp[:25]), SampleBlock(33, ramp[33:])], 10)
    assert (before.start, before.current_a.tolist()) == (0, [4.5, 14.5])
    assert (after.start, after.current_a.tolist()) == (4, [44.5, 54.5])


def test_a_short_pulse_or_a_clipped_sample_survives():
    ones, lines = np.ones(15, np.float32), np.zeros(15, np.uint8)
    lines[[2, 3, 12]] = 0b01, 0b10, 0b100
    first = SampleBlock(0, ones, lines=lines)
    second = SampleBlock(15, ones, lines=lines * 0, clipped=np.arange(15) == 14)
    blocks = averaged([first, second], 10)
    assert [block.lines.tolist() for block in blocks] == [[0b11], [0b100, 0]]
    assert blocks[1].clipped.tolist() == [False, True]


@pytest.mark.parametrize("rate_hz", [0, 1, 2e5, float("nan")])
def test_a_rate_that_the_meter_cannot_give_is_refused(rate_hz):
    with pytest.raises(InputError, match="--rate must be from 10 Hz to the meter's 100 kHz"):
        Averager(100e3, rate_hz)
