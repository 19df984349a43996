from hypothesis import given
from hypothesis import strategies as st

from bench.acquisition.matching import Expected, match_pulses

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
