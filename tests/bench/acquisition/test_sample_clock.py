import pytest

from bench.acquisition.sample_clock import SampleClock


def test_clock_bounds_hold_the_true_sample_and_tighten():
    # The stream really began at 10.2 s, so 11 s is sample 800.
    clock = SampleClock(1000, asked_to_start_s=10.0)
    assert clock.latest(11.0) == pytest.approx(1002)
    clock.had_reached(290, 10.5)
    clock.had_not_passed(405, 10.6)
    assert 785 < clock.earliest(11.0) < 800 < clock.latest(11.0) < 810


def test_clock_recovers_when_a_gap_was_overestimated():
    clock = SampleClock(1000, asked_to_start_s=0.0)
    clock.had_reached(1300, 1.0)
    assert clock.earliest(2.0) <= 2300 <= clock.latest(2.0)
