import re

import pytest

from bench.plan import Plan
from bench.state import LogKind, Output
from core.errors import BenchError, CancelledError, InputError
from instruments.virtual.options import Fault, SupplyKind
from recordings.contents import Status
from recordings.session import open_session
from tests.bench.rig import start_timing, wait_until


def commands_sent(rig):
    """What the supply has been told since the last look, without what reads it."""
    lines = [line for line in rig.client.poll().log if line.kind is LogKind.TRAFFIC]
    sent = [line.text.partition(" > ")[2] for line in lines if line.source == "supply"]
    return [command for command in sent if command and not re.search(r"\?|INST", command)]


def test_limits_are_programmed_with_the_output_off_and_then_it_goes_on(rig):
    rig.virtual.inject(Fault.OUTPUT_LEFT_ON)
    rig.run(rig.client.supply_on())
    sent = commands_sent(rig)
    assert (sent[0], sent[-1]) == (":OUTP CH1,OFF", ":OUTP CH1,ON")
    numbers = {name: float(value) for name, value in map(str.split, sent) if value[0].isdigit()}
    assert 3.3 < numbers.pop(":SOUR1:VOLT:PROT") < 4.0  # The chip's absolute maximum.
    assert numbers == {":SOUR1:VOLT": 3.3, ":SOUR1:CURR": 0.1}
    rail = rig.client.state.rail
    assert (rail.output, rail.set_voltage_v, rail.constant_current) == (Output.ON, 3.3, False)
    assert rail.voltage_v == pytest.approx(3.3, abs=0.01)
    assert not rig.virtual.true_rail().other_channels_touched


def test_ceilings_hold_from_a_control_a_plan_and_a_bench_file_and_nothing_is_sent(
    rig, files, tmp_path
):
    sweep = Plan.from_table({"sweep": {"voltage": ["3.3 V", "3.7 V"]}}, "test")
    for asked in (
        rig.client.set_supply(3.7, 0.1),
        rig.client.set_supply(3.3, 0.25),
        rig.client.measure(files.request(tmp_path / "run.h5", plan=sweep)),
    ):
        with pytest.raises(InputError, match="ceiling"):
            rig.run(asked)
    assert commands_sent(rig) == []
    rig.connect(supply={"voltage": "5 V"})
    commands_sent(rig)
    with pytest.raises(InputError, match=r"5 V is above .* 3\.6 V"):
        rig.run(rig.client.supply_on())
    assert commands_sent(rig) == []


def test_typed_voltage_reaches_the_supply_once_and_becomes_the_benchs(rig):
    rig.run(rig.client.set_supply(1.8, 0.05))
    assert commands_sent(rig).count(":SOUR1:VOLT 1.800") == 1
    state = rig.client.state
    assert (state.rail.set_voltage_v, state.rail.set_current_limit_a) == (1.8, 0.05)
    assert (state.settings.supply.voltage, rig.is_on) == (1.8, False)


def test_off_works_during_a_run_and_the_data_is_kept(rig, files, tmp_path):
    running = start_timing(rig, files, tmp_path / "run.h5")
    rig.run(rig.client.supply_off())
    assert not rig.is_on
    with pytest.raises(CancelledError):
        rig.run(running)
    with open_session(tmp_path / "run.h5") as session:
        assert session.status is Status.INTERRUPTED
        assert len(session.inferences) > 3


def test_off_also_cancels_an_on_that_it_overtakes(rig):
    rig.client.reconnect()
    on, off = rig.client.supply_on(), rig.client.supply_off()
    on.exception(), rig.run(off)
    assert not rig.is_on


def test_output_that_stays_on_is_never_shown_as_off(rig):
    rig.run(rig.client.supply_on())
    rig.virtual.inject(Fault.STUCK_OUTPUT)
    with pytest.raises(BenchError, match="may still be on"):
        rig.run(rig.client.supply_off())
    assert rig.client.state.rail.output is Output.UNKNOWN


def test_rail_is_watched_between_runs_too(rig):
    rig.run(rig.client.supply_on())
    rig.virtual.inject(Fault.CHANGED_SETPOINT)
    wait_until(lambda: rig.client.state.rail.output is Output.OFF)
    assert not rig.is_on


def test_hand_set_supply_is_switched_by_the_operator(other_rig, files):
    rig = other_rig(files.model, supply=SupplyKind.HAND_SET)
    rig.run(rig.client.connect(rig.settings))
    asked = []

    def obey(instruction):
        asked.append(instruction)
        return True

    rig.client.wait(rig.client.supply_on(), on_prompt=obey)
    with pytest.raises(BenchError, match="may still be on"):
        rig.client.wait(rig.client.supply_off(), on_prompt=lambda instruction: False)
    rig.client.wait(rig.client.supply_off(), on_prompt=obey)
    assert asked == [
        "Switch the supply off.",
        "Set the supply to 3.3 V with a limit of 100 mA, then switch it on.",
        "Switch the supply off.",
    ]
