"""Steady times that are rounded, or have gaps."""

import numpy as np
import pytest

from core.samples import Gap, GapCause
from tests.recordings.importers.importing import (
    assert_waveform,
    imported_text,
)


def test_lost_and_over_range_samples_stay_gaps_on_a_true_time_axis(tmp_path):
    rows = "0,1\n1,\n2,#N/A\n3,∞\n4,9.9e37\n5,1\n6,1\n1000000007,1\n1000000008,1\n"
    waveform = imported_text(tmp_path, "ms,A\n" + rows).waveform
    assert (waveform.rate_hz, waveform.sample_count) == (1000, 1_000_000_009)
    assert waveform.gaps(0, 99) == [
        Gap(1, 3, GapCause.LOST),
        Gap(3, 5, GapCause.CLIPPED),
        Gap(7, 1_000_000_007, GapCause.LOST),
    ]


@pytest.mark.parametrize(("rate_hz", "first"), [(3e3, 0), (1e5, -400), (399_361, 1000), (2.5e6, 0)])
@pytest.mark.parametrize("spelling", [".2e", ".3e", ".7e", ".5f"])
def test_rounded_and_repeating_times_keep_their_rate(tmp_path, rate_hz, first, spelling):
    times_s = np.arange(first, first + 3000) / rate_hz
    text = "s,A\n" + "".join(f"{time_s:{spelling}},1\n" for time_s in times_s)
    session = imported_text(tmp_path, text)
    assert session.waveform.rate_hz == pytest.approx(rate_hz, rel=3e-4)
    assert (session.waveform.sample_count, session.waveform.gaps(0, 3000)) == (3000, [])


def test_a_gap_is_not_taken_for_rounding(tmp_path):
    times_s = np.delete(np.arange(3000), np.s_[1000:1500]) / 1e5
    session = imported_text(tmp_path, "s,A\n" + "".join(f"{t:.4f},1\n" for t in times_s))
    (gap,) = session.waveform.gaps(0, session.waveform.sample_count)
    ends_s = np.array([gap.start, gap.stop]) / session.waveform.rate_hz
    np.testing.assert_allclose(ends_s, [0.010, 0.015], atol=1.1e-4)


def test_gaps_are_placed_right_in_a_table_of_many_chunks(tmp_path):
    indices = np.delete(np.arange(300_000), [5, 131_073, 131_074, *range(200_000, 200_500)])
    session = imported_text(tmp_path, "us,A\n" + "".join(f"{n},{n}\n" for n in indices.tolist()))
    expected = np.full(300_000, np.nan)
    expected[indices] = indices
    assert_waveform(session, 1e6, expected)
