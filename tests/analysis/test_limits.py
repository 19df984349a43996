from dataclasses import replace

import numpy as np
import pytest

from analysis.evaluate import evaluate
from analysis.requirements import Requirements
from core.equipment import Identity, RailFacts
from core.meter_accuracy import PPK2_RANGES, with_ranges
from core.workload import LayerFacts, ModelFacts
from recordings.contents import Origin
from tests.analysis.application.duty_cycles import GOOD_METER, UNKNOWN_METER, analysed, sensor_node
from tests.analysis.sessions import METER, analyse, judge

LOGGER = replace(UNKNOWN_METER, rate_hz=METER.rate_hz)
PPK2 = with_ranges(replace(LOGGER, identity=Identity("Nordic", "PPK2")), PPK2_RANGES)
FIELD = {
    "decisions_per_day": 8640,
    "sleep_current": "1 µA",
    "battery": {"capacity": "1 Ah", "replacement_cost": 5},
}


def run(path, power_w=0.02, **facts):
    """2 mJ in 100 ms, by default."""
    return analyse(path, latencies_s=[0.1] * 8, power_w=power_w, macs=1000, **facts)


def check(analysis, name, limit, earlier=(), **stated):
    requirements = Requirements.from_table({"limits": {name: limit}, **stated}, "test")
    return evaluate([analysis], requirements, earlier=earlier).sessions[0].checks[0]


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    return run(tmp_path_factory.mktemp("limits") / "a.h5", meter=LOGGER, rail=RailFacts(2.0))


def test_a_tail_from_too_few_runs_says_so_and_not_that_it_is_near_the_limit(tmp_path):
    found = check(analyse(tmp_path / "a.h5", latencies_s=[88e-6] * 30), "latency.p99", "<= 50 ms")
    assert found.verdict == "marginal"
    assert found.text.endswith(
        "is not shown to be ≤ 50 ms: 30 runs are too few for P99, which needs 100"
    )


@pytest.mark.parametrize(
    ("name", "met", "missed"),
    [
        ("energy.per_inference", "<= 3 mJ", "<= 1 mJ"),
        ("power.mean", "<= 30 mW", "<= 10 mW"),
        ("battery.life", ">= 100 d", ">= 9 years"),
        ("cost.per_year", "<= 100", "<= 0.1"),
        ("efficiency.tops_per_watt", ">= 1e-7 TOPS/W", ">= 1 TOPS/W"),
    ],
)
def test_a_meter_of_unknown_tolerance_can_fail_a_limit_but_not_pass_it(logged, name, met, missed):
    found = check(logged, name, met, **FIELD)
    assert found.verdict == "unknown"
    assert "state --gain-tolerance" in found.text
    assert check(logged, name, missed, **FIELD).verdict == "fail"


def test_only_the_tolerances_that_a_figure_needs_are_asked_for(tmp_path):
    ppk2 = run(tmp_path / "a.h5", meter=PPK2, rail=RailFacts(2.0))
    assert check(ppk2, "power.mean", "<= 30 mW").text.endswith("state --voltage-tolerance")
    assert check(ppk2, "battery.life", ">= 100 d", **FIELD).verdict == "pass"


@pytest.mark.parametrize("capacity", ["220 mAh", "1000 Ah"])  # The second outlasts its shelf life.
@pytest.mark.parametrize(("meter", "verdict"), [(UNKNOWN_METER, "unknown"), (GOOD_METER, "pass")])
def test_the_cycles_interval_alone_passes_no_battery_limit(tmp_path, meter, verdict, capacity):
    node = analysed(tmp_path / "a.h5", sensor_node()[0], meter=meter)
    assert check(node, "battery.life", ">= 10 d", battery={"capacity": capacity}).verdict == verdict


@pytest.mark.parametrize("meter", [LOGGER, PPK2])
@pytest.mark.parametrize(("power_w", "verdict"), [(0.02, "pass"), (0.0212, "fail")])
def test_a_share_of_the_baseline_needs_no_tolerance_or_serial(tmp_path, meter, power_w, verdict):
    before, after = (
        run(tmp_path / f"{name}.h5", each_w, meter=meter, rail=RailFacts(2.0))
        for name, each_w in (("before", 0.02), ("after", power_w))
    )
    assert check(after, "energy.per_inference", "<= baseline + 3 %", before).verdict == verdict


def test_an_unknown_gain_does_not_cancel_in_an_amount_or_between_two_meters(tmp_path, logged):
    again = run(tmp_path / "again.h5", meter=LOGGER, rail=RailFacts(2.0))
    assert check(again, "energy.per_inference", "<= baseline + 1 mJ", logged).verdict == "unknown"
    other = run(tmp_path / "other.h5")
    assert check(other, "energy.per_inference", "<= baseline + 3 %", logged).verdict == "unknown"


def test_the_errors_keep_their_interval_beside_a_running_cost_of_unknown_margin(tmp_path):
    labels = np.arange(20) % 2
    session = run(tmp_path / "a.h5", meter=LOGGER, labels=labels, answers=labels)
    cost = judge(session, default_error_cost=1, **FIELD).sessions[0].figures["cost.per_decision"]
    assert cost.interval[1] > 0.1  # No error in 20 inputs still allows one in ten.


@pytest.mark.parametrize(
    ("name", "limit", "simulated"),
    [
        ("energy.per_inference", "<= 2.1 mJ", "marginal"),
        ("energy.per_inference", "<= 2.17 mJ", "pass"),
        ("energy.per_decision", "<= 2.1 mJ", "marginal"),
        ("battery.life", ">= 395 d", "marginal"),  # 1 Ah lasts 413 days at 101 µA.
        ("latency.p50", "<= 105 ms", "marginal"),
        ("power.mean", "<= 21 mW", "pass"),
    ],
)
def test_a_simulated_figure_is_judged_with_the_emulators_error(tmp_path, name, limit, simulated):
    for origin, verdict in ((Origin.MEASURED, "pass"), (Origin.SIMULATED, simulated)):
        session = run(tmp_path / f"{origin}.h5", origin=origin)
        assert check(session, name, limit, **FIELD).verdict == verdict


@pytest.mark.parametrize(("operator", "verdict"), [("CONV_2D", "pass"), ("LSTM", "marginal")])
def test_the_emulators_error_cancels_in_the_energy_of_like_models(tmp_path, operator, verdict):
    before, after = (
        run(
            tmp_path / f"{name}.h5",
            origin=Origin.SIMULATED,
            model=ModelFacts("net", layers=(LayerFacts("layer", kind),)),
        )
        for name, kind in (("before", "CONV_2D"), ("after", operator))
    )
    assert check(after, "energy.per_inference", "<= baseline + 3 %", before).verdict == verdict
