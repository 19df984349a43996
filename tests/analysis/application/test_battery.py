"""Battery life from each of its three sources."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.energy.comparison import metered_difference, state_changes
from analysis.results import Verdict
from core.equipment import Identity
from core.figure import Figure
from core.meter_accuracy import PPK2_RANGES, with_ranges
from core.workload import ModelFacts
from recordings.importers.files import import_files
from recordings.session import open_session
from tests.analysis.application.duty_cycles import (
    DAY_S,
    GOOD_METER,
    NODE,
    RAIL,
    SLEEP_A,
    analysed,
    sensor_node,
    write,
)
from tests.analysis.sessions import analyse, judge

CELL = {"capacity": "220 mAh"}
CELL_C = 0.22 * 3600
YEAR_S = 365.25 * DAY_S
# Above sleep.
WAKE_C, INFERENCE_C, RADIO_C = 492.8e-6 - 0.298 * SLEEP_A, 210e-6 - 0.03 * SLEEP_A, 2.69976e-3


def life(analysis, **requirements):
    return judge(analysis, **{"battery": CELL, **requirements}).sessions[0].figures["battery.life"]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    path = tmp_path_factory.mktemp("node") / "node.h5"
    return analysed(path, *sensor_node(), NODE, GOOD_METER, RAIL)


@pytest.mark.parametrize("named", [tuple(NODE), ("inference",), ()])
def test_the_sensor_node_lasts_48_days_and_not_199(tmp_path, named):
    (session,) = judge(
        analysed(tmp_path / "a.h5", *sensor_node(), named, model=ModelFacts("named on import")),
        battery=CELL,
        decisions_per_day=17280,
        sleep_current="4 µA",
        limits={"battery.life": ">= 180 d"},
    ).sessions
    found = session.figures["battery.life"]
    assert found.value == pytest.approx(CELL_C / 200.4e-6, rel=1e-3)
    assert found.interval[0] < 47.7 * DAY_S < found.interval[1]
    assert session.verdict is Verdict.FAIL
    assert "recorded application" in found.note


@pytest.mark.parametrize("level_a", [None, 150e-6, 1.2e-3, 5e-3])
def test_a_real_sensor_with_no_marker(tmp_path, public_data, level_a):
    """The mean current does not depend on which of its bursts count as wakes."""
    import_files([public_data / "power-tools" / "ppk2_test03.ppk2"], tmp_path / "a.h5")
    with open_session(tmp_path / "a.h5") as session:
        session.set_wake_level(level_a)
        figures = judge(session, battery=CELL).sessions[0].figures
    assert 83e-6 < figures["application.mean_current"].value < 88e-6
    assert CELL_C / 88e-6 < figures["battery.life"].value < CELL_C / 83e-6


def test_a_stated_rate_replaces_the_recorded_one_and_its_doubt(node):
    found = life(node, rates={"radio": "1 per hour"})
    assert found.value == pytest.approx(CELL_C / (SLEEP_A + WAKE_C / 5 + RADIO_C / 3600), rel=1e-3)
    assert found.uncertainty < 0.02 * found.value
    assert "radio" in life(node, rates={"raido": "1 per hour"}).reason
    assert "longer than" in life(node, rates={"radio": "20 Hz"}).reason


def test_another_rate_of_decisions_scales_the_wakes_that_infer(node):
    found = life(node, decisions_per_day=1440, rates={"radio": "1 per hour"})
    assert found.value == pytest.approx(CELL_C / (SLEEP_A + WAKE_C / 60 + RADIO_C / 3600), rel=1e-3)


def test_the_shares_of_the_charge_follow_the_fields_rates(node):
    (session,) = judge(node, decisions_per_day=1440, rates={"radio": "1 per hour"}).sessions
    total_a, shares = SLEEP_A + WAKE_C / 60 + RADIO_C / 3600, session.field.state_shares
    assert [shares[name] * total_a for name in ("sleep", "inference", "radio")] == pytest.approx(
        [SLEEP_A, INFERENCE_C / 60, RADIO_C / 3600], rel=2e-3
    )


def test_the_receive_windows_after_a_transmission_follow_the_rate_of_decisions(tmp_path):
    current_a = timers(95, (8000, 30_000, 2e-3), (9000, 30_000, 0.1e-3), (10_000, 30_000, 0.9e-3))
    marker = (current_a > 1).astype(np.uint8)
    lora = analysed(tmp_path / "a.h5", current_a, marker, ["inference"])
    assert lora.figures["application.period"].value == pytest.approx(30)
    found = life(lora, decisions_per_day=288)
    assert found.value == pytest.approx(CELL_C / (SLEEP_A + 3e-3 / 300), rel=1e-3)


def test_capacity_converter_and_self_discharge(node):
    battery = CELL | {
        "usable": "80 %",
        "voltage": "3 V",
        "efficiency": "90 %",
        "self_discharge": "10 % per year",
        "max_current": "15 mA",
    }
    (session,) = judge(node, battery=battery).sessions
    drawn_a = 200.4e-6 * 2 / 3 / 0.9 + 0.1 * CELL_C / YEAR_S
    assert session.figures["battery.life"].value == pytest.approx(0.8 * CELL_C / drawn_a, rel=1e-3)


@pytest.mark.parametrize(("rating", "verdict"), [("15 mA", "unknown"), ("50 mA", "pass")])
def test_a_cell_that_cannot_give_the_peak_passes_no_limit(node, rating, verdict):
    battery, limits = CELL | {"max_current": rating}, {"battery.life": ">= 10 d"}
    (session,) = judge(node, battery=battery, limits=limits).sessions
    assert session.verdict == verdict
    assert ("above the cell's rating" in session.checks[0].text) == (verdict == "unknown")


def test_a_named_state_that_never_occurred_cannot_pass(tmp_path):
    quiet = analysed(tmp_path / "a.h5", *sensor_node(radio_every=1), NODE)
    assert life(quiet).interval[0] == 0
    assert life(quiet, rates={"radio": "0 per day"}).interval[0] > 80 * DAY_S


def bench_model(path, latency_s=0.01, **facts):
    return analyse(path, latencies_s=[latency_s] * 10, power_w=0.014, **facts)


def test_idle_is_never_taken_for_sleep(tmp_path):
    battery = CELL | {"replacement_cost": 15}
    (session,) = judge(
        bench_model(tmp_path / "a.h5"), battery=battery, decisions_per_day=24
    ).sessions
    for name in ("battery.life", "energy.per_decision", "cost.running"):
        assert "sleep_current" in session.figures[name].reason


def test_a_model_on_the_bench_with_other_energy(tmp_path):
    stated = {"decisions_per_day": 8640, "sleep_current": "9 µA", "other_energy": "2 mJ"}
    found = life(bench_model(tmp_path / "a.h5"), **stated)
    assert found.value == pytest.approx(CELL_C / ((70e-6 + 1e-3 + 9.99 * 9e-6) / 10))


def test_a_radio_that_was_not_recorded_leaves_the_life_an_upper_bound(tmp_path):
    stated = {"decisions_per_day": 8640, "sleep_current": "9 µA", "rates": {"radio": "1 per hour"}}
    limits = {"battery.life": ">= 1 d"}
    (session,) = judge(
        bench_model(tmp_path / "a.h5"), battery=CELL, limits=limits, **stated
    ).sessions
    assert session.verdict == "unknown"
    assert session.checks[0].text.endswith("radio in [rates] needs a recorded application")


def test_the_interval_allows_for_a_cache_that_is_cold_at_every_wake(tmp_path):
    warm = bench_model(tmp_path / "a.h5")
    cold = replace(warm, figures={**warm.figures, "latency.cold": Figure(0.015, "s")})
    found = life(cold, decisions_per_day=86400, sleep_current="0 A")
    assert found.value == pytest.approx(CELL_C / 70e-6)
    assert found.interval[0] == pytest.approx(CELL_C / 105e-6, rel=1e-3)


def test_beyond_ten_years_the_shelf_life_decides(tmp_path):
    found = life(bench_model(tmp_path / "a.h5"), decisions_per_day=24, sleep_current="1 µA")
    assert (found.value, found.interval[1]) == (10 * YEAR_S, 10 * YEAR_S)
    assert "shelf life" in found.note


def test_a_cascade_is_judged_by_its_mean_energy(tmp_path):
    lengths = [5] * 8 + [95] * 2
    marker = np.concatenate([np.r_[0, 0, np.ones(n)] for n in lengths] + [[0]]).astype(np.uint8)
    current_a = np.where(marker, 10e-3, 10e-6)
    capture = analysed(tmp_path / "a.h5", current_a, marker, ["inference"], rail=RAIL)
    found = life(capture, decisions_per_day=86400, sleep_current="3 µA")
    assert capture.figures["energy.per_inference"].value == pytest.approx(100e-6)
    assert found.value == pytest.approx(CELL_C / (230e-6 + 0.977 * 3e-6))


def test_models_are_placed_in_the_recorded_cycle(tmp_path, node):
    small, large = judge(
        bench_model(tmp_path / "small.h5", 0.01, rail=RAIL),
        bench_model(tmp_path / "large.h5", 0.012, rail=RAIL),
        battery=CELL,
        application=node.path,
    ).sessions
    rest_a = 200.4e-6 - INFERENCE_C / 5
    for session, charge_c in ((small, 70e-6), (large, 84e-6)):
        lasts_s = CELL_C / (rest_a + charge_c / 5)
        assert session.figures["battery.life"].value == pytest.approx(lasts_s, rel=1e-3)
        assert session.field.life_without_model_s == pytest.approx(CELL_C / rest_a, rel=1e-3)
    # The radio leaves each life in doubt by half, but it is the same radio for both.
    apart = metered_difference(large, small, "energy.per_decision")
    assert apart.value == pytest.approx(28e-6, rel=0.01)
    assert apart.uncertainty < 1e-6


def test_an_imported_capture_of_inferences_is_a_model_to_place(tmp_path, node):
    states = {"inference": (0, 10, 7e-3)}
    capture = analysed(tmp_path / "a.h5", *sensor_node(states=states), ["inference"], rail=RAIL)
    lasts_s = CELL_C / (200.4e-6 - INFERENCE_C / 5 + 70e-6 / 5)
    assert life(capture, application=node.path).value == pytest.approx(lasts_s, rel=1e-3)
    assert life(capture).value == pytest.approx(CELL_C / (SLEEP_A + 70e-6 / 5), rel=2e-3)


def test_a_model_cannot_be_placed_where_nothing_marks_the_inference(tmp_path):
    path = write(tmp_path / "plain.h5", sensor_node()[0])
    assert "no marker" in life(bench_model(tmp_path / "a.h5"), application=path).reason


def test_one_meters_gain_cancels_in_the_change_of_a_state(tmp_path, node):
    longer = NODE | {"sensor": (1, 258, 0.8e-3)}
    after = analysed(tmp_path / "a.h5", *sensor_node(states=longer), NODE, GOOD_METER, RAIL)
    changes = {one.name: one.change for one in state_changes(*judge(after, node).sessions)}
    assert changes["sensor"].value == pytest.approx(1.6e-6, rel=0.05)
    assert (
        changes["sensor"].uncertainty
        < 0.5e-6
        < 2e-6
        < node.figures["state.sensor.charge"].uncertainty
    )
    assert abs(changes["radio"].value) < changes["radio"].uncertainty


def seeded_application(random):
    """A recording by a PPK2 with errors drawn within its limits, and the true mean current."""
    period = int(random.integers(100, 400))
    wakes, is_timed = int(random.integers(12, 150)), random.random() < 0.7
    sleep_a, wake_a, radio_a = 10 ** random.uniform([-5.7, -3, -2], [-4.5, -2.1, -1.4])
    wake_length, radio_length = random.integers(3, 20, 2)
    every = int(random.integers(2, max(wakes // 3, 3)))
    if random.random() < 0.5:
        sends = (np.arange(wakes) + random.integers(every)) % every == 0
    else:
        sends = random.random(wakes) < 1 / every
    pauses = (
        np.full(wakes, period)
        if is_timed
        else 50 + random.poisson(random.exponential(period - 50, wakes))
    )
    current_a = np.full(pauses.sum() + 100, sleep_a)
    for start, transmits in zip(pauses.cumsum(), sends, strict=True):
        current_a[start : start + wake_length] = wake_a * random.normal(1, 0.03)
        current_a[start + wake_length :][: radio_length * transmits] = radio_a
    above_c = (wake_a - sleep_a) * wake_length + (radio_a - sleep_a) * radio_length / every
    held = np.searchsorted([each.top_a for each in PPK2_RANGES], current_a)
    offsets_a = np.array([each.offset_tolerance_a for each in PPK2_RANGES])
    read_a = current_a * (1 + random.uniform(-0.1, 0.1, 5))[held]
    read_a += (offsets_a * random.uniform(-1, 1, 5))[held] + random.normal(0, offsets_a[held])
    return read_a, current_a, sleep_a + above_c / period


@pytest.mark.slow
@pytest.mark.parametrize("is_exact", [False, True])
def test_the_interval_holds_the_true_life_and_is_not_padded(tmp_path, is_exact):
    ppk2 = with_ranges(replace(GOOD_METER, identity=Identity("Nordic", "PPK2")), PPK2_RANGES)
    exact = replace(GOOD_METER, gain_tolerance=0.0)
    needed = np.empty(200)  # The share of its margin that each interval needs to hold the truth.
    for seed in range(200):
        read_a, current_a, true_a = seeded_application(np.random.default_rng(seed))
        samples, meter = (current_a, exact) if is_exact else (read_a, ppk2)
        found = life(analysed(tmp_path / f"{seed}.h5", samples, meter=meter))
        error_s = CELL_C / true_a - found.value
        needed[seed] = error_s / (found.interval[int(error_s > 0)] - found.value)
    coverage, padding = np.mean(needed <= 1), 1 / np.quantile(needed, 0.95)
    print(f"covers {coverage:.1%}, {padding:.2f} times as wide as it needs to be")
    assert coverage >= 0.93
    assert padding <= 2


def test_two_lengths_of_one_application_do_not_differ(tmp_path):
    """Whole cycles hold one transmission in 5 here and one in 6.7 there. The truth is one in 6."""
    short, long = (
        analysed(tmp_path / f"{wakes}.h5", *sensor_node(wakes), NODE, GOOD_METER, RAIL)
        for wakes in (16, 21)
    )
    apart = metered_difference(*judge(short, long).sessions, "application.mean_current")
    assert apart.value > 10e-6
    assert apart.interval[0] < 0 < apart.interval[1]


def timers(length_s, *wakes):
    """At 1 kS/s. Each kind of wake is its first start and its period in ms, and its charge."""
    current_a = np.full(round(length_s * 1000), SLEEP_A)
    for first, period, charge_c in wakes:
        current_a[first::period] += charge_c * 1000
    return current_a


@pytest.mark.parametrize("first", [100, 1300, 2500, 3700])
@pytest.mark.parametrize("tick_c", [0.1e-6, 0.3e-6])
def test_the_mean_of_several_timers_does_not_depend_on_the_first_wake(tmp_path, first, tick_c):
    current_a = timers(21, (first, 4000, 280e-6), (900, 3000, 25e-6), (500, 1000, tick_c))
    mean = analysed(tmp_path / "a.h5", current_a).figures["application.mean_current"]
    true_a = SLEEP_A + 280e-6 / 4 + 25e-6 / 3 + tick_c
    assert mean.value == pytest.approx(true_a, rel=0.005)
    assert mean.interval == pytest.approx((true_a, true_a), rel=0.01)


def test_the_rate_of_inference_is_that_of_its_own_timer(tmp_path):
    """The inference is the last wake, so the whole cycles hold only four of the five."""
    current_a = timers(45, (300, 1000, 15e-6), (4700, 10_000, 300e-6))
    marker = (current_a > 0.1).astype(np.uint8)
    node = analysed(tmp_path / "a.h5", current_a, marker, ["inference"], rail=RAIL)
    (session,) = judge(node, battery=CELL, decisions_per_day=8640).sessions
    assert session.figures["battery.life"].value == pytest.approx(CELL_C / 49e-6, rel=1e-3)
    assert session.field.state_shares["inference"] == pytest.approx(30 / 49, rel=1e-3)
    # At this rate, the inferences weigh as much as the other wakes.
    assert life(node, decisions_per_day=432).value == pytest.approx(CELL_C / 20.5e-6, rel=1e-3)


def test_one_transmission_and_its_replies_are_not_cycles(tmp_path):
    current_a = np.full(60_000, SLEEP_A)
    current_a[[20_000, 21_500, 23_000, 24_500]] = 40e-3, 10e-3, 10e-3, 10e-3
    assert "holds none" in life(analysed(tmp_path / "a.h5", current_a)).reason


def test_the_higher_of_the_stated_and_the_recorded_sleep_counts(node):
    assert life(node, sleep_current="54 µA").value == pytest.approx(CELL_C / 250.4e-6, rel=1e-3)
    assert life(node, sleep_current="1 µA").value == pytest.approx(CELL_C / 200.4e-6, rel=1e-3)


def test_other_energy_that_the_recording_lacks_is_added(tmp_path, node):
    states = {"inference": (0, 10, 7e-3)}
    capture = analysed(tmp_path / "a.h5", *sensor_node(states=states), ["inference"], rail=RAIL)
    found = life(capture, decisions_per_day=17280, other_energy="2 mJ")
    assert found.value == pytest.approx(CELL_C / (SLEEP_A + (70e-6 + 1e-3) / 5), rel=2e-3)
    # The node's sensor, features and radio already take 1.5 mJ for each decision.
    assert life(node, other_energy="1 mJ").value == pytest.approx(CELL_C / 200.4e-6, rel=1e-3)
    lasts_s = CELL_C / (SLEEP_A + (INFERENCE_C + 2e-3) / 5)
    assert life(node, other_energy="4 mJ").value == pytest.approx(lasts_s, rel=1e-3)


@pytest.mark.parametrize("period_s", [1, 50])
def test_with_no_marker_the_interval_reaches_to_the_stated_rate(tmp_path, period_s):
    plain = analysed(tmp_path / "a.h5", timers(61, (500, 5000, 500e-6)), meter=GOOD_METER)
    low_s, high_s = life(plain, decisions_per_day=DAY_S / period_s).interval
    lives_s = sorted(CELL_C / (SLEEP_A + 500e-6 / each_s) for each_s in (5, period_s))
    assert 0.9 * lives_s[0] < low_s < lives_s[0]
    assert lives_s[1] < high_s < 1.1 * lives_s[1]
    stated = life(plain, decisions_per_day=DAY_S / period_s, rates={"wake": f"{1 / period_s} Hz"})
    assert stated.value == pytest.approx(CELL_C / (SLEEP_A + 500e-6 / period_s), rel=1e-3)
    assert stated.uncertainty < 0.02 * stated.value


def test_a_logger_that_cannot_see_the_sleep_cannot_pass(tmp_path):
    coarse = analysed(tmp_path / "a.h5", timers(61, (500, 5000, 100e-6)).round(4))
    assert life(coarse).interval[0] == 0
    assert life(coarse, sleep_current="40 µA").interval[0] == pytest.approx(CELL_C / 60e-6)


def test_one_wake_is_not_judged_by_its_inference_alone(tmp_path):
    one = analysed(tmp_path / "a.h5", *sensor_node(wakes=1), ["inference"], rail=RAIL)
    stated = {"decisions_per_day": 17280, "sleep_current": "4 µA"}
    assert "other_energy" in life(one, **stated).reason
    found = life(one, **stated, other_energy="1 mJ")
    assert found.value == pytest.approx(CELL_C / (SLEEP_A + (INFERENCE_C + 0.5e-3) / 5), rel=5e-3)
