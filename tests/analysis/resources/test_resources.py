"""Latency, energy in the field, and memory."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.compare.differences import difference
from analysis.resources.latency import latency_figures
from analysis.session import analyse_session
from core.samples import SampleBlock
from core.workload import LayerFacts, MemoryFacts, ModelFacts
from recordings.contents import Origin, Phase, Setup
from recordings.rows import new_rows
from recordings.session import open_session
from recordings.writer import SessionWriter
from tests.analysis.sessions import BOARD, CLOCK_HZ, METER, analyse, judge, values


@pytest.fixture(scope="module")
def textbook(tmp_path_factory):
    """85 mW for 32 ms at 2 V, and 5 mW between."""
    path = tmp_path_factory.mktemp("resources") / "a.h5"
    return analyse(
        path,
        latencies_s=[0.032] * 10,
        power_w=0.085,
        macs=300_000_000,
        labels=[0, 1],
        answers=[0, 0],
    )


def test_85_mw_for_32_ms_is_2_72_mj(textbook):
    figures = values(judge(textbook).sessions[0])
    assert figures["energy.per_inference"] == pytest.approx(2.72e-3)
    assert figures["efficiency.tops_per_watt"] == pytest.approx(600e6 / 2.72e-3 / 1e12)


def test_300_million_macs_in_32_ms_are_impossible_and_10_million_are_not(textbook, tmp_path):
    assert any(
        "Physically impossible" in text and "58.6 MACs a cycle" in text
        for text in textbook.warnings
    )
    possible = analyse(tmp_path / "a.h5", latencies_s=[0.032] * 400, macs=10_000_000)
    assert possible.figures["efficiency.cycles_per_mac"].value == pytest.approx(0.512)
    assert possible.warnings == ()


def test_battery_life_counts_sleep(textbook):
    judged = judge(
        textbook, decisions_per_day=8640, battery={"capacity": "1 Ah"}, sleep_current="10 uA"
    )
    mean_current_a = (2.72e-3 + 20e-6 * (10 - 0.032)) / 10 / 2.0
    assert values(judged.sessions[0])["battery.life"] == pytest.approx(3600 / mean_current_a)


def test_energy_and_batteries_are_priced_into_the_cost(textbook):
    judged = judge(
        textbook,
        default_error_cost=0.01,
        decisions_per_day=10_000,
        sleep_current="0 A",
        energy_price_per_kwh=360,
        battery={"capacity": "1 Ah", "voltage": "3 V", "replacement_cost": 108},
    )
    running = 2.72e-3 * (360 / 3.6e6 + 108 / 10800)
    assert values(judged.sessions[0])["cost.per_decision"] == pytest.approx(0.005 + running)
    assert values(judged.sessions[0])["cost.total"] == pytest.approx(0.01 + 2 * running)


def test_a_rate_that_the_model_cannot_keep_up_has_no_battery_life(textbook):
    judged = judge(
        textbook, decisions_per_day=86400 * 100, sleep_current="1 uA", battery={"capacity": "1 Ah"}
    )
    assert "takes longer than the 10 ms" in judged.sessions[0].figures["battery.life"].reason


@pytest.mark.parametrize(("locked", "share"), [(True, 2e-4), (False, 0.01), (None, 0.01)])
def test_latency_carries_the_error_of_the_boards_clock(locked, share):
    setup = Setup(Origin.MEASURED, board=replace(BOARD, clock_locked=locked))
    figures = latency_figures(new_rows(400, Phase.TIMING, duration_s=0.03), setup)
    assert figures["latency.p99"].uncertainty == pytest.approx(0.03 * share)


def test_only_the_timing_phase_gives_the_steady_latency():
    durations_s = {
        Phase.COLD: 9,
        Phase.WARMUP: 8,
        Phase.TIMING: 1,
        Phase.BURST: 7,
        Phase.ACCURACY: 6,
    }
    rows = np.concatenate([new_rows(3, phase, duration_s=s) for phase, s in durations_s.items()])
    figures = latency_figures(rows, Setup(Origin.MEASURED))
    assert (figures["latency.cold"].value, figures["latency.max"].value) == (9, 1)


def test_a_few_runs_give_a_median_with_students_margin():
    rows = new_rows(3, Phase.TIMING, duration_s=[0.029, 0.030, 0.031])
    median = latency_figures(rows, Setup(Origin.MEASURED, board=BOARD))["latency.p50"]
    assert median.uncertainty == pytest.approx(4.303 * 0.001 * (np.pi / 2 / 3) ** 0.5, rel=1e-3)


def test_batches_give_a_median_and_no_tail():
    figures = latency_figures(
        new_rows(3, Phase.TIMING, count=100, duration_s=[2.9, 3.0, 4.0]), Setup(Origin.MEASURED)
    )
    assert figures["latency.p50"].value == pytest.approx(0.03)
    assert figures["latency.p99"].reason == "only batch means were recorded"


def test_with_no_board_the_markers_width_is_the_latency():
    rows = new_rows(10, Phase.TIMING, start=100, stop=1600)
    median = latency_figures(rows, Setup(Origin.IMPORTED, meter=METER))["latency.p50"]
    assert (median.value, median.note) == (0.03, "from the marker's width")
    assert median.uncertainty >= 1 / METER.rate_hz


def test_a_pulse_across_lost_samples_may_be_two_and_is_not_timed(tmp_path):
    with SessionWriter(tmp_path / "a.h5", Setup(Origin.IMPORTED, meter=METER)) as writer:
        for start in (0, 600):
            writer.add_samples(SampleBlock(start, np.full(500, 0.01, np.float32)))
        writer.add_inferences(
            new_rows(3, Phase.TIMING, start=[100, 400, 900], stop=[200, 700, 1000])
        )
    with open_session(tmp_path / "a.h5") as session:
        assert analyse_session(session).inferences.steady_latencies_s.tolist() == [0.002, 0.002]


@pytest.mark.parametrize(("limit", "verdict"), [("<= 50 ms", "marginal"), ("<= 10 ms", "fail")])
def test_too_few_runs_can_fail_p99_but_never_pass_it(tmp_path, limit, verdict):
    analysis = analyse(tmp_path / "a.h5", latencies_s=[0.03] * 99)
    (session,) = judge(analysis, limits={"latency.p99": limit}).sessions
    assert session.verdict == verdict
    assert session.warnings == ("99 runs are too few for P99, which needs 100.",)


def test_memory_is_set_against_the_chip(tmp_path):
    analysis = analyse(tmp_path / "a.h5", flash_bytes=3 * 2**20)
    assert analysis.figures["memory.flash_share"].value == 1.5
    assert analysis.figures["memory.ram"].value == 768 * 2**10 + 512
    assert sum("does not fit" in warning for warning in analysis.warnings) == 2


@pytest.mark.parametrize(("stack_bytes", "ram_bytes"), [(600, 9000), (1500, 9476)])
def test_a_stack_that_the_program_sets_aside_is_counted_once(tmp_path, stack_bytes, ram_bytes):
    memory = MemoryFacts("a.elf", 1, 9000, stack_bytes=stack_bytes, reserved_stack_bytes=1024)
    assert analyse(tmp_path / "a.h5", memory=memory).figures["memory.ram"].value == ram_bytes


@pytest.mark.parametrize(
    ("operator", "margin_s"), [("CONV_2D", 0.08 * 0.002), ("LSTM", 0.08 * np.hypot(0.03, 0.032))]
)
def test_the_emulators_error_cancels_only_between_like_models(tmp_path, operator, margin_s):
    sessions = [
        analyse(
            tmp_path / f"{latency_s}.h5",
            latencies_s=[latency_s] * 10,
            origin=Origin.SIMULATED,
            model=ModelFacts("net", macs=int(CLOCK_HZ), layers=(LayerFacts("layer", kind),)),
        )
        for latency_s, kind in ((0.032, operator), (0.03, "CONV_2D"))
    ]
    assert sessions[1].figures["latency.p50"].uncertainty == pytest.approx(0.08 * 0.03, rel=0.01)
    for name in ("latency.p50", "efficiency.cycles_per_mac"):  # Equal, with a MAC for each hertz.
        apart = difference(*judge(*sessions).sessions, name)
        assert apart.uncertainty == pytest.approx(margin_s, rel=0.01)
