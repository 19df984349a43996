import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.acquisition.alignment import align_burst
from bench.acquisition.matching import Expected, SampleClock, match_pulses

PULSES = [(1000 * run + 100, 1000 * run + 400) for run in range(6)]


def runs(slack, pulses=PULSES):
    return [Expected(start - slack, stop + slack, stop - start, 3) for start, stop in pulses]


def test_equal_counts_match_in_order_however_loose_the_timing():
    assert match_pulses(runs(slack=1e9), PULSES) == PULSES


def test_lost_pulse_costs_only_its_own_row_when_timing_tells():
    assert match_pulses(runs(200), PULSES[:2] + PULSES[3:]) == [*PULSES[:2], None, *PULSES[3:]]


def test_lost_pulse_costs_every_row_that_it_could_have_been():
    assert match_pulses(runs(1e9), PULSES[1:]) == [None] * 6


def test_glitch_and_pulses_merged_by_a_gap_are_given_to_no_row():
    seen = [(10, 11), PULSES[0], (PULSES[1][0], PULSES[2][1]), *PULSES[3:]]
    assert match_pulses(runs(200), seen) == [PULSES[0], None, None, *PULSES[3:]]


def test_pulse_that_no_run_made_voids_them_all():
    assert match_pulses(runs(1e9), [*PULSES, (7000, 7300)]) == [None] * 6


@given(
    st.lists(
        st.tuples(
            st.integers(1, 500),  # The pause before a pulse.
            st.sampled_from([100, 102, 300]),  # Its width.
            st.integers(0, 3000),  # How early, and how late, the host thinks that it may be.
            st.integers(0, 3000),
            st.booleans(),  # Whether the meter sees it.
        ),
        max_size=30,
    )
)
def test_row_never_gets_a_pulse_but_its_own(timeline):
    expected, truth, seen, now = [], [], [], 0
    for pause, width, early, late, visible in timeline:
        pulse = (now + pause, now + pause + width)
        now = pulse[1]
        expected.append(Expected(pulse[0] - early, pulse[1] + late, width, 3))
        truth.append(pulse)
        seen += [pulse] if visible else []
    for window, own in zip(match_pulses(expected, seen), truth, strict=True):
        assert window in (None, own)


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
