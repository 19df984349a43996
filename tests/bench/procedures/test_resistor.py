"""Checking and calibrating a meter with a known resistor."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from analysis.energy.figures import analyse_energy
from analysis.evaluate import evaluate
from bench.procedures.advice import calibration_resistor_ohm, judge_calibration
from bench.procedures.resistor import ResistorReading, find_calibration, judge_resistor
from bench.requests import CheckRequest
from bench.settings import BenchSettings
from bench.state import Outcome
from bench.station.calibrations import save_calibration, with_calibrations
from core.equipment import Identity, MeterFacts, RailFacts
from core.errors import BenchError, InputError
from core.meter_accuracy import JOULESCOPE_RANGES, PPK2_RANGES, with_ranges
from instruments.settings import MeterConnection
from instruments.virtual.chip.activity import ChipActivity, Work
from instruments.virtual.options import Calibration, VirtualOptions
from instruments.virtual.simulation import simulate
from recordings.contents import Origin, Phase, Setup, Span
from recordings.rows import new_rows
from recordings.session import open_session
from recordings.writer import SessionWriter
from reports.text import to_text
from tests.instruments.rig import state

NOW = datetime(2026, 3, 1, tzinfo=UTC)
PPK2 = with_ranges(MeterFacts(Identity("Nordic", "PPK2", "1"), 1e5), PPK2_RANGES)
RAIL = RailFacts(3.3, 0.028)


def reading(gain=1.05, ohm=470.0, meter=PPK2, tolerance=0.001, ripple=0.0):
    current_a = gain * 3.3 / (ohm + meter.range_at(3.3 / ohm).burden_ohm)
    means_a = (current_a * (1 + ripple), current_a * (1 - ripple))
    return ResistorReading(meter, RAIL, ohm, tolerance, means_a)


def test_the_gain_is_the_reading_over_ohms_law_with_the_burden():
    measured = ResistorReading(PPK2, RAIL, 470, 0.001, (7.35e-3, 7.35e-3))
    assert find_calibration(measured, NOW).gain == pytest.approx(7.35e-3 * 470.94 / 3.3)


def test_calibrating_again_starts_from_the_raw_reading():
    meter = replace(PPK2, calibrations=(find_calibration(reading(1.05), NOW),))
    assert find_calibration(reading(1.01, meter=meter), NOW).gain == pytest.approx(1.0605)


@pytest.mark.parametrize(
    ("measured", "cause"),
    [
        (reading(470 / 390), "not plausible"),
        (reading(470 / 560), "not plausible"),
        (reading(ohm=680), "close to where the meter changes its range"),
        (reading(ripple=0.05), "Disconnect the board"),
        (reading(tolerance=0.1), "would not improve"),
        (reading(1, meter=with_ranges(PPK2, JOULESCOPE_RANGES)), "would not improve"),
    ],
)
def test_a_doubtful_calibration_is_refused(measured, cause):
    with pytest.raises(BenchError, match=cause):
        find_calibration(measured, NOW)


@pytest.mark.parametrize(
    ("measured", "outcome", "words"),
    [
        (reading(ohm=1e6), Outcome.PASSED, "5 % apart"),
        (reading(ohm=10e6), Outcome.WARNING, "cannot be judged"),
        (reading(0.0), Outcome.FAILED, "leads are swapped"),
    ],
)
def test_a_check_passes_only_where_it_can_judge(measured, outcome, words):
    finding = judge_resistor(measured)
    assert finding.outcome is outcome
    assert words in finding.message


@pytest.mark.parametrize(("milliamps", "ohm"), [(7, 470), (5.1, 560), (4.9, 820), (0.0033, 1e6)])
def test_the_suggested_resistor_stays_inside_the_boards_range(milliamps, ohm):
    assert calibration_resistor_ohm(PPK2, 3.3, milliamps / 1000) == ohm


def test_an_old_calibration_is_flagged():
    meter = replace(PPK2, calibrations=(find_calibration(reading(), NOW),))
    fresh, old = (judge_calibration(meter, 3.3, 7e-3, NOW + timedelta(days)) for days in (30, 400))
    assert (fresh.outcome, old.outcome) == (Outcome.PASSED, Outcome.WARNING)
    assert "2026-03-01, 400 days ago" in old.message


def test_calibrations_are_kept_by_serial_number_and_range(tmp_path):
    connection = MeterConnection(resource="COM5", calibration_file=tmp_path / "calibration.toml")
    other = replace(PPK2, identity=Identity("Nordic", "PPK2", "2"))
    for meter, gain, ohm in (
        (PPK2, 1.05, 470),
        (other, 0.97, 470),
        (PPK2, 1.02, 1500),
        (PPK2, 1.06, 330),
    ):
        save_calibration(find_calibration(reading(gain, ohm), NOW), meter, connection)
    found = with_calibrations(PPK2, connection)
    assert [found.calibration_at(amperes).gain for amperes in (2e-3, 7e-3)] == [1.02, 1.06]
    assert found.calibration_at(1e-6) is None
    assert [
        (each.gain, each.date) for each in with_calibrations(other, connection).calibrations
    ] == [(0.97, NOW)]


def test_a_scopes_calibration_holds_for_its_own_channel_only(tmp_path):
    scope = MeterFacts(Identity("RIGOL", "DHO804", "1"), 1e5, step_a=1e-5, shunt_ohm=10)
    first, third = (
        MeterConnection(
            resource="TCPIP::scope::INSTR",
            shunt="10 Ω",
            channel=n,
            calibration_file=tmp_path / "c.toml",
        )
        for n in (1, 3)
    )
    save_calibration(find_calibration(reading(1.02), NOW), scope, third)
    assert with_calibrations(scope, first).calibrations == ()
    save_calibration(find_calibration(reading(0.99), NOW), scope, first)
    assert [with_calibrations(scope, each).calibrations[0].gain for each in (first, third)] == [
        0.99,
        1.02,
    ]


def test_a_joulescopes_own_burden_is_not_taken_for_an_error_of_its_gain():
    meter = with_ranges(replace(PPK2, measures_voltage=True), JOULESCOPE_RANGES)
    current_a = 3.3 / (220 + 1.11)  # A perfect JS110, whose shunt is 1.11 Ω up to 18 mA.
    measured = ResistorReading(meter, RailFacts(3.3, 0.0067), 220, 0.001, (current_a, current_a))
    assert judge_resistor(measured).outcome is Outcome.PASSED
    with pytest.raises(BenchError, match="would not improve"):
        find_calibration(measured, NOW)


def test_a_damaged_calibration_file_is_named_and_kept(tmp_path):
    path = tmp_path / "calibration.toml"
    path.write_text("[[calibration]]\ngain = 3\n")
    with pytest.raises(InputError, match=r"calibration\.toml"):
        save_calibration(
            find_calibration(reading(), NOW),
            PPK2,
            MeterConnection(resource="COM5", calibration_file=path),
        )
    assert path.read_text() == "[[calibration]]\ngain = 3\n"


def calibrated_energy(path, seed):
    """The energy figure of a seeded PPK2 bench that was calibrated first, and the truth."""
    options = VirtualOptions(seed=seed, calibration=Calibration.SPECIFIED)
    asleep = state(Work.SLEEP)
    true_ohm = 470 * (1 + np.random.default_rng(seed).uniform(-0.001, 0.001))
    check = simulate(replace(options, resistor_ohm=true_ohm), [ChipActivity(0.1, asleep)])
    means_a = tuple(check.samples.current_a.reshape(10, -1).mean(axis=1))
    found = find_calibration(ResistorReading(check.meter, check.rail, 470, 0.001, means_a), NOW)

    window = [ChipActivity(0.012, state(Work.INFERENCE)), ChipActivity(2.1037e-3, asleep)]
    run = simulate(options, [ChipActivity(0.02, asleep), *window * 8])
    edges = np.flatnonzero(np.diff(run.samples.marker)) + 1
    meter = replace(run.meter, calibrations=(found,))
    with SessionWriter(
        path, Setup(Origin.MEASURED, meter=meter, rail=run.rail, quiet_s=1e-3)
    ) as writer:
        writer.add_samples(run.samples)
        writer.add_span(Span(Phase.IDLE, 0, 1800))
        writer.add_inferences(new_rows(8, Phase.TIMING, start=edges[::2], stop=edges[1::2]))
    with open_session(path) as session:
        return analyse_energy(session).figures["energy.per_inference"], run.pulses[0].energy_j


@pytest.mark.slow
def test_200_calibrated_ppk2_benches_are_good_to_4_percent_and_hold_the_truth(tmp_path):
    runs = [calibrated_energy(tmp_path / f"{seed}.h5", seed) for seed in range(200)]
    widest = max(energy.uncertainty / energy.value for energy, _ in runs)
    coverage = np.mean(
        [abs(energy.value - true_j) <= energy.uncertainty for energy, true_j in runs]
    )
    print(f"uncertain by at most {widest:.2%}; covers {coverage:.1%}")
    assert widest < 0.04
    assert coverage >= 0.93


@pytest.mark.slow
def test_a_later_run_uses_the_calibration_beside_the_bench_file(other_rig, files, tmp_path):
    def connect_from_file(rig):
        rig.settings.save(tmp_path / "bench.toml")
        rig.run(rig.client.connect(BenchSettings.load(tmp_path / "bench.toml"), rig.virtual))

    instruments = {"seed": 3, "calibration": Calibration.SPECIFIED}  # It reads 5 % low.
    rig = other_rig(resistor_ohm=470, **instruments)
    connect_from_file(rig)
    request = CheckRequest(resistor_ohm=470, resistor_tolerance=0.001, calibrate=True)
    assert {each.outcome for each in rig.run(rig.client.check(request))} == {Outcome.PASSED}
    assert (tmp_path / "calibration.toml").exists()

    rig = other_rig(files.model, **instruments)
    connect_from_file(rig)
    with open_session(rig.measure(files.request(tmp_path / "out.h5"))[0]) as session:
        evaluation = evaluate([session])
    power = evaluation.sessions[0].figures["power.mean"]
    inferences = [pulse for pulse in rig.virtual.true_pulses() if pulse.layer_energies_j]
    true_w = np.median([pulse.energy_j / pulse.duration_s for pulse in inferences])
    assert abs(power.value - true_w) < power.uncertainty < 0.04 * true_w
    assert f"{datetime.now():%Y-%m-%d}" in to_text(evaluation).split("alibrat", 1)[1]
