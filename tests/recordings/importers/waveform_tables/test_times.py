"""Waveform tables whose times are uneven, or are dates and times of day."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.samples import Channel, GapCause
from tests.recordings.importers.importing import assert_waveform, imported_text, values

MIDNIGHT = datetime(2025, 2, 1)


def table(header, *columns):
    return (
        header
        + "\n"
        + "".join(",".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))
    )


def total(session, channel=Channel.CURRENT):
    return np.nansum(values(session, channel)) / session.waveform.rate_hz


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([12, 300]))
def test_uneven_times_keep_the_charge_and_the_energy(tmp_path_factory, seed, count):
    random = np.random.default_rng(seed)
    steps_s = np.r_[0.001, 0.01, random.uniform(0.001, 0.01, count)]
    times_s, current_a = np.cumsum(np.r_[0, steps_s]), random.uniform(0, 1, count + 3)
    text = table("s,A,Voltage (V)", times_s, current_a, np.full(count + 3, 3.0))
    session = imported_text(tmp_path_factory.mktemp("uneven"), text)
    assert total(session) == pytest.approx(np.trapezoid(current_a, times_s), rel=1e-6)
    assert total(session, Channel.POWER) == pytest.approx(3 * total(session), rel=1e-6)
    assert "resampled" in session.setup.warnings[0]


def test_a_logger_that_slows_down_under_load_has_lost_no_samples(tmp_path):
    """One row in ten is at 1 A, but those rows take half of the time."""
    is_busy = np.arange(1000) % 100 >= 90
    times_ms = np.cumsum(np.where(is_busy, 9, 1))
    session = imported_text(tmp_path, table("ms,A", times_ms, is_busy * 1.0))
    assert total(session) == pytest.approx(np.trapezoid(is_busy * 1.0, times_ms / 1e3), rel=1e-6)
    assert session.waveform.gaps(0, session.waveform.sample_count) == []


def test_resampling_keeps_a_peak_a_pulse_a_lost_reading_and_a_pause(tmp_path):
    times_ms = np.cumsum(np.tile([2, 7, 3], 20))
    times_ms[40:] += 10_000
    current_a = np.where(np.arange(60) == 10, 5.0, 1.0)
    current_a[50] = np.nan
    marker = (np.arange(60) // 10 == 2) * 1
    session = imported_text(tmp_path, table("ms,A,D0", times_ms, current_a, marker), marker="D0")
    rate_hz, length = session.waveform.rate_hz, session.waveform.sample_count
    assert np.nanmax(values(session)) == pytest.approx(5)

    def between_s(row):
        return ((times_ms[row - 1] + times_ms[row]) / 2 - times_ms[0]) / 1e3

    pulse_s = np.array(session.inferences[["start", "stop"]].tolist()) / rate_hz
    np.testing.assert_allclose(pulse_s, [[between_s(20), between_s(30)]], atol=1 / rate_hz)
    pause, lost = session.waveform.gaps(0, length)
    assert (pause.stop - pause.start) / rate_hz == pytest.approx(10.007, abs=2 / rate_hz)
    assert (lost.cause, lost.start / rate_hz) == (
        GapCause.LOST,
        pytest.approx(between_s(50), abs=2e-3),
    )


def test_rows_under_a_clock_of_whole_seconds_share_their_second(tmp_path):
    counts = [20, 5, 20, 5, 20, 5, 20]
    clock = np.repeat([f"10:00:0{second}" for second in range(7)], counts)
    session = imported_text(
        tmp_path, table("time,I (A)", clock, np.repeat([0, 1] * 3 + [0], counts))
    )
    # In each of three seconds, five rows span 0.8 s, and half of each step beside them is added.
    assert total(session) == pytest.approx(3 * (0.8 + 0.05 / 2 + 0.2 / 2))


@pytest.mark.parametrize(
    ("header", "spelling", "knows_the_day"),
    [
        ("time", "%Y-%m-%d %H:%M:%S.%f", True),
        ("time", "%Y-%m-%dT%H:%M:%S.%fZ", True),
        ("when", "%Y/%m/%d %H:%M:%S.%f", True),
        ("time", "%d.%m.%Y %H:%M:%S.%f", True),
        ("time", "%m/%d/%Y %I:%M:%S.%f %p", True),
        ("time", "%d-%b-%Y %H:%M:%S.%f", True),
        ("Date,Time", "%d/%m/%Y,%H:%M:%S.%f", True),
        ("Date,Time,Fractional Seconds", "%m/%d/%Y,%H:%M:%S,.%f", True),
        ("time,us", "%H:%M:%S,%f", False),
        ("time", "%H:%M:%S.%f", False),
        ("time", "%M:%S.%f", False),
    ],
)
def test_clock_times_across_midnight(tmp_path, header, spelling, knows_the_day):
    instants = [MIDNIGHT + timedelta(seconds=n / 4) for n in range(-6, 6)]
    text = table(f"{header},I (A)", [f"{each:{spelling}}" for each in instants], range(12))
    session = imported_text(tmp_path, text)
    assert_waveform(session, 4, range(12))
    started = session.setup.started
    assert (started and started.replace(tzinfo=None)) == (instants[0] if knows_the_day else None)


def test_a_date_that_reads_two_ways_still_gives_the_rate(tmp_path):
    times = ["01/06/2025 23:59:59", "02/06/2025 00:00:00", "02/06/2025 00:00:01"]
    session = imported_text(tmp_path, table("time,I (A)", times, [1, 2, 3]))
    assert_waveform(session, 1, [1, 2, 3])
    assert session.setup.started.isoformat() == "2025-06-01T23:59:59+00:00"
    session = imported_text(tmp_path, table("time,I (A)", times[1:], [2, 3]))
    assert (session.setup.started, session.waveform.rate_hz) == (None, 1)
    assert "start of the recording is unknown" in session.setup.warnings[0]


@pytest.mark.parametrize("per_second", [1, 1000])
def test_unix_times_need_no_unit(tmp_path, per_second):
    times = (1738368000 + np.arange(4) / 2) * per_second
    session = imported_text(tmp_path, table("timestamp,I (A)", times, range(4)))
    assert_waveform(session, 2, range(4))
    assert session.setup.started.replace(tzinfo=None) == MIDNIGHT
