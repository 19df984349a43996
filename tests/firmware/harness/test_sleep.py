"""Stop 2 in the real harness and in the example application."""

import re
from itertools import groupby

import pytest

from core.errors import InputError
from firmware.image import build_application
from firmware.targets import CLOCKS_HZ
from instruments.boards.board import OperatingPoint, SilentBoardError, SleepError
from instruments.virtual.chip.activity import Work
from instruments.virtual.load import APPLICATION_PARTS_A, chip_current_a
from instruments.virtual.options import Fault
from tests.firmware.emulated import powered_link
from tests.firmware.harness.probe import INPUT_SUM, input_sum, orders, ready_probe
from tests.models.builder import write_classifier


def stretches_s(activities, holds):
    groups = groupby(activities, lambda activity: holds(activity.state))
    return [sum(step.duration_s for step in group) for held, group in groups if held]


@pytest.mark.parametrize("clock_hz", CLOCKS_HZ)
def test_the_chip_sleeps_twice_and_comes_back_as_it_was(probe_image, clock_hz):
    board, link = ready_probe(probe_image, orders(layers=1, passes=1000))
    facts = board.configure(OperatingPoint(clock_hz))
    before = board.run(1, 0)
    link.activities.clear()
    wake_s = board.sleep(0.5)
    spells_s = stretches_s(link.activities, lambda state: state.work is Work.STOP)
    assert spells_s == [pytest.approx(0.5, abs=1e-3)] * 2
    pulses_s = stretches_s(link.activities, lambda state: state.marker)
    assert pulses_s == [pytest.approx(wake_s, rel=0.01, abs=4e-6)]
    assert not any(step.state.marker for step in link.activities if step.state.work is Work.STOP)
    assert board.handshake().facts == facts
    after = board.run(1, 0)
    assert (after.cycles, input_sum(after)) == (pytest.approx(before.cycles, abs=1), INPUT_SUM)


@pytest.mark.parametrize(("regulator", "typical_a"), [("smps", 9e-6), ("ldo", 20e-6)])
def test_sleep_and_waking_draw_what_the_data_sheet_says(probe_image, regulator, typical_a):
    board, link = ready_probe(probe_image)
    board.configure(OperatingPoint(regulator=regulator))
    board.sleep(0.01)
    by_work = {step.state.work: step for step in link.activities}
    assert chip_current_a(by_work[Work.STOP].state, 3.0) == pytest.approx(typical_a)
    wake = by_work[Work.WAKE]
    assert chip_current_a(wake.state, 3.0) * wake.duration_s == pytest.approx(30e-9)


def test_a_chip_with_no_crystal_sleeps_on_its_own_oscillator(probe_image):
    board, link = ready_probe(probe_image, crystal_starts=False)
    board.sleep(1)
    spells_s = stretches_s(link.activities, lambda state: state.work is Work.STOP)
    assert spells_s == [pytest.approx(32_768 / 32_000, abs=1e-3)] * 2


def test_a_sleep_that_falls_through_is_reported_and_leaves_the_board_usable(probe_image):
    board, link = ready_probe(probe_image)
    link.chip.faults.add(Fault.SLEEP_REFUSED)
    with pytest.raises(SleepError, match="did not stay in Stop 2"):
        board.sleep(0.1)
    assert (input_sum(board.run(1, 0)), link.chip.state.clock_hz) == (INPUT_SUM, 160e6)


def test_a_chip_that_never_wakes_is_silent(probe_image):
    board, link = ready_probe(probe_image)
    link.chip.faults.add(Fault.NEVER_WAKES)
    with pytest.raises(SilentBoardError):
        board.sleep(0.001)
    assert link.chip.state.work is Work.STOP


def test_a_spell_that_the_timer_cannot_count_is_refused(probe_image):
    with pytest.raises(InputError, match="up to 30 s"):
        ready_probe(probe_image)[0].sleep(31)


def test_the_example_application_marks_its_states_with_pins_and_text(tmp_path):
    image = build_application(write_classifier(tmp_path / "m.tflite"))
    link = powered_link(image, parts_a=APPLICATION_PARTS_A)
    link.run_for(10)
    log = link.read(0).decode()
    assert re.sub(r"class \d", "class", log).splitlines() == [
        "sensor node started",
        *(f"wake {wake}: class" for wake in range(1, 6)),
        "radio on",
        "radio off",
    ]
    inference, sensor, features, radio = (
        stretches_s(link.activities, lambda state, line=line: state.lines >> line & 1)
        for line in range(4)
    )
    assert (len(inference), len(features)) == (5, 5)
    assert sensor == [pytest.approx(0.064, abs=1e-3)] * 5
    assert radio == [pytest.approx(0.020, abs=1e-4)]
    assert stretches_s(link.activities, lambda state: state.work is Work.INFERENCE) == inference
    assert stretches_s(link.activities, lambda state: state.parts_a == 12e-3) == radio
