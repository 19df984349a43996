"""A scope that clips does not always say so."""

import numpy as np
import pytest

from tests.recordings.importers.importing import SHUNT, imported_text

IS_BUSY = np.arange(1000) % 200 >= 150


def clipped_ranges(tmp_path, codes):
    rows = "".join(f"{n},{code * 0.4:.1f}\n" for n, code in enumerate(np.rint(codes).clip(max=127)))
    session = imported_text(tmp_path, "us,CH1 (mV)\n" + rows, **SHUNT)
    return [(gap.start, gap.stop) for gap in session.waveform.gaps(0, 1000)]


def test_pulses_above_the_screen_are_clipped(tmp_path):
    codes = np.where(IS_BUSY, 160, 20) + np.random.default_rng(0).normal(0, 1, 1000)
    assert clipped_ranges(tmp_path, codes) == [(n, n + 50) for n in range(150, 1000, 200)]


@pytest.mark.parametrize("noise", [0, 0.1, 0.3, 1, 3])
def test_a_flat_pulse_within_the_screen_is_not(tmp_path, noise):
    codes = np.where(IS_BUSY, 100, 20.5) + np.random.default_rng(0).normal(0, noise, 1000)
    assert clipped_ranges(tmp_path, codes) == []
