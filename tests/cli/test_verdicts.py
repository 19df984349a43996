"""Ordinary cases that invite a confident wrong verdict. Their inputs are in verdicts/."""

import json
import shutil
from pathlib import Path

import pytest
from pytest import approx  # noqa: PT013

from tests.analysis.sessions import write_session

CASES = Path(__file__).with_name("verdicts")
LARGE = Path(__file__).parents[2] / "recordings/sample/large.tflite"
WAVEFORM = "--voltage 3.3V --marker marker"


class Report:
    def __init__(self, status, output):
        self.status, self.text, self.whole = status, output, json.loads(output)
        self.sessions = {session["name"]: session for session in self.whole["sessions"]}
        self.comparison = self.whole["comparison"]
        self.verdicts = [session["verdict"] for session in self.sessions.values()]

    def figures(self, name):
        return [session["figures"][name] for session in self.sessions.values()]

    def values(self, name):
        return [figure["value"] for figure in self.figures(name)]

    @property
    def choice(self):
        return self.comparison["recommended"], self.comparison["too_close_to_call"]


@pytest.fixture
def report(microjoule):
    """Imports the named tables where there is no such session yet, and reports on them."""

    def run(names, requirements=None, importing="", more=""):
        sessions = [f"{name}.h5" for name in names.split()]
        for name, session in zip(names.split(), sessions, strict=True):
            if not Path(session).exists():
                table = CASES / f"{name}.csv"
                assert microjoule("import", table, "-o", session, *importing.split())[0] == 0
        wanted = ["--requirements", CASES / f"{requirements}.toml"] if requirements else []
        status, output, errors = microjoule("report", *sessions, *wanted, *more.split(), "--json")
        assert status in (0, 1), errors
        return Report(status, output)

    return run


@pytest.fixture
def bench_run(tmp_path):
    """2.4 ms at 23 mW, with 7.5 mW of idle and no measured sleep."""
    write_session(
        tmp_path / "model.h5",
        labels=[0] * 900 + [1] * 100,
        answers=[1] * 18 + [0] * 882 + [1] * 100,
        latencies_s=[0.0024] * 10,
        power_w=0.023,
        idle_w=0.0075,
        flash_bytes=40_000,
    )
    return "model"


def test_each_model_is_judged_at_its_cheapest_threshold(report):
    found = report("tuned-a tuned-b", "tuned", "--positive fault")
    assert found.choice == ("tuned-b", False)
    assert found.values("cost.per_decision") == approx([2.71, 0.30], abs=0.005)
    assert "Ship tuned-b at 0.11" in found.comparison["explanation"]


def test_one_threshold_is_not_forced_on_scores_of_different_scales(report):
    found = report("ae-a ae-b", "ae", "--positive fault")
    assert found.choice == ("ae-b", False)
    assert found.sessions["ae-b"]["quality"]["threshold"] == 7.6
    assert found.values("cost.per_decision")[1] == approx(0.10)


def test_each_session_may_have_a_threshold_of_its_own(report, bench_run):
    found = report("ae-a ae-b", "thr2", "--positive fault")
    assert [one["quality"]["threshold"] for one in found.sessions.values()] == [15, 7.6]
    assert "no session has that name" in report(bench_run, "thr2").whole["warnings"][0]


def test_idle_is_not_taken_for_sleep(report, bench_run):
    found = report(bench_run, "battery-default")
    for name in ("battery.life", "cost.running", "cost.per_year"):
        assert found.values(name) == [None]
    assert "sleep_current" in found.figures("battery.life")[0]["reason"]


def test_no_battery_lasts_a_century(report, bench_run):
    found = report(bench_run, "battery-century")
    assert found.status == 1
    assert found.values("battery.life")[0] <= 10 * 365.25 * 86400


def test_precision_is_the_fields(report):
    found = report("prec", "prec")
    assert found.verdicts == ["fail"]
    assert found.values("accuracy.precision") == approx([0.0095 / (0.0095 + 0.99 * 0.05)])
    assert found.values("accuracy.dataset_precision") == [0.95]


def test_accuracy_ranks_at_the_stated_prevalence(report):
    found = report("prev-a prev-b", "prev")
    assert found.choice == ("prev-b", False)
    assert found.values("accuracy.top1") == approx([0.901, 0.994], abs=5e-4)


def test_p99_of_100_runs_passes_by_the_slowest(report):
    found = report("p99-100runs", "p99", WAVEFORM)
    assert found.status == 0
    assert "slowest of 100 runs" in found.comparison["explanation"]


def test_an_expensive_error_that_was_not_seen_leaves_the_choice_open(report):
    found = report("rare-a rare-b", "rare")
    assert found.comparison["too_close_to_call"]
    assert "more inputs of fault would settle it" in found.comparison["explanation"]
    assert not found.comparison["crossovers"]
    assert all(2.5 < figure["interval"][1] < 3.6 for figure in found.figures("cost.per_decision"))


def test_a_cascade_drains_the_battery_by_its_mean(report):
    found = report("cascade steady", "cascade", WAVEFORM)
    assert found.verdicts == ["fail", "fail"]
    assert found.values("energy.mean_per_inference") == approx([759e-6, 396e-6], rel=0.002)
    years = [life_s / 86400 / 365.25 for life_s in found.values("battery.life")]
    assert years == approx([1.18, 2.23], abs=0.01)
    assert "≥ 1,000 days" in found.comparison["reasons_against"]["steady"]


@pytest.mark.parametrize(
    ("name", "requirements", "importing"),
    [
        ("shunt10m", "shunt10m", "--shunt 10mohm --voltage 3.3V --channel CH1 --marker CH2"),
        ("clipped", "clipped", WAVEFORM),
        ("peak2k", "clipped", WAVEFORM),
    ],
)
def test_a_power_that_may_be_higher_cannot_pass(report, name, requirements, importing):
    assert report(name, requirements, importing).verdicts == ["unknown"]


def test_the_rare_class_of_the_field_is_the_positive_one(report):
    found = report("positive", "positive")
    assert (found.verdicts, found.values("accuracy.recall")) == (["fail"], [0.6])


def test_a_guessed_positive_class_is_one_for_all_and_judges_nothing(report):
    found = report("rarer-A rarer-B", "rarer")
    assert len({one["quality"]["positive"] for one in found.sessions.values()}) == 1
    assert (found.verdicts, found.choice[0]) == (["unknown", "unknown"], None)
    assert 'set positive to "cat" or "dog"' in found.comparison["reasons_against"]["rarer-A"]
    assert report("rarer-A rarer-B", "rarer", more="--positive dog").verdicts == ["fail", "fail"]


def test_steady_data_raises_no_drift_alarm(report):
    found = report("nodrift", "nodrift")
    assert (found.status, found.whole["alarms"]) == (0, [])


def test_the_cost_interval_holds_with_many_classes(report):
    found = report("kw12", "kw12")
    assert found.verdicts == ["marginal"]
    assert found.figures("cost.per_decision")[0]["interval"][1] >= 2.5


def test_a_better_model_that_is_only_marginal_is_named_with_what_it_needs(report):
    """Wilson's lower end for 96 % passes 90 % at 97 inputs, and 50 were run."""
    comparison = report("marg-a marg-b", "marg").comparison
    assert (comparison["too_close_to_call"], comparison["rivals"]) == (True, ["marg-a"])
    assert "about 50 more inputs of fault" in comparison["explanation"]


def test_errors_with_no_price_are_not_free(report):
    found = report("free-a free-b", "free")
    assert found.choice[0] == "free-a"
    assert "Some errors have no price" in found.comparison["explanation"]
    assert found.figures("cost.per_decision")[1]["interval"][1] is None


@pytest.mark.parametrize("names", ["set-a set-b", "set-b set-a"])
def test_sessions_are_costed_at_one_prevalence(report, names):
    found = report(names, "rare")
    assert found.choice == ("set-b", False)
    assert sorted(found.values("cost.per_decision")) == approx([1.1, 6.2], abs=0.005)


def test_the_first_pulse_may_be_the_cold_start(report):
    found = report("cold", importing=f"{WAVEFORM} --cold-start")
    assert found.values("latency.cold") + found.values("latency.max") == approx([0.06, 0.032])


def test_four_counts_are_an_import(report):
    found = report("counts")
    figures = [found.values(f"accuracy.{name}")[0] for name in ("top1", "recall", "precision")]
    assert figures == approx([0.96, 0.8, 4 / 7])


def test_limits_take_kb_and_the_false_alarm_rate(report, bench_run):
    assert report(bench_run, "kb").verdicts == ["pass"]
    found = report(bench_run, "fpr", more="--positive fault")
    assert (found.verdicts, found.values("accuracy.false_alarm_rate")) == (["pass"], [0.02])


@pytest.mark.slow
def test_letter_case_does_not_change_the_order_of_classes(microjoule, report):
    shutil.copy(CASES / "data-named.csv", "plain.csv")
    Path("capital.csv").write_text(Path("plain.csv").read_text().replace("\nnormal", "\nNormal", 1))
    for name in ("plain", "capital"):
        assert microjoule("measure", LARGE, "--data", f"{name}.csv", "-o", f"{name}.h5")[0] == 0
    for figure in report("plain capital").figures("accuracy.top1"):
        assert figure["value"] is None
        assert "--classes normal,fault" in figure["reason"].lower()
    microjoule("measure", LARGE, "--data", "plain.csv", "--classes", "normal,fault", "-o", "a.h5")
    assert report("a").values("accuracy.top1")[0] > 0.9


@pytest.mark.slow
def test_a_sweep_on_the_virtual_bench(microjoule, report):
    plan = CASES / "sweep-plan.toml"
    assert (
        microjoule("measure", LARGE, "--bench", "virtual", "--plan", plan, "-o", "clk.h5")[0] == 0
    )
    points = "clk-160MHz clk-48MHz clk-16MHz"

    found = report(points, "sweep-default")
    fastest_j, *_, slowest_j = found.values("energy.per_decision")
    assert 0 < 1 - slowest_j / fastest_j < 0.3  # With idle taken for sleep, it seems to be 88 %.
    assert found.comparison["too_close_to_call"]

    (sweep,) = report(points, "sweep-p99").whole["sweeps"]
    assert sweep["best"] == "clk-16MHz"
    assert "Confirm it with more runs" in sweep["text"]

    (sweep,) = report(points, "sweep-peak").whole["sweeps"]
    assert sweep["best"] is None
    assert "fails the limit of ≤ 10 µJ" in sweep["text"]

    # 6.9 mA and 1.9 mA lie in different ranges of a PPK2, so its gain does not cancel.
    (changes,) = report("clk-160MHz clk-48MHz").comparison["sensitivity"]
    (energy,) = (one for one in changes["changes"] if one["figure"] == "energy.per_inference")
    assert energy["difference"]["uncertainty"] > 8e-6


def test_a_slow_model_passes_p99_with_the_runs_of_the_default_plan(report, tmp_path):
    write_session(tmp_path / "slow.h5", latencies_s=[0.3196] * 125)
    assert report("slow", "p99-slow").verdicts == ["pass"]
