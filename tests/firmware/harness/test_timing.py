"""The real harness in the emulator: windows, cycle counts, settings and the stack."""

from itertools import groupby

import pytest

from core.errors import BenchError
from firmware.messages import ReferenceLoad
from firmware.targets import CLOCKS_HZ
from instruments.boards.board import OperatingPoint
from instruments.virtual.chip.activity import Work
from instruments.virtual.chip.bus import ChipError
from instruments.virtual.options import Fault
from tests.firmware.emulated import board_on, powered_link
from tests.firmware.harness.probe import INPUT_SUM, input_sum, invocations, orders, ready_probe


def seconds(activities, **state):
    return sum(
        activity.duration_s
        for activity in activities
        if all(getattr(activity.state, name) == value for name, value in state.items())
    )


def test_cycles_follow_the_instruction_count_exactly(probe_image):
    board, _ = ready_probe(probe_image, orders(layers=1, passes=1000))
    short = board.run(1, 0).cycles
    # Long enough to cross the emulator's slices.
    board.load_input(orders(layers=1, passes=6_001_000))
    assert board.run(1, 0).cycles - short == pytest.approx(6_000_000 * 2 * 1.25, abs=1)


@pytest.mark.parametrize("passes", [200, 10_000])
@pytest.mark.parametrize("count", [1, 7])
def test_cycles_marker_and_layers_agree(probe_image, passes, count):
    board, link = ready_probe(probe_image, orders(layers=3, passes=passes))
    run = board.run(count, 1e-3)
    assert seconds(link.activities, marker=True) * 160e6 == pytest.approx(run.window_cycles, abs=40)
    assert seconds(link.activities, work=Work.INFERENCE) == pytest.approx(run.duration_s, abs=1e-7)
    for layer, cycles in enumerate(run.layer_cycles):
        assert cycles / count == pytest.approx(2.5 * passes * (layer + 1), abs=90)
        assert seconds(link.activities, layer=layer) * 160e6 == pytest.approx(cycles, abs=count)
    assert len(run.layer_cycles) == 3


def test_a_batch_restores_the_input_outside_its_cycle_count(probe_image):
    board, _ = ready_probe(probe_image, orders(layers=1, passes=4000))
    one, five = board.run(1, 0), board.run(5, 0)
    assert (invocations(one), invocations(five), input_sum(five)) == (1, 6, INPUT_SUM)
    assert one.window_cycles == one.cycles
    assert five.cycles == pytest.approx(5 * one.cycles, rel=0.002)
    assert five.window_cycles - five.cycles > 4 * 2500 / 4  # Four copies, at most a word a cycle.


@pytest.mark.parametrize("quiet_s", [1e-3, 0.25])
def test_the_board_sleeps_on_each_side_of_one_pulse_and_then_replies(probe_image, quiet_s):
    board, link = ready_probe(probe_image, orders(layers=2, passes=100))
    board.run(3, quiet_s)
    before, window, after = (
        list(part) for _, part in groupby(link.activities, lambda step: step.state.marker)
    )
    for side in (before[::-1], after):
        elapsed_s = awake_s = 0
        for activity in side:
            if elapsed_s >= quiet_s * 0.999:
                break
            assert not activity.sent
            elapsed_s += activity.duration_s
            awake_s += activity.duration_s * (activity.state.work is not Work.SLEEP)
        assert elapsed_s == pytest.approx(quiet_s, abs=3e-6)
        assert awake_s < 3e-6
    assert not any(activity.sent for activity in before + window)
    assert link.chip.state.work is Work.SLEEP


def test_more_layers_than_fit_give_no_stamps(probe_image):
    board, _ = ready_probe(probe_image, orders(layers=1024))
    assert len(board.run(1, 0).layer_cycles) == 1024
    board.load_input(orders(layers=1025))
    assert len(board.run(1, 0).layer_cycles) == 0


@pytest.mark.parametrize(
    ("cycles_per_instruction", "passes"),
    [
        (40, 53_686_900),
        (40, 53_687_100),
        pytest.param(40, 170_000_000, marks=pytest.mark.slow),
        pytest.param(1.25, 1_750_000_000, marks=pytest.mark.slow),
    ],
)
def test_cycles_stay_right_across_the_counters_wrap(probe_program, cycles_per_instruction, passes):
    # A slow core reaches 2^32 cycles after few instructions, but needs the slower UART.
    image = probe_program.with_settings("", 115_200)
    board, _ = ready_probe(image, orders(1, passes), cycles_per_instruction=cycles_per_instruction)
    run = board.run(1, 0)
    expected = 2 * passes * cycles_per_instruction
    assert run.cycles == pytest.approx(expected, abs=100 * cycles_per_instruction)
    # A layer that overflowed its 32 bits is left out, not reported short.
    assert len(run.layer_cycles) == (expected < 2**32)


def test_a_cycle_counter_that_stands_still_gives_no_time(probe_image):
    board, link = ready_probe(probe_image, orders(layers=1, passes=10))
    link.chip.faults.add(Fault.STOPPED_CYCLE_COUNTER)
    with pytest.raises(BenchError, match="cycle counter stood still"):
        board.run(1, 0)
    with pytest.raises(BenchError, match="cycle counter stood still"):
        board.run_load(ReferenceLoad.LOOP, 0.01, 0)


def test_every_change_of_clock_keeps_the_bring_up_rules(probe_image):
    board, link = ready_probe(probe_image, orders(layers=1, passes=100))
    cycles = board.run(1, 0).cycles
    for first_hz in CLOCKS_HZ:
        for clock_hz in CLOCKS_HZ:
            board.configure(OperatingPoint(first_hz, "ldo", instruction_cache=False))
            assert (link.chip.state.smps, link.chip.state.instruction_cache) == (False, False)
            facts = board.configure(OperatingPoint(clock_hz))
            assert (facts.clock_hz, facts.regulator, facts.clock_locked) == (clock_hz, "smps", True)
            assert (link.chip.state.clock_hz, link.chip.state.smps) == (clock_hz, True)
            assert board.run(1, 0).duration_s == pytest.approx(cycles / clock_hz, rel=0.01)


def test_the_slowest_clock_keeps_up_with_the_fastest_uart(probe_image):
    board, link = ready_probe(probe_image)
    board.configure(OperatingPoint(min(CLOCKS_HZ), instruction_cache=False))
    link.written.clear()
    board.load_input(orders())
    assert link.written.count(0) == 3 * 2  # Three frames, none repeated.


def test_a_clock_that_the_board_lacks_is_refused_with_what_it_runs_at(probe_image):
    board, _ = ready_probe(probe_image)
    with pytest.raises(BenchError, match=r"asked for 100 MHz.*runs at 160 MHz"):
        board.configure(OperatingPoint(100e6))


def test_a_crystal_that_does_not_start_leaves_the_clock_unlocked(probe_image):
    link = powered_link(probe_image, crystal_starts=False)
    facts = board_on(link).handshake().facts
    assert (facts.clock_hz, facts.clock_locked) == (160e6, False)
    assert link.chip.state.clock_hz != 160e6
    assert seconds(link.activities) == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize("load", ReferenceLoad)
def test_a_reference_load_fills_one_window(probe_image, load):
    board, link = ready_probe(probe_image)
    duration_s = board.run_load(load, 0.004, 1e-3)
    assert duration_s == pytest.approx(0.004, rel=0.05)
    assert seconds(link.activities, marker=True) == pytest.approx(duration_s, abs=1e-6)
    in_load_s = seconds(link.activities, marker=True, work=Work[load.name])
    assert in_load_s == pytest.approx(duration_s, abs=1e-6)
    assert invocations(board.run(1, 0)) == 1


def test_painting_finds_the_peak_stack(probe_image):
    board, _ = ready_probe(probe_image)
    peaks = []
    for stack_bytes in (1000, 5000, 2000):
        board.load_input(orders(stack_bytes=stack_bytes))
        board.run(1, 0)
        peaks.append(board.peak_stack_bytes())
    assert 1000 < peaks[0] < 1300
    assert peaks[1] == peaks[2] == peaks[0] + 4000


def test_a_stack_overflow_faults_before_it_spoils_anything(probe_image):
    board, _ = ready_probe(probe_image, orders(stack_bytes=8200))
    with pytest.raises(ChipError, match="stack overflow"):
        board.run(1, 0)


def test_a_runtime_error_is_reported_and_lowers_the_marker(probe_image):
    board, link = ready_probe(probe_image, orders(fails=True))
    with pytest.raises(BenchError, match="runtime reported an error"):
        board.run(4, 0)
    assert not link.chip.state.marker
    board.load_input(orders())
    assert invocations(board.run(1, 0)) == 2
