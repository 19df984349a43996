import pytest

from bench.procedures.baseline import judge_leak
from bench.requests import CheckRequest
from bench.state import Outcome
from core.equipment import Identity, MeterFacts
from core.errors import BenchError, InputError
from core.meter_accuracy import PPK2_RANGES, with_ranges
from instruments.manual_steps import ManualStep
from instruments.virtual.options import Fault, MeterKind
from recordings.session import open_session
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
        "Calibration",
        "Uncertainty",
    ]
    resistor, *_ = findings.pop("Calibration").message.settings
    inference = rig.virtual.true_pulses()[-1]
    board_ohm = 3.3**2 * inference.duration_s / inference.energy_j
    # Usual values lie 20 % apart.
    assert float(resistor.value.removesuffix("ohm")) == pytest.approx(board_ohm, rel=0.12)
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


def test_only_the_lowest_ranges_offset_passes_for_zero():
    meter = with_ranges(MeterFacts(Identity("Nordic", "PPK2"), 1e5), PPK2_RANGES)
    assert judge_leak(meter, -0.15e-6, 10_000).outcome is Outcome.PASSED
    assert judge_leak(meter, 1e-6, 10_000).outcome is Outcome.WARNING
    with pytest.raises(BenchError, match="IDD jumper"):
        judge_leak(meter, 2e-3, 10_000)


def test_leak_of_40_microamperes_is_named(rig):
    rig.virtual.inject(Fault.MICROAMPERE_LEAK)
    zero = check(rig)["Zero"]
    assert zero.outcome is Outcome.WARNING
    assert zero.message.startswith("40 µA flows with the supply off")


@pytest.mark.parametrize(
    ("fault", "words"),
    [(Fault.SWAPPED_LEADS, "leads are swapped"), (Fault.BYPASSED_METER, "bypasses the meter")],
)
def test_wrong_wiring_ends_a_measurement_before_its_first_row(rig, files, tmp_path, fault, words):
    rig.virtual.inject(fault)
    with pytest.raises(BenchError, match=words):
        rig.measure(files.request(tmp_path / "out.h5"))
    assert not rig.is_on
    with open_session(tmp_path / "out.h5") as session:
        assert len(session.inferences) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "words"),
    [(Fault.SWAPPED_LEADS, "Swap its two leads"), (Fault.BYPASSED_METER, "bypasses the meter")],
)
def test_wrong_wiring_is_named_on_a_scope(other_rig, files, fault, words):
    rig = other_rig(files.model, meter=MeterKind.SCOPE)
    rig.virtual.inject(fault)
    *_, last = check(rig).values()
    assert last.outcome is Outcome.FAILED
    assert words in last.message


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
