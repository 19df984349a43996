"""States, wakes and cycles of recordings whose answers can be worked out on paper."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.application.figures import analyse_application
from core.errors import InputError
from core.samples import TextLine
from recordings.annotations import LevelState, LineState, RangeState, TextState
from recordings.contents import Phase, Span
from recordings.session import open_session
from tests.analysis.application.duty_cycles import (
    GOOD_METER,
    NODE,
    RAIL,
    SLEEP_A,
    analysed,
    sensor_node,
    write,
)

# Eleven whole cycles, of which two transmit.
WAKE_C, RADIO_C = 256 * 0.8e-6 + 12 * 6.5e-6 + 30 * 7e-6, 60 * 45e-6
MEAN_A = (11 * WAKE_C + 2 * RADIO_C + (55 - 11 * 0.298 - 2 * 0.06) * SLEEP_A) / 55


def values(analysis):
    return {name: figure.value for name, figure in analysis.figures.items()}


def assert_is_state(found, name, count):
    _, length_ms, level_a = NODE[name]
    assert found[f"state.{name}.count"] == count
    assert found[f"state.{name}.duration"] == pytest.approx(length_ms / 1000, rel=0.01)
    assert found[f"state.{name}.charge"] == pytest.approx(length_ms / 1000 * level_a, rel=0.01)


@pytest.mark.parametrize("named", [tuple(NODE), ("inference",), ()])
def test_the_cycle_is_the_same_with_any_lines(tmp_path, named):
    current_a, lines = sensor_node()
    analysis = analysed(tmp_path / "a.h5", current_a, lines, named, rail=RAIL)
    found, states = values(analysis), analysis.application.states
    assert (found["application.wakes"], found["application.period"]) == (12, pytest.approx(5))
    assert found["application.mean_current"] == pytest.approx(MEAN_A, rel=1e-3)
    assert found["application.sleep_current"] == pytest.approx(SLEEP_A, rel=1e-3)
    assert found["application.charge_per_wake"] == pytest.approx(WAKE_C + RADIO_C * 2 / 11, 1e-3)
    for name in named:
        assert_is_state(found, name, 2 if name == "radio" else 12)
    assert sum(state.total_s for state in states) == pytest.approx(60.5)
    assert sum(one.total_charge.value for one in states) == pytest.approx(current_a.sum() / 1000)
    assert sum(one.total_energy.value for one in states) == pytest.approx(current_a.sum() / 500)
    assert sum(found[f"state.{one.name}.share"] for one in states) == pytest.approx(1)


def test_states_come_from_levels_texts_and_ranges_and_can_be_changed(tmp_path):
    texts = [
        TextLine(at_s + after_s, text, 0.002)
        for at_s in (10.798, 40.798)
        for after_s, text in ((-0.1, "TX done"), (0, "TX"), (0.06, "TX done"))
    ]
    path = write(tmp_path / "a.h5", *sensor_node(), meter=GOOD_METER, add_text=texts)
    with open_session(path) as session:
        session.set_state(LevelState("sensor", 0.4e-3, 2e-3))
        session.set_state(TextState("radio", "TX", "TX done"))
        session.set_state(RangeState("first", ((0.756, 0.768), (5.756, 5.768))))
        session.set_state(RangeState("features", ((0.756, 0.768), (5.756, 5.768))), "first")
        session.set_state(LineState("inference", "D0"))
        with pytest.raises(InputError, match="D0, D1, D2, D3"):
            session.set_state(LineState("led", "D9"))
    with open_session(path) as session:
        analysis = analyse_application(session)
    for name, count in {"sensor": 12, "radio": 2, "features": 2, "inference": 12}.items():
        assert_is_state(values(analysis), name, count)
    # Each end may be 2 ms off, which is 2 × 2 × √(2/3) ms at 95 %.
    assert analysis.figures["state.radio.duration"].uncertainty == pytest.approx(3.3e-3, rel=0.02)


def test_a_state_inside_another_keeps_its_own_total(tmp_path):
    states = [RangeState("start-up", ((0.5, 0.798),))]
    analysis = analysed(tmp_path / "a.h5", *sensor_node(), ["inference"], set_state=states)
    totals = {one.name: one.total_charge.value for one in analysis.application.states}
    assert values(analysis)["state.start-up.charge"] == pytest.approx(WAKE_C, rel=1e-2)
    assert totals["start-up"] == pytest.approx(WAKE_C - 210e-6, rel=1e-2)
    assert totals["inference"] == pytest.approx(12 * 210e-6, rel=1e-2)


def test_the_user_can_move_the_wake_level(tmp_path):
    with open_session(write(tmp_path / "a.h5", sensor_node()[0])) as session:
        assert SLEEP_A < analyse_application(session).wake_level_a < 0.8e-3
        session.set_wake_level(20e-3)
        found = values(analyse_application(session))
    assert (found["application.wakes"], found["application.period"]) == (2, pytest.approx(30))


@pytest.mark.parametrize("noise_a", [0, 2e-6, 30e-6])
def test_noise_a_regulators_ripple_and_a_short_pause_make_no_wakes(tmp_path, noise_a):
    current_a, _ = sensor_node()
    current_a[::30] += 60e-6
    current_a[600:620] = SLEEP_A
    current_a += np.random.default_rng(1).normal(0, noise_a, len(current_a))
    assert values(analysed(tmp_path / "a.h5", current_a))["application.wakes"] == 12


def test_a_board_that_is_mostly_awake_or_only_idles_has_its_cycle(tmp_path):
    current_a = np.tile(np.r_[np.full(5, 2e-3), np.full(95, 5e-3)], 50)
    current_a += np.random.default_rng(1).normal(0, 1e-4, len(current_a))
    found = values(analysed(tmp_path / "a.h5", current_a))
    assert found["application.period"] == pytest.approx(0.1)
    assert found["application.sleep_current"] == pytest.approx(2e-3, rel=0.02)


@pytest.mark.parametrize(
    "current_a",
    [np.random.default_rng(1).normal(3.3e-6, 1e-6, 20000), np.tile([4e-6, 4e-6, 5e-3], 5)],
    ids=["a steady load", "the bursts of one event"],
)
def test_what_has_no_cycle(tmp_path, current_a):
    figures = analysed(tmp_path / "a.h5", current_a).figures
    assert "holds none" in figures["application.mean_current"].reason


def test_the_time_with_no_power_and_the_start_up_are_in_no_cycle(tmp_path):
    boot_a = np.r_[np.zeros(20000), np.full(200, 20e-3), np.full(3000, SLEEP_A)]
    current_a = np.r_[boot_a, sensor_node()[0], np.zeros(1000)]
    off = [Span(Phase.OFF, 0, 20010), Span(Phase.OFF, len(current_a) - 1010, len(current_a))]
    found = values(analysed(tmp_path / "a.h5", current_a, add_span=off))
    assert found["waveform.mean_current"] == pytest.approx(current_a[20010:-1010].mean())
    assert found["application.mean_current"] == pytest.approx(MEAN_A, rel=1e-3)
    assert found["application.sleep_current"] == pytest.approx(SLEEP_A, rel=1e-3)


def test_an_imports_start_up_is_known_by_the_zero_current_before_it(tmp_path):
    current_a = np.r_[
        np.zeros(2500), np.full(3000, 90e-3), np.full(3000, SLEEP_A), sensor_node()[0]
    ]
    found = values(analysed(tmp_path / "a.h5", current_a))
    assert found["application.mean_current"] == pytest.approx(MEAN_A, rel=1e-3)
    assert found["application.peak_current"] == pytest.approx(45e-3, rel=0.02)
    assert found["state.sleep.charge"] == pytest.approx(4.7 * SLEEP_A, rel=0.1)


def test_the_peak_is_the_radios_and_not_a_spike_or_the_inferences(tmp_path):
    current_a, marker = np.full(100_000, SLEEP_A), np.zeros(100_000, np.uint8)
    for start in range(5000, 100_000, 20_000):
        current_a[start : start + 700] = np.repeat([7e-3, 20e-3], [500, 200])
        current_a[start + 100], marker[start : start + 500] = 50e-3, 1
    meter = replace(GOOD_METER, rate_hz=1e5)
    found = values(analysed(tmp_path / "a.h5", current_a, marker, ["inference"], meter))
    assert found["application.peak_current"] == pytest.approx(20e-3)


def test_a_gap_leaves_totals_with_their_coverage(tmp_path):
    current_a, lines = sensor_node()
    current_a[15600:20600] = np.nan
    analysis = analysed(tmp_path / "a.h5", current_a, lines, NODE, rail=RAIL)
    assert analysis.application.coverage == pytest.approx(55.5 / 60.5)
    assert_is_state(values(analysis), "inference", 11)
    assert values(analysis)["state.sensor.charge"] == pytest.approx(204.8e-6, rel=0.01)
    assert values(analysis)["waveform.energy"] == pytest.approx(np.nansum(current_a) / 500)
    low, high = analysis.figures["application.mean_current"].interval
    assert low < MEAN_A < high
    assert "Gaps take 8.3 %" in " ".join(analysis.warnings)


def test_a_wake_that_went_off_scale_makes_the_mean_a_lower_bound(tmp_path):
    current_a, _ = sensor_node()
    current_a[current_a > 40e-3] = np.inf
    mean = analysed(tmp_path / "a.h5", current_a).figures["application.mean_current"]
    assert mean.interval[1] == np.inf
    assert "off scale" in mean.note


def test_a_marked_state_of_a_few_microamperes_is_not_sleep(tmp_path):
    states = NODE | {"sensor": (1, 2000, 12e-6)}
    found = values(analysed(tmp_path / "a.h5", *sensor_node(states=states), NODE))
    assert found["application.sleep_current"] == pytest.approx(SLEEP_A, rel=1e-3)
    assert found["state.sensor.charge"] == pytest.approx(24e-6, rel=1e-3)
