from dataclasses import replace

import numpy as np
import pytest

from analysis.compare.changes import last_comparable
from core.equipment import RailFacts
from core.errors import InputError
from core.workload import DatasetFacts, MemoryFacts, MemoryScope
from recordings.contents import Origin, Status
from tests.analysis.sessions import BOARD, analyse, from_matrix, judge

LABELS = np.arange(2000) % 2


def model(tmp_path, name, errors, latency_s=0.01, **more):
    """A model that is wrong on the first `errors` inputs."""
    answers = LABELS ^ (np.arange(len(LABELS)) < errors)
    runs = 8 if "power_w" in more else 400
    return analyse(
        tmp_path / f"{name}.h5",
        labels=LABELS,
        answers=answers,
        latencies_s=[latency_s] * runs,
        **more,
    )


@pytest.mark.parametrize(
    ("limits", "verdict"),
    [
        ({"accuracy.top1": ">= 85 %"}, "pass"),
        ({"accuracy.top1": ">= 89.5 %"}, "marginal"),
        ({"accuracy.top1": ">= 90.5 %"}, "marginal"),
        ({"accuracy.top1": ">= 95 %"}, "fail"),
        ({"energy.per_inference": "<= 1 J"}, "unknown"),
        ({"energy.per_inference": "<= 1 J", "latency.p50": "< 1 ms"}, "fail"),
        ({"memory.flash": "<= 1 KiB"}, "pass"),
        ({"memory.flash": "< 1 KiB"}, "fail"),
    ],
)
def test_only_an_interval_inside_the_limit_passes(tmp_path, limits, verdict):
    evaluation = judge(model(tmp_path, "a", 200, flash_bytes=1024), limits=limits)
    assert evaluation.sessions[0].verdict == verdict
    assert evaluation.passed == (verdict == "pass")
    assert evaluation.comparison.recommended == ("a" if verdict == "pass" else None)


def test_the_cheapest_that_meets_every_limit_is_recommended(tmp_path):
    comparison = judge(
        model(tmp_path, "small", 200, 0.01),
        model(tmp_path, "medium", 100, 0.03),
        model(tmp_path, "bloated", 150, 0.04),
        model(tmp_path, "large", 20, 0.08),
        default_error_cost=10,
        limits={"latency.p99": "<= 50 ms"},
    ).comparison
    assert (comparison.recommended, comparison.runner_up) == ("medium", "bloated")
    assert not comparison.too_close_to_call
    assert comparison.pareto == ("small", "medium", "large")
    assert comparison.reasons_against["small"] == "The cost per decision is 1.00 against 0.500."
    assert "fails the limit of ≤ 50 ms" in comparison.reasons_against["large"]


@pytest.mark.parametrize(("more_errors", "too_close"), [(3, True), (12, False)])
def test_a_paired_test_separates_what_overlapping_intervals_cannot(
    tmp_path, more_errors, too_close
):
    comparison = judge(
        model(tmp_path, "a", 200 + more_errors), model(tmp_path, "b", 200)
    ).comparison
    assert (comparison.recommended, comparison.too_close_to_call) == ("b", too_close)
    assert ("too close to call" in comparison.headline) == too_close


def test_a_close_call_says_what_speaks_for_the_runner_up(tmp_path):
    comparison = judge(model(tmp_path, "a", 203, 0.01), model(tmp_path, "b", 200, 0.04)).comparison
    assert "Choosing a would mean 75 % less P50 latency." in comparison.explanation


def test_a_detector_that_never_fires_does_not_win_on_accuracy(tmp_path):
    sessions = []
    for name, matrix in (
        ("silent", [[990, 0], [10, 0]]),
        ("keen", [[970, 20], [1, 9]]),
        ("nervous", [[900, 90], [0, 10]]),
    ):
        labels, answers = from_matrix(matrix)
        sessions.append(analyse(tmp_path / f"{name}.h5", labels=labels, answers=answers))
    comparison = judge(*sessions).comparison
    assert comparison.recommended == "keen"
    assert comparison.reasons_against["silent"] == "It answers normal whatever the input."
    assert "accuracy can mislead" in comparison.explanation


def test_where_errors_are_free_accuracy_still_counts(tmp_path):
    frugal = model(tmp_path, "frugal", 900, power_w=0.01)
    accurate = model(tmp_path, "accurate", 10, power_w=0.02)
    free = judge(frugal, accurate, default_error_cost=0).comparison
    assert (free.recommended, free.crossovers) == ("accurate", ())
    running = judge(
        frugal, accurate, decisions_per_day=100, sleep_current="0 A", energy_price_per_kwh=1
    ).comparison
    assert (running.recommended, running.pareto) == ("frugal", ("frugal", "accurate"))
    assert "Errors have no price" in running.explanation


def test_no_paired_test_is_claimed_where_none_was_made(tmp_path):
    scores = np.random.default_rng(0).normal(LABELS, 1, (2, len(LABELS)))
    sessions = (
        analyse(tmp_path / f"{name}.h5", labels=LABELS, outputs=own[:, None], score_class="fault")
        for name, own in zip("ab", scores, strict=True)
    )
    comparison = judge(*sessions).comparison
    assert comparison.objectives == ("accuracy.auc",)
    assert "the uncertainty cannot separate" in comparison.explanation


def test_with_no_winner_the_limits_in_the_way_are_named(tmp_path):
    limits = {"latency.p99": "<= 15 ms", "memory.ram": "<= 1 MiB"}
    sessions = model(tmp_path, "a", 1), model(tmp_path, "b", 1, 0.02)
    explanation = judge(*sessions, limits=limits).comparison.explanation
    assert explanation.endswith("Failed: P99 latency. Could not be judged: RAM.")


def test_other_inputs_are_not_paired_and_are_named(tmp_path):
    labels = LABELS[::-1]
    other = analyse(tmp_path / "other.h5", labels=labels, answers=labels ^ (np.arange(2000) < 212))
    evaluation = judge(model(tmp_path, "a", 200), other)
    assert evaluation.comparison.too_close_to_call
    assert "differ in dataset" in evaluation.warnings[0]


def test_classes_in_another_order_are_still_the_same_dataset(tmp_path):
    swapped = analyse(
        tmp_path / "b.h5", classes=("fault", "normal"), labels=1 - LABELS, answers=1 - LABELS
    )
    assert judge(model(tmp_path, "a", 12), swapped).comparison.differences == ()


@pytest.mark.parametrize(("power_w", "too_close"), [(0.02001, True), (0.0201, False)])
def test_energy_breaks_a_tie_with_shared_errors_cancelled(tmp_path, power_w, too_close):
    """The meter's gain is good to 1 %, and yet one meter tells 0.5 % apart."""
    first, second = (
        model(tmp_path, n, 50, 0.1, power_w=w) for n, w in (("a", power_w), ("b", 0.02))
    )
    comparison = judge(first, second).comparison
    assert (comparison.recommended, comparison.too_close_to_call) == ("b", too_close)
    (power,) = (one for one in comparison.sensitivity[0].changes if one.figure == "power.mean")
    assert power.difference.uncertainty < first.figures["power.mean"].uncertainty / 5


def test_the_winner_changes_at_the_ratio_worked_out_by_hand(tmp_path):
    """10 misses and 30 false alarms cost as much as 15 and 5 when a miss is worth 5."""
    sessions = []
    for name, matrix in (("a", [[920, 30], [10, 40]]), ("b", [[945, 5], [15, 35]])):
        labels, answers = from_matrix(matrix)
        sessions.append(analyse(tmp_path / f"{name}.h5", labels=labels, answers=answers))
    for ratio, winner in ((4.9, "b"), (5.1, "a")):
        comparison = judge(
            *sessions, cost={"fault": {"normal": ratio}, "normal": {"fault": 1}}
        ).comparison
        assert comparison.recommended == winner
        (text,) = comparison.crossovers
        assert '"fault taken for normal" costs 5 times as much' in text
        assert "b is cheaper below that, and a above" in text


def test_unfair_conditions_are_named(tmp_path):
    real = model(tmp_path, "real", 100, rail=RailFacts(3.3, name="board"))
    board = replace(BOARD, clock_hz=80e6, runtime="TFLM")
    virtual = model(
        tmp_path,
        "virtual",
        10,
        origin=Origin.SIMULATED,
        board=board,
        rail=RailFacts(1.8, name="mcu"),
    )
    comparison = judge(real, virtual).comparison
    aspects = [difference.aspect for difference in comparison.differences]
    assert aspects == ["origin", "measured rail", "voltage", "clock", "runtime"]


@pytest.mark.parametrize(("first", "winner"), [("accuracy", "virtual"), ("latency", None)])
def test_a_simulated_time_is_not_ranked_against_a_real_one(tmp_path, first, winner):
    virtual = model(tmp_path, "virtual", 10, 0.005, origin=Origin.SIMULATED)
    comparison = judge(model(tmp_path, "real", 100), virtual, priorities=[first]).comparison
    assert comparison.recommended == winner
    assert ("that of virtual is simulated" in comparison.explanation) == (winner is None)


def test_a_model_that_does_not_fit_the_chip_is_not_recommended(tmp_path):
    sessions = model(tmp_path, "big", 10, flash_bytes=2_200_000), model(tmp_path, "small", 100)
    comparison = judge(*sessions).comparison
    assert comparison.recommended == "small"
    assert comparison.reasons_against["big"] == "It does not fit in the chip's flash."


def test_an_interrupted_run_is_reported_but_neither_passes_nor_wins(tmp_path):
    cut = model(tmp_path, "cut", 0, status=Status.INTERRUPTED)
    evaluation = judge(cut, model(tmp_path, "whole", 100), limits={"accuracy.top1": "> 50 %"})
    assert evaluation.sessions[0].figures["accuracy.top1"].value == 1
    assert "interrupted" in evaluation.sessions[0].warnings[0]
    assert (evaluation.sessions[0].verdict, evaluation.comparison.recommended) == (
        "unknown",
        "whole",
    )


def test_changes_are_given_from_the_chosen_baseline_beside_the_tags(tmp_path):
    narrow = model(tmp_path, "narrow", 200, 0.01, tags={"bits": "4", "depth": "3"})
    wide = model(tmp_path, "wide", 100, 0.04, tags={"bits": "8", "depth": "3"})
    (sensitivity,) = judge(narrow, wide, baseline="wide").comparison.sensitivity
    changes = {change.figure: change for change in sensitivity.changes}
    assert (sensitivity.session, sensitivity.tags) == ("narrow", {"bits": ("8", "4")})
    assert changes["latency.p50"].relative == pytest.approx(-0.75)
    assert changes["accuracy.top1"].difference.value == pytest.approx(-0.05)
    with pytest.raises(InputError, match='Did you mean "wide"'):
        judge(narrow, wide, baseline="wid")


def test_files_of_one_name_are_told_apart_and_a_repeat_is_refused(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    first, second = (model(tmp_path / folder, "kws", 1) for folder in "ab")
    assert [session.name for session in judge(first, second).sessions] == ["a/kws", "b/kws"]
    with pytest.raises(InputError, match="named twice"):
        judge(first, first)
    assert judge(first, second, baseline=str(second.path)).comparison.baseline == "b/kws"
    with pytest.raises(InputError, match="baseline"):
        judge(first, second, baseline="kws.h5")
    sibling = analyse(tmp_path / "a/kws.hdf5")
    assert [session.name for session in judge(first, sibling).sessions] == ["kws.h5", "kws.hdf5"]


@pytest.mark.parametrize(
    ("requirements", "best", "energy_j"),
    [
        (
            {"limits": {"latency.p50": "<= 50 ms"}, "sleep_current": "3 mA"},
            "80",
            0.00044 + 0.01 * 0.006,
        ),
        (
            {"limits": {"latency.p50": "<= 30 ms"}, "sleep_current": "3 mA"},
            "160",
            0.0004 + 0.01 * 0.006,
        ),
        ({"decisions_per_day": 86400, "sleep_current": "2 mA"}, "40", 0.00056 + 0.92 * 0.004),
        ({"decisions_per_day": 86400, "sleep_current": "0 A"}, "160", 0.02 * 0.02),
        ({"decisions_per_day": 86400}, "160", 0.02 * 0.02),  # Idle is never taken for sleep.
    ],
)
def test_a_sweep_names_the_point_of_least_energy_with_sleep(tmp_path, requirements, best, energy_j):
    points = [
        model(
            tmp_path,
            mhz,
            50,
            latency_s,
            power_w=power_w,
            tags={"sweep": "s", "clock": f"{mhz} MHz"},
        )
        for mhz, latency_s, power_w in (
            ("160", 0.02, 0.02),
            ("80", 0.04, 0.011),
            ("40", 0.08, 0.007),
        )
    ]
    evaluation = judge(*points, **requirements)
    (sweep,) = evaluation.sweeps
    assert sweep.best == evaluation.comparison.recommended == best
    assert f"is {best} MHz" in sweep.text
    (point,) = (point for point in sweep.points if point.session == best)
    assert point.energy.value == pytest.approx(energy_j)


def test_the_winner_is_tested_against_every_candidate(tmp_path):
    """The runner-up errs wherever the winner does. The third errs elsewhere, so is not beaten."""
    third = analyse(
        tmp_path / "third.h5", labels=LABELS, answers=LABELS ^ (np.arange(2000) >= 1785)
    )
    comparison = judge(model(tmp_path, "best", 200), model(tmp_path, "next", 212), third).comparison
    assert (comparison.recommended, comparison.runner_up) == ("best", "next")
    assert (comparison.too_close_to_call, comparison.rivals) == (True, ("third",))


@pytest.mark.parametrize(
    ("priorities", "errors", "winner"),
    [
        (["accuracy", "latency"], 203, "quick"),
        (["accuracy", "latency"], 260, "exact"),
        (["latency"], 260, "quick"),
    ],
)
def test_a_tie_within_the_uncertainty_falls_to_the_next_priority(
    tmp_path, priorities, errors, winner
):
    sessions = model(tmp_path, "exact", 200, 0.04), model(tmp_path, "quick", errors, 0.01)
    comparison = judge(*sessions, priorities=priorities).comparison
    assert (comparison.recommended, comparison.too_close_to_call) == (winner, False)


@pytest.mark.parametrize("priorities", [None, ["accuracy", "latency"]])
def test_every_model_that_ties_is_named(tmp_path, priorities):
    sizes = {"float": (0, 0.04), "int16": (0, 0.02), "int8": (0, 0.01), "poor": (300, 0.001)}
    sessions = (model(tmp_path, name, *size) for name, size in sizes.items())
    explanation = judge(*sessions, priorities=priorities).comparison.explanation
    assert "Ship int8. It ties with int16 and float in accuracy" in explanation


@pytest.mark.parametrize(("more_errors", "priorities"), [(0, None), (3, ["accuracy", "latency"])])
def test_a_tie_that_only_shows_too_few_inputs_leaves_the_choice_open(
    tmp_path, more_errors, priorities
):
    labels = LABELS[:40]
    sessions = (
        analyse(
            tmp_path / f"{name}.h5",
            labels=labels,
            answers=labels ^ (np.arange(40) < errors),
            latencies_s=[latency_s] * 10,
        )
        for name, errors, latency_s in (("exact", 1, 0.04), ("quick", 1 + more_errors, 0.01))
    )
    comparison = judge(*sessions, priorities=priorities).comparison
    assert (comparison.recommended, comparison.rivals) == ("quick", ("exact",))
    assert "more inputs" in comparison.explanation


def test_different_tasks_get_a_comparison_and_no_winner(tmp_path):
    words = model(tmp_path, "words", 10, classes=("yes", "no"))
    comparison = judge(words, model(tmp_path, "faults", 200)).comparison
    assert (comparison.recommended, comparison.pareto) == (None, ())
    assert "different tasks" in comparison.headline
    assert comparison.sensitivity[0].changes


def test_sessions_with_no_figure_in_common_get_no_winner(tmp_path):
    scored = analyse(tmp_path / "scored.h5", labels=LABELS, answers=LABELS)
    timed = analyse(tmp_path / "timed.h5", latencies_s=[0.01] * 10)
    assert judge(scored, timed).comparison.recommended is None


def test_a_failed_run_passes_nothing_and_its_ram_is_not_compared(tmp_path):
    evaluation = judge(model(tmp_path, "cut", 0, status=Status.FAILED, flash_bytes=4000))
    assert not evaluation.passed
    assert evaluation.sessions[0].figures["memory.ram"].value is None


def test_a_whole_program_is_not_ranked_against_a_network(tmp_path):
    sessions = [
        model(tmp_path, scope.value, 200, memory=MemoryFacts("file", size, size, scope=scope))
        for scope, size in ((MemoryScope.PROGRAM, 90_000), (MemoryScope.NETWORK, 40_000))
    ]
    evaluation = judge(*sessions)
    assert "memory.flash" not in evaluation.comparison.objectives
    assert "the whole program against the network alone" in evaluation.warnings[0]


def test_inputs_pair_up_in_whatever_order_they_ran(tmp_path):
    order = np.random.default_rng(0).permutation(2000)
    answers = LABELS ^ (np.arange(2000) < 212)
    shuffled = analyse(
        tmp_path / "b.h5", labels=LABELS[order], answers=answers[order], inputs=order
    )
    assert not judge(model(tmp_path, "a", 200), shuffled).comparison.too_close_to_call


def test_the_float_model_is_the_baseline_of_its_variants(tmp_path):
    sessions = [
        model(tmp_path, name, 200, tags={"variant_of": "net", "precision": name})
        for name in ("int16", "int8", "float32")
    ]
    assert judge(*sessions).comparison.baseline == "float32"
    assert last_comparable(sessions[1], [sessions[2], sessions[0]]) is sessions[2]


def test_the_default_baseline_is_the_last_run_that_can_be_compared(tmp_path):
    earlier = [
        model(tmp_path, "old", 1),
        model(tmp_path, "last", 1),
        model(tmp_path, "slower clock", 1, board=replace(BOARD, clock_hz=16e6)),
        model(tmp_path, "words", 1, classes=("yes", "no")),
        model(tmp_path, "cut", 1, status=Status.INTERRUPTED),
    ]
    assert last_comparable(model(tmp_path, "new", 1), earlier).name == "last"


def test_two_resolutions_of_the_same_pictures_are_one_dataset(tmp_path):
    def at(side, errors, levels):
        dataset = DatasetFacts("people", ("normal", "fault"), size=2000, sha256=f"{side}{levels}")
        dataset = replace(dataset, picture_size=(side, side), picture_levels=levels)
        return model(tmp_path, f"{side}-{levels[0]}", errors, dataset=dataset)

    large = at(96, 200, (10.0, 90.0, 200.0))
    same = judge(large, at(48, 212, (10.5, 90.0, 199.0))).comparison
    assert (same.differences, same.too_close_to_call) == ((), False)
    assert judge(large, at(48, 212, (200.0, 10.0, 90.0))).comparison.too_close_to_call


def test_accuracy_does_not_rank_in_place_of_a_cost_that_is_unknown(tmp_path):
    sessions = model(tmp_path, "a", 10, power_w=0.02), model(tmp_path, "b", 200, power_w=0.01)
    wanted = {"default_error_cost": 1, "decisions_per_day": 24, "energy_price_per_kwh": 1}
    comparison = judge(*sessions, **wanted).comparison
    assert comparison.recommended is None
    assert "sleep_current" in comparison.explanation
