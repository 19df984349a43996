import pytest

from bench.procedures.baseline import judge_zero
from bench.requests import CheckRequest
from bench.state import Outcome
from core.equipment import Identity, MeterFacts
from core.errors import BenchError, InputError
from instruments.manual_steps import ManualStep
from instruments.virtual.options import Fault, MeterKind
from tests.bench.rig import IMPATIENT


def check(rig, **request):
    return {finding.step: finding for finding in rig.run(rig.client.check(CheckRequest(**request)))}


def test_sound_bench_passes_every_step_and_ends_off(rig, files):
    findings = check(rig, model=files.model)
    assert list(findings) == [
        "Supply",
        "Meter",
        "Back-powering",
        "Rail",
        "Firmware",
        "Model",
        "Marker",
        "Zero",
        "Idle current",
        "Noise",
        "Samples per inference",
        "Uncertainty",
    ]
    assert {finding.outcome for finding in findings.values()} == {Outcome.PASSED}
    assert "±12 %" in findings["Uncertainty"].message  # The PPK2's ±10 %, × 2 / √3.
    assert not rig.is_on


def test_implausible_idle_current_is_flagged(rig):
    rig.virtual.inject(Fault.HIGH_IDLE_CURRENT)
    assert check(rig)["Idle current"].outcome is Outcome.WARNING


def test_failed_step_is_the_last_and_says_what_to_do(rig):
    rig.virtual.inject(Fault.NO_MARKER_WIRE)
    *_, last = check(rig).values()
    assert (last.step, last.outcome) == ("Marker", Outcome.FAILED)
    assert 'marker = "none"' in last.message


@pytest.mark.slow
def test_new_board_is_told_to_flash_and_then_passes(other_rig, files):
    rig = other_rig()
    rig.connect(board=IMPATIENT)
    assert "--flash" in check(rig)["Firmware"].message
    rig.connect()
    findings = check(rig, model=files.model, flash=True)
    assert findings["Model"].outcome is findings["Uncertainty"].outcome is Outcome.PASSED
    assert not rig.is_on


def test_leak_with_the_supply_off_is_not_taken_for_the_meters_offset():
    meter = MeterFacts(Identity("Jetperch", "JS220"), 1e6, offset_tolerance_a=30e-6)
    assert judge_zero(meter, -20e-6, 100_000)[0] is Outcome.PASSED
    assert judge_zero(meter, -200e-6, 100_000)[0] is Outcome.WARNING  # 3 % of a running chip.
    with pytest.raises(BenchError, match="IDD jumper"):
        judge_zero(meter, 2e-3, 100_000)


def test_10_milliohms_at_2_kilohertz_is_told_why_it_fails_and_what_works(other_rig, files):
    rig = other_rig(files.model, meter=MeterKind.SCOPE, shunt_ohm=0.01)
    rig.connect(meter={"rate": "2 kHz"})
    findings = check(rig)
    assert findings["Uncertainty"].outcome is Outcome.FAILED
    assert (
        "Use 2 Ω, or keep this shunt behind a current-sense amplifier" in findings["Shunt"].message
    )
    assert findings["Samples per inference"].outcome is Outcome.WARNING


class Forgetful:
    """An operator who confirms each step without doing it."""

    def ask(self, step: ManualStep, instruction):
        pass


@pytest.mark.slow
def test_zero_taken_across_the_shunt_is_caught(other_rig, files):
    rig = other_rig(files.model, meter=MeterKind.SCOPE)
    rig.run(rig.client.connect(rig.settings, Forgetful()))
    assert "both probe tips" in check(rig)["Idle current"].message


@pytest.mark.slow
@pytest.mark.parametrize("meter", [MeterKind.PPK2, MeterKind.SCOPE])
def test_known_resistor_verifies_the_chain(other_rig, meter):
    rig = other_rig(meter=meter, resistor_ohm=330)
    assert check(rig, resistor_ohm=330)["Known resistor"].outcome is Outcome.PASSED
    assert check(rig, resistor_ohm=270)["Known resistor"].outcome is Outcome.FAILED
    with pytest.raises(InputError, match="would draw 330 mA"):
        check(rig, resistor_ohm=10)
    assert not rig.is_on
